//! Tells a checker of the program's constructs, objects, copies and waits.
//!
//! A checker is a library in the process that watches kernels by means of its own. For its sake
//! objects get gaps between them, and freed blocks are not used again at once.

mod abi;
mod call;
mod spacing;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::Relaxed};

use gcn_runtime::{DeviceAddress, Launch};
use parking_lot::Mutex;

use crate::device::Device;
use crate::mapping::{self, Call, current};
use crate::observe::{
    Mapping, Observer, Operation, Order, Outcome, Place, Planes, Table, Track, Watch,
};
use abi::{Action, HOST, Storage};
use call::Checked;

/// Each `nowait` region is a queue of its own, with a number from here on.
const FIRST_NOWAIT: u64 = 1 << 33;

static TABLE: OnceLock<Option<&'static abi::Table>> = OnceLock::new();

/// Looks for a checker, and returns whether there is one.
pub fn find() -> bool {
    TABLE.get_or_init(abi::Table::find).is_some()
}

fn table() -> Option<&'static abi::Table> {
    TABLE.get().copied().flatten()
}

/// This thread is about to make a call. Returns the kinds that libgomp is to get for its clauses.
pub fn enter(call: Option<&Call>) -> Option<&[AtomicU16]> {
    let table = table()?;
    let checked = call.map(|call| Checked::of(table, call));
    table.enter(checked.map(|it| &it.handle));
    checked.map(|it| &*it.kinds)
}

pub fn leave() {
    table().into_iter().for_each(|table| (table.leave)());
}

fn number_of(queue: u32) -> u64 {
    u64::from(queue) + 1
}

pub struct Checker {
    table: &'static abi::Table,
    /// By their starts: each block's size, and whether it is one object.
    blocks: Mutex<BTreeMap<usize, (usize, bool)>>,
}

impl Checker {
    pub fn if_wanted(device: &Device) -> Option<Self> {
        let table = table()?;
        device.isolate_blocks(spacing::gap);
        device.gpu().stop_pinning();
        Some(Self {
            table,
            blocks: Mutex::default(),
        })
    }

    fn checked<'a>(&self, call: Option<&'a Call>) -> Option<&'a Checked> {
        call.map(|call| Checked::of(self.table, call))
    }

    fn ask(&self, call: Option<&Call>, operation: &abi::Operation) -> u64 {
        let checked = self.checked(call);
        if let Some(checked) = checked.filter(|_| operation.queue != HOST) {
            checked.queue.store(operation.queue, Relaxed);
        }
        self.table.begin(checked.map(|it| &it.handle), operation)
    }

    fn release(&self, call: Option<&Call>, start: usize, size: usize) {
        let queue = self.checked(call).map(|it| it.queue.load(Relaxed));
        let queue = queue.filter(|&queue| queue < FIRST_NOWAIT).unwrap_or(HOST);
        let operation = abi::Operation {
            action: Action::Release,
            // A queue has got to its callback before the call that queued that has returned.
            is_exempt: call.is_none(),
            queue,
            to: start,
            size,
            ..abi::Operation::default()
        };
        self.ask(call, &operation);
    }

    fn free(&self, call: Option<&Call>, start: usize) {
        let block = self.blocks.lock().get(&start).copied();
        if let Some((size, true)) = block {
            self.release(call, start, size);
        }
    }

    fn launch(&self, call: Option<&Call>, table: Table<'_>, queue: u64, is_exempt: bool) -> u64 {
        if let (Some(call), Table::OnDevice(DeviceAddress(start @ 1..))) = (call, table)
            && let Some(checked) = self.checked(Some(call)).filter(|it| it.is_plain)
        {
            let size = call.clauses.len() * size_of::<usize>();
            self.add_plain(checked, start, size, Storage::Internal);
        }
        let operation = abi::Operation {
            is_exempt,
            queue,
            ..abi::Operation::default()
        };
        self.ask(call, &operation)
    }

    /// Reports an object that stands for nothing on the host.
    fn add_plain(&self, call: &Checked, device: usize, size: usize, storage: Storage) {
        let object = abi::Object {
            device,
            host: 0,
            size,
            name: None,
            clause: None,
            storage,
            is_filled: matches!(storage, Storage::Internal),
        };
        self.table.map(&call.handle, &object);
    }

    fn copy(
        &self,
        call: Option<&Call>,
        whole: abi::Operation,
        rectangle: Option<&dyn Planes>,
    ) -> Vec<u64> {
        let Some(rectangle) = rectangle else {
            return vec![self.ask(call, &abi::Operation { rows: 1, ..whole })];
        };
        let shape = rectangle.shape();
        let planes = rectangle
            .all()
            .into_iter()
            .map(|[to, from]| abi::Operation {
                to: to.start.0,
                from: from.start.0,
                size: shape.width,
                rows: shape.rows,
                to_pitch: to.pitch,
                from_pitch: from.pitch,
                ..whole
            });
        planes.map(|plane| self.ask(call, &plane)).collect()
    }

    /// The extension library waits for some `async` constructs, on which no program may rely.
    fn is_own_wait(&self, queue: u32) -> bool {
        let call = current::call().filter(|it| it.action == mapping::Action::gcn_ext_compute);
        let checked = self.checked(call.as_deref());
        checked.is_some_and(|it| it.queue.load(Relaxed) == number_of(queue))
    }

    /// libgomp ends the task of a `nowait` region at a point where the program may rely on it.
    fn retire_nowait(&self, call: &Call) {
        let queue = Checked::of(self.table, call).queue.load(Relaxed);
        if queue >= FIRST_NOWAIT {
            (self.table.wait)(HOST, queue);
        }
    }
}

