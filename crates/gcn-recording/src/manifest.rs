//! What the JSON files say. Field and variant names are part of the format.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::{Content, PAGE};

/// `recording.json`. Replacing it is what makes a new launch part of the recording.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub writer: String,
    pub launches: u32,
}

/// One launch, with all that it takes to repeat it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// Its place in the recording, from 1.
    pub number: u32,
    pub kernel: String,
    /// Which of this kernel's launches it was, from 1.
    pub occurrence: u64,
    pub model: Model,
    pub device: Device,
    pub teams: u32,
    pub threads: u32,
    /// Release 0.1.0 did not write these.
    #[serde(default)]
    pub limits: Option<Limits>,
    pub resources: Resources,
    pub arguments: [Address; 2],
    /// The kernel's own image comes first. There are none if memory was not saved.
    pub images: Vec<Image>,
    pub regions: Vec<MemoryRange>,
    /// The GPU could reach host memory, which is never saved.
    pub shares_host_memory: bool,
    pub obstacle: Option<Obstacle>,
    /// `None` until the kernel's end has been saved.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    OpenMp,
    OpenAcc,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub number: usize,
    /// The processor, such as `gfx906`.
    pub isa: String,
    pub compute_units: u32,
    pub xnack: bool,
}

/// The launch sizes at which the kernel does what the program means it to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub teams: RangeInclusive<u32>,
    pub threads: RangeInclusive<u32>,
}

/// The sizes that the launch was given, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub stack_per_thread: u32,
    pub arena_per_team: u32,
    pub lds_per_team: u32,
    /// The user chose the LDS size. Otherwise it follows from the number of teams.
    pub lds_is_fixed: bool,
}

/// A code object, and where it was loaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub address: Address,
    pub size: usize,
    pub elf: Content,
    /// The start of the region that its `malloc` draws on.
    pub heap: Option<Address>,
    /// Those that the program declared, as opposed to its libraries.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub address: Address,
    pub size: usize,
}

/// A range of device memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryRange {
    pub kind: MemoryKind,
    pub address: Address,
    pub size: usize,
    /// Only a heap's contents can be shorter than the region. The rest was not in use.
    pub before: Content,
    /// Present if the kernel ended normally.
    pub after: Option<Content>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryKind {
    /// One allocation of the program's, or of libgomp's on its behalf.
    Allocation,
    Heap,
    /// Addresses that the plugin put there for the kernel.
    Table,
    /// A writable segment of an image.
    ImageData,
}

/// Why a launch cannot be replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    ReverseOffload,
    UnifiedMemory,
    ConcurrentKernel,
    Disturbed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub ending: Ending,
    /// What the kernel printed. After a fault, the end of it may be missing.
    pub output: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Normal,
    Exit(u8),
    Signal(u8),
    /// The kernel wrote this over its status word.
    BadStatus(i32),
    /// The GPU stopped, for this reason.
    Fault(String),
}

/// A device address, which the manifest gives in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Address(pub usize);

impl Launch {
    /// The pages that a replay has to put at their recorded addresses.
    pub fn placements(&self) -> impl Iterator<Item = Range<usize>> {
        let images = self.images.iter().map(Image::pages);
        images.chain(self.blocks().map(MemoryRange::pages))
    }

    /// The regions that were allocated by themselves.
    pub fn blocks(&self) -> impl Iterator<Item = &MemoryRange> {
        let regions = self.regions.iter();
        regions.filter(|region| region.kind != MemoryKind::ImageData)
    }

    /// Everything that this launch keeps in the pack.
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        let images = self.images.iter().map(|image| &image.elf);
        let before = self.regions.iter().map(|region| &region.before);
        let after = self.regions.iter().flat_map(|region| &region.after);
        let output = self.outcome.iter().map(|outcome| &outcome.output);
        images.chain(before).chain(after).chain(output)
    }
}

pub(crate) fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Image {
    pub fn pages(&self) -> Range<usize> {
        self.address.pages(self.size)
    }
}

impl Variable {
    pub fn range(&self) -> Range<usize> {
        self.address.span(self.size)
    }
}

impl MemoryRange {
    pub fn holds(&self, variable: &Variable) -> bool {
        self.kind == MemoryKind::ImageData && covers(&self.range(), &variable.range())
    }

    pub fn range(&self) -> Range<usize> {
        self.address.span(self.size)
    }

    pub fn pages(&self) -> Range<usize> {
        self.address.pages(self.size)
    }
}

impl Address {
    pub(crate) fn span(self, size: usize) -> Range<usize> {
        self.0..self.0.saturating_add(size)
    }

    /// Even an empty block takes a page.
    fn pages(self, size: usize) -> Range<usize> {
        self.span(size.max(1).div_ceil(PAGE).saturating_mul(PAGE))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:#x}", self.0))
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.strip_prefix("0x")
            .and_then(|digits| usize::from_str_radix(digits, 16).ok())
            .map(Self)
            .ok_or("not a hexadecimal address")
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OpenMp => "OpenMP",
            Self::OpenAcc => "OpenACC",
        })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ReverseOffload => "it made a reverse offload, which needs the host program",
            Self::UnifiedMemory => "it works on the host's memory, through unified shared memory",
            Self::ConcurrentKernel => {
                "a concurrent kernel did not end in time; record with a longer --wait \
                 (GCN_RECORD_WAIT), unless the two depend on each other"
            }
            Self::Disturbed => {
                "concurrent work on the device could not be held back until its end; record with \
                 a longer --wait (GCN_RECORD_WAIT), unless it depends on that work"
            }
        })
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Normal => f.write_str("ended normally"),
            Self::Exit(status) => write!(f, "called exit({status})"),
            Self::Signal(6) => f.write_str("called abort"),
            Self::Signal(signal) => write!(f, "raised signal {signal}"),
            Self::BadStatus(value) => write!(f, "overwrote its exit status with {value:#x}"),
            Self::Fault(cause) => write!(f, "failed: {cause}"),
        }
    }
}
