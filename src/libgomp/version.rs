//! Telling libgomp's releases apart, and what follows from each.

use std::ffi::{CStr, c_uint};
use std::fmt;

use super::object::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    Gcc12 = 12,
    Gcc13,
    Gcc14,
    Gcc15,
    Gcc16,
}

/// What first appeared in a release: an exported symbol with its version, and a string.
struct Marks {
    version: Version,
    symbol: (&'static CStr, &'static CStr),
    /// All that a static, stripped libgomp shows.
    text: &'static CStr,
}

/// Newest first.
const MARKS: [Marks; 5] = [
    Marks {
        version: Version::Gcc16,
        symbol: (c"omp_target_memset", c"GOMP_6.0.1"),
        text: c"GOMP_OFFLOAD_memset",
    },
    Marks {
        version: Version::Gcc15,
        symbol: (c"GOMP_interop", c"GOMP_5.1.3"),
        text: c"GOMP_OFFLOAD_get_uid",
    },
    Marks {
        version: Version::Gcc14,
        symbol: (c"GOMP_target_map_indirect_ptr", c"GOMP_5.1.2"),
        text: c"GOMP_OFFLOAD_memcpy2d",
    },
    Marks {
        version: Version::Gcc13,
        symbol: (c"GOMP_PLUGIN_target_rev", c"GOMP_PLUGIN_1.4"),
        text: c"Cannot find reverse-offload function",
    },
    Marks {
        version: Version::Gcc12,
        symbol: (c"GOMP_teams4", c"GOMP_5.1"),
        text: c"GOMP_OFFLOAD_version",
    },
];

impl Version {
    /// A caller with no marks at all is taken to follow our header, which is the newest interface.
    pub(super) fn of(object: &Object) -> Self {
        let by_symbol = || {
            MARKS
                .iter()
                .find(|marks| object.exports(marks.symbol.0, marks.symbol.1))
        };
        let by_text = || MARKS.iter().find(|marks| object.contains_text(marks.text));
        let marks = if object.is_libgomp_library() {
            by_symbol().or_else(by_text)
        } else {
            by_text()
        };
        marks.unwrap_or(&MARKS[0]).version
    }

    /// `GOMP_VERSION`, which a plugin must match exactly.
    pub fn interface(self) -> c_uint {
        match self {
            Self::Gcc12 => 1,
            Self::Gcc13 => 2,
            Self::Gcc14 | Self::Gcc15 | Self::Gcc16 => 3,
        }
    }

    // Where an argument is not passed, its register holds rubbish.

    pub fn passes_requirements(self) -> bool {
        self >= Self::Gcc13
    }

    pub fn passes_reverse_table(self) -> bool {
        self >= Self::Gcc13
    }

    pub fn passes_indirect_table(self) -> bool {
        self >= Self::Gcc14
    }

    /// Before, an OpenACC launch got host arrays, and the plugin built the device's.
    pub fn passes_device_address_table(self) -> bool {
        self >= Self::Gcc13
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u8).fmt(f)
    }
}
