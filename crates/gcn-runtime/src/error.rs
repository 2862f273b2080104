//! Errors. Each text gives the facts, then the remedy.

use std::sync::Arc;

use crate::{Bytes, DeviceAddress, Geometry, ImageError, Isa, Purpose, Usage};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Hsa(#[from] hsa::Error),

    #[error(transparent)]
    Image(#[from] ImageError),

    #[error("GPU {name} has no {missing}, so it cannot run GCC's code")]
    UnusableGpu { name: String, missing: &'static str },

    #[error(
        "device {device} is a {gpu}, but this program's GCN code is for {image}; \
         rebuild with -foffload-options=-march={gpu}"
    )]
    WrongIsa {
        device: usize,
        gpu: String,
        image: Isa,
    },

    #[error(
        "the HSA runtime does not accept code for {image:#} on device {device}, which is a \
         {gpu_features} ({cause}); rebuild with -foffload-options=-march={gpu}, and check that \
         HSA_XNACK agrees with -mxnack"
    )]
    RefusedCode {
        device: usize,
        gpu: String,
        gpu_features: String,
        image: Isa,
        cause: hsa::Error,
    },

    #[error("the GCN code has no {0}")]
    MissingSymbol(String),

    #[error(
        "device {device} is out of memory: {purpose} needs {size} bytes ({}), and this process \
         has {} of {} in use; {}",
        Bytes(*.size), Bytes(.usage.live), Bytes(.usage.total), .purpose.remedy()
    )]
    OutOfMemory {
        device: usize,
        size: usize,
        purpose: Purpose,
        usage: Usage,
    },

    #[error(
        "cannot free {address} on device {device}: it is not the start of a block that is \
         allocated there, or it was freed before"
    )]
    NotAllocated {
        device: usize,
        address: DeviceAddress,
    },

    #[error(
        "an access to {size} bytes at {address} on device {device} runs past the end of the block \
         of {block_size} bytes at {block}"
    )]
    PastTheEnd {
        device: usize,
        address: DeviceAddress,
        size: usize,
        block: DeviceAddress,
        block_size: usize,
    },

    #[error("the DMA engine of device {device} reported a failed copy")]
    CopyFailed { device: usize },

    #[error(
        "cannot create a hardware queue on device {device}, where this process has none for \
         kernels yet ({cause}); all processes on a GPU share its queues, so run fewer of them or \
         lower their GCN_MAX_QUEUES"
    )]
    NoQueue { device: usize, cause: hsa::Error },

    #[error(
        "kernel {kernel} cannot run with {geometry}: {purpose} would take {}, more than the {} \
         that its code can address; {}",
        Bytes(*.size), Bytes(*.limit), .purpose.remedy()
    )]
    LaunchTooLarge {
        kernel: Arc<str>,
        geometry: Geometry,
        purpose: Purpose,
        size: usize,
        limit: usize,
    },

    #[error(
        "kernel {kernels} overflowed its stack of {} per thread on device {device}, so its \
         results are not reliable; set GCN_STACK_SIZE to a larger number of bytes",
        Bytes(*.size)
    )]
    StackOverflow {
        device: usize,
        kernels: String,
        size: usize,
    },
}
