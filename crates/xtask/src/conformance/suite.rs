//! The suites, and the GPUs that each runs on.

use std::fmt;

use crate::roots::{Root, System};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Gpu {
    Gfx906,
    Gfx90a,
    Gfx942,
    Gfx1030,
    Gfx1100,
}

impl Gpu {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx906 => "gfx906",
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx1030 => "gfx1030",
            Self::Gfx1100 => "gfx1100",
        }
    }

    pub fn has_xnack(self) -> bool {
        !matches!(self, Self::Gfx1030 | Self::Gfx1100)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Tests of our plugin and gcn-run, with GCC's own as a control.
    Gcc(GccSuite),
    /// Tests of our plugin beside other libraries that use the GPU, with the same control.
    Interop(InteropSuite),
    /// Tests of the emulator, by software that was written for hardware.
    Rocm(RocmSuite),
}

#[derive(Clone, Copy)]
pub struct GccSuite {
    pub part: Part,
    pub release: u32,
}

#[derive(Clone, Copy)]
pub enum Part {
    /// libgomp's own tests, for the plugin.
    Libgomp,
    /// Those of them that need HIP.
    LibgompHip,
    /// `gcc.c-torture/execute`, for gcn-run.
    Torture,
    /// `gcc.target/gcn`, for gcn-run.
    Target,
}

#[derive(Clone, Copy)]
pub enum InteropSuite {
    Hip,
    Mpi,
}

#[derive(Clone, Copy)]
pub enum RocmSuite {
    /// Our programs for HIP, OpenCL and LLVM's OpenMP.
    Runtimes,
    /// Our program for hipBLAS.
    Hipblas,
    Piglit,
    Rocblas,
}

/// A suite on one GPU.
#[derive(Clone, Copy)]
pub struct Suite {
    pub name: &'static str,
    pub kind: Kind,
    pub gpu: Gpu,
    /// The fixed sample holds about one test in this many.
    sample_stride: u32,
}

const SUITES: [(&str, Kind, u32); 12] = [
    ("libgomp-12", Kind::gcc(Part::Libgomp, 12), 20),
    ("libgomp-16", Kind::gcc(Part::Libgomp, 16), 25),
    ("gcn-16", Kind::gcc(Part::Target, 16), 8),
    ("torture-12", Kind::gcc(Part::Torture, 12), 60),
    ("torture-16", Kind::gcc(Part::Torture, 16), 60),
    ("libgomp-hip", Kind::gcc(Part::LibgompHip, 16), 1),
    ("interop-hip", Kind::Interop(InteropSuite::Hip), 1),
    ("interop-mpi", Kind::Interop(InteropSuite::Mpi), 1),
    ("runtimes", Kind::Rocm(RocmSuite::Runtimes), 1),
    ("hipblas", Kind::Rocm(RocmSuite::Hipblas), 1),
    ("piglit", Kind::Rocm(RocmSuite::Piglit), 20),
    ("rocblas", Kind::Rocm(RocmSuite::Rocblas), 10),
];

pub struct Test {
    /// A path within the suite; for gcn-run's suites, an optimisation level and a file.
    pub name: String,
    /// Tests of one group can be run by one process.
    pub group: &'static str,
    /// Whether the source asks for a kernel, so that only a launch proves it ran on the device.
    pub launches: bool,
}

impl Kind {
    const fn gcc(part: Part, release: u32) -> Self {
        Self::Gcc(GccSuite { part, release })
    }

    fn gpus(self) -> &'static [Gpu] {
        use Gpu::{Gfx90a, Gfx906, Gfx942, Gfx1030, Gfx1100};
        match self {
            Self::Gcc(GccSuite { release: 12, .. }) => &[Gfx906],
            Self::Gcc(GccSuite {
                part: Part::LibgompHip,
                ..
            })
            | Self::Interop(_) => &[Gfx90a],
            Self::Gcc(_) | Self::Rocm(RocmSuite::Piglit) => &[Gfx90a, Gfx1030, Gfx1100],
            Self::Rocm(RocmSuite::Runtimes) => &[Gfx906, Gfx90a, Gfx942, Gfx1030, Gfx1100],
            Self::Rocm(RocmSuite::Hipblas) => &[Gfx90a],
            Self::Rocm(RocmSuite::Rocblas) => &[Gfx906, Gfx90a],
        }
    }
}

