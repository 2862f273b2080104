//! Host pages that a queued copy is to write, and that fault until the host has waited for it.
//!
//! A system call fails on a guarded page, which a valid program must never see. So only pages that
//! lie wholly within the copy are guarded. And since GCC copies an array back even if the region only
//! reads it, they can be read unless the copy turns out to change them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crate::event::Call;
use crate::machine::{Host, Protection};
use crate::operation::Operation;
use crate::shadow::PAGE;

/// Each costs two system calls for every construct.
pub const MOST_GUARDS: usize = 8;
/// Each thread can have one on its way. One that comes back more often is the program's own.
const MOST_LATE_FAULTS: u32 = 256;

#[derive(Default)]
pub struct Guards {
    list: VecDeque<Guard>,
    /// The pages of the latest that are gone, each with how many faults it still excuses.
    lifted: VecDeque<(Range<u64>, u32)>,
    /// How many threads are in the runtime, which may look at any buffer.
    calls: usize,
    /// The host's side of each copy that is being made, by its operation.
    copies: Vec<(u64, Range<u64>)>,
    /// Whether the host has once given up waiting for a guarded copy.
    pub has_given_up: bool,
}

pub struct Guard {
    pub download: Arc<Operation>,
    pages: Range<u64>,
    protection: Protection,
    /// Whether the copy has changed the host's data, once that is known.
    pub brings_news: Option<bool>,
    pub has_caught: bool,
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Guards {
    pub fn add(&mut self, host: &dyn Host, download: &Arc<Operation>, target: Range<u64>) {
        let page = PAGE as u64;
        let pages = target.start.next_multiple_of(page)..target.end / page * page;
        // Lifting one of two guards would lift the other.
        let is_free = !self.list.iter().any(|it| overlap(&it.pages, &pages));
        if !pages.is_empty() && is_free && self.list.len() < MOST_GUARDS && host.can_protect(&pages)
        {
            self.list.push_back(Guard {
                download: Arc::clone(download),
                pages,
                protection: Protection::None,
                brings_news: None,
                has_caught: false,
            });
            self.adjust(host);
        }
    }

    pub fn enter_call(&mut self, host: &dyn Host) {
        self.calls += 1;
        self.adjust(host);
    }

    pub fn leave_call(&mut self, host: &dyn Host) {
        self.calls = self.calls.saturating_sub(1);
        self.adjust(host);
    }

    pub fn start_copy(&mut self, host: &dyn Host, operation: u64, buffer: Range<u64>) {
        self.copies.push((operation, buffer));
        self.adjust(host);
    }

    pub fn end_copy(&mut self, host: &dyn Host, operation: u64) {
        self.copies.retain(|(id, _)| *id != operation);
        self.adjust(host);
    }

    /// Arms the guards that should be armed, and lifts the others for good or for now.
    pub fn adjust(&mut self, host: &dyn Host) {
        for mut guard in std::mem::take(&mut self.list) {
            // Another thread's wait may change this at any time, so it is read once.
            let is_awaited = guard.download.retired_at.load(SeqCst) != u64::MAX;
            let is_in_use =
                self.calls > 0 || self.copies.iter().any(|it| overlap(&it.1, &guard.pages));
            let wanted = match guard.brings_news {
                _ if is_in_use || is_awaited || guard.has_caught => Protection::None,
                Some(true) => Protection::All,
                _ => Protection::Writes,
            };
            if std::mem::replace(&mut guard.protection, wanted) != wanted {
                host.protect(guard.pages.clone(), wanted);
            }
            if is_awaited {
                self.lifted.truncate(MOST_GUARDS - 1);
                self.lifted.push_front((guard.pages, MOST_LATE_FAULTS));
            } else {
                self.list.push_back(guard);
            }
        }
    }

    /// Whether a fault may have been on a guard that has been lifted since.
    pub fn excuses(&mut self, address: u64) -> bool {
        let mut lifted = self.lifted.iter_mut();
        let guard = lifted.find(|(pages, faults)| pages.contains(&address) && *faults > 0);
        guard.map(|(_, faults)| *faults -= 1).is_some()
    }

    /// Whether `call` has queued a guarded copy that has yet to be made.
    pub fn is_pending(&self, call: &Call) -> bool {
        let mut own = self.list.iter().filter(|it| it.download.call.id == call.id);
        own.any(|it| {
            it.brings_news.is_none() || self.copies.iter().any(|(id, _)| *id == it.download.id)
        })
    }

    pub fn at(&mut self, address: u64) -> Option<&mut Guard> {
        self.list.iter_mut().find(|it| it.pages.contains(&address))
    }

    pub fn of(&mut self, download: u64) -> Option<&mut Guard> {
        self.list.iter_mut().find(|it| it.download.id == download)
    }
}
