//! The format in which kernel launches are recorded. `docs/record-replay.md` specifies it.
//!
//! The plugin has a [`Writer`], and the replayer opens a [`Recording`]. Both stream, and neither
//! knows of GPUs. The reader checks every size, address and checksum before its caller sees them.

#![forbid(unsafe_code)]
#![deny(clippy::print_stdout)]

mod content;
mod envelope;
mod error;
#[doc(hidden)]
pub mod fuzzing;
mod manifest;
mod pack;
mod reader;
mod selection;
mod validate;
mod writer;

pub use content::{Content, ContentBuilder, ContentReader};
pub use error::{Error, Problem, Result};
pub use manifest::{
    Address, Device, Ending, Image, Launch, Limits, MemoryKind, MemoryRange, Model, Obstacle,
    Outcome, Resources, Variable,
};
pub use reader::Recording;
pub use selection::{LaunchRange, variables};
pub use writer::Writer;

/// The version of the format that is written, and the newest that is read.
pub const VERSION: u64 = 1;

/// The unit in which memory is placed, and in which zeros are left out.
pub const PAGE: usize = 4096;

const SUMMARY_FILE: &str = "recording.json";
const PACK_FILE: &str = "data.pack";

fn launch_file(number: u32) -> String {
    format!("launch-{number:06}.json")
}
