//! The GPU under test, as `gcn-offload doctor` sees it from each system that has a compiler.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::command::Run;
use crate::paths::{self, Cache};
use crate::roots::{Root, System};

const SYSTEMS: [(&str, System); 3] = [
    ("The host", System::Host),
    ("Debian 13", System::Root(Root::Trixie)),
    ("Debian testing", System::Root(Root::Forky)),
];

#[derive(Deserialize)]
struct Diagnosis {
    gpus: Vec<Gpu>,
}

#[derive(Deserialize)]
struct Gpu {
    march: String,
    builds: Vec<Build>,
}

#[derive(Deserialize)]
struct Build {
    gcc: String,
    march: String,
}

pub struct Machine {
    /// What the tests are compiled for: the first GPU's own ISA, or its generic one.
    pub march: String,
    builds: Vec<Build>,
    diagnoses: String,
}

impl Machine {
    pub fn examine(prefix: &Path, cache: &Cache) -> Result<Self> {
        let (mut processor, mut builds, mut diagnoses) = (None, Vec::new(), String::new());
        for (name, system) in SYSTEMS {
            let tool = prefix.join("bin/gcn-offload");
            let doctor = |options: &[&str]| -> Result<String> {
                let mut command = system.command(cache, &tool);
                command.args(["run", "--"]).arg(&tool).arg("doctor");
                // An old ROCr may not know the GPU, which is a finding and not our failure.
                let output = command.args(options).output()?;
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            };
            diagnoses += &format!("\n### {name}\n\n```text\n{}```\n", doctor(&[])?);
            let diagnosis = serde_json::from_str::<Diagnosis>(&doctor(&["--json"])?).ok();
            if let Some(gpu) = diagnosis.and_then(|it| it.gpus.into_iter().next()) {
                processor = Some(gpu.march);
                builds.extend(gpu.builds);
            }
        }
        let processor = processor.with_context(|| {
            format!("--hardware needs an AMD GPU, but ROCr shows none:\n{diagnoses}")
        })?;
        let march = choose_march(&processor, &builds)
            .with_context(|| format!("none of Debian's compilers can build for a {processor}"))?;
        Ok(Self {
            march,
            builds,
            diagnoses,
        })
    }

    pub fn can_build(&self, gcc: u32) -> bool {
        let mut builds = self.builds.iter();
        builds.any(|build| build.gcc == gcc.to_string() && build.march == self.march)
    }

    pub fn report(&self) -> String {
        let answer = |program, arguments: &[&str]| {
            let mut command = Command::new(program);
            let text = command
                .args(arguments)
                .current_dir(paths::workspace())
                .read();
            text.map_or("unknown".to_owned(), |text| text.trim().to_owned())
        };
        let title = match env::var_os("GCN_EMU_MACHINE") {
            None => "Hardware report",
            Some(_) => "Rehearsal under gcn-emu: nothing here is a hardware result",
        };
        format!(
            "# {title}\n\n\
             - Version: {}, commit {}\n- Kernel: {}\n- Compiled with: -march={}\n\n\
             ## Machine\n{}",
            env!("CARGO_PKG_VERSION"),
            answer("git", &["describe", "--always", "--dirty"]),
            answer("uname", &["--kernel-release", "--kernel-version"]),
            self.march,
            self.diagnoses
        )
    }
}

/// Most tests use GCC 12 on the two GPUs that it has libraries for, and otherwise GCC 16.
fn choose_march(processor: &str, builds: &[Build]) -> Option<String> {
    let usual = match processor {
        "gfx900" | "gfx906" => "12",
        _ => "16",
    };
    let build = builds.iter().find(|build| build.gcc == usual)?;
    Some(build.march.clone())
}
