//! What makes a program valid: an abstract machine that runs it, loops unrolled, without values.
//!
//! It accepts a program only if:
//!
//! 1. any two accesses to the same copy of a part, one of them a write, are ordered by a queue, a
//!    dependence, a wait or a host thread's own sequence. Allocating and freeing count as writes,
//!    and an object's entry in the table of mapped data is guarded likewise;
//! 2. every copy that a computation or a transfer reads exists and is current.
//!
//! By the first, every execution has the effect of the one in program order. By the second, that
//! one computes what the sequential build does, which has a single copy of everything.

mod lowering;
mod memory;
mod order;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::rc::Rc;

use self::lowering::{DroppedDependences, Site};
use self::memory::Memory;
pub use self::memory::Side;
use self::order::{Access, Actor, Operations, Thread};
use crate::model::{
    Api, Argument, Assignment, Dialect, Language, Map, MapKind, Mode, Object, Procedure, Program,
    Region, Release, Scope, Section, Statement, Timing, Transfer,
};

/// The most regions that a program runs.
const MAX_REGIONS: usize = 200;
/// The most iterations of all its regions. It also keeps every sum exact in a `float`.
const MAX_DEVICE_TRIPS: usize = 60_000;
/// The most elements that the host computes or transfers.
const MAX_HOST_ELEMENTS: usize = 6_000_000;

#[derive(Clone, Debug)]
pub enum Violation {
    /// The operation with this number may still be running.
    Race(usize),
    /// This side's copy is read, or is the only one left, but is not current.
    Stale(Side, Section),
    /// Data is absent, or present, or partly so, where it must not be.
    Presence,
    /// The program is valid, but the compiler loses its dependence on this operation.
    DroppedDependence(usize),
    /// The program is valid, but the compiler mishandles one of its clauses.
    Mishandled,
    /// The program is valid, but would take too long.
    TooLong,
}

pub type Outcome<T = ()> = Result<T, Violation>;

/// Returns the number of regions that a valid program runs.
pub fn check(program: &Program) -> Outcome<usize> {
    let mut machine = Machine::new(program.dialect, program.release);
    machine.run_scope(&program.main)?;
    machine.require_idle()?;
    Ok(machine.regions)
}

/// The state of a program between two statements. After a violation it means nothing.
#[derive(Clone)]
pub struct Machine {
    dialect: Dialect,
    release: Release,
    memory: Memory,
    thread: Thread,
    /// Of each operation so far.
    modes: Vec<Mode>,
    dropped: DroppedDependences,
    regions: usize,
    device_trips: usize,
    host_elements: usize,
}

impl Machine {
    pub fn new(dialect: Dialect, release: Release) -> Self {
        Self {
            dialect,
            release,
            memory: Memory::default(),
            thread: Thread::new(0, Operations::new()),
            modes: vec![Mode::Synchronous],
            dropped: DroppedDependences::default(),
            regions: 0,
            device_trips: 0,
            host_elements: 0,
        }
    }

    /// The parts of `object` that are on the device.
    pub fn mapped(&self, object: &Object) -> Option<Range<usize>> {
        self.memory.mapped(object)
    }

    pub fn mode_of(&self, operation: usize) -> Mode {
        self.modes[operation]
    }

    pub fn run(&mut self, statement: &Statement) -> Outcome {
        match statement {
            Statement::Host(assignment, timing) => {
                let actor = self.start(timing, None)?;
                self.host_elements += assignment.trips;
                self.compute(&actor, Side::Host, assignment, |_| true)?;
            }
            Statement::Region(region) => self.run_region(region)?,
            Statement::Checksum(section, _) => {
                self.host_elements += section.length();
                self.memory.read(&self.thread.host, Side::Host, section)?;
            }
            Statement::Transfer {
                transfer,
                maps,
                timing,
                ..
            } => {
                let is_dependent =
                    timing.mode == Mode::Deferred && !self.thread.predecessors(timing).is_clear();
                let site = match transfer {
                    Transfer::Enter if is_dependent => Site::DependentEnter,
                    _ => Site::Transfer(*transfer),
                };
                self.admit(site, maps)?;
                if *transfer == Transfer::Exit {
                    self.dropped.require_released()?;
                }
                let actor = self.start(timing, Some(site))?;
                maps.iter().try_for_each(|map| match transfer {
                    Transfer::Enter => self.map(&actor, map, Access::Write),
                    Transfer::Exit => self.unmap(&actor, map, Access::Write),
                    Transfer::Update => self.update(&actor, map),
                })?;
            }
            Statement::Wait(timing) => drop(self.start(timing, None)?),
            Statement::WaitAll => self.wait_for_all(),
            Statement::Data(maps, body) => {
                self.open_data(maps)?;
                self.run_all(body)?;
                self.close_data(maps)?;
            }
            Statement::Loop {
                counter,
                trips,
                body,
            } => {
                for _ in 0..*trips {
                    self.assign(counter)?;
                    self.run_all(body)?;
                }
                self.end_lives(std::slice::from_ref(counter))?;
            }
            Statement::Block(scope) => self.run_scope(scope)?,
            Statement::Call(procedure) => self.call(procedure)?,
            Statement::Team(_, body) => {
                // Its tasks are no siblings of those outside, so dependences do not reach across.
                self.require_idle()?;
                self.run_all(body)?;
                self.wait_for_all();
            }
            Statement::Threads { procedures, .. } => self.run_threads(procedures)?,
        }
        let is_short = self.regions <= MAX_REGIONS
            && self.device_trips <= MAX_DEVICE_TRIPS
            && self.host_elements <= MAX_HOST_ELEMENTS;
        is_short.then_some(()).ok_or(Violation::TooLong)
    }

