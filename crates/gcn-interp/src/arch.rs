//! The GPUs whose code is interpreted.

use std::fmt;

/// A GPU model. Later models compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arch {
    /// Vega 10.
    Gfx900,
    /// Vega 20 (MI50, MI60).
    Gfx906,
    /// CDNA 1 (MI100).
    Gfx908,
    /// CDNA 2 (MI200).
    Gfx90a,
    /// CDNA 3 (MI300).
    Gfx942,
}

impl Arch {
    /// Every model, oldest first.
    pub const ALL: [Self; 5] = [
        Self::Gfx900,
        Self::Gfx906,
        Self::Gfx908,
        Self::Gfx90a,
        Self::Gfx942,
    ];

    /// The name that `-march` takes.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Gfx900 => "gfx900",
            Self::Gfx906 => "gfx906",
            Self::Gfx908 => "gfx908",
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
        }
    }

    /// The major, minor and stepping numbers.
    pub const fn version(self) -> (u32, u32, u32) {
        match self {
            Self::Gfx900 => (9, 0, 0),
            Self::Gfx906 => (9, 0, 6),
            Self::Gfx908 => (9, 0, 8),
            Self::Gfx90a => (9, 0, 10),
            Self::Gfx942 => (9, 4, 2),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
