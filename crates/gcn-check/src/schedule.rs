//! The order in which the program has asked for operations, and what it has waited for.
//!
//! The host counts as one thread, since the checker cannot see what orders its real ones.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use rangemap::RangeMap;
use rustc_hash::FxHashMap;

use crate::event::{Action, Call, Queue};
use crate::operation::{Operation, Waits};

/// By an object's address and a page's number: what the host has there in place of what it sent.
pub type HostChanges = FxHashMap<(u64, usize), Box<[u8]>>;

/// How many more pages may be compared with the host's for queued launches.
///
/// It is not yet known which pages such a launch will read, so whole objects are compared. This keeps
/// that work in proportion to the kernels' own.
pub struct Allowance(usize);

impl Default for Allowance {
    fn default() -> Self {
        Self(1 << 14)
    }
}

impl Allowance {
    /// A launch has touched this many pages.
    pub fn earn(&mut self, pages: usize) {
        self.0 += 4 * pages + 16;
    }

    pub fn spend(&mut self, pages: usize) -> bool {
        self.0
            .checked_sub(pages)
            .map(|rest| self.0 = rest)
            .is_some()
    }
}

#[derive(Default)]
pub struct Schedule {
    last: u64,
    queues: BTreeMap<u64, QueueState>,
    /// Those whose effects the shadow does not show yet.
    unfinished: BTreeMap<u64, Arc<Operation>>,
    /// By the host's addresses: the latest of those that is a queued copy to them.
    downloads: RangeMap<u64, u64>,
    /// For queued launches, as it was when they were queued.
    pub host_changes: FxHashMap<u64, HostChanges>,
    pub allowance: Allowance,
    /// By block: uploads that have come before the news of its objects.
    pub early_uploads: FxHashMap<u64, Vec<Arc<Operation>>>,
}

#[derive(Default)]
struct QueueState {
    waits: Arc<Waits>,
    /// Those that the host has not waited for, oldest first.
    operations: VecDeque<Arc<Operation>>,
    /// How many of them have finished.
    finished: usize,
}

fn host_target(action: Action) -> Option<Range<u64>> {
    match action {
        Action::Download { to, .. } => to.span(),
        _ => None,
    }
}

impl Schedule {
    pub fn add(&mut self, queue: Queue, action: Action, call: Arc<Call>) -> Arc<Operation> {
        self.last += 1;
        let state = match queue {
            Queue::Host => None,
            Queue::Numbered(number) => Some(self.queues.entry(number).or_default()),
        };
        let operation = Arc::new(Operation {
            id: self.last,
            queue,
            action,
            call,
            waits: state
                .as_ref()
                .map(|it| Arc::clone(&it.waits))
                .unwrap_or_default(),
            retired_at: AtomicU64::new(u64::MAX),
            is_exempt: false.into(),
        });
        if let Some(state) = state {
            state.operations.push_back(Arc::clone(&operation));
            if let Some(target) = host_target(action) {
                self.downloads.insert(target, operation.id);
            }
        }
        self.unfinished.insert(operation.id, Arc::clone(&operation));
        operation
    }

    /// How many operations have been asked for.
    pub fn count(&self) -> u64 {
        self.last
    }

    pub fn unfinished(&self, id: u64) -> Option<Arc<Operation>> {
        self.unfinished.get(&id).cloned()
    }

    /// Whether a queued copy may be changing any of the host's bytes at these addresses.
    pub fn is_downloading(&self, host: &Range<u64>) -> bool {
        self.downloads.overlaps(host)
    }

    /// Whatever the host had waited for before this operation can race with none that is unfinished.
    pub fn horizon(&self) -> u64 {
        (self.unfinished.first_key_value()).map_or(self.last + 1, |(&id, _)| id)
    }

    /// Whether another operation may yet turn out to race with this one.
    pub fn has_company(&self, operation: &Operation) -> bool {
        operation.queue != Queue::Host || self.unfinished.keys().any(|&id| id != operation.id)
    }

    /// The unfinished operations that `operation` follows, oldest first. The caller finishes them.
    pub fn take_before(&mut self, operation: &Operation) -> Vec<Arc<Operation>> {
        let mut limits = Waits::clone(&operation.waits);
        if let Queue::Numbered(queue) = operation.queue {
            limits.insert(queue, operation.id - 1);
        }
        self.take_up_to(&limits)
    }

    pub fn take_up_to(&mut self, limits: &Waits) -> Vec<Arc<Operation>> {
        let mut taken = Vec::new();
        for (queue, &limit) in limits {
            let Some(state) = self.queues.get_mut(queue) else {
                continue;
            };
            while let Some(next) = state
                .operations
                .get(state.finished)
                .filter(|it| it.id <= limit)
            {
                // A kernel enters its own effects.
                let is_copy = !matches!(next.action, Action::Launch);
                taken.extend(self.unfinished.get(&next.id).filter(|_| is_copy).cloned());
                state.finished += 1;
            }
        }
        taken.sort_by_key(|operation| operation.id);
        taken
    }

    pub fn finish(&mut self, operation: &Operation) {
        self.unfinished.remove(&operation.id);
        self.host_changes.remove(&operation.id);
        if let Some(target) = host_target(operation.action) {
            let own = (self.downloads.overlapping(target)).filter(|(_, id)| **id == operation.id);
            for range in Vec::from_iter(own.map(|(range, _)| range.clone())) {
                self.downloads.remove(range);
            }
        }
        if operation.queue == Queue::Host {
            operation.retired_at.store(self.last + 1, SeqCst);
        }
    }

    /// All that a wait for `queue` covers.
    pub fn covered(&self, queue: u64, waiter: Queue) -> Waits {
        let Some(state) = self.queues.get(&queue) else {
            return Waits::new();
        };
        let mut limits = Waits::clone(&state.waits);
        limits.insert(queue, self.last);
        // What has not ended when the host has waited was added meanwhile, by another thread.
        let is_late = |it: &&Arc<Operation>| {
            self.unfinished.contains_key(&it.id) && !matches!(it.action, Action::Release { .. })
        };
        for (queue, limit) in limits.iter_mut().filter(|_| waiter == Queue::Host) {
            let late = self
                .queues
                .get(queue)
                .and_then(|it| it.operations.iter().find(is_late));
            *limit = late.map_or(*limit, |late| (late.id - 1).min(*limit));
        }
        limits
    }

    /// Makes the later operations of `waiter` follow `limits`.
    pub fn order(&mut self, waiter: u64, limits: &Waits) {
        let waits = Arc::make_mut(&mut self.queues.entry(waiter).or_default().waits);
        for (&queue, &limit) in limits {
            let known = waits.entry(queue).or_default();
            *known = limit.max(*known);
        }
    }

    /// Notes that the host has waited for a queue and so for `limits`, which have all been taken.
    pub fn retire(&mut self, awaited: u64, limits: &Waits) {
        for (queue, &limit) in limits {
            let Some(state) = self.queues.get_mut(queue) else {
                continue;
            };
            while let Some(oldest) = state.operations.front().filter(|it| it.id <= limit) {
                oldest.retired_at.fetch_min(self.last + 1, SeqCst);
                state.operations.pop_front();
                state.finished -= 1;
            }
            // Two threads' operations may be numbered in one order, and queued in the other.
            let rest = state.operations.iter().filter(|_| *queue == awaited);
            for ended in rest.filter(|it| !self.unfinished.contains_key(&it.id)) {
                ended.retired_at.fetch_min(self.last + 1, SeqCst);
            }
            if state.operations.is_empty() && state.waits.is_empty() {
                self.queues.remove(queue);
            }
        }
    }
}
