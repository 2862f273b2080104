//! Sequences of statements, and the statements that hold them.
//!
//! The machine follows along while a body is made, so that its statements fit. Then it goes back,
//! and runs the finished statement like any other: that alone decides whether it is kept.

use std::mem;
use std::rc::Rc;

use super::{Body, Generator, MAX_REPAIRS};
use crate::model::{
    Argument, Holder, Language, MapKind, Mode, Object, Procedure, Role, Scope, Shape, Statement,
    Storage, View,
};
use crate::rules::Violation;

const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy)]
pub enum Compound {
    Data,
    Loop,
    Block,
    Call,
    Team,
    Threads,
}

impl Generator {
    /// Chance alone would seldom make the commonest program: a time loop on resident data.
    pub(super) fn plan_time_loop(&mut self) {
        use Compound::{Block, Call, Data, Loop};
        if self.style.has_steady_loops || self.chance(30) {
            let plans: [&[Compound]; 8] = [
                &[Loop, Data],
                &[Loop, Data],
                &[Loop, Data],
                &[Block, Loop, Data],
                &[Call, Loop, Data],
                &[Loop, Call, Data],
                &[Loop, Data, Call],
                &[Loop],
            ];
            self.plan = self.one_of(&plans).to_vec();
        }
    }

    /// A few statements, which leave mapped just what they found mapped.
    pub(super) fn sequence(&mut self) -> Option<Body> {
        let (mut body, mut entered) = (Body::new(), Vec::new());
        let mut left = self.rng.usize(1..=4);
        let body = &mut body;
        if let Some(compound) = self.plan.pop() {
            // The rest of the plan may be used up by an attempt that fails.
            let rest = self.plan.clone();
            (0..4).find_map(|_| {
                self.plan.clone_from(&rest);
                self.compound(body, compound)
            });
            self.plan.clear();
            left -= 1;
        }
        for _ in 0..16 {
            if left == 0 {
                break;
            }
            let wants_region =
                self.is_in_loop && self.chance(if body.is_empty() { 80 } else { 30 });
            let nests = self.may_grow()
                && self.depth < MAX_DEPTH
                && self.chance([65, 50, 30, 15][self.depth]);
            let outcome = match self.rng.u8(..20) {
                _ if wants_region => self.region(body),
                _ if nests => self.any_compound(body),
                0..=9 => self.region(body),
                10..=11 => self.host_assignment(body),
                12..=13 => self.any_update(body),
                14 => self.any_checksum(body),
                15 => self.any_wait(body),
                16 => self.exit_data(body, &mut entered),
                _ => {
                    // It does not count, so that something follows it.
                    entered.extend(self.enter_data(body).into_iter().flatten());
                    None
                }
            };
            left -= usize::from(outcome.is_some());
        }
        while !entered.is_empty() {
            // Another choice of clauses may succeed.
            (0..4).find_map(|_| self.exit_data(body, &mut entered))?;
        }
        Some(mem::take(body))
    }

    fn any_compound(&mut self, body: &mut Body) -> Option<()> {
        let compound = match (self.rng.u8(..20), self.is_in_loop) {
            (0..=4, false) | (0..=1, true) => Compound::Data,
            (5..=9, false) | (2, true) => Compound::Loop,
            (10..=11, false) | (3..=10, true) => Compound::Block,
            (12..=16, false) | (_, true) => Compound::Call,
            _ if self.is_in_thread => return None,
            (17, _) if !self.is_openacc() => Compound::Team,
            _ => Compound::Threads,
        };
        self.compound(body, compound)
    }

    fn compound(&mut self, body: &mut Body, compound: Compound) -> Option<()> {
        let make = match compound {
            Compound::Data => Self::data,
            Compound::Loop => Self::repetition,
            Compound::Block => Self::block,
            Compound::Call => Self::call,
            Compound::Team => Self::team,
            Compound::Threads => Self::threads,
        };
        let context = (self.visible.clone(), self.is_in_loop, self.is_in_thread);
        self.depth += 1;
        let outcome = self.or_undo(body, make);
        self.depth -= 1;
        (self.visible, self.is_in_loop, self.is_in_thread) = context;
        outcome
    }

