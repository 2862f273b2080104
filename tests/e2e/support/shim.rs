//! A library between the plugin and ROCr that logs HSA calls and fails them on demand.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use super::{Outcome, Program, Run, setup};

const LOG: &str = "hsa-calls";

/// One call that the plugin made.
#[derive(Debug)]
pub struct HsaCall {
    pub name: String,
    /// The first three, whether or not the function has that many.
    pub arguments: Vec<u64>,
}

impl Run {
    /// Routes the plugin's HSA calls through `runtime/shim.c`, for [`hsa_calls`].
    pub fn with_shim(self) -> Self {
        static SHIM: LazyLock<PathBuf> = LazyLock::new(build);
        self.env("HSA_RUNTIME_LIB", &*SHIM).env("SHIM_LOG", LOG)
    }
}

impl Program {
    /// Builds a library for `HSA_RUNTIME_LIB`, which has those functions of ROCr's that it lacks.
    pub fn build_as_rocr(self) -> PathBuf {
        let library = self.compiler(super::Gcc12).shared();
        library.flag("-Wl,--no-as-needed").with_rocr().build()
    }
}

/// The calls that can fail, in the order in which a run [`Run::with_shim`] made them.
pub fn hsa_calls(outcome: &Outcome) -> Vec<HsaCall> {
    let log = fs::read_to_string(outcome.dir().join(LOG)).expect("the shim was not loaded");
    let parse = |line: &str| {
        let (name, arguments) = line.split_once(' ')?;
        let arguments = arguments.split(' ').map(|word| word.parse().ok());
        Some(HsaCall {
            name: name.into(),
            arguments: arguments.collect::<Option<_>>()?,
        })
    };
    log.lines()
        .map(|line| parse(line).expect("a damaged log"))
        .collect()
}

/// Takes the functions from ROCr's headers, so that none which the plugin adopts is missed.
fn build() -> PathBuf {
    let mut functions = Vec::new();
    for header in ["/usr/include/hsa/hsa.h", "/usr/include/hsa/hsa_ext_amd.h"] {
        let text = fs::read_to_string(header).unwrap_or_else(|_| setup::missing(header));
        let words: Vec<_> = text
            .split(|c: char| c.is_whitespace() || c == '(')
            .filter(|word| !["", "HSA_API", "HSA_DEPRECATED"].contains(word))
            .collect();
        for pair in words.windows(2) {
            if pair[0] == "hsa_status_t" && pair[1].starts_with("hsa_") {
                functions.push(format!("FORWARD({})", pair[1]));
            }
        }
    }
    functions.sort();
    functions.dedup();
    Program::host("runtime/shim.c")
        .flag(format!("-DFUNCTIONS={}", functions.concat()))
        .build_as_rocr()
}
