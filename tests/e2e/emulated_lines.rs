//! The emulator's backtraces and profiles of real programs.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Outcome, Program, place};

const SOURCE: &str = "names/lanes.c";

fn lanes(compiler: Gcc) -> Program {
    Program::openmp(SOURCE).compiler(compiler).flag("-g")
}

#[track_caller]
fn assert_backtrace(outcome: &Outcome, frames: &[(&str, &str)]) {
    for (depth, (function, mark)) in frames.iter().enumerate() {
        outcome.assert_says(&[&format!("#{depth} {function} at {}\n", place(SOURCE, mark))]);
    }
    outcome.assert_says(&["gomp_gcn_enter_kernel"]);
}

#[rstest]
fn a_fault_has_its_byte_and_its_calls(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let outcome = lanes(compiler).run().arg("load").finish();
    outcome.assert_error(&["fault on read at 0x1234 in team 1, thread 2"]);
    let recursion = ("descend", "recursion");
    let frames = [
        ("peek", "peek"),
        ("descend", "inlined"),
        recursion,
        recursion,
        ("fault", "loads"),
    ];
    assert_backtrace(&outcome, &frames);
}

#[rstest]
fn a_vector_fault_has_its_lane(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let outcome = lanes(compiler).run().arg("store").finish();
    let address = outcome.stdout.trim().strip_prefix("store at ").unwrap();
    outcome.assert_error(&[&format!("write at {address} in team 1, thread 2, lane 37")]);
    // GCC 12 gives a vectorised store the line of its function.
    let store = match compiler {
        Gcc12 => "function",
        _ => "scatter",
    };
    assert_backtrace(&outcome, &[("scatter", store), ("fault", "stores")]);
}

#[rstest]
fn the_profile_finds_the_loop_without_simd(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let outcome = lanes(compiler).run().emulator(["--profile"]).finish();
    outcome.assert_passed().assert_offloaded();
    let columns = |label: String| -> Vec<f64> {
        outcome.assert_says(&[&label]);
        let line = outcome.stderr.lines().find(|it| it.ends_with(&label));
        let numbers = line.unwrap().split_whitespace().skip(1).take(3);
        numbers.map(|it| it.parse().unwrap()).collect()
    };
    let scalar = format!("no_simd at {}", place(SOURCE, "scalar"));
    let vector = format!("with_simd at {}", place(SOURCE, "vector"));
    assert!(columns(format!("{scalar}, 1 launch"))[1] < 8.0);
    assert!(columns(format!("{vector}, 2 launches"))[1] > 32.0);
    // Each element is two loads and a store.
    let body = columns(format!("no_simd at {}", place(SOURCE, "scalar body")));
    assert_eq!(body[1..], [1.0, 3.0 * 16384.0]);
    outcome.assert_says(&[&format!("{scalar} uses 1 lane of 64")]);
    assert_eq!(outcome.stderr.matches("add simd").count(), 1);
    assert!(!outcome.stderr.contains("__div"), "libgcc is a library");
}

#[test]
fn fortran_procedures_have_their_names_in_the_profile() {
    const SOURCE: &str = "names/kernels.f90";
    let run = Program::openacc(SOURCE).flag("-g").run();
    let outcome = run.emulator(["--profile"]).finish();
    outcome.assert_passed().assert_offloaded();
    for (name, mark) in [
        ("hydro::flux", "module"),
        ("outer_one", "external"),
        ("advect", "internal"),
    ] {
        outcome.assert_says(&[&format!(" {name} at {}, 1 launch", place(SOURCE, mark))]);
    }
}

#[rstest]
fn a_fortran_main_program_has_its_own_name(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openacc("names/kernels.f90").compiler(compiler);
    let outcome = program.flag("-g").run().emulator(["--profile"]).finish();
    outcome
        .assert_passed()
        .assert_says(&["weather at kernels.f90:"]);
    outcome.check(!outcome.stderr.contains("MAIN__"), "expected no symbol");
}
