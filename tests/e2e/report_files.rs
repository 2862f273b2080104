//! The report files of `gcn-offload check` and `profile` cost the user nothing else.

use std::fs;

use rstest::rstest;

use crate::support::{Run, scratch_dir};

fn shell(script: &str) -> Run {
    Run::new("sh").args(["-c", script]).without_gpu()
}

#[rstest]
#[case("check", "--sarif")]
#[case("profile", "--html")]
fn a_bad_file_is_refused_first(#[case] task: &str, #[case] other: &str) {
    for (options, cause) in [
        (&["--json=no/such.json"][..], "cannot write no/such.json"),
        (&["--json=same", other, "same"], "the same file"),
        (&[other, "-"], "standard output is the command's"),
        (&[other, "/dev/stdout"], "the command's standard output"),
    ] {
        let outcome = shell("echo ran").under(task, options).finish();
        outcome.assert_status(125).assert_stdout("");
        outcome.assert_says(&[cause]);
        assert!(!outcome.dir().join("same").exists());
    }
}

#[rstest]
fn a_file_is_kept_unless_the_command_has_run(#[values("check", "profile")] task: &str) {
    let home = scratch_dir();
    let file = home.path().join("file");
    fs::write(&file, "earlier").unwrap();
    let finish = |run: Run| {
        run.under(task, &["--json", file.to_str().unwrap()])
            .finish()
    };

    finish(Run::new("/no/such").without_gpu()).assert_status(127);
    let own = finish(Run::new(home.path().join("./file")).without_gpu());
    own.assert_status(125).assert_says(&["the program to run"]);
    assert_eq!(fs::read(&file).unwrap(), b"earlier");

    let script = format!("cat '{}'; exit 7", file.display());
    let outcome = finish(shell(&script));
    outcome.assert_status(7).assert_stdout("earlier");
    assert!(fs::read_to_string(&file).unwrap().contains("findings"));
}

#[rstest]
fn a_named_pipe_gets_the_report(#[values("check", "profile")] task: &str) {
    let script = r#"mkfifo pipe; "$@" & cat pipe; wait"#;
    let run = shell("true").under(task, &["--json=pipe"]);
    let outcome = run.through(["sh", "-c", script, "sh"]).finish();
    outcome.assert_prints(&[r#""findings": []"#]);
}
