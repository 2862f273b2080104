//! The device side of OpenMP 5.1's tool interface.
//!
//! A process has one [`Tool`]. All else is in each device's [`Ompt`]. No lock of ours is held
//! during a callback, except the trace's while a buffer changes hands.

#![allow(unsafe_code)]

mod abi;
mod buffers;
mod construct;
mod device_routines;
mod discovery;
mod executable;
mod helpers;
mod inquiry;
mod operation;
mod tool;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use abi::{Address, Event};
use buffers::{Header, Trace, nanoseconds};
use construct::Construct;
use gcn_runtime::{Module, thread};
use parking_lot::Mutex;
pub use tool::Tool;

use super::activity;
use crate::device::{self, Device};
use crate::libgomp::Libgomp;
use crate::observe::{Lifecycle, Observer, Operation, Watch};
use crate::process::worker;

const DOCUMENTATION: &CStr = c"Standard records of target regions, data operations and kernels, \
    with times in nanoseconds. See docs/tools.md of libgomp-plugin-gcn.";

/// How long the tool's end waits for the record of any one queued operation.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);

pub struct Ompt {
    tool: &'static Tool,
    device: &'static Device,
    kind: CString,
    /// Whether the tool has been told that the device is initialised, and not yet the opposite.
    is_announced: AtomicBool,
    /// The id of each loaded module, by its address on the device.
    modules: Mutex<BTreeMap<Address, u64>>,
    regions: Mutex<BTreeMap<u32, Arc<Construct>>>,
    /// Operations that have been asked for, and are not done.
    unfinished: AtomicUsize,
    trace: Trace,
}

fn device_number(number: usize) -> c_int {
    number.try_into().unwrap_or(c_int::MAX)
}

impl Ompt {
    /// Starts the tool, unless the extension library has done so before libgomp took its lock.
    pub fn if_wanted(device: &'static Device) -> Option<Self> {
        let ours = device::all().len();
        let initial_device = || device_number(Libgomp::caller().devices_before_ours(ours) + ours);
        Some(Self {
            tool: Tool::start(initial_device)?,
            device,
            kind: CString::new(format!("AMD {}", device.gpu().info().processor))
                .unwrap_or_default(),
            is_announced: AtomicBool::new(false),
            modules: Mutex::default(),
            regions: Mutex::default(),
            unfinished: AtomicUsize::new(0),
            trace: Trace::new(),
        })
    }

    fn number(&self) -> c_int {
        device_number(self.device.number())
    }

    /// The tool's `ompt_device_t`.
    fn handle(&self) -> Address {
        ptr::from_ref(self.device).addr()
    }

    fn record_header(&self, target_id: u64) -> Header {
        Header {
            time: nanoseconds(activity::now(self.device)),
            thread_id: thread::id().cast_unsigned().into(),
            target_id,
        }
    }

    fn initialize(&self) {
        self.is_announced.store(true, SeqCst);
        if let Err(error) = self.device.gpu().prepare_to_record_times() {
            log::warn!("a trace that starts late will lack the GPU's times: {error}");
        }
        // SAFETY: that is the callback's type, and the strings last as long as the process.
        unsafe {
            if let Some(callback) = self
                .tool
                .callback::<abi::DeviceInitialize>(Event::DeviceInitialize)
            {
                callback(
                    self.number(),
                    self.kind.as_ptr(),
                    self.handle(),
                    device_routines::lookup,
                    DOCUMENTATION.as_ptr(),
                );
            }
        }
    }

    fn load(&self, module: &Module) {
        const NO_OFFSET: i64 = -1;
        const NO_ADDRESS: Address = Address::MAX;
        let (id, address, elf) = (
            self.tool.new_id(),
            module.range().start.0,
            module.image().elf(),
        );
        self.modules.lock().insert(address, id);
        // SAFETY: that is the callback's type.
        unsafe {
            if let Some(callback) = self.tool.callback::<abi::DeviceLoad>(Event::DeviceLoad) {
                let image = elf.as_ptr().expose_provenance();
                callback(
                    self.number(),
                    ptr::null(),
                    NO_OFFSET,
                    NO_ADDRESS,
                    elf.len(),
                    image,
                    address,
                    id,
                );
            }
        }
    }

    fn unload(&self, id: u64) {
        // SAFETY: that is the callback's type.
        unsafe {
            if let Some(callback) = self.tool.callback::<abi::DeviceUnload>(Event::DeviceUnload) {
                callback(self.number(), id);
            }
        }
    }

    fn finalize(&self) {
        if !self.is_announced.swap(false, SeqCst) {
            return;
        }
        self.abandon_regions();
        self.trace.flush();
        let modules = std::mem::take(&mut *self.modules.lock());
        modules.into_values().for_each(|id| self.unload(id));
        // SAFETY: that is the callback's type.
        unsafe {
            if let Some(callback) = self
                .tool
                .callback::<abi::DeviceFinalize>(Event::DeviceFinalize)
            {
                callback(self.number());
            }
        }
        self.trace.stop();
    }

    /// Finalises the device as far as the tool can see, once queued work has left its records.
    fn wind_up(&self) {
        // The tool may stop its trace meanwhile, and then there is nothing to wait for.
        let limit = || match self.trace.is_on() {
            true => Some(DRAIN_LIMIT),
            false => Some(Duration::ZERO),
        };
        worker::await_zero(&self.unfinished, limit);
        self.finalize();
    }
}

impl Observer for Ompt {
    fn notice(&self, event: Lifecycle<'_>) {
        match event {
            Lifecycle::Initialized => self.initialize(),
            Lifecycle::Loaded(module) => self.load(module),
            Lifecycle::Unloaded(module) => {
                let id = self.modules.lock().remove(&module.range().start.0);
                id.inspect(|&id| self.unload(id));
            }
            Lifecycle::Finalized => self.finalize(),
            // The tool's code could wait for a thread that the fault has stopped for good.
            Lifecycle::Failed(_) => {}
        }
    }

    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let is_announced = self.is_announced.load(SeqCst);
        is_announced.then(|| Box::new(self.begin_operation(operation)) as _)
    }
}
