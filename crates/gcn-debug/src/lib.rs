//! Source lines and call stacks of device code, for the emulator.
//!
//! A runtime loads no debug information into a GPU, so [`CodeObject::find`] looks for the file that
//! the code came from. Addresses here are offsets from the start of the loaded image. Whatever is
//! missing or damaged in the file costs only the answers that depend on it.

mod code_object;
mod frames;
mod names;
mod unwind;

pub use code_object::{CodeObject, gccs_machine};
pub use frames::{Frame, Line, host_frames};
pub use unwind::StoppedWave;