    /// Makes a statement with `make`, which moves the machine, and then emits it from here.
    fn finish(
        &mut self,
        body: &mut Body,
        make: impl FnOnce(&mut Self) -> Option<Statement>,
    ) -> Option<()> {
        let (machine, visible) = (self.machine.clone(), self.visible.clone());
        let statement = make(self)?;
        (self.machine, self.visible) = (machine, visible);
        self.emit(body, statement)
    }

    fn data(&mut self, body: &mut Body) -> Option<()> {
        use MapKind::{Alloc, From, To, ToFrom};
        let maps = self.resident_maps(&[ToFrom, ToFrom, ToFrom, ToFrom, To, To, From, Alloc])?;
        self.advance(body, Mode::Synchronous, |machine| {
            machine.clone().open_data(&maps)
        })?;
        self.finish(body, |this| {
            this.machine.open_data(&maps).ok()?;
            let mut inner = this.sequence()?;
            this.advance(&mut inner, Mode::Synchronous, |machine| {
                machine.close_data(&maps)
            })?;
            Some(Statement::Data(maps, inner))
        })
    }

    fn repetition(&mut self, body: &mut Body) -> Option<()> {
        let is_long = !self.is_in_loop && (self.style.has_workspace || self.chance(25));
        if self.style.has_steady_loops {
            self.wait_until_idle(body);
        }
        let mut trips = self.rng.usize(if is_long { 50..=90 } else { 2..=8 });
        let (counter, before) = (self.parameter(), self.machine.clone());
        let (regions_left, was_in_loop) = (self.regions_left, self.is_in_loop);
        self.finish(body, |this| {
            this.is_in_loop = true;
            this.machine.assign(&counter).ok()?;
            this.show(&counter, View::Declared);
            let mut inner = this.sequence()?;
            if this.regions_left == regions_left {
                return None;
            }
            // What a later trip lacks goes at the end of the body, where the machine now is.
            for _ in 0..MAX_REPAIRS {
                let statement = Statement::Loop {
                    counter: Rc::clone(&counter),
                    trips,
                    body: inner.clone(),
                };
                let mut trial = before.clone();
                match trial.run(&statement) {
                    Ok(()) => {
                        this.is_in_loop = was_in_loop;
                        return Some(statement);
                    }
                    Err(Violation::TooLong) => trips = trips.div_ceil(2),
                    Err(other) => {
                        let mode = match this.timing(&[], None).mode {
                            Mode::Queued(queue) if this.is_steady() => Mode::Queued(queue),
                            _ => Mode::Synchronous,
                        };
                        this.repair(&mut inner, other, &trial, mode)?;
                    }
                }
            }
            None
        })
    }

    fn block(&mut self, body: &mut Body) -> Option<()> {
        let objects = self.local_objects(1);
        self.finish(body, |this| {
            this.scope(objects, Self::extend).map(Statement::Block)
        })
    }

    fn extend(&mut self, body: &mut Body) -> Option<()> {
        body.extend(self.sequence()?);
        Some(())
    }

    /// Initialises `objects`, has `fill` use them, and takes their checksums before they end.
    pub(super) fn scope(
        &mut self,
        objects: Vec<Rc<Object>>,
        fill: impl FnOnce(&mut Self, &mut Body) -> Option<()>,
    ) -> Option<Scope> {
        let mut body = Body::new();
        let has_values = |object: &&Rc<Object>| {
            object.role == Role::Data && !matches!(object.holder, Holder::Alias(_))
        };
        for object in &objects {
            self.show(object, View::Declared);
        }
        for object in objects.iter().filter(has_values) {
            self.initialise(&mut body, object)?;
        }
        fill(self, &mut body)?;
        for object in objects.iter().filter(has_values) {
            for run in object.whole().runs() {
                self.checksum(&mut body, run)?;
            }
        }
        self.advance(&mut body, Mode::Synchronous, |machine| {
            machine.end_lives(&objects)
        })?;
        Some(Scope { objects, body })
    }

