//! Every call to ROCr and every request to the driver fails in turn, over a whole run.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc14, Program};

#[rstest]
fn a_failed_copy_is_not_reported_as_done(
    #[values("contiguous", "rectangle")] copy: &str,
    #[values(Gcc12, Gcc14)] compiler: Gcc,
) {
    let run = Program::openmp("runtime/failing_calls.c")
        .compiler(compiler)
        .run();
    let outcome = run.arg(copy).with_shim().finish();
    outcome
        .assert_passed()
        .assert_offloaded()
        .assert_says(&["hsa_"]);
}
