//! `gcn-offload profile` names constructs and mapped objects, and finds needless copies.

use std::fs;

use rstest::rstest;
use serde_json::Value;

use crate::support::{Gcc, Gcc12, Gcc14, Gcc16, Outcome, Program, Run, place, scratch_dir, source};

const C: &str = "profile/copies.c";
const FORTRAN: &str = "profile/copies.f90";

fn c(compiler: Gcc) -> Program {
    Program::openmp(C).compiler(compiler).flag("-g")
}

fn profiled(run: Run, options: &[&str]) -> Run {
    run.under("profile", options)
}

fn report_of(run: Run) -> (Outcome, Value) {
    let outcome = profiled(run, &["--json=report.json"]).finish();
    outcome.assert_passed().assert_offloaded();
    let report = outcome.json("report.json");
    (outcome, report)
}

/// Each entry of a list as its construct, and then these fields, in order.
fn entries(report: &Value, list: &str, fields: &[&str]) -> Vec<String> {
    let line = |entry: &Value| {
        let values = fields.iter().map(|&field| entry[field].to_string());
        let line = Vec::from_iter(
            [entry["construct"]["name"].to_string()]
                .into_iter()
                .chain(values),
        );
        line.join(" ").replace('"', "")
    };
    let mut lines = Vec::from_iter(report[list].as_array().unwrap().iter().map(line));
    lines.sort();
    lines
}

fn findings(report: &Value) -> Vec<String> {
    entries(report, "findings", &["variable", "kind", "count"])
}

fn copies(report: &Value) -> Vec<String> {
    entries(
        report,
        "copies",
        &["variable", "direction", "count", "bytes"],
    )
}

#[track_caller]
fn assert_has(lines: &[String], line: &str) {
    assert!(
        lines.iter().any(|it| it == line),
        "no {line:?} in {lines:#?}"
    );
}

#[rstest]
fn openmp_copies_are_attributed_and_the_advice_leaves_no_finding(
    #[values(Gcc12, Gcc14, Gcc16)] compiler: Gcc,
) {
    let (outcome, report) = report_of(c(compiler).run());
    let [advance, update, packed, exit] =
        ["advance", "update", "packed", "exit"].map(|mark| place(C, mark));
    let array = report["findings"].as_array().unwrap().iter();
    let mut array = array.filter_map(|it| it["variable"].as_str());
    // An optimised function may not know its own parameter.
    let field = array.find(|it| ["field", "water"].contains(it)).unwrap();
    let mut expected = [
        format!("target at {advance} {field} mapped_in_loop 3"),
        format!("target at {advance} {field} sent_unchanged 3"),
        format!("target at {advance} table copied_back_unchanged 4"),
        format!("target at {advance} table mapped_in_loop 3"),
        format!("target at {advance} table sent_unchanged 3"),
        format!("target at {packed} weights mapped_in_loop 3"),
        format!("target at {packed} weights sent_unchanged 3"),
        format!("target update at {update} mesh.height sent_unchanged 4"),
        format!("target exit data at {exit} mesh.height copied_back_unchanged 1"),
    ];
    expected.sort();
    assert_eq!(findings(&report), expected);
    let rows = copies(&report);
    assert_has(
        &rows,
        &format!("target at {advance} table to_host 4 640000"),
    );
    assert_has(
        &rows,
        &format!("target at {packed} weights to_device 4 9600"),
    );
    outcome.assert_says(&[
        &format!("4  advance at {advance}"),
        &format!("of {field} in a `map(tofrom:)` clause"),
        "of table in a `map(to:)` clause",
        "`map(release:)`",
        " more\n",
    ]);
    for list in ["kernels", "copies", "findings"] {
        let rows = report[list].as_array().unwrap().iter();
        assert!(
            rows.map(|it| it["seconds"].as_f64().unwrap())
                .rev()
                .is_sorted()
        );
    }

    for case in ["mended", "restoring"] {
        let (outcome, report) = report_of(c(compiler).run().arg(case));
        assert_eq!(findings(&report), [""; 0], "in {case}");
        outcome.assert_says(&["No needless copies"]);
    }
}

#[rstest]
fn openacc_copies_are_attributed_and_the_advice_leaves_no_finding(
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let program = Program::openacc(FORTRAN).compiler(compiler).flag("-g");
    let (outcome, report) = report_of(program.run());
    let [mix, member, routine, queued, back] =
        ["mix", "member", "routine", "queued", "back"].map(|mark| place(FORTRAN, mark));
    assert_eq!(
        findings(&report),
        [
            format!("acc compute at {mix} column mapped_in_loop 2"),
            format!("acc compute at {mix} column sent_unchanged 2"),
            format!("acc update at {queued} depth sent_unchanged 3"),
            format!("acc_copyout at {back} wind copied_back_unchanged 1"),
        ]
    );
    let rows = copies(&report);
    assert_has(
        &rows,
        &format!("acc enter data at {member} sea%salt to_device 1 56000"),
    );
    assert_has(
        &rows,
        &format!("acc_copyin at {routine} wind to_device 1 40000"),
    );
    outcome.assert_says(&["`acc data`", "`copy` clause", "`acc_delete`"]);
    assert_eq!(findings(&report_of(program.run().arg("mended")).1), [""; 0]);
}

