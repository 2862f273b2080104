//! Target regions, of which only the extension library can tell us.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use gomp_abi::extension::KEY_LIMIT;

use super::Ompt;
use super::abi::{self, Address, Data, Endpoint, Event, RecordBody, TargetRecord};
use super::helpers::Lease;
use crate::device;
use crate::mapping::current::context;

/// Marks the kinds of `nowait` constructs.
const NOWAIT: c_uint = 8;

thread_local!(static SERVED: Cell<u32> = const { Cell::new(0) });

/// The region that this thread is working for, on any device.
pub fn current() -> Option<Arc<Construct>> {
    let key = match SERVED.get() {
        0 => context().region,
        on_helper => on_helper,
    };
    device::all_observers::<Ompt>().find_map(|ompt| ompt.regions.lock().get(&key).cloned())
}

pub struct Construct {
    /// An `ompt_target_t`.
    kind: c_uint,
    pub device: c_int,
    pub caller: Address,
    own_id: u64,
    key: u32,
    /// Set when it begins. A `nowait` region has a helper from then on.
    begun: OnceLock<Option<Lease>>,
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

    /// Makes a callback on the thread on which the tool has seen this begin.
    pub fn on_own_thread(&self, callback: impl FnOnce() + Send) {
        match self.begun.get() {
            Some(Some(helper)) => helper.run(|| self.as_current(callback)),
            _ => callback(),
        }
    }

    fn as_current(&self, callback: impl FnOnce()) {
        let outer = SERVED.replace(self.key);
        callback();
        SERVED.set(outer);
    }
}

impl Ompt {
    /// Returns the new region's key. Unless it begins now, it does with its first operation.
    pub fn open_region(&self, kind: c_uint, caller: Address, begins_now: bool) -> u32 {
        let own_id = self.tool.new_region_id();
        let has_emi = !self.tool.callback_address(Event::TargetEmi).is_null();
        let key = (own_id % u64::from(KEY_LIMIT - 1) + 1)
            .try_into()
            .unwrap_or(1);
        let region = Arc::new(Construct {
            kind,
            device: self.number(),
            caller,
            own_id,
            key,
            begun: OnceLock::new(),
            task_data: Data::new(0),
            target_task_data: Data::new(0),
            target_data: Data::new(if has_emi { 0 } else { own_id }),
        });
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
            self.end_region(&region);
        }
    }

    /// Ends the regions that the program never waited for.
    pub(super) fn abandon_regions(&self) {
        let regions = std::mem::take(&mut *self.regions.lock());
        for region in regions.values().rev() {
            self.end_region(region);
        }
    }

    fn ensure_begun(&self, region: &Construct) {
        if region.begun.get().is_some() {
            return;
        }
        let helper = (region.kind & NOWAIT != 0).then(|| Lease::new(region.own_id));
        let report = || self.report_region(region, Endpoint::Begin);
        // libgomp lets only one thread at a time work for a region.
        match region.begun.get_or_init(|| helper.flatten()) {
            Some(helper) => helper.begin(|| region.as_current(report)),
            None => report(),
        }
    }

    /// Reports the end of a region, if it has begun.
    fn end_region(&self, region: &Arc<Construct>) {
        let (device, ended) = (self.device, Arc::clone(region));
        let report = move || {
            let ompt = device.observer::<Self>();
            ompt.inspect(|ompt| ompt.report_region(&ended, Endpoint::End));
        };
        match region.begun.get() {
            Some(Some(helper)) => helper.end(report),
            Some(None) => report(),
            None => {}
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
