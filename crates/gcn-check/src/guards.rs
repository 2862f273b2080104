//! Host pages that a queued copy is to write, and that fault until the host has waited for it.
//!
//! Only pages that lie wholly within the copy are guarded. A system call that is given a guarded
//! page fails, which a valid program must never see.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use check_findings::Party;

use crate::machine::Host;
use crate::operation::Operation;
use crate::shadow::PAGE;

/// Each costs two system calls for every construct.
const MOST_GUARDS: usize = 8;

#[derive(Default)]
pub struct Guards {
    list: VecDeque<Guard>,
    /// How many threads are in the runtime, which may look at any buffer.
    calls: usize,
    /// The host's side of each copy that is being made, by its operation.
    copies: Vec<(u64, Range<u64>)>,
}

pub struct Guard {
    pub download: Arc<Operation>,
    pages: Range<u64>,
    is_armed: bool,
    /// Whether the copy has changed the host's data, once that is known.
    pub brings_news: Option<bool>,
    /// The first access that it has caught, its address, and whether it was a write.
    pub caught: Option<(Party, u64, bool)>,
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
                is_armed: false,
                brings_news: None,
                caught: None,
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
        let is_awaited = |guard: &Guard| guard.download.retired_at.load(SeqCst) != u64::MAX;
        for guard in &mut self.list {
            let is_in_use =
                self.calls > 0 || self.copies.iter().any(|it| overlap(&it.1, &guard.pages));
            let is_wanted = !is_in_use && !is_awaited(guard) && guard.caught.is_none();
            if std::mem::replace(&mut guard.is_armed, is_wanted) != is_wanted {
                host.protect(guard.pages.clone(), is_wanted);
            }
        }
        self.list.retain(|guard| !is_awaited(guard));
    }

    pub fn at(&mut self, address: u64) -> Option<&mut Guard> {
        self.list.iter_mut().find(|it| it.pages.contains(&address))
    }

    pub fn of(&mut self, download: u64) -> Option<&mut Guard> {
        self.list.iter_mut().find(|it| it.download.id == download)
    }
}
