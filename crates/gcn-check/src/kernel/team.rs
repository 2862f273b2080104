//! One work-group, as the interpreter shows it.

use std::ops::Range;
use std::sync::Arc;

use gcn_interp::{Addresses, Effect, Fate, Inspector, VectorAccess, WaveState};

use super::access::{Access, Run};
use super::clock::{Clock, Releases};
use super::heap::{self, Request};
use super::launch::Launch;
use super::thread::{Scrutiny, Thread};
use crate::event::Storage;
use crate::machine::Gpu;
use crate::program::{Role, Site};
use crate::shadow::{Cell, Object, Zone};

const FRAME_POINTER: usize = 14;
const STACK_POINTER: usize = 16;

const KNOWN_AREAS: usize = 16;
const KNOWN_SITES: usize = 64;

/// Addresses that the team may use: an object's, or some that are not the checker's business.
struct Area {
    range: Range<u64>,
    object: Option<Arc<Object>>,
}

pub struct Team {
    launch: Arc<Launch>,
    id: u32,
    threads: Vec<Thread>,
    /// Every access of the team's up to this time is over.
    barrier_time: u32,
    /// In memory that only this team has.
    releases: Releases,
    /// Where the first thread's stack starts.
    stack: Option<u64>,
    /// During a parallel region, the frames that came before it, and how many calls they are.
    shared_stack: Option<(Area, usize)>,
    areas: Vec<Area>,
    /// Each with its number, and whether it is a load whose lanes are shuffled.
    sites: Box<[(Site, u16, bool); KNOWN_SITES]>,
}

impl Team {
    pub fn new(launch: Arc<Launch>, id: u32, waves: u32) -> Self {
        let (pc, effect) = (0, Effect::Load);
        Self {
            launch,
            id,
            threads: (0..waves).map(|_| Thread::new()).collect(),
            barrier_time: 0,
            releases: Releases::default(),
            stack: None,
            shared_stack: None,
            areas: Vec::new(),
            sites: Box::new([(Site { pc, effect }, 0, false); _]),
        }
    }

