//! Kernels go by their functions and lines, in every report and pattern.

use std::fs;

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Outcome, Program, Run, installed, place, scratch_dir};

const CPP: &str = "names/kernels.cc";
const FORTRAN: &str = "names/kernels.f90";
const FAULTS: &str = "names/faults.cc";
const HINT: &str = "with -g";

fn cpp(compiler: Gcc) -> Program {
    Program::openmp(CPP).compiler(compiler).flag("-g")
}

fn fortran(compiler: Gcc) -> Program {
    Program::openacc(FORTRAN).compiler(compiler).flag("-g")
}

fn inspect(program: impl AsRef<std::ffi::OsStr>) -> Run {
    Run::tool("gcn-offload")
        .without_gpu()
        .arg("inspect")
        .arg(program)
}

#[track_caller]
fn assert_lacks(outcome: &Outcome, text: &str) {
    let has_it = outcome.stderr.contains(text) || outcome.stdout.contains(text);
    outcome.check(!has_it, format_args!("it says {text:?}"));
}

#[rstest]
fn cpp_kernels_in_the_profile_and_the_trace(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = cpp(compiler).run().env("GCN_TRACE", "trace.json");
    let outcome = run.env("GCN_PROFILE", "1").finish();
    let member = format!("geo::Grid<double, 2>::teams at {}", place(CPP, "member"));
    let single = format!("solve at {}", place(CPP, "single"));
    outcome.assert_passed().assert_offloaded();
    outcome.assert_says(&[&member, &single, &place(CPP, "lambda")]);
    assert_lacks(&outcome, "_omp_fn");
    assert_lacks(&outcome, HINT);

    let trace = outcome.json("trace.json");
    let mut events = trace["traceEvents"].as_array().unwrap().iter();
    let arguments = &events.find(|it| it["name"] == *single).unwrap()["args"];
    assert_eq!(arguments["symbol"], "_ZL5solvei._omp_fn.0");
    assert!(arguments["file"].as_str().unwrap().ends_with(CPP));
    assert!(single.ends_with(&format!(":{}", arguments["line"])));
}

#[rstest]
fn fortran_kernels_are_recorded_and_listed_by_name(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let (program, home) = (fortran(compiler), scratch_dir());
    let recording = home.path().join("recording");
    let pattern = format!(
        "Advect, weather, hydro::flux, {}",
        place(FORTRAN, "external")
    );
    let run = program.run().env("GCN_RECORD", &recording);
    run.env("GCN_RECORD_KERNEL", pattern).pass();

    let replay = program
        .run_tool("gcn-offload")
        .arg("replay")
        .arg(&recording);
    let list = replay.clone().arg("--list").finish();
    for (name, mark) in [
        ("#1 weather", "program"),
        ("#2 hydro::flux", "module"),
        ("#3 outer_one", "external"),
        ("#4 advect", "internal"),
    ] {
        list.assert_prints(&[&format!("{name} at {}, launch 1", place(FORTRAN, mark))]);
    }
    assert_lacks(&list, HINT);
    let chosen = replay
        .clone()
        .args(["--verify", "--kernel", "outer_one"])
        .finish();
    chosen
        .assert_status(0)
        .assert_prints(&["#3 outer_one", "verified"]);
    assert_lacks(&chosen, "#4");
    // A file's name matches only with a line.
    let none = replay.args(["--kernel", "*kernels*"]).finish();
    none.assert_status(125).assert_says(&["no such launch"]);
}

#[test]
fn without_lines_there_is_a_name_and_one_hint() {
    let outcome = Program::openmp(CPP).run().env("GCN_PROFILE", "1").finish();
    outcome.assert_passed().assert_offloaded();
    outcome.assert_says(&["geo::Grid<double, 2>::teams._omp_fn.0", " solve._omp_fn.0"]);
    assert_eq!(outcome.stderr.matches(HINT).count(), 1);
}

#[test]
fn damaged_debug_information_costs_only_the_line() {
    let (whole, home) = (fs::read(cpp(Gcc12).build()).unwrap(), scratch_dir());
    let outcome = inspect(cpp(Gcc12).build())
        .arg("--extract")
        .arg(home.path())
        .finish();
    outcome.assert_status(0);
    let image = fs::read(home.path().join("kernels.1.elf")).unwrap();
    let start = memchr::memmem::find(&whole, &image).expect("the image is not the program's");
    let elf = goblin::elf::Elf::parse(&image).unwrap();
    let is_debug = |name| elf.shdr_strtab[name].starts_with(".debug_");
    let sections = Vec::from_iter(elf.section_headers.iter().filter(|it| is_debug(it.sh_name)));
    assert!(sections.len() > 4);
    for section in sections {
        for (stride, value) in [(1, 0xff), (1, 0), (7, 0x81)] {
            let (mut bytes, path) = (whole.clone(), home.path().join("damaged"));
            let contents = &mut bytes[start..][section.file_range().unwrap()];
            contents
                .iter_mut()
                .step_by(stride)
                .for_each(|byte| *byte = value);
            fs::write(&path, bytes).unwrap();
            let outcome = inspect(path).finish();
            outcome.assert_status(0).assert_quiet();
            outcome.assert_prints(&["geo::Grid<double, 2>::teams"]);
        }
    }
}

