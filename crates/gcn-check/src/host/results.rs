//! Results that are released or overwritten, with nothing having read them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use check_findings::Kind;

use crate::checker::Checker;
use crate::event::Storage;
use crate::journal::{Report, error, warning};
use crate::operation::Operation;
use crate::shadow::{Object, Page};
use crate::wording::{Lineage, bytes};

/// How many bytes kernels have written, and how many of those nothing has read.
#[derive(Default)]
pub struct Results {
    written: usize,
    unread: usize,
}

impl Results {
    pub fn add(&mut self, page: &Page, part: &Range<usize>) {
        self.written += page.count(part, |it| it.written);
        self.unread += page.count(part, |it| it.unread);
    }

    /// A few unread bytes are usual, in a halo or among intermediate values.
    fn are_mostly_unread(&self, object: &Object) -> bool {
        let Some(mut spare) = (2 * self.unread)
            .checked_sub(self.written)
            .filter(|_| self.unread > 0)
        else {
            return false;
        };
        // To look through all of it for each small upload would take too long.
        if object.is_live() && (self.unread as u64) < object.size() / 64 {
            return false;
        }
        // A live object has other results, which the upload has left alone.
        let mut others = object.pages().filter(|_| object.is_live());
        others.all(|(_, page)| {
            let page = page.lock();
            let rest = spare.checked_sub(page.count(&(0..page.length), |it| it.written));
            rest.inspect(|&rest| spare = rest).is_some()
        })
    }
}

impl Checker {
    /// libgomp copies data back only for the construct that holds it last.
    fn has_outlived_its_construct(release: &Operation, object: &Object) -> bool {
        let is_by_region = release.call.has_launched.load(Relaxed) && !release.call.is_openacc();
        let is_due = object.storage() == Storage::Scoped && object.is_fetched();
        is_by_region && is_due && !object.is_live() && !object.is_made_by(&release.call)
    }

    pub(super) fn check_results(&self, operation: &Operation, object: &Object, results: &Results) {
        let is_kept = object.storage().mirrors_host() || object.storage() == Storage::Allocated;
        let Some(writer) = object.last_writer.lock().clone() else {
            return;
        };
        if !is_kept || !results.are_mostly_unread(object) {
            return;
        }
        let identity = (&operation.call.place, Lineage(object));
        if Self::has_outlived_its_construct(operation, object) {
            return self.journal.note(error(Kind::Race), identity, || Report {
                message: format!(
                    "the results in {} are never fetched, since a region was still using it when \
                     its construct ended",
                    object.noun(object.start())
                ),
                access: writer.party(),
                other: Some(operation.party()),
                object: object.describe(object.start()),
                fix: "add `taskwait` before that construct ends".to_owned(),
            });
        }
        self.journal.note(warning(Kind::Lost), identity, || {
            let (dialect, noun) = (object.dialect(), object.noun(object.start()));
            let fate = if object.is_live() {
                "overwritten"
            } else {
                "released"
            };
            let unread = bytes(results.unread as u64);
            Report {
                message: format!(
                    "{unread} of results in {noun} are {fate}, though nothing has read them"
                ),
                access: writer.party(),
                other: Some(operation.party()),
                object: object.describe(object.start()),
                fix: match object.storage() {
                    Storage::Allocated => "copy them to the host first".to_owned(),
                    // A `from` on a construct in between copies nothing.
                    Storage::Entered if !object.is_live() => format!(
                        "fetch them with {}, or with {} where it is released",
                        dialect.update_host, dialect.from
                    ),
                    _ => format!(
                        "fetch them with {} or {}",
                        object.clause_with_download(),
                        dialect.update_host
                    ),
                },
            }
        });
    }
}
