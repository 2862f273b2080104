//! What copies, fills and releases do to the shadow, and what can be wrong with them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use check_findings::Kind;

use super::holes::Holes;
use super::results::Results;
use crate::checker::Checker;
use crate::conflicts::Verdict;
use crate::event::{Action, Rows, Storage};
use crate::journal::{Report, error};
use crate::operation::Operation;
use crate::schedule::Schedule;
use crate::shadow::{Object, Page, Releaser, Use, Zone};
use crate::wording::{Lineage, bytes};

impl Checker {
    fn objects_in(&self, range: &Range<u64>) -> Vec<Arc<Object>> {
        let map = self.map.read();
        let live = map.objects_in(range.clone()).filter(|it| it.is_live());
        live.cloned().collect()
    }

    /// Does what has to be done when the program asks for `operation`.
    pub(super) fn examine(&self, schedule: &Schedule, operation: &Operation) {
        let sides = match operation.action {
            Action::Upload { to: side, .. }
            | Action::Download { from: side, .. }
            | Action::Fill(side) => {
                vec![side]
            }
            Action::Copy { to, from } => vec![to, from],
            // A second free of one allocation.
            Action::Release {
                start,
                size: length,
            } => vec![Rows {
                start,
                length,
                count: 1,
                pitch: 0,
            }],
            Action::Launch => return operation.call.has_launched.store(true, Relaxed),
        };
        // libgomp keeps the copies of clauses within their objects, except for OpenACC's updates.
        let call = &operation.call;
        let is_update = call.is_openacc() && call.construct.contains("update");
        for side in sides {
            if call.is_raw || is_update && !self.has_both_ends(side) {
                self.check_bounds(operation, side);
            }
        }
        if let Action::Upload { to, from } = operation.action {
            for (to, from) in to.each().zip(from.each()) {
                for object in self
                    .objects_in(&to)
                    .iter()
                    .filter(|it| it.mirrors(to.start, from.start))
                {
                    self.remember_upload(schedule, object, &to, false);
                }
            }
        }
    }

    /// A structure's members may be mapped one by one, and updated together.
    fn has_both_ends(&self, side: Rows) -> bool {
        let has = |address| !self.objects_in(&(address..address + 1)).is_empty();
        (side.span()).is_none_or(|span| has(span.start) && has(span.end - 1))
    }

    fn check_bounds(&self, operation: &Operation, side: Rows) {
        let (Some(first), Some(last)) = (side.each().next(), side.each().next_back()) else {
            return;
        };
        let map = self.map.read();
        let object = match map.at(first.start) {
            Some(Zone::Object(object)) if object.storage() != Storage::Static => object,
            Some(Zone::Gap) => match map.nearest(first.start) {
                Some(object) => object,
                None => return,
            },
            _ => return,
        };
        let (noun, access) = (object.noun(first.start), operation.party());
        let (kind, message, fix) = if !object.is_live() {
            let message = match operation.action {
                Action::Release { .. } => format!("{noun} is released twice"),
                _ => format!("{} uses {noun} after its release", access.action),
            };
            (
                Kind::UseAfterRelease,
                message,
                "release it only after its last use",
            )
        } else if first.start < object.start() || last.end > object.end() {
            let beyond = match first.start < object.start() {
                true => format!("starts {} before", bytes(object.start() - first.start)),
                false => format!("goes {} past the end of", bytes(last.end - object.end())),
            };
            let fix = match operation.call.is_raw {
                true => "correct its length or offset, which count bytes",
                false if operation.call.place.is_fortran() => {
                    "update no more than the section that is mapped; pack a row such as `a(i,:)` \
                     into an array of its own, since GCC copies every section in one piece"
                }
                false => "update no more than the section that is mapped, or map more",
            };
            (
                Kind::OutOfBounds,
                format!("{} {beyond} {noun}", access.action),
                fix,
            )
        } else {
            return;
        };
        let identity = (&operation.call.place, Lineage(object));
        self.journal.note(error(kind), identity, || Report {
            message,
            access,
            other: object.releaser(),
            object: object.describe(first.start),
            fix: fix.to_owned(),
        });
    }

    pub(super) fn apply(&self, schedule: &mut Schedule, operation: &Arc<Operation>) {
        let mut transfer = Transfer::new(self, schedule, operation);
        match operation.action {
            Action::Launch => {}
            Action::Upload { to, from } => {
                self.keep_if_early(schedule, operation, to.start);
                for (to, from) in to.each().zip(from.each()) {
                    for object in self.objects_in(&to) {
                        transfer.upload(&object, &to, from.start);
                    }
                }
            }
            Action::Download { to, from } => {
                let mut brings_news = false;
                for (to, from) in to.each().zip(from.each()) {
                    for object in self.objects_in(&from) {
                        brings_news |= transfer.download(&object, &from, to.start);
                    }
                }
                self.judge_guard(operation.id, brings_news);
            }
            Action::Copy { to, from } => {
                for (to, from) in to.each().zip(from.each()) {
                    transfer.copy(&to, &from);
                }
            }
            Action::Fill(rows) => {
                for row in rows.each() {
                    self.objects_in(&row)
                        .iter()
                        .for_each(|it| transfer.write(it, &row, false));
                }
            }
            Action::Release { start, size } => {
                let objects = self.objects_in(&(start..start.saturating_add(size)));
                // By now a later object may have the address.
                let meant = objects.iter().filter(|it| it.born < operation.id);
                meant.for_each(|it| transfer.release(it));
            }
        }
        transfer.verdict.report(self);
    }