#[rstest]
fn inspect_agrees_with_a_launch(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = cpp(compiler);
    let outcome = inspect(program.build()).finish();
    let built = format!("built by GCC {}", compiler.release());
    outcome
        .assert_status(0)
        .assert_prints(&[&program.target_isa(), &built]);
    let rows = Vec::from_iter(outcome.stdout.lines().skip(2));
    assert_eq!(rows.len(), 3, "{rows:?}");
    for (row, mark) in rows.iter().zip(["member", "single", "lambda"]) {
        assert!(row.ends_with(&place(CPP, mark)), "{rows:?}");
    }
    let threads = rows[2].split_whitespace().nth(4).unwrap();
    let run = program.run().env("GCN_NUM_THREADS", "16");
    run.pass().assert_prints(&[&format!("threads {threads}\n")]);
}

#[test]
fn inspect_overwrites_nothing_and_explains_a_host_program() {
    let home = scratch_dir();
    let run = inspect(cpp(Gcc12).build())
        .arg("--extract")
        .arg(home.path());
    run.clone().finish().assert_status(0);
    run.clone().finish().assert_status(0);
    let file = home.path().join("kernels.1.elf");
    fs::write(&file, "notes").unwrap();
    run.finish()
        .assert_status(125)
        .assert_says(&["kernels.1.elf", "exists"]);
    assert_eq!(fs::read(file).unwrap(), b"notes");
    let host = inspect(installed("bin/gcn-run")).finish();
    host.assert_status(125)
        .assert_says(&["no code for an AMD GPU"]);
}

fn with_sizes(run: Run, text: &str) -> Outcome {
    let home = scratch_dir();
    let path = home.path().join("sizes.toml");
    fs::write(&path, text).unwrap();
    let outcome = run.env("GCN_LAUNCH_SIZES", path).finish();
    outcome.assert_passed().assert_offloaded();
    outcome
}

#[rstest]
fn a_file_gives_each_kernel_its_size(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = cpp(compiler).run().env("GCN_NUM_THREADS", "2");
    let member = "[[kernel]]\nname = 'Grid::teams'\nteams = 3\n";
    let lambda = format!(
        "[[kernel]]\nname = './{}'\nthreads = 3\n",
        place(CPP, "lambda")
    );
    let outcome = with_sizes(run.clone(), &format!("{member}{lambda}"));
    outcome
        .assert_quiet()
        .assert_prints(&["teams 3, runs 1, threads 3\n"]);

    let outcome = with_sizes(
        run.clone(),
        "[[kernel]]\nname = '*'\nteams = 5\nthreads = 1",
    );
    outcome.assert_prints(&["teams 5, runs 1, threads 1\n"]);
    outcome.assert_says(&[&place(CPP, "single"), "no teams construct", "line 2 of"]);

    let outcome = with_sizes(
        run.clone(),
        &format!("{member}[[kernel]]\nname = 'slove'\nteams = 2"),
    );
    outcome.assert_prints(&["teams 3, runs 1, threads 2\n"]);
    outcome.assert_says(&["sizes.toml:5: no kernel", "slove"]);

    let outcome = with_sizes(run, &format!("{lambda}teems = 3"));
    outcome.assert_prints(&["threads 2"]);
    outcome.assert_says(&[
        "ignoring GCN_LAUNCH_SIZES",
        "sizes.toml:4: unknown field `teems`",
    ]);
}

#[test]
fn a_file_leaves_openacc_code_the_size_that_it_needs() {
    let run = Program::openacc("settings/counted.c")
        .run()
        .args(["constant", "7"]);
    let outcome = with_sizes(run, "[[kernel]]\nname = 'constant'\ngangs = 3\nworkers = 4");
    outcome.assert_says(&[
        "num_gangs(5) and num_workers(6)",
        "line 2 of GCN_LAUNCH_SIZES",
    ]);
}

mod destructive {
    use super::*;

    fn faults(compiler: Gcc) -> Program {
        let program = Program::openmp(FAULTS).compiler(compiler);
        program.flag("-g").flag("-fno-exceptions")
    }

    #[rstest]
    #[case::null("unmapped", Gcc12, "no map clause is NULL")]
    #[case::host("unmapped", Gcc16, "never mapped")]
    #[case::function_12("function", Gcc12, "declare target indirect")]
    #[case::function_16("function", Gcc16, "declare target indirect")]
    #[case::virtual_12("virtual", Gcc12, "object.Class::method()")]
    #[case::virtual_16("virtual", Gcc16, "object.Class::method()")]
    fn a_fault_gets_its_line_and_advice_that_works(
        #[case] mistake: &str,
        #[case] compiler: Gcc,
        #[case] advice: &str,
    ) {
        let run = faults(compiler).run().arg(mistake);
        let outcome = run.clone().finish();
        outcome.assert_error(&[&place(FAULTS, mistake), advice]);
        assert_lacks(&outcome, "GCN_HEAP_SIZE");
        run.arg("mended").pass();
    }

    #[rstest]
    fn an_indirect_function_is_the_other_remedy(#[values(Gcc16)] compiler: Gcc) {
        let program = faults(compiler).flag("-DINDIRECT");
        program.run().arg("function").pass();
    }

    #[test]
    fn a_debugger_stops_with_the_launching_threads_stack() {
        let gdb = [
            "gdb",
            "-nx",
            "-batch",
            "-ex",
            "run",
            "-ex",
            "thread apply 1 backtrace",
            "--args",
        ];
        let outcome = faults(Gcc12).run().arg("function").through(gdb).finish();
        outcome.assert_prints(&["SIGTRAP", "GOMP_target_ext", &place(FAULTS, "function")]);
    }
}
