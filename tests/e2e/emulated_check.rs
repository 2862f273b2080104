//! `gcn-offload check` names each mistake, and has nothing to say of its corrected twin.

use std::fs;

use rstest::rstest;
use serde_json::Value;

use crate::support::{
    Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Outcome, Program, Run, installed, place, scratch_dir,
    source,
};

const OPENMP: &str = "check/openmp.c";
const OPENACC: &str = "check/openacc.c";
const FORTRAN: &str = "check/openacc.f90";
const LANES: &str = "check/lanes.c";

fn program(name: &str, compiler: Gcc, level: &str) -> Program {
    let program = match name {
        OPENACC => Program::openacc(name),
        FORTRAN => Program::openacc(name).flag("-cpp"),
        _ => Program::openmp(name),
    };
    // A tail call leaves only its caller's line.
    program
        .compiler(compiler)
        .flag("-fno-optimize-sibling-calls")
        .flag("-g")
        .flag(level)
}

fn usual() -> Program {
    program(OPENMP, Gcc12, "-O0")
}

fn checked(run: Run, options: &[&str]) -> Outcome {
    let options = [&["--json=report.json"], options].concat();
    run.under("check", &options).without_emulator().finish()
}

fn findings(outcome: &Outcome) -> Vec<Value> {
    outcome.json("report.json")["findings"]
        .as_array()
        .unwrap()
        .clone()
}

#[track_caller]
fn assert_clean(outcome: &Outcome) {
    let report = outcome.json("report.json");
    outcome
        .assert_passed()
        .check(findings(outcome).is_empty(), "it has findings");
    let is_complete =
        report["regions"].as_u64() > Some(0) && report["notes"] == Value::Array(Vec::new());
    outcome.check(is_complete, "it was not checked");
}

/// The name and the kind in each comment that marks a mistake.
fn cases(name: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(source(name)).unwrap();
    let marks = text
        .lines()
        .filter_map(|line| line.rsplit_once(" // ").or(line.rsplit_once(" ! ")));
    let cases = marks.filter_map(|(_, mark)| mark.split_once(": "));
    cases
        .map(|(case, kind)| (case.to_owned(), kind.to_owned()))
        .collect()
}

/// The `file:line` of each party's innermost frame outside the libraries.
fn places(finding: &Value) -> Vec<String> {
    let place = |party: &str| {
        let frame = finding[party]["stack"]
            .as_array()?
            .iter()
            .find(|it| it["is_library"] == false)?;
        Some(format!(
            "{}:{}",
            frame["file"].as_str()?.rsplit('/').next()?,
            frame["line"]
        ))
    };
    ["access", "other"].into_iter().filter_map(place).collect()
}

fn assert_cases(name: &str, program: &Program) {
    let cases = cases(name);
    assert!(!cases.is_empty());
    for (case, kind) in cases {
        let outcome = checked(program.run().arg(&case), &[]);
        let (found, line) = (findings(&outcome), place(name, &format!("{case}: {kind}")));
        let (kind, is_warning) = match kind.strip_suffix(" warning") {
            Some(kind) => (kind, true),
            None => (&*kind, matches!(&*kind, "lost" | "leak")),
        };
        let is_named =
            matches!(&found[..], [it] if it["kind"] == *kind && places(it).contains(&line));
        outcome.check(
            is_named,
            format_args!("{case} has not just one {kind} finding at {line}"),
        );
        outcome.assert_status((!is_warning).into());
    }
    assert_clean(&checked(program.clone().flag("-DFIXED").run(), &[]));
}

#[rstest]
fn destructive_mistakes_are_named_and_their_twins_are_clean(
    #[values(OPENMP, OPENACC, FORTRAN)] name: &str,
    #[values((Gcc12, "-O0"), (Gcc12, "-O2"), (Gcc16, "-O0"), (Gcc16, "-O2"))] build: (Gcc, &str),
) {
    assert_cases(name, &program(name, build.0, build.1));
}

#[rstest]
#[case(Gcc13, "gfx906")]
#[case(Gcc14, "gfx1030")]
#[case(Gcc15, "gfx1100")]
#[case(Gcc16, "gfx9-4-generic")]
fn destructive_each_compiler_and_family_is_checked(#[case] compiler: Gcc, #[case] isa: &str) {
    assert_cases(OPENMP, &program(OPENMP, compiler, "-O1").isa(isa));
}

#[test]
fn lanes_that_depend_on_each_other_race() {
    assert_cases(LANES, &program(LANES, Gcc16, "-O3"));
}

#[rstest]
fn libraries_padding_and_synchronisation_are_no_mistakes(
    #[values((Gcc12, "-O2"), (Gcc16, "-O0"), (Gcc16, "-O3"))] build: (Gcc, &str),
) {
    assert_clean(&checked(
        program("check/valid.cc", build.0, build.1).run(),
        &[],
    ));
}