impl Suite {
    pub fn names() -> [&'static str; SUITES.len()] {
        SUITES.map(|(name, ..)| name)
    }

    /// Every suite on every GPU that it can run on.
    pub fn variants() -> impl Iterator<Item = Self> {
        SUITES.into_iter().flat_map(|(name, kind, sample_stride)| {
            kind.gpus().iter().map(move |&gpu| Self {
                name,
                kind,
                gpu,
                sample_stride,
            })
        })
    }

    /// The suites with these `names` on these `gpus`. With no names, those are the ones that need
    /// no large download. With no GPUs, such suites take their first, and the others all theirs.
    pub fn chosen(names: &[String], gpus: &[Gpu]) -> Vec<Self> {
        let is_chosen = |suite: &Self| {
            let has_name = match names {
                [] => !suite.needs_rocm(),
                _ => names.iter().any(|name| name == suite.name),
            };
            let has_gpu = match gpus {
                [] => suite.is_default() || suite.needs_rocm(),
                _ => gpus.contains(&suite.gpu),
            };
            has_name && has_gpu
        };
        Self::variants().filter(is_chosen).collect()
    }

    pub fn needs_rocm(&self) -> bool {
        self.system() == System::Root(Root::Rocm)
    }

    fn is_default(&self) -> bool {
        !self.needs_rocm() && self.gpu == self.kind.gpus()[0]
    }

    /// What its executables and verdicts are filed under.
    pub fn label(&self) -> String {
        match self.is_default() {
            true => self.name.into(),
            false => self.name_with_gpu(),
        }
    }

    pub fn name_with_gpu(&self) -> String {
        format!("{}-{}", self.name, self.gpu)
    }

    pub fn system(&self) -> System {
        match self.kind {
            Kind::Gcc(GccSuite { release: 12, .. }) => System::Host,
            Kind::Gcc(GccSuite {
                part: Part::LibgompHip,
                ..
            })
            | Kind::Interop(_)
            | Kind::Rocm(_) => System::Root(Root::Rocm),
            Kind::Gcc(_) => System::Root(Root::Forky),
        }
    }

    /// The share of its tests that must pass.
    pub fn required_percent(&self) -> u32 {
        match self.kind {
            Kind::Gcc(_) => 98,
            Kind::Rocm(_) => 99,
            Kind::Interop(_) => 100,
        }
    }

    /// Whether a test is in the fixed sample. That depends on its name alone, so the sample
    /// keeps its members when the suite gains tests.
    pub fn samples(&self, test: &Test) -> bool {
        let fnv1a = test.name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        });
        (fnv1a >> 8).is_multiple_of(self.sample_stride)
    }
}

#[cfg(test)]
mod tests {
    use super::{Gpu, Suite};

    fn labels(names: &[&str], gpus: &[Gpu]) -> String {
        let names: Vec<_> = names.iter().map(|&name| name.into()).collect();
        let suites = Suite::chosen(&names, gpus);
        Vec::from_iter(suites.iter().map(Suite::label)).join(" ")
    }

    #[test]
    fn a_suite_with_large_packages_runs_only_by_name() {
        assert_eq!(
            labels(&[], &[]),
            "libgomp-12 libgomp-16 gcn-16 torture-12 torture-16"
        );
        assert_eq!(
            labels(&[], &[Gpu::Gfx1030]),
            "libgomp-16-gfx1030 gcn-16-gfx1030 torture-16-gfx1030"
        );
        assert_eq!(labels(&["rocblas"], &[]), "rocblas-gfx906 rocblas-gfx90a");
        assert_eq!(labels(&["piglit"], &[Gpu::Gfx1100]), "piglit-gfx1100");
    }
}