fn queue_of(track: Track) -> u64 {
    static NEXT_NOWAIT: AtomicU64 = AtomicU64::new(FIRST_NOWAIT);
    match track {
        Track::Caller => HOST,
        Track::Queue(serial) => number_of(serial),
        Track::Nowait => NEXT_NOWAIT.fetch_add(1, Relaxed),
    }
}

impl Observer for Checker {
    fn reclaim(&self, DeviceAddress(start): DeviceAddress) {
        let block = self.blocks.lock().remove(&start);
        block
            .into_iter()
            .for_each(|(size, _)| (self.table.deallocate)(start - spacing::gap(size)));
    }

    fn follow(&'static self, event: Mapping<'_>) {
        match event {
            Mapping::Mapped(object) if call::is_checked(self.table, object) => {
                call::map(self.table, object)
            }
            Mapping::Released(object, by) if call::is_checked(self.table, object) => {
                self.release(by, object.device.0, object.clause().size);
            }
            Mapping::Ended(call) => self.retire_nowait(call),
            _ => {}
        }
    }

    fn order(&self, event: Order) {
        match event {
            Order::Awaited(queue) if self.is_own_wait(queue) => {}
            Order::Awaited(queue) => (self.table.wait)(HOST, number_of(queue)),
            Order::Follows { waiter, queue } => {
                (self.table.wait)(number_of(waiter), number_of(queue))
            }
            Order::Callback(queue) => {
                let call = current::call();
                self.checked(call.as_deref())
                    .iter()
                    .for_each(|it| it.queue.store(number_of(queue), Relaxed));
            }
            Order::Task => current::call()
                .iter()
                .for_each(|call| self.retire_nowait(call)),
        }
    }

    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let call = current::call();
        let span = |action, to: usize, from: usize, size| abi::Operation {
            action,
            to,
            from,
            size,
            ..abi::Operation::default()
        };
        let ids = match *operation {
            Operation::Allocate { size } => {
                return Some(Box::new(Allocation {
                    checker: self,
                    call,
                    size,
                }));
            }
            Operation::Free { address } => {
                self.free(call.as_deref(), address.0);
                return None;
            }
            Operation::Copy {
                to,
                from,
                size,
                rectangle,
                track,
            } => {
                let whole = match (to, from) {
                    (Place::Device(to), Place::Host(from)) => {
                        span(Action::Upload, to.0, from, size)
                    }
                    (Place::Host(to), Place::Device(from)) => {
                        span(Action::Download, to, from.0, size)
                    }
                    (Place::Device(to), Place::Device(from)) => {
                        span(Action::Copy, to.0, from.0, size)
                    }
                    (Place::Host(_), Place::Host(_)) => return None,
                };
                let queue = queue_of(track);
                self.copy(
                    call.as_deref(),
                    abi::Operation { queue, ..whole },
                    rectangle,
                )
            }
            Operation::PeerCopy { rectangle, .. } => self.copy(
                call.as_deref(),
                span(Action::Copy, 0, 0, 0),
                Some(rectangle),
            ),
            Operation::Fill { start, size } => {
                self.copy(call.as_deref(), span(Action::Fill, start.0, 0, size), None)
            }
            Operation::Launch {
                table,
                track,
                keeps_order,
                ..
            } => {
                vec![self.launch(call.as_deref(), table, queue_of(track), keeps_order)]
            }
        };
        Some(Box::new(Operations {
            table: self.table,
            ids,
        }))
    }
}

struct Allocation {
    checker: &'static Checker,
    call: Option<std::sync::Arc<Call>>,
    size: usize,
}

impl Watch for Allocation {
    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        let (&Outcome::Allocated(DeviceAddress(start)), checker) = (outcome, self.checker) else {
            return;
        };
        let raw = self
            .call
            .as_deref()
            .filter(|it| it.action == mapping::Action::gcn_ext_raw);
        checker
            .blocks
            .lock()
            .insert(start, (self.size, raw.is_some()));
        let gap = spacing::gap(self.size);
        (checker.table.allocate)(start - gap, self.size + 2 * gap);
        if let Some(call) = checker.checked(raw) {
            checker.add_plain(call, start, self.size, Storage::Allocated);
        }
    }
}

/// What one of our operations is to the checker. They end when this is dropped, done or not.
struct Operations {
    table: &'static abi::Table,
    ids: Vec<u64>,
}

impl Watch for Operations {
    fn label(&self) -> Option<usize> {
        self.ids.first().and_then(|&id| id.try_into().ok())
    }

    fn starting(&mut self, launch: Option<&Launch>) {
        if launch.is_none() {
            self.ids.iter().for_each(|&id| (self.table.start)(id));
        }
    }

    fn end(self: Box<Self>, _: &Outcome<'_>) {}
}

impl Drop for Operations {
    fn drop(&mut self) {
        self.ids.iter().for_each(|&id| (self.table.end)(id));
    }
}
