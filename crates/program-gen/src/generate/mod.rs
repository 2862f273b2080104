//! Random programs that are valid by construction.
//!
//! A statement is proposed without regard to races or stale data, and tried on the rules' machine.
//! If that objects, the wait or update that it lacks is put before it; if none helps, it is
//! dropped. So a program has little more synchronisation than it needs.

mod clauses;
mod compound;
mod objects;
mod plant;
mod simple;

use std::rc::Rc;

use fastrand::Rng;

use self::compound::Compound;
pub use self::plant::{Mistake, is_planted, plant};
use crate::model::{
    Api, Dependence, Dialect, MapKind, Mode, Object, Program, Queue, Release, Section, Statement,
    Timing, Transfer, View,
};
use crate::rules::{Machine, Outcome, Side, Violation};

/// The most waits and updates that are put before one statement.
const MAX_REPAIRS: usize = 12;

/// Every scope adds checksums, so this bounds a program that has no time left for more regions.
const MAX_CHECKSUMS: usize = 24;

/// The program for a seed, which runs at least one region. It is the same for each release, unless
/// it would meet a fault that only one has.
pub fn generate(dialect: Dialect, release: Release, seed: u64) -> Program {
    let mut seeds = Rng::with_seed(seed);
    loop {
        let program = Generator::new(dialect, release, seeds.fork()).program();
        if let Some(program) = program
            && crate::rules::check(&program).is_ok_and(|regions| regions > 0)
        {
            return program;
        }
    }
}

/// The habits of one program. Extremes reach states that an even mixture seldom does, such as a
/// long chain of queued work with no wait. Numbers are percentages unless they are counts.
#[derive(Clone, Copy)]
struct Style {
    asynchronous: u8,
    queue_count: u32,
    implicit_clauses: u8,
    combined_constructs: u8,
    resident_data: u8,
    /// The host never waits within a loop, so it runs far ahead of the device.
    has_steady_loops: bool,
    has_workspace: bool,
}

#[derive(Clone)]
struct Visible {
    object: Rc<Object>,
    view: View,
}

type Body = Vec<Statement>;

struct Generator {
    rng: Rng,
    dialect: Dialect,
    release: Release,
    style: Style,
    /// The state after the statements so far.
    machine: Machine,
    visible: Vec<Visible>,
    /// How many more regions the source may have. Each costs the compiler time.
    regions_left: usize,
    /// Compound statements to put one within the other at the next chance, innermost first.
    plan: Vec<Compound>,
    /// The number of compound statements around this point.
    depth: usize,
    is_in_loop: bool,
    is_in_thread: bool,
    /// Of objects and procedures.
    next_id: usize,
    checksums: usize,
}

impl Generator {
    fn new(dialect: Dialect, release: Release, mut rng: Rng) -> Self {
        let has_workspace = rng.u8(..6) == 0;
        let has_steady_loops = rng.u8(..8) < if has_workspace { 7 } else { 4 };
        let mut one_of = |values: &[u8]| values[rng.usize(..values.len())];
        let style = Style {
            asynchronous: one_of(if has_steady_loops {
                &[100]
            } else {
                &[0, 50, 80, 100]
            }),
            queue_count: one_of(&[1, 1, 2, 3]).into(),
            implicit_clauses: one_of(&[10, 50, 90]),
            combined_constructs: one_of(&[10, 50, 100]),
            resident_data: one_of(&[20, 70, 100]),
            has_steady_loops,
            has_workspace,
        };
        Self {
            dialect,
            release,
            style,
            machine: Machine::new(dialect, release),
            visible: Vec::new(),
            regions_left: rng.usize(4..=9),
            plan: Vec::new(),
            depth: 0,
            is_in_loop: false,
            is_in_thread: false,
            next_id: 0,
            checksums: 0,
            rng,
        }
    }

    fn program(mut self) -> Option<Program> {
        let objects = self.main_objects();
        let mut main = self.scope(objects, |this, body| {
            this.plan_time_loop();
            // Many proposals come to nothing, so the count of regions alone might not end this.
            for _ in 0..8 {
                if this.may_grow() {
                    body.extend(this.sequence()?);
                }
            }
            Some(())
        })?;
        self.wait_until_idle(&mut main.body)?;
        Some(Program {
            dialect: self.dialect,
            release: self.release,
            main,
            checksums: self.checksums,
            needs_little_vram: self.style.has_workspace,
        })
    }