    fn keep_if_early(&self, schedule: &mut Schedule, upload: &Arc<Operation>, address: u64) {
        if upload.call.id != 0
            && let Some(block) = self.map.read().unknown_block_at(address)
        {
            let early = schedule.early_uploads.entry(block).or_default();
            early.retain(|earlier| earlier.call.id == upload.call.id);
            early.push(Arc::clone(upload));
        }
    }

    pub(super) fn replay_upload(
        &self,
        schedule: &Schedule,
        upload: &Arc<Operation>,
        object: &Arc<Object>,
    ) {
        if let Action::Upload { to, from } = upload.action {
            let mut transfer = Transfer::new(self, schedule, upload);
            to.each()
                .for_each(|to| transfer.upload(object, &to, from.start));
        }
    }
}

/// One operation, as its effects are entered in the shadow.
struct Transfer<'a> {
    checker: &'a Checker,
    operation: &'a Arc<Operation>,
    verdict: Verdict,
}

impl<'a> Transfer<'a> {
    fn new(checker: &'a Checker, schedule: &Schedule, operation: &'a Arc<Operation>) -> Self {
        Self {
            checker,
            operation,
            verdict: Verdict::new(schedule, operation),
        }
    }

    fn visit(
        &mut self,
        (object, addresses): (&Arc<Object>, &Range<u64>),
        writes: bool,
        mut change: impl FnMut(&mut Page, &Range<usize>),
    ) {
        for (number, part) in object.parts(addresses) {
            let page = &mut *object.page(number);
            change(page, &part);
            let uses = || vec![Use::of_range(self.operation, writes, &part)];
            self.verdict.add((object, number), page, uses);
        }
    }

    fn upload(&mut self, object: &Arc<Object>, to: &Range<u64>, from: u64) {
        let call = &self.operation.call;
        if object.is_made_by(call) {
            // A packed upload covers whatever lies between the objects that it fills.
            if object.mapping.is_filled || object.start() <= to.start && to.end <= object.end() {
                self.visit((object, to), true, |page, part| {
                    page.update(part, |flags, bits| flags.initialised |= bits);
                });
            }
        } else if object.mirrors(to.start, from) {
            self.write(object, to, true);
        } else if call.is_raw || matches!(object.storage(), Storage::Allocated | Storage::Static) {
            self.write(object, to, false);
        } else {
            // libgomp is making a pointer point to the device's data, or back to the host's.
            for (number, part) in object.parts(to) {
                object.page(number).update(&part, |flags, bits| {
                    flags.initialised |= bits;
                    flags.sent &= !bits;
                });
            }
        }
    }

    fn write(&mut self, object: &Arc<Object>, to: &Range<u64>, is_hosts_value: bool) {
        let mut results = Results::default();
        self.visit((object, to), true, |page, part| {
            results.add(page, part);
            page.update(part, |flags, bits| {
                flags.initialised |= bits;
                flags.sent = flags.sent & !bits | if is_hosts_value { bits } else { 0 };
                flags.written &= !bits;
                flags.unread &= !bits;
            });
        });
        object.note_values();
        if matches!(self.operation.action, Action::Upload { .. }) {
            self.checker.check_results(self.operation, object, &results);
        }
    }

    /// Returns whether the host gets anything that it did not have.
    fn download(&mut self, object: &Arc<Object>, from: &Range<u64>, to: u64) -> bool {
        let mut brings_news = !object.mirrors(from.start, to);
        let mut holes = Holes::default();
        self.visit((object, from), false, |page, part| {
            holes.add(page, part);
            brings_news |= page.count(part, |it| !it.sent) > 0;
            page.update(part, |flags, bits| flags.unread &= !bits);
        });
        if object.mirrors(from.start, to) {
            self.checker
                .check_holes(self.operation, object, from, &holes);
        }
        // What its own construct copies back is about to be released.
        if object.mirrors(from.start, to) && !object.is_made_by(&self.operation.call) {
            self.checker.remember_host(object, from, true);
        }
        brings_news
    }

    fn copy(&mut self, to: &Range<u64>, from: &Range<u64>) {
        let mut has_values = false;
        let sources = self.checker.objects_in(from);
        for object in &sources {
            self.visit((object, from), false, |page, part| {
                has_values |= page.count(part, |it| it.initialised) > 0;
                page.update(part, |flags, bits| flags.unread &= !bits);
            });
        }
        if has_values || sources.is_empty() {
            self.checker
                .objects_in(to)
                .iter()
                .for_each(|it| self.write(it, to, false));
        }
    }

    fn release(&mut self, object: &Arc<Object>) {
        let _ = object
            .released
            .set(Releaser::Host(Arc::clone(self.operation)));
        let mut results = Results::default();
        for (number, page) in object.pages() {
            let page = &mut *page.lock();
            let whole = 0..page.length;
            results.add(page, &whole);
            let uses = || vec![Use::of_range(self.operation, true, &whole)];
            self.verdict.add((object, number), page, uses);
            page.host = None;
        }
        self.checker.check_results(self.operation, object, &results);
    }
}
