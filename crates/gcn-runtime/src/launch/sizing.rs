//! How much arena and LDS a launch gets, and how large it may be.

use super::stacks::STACKS_LIMIT;
use super::{Geometry, Launch, Model};
use crate::isa::{ALL_LDS, MOST_THREADS};
use crate::{Error, Kernel, Purpose, Result};

pub const LANES: usize = 64;

/// Device code computes an arena's offset as an `int`.
const ARENAS_LIMIT: usize = i32::MAX as usize;
/// GCC 12's code assumes this size.
const DEFAULT_ARENA: usize = 64 << 10;
const ARENA_ALIGNMENT: usize = 64;

/// Sizes are checked against their 32-bit limits before they get here.
pub fn narrow(size: usize) -> u32 {
    size.try_into().unwrap_or(u32::MAX)
}

/// A launch's sizes in bytes. Given as settings, they lead to the same launch on any GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub stack_per_thread: usize,
    pub arena_per_team: usize,
    pub lds_per_team: u32,
}

impl Kernel {
    /// The most threads in a team, given the kernel's registers.
    pub fn most_threads(&self) -> u32 {
        let granules = self.code.descriptor.vector_register_granules();
        self.gpu()
            .registers
            .waves_per_group(granules, self.code.descriptor.spans_pair_of_units())
            .min(MOST_THREADS)
    }

    /// The bytes that each team takes for its stacks and for its arena.
    fn team_bytes(&self, model: Model, threads: u32) -> [usize; 2] {
        let stacks = self.fitting_stacks(model, threads as usize);
        let stacks = if stacks.in_scratch { 0 } else { stacks.total() };
        [stacks, self.arena_size(model)]
    }

    /// The most teams whose stacks and arenas leave half of the memory to the program.
    pub fn most_teams(&self, model: Model, threads: u32) -> u32 {
        let memory = self.gpu().info().memory_size / 2;
        let [stacks, arena] = self.team_bytes(model, threads);
        let most = |per_team: usize, limit: usize| limit.min(memory) / per_team.max(1);
        narrow(most(stacks, STACKS_LIMIT).min(most(arena, ARENAS_LIMIT))).max(1)
    }

    /// Whether the stacks and arenas of such a launch fit beside the program's data.
    pub fn has_room_for(&self, model: Model, Geometry { teams, threads }: Geometry) -> bool {
        /// The runtime has memory of its own, for code and queues.
        const RUNTIME_SHARE_DIVISOR: usize = 32;
        let per_team = self.team_bytes(model, threads);
        let [stacks, arenas] = per_team.map(|size| size.saturating_mul(teams as usize));
        if stacks > STACKS_LIMIT || arenas > ARENAS_LIMIT {
            return false;
        }
        let usage = self.gpu().memory_usage();
        let fits_beside =
            |used| stacks + arenas + used + usage.total / RUNTIME_SHARE_DIVISOR <= usage.total;
        // Other launches' stacks and arenas make way, sooner or later.
        let lasting = || {
            let mut blocks = self.gpu().live_blocks();
            blocks.retain(|block| !matches!(block.purpose, Purpose::Stacks | Purpose::Arenas));
            blocks.iter().map(|block| block.capacity).sum()
        };
        fits_beside(usage.live) || fits_beside(lasting())
    }

    /// Bytes per team.
    pub(super) fn arena_size(&self, model: Model) -> usize {
        match (model, self.gpu().settings.team_arena_size) {
            (Model::OpenMp, Some(size)) if !self.uses_scratch() => {
                size.next_multiple_of(ARENA_ALIGNMENT)
            }
            (Model::OpenMp, _) => DEFAULT_ARENA,
            (Model::OpenAcc | Model::Bare, _) => 0,
        }
    }
}

impl Launch {
    pub fn footprint(&self) -> Footprint {
        Footprint {
            stack_per_thread: self.preferred_stacks().size,
            arena_per_team: self.kernel.arena_size(self.model),
            lds_per_team: self.lds_size(),
        }
    }

    /// Roughly the device memory that it needs for stacks and arenas.
    pub fn device_bytes(&self) -> usize {
        let stacks = self
            .kernel
            .fitting_stacks(self.model, self.geometry.waves());
        // The runtime keeps a queue's scratch.
        let is_held =
            stacks.in_scratch && stacks.total() <= self.kernel.gpu().dispatcher.scratch_bytes();
        let arenas = self.kernel.arena_size(self.model) * self.geometry.teams as usize;
        arenas.saturating_add(if is_held { 0 } else { stacks.total() })
    }

    /// Bytes for all teams.
    pub(super) fn arenas_size(&self) -> Result<usize> {
        let size = self
            .kernel
            .arena_size(self.model)
            .saturating_mul(self.geometry.teams as usize);
        self.check_size(Purpose::Arenas, size, ARENAS_LIMIT)
            .map(|()| size)
    }

    /// From GCC 14 on, a team's LDS beyond the kernel's own need becomes its low-latency heap.
    pub(super) fn lds_size(&self) -> u32 {
        let own = self.kernel.code.descriptor.lds_bytes();
        if self.model != Model::OpenMp || !self.kernel.module().image().has_low_latency_heap() {
            return own;
        }
        let gpu = self.kernel.gpu();
        let Geometry { teams, .. } = self.geometry;
        let fair_share = ALL_LDS / (teams / gpu.info().compute_units).max(1);
        let asked = gpu
            .settings
            .low_latency_pool
            .map(|size| size.try_into().unwrap_or(ALL_LDS));
        asked.unwrap_or(fair_share).min(ALL_LDS).max(own)
    }

    pub(super) fn check_size(&self, purpose: Purpose, size: usize, limit: usize) -> Result<()> {
        if size <= limit {
            return Ok(());
        }
        Err(Error::LaunchTooLarge {
            kernel: self.kernel.name().clone(),
            geometry: self.geometry,
            purpose,
            size,
            limit,
        })
    }
}
