//! `gcn-offload tune`. Which size wins depends on timing, so nothing here says.

use std::fs;
use std::path::Path;

use crate::support::{Program, Run, installed, scratch_dir};

/// It prints the sizes that two of its kernels see.
fn program() -> Program {
    Program::openmp("names/kernels.cc").flag("-g")
}

fn tuning(run: Run, output: &Path) -> Run {
    let tool = installed("bin/gcn-offload");
    let words = [
        tool.as_os_str(),
        "tune".as_ref(),
        "--repeat=3".as_ref(),
        "-o".as_ref(),
    ];
    run.through(words.into_iter().chain([output.as_os_str(), "--".as_ref()]))
}

#[test]
fn emulated_tuning_changes_no_answer_and_leaves_only_its_file() {
    let home = scratch_dir();
    let directory = home.path().join("100%p");
    fs::create_dir(&directory).unwrap();
    let file = directory.join("sizes.toml");
    let outcome = tuning(program().run(), &file).finish();
    outcome.assert_status(0).assert_offloaded();
    outcome.assert_says(&["[1/", "kernels.cc:", "% less time", "mean nothing"]);
    outcome.check(
        !outcome.stderr.contains("not tuned"),
        "a kernel was not replayed",
    );
    assert_eq!(fs::read_dir(directory).unwrap().count(), 1);
    let tuned = program().run().env("GCN_LAUNCH_SIZES", &file).pass();
    tuned.assert_stdout(&program().run().pass().stdout);

    let text = fs::read(&file).unwrap();
    let again = tuning(program().run(), &file).finish();
    again
        .assert_status(125)
        .assert_stdout("")
        .assert_says(&["exists"]);
    assert_eq!(fs::read(file).unwrap(), text);
}

#[test]
fn a_command_that_fails_or_launches_nothing_is_explained() {
    let home = scratch_dir();
    for (command, cause) in [
        ("false", "false ended with"),
        ("true", "launched no kernel"),
    ] {
        let outcome = tuning(Run::new(command), &home.path().join("sizes.toml")).finish();
        outcome.assert_status(125).assert_says(&[cause]);
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
    }
}
