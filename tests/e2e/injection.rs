//! Every call to ROCr and every request to the driver fails in turn, over a whole run.

use rstest::rstest;

use crate::support::{ABORTED, Gcc, Gcc12, Gcc14, Gcc16, Outcome, Program, Run, hsa_calls};

#[rstest]
fn a_failed_copy_is_not_reported_as_done(
    #[values("contiguous", "rectangle")] copy: &str,
    #[values(Gcc12, Gcc14)] compiler: Gcc,
    #[values("blocking", "engines")] mode: &str,
) {
    let run = Program::openmp("runtime/failing_calls.c")
        .compiler(compiler)
        .run();
    let outcome = run.arg(copy).env("GCN_COPY", mode).with_shim().finish();
    outcome
        .assert_passed()
        .assert_offloaded()
        .assert_says(&["hsa_"]);
}

mod emulated {
    use super::*;

    fn workload(program: fn(&str) -> Program, compiler: Gcc) -> Run {
        program("runtime/workload.c")
            .compiler(compiler)
            .run()
            .with_shim()
    }

    /// A right result, or status 1 with a message. A hang has already failed the test.
    #[track_caller]
    fn assert_clean(outcome: &Outcome) {
        if outcome.status == 0 {
            outcome.assert_passed().assert_says(&[]);
        } else {
            outcome.assert_error(&["libgomp-plugin-gcn: "]);
        }
    }

    /// A run that got over the failure ends with no more than a healthy one holds.
    #[track_caller]
    fn assert_no_leak(outcome: &Outcome, healthy: &Outcome) {
        for resource in ["vram_bytes", "live_queues"] {
            let leaked = outcome.counter(resource) > healthy.counter(resource);
            outcome.check(!leaked, format_args!("leaked {resource}"));
        }
    }

    /// ROCr does not survive some failures of the driver, and the plugin never hears of those.
    fn rocr_gave_up(outcome: &Outcome) -> bool {
        let assertion = |line: &str| line.contains("rocr::") && line.contains("Assertion");
        (outcome.status == ABORTED && outcome.stderr.lines().any(assertion))
            || outcome.stderr.contains("shim: ROCr crashed")
    }

    #[rstest]
    #[case::openmp(Program::openmp, Gcc12)]
    #[case::openacc(Program::openacc, Gcc12)]
    #[case::newest_rocr(Program::openmp, Gcc16)]
    fn each_hsa_call_fails_in_turn(#[case] program: fn(&str) -> Program, #[case] compiler: Gcc) {
        const RELEASES: [&str; 4] = ["free", "destroy", "unlock", "shut_down"];
        let run = workload(program, compiler);
        let healthy = run.clone().pass();
        let count = hsa_calls(&healthy).len();
        let (mut errors, mut leak_checks) = (0, 0);
        for number in 1..=count {
            let outcome = run
                .clone()
                .env("SHIM_FAIL_CALL", number.to_string())
                .finish();
            assert_clean(&outcome);
            errors += usize::from(outcome.status != 0);

            // A release that fails has to leak.
            let calls = hsa_calls(&outcome);
            let failed = calls.get(number - 1).map_or("", |call| &call.name);
            let is_release = RELEASES.iter().any(|verb| failed.contains(verb));
            if !is_release && outcome.stdout.contains("on the device") {
                assert_no_leak(&outcome, &healthy);
                leak_checks += 1;
            }
        }
        // About a third of the failures end the run, and it gets over a fifth on the device.
        assert!(
            errors >= count / 5,
            "only {errors} of {count} ended the run"
        );
        assert!(
            leak_checks >= count / 10,
            "only {leak_checks} of {count} were survived"
        );
    }

    #[rstest]
    #[case::openmp(Program::openmp, Gcc12)]
    #[case::openacc(Program::openacc, Gcc12)]
    #[case::newest_rocr(Program::openmp, Gcc16)]
    fn each_driver_request_fails_in_turn(
        #[case] program: fn(&str) -> Program,
        #[case] compiler: Gcc,
    ) {
        let run = workload(program, compiler);
        let requests = run.clone().pass().counter("driver_requests");
        let (mut errors, mut given_up) = (0, 0);
        for number in 1..=requests {
            let outcome = run
                .clone()
                .emulator(["--fail-request", &number.to_string()])
                .finish();
            if rocr_gave_up(&outcome) {
                given_up += 1;
            } else {
                assert_clean(&outcome);
                errors += u64::from(outcome.status != 0);
            }
        }
        // ROCr gives up on about one request in six, and passes on the failure of one in four.
        assert!(
            given_up <= requests / 4,
            "ROCr gave up on {given_up} of {requests}"
        );
        assert!(
            errors >= requests / 8,
            "only {errors} of {requests} reached the plugin"
        );
    }
}
