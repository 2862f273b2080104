//! Building the test programs and running them on the emulator.

use std::collections::HashSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

/// Turns a hang into a failure.
const TIME_LIMIT: &str = "120";

/// The command, with a current library beside it.
pub static GCN_EMU: LazyLock<PathBuf> = LazyLock::new(|| {
    let command = PathBuf::from(env!("CARGO_BIN_EXE_gcn-emu"));
    let directory = command.parent().unwrap();
    let profile = match directory.file_name().unwrap().to_str().unwrap() {
        "debug" => "dev",
        other => other,
    };
    // `cargo test` does not build a library that is only a cdylib.
    succeed(
        Command::new(env!("CARGO"))
            .args(["build", "--package", "kfd-emu", "--profile", profile])
            .arg("--target-dir")
            .arg(directory.parent().unwrap()),
    );
    command
});

/// A system with its own ROCr and compilers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// Debian 12: ROCr 5.2 and GCC 12.
    Host,
    /// Debian 13: ROCr 6.1.
    Trixie,
    /// Debian testing: the newest ROCr, and GCC 16.
    Forky,
}

impl System {
    pub const ALL: [Self; 3] = [Self::Host, Self::Trixie, Self::Forky];

    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let script = match self {
            Self::Host => return Command::new(program),
            Self::Trixie => cache().join("enter-trixie"),
            Self::Forky => cache().join("enter-forky"),
        };
        assert!(
            script.exists(),
            "{} is missing; run `cargo xtask setup`",
            script.display()
        );
        let mut command = Command::new(script);
        command.arg(program);
        command
    }

    /// Runs `command` under `gcn-emu`. Words of `options` with a `=` are environment variables.
    pub fn emulate(self, options: &str, command: &[impl AsRef<OsStr>]) -> Run {
        let (variables, options): (Vec<_>, Vec<_>) =
            options.split_whitespace().partition(|it| it.contains('='));
        let report = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut run = Run::of(
            self.command("timeout")
                .args(["--signal=KILL", TIME_LIMIT])
                .arg(&*GCN_EMU)
                .args(options)
                .arg("--report")
                .arg(report.path())
                .arg("--")
                .args(command)
                // Cargo's search path would be a way to a plugin that is not GCC's.
                .env_remove("LD_LIBRARY_PATH")
                .envs(variables.iter().filter_map(|it| it.split_once('='))),
        );
        assert_ne!(run.status, 128 + libc::SIGKILL, "it hung: {run:#?}");
        let report = fs::read_to_string(report).unwrap();
        let parse = |line| serde_json::from_str(line).unwrap();
        run.reports = report.lines().map(parse).collect();
        run
    }

    /// Runs one case of a program that uses `harness.c`.
    pub fn run_case(self, program: &str, case: &str, options: &str) -> Run {
        let mut others = ["gfx90a", "gfx1030", "gfx1100"].into_iter();
        let arch = others.find(|it| options.contains(it)).unwrap_or("gfx906");
        let command: [OsString; 4] = [
            hsa_program(program).into(),
            case.into(),
            code_object(arch, 1).into(),
            code_object(arch, 2).into(),
        ];
        self.emulate(options, &command)
    }
}

fn cache() -> PathBuf {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    variable("GCN_TEST_CACHE").unwrap_or_else(|| {
        let caches = variable("XDG_CACHE_HOME");
        let caches = caches.unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
        caches.join("libgomp-plugin-gcn")
    })
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    #[expect(dead_code, reason = "it is for the messages of failed assertions")]
    command: String,
    /// As a shell gives it: 128 more than the signal, if one ended the command.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub reports: Vec<serde_json::Value>,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| {
            panic!("cannot run {command:?}: {error}; run `cargo xtask setup`")
        });
        let signal = || 128 + output.status.signal().unwrap();
        Self {
            command: format!("{command:?}"),
            status: output.status.code().unwrap_or_else(signal),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            reports: Vec::new(),
        }
    }

    /// A counter of the one process that used the driver.
    pub fn counter(&self, name: &str) -> u64 {
        assert_eq!(self.reports.len(), 1, "{self:#?}");
        self.reports[0][name].as_u64().unwrap()
    }
}

pub fn succeed(command: &mut Command) {
    let run = Run::of(command);
    assert_eq!(run.status, 0, "{run:#?}");
}

/// Runs a case beneath every ROCr, and checks that it passes.
pub fn passes(program: &str, case: &str, options: &str) -> [Run; 3] {
    System::ALL.map(|system| {
        let run = system.run_case(program, case, options);
        assert!(
            run.status == 0 && run.stdout.ends_with("passed\n"),
            "{run:#?}"
        );
        run
    })
}

/// Defines a test for each case of `$program`, which must pass with each set of options.
macro_rules! cases {
    ($program:literal: $($case:ident $($options:literal)+,)*) => {$(
        #[test]
        fn $case() {
            for options in [$($options),+] {
                $crate::support::passes($program, stringify!($case), options);
            }
        }
    )*};
}
pub(crate) use cases;

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/programs")
        .join(name)
}

/// The file `name`, which `make` writes the first time that it is asked for in this run.
pub fn built(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    static BUILT: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("emulator");
    let path = directory.join(name);
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.contains(name) {
        fs::create_dir_all(&directory).unwrap();
        // Another run of the tests may be executing the old file.
        let workshop = tempfile::tempdir_in(&directory).unwrap();
        let new = workshop.path().join(name);
        make(&new);
        fs::rename(new, &path).unwrap();
        built.insert(name.into());
    }
    path
}

fn hsa_program(name: &str) -> PathBuf {
    built(name, |output| {
        succeed(
            Command::new("gcc-12")
                .args(["-std=gnu2x", "-g", "-Wall", "-Wextra", "-Werror"])
                .args([source(&format!("{name}.c")), source("harness.c")])
                .args(["-rdynamic", "-lhsa-runtime64", "-o"])
                .arg(output),
        );
    })
}

fn code_object(arch: &str, answer: u8) -> PathBuf {
    built(&format!("{arch}-{answer}.co"), |output| {
        let object = output.with_extension("o");
        let mut command;
        if arch.starts_with("gfx9") {
            command = Command::new("llvm-mc-19");
            command
                .args([
                    "--triple=amdgcn-amd-amdhsa",
                    "--amdhsa-code-object-version=4",
                ])
                .arg(format!("--defsym=ANSWER={answer}"))
                .arg(source("kernels.s"));
        } else {
            command = Command::new("llc-19");
            command.arg(source("wave32.ll"));
        }
        succeed(
            command
                .args(["--filetype=obj", &format!("--mcpu={arch}"), "-o"])
                .arg(&object),
        );
        succeed(
            Command::new("/usr/amdgcn-amdhsa/bin/ld")
                .arg("-shared")
                .args([&object, Path::new("-o"), output]),
        );
    })
}
