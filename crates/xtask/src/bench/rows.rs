//! What is measured.

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::build::Program;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
/// How many launches are queued before a wait. `scalars.f90` has as many.
const QUEUED: u64 = 40;

/// What `--rows` calls all the rows of [`Kind::RoundTrips`] together.
const ROUND_TRIPS: &str = "round-trips";

/// One case of one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    pub program: Program,
    pub name: &'static str,
    /// A size or a count, for a case that takes one.
    pub scale: u64,
    /// An assignment to an environment variable.
    pub setting: Option<&'static str>,
}

pub const fn case(program: Program, name: &'static str, scale: u64) -> Case {
    Case {
        program,
        name,
        scale,
        setting: None,
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// How often an operation waits for the device, and its time with and without latency.
    RoundTrips(Case),
    /// The time of an operation with each runtime, and of its bare counterpart.
    Cost { case: Case, floor: Option<Case> },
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

/// Accepts what [`select`] understands.
pub fn name_parser() -> PossibleValuesParser {
    let group = PossibleValue::new(ROUND_TRIPS).help("the trips-* rows, solver and stencil");
    let rows = ROWS
        .iter()
        .map(|row| PossibleValue::new(row.name).help(row.title));
    PossibleValuesParser::new([group].into_iter().chain(rows))
}

/// The rows that `names` ask for, in the report's order. No names ask for all.
pub fn select(names: &[String]) -> Vec<Row> {
    let named = |wanted| names.iter().any(|name| name == wanted);
    let selected = |row: &&Row| {
        let in_group = matches!(row.kind, Kind::RoundTrips(_)) && named(ROUND_TRIPS);
        names.is_empty() || in_group || named(row.name)
    };
    ROWS.iter().filter(selected).copied().collect()
}

const fn round_trips(program: Program, name: &'static str, scale: u64) -> Kind {
    Kind::RoundTrips(case(program, name, scale))
}

const fn cost(case: Case, floor: Option<Case>) -> Kind {
    Kind::Cost { case, floor }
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

const fn copy(direction: &'static str, size: u64) -> Kind {
    cost(openmp(direction, size), floor(direction, size))
}

pub const STREAM_KERNELS: [&str; 5] = ["copy", "scale", "add", "triad", "dot"];

pub const ROWS: &[Row] = &[
    Row {
        name: "trips-resident",
        title: "OpenMP region on resident data",
        kind: round_trips(Program::ResidentOpenMp, "region", 0),
    },
    Row {
        name: "trips-arrays",
        title: "OpenMP region, three small arrays `tofrom`",
        kind: round_trips(Program::OpenMp, "arrays", 0),
    },
    Row {
        name: "trips-reduction",
        title: "OpenMP region with a reduction",
        kind: round_trips(Program::ResidentOpenMp, "reduction", 0),
    },
    Row {
        name: "trips-openacc",
        title: "synchronous OpenACC region with scalars",
        kind: round_trips(Program::ResidentOpenAcc, "region", 0),
    },
    Row {
        name: "trips-async",
        title: "each of 40 `async` launches",
        kind: round_trips(Program::ResidentOpenAcc, "async", QUEUED),
    },
    Row {
        name: "trips-scalars",
        title: "each of 40 `async` launches with scalars",
        kind: round_trips(Program::Scalars, "step", 0),
    },
    Row {
        name: "trips-nowait",
        title: "each of 40 ordered `nowait` regions",
        kind: Kind::RoundTrips(Case {
            // This is the default for Fortran, which Clang cannot compile.
            setting: Some("GCN_NOWAIT=ordered"),
            ..case(Program::ResidentOpenMp, "nowait", QUEUED)
        }),
    },
    Row {
        name: "trips-depend",
        title: "each of 40 `nowait` regions with `depend`",
        kind: round_trips(Program::ResidentOpenMp, "depend", QUEUED),
    },
    Row {
        name: "solver",
        title: "step of the C OpenMP solver",
        kind: round_trips(Program::Solver, "step", 0),
    },
    Row {
        name: "stencil",
        title: "step of the Fortran OpenACC stencil",
        kind: round_trips(Program::Stencil, "step", 0),
    },
    Row {
        name: "empty",
        title: "empty `target` region",
        kind: cost(openmp("empty", 0), floor("dispatch", 0)),
    },
    Row {
        name: "arrays",
        title: "three small arrays `tofrom`",
        kind: cost(openmp("arrays", 0), floor("arrays", 0)),
    },
    Row {
        name: "allocate-small",
        title: "allocate and free 4 KiB",
        kind: cost(openmp("allocate", 4 * KIB), None),
    },
    Row {
        name: "allocate-large",
        title: "allocate and free 64 MiB",
        kind: cost(openmp("allocate", 64 * MIB), None),
    },
    Row {
        name: "upload-small",
        title: "copy 8 B to the device",
        kind: copy("upload", 8),
    },
    Row {
        name: "download-small",
        title: "copy 4 KiB from the device",
        kind: copy("download", 4 * KIB),
    },
    Row {
        name: "upload-large",
        title: "copy 64 MiB to the device",
        kind: copy("upload", 64 * MIB),
    },
    Row {
        name: "download-large",
        title: "copy 64 MiB from the device",
        kind: copy("download", 64 * MIB),
    },
    Row {
        name: "async",
        title: "empty `acc parallel async`",
        kind: cost(openacc("empty", 1), floor("dispatch", 0)),
    },
    Row {
        name: "async-present",
        title: "`async` with a `present` array",
        kind: cost(openacc("present", 0), floor("present", 0)),
    },
    Row {
        name: "nowait",
        title: "`target nowait`",
        kind: cost(openmp("nowait", 0), floor("dispatch", 0)),
    },
    Row {
        name: "start",
        title: "start to end of first region",
        kind: cost(case(Program::Start, "start", 0), None),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_and_single_rows_can_be_mixed() {
        let rows = select(&["empty", "solver", ROUND_TRIPS].map(String::from));
        let names: Vec<_> = rows.iter().map(|row| row.name).collect();
        assert_eq!(names[0], "trips-resident");
        assert!(
            names.ends_with(&["solver", "stencil", "empty"]),
            "{names:?}"
        );
        assert_eq!(select(&[]).len(), ROWS.len());
    }
}
