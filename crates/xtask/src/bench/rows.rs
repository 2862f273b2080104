//! What is measured, and the ceilings.

use clap::builder::PossibleValue;

use super::build::Program;
use crate::gcc::Gcc;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// One case of one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    pub program: Program,
    pub name: &'static str,
    /// A size or a count, for a case that takes one.
    pub scale: u64,
}

const fn case(program: Program, name: &'static str, scale: u64) -> Case {
    Case {
        program,
        name,
        scale,
    }
}

/// The most that our time may be, as a share of that of GCC's plugin.
#[derive(Clone, Copy)]
pub struct Ceilings {
    gcc_12: f64,
    gcc_16: f64,
}

impl Ceilings {
    pub fn of(self, gcc: Gcc) -> f64 {
        match gcc {
            Gcc::V12 => self.gcc_12,
            Gcc::V16 => self.gcc_16,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// The time of an operation with each plugin, and of its bare counterpart.
    Cost {
        case: Case,
        floor: Option<Case>,
        ceilings: Ceilings,
    },
    /// Our time for an operation in a large program, and in one a tenth the size.
    Scaling { tenth: Case, full: Case },
    /// Our resident memory over many launches.
    Memory(Case),
    /// How busy a thread is that waits for a long kernel.
    Waiting(Case),
    /// Bandwidth on hardware, and where accesses land on the emulator.
    Stream { bandwidth: Case, placement: Case },
}

#[derive(Clone, Copy)]
pub struct Row {
    /// What `--rows` calls it.
    pub name: &'static str,
    pub title: &'static str,
    pub kind: Kind,
}

impl clap::ValueEnum for Row {
    fn value_variants<'a>() -> &'a [Self] {
        ROWS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.title))
    }
}

const fn cost(case: Case, floor: Option<Case>, gcc_12: f64, gcc_16: f64) -> Kind {
    Kind::Cost {
        case,
        floor,
        ceilings: Ceilings { gcc_12, gcc_16 },
    }
}

const fn openmp(name: &'static str, scale: u64) -> Case {
    case(Program::OpenMp, name, scale)
}

const fn openacc(name: &'static str, scale: u64) -> Case {
    case(Program::OpenAcc, name, scale)
}

const fn floor(name: &'static str, scale: u64) -> Option<Case> {
    Some(case(Program::Floor, name, scale))
}

const fn copy(direction: &'static str, size: u64, ceiling: f64) -> Kind {
    let (case, floor) = (openmp(direction, size), floor(direction, size));
    cost(case, floor, ceiling, ceiling)
}

pub const STREAM_KERNELS: [&str; 5] = ["copy", "scale", "add", "triad", "dot"];

pub const ROWS: &[Row] = &[
    Row {
        name: "empty",
        title: "empty `target` region",
        kind: cost(openmp("empty", 0), floor("dispatch", 0), 0.1, 1.0),
    },
    Row {
        name: "arrays",
        title: "three small arrays `tofrom`",
        kind: cost(openmp("arrays", 0), floor("arrays", 0), 0.15, 0.4),
    },
    Row {
        name: "allocate-small",
        title: "allocate and free 4 KiB",
        kind: cost(openmp("allocate", 4 * KIB), None, 1.0, 1.0),
    },
    Row {
        name: "allocate-large",
        title: "allocate and free 64 MiB",
        kind: cost(openmp("allocate", 64 * MIB), None, 0.1, 0.1),
    },
    Row {
        name: "upload-small",
        title: "copy 8 B to the device",
        kind: copy("upload", 8, 0.4),
    },
    Row {
        name: "download-small",
        title: "copy 4 KiB from the device",
        kind: copy("download", 4 * KIB, 0.4),
    },
    Row {
        name: "upload-large",
        title: "copy 64 MiB to the device",
        kind: copy("upload", 64 * MIB, 1.0),
    },
    Row {
        name: "download-large",
        title: "copy 64 MiB from the device",
        kind: copy("download", 64 * MIB, 1.0),
    },
    Row {
        name: "async",
        title: "empty `acc parallel async`",
        kind: cost(openacc("empty", 1), floor("dispatch", 0), 0.05, 0.8),
    },
    Row {
        name: "async-present",
        title: "`async` with a `present` array",
        kind: cost(openacc("present", 0), floor("present", 0), 0.1, 0.4),
    },
    Row {
        name: "nowait",
        title: "`target nowait`",
        kind: cost(openmp("nowait", 0), floor("dispatch", 0), 0.1, 0.9),
    },
    Row {
        name: "start",
        title: "start to end of first region",
        kind: cost(case(Program::Start, "start", 0), None, 1.0, 1.0),
    },
    Row {
        name: "many-allocations",
        title: "free, allocate and copy among 100,000 blocks",
        kind: Kind::Scaling {
            tenth: openmp("live-allocations", 10_000),
            full: openmp("live-allocations", 100_000),
        },
    },
    Row {
        name: "many-kernels",
        title: "launch among 1,000 kernels",
        kind: Kind::Scaling {
            tenth: case(Program::Kernels(100), "each", 0),
            full: case(Program::Kernels(1000), "each", 0),
        },
    },
    Row {
        name: "many-queues",
        title: "launch among 100 `async` queues",
        kind: Kind::Scaling {
            tenth: openacc("empty", 10),
            full: openacc("empty", 100),
        },
    },
    Row {
        name: "memory",
        title: "resident memory over a million launches",
        kind: Kind::Memory(openmp("memory", 1_000_000)),
    },
    Row {
        name: "waiting",
        title: "CPU share of a thread that waits for a one-second kernel",
        kind: Kind::Waiting(openmp("waiting", 0)),
    },
    Row {
        name: "stream",
        title: "STREAM: copy, scale, add, triad and dot",
        kind: Kind::Stream {
            // 256 MiB an array, so that a pass overflows the caches of any GPU.
            bandwidth: case(Program::Stream, "bandwidth", 1 << 25),
            placement: case(Program::Stream, "placement", 1 << 15),
        },
    },
];