    /// The start of a data construct.
    pub fn open_data(&mut self, maps: &[Map]) -> Outcome {
        self.admit(Site::Data, maps)?;
        let host = self.thread.host.clone();
        (maps.iter()).try_for_each(|map| self.map(&host, map, Access::Read))
    }

    /// The end of a data construct.
    pub fn close_data(&mut self, maps: &[Map]) -> Outcome {
        self.dropped.require_released()?;
        let host = self.thread.host.clone();
        (maps.iter()).try_for_each(|map| self.unmap(&host, map, Access::Read))
    }

    /// The host gives a counter or a parameter its value.
    pub fn assign(&mut self, scalar: &Rc<Object>) -> Outcome {
        (self.memory).write(&self.thread.host, Side::Host, &scalar.whole())
    }

    /// The start of a procedure.
    pub fn pass(&mut self, arguments: &[Argument]) -> Outcome {
        for argument in arguments {
            if let Argument::Scalar {
                parameter, source, ..
            } = argument
            {
                if let Some(source) = source {
                    (self.memory).read(&self.thread.host, Side::Host, &source.whole())?;
                }
                self.assign(parameter)?;
            }
        }
        Ok(())
    }

    /// The end of a procedure, after that of its scope.
    pub fn leave(&mut self, arguments: &[Argument]) -> Outcome {
        arguments.iter().try_for_each(|argument| match argument {
            Argument::Scalar { parameter, .. } => self.end_lives(std::slice::from_ref(parameter)),
            // A Fortran task refers to the dummy argument itself, which ends here.
            Argument::Array { .. } => match (self.dialect.api, self.dialect.language) {
                (Api::OpenMp, Language::Fortran) => self.require_idle(),
                _ => Ok(()),
            },
        })
    }

    /// The end of a scope.
    pub fn end_lives(&mut self, objects: &[Rc<Object>]) -> Outcome {
        for section in objects.iter().map(Object::whole) {
            let host = &self.thread.host;
            if self.memory.look_up(host, Access::Write, &section)? {
                return Err(Violation::Presence);
            }
            self.memory.clobber(host, Side::Host, &section)?;
        }
        Ok(())
    }

    /// Fails if this thread has started anything that it has not waited for.
    pub fn require_idle(&self) -> Outcome {
        self.dropped.require_released()?;
        (self.thread.pending()).map_or(Ok(()), |operation| Err(Violation::Race(operation)))
    }

    fn wait_for_all(&mut self) {
        self.thread.wait_for_all();
        self.dropped.release();
    }

    fn run_all(&mut self, body: &[Statement]) -> Outcome {
        body.iter().try_for_each(|statement| self.run(statement))
    }

    fn run_scope(&mut self, scope: &Scope) -> Outcome {
        self.run_all(&scope.body)?;
        self.end_lives(&scope.objects)
    }

    fn call(&mut self, procedure: &Procedure) -> Outcome {
        self.pass(&procedure.arguments)?;
        self.run_scope(&procedure.scope)?;
        self.leave(&procedure.arguments)
    }

    /// Each thread follows the fork alone, so whatever two of them share shows as a race.
    fn run_threads(&mut self, procedures: &[Procedure]) -> Outcome {
        self.require_idle()?;
        let fork = self.thread.host.after.clone();
        let mut parent = self.thread.clone();
        for procedure in procedures {
            self.thread = Thread::new(self.modes.len(), fork.clone());
            self.modes.push(Mode::Synchronous);
            self.call(procedure)?;
            self.require_idle()?;
            parent.host.after.union_with(&self.thread.host.after);
        }
        self.thread = parent;
        Ok(())
    }

    fn start(&mut self, timing: &Timing, site: Option<Site>) -> Outcome<Actor> {
        let id = self.modes.len();
        if self.dialect == Dialect::new(Api::OpenMp, Language::Fortran) {
            let predecessors = self.thread.predecessors(timing);
            (self.dropped).admit(id, timing.mode, site, &predecessors, &self.memory)?;
        }
        self.modes.push(timing.mode);
        Ok(self.thread.start(id, timing))
    }

