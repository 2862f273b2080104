//! The host's own accesses, which the checker sees only when they fault.

use check_findings::{Kind, Party};

use crate::checker::Checker;
use crate::event::Action;
use crate::guards::Guard;
use crate::journal::{Report, error};
use crate::program::frame_of;
use crate::shadow::Zone;
use crate::wording::Dialect;

impl Checker {
    /// Judges the calling thread's access at `pc`. Returns whether it can be tried again.
    pub fn host_fault(&self, address: u64, is_write: bool, pc: u64) -> bool {
        let party = || Party {
            action: format!("{} on the host", if is_write { "write" } else { "read" }),
            lane: None,
            stack: self.host.backtrace(pc).into_iter().map(frame_of).collect(),
        };
        let mut guards = self.guards.lock();
        if let Some(guard) = guards.at(address) {
            if guard.caught.is_none() {
                guard.caught = Some((party(), address, is_write));
                self.report_if_harmful(guard);
                guards.adjust(&*self.host);
            }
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
            if guard
                .caught
                .as_ref()
                .is_some_and(|(.., is_write)| !is_write)
            {
                self.report_if_harmful(guard);
            }
        }
    }

    /// GCC copies an array back even if the region only reads it, and then the host may read it too.
    fn report_if_harmful(&self, guard: &Guard) {
        let (Some((access, address, is_write)), Action::Download { to, from }) =
            (&guard.caught, guard.download.action)
        else {
            return;
        };
        if !is_write && guard.brings_news != Some(true) {
            return;
        }
        let (call, address) = (&guard.download.call, from.start + (address - to.start));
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
                    other: Some(guard.download.party()),
                    object: object.and_then(|it| it.describe(address)),
                    fix: format!(
                        "add {} before the host uses it",
                        Dialect::of(call.is_openacc()).wait
                    ),
                }
            });
    }
}
