//! Errors. Each text gives the facts, then the remedy.

use std::fmt;

use crate::target::Advice;
use crate::{Bytes, DeviceAddress, Geometry, ImageError, KernelName, Purpose, Usage};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    Hsa(hsa::Error),
    Image(ImageError),
    UnusableGpu {
        name: String,
        missing: &'static str,
    },
    WrongIsa {
        device: usize,
        advice: Box<Advice>,
    },
    RefusedCode {
        device: usize,
        gpu_features: String,
        advice: Box<Advice>,
        cause: hsa::Error,
    },
    MissingSymbol(String),
    OutOfMemory {
        device: usize,
        size: usize,
        purpose: Purpose,
        usage: Usage,
    },
    NotAllocated {
        device: usize,
        address: DeviceAddress,
    },
    PastTheEnd {
        device: usize,
        address: DeviceAddress,
        size: usize,
        block: DeviceAddress,
        block_size: usize,
    },
    BadDeviceAddress {
        device: usize,
        address: DeviceAddress,
        size: usize,
    },
    BadHostAddress {
        address: usize,
    },
    ReadOnlyHost {
        device: usize,
        address: usize,
    },
    CopyFailed {
        device: usize,
    },
    NoQueue {
        device: usize,
        cause: hsa::Error,
    },
    LaunchTooLarge {
        kernel: KernelName,
        geometry: Geometry,
        purpose: Purpose,
        size: usize,
        limit: usize,
    },
    TooManyWorkers {
        kernel: KernelName,
        workers: u32,
        most: u32,
    },
    StackOverflow {
        device: usize,
        kernel: KernelName,
        size: usize,
    },
}

impl Error {
    /// The ordinal of the GPU that is out of memory, if that is what this says.
    pub fn full_device(&self) -> Option<usize> {
        match self {
            Self::OutOfMemory { device, .. } => Some(*device),
            _ => None,
        }
    }

    /// What went wrong.
    pub fn facts(&self) -> String {
        match self {
            Self::Hsa(error) => error.to_string(),
            Self::Image(error) => error.to_string(),
            Self::UnusableGpu { name, missing } => {
                format!("GPU {name} has no {missing}, so it cannot run GCC's code")
            }
            Self::WrongIsa { device, advice } => format!(
                "device {device} is a {}, but this program's GCN code is for {}",
                advice.processor, advice.code
            ),
            Self::RefusedCode {
                device,
                gpu_features,
                advice,
                cause,
            } => format!(
                "the HSA runtime does not accept code for {:#} on device {device}, which is \
                 a {gpu_features} ({cause})",
                advice.code
            ),
            Self::MissingSymbol(name) => format!("the GCN code has no {name}"),
            Self::OutOfMemory {
                device,
                size,
                purpose,
                usage,
            } => format!(
                "device {device} is out of memory: {purpose} needs {size} bytes ({}), and this \
                 process has {} of {} in use",
                Bytes(*size),
                Bytes(usage.live),
                Bytes(usage.total)
            ),
            Self::NotAllocated { device, address } => format!(
                "cannot free {address} on device {device}: it is not the start of a block that is \
                 allocated there, or it was freed before"
            ),
            Self::PastTheEnd {
                device,
                address,
                size,
                block,
                block_size,
            } => format!(
                "an access to {size} bytes at {address} on device {device} runs past the end of \
                 the block of {block_size} bytes at {block}"
            ),
            Self::BadDeviceAddress {
                device,
                address,
                size,
            } => {
                format!("device {device} has no memory for a copy of {size} bytes at {address}")
            }
            Self::BadHostAddress { address } => format!(
                "a copy reaches the host address {address:#x}, where the program has no memory \
                 that it may use"
            ),
            Self::ReadOnlyHost { device, address } => format!(
                "a copy from device {device} would change read-only host memory at {address:#x}, \
                 such as a const variable or a Fortran PARAMETER"
            ),
            Self::CopyFailed { device } => {
                format!("the DMA engine of device {device} reported a failed copy")
            }
            Self::NoQueue { device, cause } => format!(
                "cannot create a hardware queue on device {device}, where this process has none \
                 for kernels yet ({cause})"
            ),
            Self::LaunchTooLarge {
                kernel,
                geometry,
                purpose,
                size,
                limit,
            } => format!(
                "kernel {kernel} cannot run with {geometry}: {purpose} would take {}, more than \
                 the {} that its code can address",
                Bytes(*size),
                Bytes(*limit)
            ),
            Self::TooManyWorkers {
                kernel,
                workers,
                most,
            } => format!(
                "kernel {kernel} was compiled for {workers} workers, but its registers allow only \
                 {most} on this GPU"
            ),
            Self::StackOverflow {
                device,
                kernel,
                size,
            } => format!(
                "kernel {kernel} overflowed its stack of {} per thread on device {device}, so \
                 its results are not reliable",
                Bytes(*size)
            ),
        }
    }

    /// What the user can do about it, if we know.
    pub fn remedy(&self) -> Option<String> {
        Some(match self {
            Self::WrongIsa { advice, .. } => advice.to_string(),
            Self::RefusedCode { advice, .. } if advice.code.is_generic() => {
                let other = advice.without_generic_code().map(|it| format!(", or {it}"));
                format!(
                    "generic code needs ROCr 6.4 or later: install that{}",
                    other.unwrap_or_default()
                )
            }
            Self::RefusedCode { .. } => "make HSA_XNACK agree with the code, or rebuild without \
                                         -mxnack and -msram-ecc"
                .into(),
            Self::OutOfMemory { purpose, .. } | Self::LaunchTooLarge { purpose, .. } => {
                purpose.remedy().into()
            }
            Self::BadDeviceAddress { .. } | Self::BadHostAddress { .. } => {
                "check the pointer and the length, and that the memory has not been freed".into()
            }
            Self::ReadOnlyHost { .. } => {
                "use map(to:) or copyin for it, so that it is not copied back".into()
            }
            Self::NoQueue { .. } => "all processes on a GPU share its queues, so run fewer of \
                                     them or lower their GCN_MAX_QUEUES"
                .into(),
            Self::TooManyWorkers { most, .. } => {
                format!("rebuild it with num_workers({most}), or without that clause")
            }
            Self::StackOverflow { .. } => "set GCN_STACK_SIZE to a larger number of bytes".into(),
            _ => return None,
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.facts())?;
        self.remedy()
            .map_or(Ok(()), |remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Error {}

impl From<hsa::Error> for Error {
    fn from(error: hsa::Error) -> Self {
        Self::Hsa(error)
    }
}

impl From<ImageError> for Error {
    fn from(error: ImageError) -> Self {
        Self::Image(error)
    }
}
