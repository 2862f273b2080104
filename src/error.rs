//! Errors. Each text gives the facts, then the remedy, and is printed once, at the boundary.

use gcn_runtime::{DeviceAddress, Failure, hsa};
use gomp_abi::UnknownInterface;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Runtime(#[from] gcn_runtime::Error),

    #[error(
        "{cause}, or use device {suitable} instead (OMP_DEFAULT_DEVICE, ACC_DEVICE_NUM or \
         ROCR_VISIBLE_DEVICES)"
    )]
    AnotherDeviceSuits {
        cause: Box<gcn_runtime::Error>,
        suitable: usize,
    },

    #[error("{cause}{}", String::from_iter(data.iter().flat_map(|line| ["\n  ", line])))]
    DeviceFull {
        cause: gcn_runtime::Error,
        /// The lines that say what it holds.
        data: Vec<String>,
    },

    #[error("there is no GCN device {0}")]
    NoSuchDevice(i32),

    #[error("GCN_SUPPRESS_HOST_FALLBACK forbids running on the host, but {0}")]
    FallbackSuppressed(String),

    #[error(
        "this process was made by fork after its parent had started using the GPU, so it cannot \
         offload; fork before the first OpenMP or OpenACC device call, or exec a new program"
    )]
    Forked,

    #[error("an internal error has disabled offloading; please report the message above")]
    Panicked,

    #[error(
        "this program's offload image has version {0:#x}, which GCC 12 to 17 do not produce; use \
         a newer release of this plugin"
    )]
    UnknownImageVersion(u32),

    #[error("this program's libgomp cannot use this plugin, since {0}; {remedy}", remedy = UnknownInterface::REMEDY)]
    UnknownInterface(UnknownInterface),

    #[error("this program's offload image is damaged: {0}")]
    DamagedDescriptor(&'static str),

    #[error("cannot unload an offload image that is not loaded on device {0}")]
    ImageNotLoaded(usize),

    #[error("a rectangle copy reaches beyond the address space")]
    RectangleTooLarge,

    #[error("cannot copy to or from device {0}, which belongs to another plugin")]
    OtherDevice(usize),

    #[error("cannot start a worker thread: {0}")]
    NoThread(std::io::Error),

    #[error("managed memory needs shared virtual memory, which this driver or ROCr does not offer")]
    NoManagedMemory,

    #[error("cannot map {size} bytes of managed memory: {cause}")]
    CannotMap { size: usize, cause: std::io::Error },

    #[error("cannot free {address}: it is not {kind} memory, or it was freed before")]
    NotAllocated {
        address: DeviceAddress,
        kind: &'static str,
    },

    #[error("{function} failed with HIP error {code}")]
    Hip { function: &'static str, code: i32 },

    /// Device code called `exit`.
    #[error("device code exited with status {0}")]
    Exit(u8),

    /// Device code called `abort`, or damaged its status.
    #[error("{0}")]
    Abort(Failure),
}

impl From<hsa::Error> for Error {
    fn from(error: hsa::Error) -> Self {
        Self::Runtime(error.into())
    }
}
