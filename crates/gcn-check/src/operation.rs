//! A launch, copy or release, and what is known to come before it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use check_findings::Party;

use crate::event::{Action, Call, Queue};

/// For each queue, the last of its operations that has been waited for.
pub type Waits = BTreeMap<u64, u64>;

pub struct Operation {
    /// Operations are numbered as the program asks for them, from one.
    pub id: u64,
    pub queue: Queue,
    pub action: Action,
    pub call: Arc<Call>,
    /// What its queue had waited for when it was added.
    pub waits: Arc<Waits>,
    /// The first operation that was asked for after the host had waited for this one.
    pub retired_at: AtomicU64,
    /// It has an order with others that the checker does not see.
    pub is_exempt: AtomicBool,
}

impl Operation {
    pub fn precedes(&self, later: &Self) -> bool {
        let by_queue = match self.queue {
            Queue::Host => false,
            Queue::Numbered(queue) => {
                self.queue == later.queue || later.waits.get(&queue) >= Some(&self.id)
            }
        };
        self.id < later.id && (by_queue || self.retired_at.load(SeqCst) <= later.id)
    }

    pub fn may_race_with(&self, other: &Self) -> bool {
        let is_exempt = self.is_exempt.load(SeqCst) || other.is_exempt.load(SeqCst);
        !is_exempt && self.id != other.id && !self.precedes(other) && !other.precedes(self)
    }

    pub fn party(&self) -> Party {
        self.call.party(match self.action {
            Action::Launch => "launch",
            Action::Upload { .. } => "copy to the device",
            Action::Download { .. } => "copy to the host",
            Action::Copy { .. } => "copy",
            Action::Fill(_) => "fill",
            Action::Release { .. } => "release",
        })
    }
}

impl Call {
    pub(crate) fn party(&self, action: &str) -> Party {
        Party {
            action: match self.construct.as_str() {
                "" => action.to_owned(),
                construct => format!("{action} by {construct}"),
            },
            lane: None,
            stack: vec![self.place.clone()],
        }
    }
}
