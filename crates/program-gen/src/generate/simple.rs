//! Statements with no others within them.

use std::rc::Rc;

use super::{Body, Generator};
use crate::model::{
    Assignment, Dependence, Language, Map, MapKind, Mode, Object, Operator, Role, Section, Shape,
    Statement, Timing, Transfer, View,
};
use crate::rules::Side;

/// A region visits only some elements of a longer section.
const MAX_DENSE_TRIPS: usize = 300;

impl Generator {
    pub(super) fn region(&mut self, body: &mut Body) -> Option<()> {
        if self.regions_left == 0 {
            return None;
        }
        let reduces = self.chance(20);
        let holds_sums =
            |object: &Object| object.shape == Shape::Scalar && object.parts[0].element.bytes() >= 4;
        let takes_scalar = self.chance(25);
        let object = self.choose(|object| {
            let is_suitable = match object.shape {
                _ if reduces => holds_sums(object),
                Shape::Scalar => takes_scalar,
                Shape::Array | Shape::Structure => true,
            };
            object.role == Role::Data && is_suitable
        })?;
        let target = self.operand_in(&self.mappable(&object));
        let mut assignment = self.assignment(target, Side::Device);
        if reduces {
            assignment.operator = self.one_of(&[Operator::Sum, Operator::Sum, Operator::Max]);
            assignment.trips = self.rng.usize(1..=70);
        } else if assignment.trips > MAX_DENSE_TRIPS || self.chance(10) {
            assignment.trips = self.rng.usize(1..=assignment.trips.min(48));
        }
        if assignment.operator == Operator::Mix && assignment.trips <= 70 && self.chance(25) {
            assignment.rounds = self.rng.usize(2..=40);
        }
        if self.chance(70) {
            let workspace = self.choose(|object| object.role == Role::Workspace);
            assignment.workspace = workspace.as_ref().map(Object::whole);
        }

        let region = self.region_for(assignment);
        let is_private = |map: &&Map| map.kind == MapKind::Firstprivate;
        let private: Vec<_> = region.maps.iter().filter(is_private).cloned().collect();
        self.emit(body, Statement::Region(region))?;
        self.regions_left -= 1;
        // The region has its own copy, so the host may change the original at once.
        for Map { section, .. } in private {
            if section.object.role == Role::Data && self.chance(60) {
                let target = self.operand_in(&section);
                let mut assignment = self.assignment(target, Side::Host);
                (assignment.sources).retain(|source| source.object.role == Role::Parameter);
                self.emit(body, Statement::Host(assignment, Timing::default()));
            }
        }
        Some(())
    }

    fn assignment(&mut self, target: Section, side: Side) -> Assignment {
        // With few constants, a value often comes back, which a comparison could take for no change.
        if self.chance(12) {
            return Assignment {
                constant: self.rng.u32(..2),
                adds_index: false,
                ..self.fill(target)
            };
        }
        let owner = target.object.owner();
        let mut objects = Vec::new();
        if self.chance(80) {
            objects.extend(self.choose(|object| object.role == Role::Parameter));
        }
        for _ in 0..self.rng.usize(..=if side == Side::Host { 1 } else { 3 }) {
            objects.extend(self.choose(|other| other.role == Role::Data && other.owner() != owner));
        }
        let operand = |object: &Rc<Object>| self.operand_in(&self.mappable(object));
        Assignment {
            sources: objects.iter().map(operand).collect(),
            operator: self.one_of(&[Operator::Replace, Operator::Mix, Operator::Mix]),
            ..self.fill(target)
        }
    }

    pub(super) fn fill(&mut self, target: Section) -> Assignment {
        Assignment {
            operator: Operator::Replace,
            trips: target.length(),
            sources: Vec::new(),
            constant: self.rng.u32(..100),
            adds_index: true,
            rounds: 1,
            workspace: None,
            target,
        }
    }

    pub(super) fn initialise(&mut self, body: &mut Body, object: &Rc<Object>) -> Option<()> {
        let is_zeroed = self.chance(20);
        object.whole().runs().into_iter().try_for_each(|run| {
            let mut assignment = self.fill(run);
            if is_zeroed {
                (assignment.constant, assignment.adds_index) = (0, false);
            } else if self.chance(70) {
                let parameter = self.choose(|object| object.role == Role::Parameter);
                assignment
                    .sources
                    .extend(parameter.as_ref().map(Object::whole));
            }
            self.emit(body, Statement::Host(assignment, Timing::default()))
        })
    }

