//! Works out which objects a device holds, and tells the other observers.
//!
//! libgomp shows a plugin only blocks. So once a call has allocated one, and libgomp's lock is free
//! again, we ask where each of its clauses lies. That is at its launch, or else at its end.

mod listing;
mod table;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use gcn_runtime::DeviceAddress;
use parking_lot::Mutex;

use crate::device::{self, Device};
use crate::libgomp::Libgomp;
use crate::mapping::{self, Action, Call, Object, Role, current};
use crate::observe::{Lifecycle, Mapping, Observer, Operation, Outcome, Place, Table, Watch};
use crate::process::exit;
use table::UploadedTable;

pub struct Mappings {
    device: &'static Device,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By device address, like the objects.
    blocks: BTreeMap<usize, Block>,
    objects: BTreeMap<usize, Arc<Object>>,
    /// All but the private ones, with the libgomp that has mapped each.
    by_host: BTreeMap<usize, (Arc<Object>, &'static Libgomp)>,
    /// By the address of each call that this device's observers know to be under way.
    calls: BTreeMap<usize, Unsettled>,
}

struct Block {
    size: usize,
    call: Arc<Call>,
}

/// What a call has done that has yet to show in the objects.
struct Unsettled {
    /// Keeps the key in use.
    _call: Arc<Call>,
    /// The libgomp that has allocated a block for it.
    allocator: Option<&'static Libgomp>,
    table: UploadedTable,
}

fn of_devices_in_use() -> impl Iterator<Item = &'static Mappings> {
    let in_use = device::all().iter().filter(|it| it.is_initialized());
    in_use.filter_map(Device::observer)
}

/// The program has made a call. A device that it has yet to initialise hears of that later.
pub fn begin_call(call: &Arc<Call>) {
    of_devices_in_use().for_each(|mappings| mappings.join(call));
}

/// The call has done all that it does, or has queued it. libgomp's locks must be free.
pub fn end_call(call: &Arc<Call>) {
    for mappings in of_devices_in_use() {
        mappings.end(call);
    }
}

impl Mappings {
    pub fn new(device: &'static Device) -> Self {
        let state = Mutex::default();
        Self { device, state }
    }

    /// The mapped object that holds this host address.
    pub fn object_at(&self, host: usize) -> Option<Arc<Object>> {
        Some(self.mapping_at(host)?.0)
    }

    fn mapping_at(&self, host: usize) -> Option<(Arc<Object>, &'static Libgomp)> {
        let state = self.state.lock();
        let (_, entry) = state.by_host.range(..=host).next_back()?;
        entry.0.on_host().contains(&host).then(|| entry.clone())
    }

    fn tell(&self, event: Mapping<'_>) {
        if mapping::is_followed() {
            let observers = self.device.observers().iter();
            observers.for_each(|observer| observer.follow(event));
        }
    }

    fn join(&self, call: &Arc<Call>) {
        let mut state = self.state.lock();
        if let Entry::Vacant(entry) = state.calls.entry(call.key()) {
            entry.insert(Unsettled {
                _call: Arc::clone(call),
                allocator: None,
                table: UploadedTable::default(),
            });
            drop(state);
            self.tell(Mapping::Began(call));
        }
    }

    fn end(&self, call: &Arc<Call>) {
        if !self.state.lock().calls.contains_key(&call.key()) {
            return;
        }
        self.settle(call, None);
        if mapping::is_followed() {
            self.release_unmapped(call);
        }
        self.state.lock().calls.remove(&call.key());
        self.tell(Mapping::Ended(call));
    }

    /// libgomp may end the process over a question about a device that another thread has finalised.
    fn address_of(&self, libgomp: &Libgomp, host: usize) -> Option<DeviceAddress> {
        let mapped_data = libgomp.mapped_data().filter(|_| !exit::is_exiting())?;
        mapped_data.address_of(host, self.device.number())
    }

    /// Finds the objects that `call` has mapped. `table` is that of its launch.
    fn settle(&self, call: &Arc<Call>, table: Option<Table<'_>>) {
        let (allocator, uploaded) = match self.state.lock().calls.get_mut(&call.key()) {
            Some(it) => (it.allocator.take(), std::mem::take(&mut it.table)),
            None => return,
        };
        let associates = call.action == Action::gcn_ext_associate;
        let Some(libgomp) = allocator.or_else(|| associates.then(Libgomp::caller)) else {
            return;
        };
        for (index, clause) in call.clauses.iter().enumerate() {
            let address = match (clause.role, table) {
                (Role::Private, Some(table)) if clause.size > 0 => uploaded.entry(table, index),
                _ if clause.is_mappable() => self.address_of(libgomp, clause.host),
                _ => None,
            };
            let is_new = |&it: &DeviceAddress| associates || self.is_allocated_by(call, it);
            if let Some(device) = address.filter(is_new) {
                let object = Object {
                    call: Arc::clone(call),
                    clause: index,
                    device,
                };
                self.add(&Arc::new(object), libgomp);
            }
        }
    }

