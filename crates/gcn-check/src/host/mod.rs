//! The offload runtime's side: objects, operations and waits.

mod exit;
mod faults;
mod holes;
mod originals;
mod results;
mod transfer;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crate::checker::Checker;
use crate::event::{Action, Call, Mapping, Queue};
use crate::operation::Operation;
use crate::schedule::{HostChanges, Schedule};
use crate::shadow::Object;

impl Checker {
    /// The runtime has allocated a block, or taken one from its cache.
    pub fn allocate(&self, block: Range<u64>) {
        self.map.write().add_block(block);
    }

    /// The block at `start` may now be put to any use.
    pub fn deallocate(&self, start: u64) {
        self.schedule.lock().early_uploads.remove(&start);
        self.map.write().remove_block(start);
    }

    pub fn map(&self, mapping: Mapping, call: Arc<Call>) {
        let schedule = self.schedule.lock();
        let object = Object::mapped(mapping, call, schedule.count());
        let block = {
            let mut map = self.map.write();
            // Nothing would ever say that other memory has gone.
            let Some(block) = map.block_at(object.start()).filter(|_| object.size() > 0) else {
                return;
            };
            map.add_object(Arc::clone(&object));
            block
        };
        if object.mapping.is_filled && object.storage().mirrors_host() {
            self.remember_upload(&schedule, &object, &object.mapping.device, true);
        }
        let early = schedule.early_uploads.get(&block.start);
        for upload in early.into_iter().flatten() {
            self.replay_upload(&schedule, upload, &object);
        }
    }

    /// The program has asked for an operation. Returns its number.
    ///
    /// One that `is_exempt` has an order with others that the runtime cannot state.
    pub fn begin(&self, action: Action, queue: Queue, call: Arc<Call>, is_exempt: bool) -> u64 {
        let mut schedule = self.schedule.lock();
        let operation = schedule.add(queue, action, call);
        operation.is_exempt.store(is_exempt, SeqCst);
        self.examine(&schedule, &operation);
        match (action, queue) {
            (Action::Launch, Queue::Numbered(_)) => {
                let changes = self.host_changes(&mut schedule, &operation.call);
                schedule.host_changes.insert(operation.id, changes);
            }
            (Action::Download { to, .. }, Queue::Numbered(_)) => {
                if let Some(target) = to.each().next() {
                    self.guards.lock().add(&*self.host, &operation, target);
                }
            }
            (Action::Launch | Action::Download { .. }, _) | (_, Queue::Numbered(_)) => {}
            // The runtime may hold it back, but then makes sure that no one can tell.
            (_, Queue::Host) => self.finish(&mut schedule, &operation),
        }
        operation.id
    }

    /// A queued copy is about to be made.
    pub fn start(&self, id: u64) {
        let action = self.schedule.lock().unfinished(id).map(|it| it.action);
        if let Some(Action::Upload { from: rows, .. } | Action::Download { to: rows, .. }) = action
            && let Some(buffer) = rows.each().next()
        {
            self.guards.lock().start_copy(&*self.host, id, buffer);
        }
    }

    /// An operation has been done, or given up. A copy into a new block may be done before its turn.
    pub fn end(&self, id: u64) {
        let mut schedule = self.schedule.lock();
        if let Some(operation) = schedule.unfinished(id) {
            self.finish(&mut schedule, &operation);
        }
        self.guards.lock().end_copy(&*self.host, id);
        self.copied.notify_all();
    }

    /// Says that `waiter` goes on only after what `queue` has been given.
    /// The host says so when it has waited, and a queue when it is told to.
    pub fn wait(&self, waiter: Queue, queue: u64) {
        let mut schedule = self.schedule.lock();
        let limits = schedule.covered(queue, waiter);
        match waiter {
            Queue::Numbered(waiter) => schedule.order(waiter, &limits),
            Queue::Host => {
                for operation in schedule.take_up_to(&limits) {
                    self.finish(&mut schedule, &operation);
                }
                schedule.retire(queue, &limits);
                self.guards.lock().adjust(&*self.host);
            }
        }
    }

    /// A thread has called the runtime.
    pub fn enter(&self) {
        self.guards.lock().enter_call(&*self.host);
    }

    pub fn leave(&self, call: &Call) {
        call.has_returned.store(true, SeqCst);
        let mut guards = self.guards.lock();
        self.await_guards(&mut guards, call);
        guards.leave_call(&*self.host);
    }

    /// For a kernel that starts. The runtime may report the end of a copy later, and that of a
    /// release never.
    pub(crate) fn finish_before(&self, schedule: &mut Schedule, operation: &Operation) {
        for earlier in schedule.take_before(operation) {
            self.finish(schedule, &earlier);
        }
    }

    fn finish(&self, schedule: &mut Schedule, operation: &Arc<Operation>) {
        self.apply(schedule, operation);
        schedule.finish(operation);
    }

    /// How the host's data now differs from what was sent, in the objects that `call` names.
    fn host_changes(&self, schedule: &mut Schedule, call: &Call) -> HostChanges {
        let mut changes = HostChanges::default();
        // libgomp has deferred the region, and the host may since have gone on to its next values.
        if call.has_returned.load(SeqCst) {
            return changes;
        }
        let map = self.map.read();
        let named = call
            .clauses
            .iter()
            .flat_map(|it| map.mirrors_of(it.host.start));
        for object in named.filter(|it| !it.is_made_by(call)) {
            // While a copy to the host is pending, a change there may be that copy's.
            if schedule.is_downloading(&object.host())
                || !schedule.allowance.spend(object.page_count())
            {
                continue;
            }
            for (number, page) in object.pages() {
                let changed = self.changed_host(object, number, &page.lock());
                changes.extend(changed.map(|bytes| ((object.start(), number), bytes)));
            }
        }
        changes
    }
}
