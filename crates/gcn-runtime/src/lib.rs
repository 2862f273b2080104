//! Loads and runs the GCN code that GCC produces.
//!
//! The plugin, `gcn-run` and the replayer share this crate. It knows nothing of libgomp, and it
//! reports how a kernel ended without ever ending the process.
//!
//! Device code and [`DeviceAddress`]es belong to the user's program and are trusted as its host
//! code is: a kernel can write to any memory that its GPU can reach. What is checked here is our
//! own use of host memory and of the runtime's objects.

#![deny(clippy::print_stdout)]

mod address;
mod choice;
mod error;
mod failure;
mod gpu;
mod host_mapping;
mod image;
mod isa;
mod launch;
mod memory;
mod module;
mod output_path;
pub mod settings;
mod source;
pub mod stdio;
mod system;
pub mod target;
pub mod thread;
pub mod topology;
mod transfer;

pub use address::{Bytes, DeviceAddress};
pub use choice::{NoChoice, choose_gpu};
pub use error::{Error, Result};
pub use failure::{Failure, FailureHandler};
pub use gpu::{Gpu, GpuInfo};
pub use host_mapping::HostMapping;
pub use hsa;
pub use image::{
    CodeProfile, Image, ImageError, Occupancy, Resource, StackGrowth, Symbol, code_objects,
};
pub use isa::{Isa, MOST_THREADS};
pub use launch::{
    Admission, Backoff, Ending, Finished, Footprint, Geometry, Host, KernelState, Launch, Model,
    ReverseCall, RunningKernel, SizeLimits, StdoutHost,
};
pub use memory::{Block, LiveBlock, Purpose, Usage, is_overrun};
pub use module::{Kernel, Module};
pub use output_path::ProcessIdentity;
pub use settings::Settings;
pub use source::{
    HostFile, HostFrame, KernelName, KernelPattern, LINE_HINT, Parts, SourceLine, data_under,
};
pub use system::{LeftOut, System};
pub use transfer::{
    HostSource, HostTarget, Shape, Strided, Traffic, is_being_copied, is_file_or_shared, is_mapped,
    live_stack,
};

/// The granularity of pinning and of device allocations.
pub const PAGE: usize = 4096;
