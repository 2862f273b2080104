//! One device as libgomp sees it: its life cycle, its memory and its properties.

pub mod icv;
mod image;
mod indirect;

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use gcn_runtime::{DeviceAddress, Gpu};
use parking_lot::Mutex;

use crate::device::icv::Icvs;
use crate::error::Result;
use crate::libgomp::Libgomp;
use crate::memory::ManagedMemory;
use crate::observe::{self, Lifecycle, Observer, Operation, Outcome};
use crate::plugin;
use crate::process::exit;
use crate::queue::nowait::NowaitRegions;
pub use image::{LoadedImage, Region};

pub struct Device {
    gpu: Arc<Gpu>,
    /// Two libgomps in one process each initialise and finalise the device.
    users: AtomicUsize,
    identity: OnceLock<Identity>,
    pub images: Mutex<Vec<Arc<LoadedImage>>>,
    pub icvs: Icvs,
    pub nowait: NowaitRegions,
    pub managed: ManagedMemory,
    texts: [OnceLock<CString>; 4],
}

/// What is settled when the device is first initialised.
struct Identity {
    number: usize,
    observers: Vec<Box<dyn Observer>>,
}

/// A property that libgomp takes as a string and never frees.
#[derive(Clone, Copy)]
pub enum Text {
    Name,
    Vendor,
    Driver,
    Uid,
}

impl Device {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            gpu,
            users: AtomicUsize::new(0),
            identity: OnceLock::new(),
            images: Mutex::default(),
            icvs: Icvs::default(),
            nowait: NowaitRegions::default(),
            managed: ManagedMemory::default(),
            texts: Default::default(),
        }
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// Our own numbering, which is also OpenACC's.
    pub fn ordinal(&self) -> usize {
        self.gpu.info().ordinal
    }

    /// Whether it has its number and its observers, which it then keeps for good.
    pub fn was_initialized(&self) -> bool {
        self.identity.get().is_some()
    }

    /// OpenMP's device number, which counts other plugins' devices too.
    pub fn number(&self) -> usize {
        self.identity
            .get()
            .map_or(self.ordinal(), |identity| identity.number)
    }

    pub fn observers(&self) -> &[Box<dyn Observer>] {
        self.identity
            .get()
            .map_or(&[], |identity| &identity.observers)
    }

    /// Queues and memory are made when they are first needed, so there is little to do.
    pub fn init(&'static self, libgomp: &Libgomp) -> Result<()> {
        exit::watch_exit();
        if !self.was_initialized() {
            let number = libgomp.devices_before_ours(plugin::devices().len()) + self.ordinal();
            self.icvs.read_environment(libgomp, number);
            let observers = observe::attach(self)?;
            self.identity.get_or_init(|| Identity { number, observers });
        }
        if self.users.fetch_add(1, SeqCst) == 0 {
            log::info!(
                "device {} initialised, for libgomp {}: {:?}",
                self.ordinal(),
                libgomp.version(),
                self.gpu.info()
            );
            self.announce(Lifecycle::Initialized);
        }
        Ok(())
    }

    /// libgomp unloads no images at exit, so their destructors run here. They stay loaded, since
    /// other threads may still be using them.
    pub fn fini(&'static self) -> Result<()> {
        if self
            .users
            .fetch_update(SeqCst, SeqCst, |users| users.checked_sub(1))
            != Ok(1)
        {
            return Ok(());
        }
        self.nowait.shut_down();
        let images = self.images.lock().clone();
        let destructors = images.iter().rev().try_for_each(|image| image.finish(self));
        let released = self.gpu.release_resources();
        self.announce(Lifecycle::Finalized);
        destructors.and(released.map_err(Into::into))
    }

    pub fn allocate(&'static self, size: usize) -> Result<DeviceAddress> {
        let observation = self.observe(&Operation::Allocate { size });
        let address = self.gpu.allocate(size)?;
        observation.end(&Outcome::Allocated(address));
        Ok(address)
    }

    pub fn free(&'static self, address: DeviceAddress) -> Result<()> {
        let observation = self.observe(&Operation::Free { address });
        if let Err(error) = self.gpu.free(address) {
            // `acc_free` names the current device, which need not be the one that allocated.
            let freed = |other: &Self| other.gpu.free(address).is_ok();
            plugin::devices()
                .iter()
                .any(freed)
                .then_some(())
                .ok_or(error)?;
        }
        observation.end(&Outcome::Done);
        Ok(())
    }

    pub fn text(&self, which: Text) -> Result<&CStr> {
        let (agent, cell) = (self.gpu.agent(), &self.texts[which as usize]);
        if let Some(text) = cell.get() {
            return Ok(text);
        }
        let text = match which {
            Text::Name => agent.name()?,
            Text::Vendor => agent.vendor()?,
            Text::Driver => {
                let (major, minor) = agent.runtime().version()?;
                format!("HSA Runtime {major}.{minor}")
            }
            Text::Uid => match agent.uuid()? {
                // Every GPU without a serial number gets this one name from the runtime.
                shared if shared == "GPU-XX" => format!("GPU-{}", agent.pci_address()?),
                unique => unique,
            },
        };
        Ok(cell.get_or_init(|| CString::new(text).unwrap_or_default()))
    }
}
