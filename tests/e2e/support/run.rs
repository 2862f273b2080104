//! Runs a command on the emulated GPU, in its strict mode, or on the real one, with a chosen
//! plugin and libgomp.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::outcome::Outcome;
use super::setup::{self, Root};

/// Only a hang gets this far, however busy the machine is.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Default launch sizes follow the number of compute units, so a small GPU keeps tests quick.
const COMPUTE_UNITS: &str = "4";

/// Whose `libgomp-plugin-gcn.so.1` libgomp finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugin {
    Ours,
    /// The system's: the control that keeps the emulator and the programs honest.
    Stock,
}

/// A command and its surroundings. The default is our plugin and one GPU that suits the program.
#[derive(Clone, Debug)]
#[must_use = "nothing runs before `pass` or `finish`"]
pub struct Run {
    command: Vec<OsString>,
    variables: Vec<OsString>,
    root: Root,
    plugin: Plugin,
    libgomp: Option<u32>,
    snapshot: Option<PathBuf>,
    isa: String,
    /// Options for `gcn-emu`, or `None` to run without it.
    emulator: Option<Vec<String>>,
    time_limit: Duration,
}

impl Run {
    /// Runs any executable. For one under `tests/programs`, see [`super::Program::run`].
    pub fn new(executable: impl AsRef<OsStr>) -> Self {
        Self {
            command: vec![executable.as_ref().into()],
            variables: Vec::new(),
            root: Root::Host,
            plugin: Plugin::Ours,
            libgomp: None,
            snapshot: None,
            isa: "gfx906".into(),
            emulator: setup::hardware().is_none().then(Vec::new),
            time_limit: TIME_LIMIT,
        }
    }

    /// Runs one of the product's commands.
    pub fn tool(name: &str) -> Self {
        Self::new(setup::installed(&format!("bin/{name}")))
    }

