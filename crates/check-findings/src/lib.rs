//! What the checker reports, and how that reaches `gcn-offload check`.
//!
//! Each checked process appends [`Entry`] lines of JSON to a file of its own in one directory.

#![forbid(unsafe_code)]

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The process's next finding. They are numbered from zero.
    Found(Box<Finding>),
    /// How often a finding has been seen by now.
    Count { finding: usize, count: u64 },
    /// How many regions the process has begun by now.
    Regions(u64),
    /// The checker cannot do all its work in this process, for this reason.
    Trouble(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    NotMapped,
    Uninitialised,
    UseAfterRelease,
    Stale,
    Lost,
    Race,
    Leak,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::OutOfBounds,
        Self::NotMapped,
        Self::Uninitialised,
        Self::UseAfterRelease,
        Self::Stale,
        Self::Lost,
        Self::Race,
        Self::Leak,
    ];

    /// As options, suppressions and reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::NotMapped => "not-mapped",
            Self::Uninitialised => "uninitialised",
            Self::UseAfterRelease => "use-after-release",
            Self::Stale => "stale",
            Self::Lost => "lost",
            Self::Race => "race",
            Self::Leak => "leak",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::OutOfBounds => "An access or a copy goes beyond its object",
            Self::NotMapped => "An address is used where it means nothing",
            Self::Uninitialised => "A kernel reads device memory that nothing wrote",
            Self::UseAfterRelease => "Device memory is used after its release",
            Self::Stale => "A kernel reads data that the host has changed since it was sent",
            Self::Lost => "Results are dropped on the device unread",
            Self::Race => "Nothing orders two accesses, of which one writes",
            Self::Leak => "A mapping or an allocation is left at exit",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Warning,
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    pub access: Party,
    /// What the access races with, or what released or overwrote its object.
    pub other: Option<Party>,
    pub object: Option<Object>,
    pub fix: String,
    pub count: u64,
}

/// Who did something, and where in the program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Party {
    /// Such as `read`, or `copy to the host by acc update`.
    pub action: String,
    /// `None` on the host.
    pub lane: Option<Lane>,
    /// Innermost first.
    pub stack: Vec<Frame>,
}

impl Party {
    /// The innermost frame of the user's own code, or failing that of any.
    pub fn location(&self) -> Option<&Frame> {
        let own = self.stack.iter().find(|frame| !frame.is_library);
        own.or(self.stack.first())
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lane {
    pub team: u32,
    pub thread: u32,
    /// Of an earlier access by many lanes, it is not kept.
    pub lane: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub is_library: bool,
}

impl Frame {
    pub fn is_fortran(&self) -> bool {
        let extension = self.file.as_ref().and_then(|it| it.rsplit_once('.'));
        extension.is_some_and(|(_, it)| it.starts_with(['f', 'F']))
    }

    /// The file's name without its directory, and the line.
    pub fn place(&self) -> Option<String> {
        let name = self.file.as_ref()?.rsplit('/').next()?;
        Some(format!("{name}:{}", self.line?))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, self.place()) {
            (Some(function), Some(place)) => write!(f, "{function} at {place}"),
            (Some(function), None) => f.write_str(function),
            (None, Some(place)) => f.write_str(&place),
            (None, None) => f.write_str("an unknown place"),
        }
    }
}

/// A mapped variable, an allocation or the like.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    /// The variable's, where that is known.
    pub name: Option<String>,
    pub size: u64,
    /// How it came to be, such as `mapped by target data with map(to)`.
    pub origin: String,
    pub location: Option<Frame>,
}
