//! Black-box tests of the installed product: real programs under the real libgomp and ROCr.
//!
//! They run on the emulator, or on a real GPU if `GCN_TEST_HARDWARE` names its ISA. For that
//! case, a test's path says what it needs:
//!
//! - `emulated`: the emulator, for its counters or for a particular set of GPUs;
//! - `destructive`: a GPU that may fault, run out of memory or spin;
//! - `Gcc12` to `Gcc16`: a compiler, which has to know the GPU;
//! - a parameter `libgomp`: that release, which must be no older than the usual compiler.
//!
//! The usual compiler is GCC 12, or GCC 16 for a GPU that GCC 12 does not know. To rehearse that:
//! `gcn-emu --arch gfx90a -- cargo xtask test --hardware`.

mod support;

mod advice;
mod bench;
mod concurrency;
mod discovery;
mod doctor;
mod emulated_check;
mod emulated_lines;
mod emulated_machine;
mod endings;
mod failures;
mod fallback;
mod features;
mod gcn_run;
mod host_side;
mod injection;
mod install;
mod launch_sizes;
mod launcher;
mod libraries;
mod mapped_objects;
mod memory;
mod names;
mod offload;
mod ompt;
mod ordering;
mod peer;
mod process;
mod profile;
mod queued;
mod record_replay;
mod report;
mod report_files;
mod round_trips;
mod sessions;
mod settings;
mod stacks;
mod streams;
mod tune;