#[test]
fn no_advice_drops_a_copy_that_the_answer_needs() {
    let (outcome, report) = report_of(c(Gcc12).run().arg("filling"));
    let force = place(C, "force");
    assert_eq!(
        findings(&report),
        [format!("target at {force} force mapped_in_loop 8")]
    );
    outcome.assert_says(&["make the copies with `omp target update`"]);
}

#[test]
fn no_advice_keeps_a_change_that_another_construct_undoes() {
    let (outcome, report) = report_of(c(Gcc12).run().arg("scratch"));
    let found = entries(&report, "findings", &["kind"]);
    assert!(found.iter().all(|it| it.ends_with("mapped_in_loop")));
    outcome.assert_says(&["mapped afresh 4 times", "make the copies with"]);
}

#[rstest]
fn members_that_are_mapped_together_are_compared(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let (_, report) = report_of(c(compiler).run().arg("members"));
    let line = format!("target at {} pair.in sent_unchanged 3", place(C, "members"));
    assert_has(&findings(&report), &line);
}

#[rstest]
fn the_last_of_two_members_keeps_its_name(#[values(Gcc16)] compiler: Gcc) {
    let program = Program::openacc("profile/members.f90").compiler(compiler);
    let (outcome, _) = report_of(program.flag("-g").run());
    outcome.assert_says(&[" g%height ", " g%speed "]);
}

#[test]
fn compressed_debug_information_gives_lines() {
    let (outcome, _) = report_of(c(Gcc12).flag("-gz").run());
    outcome.assert_says(&[&format!("target update at {}", place(C, "update"))]);
}

#[test]
fn a_library_keeps_its_lines_when_the_program_changes_directory() {
    let library = c(Gcc12).shared().build();
    let run = Program::host("profile/wanderer.c").run().arg(library);
    let (outcome, _) = report_of(run);
    outcome.assert_says(&[&format!("target update at {}", place(C, "update"))]);
}

#[test]
fn a_section_whose_size_varies_is_mapped_afresh_too() {
    let (_, report) = report_of(c(Gcc12).run().arg("shrinking"));
    let line = place(C, "shrinking");
    assert_eq!(
        entries(&report, "findings", &["kind", "count"]),
        [format!("target at {line} mapped_in_loop 3")]
    );
}

#[test]
fn swapped_arrays_keep_their_names_and_always_is_blamed() {
    let (outcome, report) = report_of(c(Gcc12).run().arg("swapping"));
    let rows = entries(&report, "copies", &["variable", "direction", "count"]);
    let has = |end| rows.iter().any(|it| it.ends_with(end));
    let by_arrays = has("even to_host 2") && has("odd to_host 1");
    assert!(by_arrays || has("field to_host 3"), "{rows:#?}");
    outcome.assert_says(&[&place(C, "always"), "take `always` off"]);
}

#[test]
fn advice_names_the_clauses_pointer_and_minds_the_queue() {
    let program = Program::openacc("profile/names.cc").flag("-g").flag("-O0");
    let (outcome, _) = report_of(program.run());
    outcome.assert_says(&["section of data in a `copy`", "put `acc wait` before"]);
}

#[test]
fn emulated_advice_minds_the_device() {
    let run = c(Gcc12).run().devices(2).env("OMP_DEFAULT_DEVICE", "1");
    report_of(run).0.assert_says(&["`device` clause"]);
}

#[rstest]
fn the_parts_of_a_deep_copy_share_a_row(#[values(Gcc16)] compiler: Gcc) {
    const DEEP: &str = "profile/deep.f90";
    let (_, report) = report_of(Program::openmp(DEEP).compiler(compiler).flag("-g").run());
    let found = entries(&report, "findings", &["pooled", "kind", "count"]);
    let line = place(DEEP, "deep");
    assert_has(
        &found,
        &format!("target at {line} true copied_back_unchanged 299"),
    );
    assert!(copies(&report).len() < 10, "{:#?}", copies(&report));
}

#[test]
fn the_rows_add_up_to_the_light_profiles_bytes() {
    let (outcome, report) = report_of(c(Gcc12).run().env("GCN_PROFILE", "1"));
    for (direction, route) in [
        ("to_device", "host to device"),
        ("to_host", "device to host"),
    ] {
        let rows = report["copies"].as_array().unwrap().iter();
        let rows = rows.filter(|it| it["direction"] == direction);
        let sum: u64 = rows.map(|it| it["bytes"].as_u64().unwrap()).sum();
        let line = outcome.stderr.lines().find(|it| it.contains(route));
        assert!(
            line.unwrap().ends_with(&format!(" {sum}")),
            "{line:?}: {sum}"
        );
    }
}

