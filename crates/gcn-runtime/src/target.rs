//! What to build for a GPU.
//!
//! A GCC has libraries for only a few of the processors that it knows. Others run the code of a
//! generic target, or that of a sibling if ROCr is told to take them for it.

use std::fmt;

use crate::{Image, Isa};

/// The variable that makes ROCr give every GPU another processor's name.
pub const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// What each release can link for, from its first on. Debian's builds have no more than GCC's own.
const RELEASES: [(u32, &[&str]); 3] = [
    (12, &["gfx900", "gfx906"]),
    (
        14,
        &[
            "gfx900", "gfx906", "gfx908", "gfx90a", "gfx90c", "gfx1030", "gfx1036", "gfx1100",
            "gfx1103",
        ],
    ),
    (
        16,
        &[
            "gfx908",
            "gfx90a",
            "gfx9-generic",
            "gfx9-4-generic",
            "gfx10-3-generic",
            "gfx11-generic",
        ],
    ),
];

/// The processors whose code, as GCC writes it, runs on their whole family.
const SIBLINGS: [(&str, &str); 3] = [
    ("gfx900", "9.0.0"),
    ("gfx1030", "10.3.0"),
    ("gfx1100", "11.0.0"),
];

/// A way to run GCC's code on one processor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub march: String,
    /// The value that [`OVERRIDE`] needs, if any.
    pub gfx_version: Option<&'static str>,
}

/// Whether any GCC has code for `processor`.
pub fn is_known_to_gcc(processor: &str) -> bool {
    let families = ["gfx803", "gfx9", "gfx103", "gfx11"];
    families.iter().any(|family| processor.starts_with(family))
}

/// The value of [`OVERRIDE`] with which `processor` runs code for `march`.
fn override_for(processor: &str, march: &str) -> Option<&'static str> {
    let (_, version) = SIBLINGS.iter().find(|sibling| sibling.0 == march)?;
    (Isa::generic_for(processor) == Isa::generic_for(march)).then_some(version)
}

impl Target {
    /// The best for `processor`, with a compiler that has libraries for `marches`.
    pub fn choose(processor: &str, marches: &[impl AsRef<str>]) -> Option<Self> {
        let marches = || marches.iter().map(AsRef::as_ref);
        let named = |name: Option<&str>| Some((marches().find(|&it| Some(it) == name)?, None));
        let (march, gfx_version) = named(Some(processor))
            .or_else(|| named(Isa::generic_for(processor)))
            .or_else(|| marches().find_map(|it| Some((it, Some(override_for(processor, it)?)))))?;
        let march = march.to_owned();
        Some(Self { march, gfx_version })
    }

    /// The oldest release that can build for `processor`, and how. One that needs no override wins.
    pub fn in_any_release(processor: &str) -> Option<(u32, Self)> {
        Self::in_releases(processor).min_by_key(|(_, target)| target.gfx_version.is_some())
    }

    fn in_releases(processor: &str) -> impl Iterator<Item = (u32, Self)> {
        let choose = move |(release, marches)| Some((release, Self::choose(processor, marches)?));
        RELEASES.into_iter().filter_map(choose)
    }

    /// `option` is what comes before `-march`.
    pub fn with_option(&self, option: &str) -> String {
        let flag = format!("{option}-march={}", self.march);
        match self.gfx_version {
            Some(version) => format!("{flag}, and run with {OVERRIDE}={version}"),
            None => flag,
        }
    }
}

/// What the user can do about code that a GPU cannot run.
#[derive(Clone, Debug)]
pub struct Advice {
    pub processor: String,
    pub code: Isa,
    /// The release that built the code, if it says.
    gcc: Option<u32>,
    /// What comes before `-march` on the command that builds it.
    option: &'static str,
}

impl Advice {
    /// For an offload image.
    pub const OFFLOAD_OPTION: &str = "-foffload-options=";

    pub fn for_image(image: &Image, processor: &str) -> Self {
        let is_standalone = image.has_kernel("main");
        Self {
            processor: processor.into(),
            code: image.isa(),
            gcc: image.gcc_release(),
            option: if is_standalone {
                ""
            } else {
                Self::OFFLOAD_OPTION
            },
        }
    }

    /// For a ROCr that is too old for generic code, if an older GCC can do without.
    pub fn without_generic_code(&self) -> Option<String> {
        let mut targets = Target::in_releases(&self.processor);
        let (release, target) = targets.find(|(_, it)| !it.march.ends_with("generic"))?;
        let how = target.with_option(self.option);
        Some(format!("rebuild with GCC {release} and {how}"))
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let processor = &self.processor;
        let as_it_is = (self.code.processor()).and_then(|march| override_for(processor, march));
        let release = RELEASES.iter().rfind(|it| Some(it.0) <= self.gcc);
        let own = release.and_then(|(_, marches)| Target::choose(processor, marches));
        let rebuild = match own {
            Some(own) if as_it_is.is_none() || own.gfx_version.is_none() => {
                Some(format!("rebuild with {}", own.with_option(self.option)))
            }
            _ => Target::in_any_release(processor).map(|(release, target)| {
                let how = target.with_option(self.option);
                format!("rebuild with GCC {release} and {how}")
            }),
        };
        match (as_it_is, rebuild) {
            (Some(version), Some(rebuild)) => {
                write!(f, "run with {OVERRIDE}={version}, or {rebuild}")
            }
            (_, Some(rebuild)) => f.write_str(&rebuild),
            (_, None) => write!(f, "no GCC up to 17 can build for a {processor}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(processor: &str, machine: u32, gcc: u32) -> String {
        let advice = Advice {
            processor: processor.into(),
            code: Isa::from_elf_header(machine, 2),
            gcc: Some(gcc),
            option: "",
        };
        advice.to_string()
    }

    #[test]
    fn advice_suits_the_compiler_that_built_the_code() {
        const GFX906: u32 = 0x2f;
        const GFX1030: u32 = 0x36;
        assert_eq!(advice("gfx90a", GFX906, 14), "rebuild with -march=gfx90a");
        assert_eq!(
            advice("gfx90a", GFX906, 13),
            "rebuild with GCC 14 and -march=gfx90a"
        );
        assert_eq!(
            advice("gfx1102", GFX906, 15),
            "rebuild with -march=gfx1100, and run with HSA_OVERRIDE_GFX_VERSION=11.0.0"
        );
        assert_eq!(
            advice("gfx1031", GFX1030, 14),
            "run with HSA_OVERRIDE_GFX_VERSION=10.3.0, or rebuild with GCC 16 and \
             -march=gfx10-3-generic"
        );
        assert_eq!(
            advice("gfx1201", GFX906, 16),
            "no GCC up to 17 can build for a gfx1201"
        );
    }
}
