//! Those who access memory.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::gpu::Gpu;

#[derive(Debug, PartialEq, Eq)]
pub enum Actor {
    Kernel(String),
    Engine,
    Host,
}

/// One kernel, one copy, or the host's writes that one GPU has missed.
#[derive(Debug)]
pub struct Party {
    pub actor: Actor,
    pub gpu: Gpu,
    queue: u32,
    /// Its start and end, in an order of all such events.
    started: u64,
    ended: AtomicU64,
}

static EVENTS: AtomicU64 = AtomicU64::new(0);

impl Party {
    pub fn start(actor: Actor, gpu: Gpu, queue: u32) -> Self {
        Self {
            actor,
            gpu,
            queue,
            started: EVENTS.fetch_add(1, SeqCst),
            ended: AtomicU64::new(u64::MAX),
        }
    }

    pub fn end(&self) {
        self.ended.store(EVENTS.fetch_add(1, SeqCst), SeqCst);
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(SeqCst) != u64::MAX
    }

    pub fn ended_before(&self, other: &Self) -> bool {
        self.ended.load(SeqCst) < other.started
    }

    /// Whether its accesses go through its GPU's caches.
    pub fn is_kernel(&self) -> bool {
        matches!(self.actor, Actor::Kernel(_))
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.actor {
            Actor::Kernel(name) => write!(f, "kernel {name:.100}"),
            Actor::Engine => f.write_str("a copy engine"),
            Actor::Host => return f.write_str("the host"),
        }?;
        write!(f, " ({}, queue {})", self.gpu, self.queue)
    }
}
