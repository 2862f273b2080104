//! The directives and clauses around an assignment.

use std::rc::Rc;

use super::Generator;
use crate::model::{
    Assignment, Construct, Dependence, Language, Map, MapKind, Mode, Object, Queue, Region, Role,
    Section, Shape, Spelling, Timing,
};

/// A private array lies on each device thread's stack, which has 32 KiB.
const MAX_PRIVATE_BYTES: usize = 8 << 10;

const fn combined(outer: &'static str) -> Construct {
    Construct { outer, inner: None }
}

const fn separate(outer: &'static str, inner: &'static str) -> Construct {
    let inner = Some(inner);
    Construct { outer, inner }
}

const OPENMP_COMBINED: &[Construct] = &[
    combined("target teams distribute parallel for"),
    combined("target teams distribute parallel for"),
    combined("target teams distribute parallel for simd"),
    combined("target teams distribute"),
    combined("target teams loop"),
    combined("target parallel for"),
    separate("target teams", "distribute parallel for"),
];

const OPENMP_SEPARATE: &[Construct] = &[
    combined("target"),
    separate("target", "teams distribute parallel for"),
    separate("target", "parallel for"),
    separate("target", "simd"),
];

const OPENACC_COMBINED: &[Construct] = &[
    combined("parallel loop"),
    combined("parallel loop"),
    combined("parallel loop gang"),
    combined("parallel loop gang vector"),
    combined("parallel loop gang worker vector"),
    combined("serial loop"),
    combined("kernels loop"),
];

const OPENACC_SEPARATE: &[Construct] = &[
    separate("parallel", "loop"),
    separate("parallel", "loop gang worker"),
    combined("serial"),
    combined("kernels"),
];

impl Generator {
    pub(super) fn region_for(&mut self, assignment: Assignment) -> Region {
        let is_combined = self.chance(self.style.combined_constructs);
        let construct = self.one_of(match (self.is_openacc(), is_combined) {
            (true, true) => OPENACC_COMBINED,
            (true, false) => OPENACC_SEPARATE,
            (false, true) => OPENMP_COMBINED,
            (false, false) => OPENMP_SEPARATE,
        });
        let maps: Vec<_> = (uses(&assignment).into_iter())
            .map(|used| self.map_for(used, &assignment, construct))
            .collect();
        // Mostly small launches, because the emulator pays for every thread.
        let has_size = self.is_in_loop || self.chance(90);
        Region {
            construct,
            teams: has_size.then(|| self.rng.u32(1..=3)),
            threads: has_size.then(|| self.rng.u32(1..=2)),
            timing: self.timing(&maps, Some(&assignment.target.object)),
            maps,
            assignment,
        }
    }

    fn map_for(&mut self, used: Section, assignment: &Assignment, construct: Construct) -> Map {
        let object = Rc::clone(&used.object);
        if object.role == Role::Workspace {
            return self.explicit_map(used, MapKind::Alloc);
        }
        if self.chance(self.style.implicit_clauses)
            && let Some(map) = self.implicit_map(&used, assignment, construct)
        {
            return map;
        }

        let is_written = assignment.target.object.id == object.id;
        let is_present = self.machine.mapped(&object).is_some();
        let can_be_private = !is_written
            && self.is_plain(&object)
            && object.bytes() <= MAX_PRIVATE_BYTES
            && !construct.outer.starts_with("kernels");
        let is_absent_scalar = object.shape == Shape::Scalar && !is_present;
        if can_be_private && self.chance(if is_absent_scalar { 85 } else { 50 }) {
            return Map {
                spelling: Spelling::Name,
                ..self.explicit_map(object.whole(), MapKind::Firstprivate)
            };
        }

        let kind = match (is_present, self.is_openacc()) {
            (true, true) if self.chance(70) => MapKind::Present,
            (true, false) if self.chance(40) => MapKind::Alloc,
            _ if is_written && assignment.overwrites() && self.chance(70) => MapKind::From,
            _ if !is_written && self.chance(70) => MapKind::To,
            _ => MapKind::ToFrom,
        };
        let section = if kind != MapKind::From && self.chance(50) {
            self.mappable(&object)
        } else {
            used
        };
        Map {
            always: !self.is_openacc() && kind != MapKind::Alloc && self.chance(15),
            ..self.explicit_map(section, kind)
        }
    }

