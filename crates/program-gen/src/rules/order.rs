//! Which operations happen before which.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use crate::model::{Dependence, Mode, Queue, Timing};

/// A set of operations. All that a host thread does between a fork and a join counts as one.
pub type Operations = FixedBitSet;

/// An operation, and all that is complete when it starts.
#[derive(Clone, Default)]
pub struct Actor {
    pub id: usize,
    /// It includes the operation itself, whose own steps are in order.
    pub after: Operations,
}

/// The operations that have used one thing.
#[derive(Clone, Default)]
pub struct History {
    writers: Operations,
    users: Operations,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl History {
    /// The earlier operations that must precede such an access.
    fn conflicts(&self, access: Access) -> &Operations {
        match access {
            Access::Read => &self.writers,
            Access::Write => &self.users,
        }
    }

    fn add(&mut self, operations: &Operations, access: Access) {
        self.users.union_with(operations);
        if access == Access::Write {
            self.writers.union_with(operations);
        }
    }

    /// Records an access, or returns an operation that races with it.
    pub fn access(&mut self, actor: &Actor, access: Access) -> Result<(), usize> {
        if let Some(other) = self.conflicts(access).difference(&actor.after).next_back() {
            return Err(other);
        }
        self.add(&Operations::from_iter([actor.id]), access);
        Ok(())
    }
}

/// What one host thread has started, and what it knows to be complete.
#[derive(Clone)]
pub struct Thread {
    pub host: Actor,
    /// The last operation of each queue, and all before it.
    queues: BTreeMap<Queue, Operations>,
    /// The tasks with a dependence on each object, and all before them.
    dependences: BTreeMap<usize, History>,
    started: Operations,
}

impl Thread {
    /// A thread that starts when `after` is complete.
    pub fn new(id: usize, mut after: Operations) -> Self {
        after.grow_and_insert(id);
        Self {
            host: Actor { id, after },
            queues: BTreeMap::new(),
            dependences: BTreeMap::new(),
            started: Operations::new(),
        }
    }

    /// The operations that `timing` names or implies, and that may not be complete yet.
    pub fn predecessors(&self, timing: &Timing) -> Operations {
        let queued_on = |queue| self.queues.get(&queue);
        let mut found = Operations::new();
        if let Mode::Queued(queue) = timing.mode {
            found.extend(queued_on(queue).into_iter().flat_map(Operations::ones));
        }
        for dependence in &timing.after {
            let earlier = match dependence {
                Dependence::Queue(queue) => queued_on(Queue::Numbered(*queue)),
                _ => task_dependence(dependence)
                    .and_then(|(id, access)| Some(self.dependences.get(&id)?.conflicts(access))),
            };
            found.extend(earlier.into_iter().flat_map(Operations::ones));
        }
        found.difference_with(&self.host.after);
        found
    }

    /// Starts operation `id`. A synchronous one becomes part of the thread's own work.
    pub fn start(&mut self, id: usize, timing: &Timing) -> Actor {
        let mut after = self.predecessors(timing);
        after.union_with(&self.host.after);
        if timing.mode == Mode::Synchronous {
            self.host.after = after;
            return self.host.clone();
        }
        after.grow_and_insert(id);
        self.started.grow_and_insert(id);
        if let Mode::Queued(queue) = timing.mode {
            self.queues.insert(queue, after.clone());
        }
        for (object, access) in timing.after.iter().filter_map(task_dependence) {
            let tasks = self.dependences.entry(object).or_default();
            tasks.add(&after, access);
        }
        Actor { id, after }
    }

    pub fn wait_for_all(&mut self) {
        self.host.after.union_with(&self.started);
    }

    /// The latest operation that may still be running.
    pub fn pending(&self) -> Option<usize> {
        self.started.difference(&self.host.after).next_back()
    }
}

fn task_dependence(dependence: &Dependence) -> Option<(usize, Access)> {
    match dependence {
        Dependence::Queue(_) => None,
        Dependence::In(object) => Some((object.id, Access::Read)),
        Dependence::Out(object) | Dependence::InOut(object) => Some((object.id, Access::Write)),
    }
}