    /// What the interpreter is to tell, while `gpu` is at hand.
    pub fn inspector<'a>(&'a mut self, gpu: &'a dyn Gpu) -> impl Inspector {
        Inspection { team: self, gpu }
    }

    /// Makes the area at `address` known. Returns whether there is one.
    #[cold]
    fn learn_area(&mut self, gpu: &dyn Gpu, address: u64) -> bool {
        let Some(around) = gpu.extent(address) else {
            return false;
        };
        let (range, object) = match self.launch.checker.map.read().extent(address, around) {
            (range, Some(Zone::Object(object))) if object.is_live() => (range, Some(object)),
            (range, None | Some(Zone::Opaque)) => (range, None),
            _ => return false,
        };
        self.areas.truncate(KNOWN_AREAS - 1);
        self.areas.insert(0, Area { range, object });
        true
    }

    #[inline]
    fn known_area(&self, address: u64) -> Option<&Area> {
        let shared = self.shared_stack.iter().map(|(area, _)| area);
        shared.chain(&self.areas).find(|area| {
            area.range.contains(&address) && area.object.as_ref().is_none_or(|it| it.is_live())
        })
    }

    /// Whether `bytes` lie in one area, and if so whether that is an object.
    #[inline]
    fn classify(&mut self, gpu: &dyn Gpu, bytes: &Range<u64>) -> Option<bool> {
        if self.known_area(bytes.start).is_none() && !self.learn_area(gpu, bytes.start) {
            return None;
        }
        let area = self.known_area(bytes.start)?;
        (bytes.end <= area.range.end).then_some(area.object.is_some())
    }

    /// Also returns whether the access is [shuffled](Access::is_shuffled).
    #[inline]
    fn cell(
        &mut self,
        gpu: &dyn Gpu,
        wave: WaveState<'_>,
        access: &VectorAccess<'_>,
    ) -> (Cell, bool) {
        let thread = &mut self.threads[wave.index];
        let site = Site {
            pc: match thread.current().scrutiny {
                Scrutiny::User => wave.pc,
                _ => thread.current().users_call,
            },
            effect: access.effect,
        };
        let known = &mut self.sites[(wave.pc / 4) as usize % KNOWN_SITES];
        if known.0 != site {
            let is_shuffled = self.launch.fate(gpu, site) == Fate::Shuffled;
            *known = (site, self.launch.program.number(site), is_shuffled);
        }
        let cell = Cell::new(
            self.id,
            wave.index,
            thread.now(),
            known.1,
            access.synchronises,
        );
        (cell, known.2)
    }

    /// The address under which an access synchronises, and whether only this team can use it.
    fn location(&self, access: &VectorAccess<'_>, lane: usize) -> Option<(u64, bool)> {
        let address = access.address(lane);
        let is_on_stack = (self.shared_stack.iter()).any(|(it, _)| it.range.contains(&address));
        let is_own = access.is_in_lds || is_on_stack || self.launch.arenas.contains(&address);
        // Printing does not order a program's threads.
        (!self.launch.console.contains(&address)).then_some((address, is_own))
    }

    fn acquire(&mut self, wave: usize, access: &VectorAccess<'_>) {
        for lane in access.active() {
            let Some((address, is_own)) = self.location(access, lane) else {
                continue;
            };
            let shared = (!is_own).then(|| self.launch.releases.lock());
            if let Some(release) = shared.as_deref().unwrap_or(&self.releases).at(address) {
                self.threads[wave].acquire(address, release);
            }
        }
    }

    fn release(&mut self, wave: usize, access: &VectorAccess<'_>) {
        let first = Cell::new(self.id, 0, 0, 0, false).thread();
        let (all, own) = (
            first..first + self.threads.len() as u32,
            first + wave as u32,
        );
        for lane in access.active() {
            let Some((address, is_own)) = self.location(access, lane) else {
                continue;
            };
            let mut shared = (!is_own).then(|| self.launch.releases.lock());
            let releases = shared.as_deref_mut().unwrap_or(&mut self.releases);
            let before = releases.at(address).map_or(0, |it| it.version);
            let (release, thread) = (releases.renew(address), &mut self.threads[wave]);
            release.clock.join(&thread.clock);
            release.clock.raise(all.clone(), self.barrier_time);
            release.clock.raise(own..own + 1, thread.publish());
            thread.note_release(address, [before, release.version]);
        }
    }
}

struct Inspection<'a> {
    team: &'a mut Team,
    gpu: &'a dyn Gpu,
}

impl Inspection<'_> {
    /// Returns the lanes that cannot be let through.
    #[inline]
    fn judge(&mut self, wave: WaveState<'_>, vector: &VectorAccess<'_>) -> u64 {
        let size = u64::from(vector.size);
        let (lowest, highest) = match vector.addresses {
            Addresses::Array(_) => (
                vector.address(vector.lanes.trailing_zeros() as usize),
                vector.address(vector.lanes.ilog2() as usize),
            ),
            Addresses::Each(addresses) => (vector.active().map(|lane| addresses[lane]))
                .fold((u64::MAX, 0), |(low, high), it| (low.min(it), high.max(it))),
        };
        let whole = lowest..highest.saturating_add(size);
        if lowest <= highest && self.visit(wave, vector, vector.lanes, &whole) {
            return 0;
        }
        let mut left_out = 0;
        for lane in vector.active() {
            let start = vector.address(lane);
            if !self.visit(
                wave,
                vector,
                1 << lane,
                &(start..start.saturating_add(size)),
            ) {
                let cell = self.team.cell(self.gpu, wave, vector);
                let is_possible = self.context(wave, vector, cell).stray(lane);
                left_out |= u64::from(!is_possible) << lane;
            }
        }
        left_out
    }

    /// Judges `lanes`, unless the `bytes` that they span do not lie in one area.
    #[inline]
    fn visit(
        &mut self,
        wave: WaveState<'_>,
        vector: &VectorAccess<'_>,
        lanes: u64,
        bytes: &Range<u64>,
    ) -> bool {
        let Some(is_object) = self.team.classify(self.gpu, bytes) else {
            return false;
        };
        if is_object {
            let cell = self.team.cell(self.gpu, wave, vector);
            if let Some(object) = self
                .team
                .known_area(bytes.start)
                .and_then(|it| it.object.as_ref())
            {
                self.context(wave, vector, cell)
                    .visit(object, Run::all(vector, lanes));
            }
        }
        true
    }

    #[inline]
    fn context<'a>(
        &'a self,
        wave: WaveState<'a>,
        vector: &'a VectorAccess<'a>,
        (cell, is_shuffled): (Cell, bool),
    ) -> Access<'a> {
        Access {
            launch: &self.team.launch,
            gpu: self.gpu,
            thread: &self.team.threads[wave.index],
            barrier_time: self.team.barrier_time,
            pc: wave.pc,
            vector,
            cell,
            is_shuffled,
        }
    }
}