    /// The map that the specification implies for `used`, unless that cannot serve.
    fn implicit_map(
        &self,
        used: &Section,
        assignment: &Assignment,
        construct: Construct,
    ) -> Option<Map> {
        let object = &used.object;
        let is_written = assignment.target.object.id == object.id;
        let mappable = self.mappable(object);
        let is_present = self.machine.mapped(object).is_some();
        let is_pointer = self.dialect.language == Language::C && !self.is_plain(object);
        let kind = match object.shape {
            Shape::Scalar if construct.outer.starts_with("kernels") => MapKind::ToFrom,
            Shape::Scalar if !is_written && !is_present => MapKind::Firstprivate,
            Shape::Scalar => {
                let is_reduced = assignment.operator.is_reduction() && construct.outer != "target";
                (is_written && is_reduced).then_some(MapKind::ToFrom)?
            }
            // OpenMP translates a pointer to present data.
            _ if is_pointer => (!self.is_openacc() && is_present && mappable.offset() == 0)
                .then_some(MapKind::Present)?,
            _ => mappable.is_whole().then_some(MapKind::ToFrom)?,
        };
        Some(Map {
            section: mappable,
            kind,
            always: false,
            spelling: Spelling::Implicit,
            view: self.view_of(object),
        })
    }

    pub(super) fn explicit_map(&mut self, section: Section, kind: MapKind) -> Map {
        let object = &section.object;
        let name_is_array = self.dialect.language == Language::Fortran || self.is_plain(object);
        let is_named = match object.shape {
            Shape::Scalar => true,
            Shape::Structure => section.is_whole() || self.chance(80),
            Shape::Array => section.is_whole() && name_is_array && self.chance(70),
        };
        Map {
            view: self.view_of(object),
            section,
            kind,
            always: false,
            spelling: if is_named {
                Spelling::Name
            } else {
                Spelling::Bounds
            },
        }
    }

    /// When a construct with these maps runs. It may compute new values of `written`.
    pub(super) fn timing(&mut self, maps: &[Map], written: Option<&Rc<Object>>) -> Timing {
        let is_asynchronous = self.chance(self.style.asynchronous);
        if self.is_openacc() {
            let mode = if is_asynchronous {
                Mode::Queued(self.queue())
            } else {
                Mode::Synchronous
            };
            let waits = self.style.queue_count > 1 && self.chance(25);
            let after = waits.then(|| Dependence::Queue(self.queue_number()));
            let after = after.into_iter().collect();
            return Timing { mode, after };
        }

        let mut after = Vec::new();
        if self.style.asynchronous > 0 && self.chance(if is_asynchronous { 92 } else { 60 }) {
            for map in maps.iter().filter(|map| map.kind != MapKind::Firstprivate) {
                let object = &map.section.object;
                let only_reads = written.is_some_and(|written| written.id != object.id)
                    && self.machine.mapped(object).is_some()
                    && !map.always;
                after.push(self.task_dependence(object, only_reads));
            }
        }
        let mode = if is_asynchronous {
            Mode::Deferred
        } else {
            Mode::Synchronous
        };
        Timing { mode, after }
    }

    pub(super) fn task_dependence(&mut self, object: &Rc<Object>, only_reads: bool) -> Dependence {
        let object = Rc::clone(object);
        if only_reads {
            Dependence::In(object)
        } else if self.chance(30) {
            Dependence::Out(object)
        } else {
            Dependence::InOut(object)
        }
    }

    fn queue(&mut self) -> Queue {
        if self.style.queue_count > 1 && self.chance(15) {
            Queue::Default
        } else {
            Queue::Numbered(self.queue_number())
        }
    }

    pub(super) fn queue_number(&mut self) -> u32 {
        self.rng.u32(1..=self.style.queue_count)
    }
}

/// For each object that the assignment uses, the least section that a clause could name.
fn uses(assignment: &Assignment) -> Vec<Section> {
    let mut uses: Vec<Section> = Vec::new();
    for operand in assignment.operands() {
        let object = &operand.object;
        match uses.iter_mut().find(|used| used.object.id == object.id) {
            Some(used) if object.shape == Shape::Structure => *used = object.whole(),
            Some(used) => {
                let start = used.parts.start.min(operand.parts.start);
                used.parts = start..used.parts.end.max(operand.parts.end);
            }
            None => uses.push(operand.clone()),
        }
    }
    uses
}
