//! Which GPU a code object is for.
//!
//! The runtime decides what may run where. The names here serve to explain a refusal and to read
//! the code, so a processor that is missing from them still works, with unchecked stacks.

use std::fmt;

use goblin::elf::Elf;
use goblin::elf::header::EI_ABIVERSION;

/// The most waves in a work-group.
pub const MOST_THREADS: u32 = 16;
/// The LDS of one compute unit, in bytes.
pub(crate) const ALL_LDS: u32 = 64 << 10;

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
    (0x33, "gfx1010"),
    (0x34, "gfx1011"),
    (0x35, "gfx1012"),
    (0x36, "gfx1030"),
    (0x37, "gfx1031"),
    (0x38, "gfx1032"),
    (0x39, "gfx1033"),
    (0x3d, "gfx1035"),
    (0x3e, "gfx1034"),
    (0x3f, "gfx90a"),
    (0x41, "gfx1100"),
    (0x42, "gfx1013"),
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

    /// The target of the code object that starts `bytes`, of which only the header is read.
    pub fn of_code(bytes: &[u8]) -> Option<Self> {
        let header = Elf::parse_header(bytes).ok()?;
        Some(Self::from_elf_header(
            header.e_flags,
            header.e_ident[EI_ABIVERSION],
        ))
    }

    /// Code for `processor` that insists on no feature.
    pub fn named(processor: &str) -> Option<Self> {
        let (machine, _) = PROCESSORS.iter().find(|entry| entry.1 == processor)?;
        Some(Self::from_elf_header(*machine, 0))
    }

    pub fn is_generic(self) -> bool {
        self.processor()
            .is_some_and(|name| name.ends_with("generic"))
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
    pub granule: u32,
    /// The unit in which a wave gets them.
    block: u32,
    /// How many SIMDs one compute unit has.
    pub simds: u32,
    /// The most waves in one SIMD.
    pub wave_slots: u32,
}

impl RegisterFile {
    /// The runtime does not report this. An unknown processor gets its family's smallest file.
    pub fn of(processor: &str) -> Self {
        let is_cdna_3 = ["gfx94", "gfx95", "gfx9-4"]
            .iter()
            .any(|it| processor.starts_with(it));
        let (size, granule, block, simds, wave_slots) = match processor {
            "gfx1100" | "gfx1101" | "gfx1151" => (768, 4, 12, 2, 16),
            cdna if cdna == "gfx90a" || is_cdna_3 => (512, 8, 8, 4, 8),
            rdna if rdna.starts_with("gfx1") => (512, 4, 8, 2, 16),
            _ => (256, 4, 4, 4, 10),
        };
        Self {
            size,
            granule,
            block,
            simds,
            wave_slots,
        }
    }

    /// For a GPU that may be any of `processor`'s family.
    pub fn smallest_like(processor: &str) -> Self {
        Self::of(Isa::generic_for(processor).unwrap_or(processor))
    }

    /// How many waves fit in one work-group. On RDNA that `spans_pair` of compute units, or has one.
    pub fn waves_per_group(self, granules: u32, spans_pair: bool) -> u32 {
        let simds = if spans_pair { 4 } else { self.simds };
        let registers = (granules * self.granule)
            .max(1)
            .next_multiple_of(self.block);
        simds * (self.size / registers).max(1)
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
        let waves = |gpu, granules| RegisterFile::of(gpu).waves_per_group(granules, false);
        assert_eq!([waves("gfx906", 16), waves("gfx906", 17)], [16, 12]);
        assert_eq!(waves("gfx90a", 33), 4);
        assert_eq!([waves("gfx1100", 24), waves("gfx1100", 25)], [16, 14]);
        assert_eq!([waves("gfx1030", 16), waves("gfx1030", 17)], [16, 14]);
        assert_eq!(RegisterFile::of("gfx1100").waves_per_group(63, true), 12);
    }
}
