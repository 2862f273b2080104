//! One work-group, and the order that barriers and atomic operations give its threads.

use std::sync::Arc;

use gcn_interp::{Effect, VectorAccess};

use super::areas::Areas;
use super::clock::{Clock, Releases};
use super::launch::Launch;
use super::tasks::Tasks;
use super::thread::Thread;
use crate::program::Site;
use crate::shadow::Cell;

pub(super) const KNOWN_SITES: usize = 256;

/// What the program knows of an instruction, kept at hand.
#[derive(Clone, Copy)]
pub(super) struct KnownSite {
    pub site: Site,
    pub number: u16,
    /// Its [`Program::line_number`](crate::program::Program::line_number), once that is needed.
    pub line_number: Option<u16>,
    /// Whether it is a load whose lanes are shuffled.
    pub is_shuffled: bool,
}

pub struct Team {
    pub(super) launch: Arc<Launch>,
    pub(super) id: u32,
    pub(super) threads: Vec<Thread>,
    /// In memory that only this team has.
    releases: Releases,
    /// What its threads had acquired by the last barrier.
    acquired: Clock,
    pub(super) tasks: Tasks,
    /// Whether more than one thread has had a part in the current parallel region.
    pub(super) is_parallel: bool,
    /// Where the first thread's stack starts.
    pub(super) stack: Option<u64>,
    pub(super) areas: Areas,
    pub(super) sites: Box<[KnownSite; KNOWN_SITES]>,
}

impl Team {
    pub fn new(launch: Arc<Launch>, id: u32, waves: u32) -> Self {
        let (pc, effect) = (0, Effect::Load);
        let unknown = KnownSite {
            site: Site { pc, effect },
            number: 0,
            line_number: None,
            is_shuffled: false,
        };
        let number = |wave| Cell::new(id, wave, 0, 0, false).thread();
        Self {
            launch,
            id,
            threads: (0..waves as usize).map(number).map(Thread::new).collect(),
            releases: Releases::default(),
            acquired: Clock::default(),
            tasks: Tasks::default(),
            is_parallel: false,
            stack: None,
            areas: Areas::default(),
            sites: Box::new([unknown; _]),
        }
    }

    /// The address under which an access synchronises, and whether only this team can use it.
    fn location(&self, access: &VectorAccess<'_>, lane: usize) -> Option<(u64, bool)> {
        let address = access.address(lane);
        let is_on_stack = (self.areas.shared_stack.iter()).any(|it| it.range.contains(&address));
        let is_own = access.is_in_lds || is_on_stack || self.launch.arenas.contains(&address);
        // Printing does not order a program's threads.
        (!self.launch.console.contains(&address)).then_some((address, is_own))
    }

    pub(super) fn acquire(&mut self, wave: usize, access: &VectorAccess<'_>) {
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

    pub(super) fn release(&mut self, wave: usize, access: &VectorAccess<'_>) {
        let first = self.threads[0].number;
        let all = first..first + self.threads.len() as u32;
        for lane in access.active() {
            let Some((address, is_own)) = self.location(access, lane) else {
                continue;
            };
            let mut shared = (!is_own).then(|| self.launch.releases.lock());
            let releases = shared.as_deref_mut().unwrap_or(&mut self.releases);
            let before = releases.at(address).map_or(0, |it| it.version);
            let (release, thread) = (releases.renew(address), &mut self.threads[wave]);
            thread.past.raise(&mut release.clock, all.clone());
            (release.clock).raise(thread.number..thread.number + 1, thread.publish());
            thread.note_release(address, [before, release.version]);
        }
    }

    pub(super) fn pass_barrier(&mut self) {
        let (mut time, mut has_news) = (0, false);
        for thread in &mut self.threads {
            time = time.max(thread.publish());
            if thread.has_acquired {
                self.acquired.join(&thread.past.clock);
                has_news = true;
            }
        }
        for thread in &mut self.threads {
            thread.pass_barrier(time);
            if has_news {
                thread.past.clock.join(&self.acquired);
            }
        }
    }
}
