//! What the tests stand on: the installed product, the test cache and the Debian roots.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

/// The system in which a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// Debian 12: GCC 12, libgomp 12 and ROCr 5.2.
    Host,
    /// Debian 13: GCC 13, libgomp 14 and ROCr 6.1.
    Trixie,
    /// Debian testing: GCC 14 to 16, libgomp 16 and the newest ROCr.
    Forky,
}

impl Root {
    /// A command that runs `program` in this system, free of the caller's offload settings
    /// apart from `GCN_COPY`.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(match self {
            Self::Host => PathBuf::from("env"),
            Self::Trixie => prepared("enter-trixie"),
            Self::Forky => prepared("enter-forky"),
        });
        command.arg(program).env_clear();
        let mut inherited = vec!["PATH", "HOME", "GCN_COPY"];
        if hardware().is_some() {
            inherited.extend(["ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"]);
            // Lets an outer `gcn-emu` rehearse a run on hardware.
            inherited.extend(["LD_PRELOAD", "GCN_EMU_MACHINE"]);
        }
        for name in inherited {
            if let Some(value) = env::var_os(name) {
                command.env(name, value);
            }
        }
        command
    }
}

/// The ISA of the real GPU to run on, or `None` for the emulator.
pub fn hardware() -> Option<String> {
    env::var("GCN_TEST_HARDWARE").ok()
}

/// The directory that `cargo xtask setup` fills, which also keeps compiled programs.
pub fn cache() -> PathBuf {
    directory_in("GCN_TEST_CACHE").unwrap_or_else(|| {
        directory_in("XDG_CACHE_HOME")
            .or_else(|| Some(directory_in("HOME")?.join(".cache")))
            .expect("set HOME or GCN_TEST_CACHE")
            .join("libgomp-plugin-gcn")
    })
}

/// Absolute, since every run has a directory of its own. As in xtask, an empty value is none.
fn directory_in(variable: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(variable)?).ok()
}

/// Fails the test because the machine lacks `what`.
pub fn missing(what: &str) -> ! {
    panic!("{what} is missing: run `cargo xtask test`, which sets this machine up for the tests");
}

fn prepared(name: &str) -> PathBuf {
    let path = cache().join(name);
    if !path.exists() {
        missing(&path.display().to_string());
    }
    path
}

/// The directory that holds nothing but the libgomp of one GCC release.
pub fn libgomp_dir(release: u32) -> PathBuf {
    prepared(&format!("libgomp/{release}"))
}

/// The directory that `cargo xtask setup --snapshot` fills.
pub fn snapshot_dir() -> PathBuf {
    let path = cache().join("snapshot");
    assert!(path.exists(), "run `cargo xtask setup --snapshot`");
    path
}

/// The unpacked sources of one GCC release.
pub fn gcc_source(release: u32) -> PathBuf {
    prepared(&format!("gcc-{release}"))
}

/// An empty directory that every [`Root`] can see.
pub fn scratch_dir() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).expect("cannot make a scratch directory")
}

/// Locks `path` against other threads and processes until the result is dropped.
pub fn lock(path: &Path) -> File {
    let file = File::create(path).expect("cannot create a lock file");
    file.lock().expect("cannot take a lock");
    file
}

/// A file of the product, such as `bin/gcn-run`, built from the current sources.
///
/// `GCN_TEST_PREFIX` names an existing installation to test instead.
pub fn installed(file: &str) -> PathBuf {
    static PREFIX: LazyLock<Result<PathBuf, String>> =
        LazyLock::new(|| directory_in("GCN_TEST_PREFIX").map_or_else(install, Ok));
    match &*PREFIX {
        Ok(prefix) => prefix.join(file),
        Err(log) => panic!("`cargo xtask install` failed:\n{log}"),
    }
}

/// Copies the whole installed tree to `prefix`.
pub fn copy_installation(prefix: &Path) {
    let mut copy = Command::new("cp");
    copy.arg("-a").args([&installed(""), prefix]);
    assert!(copy.status().expect("cannot start cp").success());
}

/// `cargo test` does not build a `cdylib`, so each run of the suite has to.
fn install() -> Result<PathBuf, String> {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let prefix = dir.join("prefix");
    let _lock = lock(&dir.join("prefix.lock"));

    // nextest gives each test a process; the first of a run installs for all of them.
    let stamp = dir.join("prefix.run");
    let run = env::var("NEXTEST_RUN_ID").ok();
    if run.is_some() && run == fs::read_to_string(&stamp).ok() {
        return Ok(prefix);
    }

    let output = Command::new(env!("CARGO"))
        .args(["xtask", "install", "--prefix"])
        .arg(&prefix)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    fs::write(stamp, run.unwrap_or_default()).map_err(|error| error.to_string())?;
    Ok(prefix)
}
