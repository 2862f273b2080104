//! Telling libgomp's releases apart, and what follows from each.

use std::ffi::{CStr, c_uint};
use std::fmt;

use memchr::memmem;

use crate::entry_points::{self, UnknownInterface};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    Gcc12 = 12,
    Gcc13,
    Gcc14,
    Gcc15,
    Gcc16,
    Gcc17,
}

/// What first appeared in a release: an exported symbol with its version, and a string.
struct Marks {
    version: Version,
    symbol: (&'static CStr, &'static CStr),
    /// All that a static, stripped libgomp shows.
    text: &'static CStr,
}

/// Newest first.
const MARKS: [Marks; 6] = [
    Marks {
        version: Version::Gcc17,
        symbol: (c"GOMP_barrier_ext", c"GOMP_6.0.2"),
        text: c"GOMP_OFFLOAD_session_start",
    },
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
    /// The release of the libgomp in an object, if that holds one of ours.
    ///
    /// `exports` says whether it has a symbol with a version, and `constants` are its read-only data.
    pub fn identify(
        exports: impl Fn(&CStr, &CStr) -> bool,
        constants: &[&[u8]],
    ) -> Result<Option<Self>, UnknownInterface> {
        let contains = |text: &CStr| {
            let finder = memmem::Finder::new(text.to_bytes_with_nul());
            constants.iter().any(|bytes| finder.find(bytes).is_some())
        };
        let by_symbols = Self::by_symbols(exports);
        let version = match by_symbols {
            // A branch can have sessions, and the symbols of an earlier release.
            Some(_) if contains(MARKS[0].text) => Some(MARKS[0].version),
            Some(_) => by_symbols,
            None => Self::newest_with(|marks| contains(marks.text)),
        };
        if version.is_some_and(Self::has_sessions) {
            entry_points::check(constants)?;
        }
        Ok(version)
    }

    /// The release that a shared libgomp claims to be, which is none before GCC 12.
    pub fn by_symbols(exports: impl Fn(&CStr, &CStr) -> bool) -> Option<Self> {
        Self::newest_with(|marks| exports(marks.symbol.0, marks.symbol.1))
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
            Self::Gcc17 => 4,
        }
    }

    // Where an argument is not passed, its register holds rubbish.

    /// Later, libgomp compares them with the plugin's capabilities itself.
    pub fn passes_requirements(self) -> bool {
        (Self::Gcc13..=Self::Gcc16).contains(&self)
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

    /// Whether a launch's table comes in a session, and not as an argument.
    pub fn has_sessions(self) -> bool {
        self >= Self::Gcc17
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
        for release in &MARKS[1..] {
            let own = || MARKS.iter().filter(|it| it.version <= release.version);
            let exports = |name: &CStr, at: &CStr| own().any(|it| it.symbol == (name, at));
            let texts = Vec::from_iter(own().map(|it| it.text.to_bytes_with_nul()));
            assert_eq!(Version::identify(exports, &[]), Ok(Some(release.version)));
            let by_text = Version::identify(|_, _| false, &texts);
            assert_eq!(by_text, Ok(Some(release.version)));
        }
        assert_eq!(Version::identify(|_, _| false, &[]), Ok(None));
    }

    #[test]
    fn one_mark_of_17_is_not_enough() {
        let (symbol, text) = (MARKS[0].symbol.0, MARKS[0].text.to_bytes_with_nul());
        assert!(Version::identify(|name, _| name == symbol, &[]).is_err());
        assert!(Version::identify(|name, _| name != symbol, &[text]).is_err());
    }
}