    fn admit(&self, site: Site, maps: &[Map]) -> Outcome {
        let (dialect, release) = (self.dialect, self.release);
        let is_sound = |map| !lowering::is_mishandled(dialect, release, site, map, &self.memory);
        (maps.iter().all(is_sound).then_some(())).ok_or(Violation::Mishandled)
    }

    fn run_region(&mut self, region: &Region) -> Outcome {
        self.admit(Site::Region(region), &region.maps)?;
        let is_private = |map: &&Map| map.kind == MapKind::Firstprivate;
        let (private, mapped): (Vec<_>, Vec<_>) = region.maps.iter().partition(is_private);
        for map in &private {
            // The value is that at the construct, however late the region runs.
            let host = &self.thread.host;
            self.memory.read(host, Side::Host, &map.section)?;
        }

        let actor = self.start(&region.timing, Some(Site::Region(region)))?;
        (mapped.iter()).try_for_each(|map| self.map(&actor, map, Access::Read))?;
        let is_mapped = |operand: &Section| {
            let names_it = |map: &&Map| map.section.object.id == operand.object.id;
            !private.iter().any(names_it)
        };
        let assignment = &region.assignment;
        for operand in assignment.operands().filter(|operand| is_mapped(operand)) {
            self.require_present(&actor, operand)?;
        }
        self.compute(&actor, Side::Device, assignment, is_mapped)?;
        self.regions += 1;
        self.device_trips += assignment.trips * assignment.rounds;
        (mapped.iter()).try_for_each(|map| self.unmap(&actor, map, Access::Read))
    }

    /// Sources that are not `shared` have been copied already.
    fn compute(
        &mut self,
        actor: &Actor,
        side: Side,
        assignment: &Assignment,
        shared: impl Fn(&Section) -> bool,
    ) -> Outcome {
        for source in assignment.sources.iter().filter(|source| shared(source)) {
            self.memory.read(actor, side, source)?;
        }
        if !assignment.overwrites() {
            self.memory.read(actor, side, &assignment.target)?;
        }
        if let Some(workspace) = &assignment.workspace {
            self.memory.write(actor, side, workspace)?;
        }
        self.memory.write(actor, side, &assignment.target)
    }

    /// Who consults the table of mapped data for an operation. OpenACC does so at the construct,
    /// and OpenMP when the task runs.
    fn mapper(&self, actor: &Actor) -> Actor {
        match self.dialect.api {
            Api::OpenAcc => self.thread.host.clone(),
            Api::OpenMp => actor.clone(),
        }
    }

    fn require_present(&mut self, actor: &Actor, section: &Section) -> Outcome {
        let is_present = (self.memory).look_up(&self.mapper(actor), Access::Read, section)?;
        is_present.then_some(()).ok_or(Violation::Presence)
    }

    /// `counting` is how the change of the reference count accesses the entry of present data. It
    /// is a mere read for a construct that restores the count at its end.
    fn map(&mut self, actor: &Actor, map: &Map, counting: Access) -> Outcome {
        let (section, mapper) = (&map.section, self.mapper(actor));
        let is_new = !self.memory.look_up(&mapper, counting, section)?;
        if is_new {
            if map.kind == MapKind::Present {
                return Err(Violation::Presence);
            }
            self.memory.look_up(&mapper, Access::Write, section)?;
            self.memory.clobber(actor, Side::Device, section)?;
        }
        self.memory.add_reference(section);
        if map.kind.uploads() && (is_new || map.always) {
            self.copy_to(actor, Side::Device, section)?;
        }
        Ok(())
    }

    fn unmap(&mut self, actor: &Actor, map: &Map, counting: Access) -> Outcome {
        let (section, mapper) = (&map.section, self.mapper(actor));
        let is_last = self.memory.references(&section.object) == 1;
        let access = if is_last { Access::Write } else { counting };
        if !self.memory.look_up(&mapper, access, section)? {
            return Err(Violation::Presence);
        }
        if map.kind.downloads() && (is_last || map.always) {
            self.copy_to(actor, Side::Host, section)?;
        }
        if let Some(freed) = self.memory.drop_reference(section) {
            // No result is ever lost, so the checksums depend on every statement that they can.
            self.memory.require_current(Side::Host, &freed)?;
            self.memory.clobber(actor, Side::Device, &freed)?;
        }
        Ok(())
    }

    fn update(&mut self, actor: &Actor, map: &Map) -> Outcome {
        self.require_present(actor, &map.section)?;
        let side = match map.kind {
            MapKind::To => Side::Device,
            _ => Side::Host,
        };
        self.copy_to(actor, side, &map.section)
    }

    fn copy_to(&mut self, actor: &Actor, side: Side, section: &Section) -> Outcome {
        // A transfer is much cheaper than a computation.
        self.host_elements += section.length() / 16;
        self.memory.copy_to(actor, side, section)
    }
}