#[test]
fn without_debug_information_there_are_symbols_places_and_one_hint() {
    let (outcome, _) = report_of(Program::openmp(C).run());
    outcome.assert_says(&["in advance+0x", ": table ", " (156.2 KiB) went"]);
    assert_eq!(outcome.stderr.matches("with -g").count(), 1);
}

#[test]
fn the_page_keeps_names_and_source_as_text() {
    let home = scratch_dir();
    let file = home.path().join("<img src=x>&.c");
    let text = fs::read_to_string(source(C)).unwrap();
    fs::write(
        &file,
        text.replace("// advance", "// </pre><script>x()</script>"),
    )
    .unwrap();
    let program = Program::openmp(file.to_str().unwrap()).flag("-g");
    let run = program.run().args(["wasteful", "<b>"]);
    let outcome = profiled(run.clone(), &["--html=page.html"]).finish();
    outcome.assert_passed().assert_offloaded();
    let page = fs::read_to_string(outcome.dir().join("page.html")).unwrap();
    for text in ["&lt;img src=x&gt;&amp;.c", "&lt;script&gt;x()", "&lt;b&gt;"] {
        assert!(page.contains(text), "no {text} in {page}");
    }
    let tags = ["<script", "<img", "<b>", "<link"];
    assert_eq!(tags.map(|tag| page.matches(tag).count()), [1, 0, 0, 0]);

    let run = Run::new(program.build());
    fs::remove_file(file).unwrap();
    let outcome = profiled(run, &["--html=page.html"]).finish();
    let page = fs::read_to_string(outcome.dir().join("page.html")).unwrap();
    assert!(page.contains("cannot be shown: No such file") && page.contains("copies: "));
}

#[test]
fn each_rank_gets_its_files_whichever_command_comes_first() {
    let ranks = r#"for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 "$@" || exit; done"#;
    let launched = |run: Run| run.through(["sh", "-c", ranks, "sh"]);
    let options = ["--json=r.json", "--html=r%r.html"];
    let run = || c(Gcc12).run().arg("mended");
    for run in [
        launched(profiled(run(), &options)),
        profiled(launched(run()), &options),
    ] {
        let outcome = run.finish();
        outcome.assert_passed().assert_offloaded();
        for rank in [0, 1] {
            assert_eq!(outcome.json(&format!("r.{rank}.json"))["rank"], rank);
            assert!(outcome.dir().join(format!("r{rank}.html")).exists());
            outcome.assert_says(&[&format!("in rank {rank}\n")]);
        }
    }
}

#[test]
fn a_job_that_is_stopped_still_gets_its_report() {
    let outcome = profiled(c(Gcc12).run().arg("stopped"), &[]).finish();
    outcome.assert_status(143).assert_libraries();
    outcome.assert_says(&["did not exit normally", "table came back"]);
}

#[test]
fn signals_are_as_they_would_be_without_the_profile() {
    let script = "trap 'exit 7' ALRM; kill -ALRM $PPID; while :; do sleep 0.1; done";
    let alarmed = Run::new("sh").args(["-c", script]).without_gpu();
    profiled(alarmed, &[]).finish().assert_status(7);
    let ignoring = |run: Run| run.through(["env", "--ignore-signal=CHLD"]).finish();
    let run = Run::new("grep").args(["SigIgn", "/proc/self/status"]);
    let plain = ignoring(run.clone().without_gpu());
    let outcome = ignoring(profiled(run.without_gpu(), &[]));
    outcome.assert_status(0).assert_stdout(&plain.stdout);
}

#[rstest]
fn a_deferred_update_holds_up_no_busy_team(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    report_of(
        Program::openmp("profile/detached.c")
            .compiler(compiler)
            .run(),
    );
}

#[test]
fn a_command_that_uses_no_gpu_is_explained() {
    let run = Run::new("sh").args(["-c", "exit 7"]).without_gpu();
    let outcome = profiled(run, &[]).finish();
    outcome.assert_status(7).assert_says(&["used no GPU"]);
}

#[test]
fn the_manuals_example_loses_its_findings_and_keeps_its_answer() {
    for (name, count) in [("plate", 5), ("plate-tuned", 0)] {
        let program = Program::openmp(&format!("../../docs/examples/{name}.c"));
        let outcome = profiled(program.run(), &["--json=report.json"]).finish();
        outcome.assert_status(0).assert_offloaded();
        outcome.assert_stdout("the middle has warmed to 73.69\n");
        assert_eq!(findings(&outcome.json("report.json")).len(), count);
    }
}