    pub(super) fn host_assignment(&mut self, body: &mut Body) -> Option<()> {
        let object = self.choose(|object| object.role == Role::Data)?;
        let target = self.operand_in(&object.whole());
        let mut assignment = self.assignment(target, Side::Host);
        let mut timing = Timing::default();
        if !self.is_openacc() && self.chance(self.style.asynchronous / 2) {
            // A task shares its operands, and a parameter would not wait for it.
            (assignment.sources).retain(|source| source.object.role == Role::Data);
            timing.mode = Mode::Deferred;
            timing.after.push(self.task_dependence(&object, false));
            for source in &assignment.sources {
                timing.after.push(Dependence::In(Rc::clone(&source.object)));
            }
        }
        self.emit(body, Statement::Host(assignment, timing))
    }

    pub(super) fn checksum(&mut self, body: &mut Body, section: Section) -> Option<()> {
        if !self.is_openacc() && self.style.asynchronous > 0 && self.chance(25) {
            let after = vec![Dependence::In(Rc::clone(&section.object))];
            let mode = Mode::Synchronous;
            self.emit(body, Statement::Wait(Timing { mode, after }));
        }
        self.emit(body, Statement::Checksum(section, self.checksums))?;
        self.checksums += 1;
        Some(())
    }

    pub(super) fn any_checksum(&mut self, body: &mut Body) -> Option<()> {
        let object = self.choose(|object| object.role == Role::Data)?;
        let section = self.operand_in(&object.whole());
        self.checksum(body, section)
    }

    /// An update in one direction, or there and back as in a halo exchange.
    pub(super) fn any_update(&mut self, body: &mut Body) -> Option<()> {
        let mut present = self.data_objects();
        present.retain(|object| self.machine.mapped(object).is_some());
        let object = self.rng.choice(present)?;
        let section = self.section_in(&self.mappable(&object));
        let side = self.one_of(&[Side::Host, Side::Host, Side::Device]);
        self.update(body, side, section.clone())?;
        if self.chance(50) {
            self.update(body, side.other(), section);
        }
        Some(())
    }

    pub(super) fn any_wait(&mut self, body: &mut Body) -> Option<()> {
        if self.style.asynchronous == 0 {
            return None;
        }
        let mut timing = self.timing(&[], None);
        timing.after = vec![if self.is_openacc() {
            Dependence::Queue(self.queue_number())
        } else {
            timing.mode = Mode::Synchronous;
            Dependence::InOut(self.choose(|object| object.role == Role::Data)?)
        }];
        self.emit(body, Statement::Wait(timing))
    }

    /// Maps of some of the visible data, for a data construct or directive.
    pub(super) fn resident_maps(&mut self, kinds: &[MapKind]) -> Option<Vec<Map>> {
        let mut maps = Vec::new();
        for object in self.data_objects() {
            let is_rare = object.shape == Shape::Scalar || self.machine.mapped(&object).is_some();
            if self.chance(if is_rare {
                20
            } else {
                self.style.resident_data
            }) {
                let (section, kind) =
                    (self.section_in(&self.mappable(&object)), self.one_of(kinds));
                maps.push(self.explicit_map(section, kind));
            }
        }
        Some(maps).filter(|maps| !maps.is_empty())
    }

    /// Returns what it has mapped.
    pub(super) fn enter_data(&mut self, body: &mut Body) -> Option<Vec<Map>> {
        let mut maps = self.resident_maps(&[MapKind::To, MapKind::To, MapKind::Alloc])?;
        if self.chance(40) {
            maps = vec![self.one_of(&maps)];
        }
        self.transfer(body, Transfer::Enter, maps.clone())?;
        Some(maps)
    }

    /// Ends the first few of the mappings in `entered`.
    pub(super) fn exit_data(&mut self, body: &mut Body, entered: &mut Vec<Map>) -> Option<()> {
        let mut maps: Vec<Map> = Vec::new();
        for map in entered.iter().take(self.rng.usize(1..=3)) {
            let id = map.section.object.id;
            if maps.iter().any(|other| other.section.object.id == id) {
                break;
            }
            let kind = self.one_of(&[MapKind::From, MapKind::From, MapKind::Alloc]);
            maps.push(Map {
                kind,
                ..map.clone()
            });
        }
        let count = Some(maps.len()).filter(|&count| count > 0)?;
        self.transfer(body, Transfer::Exit, maps)?;
        entered.drain(..count);
        Some(())
    }

    pub(super) fn transfer(
        &mut self,
        body: &mut Body,
        transfer: Transfer,
        maps: Vec<Map>,
    ) -> Option<()> {
        let timing = self.timing(&maps, None);
        // In Fortran a directive also maps the descriptor, which a call does not know.
        let has_routine = self.dialect.language == Language::C || transfer == Transfer::Update;
        let can_call = self.is_openacc()
            && has_routine
            && timing.after.is_empty()
            && matches!(&maps[..], [map] if map.section.object.shape == Shape::Array);
        // The routine might be passed a copy of an assumed-shape array.
        let is_call = can_call && self.chance(25) && maps[0].view != View::AssumedShape;
        let statement = Statement::Transfer {
            transfer,
            maps,
            timing,
            is_call,
        };
        self.emit(body, statement)
    }
}
