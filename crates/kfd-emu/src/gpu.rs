//! Names for the emulated GPUs.

use std::fmt;

use gcn_interp::{Arch, Features};

/// The most GPUs that a machine can have.
pub const MAX_GPUS: usize = 16;

/// Where the 4 GiB of flat addresses that mean LDS start.
pub const LDS_APERTURE: u64 = 1 << 48;
/// Where the 4 GiB of flat addresses that mean scratch start.
pub const SCRATCH_APERTURE: u64 = 2 << 48;

const FIRST_ID: u32 = 0x1000;
/// Far above the render nodes of any real GPUs, which stay usable for graphics.
const FIRST_RENDER_MINOR: u32 = 224;

/// One of the GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu(u8);

impl Gpu {
    /// The first `count` GPUs, in order.
    pub fn first(count: usize) -> impl Iterator<Item = Self> + Clone {
        (0..u8::MAX).take(count.min(MAX_GPUS)).map(Self)
    }

    /// Its position, from 0.
    pub fn ordinal(self) -> u8 {
        self.0
    }

    /// Its position, for indexing.
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The `gpu_id` by which requests name it.
    pub fn id(self) -> u32 {
        FIRST_ID + u32::from(self.0)
    }

    /// Its topology node. Node 0 is the CPU.
    pub fn node(self) -> usize {
        self.index() + 1
    }

    /// The number in the name of its `/dev/dri/renderD` node.
    pub fn render_minor(self) -> u32 {
        FIRST_RENDER_MINOR + u32::from(self.0)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU {}", self.0)
    }
}

/// Some of the GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GpuSet(u16);

impl GpuSet {
    pub const ALL: Self = Self(u16::MAX);

    pub fn contains(self, gpu: Gpu) -> bool {
        self.0 >> gpu.0 & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn set(&mut self, gpu: Gpu, member: bool) {
        self.0 = self.0 & !(1 << gpu.0) | u16::from(member) << gpu.0;
    }
}

/// A GPU model, such as gfx90a. Its instructions need not be ones that are interpreted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    major: u32,
    minor: u32,
    stepping: u32,
    arch: Option<Arch>,
}

impl Model {
    /// Reads `gfx`, a decimal major version, and a hexadecimal digit each for minor and stepping.
    pub fn parse(name: &str) -> Option<Self> {
        let digits = name.strip_prefix("gfx")?;
        let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        let rest = u32::from_str_radix(rest, 16).ok()?;
        Some(Self {
            major: major
                .parse()
                .ok()
                .filter(|major| (9..=12).contains(major))?,
            minor: rest >> 4,
            stepping: rest & 15,
            arch: Arch::ALL.into_iter().find(|arch| arch.name() == name),
        })
    }

    /// The interpreter's name for it, if its kernels can run.
    pub fn interpreted(self) -> Option<Arch> {
        self.arch
    }

    /// Whether its kernels can run, and it has a feature.
    pub fn has(self, feature: impl Fn(&Features) -> bool) -> bool {
        self.arch.is_some_and(|arch| feature(arch.features()))
    }

    /// The topology's `gfx_target_version`.
    pub fn target_version(self) -> u32 {
        self.major * 10_000 + self.minor * 100 + self.stepping
    }

    pub fn is_rdna(self) -> bool {
        self.major >= 10
    }

    pub fn simds_per_compute_unit(self) -> u32 {
        if self.is_rdna() { 2 } else { 4 }
    }

    /// The most waves that a SIMD holds, however few registers they have.
    pub fn wave_slots_per_simd(self) -> u32 {
        if self.is_rdna() { 16 } else { 10 }
    }

    /// The rate of `s_memrealtime`.
    pub fn clock_megahertz(self) -> u64 {
        if self.is_rdna() { 100 } else { 27 }
    }

    /// libdrm's `AMDGPU_FAMILY_*` number.
    pub fn drm_family(self) -> u32 {
        match self.major {
            9 => 141,
            10 => 143,
            11 => 145,
            _ => 152,
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gfx{}{:x}{:x}", self.major, self.minor, self.stepping)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn model_names_give_target_versions() {
        for (name, version) in [("gfx906", 90006), ("gfx90a", 90010), ("gfx1036", 100_306)] {
            let model = Model::parse(name).unwrap();
            assert_eq!(model.target_version(), version);
            assert_eq!(model.to_string(), name);
        }
        for name in ["", "gfx", "gfx9", "gfx803", "fiji", "gfx9\u{e9}0"] {
            assert_eq!(Model::parse(name), None, "{name}");
        }
    }
}
