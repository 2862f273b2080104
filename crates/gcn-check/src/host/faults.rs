//! The host's own accesses, which the checker sees only when they fault.

use std::time::Duration;

use check_findings::{Kind, Party};
use parking_lot::MutexGuard;

use crate::checker::Checker;
use crate::event::{Action, Call};
use crate::guards::Guards;
use crate::journal::{Report, error};
use crate::operation::Operation;
use crate::program::frame_of;
use crate::shadow::Zone;
use crate::wording::Dialect;

/// A kernel before the copy may be waiting for the host.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

impl Checker {
    /// Judges the calling thread's access at `pc`, or else that of a system call that it is about to
    /// make. Returns whether it can be tried again.
    pub fn host_fault(&self, address: u64, is_write: bool, pc: Option<u64>) -> bool {
        let party = || Party {
            action: format!("{} on the host", if is_write { "write" } else { "read" }),
            lane: None,
            stack: self.host.backtrace(pc).into_iter().map(frame_of).collect(),
        };
        let mut guards = self.guards.lock();
        if let Some(guard) = guards.at(address) {
            if !std::mem::replace(&mut guard.has_caught, true) {
                self.report_early_use(&guard.download, party(), address);
                guards.adjust(&*self.host);
            }
            return true;
        }
        if guards.excuses(address) {
            return true;
        }
        drop(guards);
        if let Some(Zone::Object(object)) = self.map.read().at(address) {
            self.journal.note(error(Kind::NotMapped), pc, || {
                let access = party();
                Report {
                    message: format!(
                        "{} of {}, which is device memory",
                        access.action,
                        object.byte(address)
                    ),
                    access,
                    other: None,
                    object: object.describe(address),
                    fix: "use this address only in a region, or copy the data to the host"
                        .to_owned(),
                }
            });
            self.journal.flush();
        }
        false
    }

    /// The download with this number has been done.
    pub(super) fn judge_guard(&self, download: u64, brings_news: bool) {
        if let Some(guard) = self.guards.lock().of(download) {
            guard.brings_news = Some(brings_news);
        }
    }

    /// Holds the host back until it is known whether it may read what `call` copies to it.
    pub(super) fn await_guards(&self, guards: &mut MutexGuard<'_, Guards>, call: &Call) {
        let is_pending = |guards: &mut Guards| !guards.has_given_up && guards.is_pending(call);
        let wait = self.copied.wait_while_for(guards, is_pending, LONGEST_WAIT);
        guards.has_given_up |= wait.timed_out();
    }

    fn report_early_use(&self, download: &Operation, access: Party, address: u64) {
        let Action::Download { to, from } = download.action else {
            return;
        };
        let (call, address) = (&download.call, from.start + (address - to.start));
        let object = match self.map.read().at(address) {
            Some(Zone::Object(object)) => Some(object.clone()),
            _ => None,
        };
        self.journal
            .note(error(Kind::Race), (access.location(), &call.place), || {
                let what = object
                    .as_ref()
                    .map_or("a buffer".to_owned(), |it| it.noun(address));
                Report {
                    message: format!(
                        "{} of {what}, with no wait for the queued copy into it",
                        access.action
                    ),
                    access: access.clone(),
                    other: Some(download.party()),
                    object: object.and_then(|it| it.describe(address)),
                    fix: format!(
                        "add {} before the host uses it",
                        Dialect::of(call.is_openacc()).wait
                    ),
                }
            });
    }
}
