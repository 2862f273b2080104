//! Which GPU a code object is for.
//!
//! The runtime decides what may run where. The names here serve to explain a refusal and to read
//! the code, so a processor that is missing from them still works, with unchecked stacks.

use std::fmt;

/// `EF_AMDGPU_MACH` values, from LLVM's AMDGPU user guide.
const PROCESSORS: &[(u32, &str)] = &[
    (0x2a, "gfx803"),
    (0x2c, "gfx900"),
    (0x2d, "gfx902"),
    (0x2e, "gfx904"),
    (0x2f, "gfx906"),
    (0x30, "gfx908"),
    (0x31, "gfx909"),
    (0x32, "gfx90c"),
    (0x36, "gfx1030"),
    (0x37, "gfx1031"),
    (0x38, "gfx1032"),
    (0x39, "gfx1033"),
    (0x3d, "gfx1035"),
    (0x3e, "gfx1034"),
    (0x3f, "gfx90a"),
    (0x41, "gfx1100"),
    (0x43, "gfx1150"),
    (0x44, "gfx1103"),
    (0x45, "gfx1036"),
    (0x46, "gfx1101"),
    (0x47, "gfx1102"),
    (0x48, "gfx1200"),
    (0x4a, "gfx1151"),
    (0x4c, "gfx942"),
    (0x4e, "gfx1201"),
    (0x4f, "gfx950"),
    (0x51, "gfx9-generic"),
    (0x52, "gfx10-1-generic"),
    (0x53, "gfx10-3-generic"),
    (0x54, "gfx11-generic"),
    (0x55, "gfx1152"),
    (0x58, "gfx1153"),
    (0x59, "gfx12-generic"),
    (0x5f, "gfx9-4-generic"),
];

/// How processors' names begin, and their generic ISA. The first match counts.
const FAMILIES: &[(&str, Option<&str>)] = &[
    ("gfx908", None),
    ("gfx90a", None),
    ("gfx90", Some("gfx9-generic")),
    ("gfx94", Some("gfx9-4-generic")),
    ("gfx95", Some("gfx9-4-generic")),
    ("gfx101", Some("gfx10-1-generic")),
    ("gfx103", Some("gfx10-3-generic")),
    ("gfx11", Some("gfx11-generic")),
    ("gfx120", Some("gfx12-generic")),
];

/// Processors that encode their instructions alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
}

/// A code object's target. The alternate form, `{:#}`, adds the features that it insists on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    flags: u32,
    abi_version: u8,
}

impl Isa {
    pub(crate) fn from_elf_header(flags: u32, abi_version: u8) -> Self {
        Self { flags, abi_version }
    }

    fn machine(self) -> u32 {
        self.flags & 0xff
    }

    /// The name that `-march` and the runtime use, such as `gfx906`.
    pub fn processor(self) -> Option<&'static str> {
        let entry = PROCESSORS.iter().find(|entry| entry.0 == self.machine());
        entry.map(|entry| entry.1)
    }

    /// `None` if we cannot read or write this processor's code.
    pub(crate) fn generation(self) -> Option<Generation> {
        match self.processor()?.strip_prefix("gfx")?.as_bytes() {
            [b'9', ..] => Some(Generation::Gfx9),
            [b'1', b'0', ..] => Some(Generation::Gfx10),
            [b'1', b'1', ..] => Some(Generation::Gfx11),
            _ => None,
        }
    }

    /// Whether this code is known not to run on the processor `gpu`. Only the runtime can say
    /// that it does.
    pub fn excludes(self, gpu: &str) -> bool {
        let Some(name) = self.processor() else {
            return false;
        };
        name != gpu && Self::generic_for(gpu) != Some(name)
    }

    /// The name of the generic ISA whose code the processor `gpu` runs, given ROCm 6.4 or later.
    pub fn generic_for(gpu: &str) -> Option<&'static str> {
        let (_, generic) = FAMILIES.iter().find(|family| gpu.starts_with(family.0))?;
        *generic
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.processor() {
            Some("gfx803") => f.write_str("fiji (gfx803, GCC's former default)")?,
            Some(name) => f.write_str(name)?,
            None => write!(f, "AMDGPU machine {:#x}", self.machine())?,
        }
        // From code object version 4 on, each feature has two bits: unsupported, any, off, on.
        if f.alternate() && self.abi_version >= 2 {
            for (name, shift) in [("sramecc", 10), ("xnack", 8)] {
                match self.flags >> shift & 3 {
                    2 => write!(f, ":{name}-")?,
                    3 => write!(f, ":{name}+")?,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// How a processor hands out vector registers to 64-lane waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RegisterFile {
    /// Registers in one SIMD.
    size: u32,
    /// The unit in which kernel descriptors count them.
    granule: u32,
}

impl RegisterFile {
    /// The runtime does not report this. An unknown processor gets its family's smallest file.
    pub fn of(processor: &str) -> Self {
        let (size, granule) = match processor {
            "gfx1100" | "gfx1101" | "gfx1151" => (768, 4),
            "gfx90a" => (512, 8),
            cdna if cdna.starts_with("gfx94") || cdna.starts_with("gfx95") => (512, 8),
            rdna if rdna.starts_with("gfx1") => (512, 4),
            _ => (256, 4),
        };
        Self { size, granule }
    }

    /// How many waves fit in one work-group, which GCC's code spreads over four SIMDs.
    pub fn waves_per_group(self, granules: u32) -> u32 {
        4 * (self.size / (granules * self.granule).max(1)).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn isa(flags: u32) -> Isa {
        Isa::from_elf_header(flags, 2)
    }

    #[test]
    fn generic_code_excludes_other_families_only() {
        assert!(!isa(0x51).excludes("gfx906") && isa(0x51).excludes("gfx90a"));
        assert!(!isa(0x5f).excludes("gfx950") && isa(0x5f).excludes("gfx90a"));
        assert!(!isa(0x53).excludes("gfx1036") && isa(0x53).excludes("gfx1010"));
        assert!(!isa(0x54).excludes("gfx1151") && isa(0x54).excludes("gfx1030"));
    }

    #[test]
    fn an_unknown_machine_is_left_to_the_runtime() {
        assert!(!isa(0xf0).excludes("gfx1300"));
        assert_eq!(isa(0xf0).to_string(), "AMDGPU machine 0xf0");
    }

    #[test]
    fn features_show_in_the_alternate_form() {
        assert_eq!(format!("{0} {0:#}", isa(0x62f)), "gfx906 gfx906:xnack-");
    }

    #[test]
    fn registers_limit_the_waves_in_a_group() {
        assert_eq!(RegisterFile::of("gfx906").waves_per_group(16), 16);
        assert_eq!(RegisterFile::of("gfx906").waves_per_group(17), 12);
        assert_eq!(RegisterFile::of("gfx90a").waves_per_group(33), 4);
        assert_eq!(RegisterFile::of("gfx1100").waves_per_group(64), 12);
    }
}
