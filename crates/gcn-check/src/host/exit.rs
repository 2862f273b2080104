//! What can be said when the process ends.

use std::sync::atomic::Ordering::Relaxed;

use check_findings::{Kind, Party};

use crate::checker::Checker;
use crate::event::{Call, Clause, Storage};
use crate::journal::{Report, error, warning};
use crate::shadow::{AddressMap, Maker, Object};
use crate::wording::{Dialect, Lineage, bytes};

impl Checker {
    /// The process is exiting, maybe in the middle of a call of the exiting thread.
    pub fn exit(&self, unfinished: Option<&Call>) {
        let map = self.map.read();
        match unfinished {
            Some(call) if call.has_launched.load(Relaxed) => {}
            Some(call) => (call.clauses.iter()).for_each(|it| self.explain_refusal(&map, call, it)),
            None => (map.objects().filter(|it| it.is_live())).for_each(|it| self.check_leak(it)),
        }
        self.journal.flush();
    }

    /// libgomp ends a program that asks for these two things, and names only addresses.
    fn explain_refusal(&self, map: &AddressMap, call: &Call, clause: &Clause) {
        let host = &clause.host;
        if host.is_empty()
            || map
                .mirrors_of(host.start)
                .any(|it| host.end <= it.host().end)
        {
            return;
        }
        let overlaps = |it: &&std::sync::Arc<Object>| {
            it.is_live() && it.host().start < host.end && host.start < it.host().end
        };
        let part = map.objects().find(overlaps);
        let known = part.and_then(|it| it.mapping.name.as_deref());
        let name = clause.name.as_deref().or(known).unwrap_or("a variable");
        let size = bytes(host.end - host.start);
        let (kind, message, fix) = match part {
            Some(_) => (
                Kind::OutOfBounds,
                format!("a clause names {size} of {name}, of which only a part is mapped"),
                "map all of it the first time, or release the part first".to_owned(),
            ),
            None if clause.must_be_present => (
                Kind::NotMapped,
                format!("{name} ({size}) has to be present, but is not mapped"),
                format!(
                    "map it first, or here with {}",
                    Dialect::of(call.is_openacc()).to
                ),
            ),
            None => return,
        };
        self.journal.note(error(kind), host, || Report {
            message,
            access: call.party("mapping"),
            other: None,
            object: part.and_then(|it| it.describe(it.start())),
            fix,
        });
    }

    fn check_leak(&self, object: &Object) {
        let (state, fix) = match (object.storage(), object.dialect().is_openacc) {
            (Storage::Entered, true) => ("mapped", "release it with `exit data`"),
            (Storage::Entered, false) => ("mapped", "release it with `target exit data`"),
            (Storage::Allocated, true) => ("allocated", "release it with `acc_free`"),
            (Storage::Allocated, false) => ("allocated", "release it with `omp_target_free`"),
            (Storage::Heap, _) => ("allocated", "free it on the device"),
            _ => return,
        };
        self.journal
            .note(warning(Kind::Leak), Lineage(object), || Report {
                message: format!("{} is still {state} at exit", object.noun(object.start())),
                access: match &object.maker {
                    Maker::Host(call) if object.storage() == Storage::Entered => {
                        call.party("mapping")
                    }
                    Maker::Host(call) => call.party("allocation"),
                    Maker::Kernel(program, pc) => Party {
                        action: "allocation on the device".to_owned(),
                        lane: None,
                        stack: program.frames(*pc),
                    },
                },
                other: None,
                object: object.describe(object.start()),
                fix: fix.to_owned(),
            });
    }
}