    pub(super) fn built_for(mut self, root: Root, isa: String) -> Self {
        self.isa = isa;
        self.root(root)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.push(argument.as_ref().into());
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// Puts `wrapper` in front of the command, inside the emulator.
    pub fn through(mut self, wrapper: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let wrapper = wrapper.into_iter().map(|word| word.as_ref().into());
        self.command.splice(..0, wrapper);
        self
    }

    /// Goes through `gcn-offload TASK OPTION... --`.
    pub fn under(self, task: &str, options: &[&str]) -> Self {
        self.through([&[task], options, &["--"]].concat())
            .through([setup::installed("bin/gcn-offload")])
    }

    /// Goes through `gcn-offload run`, which preloads the extension library.
    pub fn extended(self) -> Self {
        self.under("run", &[])
    }

    /// Goes through `mpirun`, which stays on this machine.
    pub fn ranks(self, count: usize) -> Self {
        let launcher = format!(
            "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -np {count} \
             --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca plm isolated"
        );
        self.through(launcher.split_whitespace())
    }

    /// Adds to a list of paths in the environment, after what the harness and the emulator put there.
    pub fn appending(self, variable: &str, addition: &Path) -> Self {
        let script = format!(r#"{variable}=${variable}:$0 exec "$@""#);
        self.through([addition]).through(["sh", "-c", &script])
    }

    /// Sets a variable for the command, but not for the emulator's launcher.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut assignment = OsString::from(format!("{name}="));
        assignment.push(value);
        self.variables.push(assignment);
        self
    }

    /// Chooses the system, and so the ROCr and the default libgomp.
    pub fn root(mut self, root: Root) -> Self {
        self.root = root;
        self
    }

    pub fn plugin(mut self, plugin: Plugin) -> Self {
        self.plugin = plugin;
        self
    }

    /// Runs under the libgomp of one GCC release, in the only system that can load them all.
    pub fn libgomp(mut self, release: u32) -> Self {
        self.libgomp = Some(release);
        self.root(Root::Forky)
    }

    /// Runs under the libgomp and ROCr of `cargo xtask setup --snapshot`, which has a plugin too.
    pub fn snapshot(mut self) -> Self {
        self.snapshot = Some(setup::snapshot_dir());
        self.root(Root::Forky)
    }

    /// Allows for a command that is meant to run for `duration`.
    pub fn lasting(mut self, duration: Duration) -> Self {
        self.time_limit += duration;
        self
    }

    /// Adds options for `gcn-emu`, which replace the default `--arch` and `--compute-units`.
    pub fn emulator(mut self, options: impl IntoIterator<Item: ToString>) -> Self {
        require_emulated_name();
        let all = self
            .emulator
            .as_mut()
            .expect("this test needs the emulator");
        all.extend(options.into_iter().map(|option| option.to_string()));
        self
    }

    /// Emulates `count` equal GPUs.
    pub fn devices(self, count: usize) -> Self {
        self.emulator(["--devices", &count.to_string()])
    }

    /// Makes an emulated GPU as large as a real one.
    pub fn on_large_gpu(mut self) -> Self {
        if let Some(options) = &mut self.emulator {
            options.extend(["--compute-units", "60"].map(String::from));
        }
        self
    }

    /// For a command that starts the emulator itself.
    pub fn without_emulator(mut self) -> Self {
        require_emulated_name();
        self.emulator = None;
        self
    }

    /// Runs without the emulator and hides any real GPU.
    pub fn without_gpu(mut self) -> Self {
        self.emulator = None;
        self.env("ROCR_VISIBLE_DEVICES", "-1")
    }

    /// Runs a self-checking program, which must pass on the device without a message.
    #[track_caller]
    pub fn pass(self) -> Outcome {
        let plugin = self.plugin;
        let outcome = self.finish();
        outcome.assert_passed().assert_offloaded();
        if plugin == Plugin::Ours {
            outcome.assert_quiet();
        }
        outcome
    }

    /// Runs the command to its end, whatever that is. Only a hang fails the test.
    #[track_caller]
    pub fn finish(self) -> Outcome {
        let dir = setup::scratch_dir();
        let log = |name| File::create(dir.path().join(name)).expect("cannot create a log");
        let mut command = self.command_in(dir.path());
        command.current_dir(&dir).stdin(Stdio::null());
        command.stdout(log("stdout")).stderr(log("stderr"));

        let start = Instant::now();
        let status = command.status().expect("cannot start the command");
        let in_time = start.elapsed() < self.time_limit;

        let outcome = Outcome::collect(&command, status, dir, self.expected_libraries());
        outcome.check(in_time, "the command hung");
        outcome
    }

    fn command_in(&self, dir: &Path) -> Command {
        // `timeout` kills the whole process group, and does so even if the test has been killed.
        let mut command = self.root.command("timeout");
        command.args(["--signal=KILL", &self.time_limit.as_secs().to_string()]);

        if let Some(options) = &self.emulator {
            command.arg(setup::installed("bin/gcn-emu"));
            for (option, default) in [("--arch", &*self.isa), ("--compute-units", COMPUTE_UNITS)] {
                if !options.iter().any(|given| given == option) {
                    command.args([option, default]);
                }
            }
            command
                .args(options)
                .args(["--strict", "--report"])
                .arg(dir.join("report"))
                .arg("--");
        }

        // The dynamic loader's log shows which plugin and libgomp were really loaded.
        let search_path = env::join_paths(self.library_dirs()).expect("a path has a colon");
        command.args(["env", "LD_DEBUG=libs"]);
        command.arg(format!("LD_DEBUG_OUTPUT={}", dir.join("loader").display()));
        command.arg(format!("LD_LIBRARY_PATH={}", search_path.display()));
        command.args(&self.variables).args(&self.command);
        command
    }

    fn library_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let libgomp = self.libgomp.map(setup::libgomp_dir);
        let snapshot = self.snapshot.as_ref().map(|it| it.join("lib"));
        [self.plugin_dir(), libgomp, snapshot].into_iter().flatten()
    }

    /// None for the system's own plugin.
    fn plugin_dir(&self) -> Option<PathBuf> {
        match self.plugin {
            Plugin::Ours => Some(setup::installed("lib")),
            Plugin::Stock => Some(self.snapshot.as_ref()?.join("plugin")),
        }
    }

    /// The ends of the paths from which the plugin and any chosen runtimes must come.
    fn expected_libraries(&self) -> Vec<PathBuf> {
        let plugin_dir = self.plugin_dir().unwrap_or("lib/x86_64-linux-gnu".into());
        let mut libraries = vec![plugin_dir.join("libgomp-plugin-gcn.so.1")];
        if let Some(release) = self.libgomp {
            libraries.push(setup::libgomp_dir(release).join("libgomp.so.1"));
        }
        if let Some(snapshot) = &self.snapshot {
            let names = ["lib/libgomp.so.1", "lib/libhsa-runtime64.so.1"];
            libraries.extend(names.map(|name| snapshot.join(name)));
        }
        libraries
    }
}

/// Runs on a real GPU select tests by name, so the name has to be truthful.
pub(super) fn require_emulated_name() {
    if let Some(test) = thread::current().name().filter(|name| name.contains("::")) {
        assert!(
            test.contains("emulated"),
            "{test} needs the emulator, so its name or module must contain `emulated`"
        );
    }
}