    fn is_allocated_by(&self, call: &Arc<Call>, address: DeviceAddress) -> bool {
        let state = self.state.lock();
        let before = state.blocks.range(..=address.0).next_back();
        before.is_some_and(|(start, block)| {
            address.0 - start < block.size && Arc::ptr_eq(&block.call, call)
        })
    }

    fn add(&self, object: &Arc<Object>, libgomp: &'static Libgomp) {
        let (mut state, start) = (self.state.lock(), object.device.0);
        // A descriptor's pointer has an entry too, and two clauses may name the same data.
        let before = state.objects.range(..=start).next_back();
        if before.is_some_and(|(_, other)| other.on_device().contains(&start)) {
            return;
        }
        state.objects.insert(start, Arc::clone(object));
        if object.clause().role != Role::Private {
            let entry = (Arc::clone(object), libgomp);
            state.by_host.insert(object.clause().host, entry);
        }
        drop(state);
        self.tell(Mapping::Mapped(object));
    }

    fn release(&self, object: &Arc<Object>, by: Option<&Call>) {
        let mut state = self.state.lock();
        let (is_it, host) = (|it| Arc::ptr_eq(it, object), object.clause().host);
        let is_live = state.objects.get(&object.device.0).is_some_and(is_it);
        let is_mapped = state.by_host.get(&host).is_some_and(|(it, _)| is_it(it));
        if is_mapped {
            state.by_host.remove(&host);
        }
        if is_live {
            state.objects.remove(&object.device.0);
            drop(state);
            self.tell(Mapping::Released(object, by));
        }
    }

    /// An object's block lasts until the last of its objects has gone, and its queue has got there.
    fn release_unmapped(&self, call: &Call) {
        use Action::{gcn_ext_begin_data, gcn_ext_update};
        if matches!(call.action, gcn_ext_begin_data | gcn_ext_update) {
            return;
        }
        for clause in call.clauses.iter().filter(|it| it.role != Role::Private) {
            if let Some((object, libgomp)) = self.mapping_at(clause.host)
                && !exit::is_exiting()
                && self.address_of(libgomp, object.clause().host) != Some(object.device)
            {
                self.release(&object, Some(call));
            }
        }
    }

    fn free(&self, address: DeviceAddress) {
        let mut state = self.state.lock();
        let Some(block) = state.blocks.remove(&address.0) else {
            return;
        };
        let inside = state.objects.range(address.0..address.0 + block.size);
        let objects = Vec::from_iter(inside.map(|(_, object)| Arc::clone(object)));
        drop(state);
        let by = mapping::is_followed().then(current::call).flatten();
        objects
            .iter()
            .for_each(|object| self.release(object, by.as_deref()));
    }
}

impl Observer for Mappings {
    fn notice(&self, event: Lifecycle<'_>) {
        match event {
            Lifecycle::Unloaded(_) => mapping::forget_sites(),
            Lifecycle::Finalized => self.state.lock().calls.clear(),
            _ => {}
        }
    }

    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let followed = mapping::is_followed().then(current::call).flatten();
        followed.iter().for_each(|call| self.join(call));
        match *operation {
            Operation::Allocate { size } => {
                let (mappings, call) = (self, current::call_that_allocates(size)?);
                self.join(&call);
                return Some(Box::new(Allocation {
                    mappings,
                    call,
                    size,
                }));
            }
            Operation::Free { address } => self.free(address),
            Operation::Launch { table, .. } => {
                self.settle(&followed.or_else(current::call)?, Some(table));
            }
            Operation::Copy {
                to: Place::Device(to),
                from: Place::Host(from),
                size,
                ..
            } => {
                let call = followed?;
                let piece = table::piece(&call, from, size)?;
                let mut state = self.state.lock();
                state.calls.get_mut(&call.key())?.table.add(to, piece);
            }
            _ => {}
        }
        None
    }
}

struct Allocation {
    mappings: &'static Mappings,
    call: Arc<Call>,
    size: usize,
}

impl Watch for Allocation {
    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        let &Outcome::Allocated(DeviceAddress(start)) = outcome else {
            return;
        };
        let (call, size) = (self.call, self.size);
        let (libgomp, mut state) = (Libgomp::caller(), self.mappings.state.lock());
        if let Some(unsettled) = state.calls.get_mut(&call.key()) {
            unsettled.allocator = Some(libgomp);
        }
        state.blocks.insert(start, Block { size, call });
    }
}
