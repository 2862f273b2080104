//! Telling libgomp's releases apart, and what follows from each.

use std::ffi::{CStr, c_uint};
use std::fmt;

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
    pub const NEWEST: Self = MARKS[0].version;

    /// The release of a shared libgomp, given whether it `exports` a symbol with a version.
    pub fn by_symbols(exports: impl Fn(&CStr, &CStr) -> bool) -> Option<Self> {
        Self::newest_with(|marks| exports(marks.symbol.0, marks.symbol.1))
    }

    /// The release of the libgomp in any object, given whether that `contains` a string.
    pub fn by_text(contains: impl Fn(&CStr) -> bool) -> Option<Self> {
        Self::newest_with(|marks| contains(marks.text))
    }

    fn newest_with(has: impl Fn(&Marks) -> bool) -> Option<Self> {
        let marks = MARKS.iter().find(|marks| has(marks))?;
        Some(marks.version)
    }

    /// GCC's major version.
    pub fn number(self) -> u32 {
        self as u32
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
        self.number().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_known_although_it_has_the_marks_of_all_before_it() {
        for release in &MARKS {
            let own = || MARKS.iter().filter(|it| it.version <= release.version);
            let by_symbols =
                Version::by_symbols(|name, at| own().any(|it| it.symbol == (name, at)));
            let by_text = Version::by_text(|text| own().any(|it| it.text == text));
            assert_eq!([by_symbols, by_text], [Some(release.version); 2]);
        }
        assert_eq!(Version::by_text(|_| false), None);
    }
}
