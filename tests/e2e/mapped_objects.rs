//! `GCN_NOTIFY` and the messages of failures name constructs and mapped objects.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Program, place};

const C: &str = "profile/copies.c";
const HOLDERS: &str = "profile/holders.c";

#[rstest]
fn notify_has_a_line_for_each_launch_and_transfer(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openmp(C).compiler(compiler).flag("-g");
    let run = program.run().env("GCN_NOTIFY", "1");
    let outcome = run.clone().extended().finish();
    outcome.assert_passed().assert_offloaded();
    let [advance, update, packed] = ["advance", "update", "packed"].map(|mark| place(C, mark));
    for line in [
        format!("device 0: kernel advance at {advance}, "),
        format!("device 0: kernel wasteful at {packed}, 1 team of 16 threads, nowait: "),
        format!("device 0: device to host, 160000 bytes of table, for target at {advance}: "),
        format!("host to device, 160000 bytes of mesh.height, for target update at {update}: "),
        format!("device to host, 8 bytes of sum, for target at {packed}: "),
    ] {
        outcome.check(outcome.stderr.matches(&line).count() == 4, line);
    }
    assert!(outcome.stderr.lines().all(|it| it.ends_with(" ms")));

    let alone = run.finish();
    alone.assert_passed();
    alone.assert_says(&["device to host, 160000 bytes"]);
    assert_eq!(alone.stderr.lines().count(), outcome.stderr.lines().count());
    let off = program.run().env("GCN_NOTIFY", "0").extended();
    off.pass().assert_quiet();
}

#[rstest]
fn a_lack_of_memory_lists_the_largest_data(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = Program::openmp(HOLDERS).compiler(compiler).flag("-g").run();
    let outcome = run.clone().arg("full").extended().finish();
    let lines = Vec::from_iter(outcome.stderr.lines().skip(2).map(str::trim));
    let mapped = format!(
        "mapped by target enter data at {}",
        place(HOLDERS, "mapped")
    );
    let allocated = format!("by omp_target_alloc at {}", place(HOLDERS, "allocated"));
    outcome.assert_status(3).assert_says(&["out of memory"]);
    let expected = [
        ("8388608 bytes", allocated),
        ("forces: 4194304 bytes", mapped.clone()),
        ("masses: 4096 bytes", mapped),
    ];
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
    for (line, (start, end)) in lines.iter().zip(expected) {
        assert!(line.starts_with(start) && line.ends_with(&end), "{line}");
    }
    let plain = Program::openmp(HOLDERS).compiler(compiler).run();
    let plain = plain.arg("full").extended().finish();
    plain.assert_says(&["forces: ", "in main+0x", "with -g"]);
    // Without the extension library, only blocks are known.
    let alone = run.arg("full").finish();
    alone.assert_says(&["largest data on the device:\n    8388608 bytes"]);
}

#[rstest]
fn destructive_an_overrun_lists_the_nearest_data_and_its_advice_works(
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let program = Program::openmp(HOLDERS).compiler(compiler).flag("-g");
    let run = program.run().arg("short").extended();
    let nearest = "the nearest data on the device:\n    clause ";
    let mapped = format!("mapped by target at {}\n", place(HOLDERS, "short"));
    let outcome = run.clone().finish();
    outcome.assert_error(&["array section in the map", nearest, &mapped]);
    run.arg("mended").pass();
}
