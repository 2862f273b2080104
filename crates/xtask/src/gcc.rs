//! The oldest and the newest compiler that the plugin serves.

use std::fmt;

use crate::roots::{Root, System};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Gcc {
    #[value(name = "12")]
    V12 = 12,
    #[value(name = "16")]
    V16 = 16,
}

impl Gcc {
    /// The system that has this compiler, its libgomp and its plugin.
    pub fn system(self) -> System {
        match self {
            Self::V12 => System::Host,
            Self::V16 => System::Root(Root::Forky),
        }
    }
}

impl fmt::Display for Gcc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GCC {}", *self as u32)
    }
}