    fn call(&mut self, body: &mut Body) -> Option<()> {
        let is_bind_c = self.dialect.language == Language::Fortran && self.chance(30);
        let arguments = self.arguments(is_bind_c);
        self.advance(body, Mode::Synchronous, |machine| {
            machine.clone().pass(&arguments)
        })?;
        self.finish(body, |this| {
            this.procedure(arguments, is_bind_c).map(Statement::Call)
        })
    }

    fn arguments(&mut self, is_bind_c: bool) -> Vec<Argument> {
        let can_assume_shape = self.dialect.language == Language::Fortran && !is_bind_c;
        let mut arguments = Vec::new();
        for visible in self.visible.clone() {
            // Any other dummy argument might get a copy of an assumed-shape array.
            let must_assume_shape = visible.view == View::AssumedShape;
            if visible.object.is_passable && (can_assume_shape || !must_assume_shape) {
                arguments.push(Argument::Array {
                    object: visible.object,
                    is_assumed_shape: must_assume_shape || can_assume_shape && self.chance(50),
                });
            }
        }
        for _ in 0..self.rng.usize(..=2) {
            arguments.push(Argument::Scalar {
                parameter: self.parameter(),
                source: self.choose(|object| {
                    object.shape == Shape::Scalar && object.role == Role::Parameter
                }),
                constant: self.rng.u32(..50),
                by_value: self.chance(40),
            });
        }
        arguments
    }

    /// It sees its arguments, its own objects, and the global ones that the caller sees.
    fn procedure(&mut self, arguments: Vec<Argument>, is_bind_c: bool) -> Option<Procedure> {
        self.machine.pass(&arguments).ok()?;
        (self.visible).retain(|visible| visible.object.storage == Storage::Global);
        for argument in &arguments {
            match argument {
                Argument::Array {
                    object,
                    is_assumed_shape: true,
                } => self.show(object, View::AssumedShape),
                Argument::Array { object, .. } => self.show(object, View::Address),
                Argument::Scalar { parameter, .. } => self.show(parameter, View::Declared),
            }
        }
        let objects = self.local_objects(usize::from(self.is_in_thread));
        let mut scope = self.scope(objects, Self::extend)?;
        self.advance(&mut scope.body, Mode::Synchronous, |machine| {
            machine.leave(&arguments)
        })?;
        Some(Procedure {
            id: self.new_id(),
            arguments,
            is_bind_c,
            scope,
        })
    }

    fn team(&mut self, body: &mut Body) -> Option<()> {
        self.wait_until_idle(body)?;
        self.is_in_thread = true;
        let size = self.rng.u32(2..=3);
        self.finish(body, |this| Some(Statement::Team(size, this.sequence()?)))
    }

    /// The global objects are dealt out among the threads.
    fn threads(&mut self, body: &mut Body) -> Option<()> {
        self.wait_until_idle(body)?;
        self.is_in_thread = true;
        let count = self.rng.usize(2..=3);
        let first = self.rng.usize(..count);
        let are_posix = self.is_openacc() || self.chance(50);
        let is_bind_c = are_posix && self.dialect.language == Language::Fortran;
        self.finish(body, |this| {
            let visible = mem::take(&mut this.visible);
            let mut procedures = Vec::new();
            for thread in 0..count {
                let mut share = visible.clone();
                share.retain(|visible| (visible.object.owner() + first) % count == thread);
                this.visible = share;
                this.regions_left = this.regions_left.max(1);
                let mut procedure = this.procedure(Vec::new(), is_bind_c)?;
                this.wait_until_idle(&mut procedure.scope.body)?;
                procedures.push(procedure);
            }
            Some(Statement::Threads {
                procedures,
                are_posix,
            })
        })
    }
}
