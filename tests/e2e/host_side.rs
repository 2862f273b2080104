//! Copies whose host side is read-only, a file, device memory, or not there at all.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Program, Run};

/// One size that is staged, and one that the runtime would pin.
const SIZES: [&str; 2] = ["32", "1048576"];

/// A run of `case` for each way to copy. libgomp 12 makes a rectangle's copies row by row.
fn runs(compiler: Gcc, case: &str) -> impl Iterator<Item = Run> {
    ["plain", "rectangle", "queued"]
        .into_iter()
        .map(move |way| {
            let model = if way == "queued" {
                Program::openacc
            } else {
                Program::openmp
            };
            let program = model("memory/host_side.c").compiler(compiler);
            program.run().args([case, way])
        })
}

fn assert_refused(compiler: Gcc, case: &str, address: &str, facts: &[&str]) {
    for run in runs(compiler, case) {
        for size in SIZES {
            run.clone()
                .args([address, size])
                .finish()
                .assert_error(facts);
        }
    }
}

#[rstest]
fn unusual_host_memory_is_copied_and_left_as_it_was(
    #[values("unchanged", "device-pointer", "file")] case: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    for run in runs(compiler, case) {
        run.pass();
    }
}

#[rstest]
fn a_change_to_read_only_memory_is_an_error(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    assert_refused(
        compiler,
        "to",
        "read-only",
        &["read-only host memory", "map(to:) or copyin"],
    );
}

#[rstest]
fn a_bad_host_address_is_an_error(
    #[values("from", "to")] case: &str,
    #[values("wild", "overrun", "truncated")] address: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    assert_refused(compiler, case, address, &["reaches the host address 0x"]);
}

#[rstest]
fn a_bad_device_address_is_an_error(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    assert_refused(
        compiler,
        "device",
        "wild",
        &["device 0 has no memory", "at 0x40"],
    );
}

#[rstest]
fn a_fortran_parameter_can_be_mapped_both_ways(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    for model in [Program::openmp, Program::openacc] {
        let run = model("memory/parameter.f90").compiler(compiler).run();
        run.clone().pass();
        let changing = run.arg("change").finish();
        changing.assert_error(&["read-only host memory", "PARAMETER"]);
    }
}
