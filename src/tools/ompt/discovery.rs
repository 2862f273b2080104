//! Finds a tool, as `OMP_TOOL`, `OMP_TOOL_LIBRARIES` and `OMP_TOOL_VERBOSE_INIT` direct.

use std::error::Error;
use std::ffi::CStr;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use gcn_runtime::stdio;
use libloading::Library;

use super::abi::{OPENMP_VERSION, StartResult, StartTool};
use super::executable;
use crate::complain;
use crate::loader::{Scope, function_at};
use crate::settings::{self, OmptLog};

const ENTRY_POINT: &CStr = c"ompt_start_tool";
const RUNTIME_VERSION: &str = concat!("libgomp-plugin-gcn ", env!("CARGO_PKG_VERSION"), "\0");

/// Where the search is described.
pub enum Log {
    Disabled,
    Stdout,
    Stderr,
    File(File),
}

impl Log {
    pub fn open() -> Self {
        match &settings::get().ompt.log {
            OmptLog::Disabled => Self::Disabled,
            OmptLog::Stdout => Self::Stdout,
            OmptLog::Stderr => Self::Stderr,
            OmptLog::File(path) => File::create(path).map_or_else(
                |error| {
                    complain(format_args!(
                        "ignoring OMP_TOOL_VERBOSE_INIT: cannot write {}: {error}",
                        path.display()
                    ));
                    Self::Disabled
                },
                Self::File,
            ),
        }
    }

    pub fn say(&mut self, text: impl Display) {
        let line = || format!("libgomp-plugin-gcn: OMPT: {text}\n");
        match self {
            Self::Disabled => {}
            Self::Stdout => {
                stdio::write(line().as_bytes());
                stdio::flush();
            }
            Self::Stderr => complain(format_args!("OMPT: {text}")),
            Self::File(file) => {
                if let Err(error) = file.write_all(line().as_bytes()) {
                    complain(format_args!(
                        "cannot write the log of OMP_TOOL_VERBOSE_INIT: {error}"
                    ));
                    *self = Self::Disabled;
                }
            }
        }
    }
}

/// The answer of the first `ompt_start_tool` that wants to be the tool.
pub fn find_tool(log: &mut Log) -> Option<&'static StartResult> {
    let settings = &settings::get().ompt;
    if !settings.enabled {
        log.say("not looking for a tool, since OMP_TOOL is disabled");
        return None;
    }
    let mut libraries = settings.libraries.iter();
    let tool = ask(entry_point_in_process(), "the process", log)
        .or_else(|| libraries.find_map(|name| in_library(name, log)));
    if tool.is_none() {
        log.say("no tool was found");
    }
    tool
}

/// The process's own `ompt_start_tool`.
fn entry_point_in_process() -> Option<StartTool> {
    // The executable comes first, but the loader sees its functions only if it exports them.
    let exported = || Scope::GLOBAL.address_of(ENTRY_POINT);
    // SAFETY: OpenMP gives the function of that name this type.
    unsafe { function_at(executable::function(ENTRY_POINT).unwrap_or_else(exported)) }
}

fn in_library(path: &Path, log: &mut Log) -> Option<&'static StartResult> {
    let name = &path.to_string_lossy();
    // SAFETY: the user chooses which tools their own process loads.
    let library = unsafe { Library::new(path) }.inspect_err(|error| {
        // The source is the loader's own message.
        let cause = error.source().unwrap_or(error);
        log.say(format_args!("cannot open {name}: {cause}"));
    });
    let library = library.ok()?;
    // SAFETY: OpenMP gives the function this type, and the library outlives the call.
    let start = unsafe { library.get::<StartTool>(ENTRY_POINT) }.ok();
    let tool = ask(start.as_deref().copied(), name, log)?;
    // The tool's callbacks lie in it.
    std::mem::forget(library);
    Some(tool)
}

fn ask(start: Option<StartTool>, place: &str, log: &mut Log) -> Option<&'static StartResult> {
    let Some(start) = start else {
        log.say(format_args!("{place} has no ompt_start_tool"));
        return None;
    };
    // SAFETY: OpenMP has the tool return null, or a result that lasts.
    let tool = unsafe { start(OPENMP_VERSION, RUNTIME_VERSION.as_ptr().cast()).as_ref() };
    let answer = if tool.is_some() {
        "accepted"
    } else {
        "declined"
    };
    log.say(format_args!("ompt_start_tool in {place} {answer}"));
    tool
}