impl Inspector for Inspection<'_> {
    fn access(&mut self, wave: WaveState<'_>, access: &VectorAccess<'_>) -> u64 {
        match self.team.threads[wave.index].current().scrutiny {
            Scrutiny::Allocator => return 0,
            Scrutiny::Runtime if access.effect == Effect::Load => return 0,
            _ if !access.synchronises => return self.judge(wave, access),
            _ => {}
        }
        if access.effect != Effect::Store {
            self.team.acquire(wave.index, access);
        }
        let left_out = if access.is_in_lds {
            0
        } else {
            self.judge(wave, access)
        };
        if access.effect != Effect::Load {
            self.team.release(wave.index, access);
        }
        left_out
    }

    /// Another team may have released between the announcement and the access itself.
    fn synchronised(&mut self, wave: WaveState<'_>, access: &VectorAccess<'_>) {
        let scrutiny = self.team.threads[wave.index].current().scrutiny;
        if access.effect != Effect::Store && scrutiny != Scrutiny::Allocator {
            self.team.acquire(wave.index, access);
        }
    }

    fn call(&mut self, wave: WaveState<'_>, target: u64, link: u64) {
        let team = &mut *self.team;
        let (launch, thread) = (&*team.launch, &mut team.threads[wave.index]);
        let (role, depth) = (launch.program.role(target), thread.calls.len());
        let is_outermost = thread.current().scrutiny != Scrutiny::Allocator;
        let callee = thread.call(role, wave.pc, link);
        // A kernel starts with a call, while its frame is the only one.
        let stack =
            (wave.index == 0).then(|| *team.stack.get_or_insert(wave.scalar_pair(FRAME_POINTER)));
        match (role, stack) {
            (Role::Allocator(allocator), _) if is_outermost => {
                callee.request = Request::read(launch, wave, (allocator, target));
                heap::begin(launch, (team.id, wave), thread);
            }
            (Role::Fork, Some(stack)) if team.shared_stack.is_none() => {
                let range = stack..wave.scalar_pair(STACK_POINTER);
                if self
                    .gpu
                    .extent(stack)
                    .is_some_and(|it| stack < range.end && range.end <= it.end)
                {
                    let maker = (&launch.program, wave.pc);
                    let object = Some(Object::on_device(
                        range.clone(),
                        Storage::Stack,
                        true,
                        maker,
                    ));
                    team.shared_stack = Some((Area { range, object }, depth));
                }
            }
            (Role::ReverseOffload, _) => launch.exempt(),
            _ => {}
        }
    }

    fn jump(&mut self, wave: WaveState<'_>, target: u64) {
        let team = &mut *self.team;
        let thread = &mut team.threads[wave.index];
        if thread.calls.len() == 1 || thread.current().link != target {
            return;
        }
        heap::end(&team.launch, (team.id, wave), thread);
        thread.calls.pop();
        let has_joined =
            |(_, depth): &mut (Area, usize)| wave.index == 0 && thread.calls.len() == *depth;
        team.shared_stack.take_if(has_joined);
    }

    fn barrier(&mut self) {
        let team = &mut *self.team;
        let mut known = None::<Clock>;
        for thread in &mut team.threads {
            team.barrier_time = team.barrier_time.max(thread.publish());
            if thread.has_acquired {
                known.get_or_insert_default().join(&thread.clock);
            }
        }
        for thread in &mut team.threads {
            thread.pass_barrier(team.barrier_time);
            known.iter().for_each(|known| thread.clock.join(known));
        }
    }
}
