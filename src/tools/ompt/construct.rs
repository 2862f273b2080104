//! Target regions, of which only the extension library can tell us.

use std::ffi::{c_int, c_uint};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};

use gomp_abi::extension::{KEY_LIMIT, gcn_ext_context};

use super::Ompt;
use super::abi::{self, Address, Data, Endpoint, Event, RecordBody, TargetRecord};
use crate::device;

static CONTEXT: OnceLock<extern "C" fn() -> gcn_ext_context> = OnceLock::new();

pub fn connect_extension(context: extern "C" fn() -> gcn_ext_context) {
    CONTEXT.get_or_init(|| context);
}

pub fn is_extension_connected() -> bool {
    CONTEXT.get().is_some()
}

pub fn context() -> gcn_ext_context {
    CONTEXT.get().map(|context| context()).unwrap_or_default()
}

/// The region that this thread is working for, on any device.
pub fn current() -> Option<Arc<Construct>> {
    let key = context().region;
    let mut observers = device::all()
        .iter()
        .filter_map(|device| device.observer::<Ompt>());
    observers.find_map(|ompt| ompt.regions.lock().get(&key).cloned())
}

pub struct Construct {
    /// An `ompt_target_t`.
    kind: c_uint,
    pub device: c_int,
    pub caller: Address,
    own_id: u64,
    has_begun: AtomicBool,
    task_data: Data,
    pub target_task_data: Data,
    pub target_data: Data,
}

impl Construct {
    /// What the tool called it, if it did, so that records and plain callbacks agree with that.
    pub fn id(&self) -> u64 {
        match self.target_data.load(Relaxed) {
            0 => self.own_id,
            chosen => chosen,
        }
    }
}

impl Ompt {
    /// Returns the new region's key. Unless it begins now, it does with its first operation.
    pub fn open_region(&self, kind: c_uint, caller: Address, begins_now: bool) -> u32 {
        let own_id = self.tool.new_id();
        let has_emi = !self.tool.callback_address(Event::TargetEmi).is_null();
        let region = Arc::new(Construct {
            kind,
            device: self.number(),
            caller,
            own_id,
            has_begun: AtomicBool::new(false),
            task_data: Data::new(0),
            target_task_data: Data::new(0),
            target_data: Data::new(if has_emi { 0 } else { own_id }),
        });
        let key = (own_id % u64::from(KEY_LIMIT - 1) + 1)
            .try_into()
            .unwrap_or(1);
        self.regions.lock().insert(key, Arc::clone(&region));
        if begins_now {
            self.ensure_begun(&region);
        }
        key
    }

    /// The region with this key, which has begun when this returns.
    pub(super) fn enter_region(&self, key: u32) -> Option<Arc<Construct>> {
        let region = self.regions.lock().get(&key).cloned()?;
        self.ensure_begun(&region);
        Some(region)
    }

    pub fn close_region(&self, key: u32) {
        let region = self.regions.lock().remove(&key);
        if let Some(region) = region {
            self.ensure_begun(&region);
            self.report_region(&region, Endpoint::End);
        }
    }

    /// Ends the regions that the program never waited for.
    pub(super) fn abandon_regions(&self) {
        let regions = std::mem::take(&mut *self.regions.lock());
        for region in regions
            .values()
            .filter(|region| region.has_begun.load(SeqCst))
        {
            self.report_region(region, Endpoint::End);
        }
    }

    fn ensure_begun(&self, region: &Construct) {
        if !region.has_begun.swap(true, SeqCst) {
            self.report_region(region, Endpoint::Begin);
        }
    }

    fn report_region(&self, region: &Construct, endpoint: Endpoint) {
        let &Construct {
            kind,
            device,
            caller,
            ref task_data,
            ..
        } = region;
        // SAFETY: these are the callbacks' types, and the region outlives the calls.
        unsafe {
            if let Some(callback) = self.tool.callback::<abi::TargetEmi>(Event::TargetEmi) {
                callback(
                    kind,
                    endpoint,
                    device,
                    task_data,
                    &region.target_task_data,
                    &region.target_data,
                    caller,
                );
            } else if let Some(callback) = self.tool.callback::<abi::Target>(Event::Target) {
                callback(kind, endpoint, device, task_data, region.id(), caller);
            }
        }
        if self.trace.is_on() {
            let (task_id, target_id) = (task_data.load(Relaxed), region.id());
            let target = TargetRecord {
                kind,
                endpoint,
                device,
                task_id,
                target_id,
                caller,
            };
            let header = self.record_header(target_id);
            self.trace.add(
                [Event::Target, Event::TargetEmi],
                header,
                RecordBody { target },
            );
        }
    }
}
