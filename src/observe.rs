//! The one point at which the user's operations can be watched.
//!
//! Our own copies and allocations, and an image's constructors and destructors, do not pass here.
//! While no observer takes an interest, an operation costs one call and allocates nothing.

use std::any::Any;
use std::ffi::CStr;
use std::sync::Arc;

use gcn_runtime::{
    DeviceAddress, Finished, Geometry, Kernel, Launch, Model, Module, Shape, Strided,
};

use crate::mapping::{Call, Object};

/// Listens to one device.
pub trait Observer: Any + Send + Sync {
    /// Called under libgomp's device lock.
    fn notice(&self, _event: Lifecycle<'_>) {}

    /// Called only while [all calls are followed](crate::mapping::follow_all), maybe under libgomp's
    /// device lock.
    fn follow(&'static self, _event: Mapping<'_>) {}

    /// Called on the program's thread, maybe under libgomp's device lock.
    fn order(&self, _event: Order) {}

    /// A freed block that was [held back](crate::device::Device::isolate_blocks) may be used again.
    fn reclaim(&self, _block: DeviceAddress) {}

    /// Called on the program's thread when it asks for an operation, maybe under libgomp's device
    /// lock. The result hears how that operation goes on. [`crate::mapping::current::call`] says
    /// what the operation is for.
    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>>;

    /// Whether [`Watch::starting`] may wait for other kernels. If so, each launch gets a thread,
    /// and finds all its inputs in device memory.
    fn holds_up_launches(&self) -> bool {
        false
    }
}

/// Follows one operation. If that fails, the watch is dropped without an end.
pub trait Watch: Send {
    /// What a launch is to have as its second argument, which a region does not read.
    fn label(&self) -> Option<usize> {
        None
    }

    /// The operation is being handed to another thread, and the program's call will return.
    fn queued(&mut self) {}

    /// A kernel, or with `None` a queued copy, is about to go to the device.
    fn starting(&mut self, _launch: Option<&Launch>) {}

    /// The kernel printed this.
    fn printed(&mut self, _text: &[u8]) {}

    /// The kernel is making a reverse offload.
    fn called_host(&mut self) {}

    fn end(self: Box<Self>, outcome: &Outcome<'_>);
}

#[derive(Clone, Copy)]
pub enum Lifecycle<'a> {
    Initialized,
    /// Its constructors have run.
    Loaded(&'a Arc<Module>),
    /// Its destructors have run.
    Unloaded(&'a Arc<Module>),
    Finalized,
    /// The GPU has stopped and must not be used. The process ends when the observers return.
    Failed(&'a gcn_runtime::Failure),
}

#[derive(Clone, Copy)]
pub enum Mapping<'a> {
    /// It comes before the call's operations. Every device in use hears it.
    Began(&'a Arc<Call>),
    /// It comes after the call's uploads, and before its launch or its end.
    Mapped(&'a Arc<Object>),
    /// It comes before the block is freed. Work that is queued may still use the object.
    /// The call that releases it is known unless a queue's callback frees the block first.
    Released(&'a Arc<Object>, Option<&'a Call>),
    /// The call has done or queued all its work. A `nowait` one has done it.
    Ended(&'a Arc<Call>),
}

/// What orders queued work. Queues are OpenACC's, by their serial numbers.
#[derive(Clone, Copy)]
pub enum Order {
    /// The host has found that the queue has done its work.
    Awaited(u32),
    /// What `waiter` is given from now on follows what `queue` has been given.
    Follows { waiter: u32, queue: u32 },
    /// The queue is given a callback of libgomp's, which may free memory.
    Callback(u32),
    /// libgomp is about to begin an OpenMP region, or to end the task of a `nowait` one.
    Task,
}

/// A rectangle copy, as a series of equal planes.
pub trait Planes {
    fn shape(&self) -> Shape;

    /// The target and the source of each.
    fn all(&self) -> Vec<[Strided<DeviceAddress>; 2]>;
}

/// The addresses of a kernel's variables, one for each clause.
#[derive(Clone, Copy)]
pub enum Table<'a> {
    OnDevice(DeviceAddress),
    OnHost(&'a [usize]),
}

pub enum Operation<'a> {
    Allocate {
        size: usize,
    },
    Free {
        address: DeviceAddress,
    },
    Copy {
        to: Place,
        from: Place,
        size: usize,
        /// Where its bytes lie, unless that is together.
        rectangle: Option<&'a dyn Planes>,
        track: Track,
    },
    /// Between two devices. Its source sees it, or its target if the source is another plugin's.
    PeerCopy {
        to: Remote,
        from: Remote,
        size: usize,
        rectangle: &'a dyn Planes,
    },
    Fill {
        start: DeviceAddress,
        size: usize,
    },
    Launch {
        kernel: &'a Arc<Kernel>,
        name: &'a CStr,
        model: Model,
        /// Zero where the program left the choice to us.
        requested: Geometry,
        granted: Geometry,
        table: Table<'a>,
        /// It is a `nowait` region that keeps its place among others, whatever the program says.
        keeps_order: bool,
        track: Track,
    },
}

/// One side of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Host(usize),
    Device(DeviceAddress),
}

impl Place {
    /// The host's address and the device's, if there is one of each.
    pub fn host_and_device(sides: [Self; 2]) -> Option<(usize, DeviceAddress)> {
        match sides {
            [Self::Host(host), Self::Device(device)] | [Self::Device(device), Self::Host(host)] => {
                Some((host, device))
            }
            _ => None,
        }
    }
}

/// One side of a copy between devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remote {
    /// OpenMP's number.
    pub device: usize,
    pub address: DeviceAddress,
}

/// What orders an operation among others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Track {
    /// The calling thread waits for it.
    Caller,
    /// It is a `target nowait` region.
    Nowait,
    /// It is on the OpenACC queue with this serial number.
    Queue(u32),
}

pub enum Outcome<'a> {
    Done,
    Allocated(DeviceAddress),
    Ran(&'a Finished),
}

/// All who watch one operation.
#[must_use]
pub struct Observation(Vec<Box<dyn Watch>>);

impl Observation {
    pub fn begin(observers: &'static [Box<dyn Observer>], operation: &Operation<'_>) -> Self {
        let mut watches = Vec::new();
        for observer in observers {
            if let Some(watch) = observer.begin(operation) {
                watches.push(watch);
            }
        }
        Self(watches)
    }

    pub fn is_watched(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn label(&self) -> Option<usize> {
        self.0.iter().find_map(|watch| watch.label())
    }

    pub fn tell(&mut self, mut news: impl FnMut(&mut dyn Watch)) {
        self.0.iter_mut().for_each(|watch| news(watch.as_mut()));
    }

    pub fn end(mut self, outcome: &Outcome<'_>) {
        while let Some(watch) = self.0.pop() {
            watch.end(outcome);
        }
    }
}
