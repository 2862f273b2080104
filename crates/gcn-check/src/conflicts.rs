//! Races between operations: queues, `nowait` regions and the host's own copies.

use std::sync::Arc;

use check_findings::Kind;

use crate::checker::Checker;
use crate::event::{Action, Storage};
use crate::journal::{Report, error};
use crate::operation::Operation;
use crate::schedule::Schedule;
use crate::shadow::{Conflict, Object, Page, Use};
use crate::wording::{Dialect, Lineage};

/// Judges the uses of one operation that is finishing, and keeps them for others.
pub struct Verdict {
    horizon: u64,
    has_company: bool,
    found: Vec<(Arc<Object>, u64, Conflict)>,
}

impl Verdict {
    pub fn new(schedule: &Schedule, operation: &Operation) -> Self {
        Self {
            horizon: schedule.horizon(),
            has_company: schedule.has_company(operation),
            found: Vec::new(),
        }
    }

    /// `uses` is called only if they can matter.
    pub fn add(
        &mut self,
        (object, number): (&Arc<Object>, usize),
        page: &mut Page,
        uses: impl FnOnce() -> Vec<Use>,
    ) {
        // libgomp rewrites these with the values that they have.
        if object.storage() == Storage::Internal {
            return;
        }
        if !page.history.prune(self.horizon) && !self.has_company {
            return;
        }
        for new in uses() {
            let locate = |it: Conflict| (Arc::clone(object), object.address(number, it.byte), it);
            self.found.extend(page.history.conflicts(&new).map(locate));
            if self.has_company {
                page.history.add(new);
            }
        }
    }

    pub fn report(self, checker: &Checker) {
        let pair = |conflict: &Conflict| conflict.uses.each_ref().map(|it| it.operation.id);
        let conflicts = self.found.iter().map(|(.., conflict)| conflict);
        let mut talking = Vec::from_iter(conflicts.filter(|it| it.is_communication()).map(pair));
        talking.dedup();
        for (object, address, conflict) in &self.found {
            if !talking.contains(&pair(conflict)) {
                report(checker, object, *address, conflict);
            }
        }
    }
}

fn report(checker: &Checker, object: &Object, address: u64, conflict: &Conflict) {
    let is_release = |it: &Use| matches!(it.operation.action, Action::Release { .. });
    let mut uses = conflict.uses.each_ref();
    uses.sort_by_key(|it| (!is_release(it), it.operation.id));
    let [other, access] = uses;
    let identity = uses.map(|it| {
        let site = it.accessor.as_ref().map(|it| it.cell.site());
        (site, &it.operation.call.place)
    });
    let kind = match is_release(other) {
        true => Kind::UseAfterRelease,
        false => Kind::Race,
    };
    checker
        .journal
        .note(error(kind), (identity, Lineage(object)), || {
            let wait = Dialect::of(access.operation.call.is_openacc()).wait;
            let (party, byte) = (access.party(), object.byte(address));
            let mut rival = other.party();
            if other.accessor.is_some() {
                rival.stack.push(other.operation.call.place.clone());
            }
            let (message, fix) = match kind {
                Kind::Race => (
                    format!(
                        "{} of {byte} is not ordered with other queued work",
                        party.action
                    ),
                    format!("add {wait} between the two, or put them on one queue"),
                ),
                _ => (
                    format!(
                        "{} is released while queued work still uses it",
                        object.noun(address)
                    ),
                    format!("add {wait} before the release"),
                ),
            };
            Report {
                message,
                access: party,
                other: Some(rival),
                object: object.describe(address),
                fix,
            }
        });
}
