//! One device as libgomp sees it: its life cycle, its images, its memory and its properties.

mod icv;
mod image;
mod indirect;
mod isolation;
mod preferred_size;
mod queued;
mod team_count;

use std::any::Any;
use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use gcn_runtime::{DeviceAddress, Gpu};
use parking_lot::Mutex;

use self::isolation::Isolation;
use crate::error::{Error, Result};
use crate::libgomp::Libgomp;
use crate::observe::{Lifecycle, Observation, Observer, Operation, Order, Outcome};
use icv::Icvs;
pub use image::{LoadedImage, Region, check_ending};
pub use preferred_size::PreferredSize;
use queued::Urgency;
pub use queued::{NEGLIGIBLE, QueuedWork, Ticket};
pub use team_count::{TeamCount, TeamCountTurn};

/// Never dropped: other threads may offload while the process exits.
static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();

/// To be called once, when the GPUs have been found.
pub fn register(gpus: Vec<Arc<Gpu>>) {
    DEVICES.get_or_init(|| gpus.into_iter().map(Device::new).collect());
}

pub fn all() -> &'static [Device] {
    DEVICES.get().map_or(&[], Vec::as_slice)
}

/// The device with the plugin's own `ordinal`.
pub fn get(ordinal: c_int) -> Result<&'static Device> {
    match usize::try_from(ordinal).ok().and_then(|i| all().get(i)) {
        Some(device) => Ok(device),
        None => Err(Error::NoSuchDevice(ordinal)),
    }
}

/// Our initialised device with OpenMP's `number`.
pub fn numbered(number: usize) -> Option<&'static Device> {
    let is_it = |device: &&Device| device.identity.get().is_some_and(|i| i.number == number);
    all().iter().find(is_it)
}

/// Each device's observer of one kind.
pub fn all_observers<T: Observer>() -> impl Iterator<Item = &'static T> {
    all().iter().filter_map(Device::observer)
}

/// What a higher layer keeps for each device.
pub struct PerDevice<T>(OnceLock<Vec<T>>);

impl<T: Default> PerDevice<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn of(&self, device: &Device) -> &T {
        let make = || all().iter().map(|_| T::default()).collect();
        &self.0.get_or_init(make)[device.ordinal()]
    }

    /// Nothing, until [`Self::of`] has been called.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.get().into_iter().flatten()
    }
}

pub struct Device {
    gpu: Arc<Gpu>,
    /// Two libgomps in one process each initialise and finalise the device.
    users: AtomicUsize,
    identity: OnceLock<Identity>,
    /// Never held during a call.
    images: Mutex<Vec<Arc<LoadedImage>>>,
    icvs: Icvs,
    queued: QueuedWork,
    isolation: OnceLock<Isolation>,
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
    fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            gpu,
            users: AtomicUsize::new(0),
            identity: OnceLock::new(),
            images: Mutex::default(),
            icvs: Icvs::default(),
            queued: QueuedWork::new(),
            isolation: OnceLock::new(),
            texts: Default::default(),
        }
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// Whether kernels can use any host address, as they can under XNACK.
    pub fn reaches_all_memory(&self) -> bool {
        static ANSWER: OnceLock<bool> = OnceLock::new();
        *ANSWER.get_or_init(|| self.gpu.agent().runtime().shares_all_memory())
    }

    /// Our own numbering, which is also OpenACC's.
    pub fn ordinal(&self) -> usize {
        self.gpu.info().ordinal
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

    /// This device's observer of one kind.
    pub fn observer<T: Observer>(&self) -> Option<&T> {
        let mut observers = self.observers().iter();
        observers.find_map(|observer| (observer.as_ref() as &dyn Any).downcast_ref())
    }

    pub fn observe(&'static self, operation: &Operation<'_>) -> Observation {
        Observation::begin(self.observers(), operation)
    }

    pub fn announce(&self, event: Lifecycle<'_>) {
        for observer in self.observers() {
            observer.notice(event);
        }
    }

    pub fn note_order(&self, event: Order) {
        self.observers().iter().for_each(|it| it.order(event));
    }

    pub fn images(&self) -> Vec<Arc<LoadedImage>> {
        self.images.lock().clone()
    }

    /// Queues and memory are made when they are first needed, so there is little to do.
    /// `observers` is called the first time only.
    pub fn init(
        &self,
        libgomp: &Libgomp,
        observers: impl FnOnce() -> Result<Vec<Box<dyn Observer>>>,
    ) -> Result<()> {
        if self.identity.get().is_none() {
            let number = libgomp.devices_before_ours(all().len()) + self.ordinal();
            self.icvs.read_environment(libgomp, number);
            let observers = observers()?;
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

    /// Whether an observer looks at device memory before and after each launch.
    pub fn is_recorded(&self) -> bool {
        self.observers().iter().any(|it| it.holds_up_launches())
    }

    pub fn is_initialized(&self) -> bool {
        self.users.load(SeqCst) > 0
    }

    /// libgomp unloads no images at exit, so their destructors run here. They stay loaded, since
    /// other threads may still be using them. `finish_queued_work` comes before that.
    pub fn fini(&self, finish_queued_work: impl FnOnce()) -> Result<()> {
        if self
            .users
            .fetch_update(SeqCst, SeqCst, |users| users.checked_sub(1))
            != Ok(1)
        {
            return Ok(());
        }
        finish_queued_work();
        let images = self.images();
        let destructors = images.iter().rev().try_for_each(|image| image.finish(self));
        self.gpu.release_resources();
        self.announce(Lifecycle::Finalized);
        destructors
    }

    pub fn allocate(&'static self, size: usize) -> Result<DeviceAddress> {
        let observation = self.observe(&Operation::Allocate { size });
        let isolation = self.isolation.get();
        let whole = isolation.map_or(size, |it| it.with_gaps(size));
        let allocation = self.when_memory_allows(whole, |urgency| match urgency {
            Urgency::Early => self.gpu.allocate_sparingly(whole),
            Urgency::Pressing => self.gpu.allocate(whole),
        })?;
        let address = isolation.map_or(allocation, |it| it.add(allocation, size));
        observation.end(&Outcome::Allocated(address));
        Ok(address)
    }

    pub fn free(&'static self, address: DeviceAddress) -> Result<()> {
        let observation = self.observe(&Operation::Free { address });
        if !self.hold(address)?
            && let Err(error) = self.gpu.free(address)
        {
            // `acc_free` names the current device, which need not be the one that allocated.
            let freed = |other: &Self| other.gpu.free(address).is_ok();
            all().iter().any(freed).then_some(()).ok_or(error)?;
        }
        observation.end(&Outcome::Done);
        Ok(())
    }

    /// Leaves `gap` bytes around each block from now on, and holds freed ones back for a while.
    pub fn isolate_blocks(&self, gap: fn(usize) -> usize) {
        self.isolation.get_or_init(|| Isolation::new(gap));
    }

    /// Returns whether a block that is to be freed is held back instead, by the device that has it.
    fn hold(&self, address: DeviceAddress) -> Result<bool> {
        let hold = |device: &'static Self| Some((device, device.isolation.get()?.hold(address)?));
        let held = self
            .isolation
            .get()
            .and_then(|_| all().iter().find_map(hold));
        let Some((device, surplus)) = held else {
            return Ok(false);
        };
        for block in surplus {
            device
                .observers()
                .iter()
                .for_each(|it| it.reclaim(block.address));
            device.gpu.free(block.allocation)?;
        }
        Ok(true)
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
