//! `gcn-offload tune`.

use std::fs;
use std::path::Path;

use crate::support::{Program, Run, scratch_dir};

/// It prints the sizes that two of its kernels see.
fn program() -> Program {
    Program::openmp("names/kernels.cc").flag("-g")
}

fn tuning(run: Run, output: &Path) -> Run {
    run.under("tune", &["--repeat=3", "-o", output.to_str().unwrap()])
}

/// The symbol, teams and threads of each entry, sorted.
fn entries(text: &str) -> Vec<String> {
    let entry = |text: &str| {
        let values = text.lines().filter_map(|line| line.split_once(" = "));
        Vec::from_iter(values.map(|(_, value)| value.trim_matches('"'))).join(" ")
    };
    let mut entries = Vec::from_iter(text.split("[[kernel]]").skip(1).map(entry));
    entries.sort();
    entries
}

#[test]
fn emulated_tuning_finds_the_fastest_sizes_that_change_no_answer() {
    let home = scratch_dir();
    let directory = home.path().join("100%p");
    fs::create_dir(&directory).unwrap();
    let file = directory.join("sizes.toml");
    let rocr = Program::host("runtime/known_times.c").build_as_rocr();
    let run = program().run().env("HSA_RUNTIME_LIB", rocr);
    let outcome = tuning(run, &file).finish();
    outcome.assert_status(0).assert_offloaded();
    outcome.assert_says(&["[3/3]", "kernels.cc:", "% less time", "mean nothing"]);
    outcome.check(
        !outcome.stderr.contains("not tuned"),
        "a kernel was not replayed",
    );
    assert_eq!(fs::read_dir(directory).unwrap().count(), 1);
    let text = fs::read_to_string(&file).unwrap();
    assert_eq!(
        entries(&text),
        [
            "_ZL5solvei._omp_fn.0 1 2",
            "_ZN3geo4GridIdLi2EE5teamsEv._omp_fn.0 4 2",
            "_ZZL5solveiENKUlvE_clEv._omp_fn.0 8 16",
        ]
    );
    let tuned = program().run().env("GCN_LAUNCH_SIZES", &file).pass();
    tuned.assert_stdout(&program().run().pass().stdout);

    let again = tuning(program().run(), &file).finish();
    again
        .assert_status(125)
        .assert_stdout("")
        .assert_says(&["exists"]);
    assert_eq!(fs::read_to_string(file).unwrap(), text);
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

#[test]
fn a_signal_stops_the_command_and_leaves_no_files() {
    let script = "kill $PPID; exec sleep 1000";
    let (home, run) = (scratch_dir(), Run::new("sh").args(["-c", script]));
    let outcome = tuning(run.without_gpu(), &home.path().join("sizes.toml")).finish();
    outcome.assert_status(143).assert_says(&["by a signal"]);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn a_build_with_address_sanitizer_can_start() {
    let (home, run) = (scratch_dir(), Run::new("printenv").arg("ASAN_OPTIONS"));
    let outcome = tuning(run.without_gpu(), &home.path().join("sizes.toml")).finish();
    outcome.assert_stdout("verify_asan_link_order=0\n");
}
