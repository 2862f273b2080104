//! The GPUs whose code is interpreted, and how they differ.

use std::fmt;

/// GPUs that share their encodings and opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Vega and CDNA.
    Gfx9,
    /// RDNA 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
}

/// What a GPU model has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    pub family: Family,
    /// `v_fmac_f32`, fused mixed precision and dot products.
    pub deep_learning: bool,
    /// Matrix multiplications and accumulation registers.
    pub matrix_cores: bool,
    /// What CDNA 2 added: packed `f32`, `f64` atomics, and one file for both kinds of register.
    pub cdna2: bool,
    /// What CDNA 3 added, and its loss of the unfused multiply-adds.
    pub cdna3: bool,
    /// Floating point in the scalar ALU.
    pub scalar_floats: bool,
    /// A work-item's three ids arrive in one register.
    pub packed_item_ids: bool,
    /// The hardware sets up flat scratch, rather than the kernel.
    pub architected_scratch: bool,
    /// Registers have error correction, so a load cannot write half of one.
    pub sram_ecc: bool,
    /// A process can turn on the retrying of page faults.
    pub xnack: bool,
    /// It shares a package and memory with the CPU.
    pub integrated: bool,
    /// The vector registers of a SIMD, counted at 64 lanes each.
    pub vgprs_per_simd: u32,
}

impl Features {
    /// Whether this is RDNA, which can also run waves of 32 lanes.
    pub fn is_rdna(&self) -> bool {
        self.family != Family::Gfx9
    }

    const fn apu(self) -> Self {
        Self {
            integrated: true,
            ..self
        }
    }

    const fn with_sram_ecc(self) -> Self {
        Self {
            sram_ecc: true,
            ..self
        }
    }

    const fn more_vgprs(self) -> Self {
        Self {
            vgprs_per_simd: 768,
            ..self
        }
    }
}

const VEGA: Features = Features {
    family: Family::Gfx9,
    deep_learning: false,
    matrix_cores: false,
    cdna2: false,
    cdna3: false,
    scalar_floats: false,
    packed_item_ids: false,
    architected_scratch: false,
    sram_ecc: false,
    xnack: false,
    integrated: false,
    vgprs_per_simd: 256,
};
const VEGA_20: Features = Features {
    deep_learning: true,
    ..VEGA
};
const CDNA: Features = Features {
    matrix_cores: true,
    sram_ecc: true,
    ..VEGA_20
};
const CDNA_2: Features = Features {
    cdna2: true,
    packed_item_ids: true,
    xnack: true,
    vgprs_per_simd: 512,
    ..CDNA
};
const CDNA_3: Features = Features {
    cdna3: true,
    architected_scratch: true,
    ..CDNA_2
};
const RDNA_2: Features = Features {
    family: Family::Gfx10,
    vgprs_per_simd: 512,
    ..VEGA_20
};
const RDNA_3: Features = Features {
    family: Family::Gfx11,
    packed_item_ids: true,
    architected_scratch: true,
    ..RDNA_2
};
const RDNA_3_5: Features = Features {
    scalar_floats: true,
    ..RDNA_3.apu()
};

macro_rules! models {
    ($($variant:ident $name:literal $machine:literal $features:expr, $about:literal;)*) => {
        /// A GPU model.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Arch {
            $(#[doc = $about] $variant,)*
        }

        impl Arch {
            /// Every model.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// The name that `-march` takes.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Its `EF_AMDGPU_MACH` number, as LLVM's AMDGPU user guide gives it.
            pub const fn machine(self) -> u8 {
                match self {
                    $(Self::$variant => $machine,)*
                }
            }

            /// What it has.
            pub const fn features(self) -> &'static Features {
                match self {
                    $(Self::$variant => &const { $features },)*
                }
            }
        }
    };
}

models! {
    Gfx900  "gfx900"  0x2c VEGA,                    "Vega 10.";
    Gfx906  "gfx906"  0x2f VEGA_20.with_sram_ecc(), "Vega 20 (MI50, MI60).";
    Gfx908  "gfx908"  0x30 CDNA,                    "CDNA 1 (MI100).";
    Gfx90a  "gfx90a"  0x3f CDNA_2,                  "CDNA 2 (MI200).";
    Gfx90c  "gfx90c"  0x32 VEGA.apu(),              "Renoir and Cezanne APUs.";
    Gfx942  "gfx942"  0x4c CDNA_3,                  "CDNA 3 (MI300).";
    Gfx1030 "gfx1030" 0x36 RDNA_2,                  "Navi 21.";
    Gfx1031 "gfx1031" 0x37 RDNA_2,                  "Navi 22.";
    Gfx1032 "gfx1032" 0x38 RDNA_2,                  "Navi 23.";
    Gfx1033 "gfx1033" 0x39 RDNA_2.apu(),            "Van Gogh APUs.";
    Gfx1034 "gfx1034" 0x3e RDNA_2,                  "Navi 24.";
    Gfx1035 "gfx1035" 0x3d RDNA_2.apu(),            "Rembrandt APUs.";
    Gfx1036 "gfx1036" 0x45 RDNA_2.apu(),            "Raphael APUs.";
    Gfx1100 "gfx1100" 0x41 RDNA_3.more_vgprs(),     "Navi 31.";
    Gfx1101 "gfx1101" 0x46 RDNA_3.more_vgprs(),     "Navi 32.";
    Gfx1102 "gfx1102" 0x47 RDNA_3,                  "Navi 33.";
    Gfx1103 "gfx1103" 0x44 RDNA_3.apu(),            "Phoenix APUs.";
    Gfx1150 "gfx1150" 0x43 RDNA_3_5,                "Strix Point APUs.";
    Gfx1151 "gfx1151" 0x4a RDNA_3_5.more_vgprs(),   "Strix Halo APUs.";
    Gfx1152 "gfx1152" 0x55 RDNA_3_5,                "Krackan Point APUs.";
    Gfx1153 "gfx1153" 0x58 RDNA_3_5,                "Other RDNA 3.5 APUs.";
}

impl Arch {
    /// One model for each instruction set. The others have the same instructions as one of these.
    pub const DISTINCT: [Self; 8] = [
        Self::Gfx900,
        Self::Gfx906,
        Self::Gfx908,
        Self::Gfx90a,
        Self::Gfx942,
        Self::Gfx1030,
        Self::Gfx1100,
        Self::Gfx1150,
    ];
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The lanes in a wave, which a kernel chooses in its descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveSize {
    /// Only on RDNA.
    Wave32 = 32,
    Wave64 = 64,
}

impl WaveSize {
    /// The number of lanes.
    pub const fn lanes(self) -> usize {
        self as usize
    }

    /// The scalar registers that hold a bit for each lane.
    pub(crate) const fn mask_dwords(self) -> u8 {
        self as u8 / 32
    }
}