    /// Appends a statement, after whatever it needs.
    fn emit(&mut self, body: &mut Body, statement: Statement) -> Option<()> {
        let mode = match &statement {
            Statement::Region(region) => region.timing.mode,
            Statement::Transfer { timing, .. } | Statement::Wait(timing) => timing.mode,
            _ => Mode::Synchronous,
        };
        let waits = matches!(statement, Statement::Wait(_) | Statement::WaitAll);
        if waits && mode == Mode::Synchronous && self.is_steady() {
            return None;
        }
        let is_update = matches!(
            statement,
            Statement::Transfer {
                transfer: Transfer::Update,
                ..
            }
        );
        self.advance(body, mode, |machine| match machine.run(&statement) {
            // Its repair would be the opposite update, which would make it pointless.
            Err(Violation::Stale(..)) if is_update => Err(Violation::Presence),
            outcome => outcome,
        })?;
        body.push(statement);
        Some(())
    }

    /// Has the machine take a step, which runs in `mode`, and appends the repairs that it needs.
    fn advance(
        &mut self,
        body: &mut Body,
        mut mode: Mode,
        step: impl Fn(&mut Machine) -> Outcome,
    ) -> Option<()> {
        self.or_undo(body, |this, body| {
            for repairs in 0..MAX_REPAIRS {
                let mut trial = this.machine.clone();
                let Err(violation) = step(&mut trial) else {
                    this.machine = trial;
                    return Some(());
                };
                // If the race is the host's own, no wait between queues will end it.
                if repairs == 3 {
                    mode = Mode::Synchronous;
                }
                this.repair(body, violation, &trial, mode)?;
            }
            None
        })
    }

    /// Appends a wait or an update against what `trial` objected to, in a step that runs in `mode`.
    fn repair(
        &mut self,
        body: &mut Body,
        violation: Violation,
        trial: &Machine,
        mode: Mode,
    ) -> Option<()> {
        match violation {
            Violation::Race(operation) | Violation::DroppedDependence(operation) => {
                let wait = match trial.mode_of(operation) {
                    // Another host thread's.
                    Mode::Synchronous => return None,
                    Mode::Queued(Queue::Numbered(queue)) if self.is_steady() || self.chance(85) => {
                        let is_own = mode == Mode::Queued(Queue::Numbered(queue));
                        let mode = if is_own { Mode::Synchronous } else { mode };
                        let after = vec![Dependence::Queue(queue)];
                        Statement::Wait(Timing { mode, after })
                    }
                    Mode::Queued(_) | Mode::Deferred => Statement::WaitAll,
                };
                self.emit(body, wait)
            }
            Violation::Stale(side, section) => {
                let mut runs = section.runs().into_iter();
                runs.try_for_each(|run| self.update(body, side, run))
            }
            Violation::Presence | Violation::Mishandled | Violation::TooLong => None,
        }
    }

    fn update(&mut self, body: &mut Body, side: Side, section: Section) -> Option<()> {
        let kind = match side {
            Side::Host => MapKind::From,
            Side::Device => MapKind::To,
        };
        let map = self.explicit_map(section, kind);
        self.transfer(body, Transfer::Update, vec![map])
    }

    fn wait_until_idle(&mut self, body: &mut Body) -> Option<()> {
        self.advance(body, Mode::Synchronous, |machine| machine.require_idle())
    }

    /// Leaves no trace of `attempt` if it fails.
    fn or_undo(
        &mut self,
        body: &mut Body,
        attempt: impl FnOnce(&mut Self, &mut Body) -> Option<()>,
    ) -> Option<()> {
        let (machine, length) = (self.machine.clone(), body.len());
        let (regions_left, checksums) = (self.regions_left, self.checksums);
        let outcome = attempt(self, body);
        if outcome.is_none() {
            body.truncate(length);
            (self.machine, self.regions_left, self.checksums) = (machine, regions_left, checksums);
        }
        outcome
    }

    fn may_grow(&self) -> bool {
        self.regions_left > 0 && self.checksums < MAX_CHECKSUMS
    }

    fn is_steady(&self) -> bool {
        self.is_in_loop && self.style.has_steady_loops
    }

    fn is_openacc(&self) -> bool {
        self.dialect.api == Api::OpenAcc
    }

    fn new_id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn one_of<T: Clone>(&mut self, values: &[T]) -> T {
        values[self.rng.usize(..values.len())].clone()
    }
}
