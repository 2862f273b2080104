//! From what the interpreter shows of a team to the objects that its accesses go to.

use std::ops::Range;

use gcn_interp::{Addresses, Effect, Fate, Inspector, VectorAccess, WaveState};

use super::access::Access;
use super::launch::Launch;
use super::team::{KNOWN_SITES, KnownSite, Team};
use super::thread::{Scrutiny, Thread};
use crate::machine::Gpu;
use crate::program::Site;
use crate::shadow::Cell;

impl Team {
    /// What the interpreter is to tell, while `gpu` is at hand.
    pub fn inspector<'a>(&'a mut self, gpu: &'a dyn Gpu) -> impl Inspector {
        Inspection { team: self, gpu }
    }
}

struct Inspection<'a> {
    team: &'a mut Team,
    gpu: &'a dyn Gpu,
}

/// The lowest and the highest address among the active lanes.
#[inline]
fn extremes(vector: &VectorAccess<'_>) -> (u64, u64) {
    let widen = |(low, high): (u64, u64), it: u64| (low.min(it), high.max(it));
    match (vector.addresses, vector.lanes) {
        (Addresses::Array(_), lanes) => (
            vector.address(lanes.trailing_zeros() as usize),
            vector.address(lanes.ilog2() as usize),
        ),
        (Addresses::Each(all), u64::MAX) => all.iter().copied().fold((u64::MAX, 0), widen),
        (Addresses::Each(all), _) => (vector.active().map(|it| all[it])).fold((u64::MAX, 0), widen),
    }
}

impl Inspection<'_> {
    /// Returns the lanes that cannot be let through.
    #[inline]
    fn judge(&mut self, wave: WaveState<'_>, vector: &VectorAccess<'_>) -> u64 {
        let (lowest, highest) = extremes(vector);
        let whole = lowest..highest.saturating_add(vector.size.into());
        let is_judged = match vector.addresses {
            // To load one element into every lane is to read it once.
            Addresses::Each(_) if lowest == highest && vector.effect == Effect::Load => {
                let first = first_lane(vector);
                self.visit(wave, &first, first.lanes, &whole)
            }
            _ => lowest <= highest && self.visit(wave, vector, vector.lanes, &whole),
        };
        if is_judged {
            0
        } else {
            self.judge_each(wave, vector)
        }
    }

    #[cold]
    fn judge_each(&mut self, wave: WaveState<'_>, vector: &VectorAccess<'_>) -> u64 {
        let mut left_out = 0;
        for lane in vector.active() {
            let start = vector.address(lane);
            let bytes = start..start.saturating_add(vector.size.into());
            if !self.visit(wave, vector, 1 << lane, &bytes) {
                let team = &mut *self.team;
                let place = (team.id, wave, self.gpu);
                let thread = &mut team.threads[wave.index];
                let access = describe(&team.launch, &mut team.sites, thread, place, vector);
                left_out |= u64::from(!access.stray(lane)) << lane;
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
        let team = &mut *self.team;
        let area = match team.areas.at(bytes.start) {
            None => (team.areas).learn(&team.launch.checker.map, self.gpu, bytes.start),
            known => known,
        };
        let Some(area) = area.filter(|it| bytes.end <= it.range.end) else {
            return false;
        };
        if let Some(object) = &area.object {
            let (thread, place) = (&mut team.threads[wave.index], (team.id, wave, self.gpu));
            let access = describe(&team.launch, &mut team.sites, thread, place, vector);
            access.visit(object, Some(&area.cells), lanes);
        }
        true
    }
}

fn first_lane<'a>(vector: &VectorAccess<'a>) -> VectorAccess<'a> {
    let lane = vector.lanes.trailing_zeros();
    let before = u64::from(lane) * u64::from(vector.size);
    VectorAccess {
        lanes: 1 << lane,
        addresses: Addresses::Array(vector.address(lane as usize).wrapping_sub(before)),
        ..*vector
    }
}

#[inline]
fn describe<'a>(
    launch: &'a Launch,
    sites: &mut [KnownSite; KNOWN_SITES],
    thread: &'a mut Thread,
    (team, wave, gpu): (u32, WaveState<'_>, &'a dyn Gpu),
    vector: &'a VectorAccess<'a>,
) -> Access<'a> {
    let scrutiny = thread.current().scrutiny;
    let site = Site {
        pc: match scrutiny {
            Scrutiny::User => wave.pc,
            _ => thread.current().users_call,
        },
        effect: vector.effect,
    };
    let known = &mut sites[(wave.pc / 4) as usize % KNOWN_SITES];
    if known.site != site {
        *known = KnownSite {
            site,
            number: launch.program.number(site),
            line_number: None,
            is_shuffled: launch.fate(gpu, site) == Fate::Shuffled,
        };
    }
    let cell = Cell::new(
        team,
        wave.index,
        thread.now(),
        known.number,
        vector.synchronises,
    );
    let mark = match vector.lanes.is_power_of_two() {
        true => cell.by(vector.lanes.trailing_zeros() as usize),
        false => {
            let line = (known.line_number).get_or_insert_with(|| launch.program.line_number(site));
            cell.at(*line).by(Cell::MANY_LANES)
        }
    };
    let is_plain = scrutiny == Scrutiny::User && !known.is_shuffled;
    Access {
        launch,
        gpu,
        scrutiny,
        pc: wave.pc,
        vector,
        cell,
        mark,
        is_shuffled: known.is_shuffled,
        dependence: is_plain.then(|| thread.sweeps.note(cell, vector)).flatten(),
        thread,
        last_race: None.into(),
    }
}

impl Inspector for Inspection<'_> {
    fn access(&mut self, wave: WaveState<'_>, access: &VectorAccess<'_>) -> u64 {
        let gives_order = match self.team.threads[wave.index].current().scrutiny {
            Scrutiny::Allocator => return 0,
            Scrutiny::Spinner if access.effect == Effect::Load => {
                self.team.acquire(wave.index, access);
                return 0;
            }
            Scrutiny::Runtime | Scrutiny::Dispenser if access.effect == Effect::Load => return 0,
            Scrutiny::Dispenser => false,
            _ => access.synchronises,
        };
        if gives_order && access.effect != Effect::Store {
            self.team.acquire(wave.index, access);
        }
        let left_out = match access.is_in_lds {
            true => 0,
            false => self.judge(wave, access),
        };
        if gives_order && access.effect != Effect::Load {
            self.team.release(wave.index, access);
        }
        left_out
    }

    /// Another team may have released between the announcement and the access itself.
    fn synchronised(&mut self, wave: WaveState<'_>, access: &VectorAccess<'_>) {
        let scrutiny = self.team.threads[wave.index].current().scrutiny;
        let gives_order = !matches!(scrutiny, Scrutiny::Allocator | Scrutiny::Dispenser);
        if access.effect != Effect::Store && gives_order {
            self.team.acquire(wave.index, access);
        }
    }

    fn call(&mut self, wave: WaveState<'_>, target: u64, link: u64) {
        self.team.call(self.gpu, wave, target, link);
    }

    fn jump(&mut self, wave: WaveState<'_>, target: u64) -> bool {
        self.team.jump(wave, target)
    }

    fn barrier(&mut self) {
        self.team.pass_barrier();
    }
}