#[test]
fn a_report_has_the_lane_the_object_and_the_fix() {
    let outcome = checked(
        usual().run().arg("short_section"),
        &["--sarif=report.sarif"],
    );
    let line = place(OPENMP, "short_section: out-of-bounds");
    outcome
        .assert_prints(&["PASS"])
        .assert_status(1)
        .assert_says(&[
            "of x, which has 8192 bytes [out-of-bounds]",
            ", lane 0",
            &format!("#0 short_section at {line}"),
            "object: x, 8192 bytes, mapped with map(to) by target in short_section at openmp.c:",
            "fix: correct the index",
            "seen 1024 times",
            "1 error and 0 warnings in 1 region",
        ]);
    let result = &outcome.json("report.sarif")["runs"][0]["results"][0];
    let region = &result["locations"][0]["physicalLocation"]["region"];
    assert_eq!(format!("openmp.c:{}", region["startLine"]), line);
    assert_eq!(
        [&result["ruleId"], &result["level"]],
        ["out-of-bounds", "error"]
    );
}

#[test]
fn a_pointer_is_good_for_one_device() {
    let run = |program: Program| checked(program.run().arg("other_device"), &["--devices=2"]);
    run(usual()).assert_error(&["lies on another device [not-mapped]", "1 error"]);
    assert_clean(&run(usual().flag("-DFIXED")));
}

#[test]
fn the_descriptor_that_gfortran_leaves_behind_is_explained() {
    let outcome = checked(
        program(FORTRAN, Gcc16, "-O2").run().arg("mapped_again"),
        &[],
    );
    outcome.assert_error(&["[use-after-release]", "`delete(a(:))`"]);
    let run = program(FORTRAN, Gcc16, "-O2").run().arg("not_mapped_again");
    checked(run, &[]).assert_error(&["only after its last use"]);
}

#[test]
fn without_lines_a_report_has_functions() {
    let outcome = checked(Program::openacc(OPENACC).run().arg("two_queues"), &[]);
    outcome
        .assert_status(1)
        .assert_says(&["[race]", "lane 0 in two_queues\n"]);
}

#[test]
fn the_processes_of_a_driver_are_counted_together() {
    let script = r#""$0" no_update >/dev/null 2>&1 & cd / && "$0" no_update; wait; exit 7"#;
    let outcome = checked(usual().run().through(["sh", "-c", script]), &[]);
    outcome
        .assert_status(1)
        .assert_says(&["seen 2 times", "1 error and 0 warnings in 2 regions"]);
    checked(
        usual().run().through(["sh", "-c", script]),
        &["--skip=stale"],
    )
    .assert_status(7);
}

fn example(file: &str) -> String {
    format!("../../docs/examples/{file}")
}

#[test]
fn the_ranks_of_an_mpi_job_are_checked() {
    let halo = Program::openmp(&example("halo.c")).with_mpi();
    let outcome = checked(halo.run().ranks(2), &["--devices=2"]);
    outcome
        .assert_status(0)
        .assert_prints(&["on GPU 1: correct"]);
    outcome.assert_says(&["0 errors and 0 warnings in 22 regions"]);
    let outcome = checked(usual().run().arg("no_update").ranks(2), &[]);
    outcome.assert_error(&["[stale]", "seen 2 times"]);
}

#[test]
fn the_manuals_ci_job_fails_once_the_example_has_a_race() {
    let manual = fs::read_to_string(source("../../docs/use.md")).unwrap();
    let section = manual.split_once("## CI without a GPU").unwrap().1;
    let job = section.split("```").nth(1).unwrap().strip_prefix("sh");
    let run_after = |edit: &str| {
        let script = format!(r#"cp "$0"/* . && sed -i '{edit}' openmp.c{}"#, job.unwrap());
        let run = Run::new("sh").args(["-ec", &script]).without_emulator();
        let run = run.arg(source(&example("")));
        run.appending("PATH", &installed("bin")).finish()
    };
    let clean = run_after("");
    clean.assert_status(0).assert_says(&["0 errors and 0 warn"]);
    let racy = run_after("s/reduction *([^)]*)//");
    racy.assert_error(&["[race]", "openmp.c:"]);
}

#[test]
fn options_choose_what_counts() {
    let status = |case, options: &[&str]| checked(usual().run().arg(case), options).status;
    assert_eq!(status("no_exit", &["--warnings-as-errors"]), 1);
    assert_eq!(status("no_update", &["--only=race,leak"]), 0);
    assert_eq!(status("no_update", &["--only=race,stale"]), 1);

    let dir = scratch_dir();
    let path = dir.path().join("check.supp");
    let suppressing = |text: &str| {
        fs::write(&path, text).unwrap();
        checked(
            usual().run().arg("no_update"),
            &["--suppressions", path.to_str().unwrap()],
        )
    };
    suppressing("stale no_upd*\n")
        .assert_status(0)
        .assert_says(&["1 suppressed"]);
    suppressing("race no_update\nstale y\n").assert_status(1);
    let refused = suppressing("# ours\nstail x\n");
    refused
        .assert_status(125)
        .assert_stdout("")
        .assert_says(&["check.supp: line 2: \"stail\""]);
}

#[test]
fn a_check_that_saw_nothing_says_so() {
    let outcome = checked(
        usual()
            .run()
            .arg("no_update")
            .env("OMP_TARGET_OFFLOAD", "disabled"),
        &[],
    );
    outcome
        .assert_status(0)
        .assert_says(&["no region ran on the device"]);
    let outcome = checked(
        usual()
            .run()
            .arg("no_update")
            .through(["sh", "-c", r#"LD_LIBRARY_PATH= "$0" "$1""#]),
        &[],
    );
    outcome.assert_says(&["its mappings are not checked"]);
}
