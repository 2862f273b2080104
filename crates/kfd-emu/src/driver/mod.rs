//! `/dev/kfd`: the state of the driver in this process, and the way in for its requests.

mod abi;
mod buffers;
mod events;
mod queues;
mod requests;
mod svm;
mod system;

use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use crate::config::Config;
use crate::device::{DOORBELL_PAGES_END, Device};
use crate::os::{self, Errno};
use crate::report;

/// The size of the device file, which is sparse. Offsets in it are never reused.
const FILE_SIZE: u64 = 1 << 60;

static DRIVER: OnceLock<Result<Driver, Errno>> = OnceLock::new();

/// Like the kernel's state for a process, this lasts from the first `open` to the process's end.
pub struct Driver {
    pub device: Device,
    process: u32,
    /// Every device descriptor is a duplicate of this file. An `mmap` offset is thus a plain file
    /// offset, and `mmap` needs no help from us.
    file: File,
    file_identity: Option<(u64, u64)>,
    next_offset: AtomicU64,
}

impl Driver {
    /// Starts the driver if need be, and returns a new descriptor for a device file.
    pub fn open() -> Result<RawFd, Errno> {
        let driver = DRIVER.get_or_init(Self::new).as_ref().map_err(|it| *it)?;
        if driver.process != process::id() {
            // The GPUs' threads and memory stayed behind in the parent.
            return Err(Errno(libc::ENODEV));
        }
        driver.device.start()?;
        Ok(driver.file.try_clone()?.into_raw_fd())
    }

    /// The driver, if this very process has opened it.
    pub fn current() -> Option<&'static Self> {
        Self::inherited().filter(|driver| driver.process == process::id())
    }

    /// The driver, if `descriptor` is one of its device files.
    pub fn behind(descriptor: RawFd) -> Option<&'static Self> {
        Self::inherited().filter(|driver| os::file_identity(descriptor) == driver.file_identity)
    }

    /// The driver of this process, or of the one that it was forked from.
    pub fn inherited() -> Option<&'static Self> {
        DRIVER.get()?.as_ref().ok()
    }

    fn new() -> Result<Self, Errno> {
        let config = Config::get();
        if os::file_size_limit() < FILE_SIZE {
            os::say(format_args!(
                "there is no GPU, because its memory is a sparse file that `ulimit -f` forbids"
            ));
            return Err(Errno(libc::EFBIG));
        }
        let file = os::memory_file(c"gcn-emu")?;
        file.set_len(FILE_SIZE)?;
        let driver = Self {
            device: Device::new(config, &file)?,
            process: process::id(),
            file_identity: os::file_identity(file.as_raw_fd()),
            file,
            next_offset: AtomicU64::new(DOORBELL_PAGES_END),
        };
        if let Some(path) = &config.report {
            report::arm(path);
        }
        Ok(driver)
    }

    /// The one that opened it.
    pub fn process(&self) -> u32 {
        self.process
    }

    fn gpu(&self, id: u32) -> Result<crate::gpu::Gpu, Errno> {
        self.device.config.gpu_with_id(id).ok_or(Errno::INVALID)
    }
}
