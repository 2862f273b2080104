//! The generator drops what the rules refuse, so a mistake in either could make a whole feature
//! vanish without any program going wrong.

use program_gen::model::{Api, Dialect, Language, Release};
use program_gen::{generate, print};

const PROGRAMS: u64 = 60;

fn source(dialect: Dialect, seed: u64) -> String {
    print::source(&generate(dialect, Release::Gcc12, seed), "program")
}

/// Each feature is the words that one line must have.
fn features(dialect: Dialect) -> Vec<&'static str> {
    let of_api: &[&str] = match dialect.api {
        Api::OpenAcc => &[
            "parallel loop async",
            "serial copyin(",
            "kernels async",
            "firstprivate(a async",
            "firstprivate(s",
            "reduction(+ async",
            "create(w async",
            "acc data copy(",
            "enter data async",
            "exit data delete(",
            "update self( async",
            "update device( wait(",
            "acc_update_ _async(",
            "acc wait( async",
        ],
        Api::OpenMp => &[
            "target teams distribute depend(inout nowait",
            "target map(always depend(in:",
            "target firstprivate(a nowait",
            "reduction(max",
            "map(alloc: w nowait",
            "target data map(",
            "enter data nowait",
            "exit data release",
            "update from( depend( nowait",
            "omp task shared( depend(",
            "taskwait depend(",
            "omp single",
            "omp parallel sections",
        ],
    };
    let of_language: &[&str] = match dialect.language {
        Language::C => &[
            "malloc(",
            "START(thread , f",
            "pragma .m1",
            "static void *f *a",
        ],
        Language::Fortran => &[
            "allocatable save",
            "pointer, contiguous",
            "pthread_create( c_funloc(",
            "!$ %m1",
            "subroutine f (a bind(C",
            "integer, value",
            "end block",
        ],
    };
    [of_api, of_language].concat()
}

#[test]
fn every_feature_turns_up() {
    for dialect in Dialect::ALL {
        let text: String = (0..PROGRAMS).map(|seed| source(dialect, seed)).collect();
        for feature in features(dialect) {
            let has_it = |line: &str| feature.split(' ').all(|word| line.contains(word));
            assert!(text.lines().any(has_it), "{dialect} lacks `{feature}`");
        }
    }
}

#[test]
fn sizes_reach_from_a_byte_to_beyond_the_staging_buffer() {
    let programs = (0..PROGRAMS).map(|seed| generate(Dialect::ALL[0], Release::Gcc16, seed));
    let objects = programs.flat_map(|program| program.main.objects);
    let sizes: Vec<_> = objects.map(|object| object.bytes()).collect();
    for range in [1..2, 2..4096, 4097..8192, (256 << 10) + 1..(1 << 20)] {
        assert!(sizes.iter().any(|size| range.contains(size)), "{range:?}");
    }
}

#[test]
fn the_seed_decides_the_program() {
    for dialect in Dialect::ALL {
        assert_eq!(source(dialect, 7), source(dialect, 7));
        assert_ne!(source(dialect, 7), source(dialect, 8));
    }
}
