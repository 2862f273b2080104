//! The command line, and programs that never use the GPU.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{GCN_EMU, Run, System, succeed};

fn gcn_emu(arguments: &str) -> Run {
    Run::of(Command::new(&*GCN_EMU).args(arguments.split_whitespace()))
}

/// Copies a file in another process, so that no child of ours inherits it open for writing.
fn install(from: &Path, to: PathBuf) -> PathBuf {
    succeed(Command::new("install").arg("-D").arg(from).arg(&to));
    to
}

#[test]
fn the_commands_status_and_signal_are_passed_on() {
    let status = |script| {
        let mut command = Command::new(&*GCN_EMU);
        command.args(["--", "sh", "-c", script]).status().unwrap()
    };
    assert_eq!(status("exit 42").code(), Some(42));
    assert_eq!(status("kill -USR1 $$").signal(), Some(libc::SIGUSR1));
}

#[test]
fn options_after_the_command_belong_to_it() {
    assert_eq!(gcn_emu("echo --arch x").stdout, "--arch x\n");
}

#[test]
fn help_has_an_example_and_version_a_number() {
    assert!(gcn_emu("--help").stdout.contains("Example:"));
    let version = concat!("gcn-emu ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(gcn_emu("--version").stdout, version);
}

#[test]
fn mistakes_are_explained() {
    let mistakes = [
        ("", 2, "<COMMAND>"),
        ("--arch fiji -- true", 2, "choose one of gfx900"),
        ("--vram lots -- true", 2, "such as 512M"),
        ("--compute-units 0 -- true", 2, "--compute-units"),
        ("--arch gfx1100 --compute-units 1 -- true", 125, "in pairs"),
        ("--devices 17 -- true", 2, "0..=16"),
        (
            "--arch gfx906,gfx90a --devices 3 -- true",
            125,
            "lists 2 GPUs",
        ),
        ("--report /dev/null/report -- true", 125, "/dev/null/report"),
        ("-- /dev/null", 126, "cannot run /dev/null"),
        ("-- no-such-program", 127, "cannot run no-such-program"),
    ];
    for (arguments, status, message) in mistakes {
        let run = gcn_emu(arguments);
        assert!(
            run.status == status && run.stderr.contains(message),
            "{run:#?}"
        );
    }
}

#[test]
fn the_callers_preloads_are_kept_and_ours_is_not_repeated() {
    let run = Run::of(
        Command::new(&*GCN_EMU)
            .env("LD_PRELOAD", "libm.so.6 libdl.so.2")
            .arg(&*GCN_EMU)
            .args(["printenv", "LD_PRELOAD"]),
    );
    let library = GCN_EMU.with_file_name("libkfd_emu.so");
    let expected = format!("libm.so.6:libdl.so.2:{}\n", library.display());
    assert_eq!(run.stdout, expected);
}

#[test]
fn an_installed_tree_works_wherever_it_lies() {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for name in ["plain", "with space:and colon"] {
        let prefix = directory.path().join(name);
        let command = install(&GCN_EMU, prefix.join("bin/gcn-emu"));
        let rocminfo = || {
            let cache = directory.path().join("cache");
            Run::of(
                Command::new(&command)
                    .arg("rocminfo")
                    .env("XDG_CACHE_HOME", cache),
            )
        };
        let run = rocminfo();
        assert!(
            run.status == 125 && run.stderr.contains("lib/libkfd-emu.so"),
            "{run:#?}"
        );

        let library = GCN_EMU.with_file_name("libkfd_emu.so");
        install(&library, prefix.join("lib/libkfd-emu.so"));
        for run in [rocminfo(), rocminfo()] {
            assert!(run.stdout.contains("gfx906"), "{run:#?}");
        }
    }
}

#[test]
fn a_process_that_never_opens_the_driver_is_left_alone() {
    let script = "grep -E '^(Threads|SigCgt)' /proc/self/status; ls /proc/self/fd /usr";
    let plain = Run::of(Command::new("sh").args(["-c", script]));
    let emulated = System::Host.emulate("--doorbell trap", &["sh", "-c", script]);
    assert_eq!(emulated.stdout, plain.stdout);
    assert!(emulated.reports.is_empty(), "{emulated:#?}");
}

#[test]
fn a_limit_on_file_sizes_is_explained() {
    let run = System::Host.emulate("", &["sh", "-c", "ulimit -f 1000; rocminfo"]);
    assert!(run.stderr.contains("`ulimit -f`"), "{run:#?}");
}

#[test]
fn every_option_and_counter_is_documented() {
    let manual = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/emulator.md");
    let manual = fs::read_to_string(manual).unwrap();
    let help = gcn_emu("--help").stdout;
    let options = help.lines().filter_map(|it| it.strip_prefix("      --"));
    for option in options.filter_map(|it| it.split(' ').next()) {
        assert!(manual.contains(&format!("`--{option}")), "--{option}");
    }
    let run = System::Host.emulate("", &["rocminfo"]);
    for counter in run.reports[0].as_object().unwrap().keys() {
        assert!(manual.contains(&format!("`{counter}`")), "{counter}");
    }
}
