//! How much stack, arena and LDS a launch gets, and how large it may be.

use std::sync::atomic::Ordering::Relaxed;

use super::guard::GuardLayout;
use super::{Geometry, Launch, Model};
use crate::{Error, GpuInfo, Kernel, Purpose, Result};

pub const LANES: usize = 64;
const MOST_THREADS: u32 = 16;

const DEFAULT_STACK: usize = 32 << 10;
const DEFAULT_BARE_STACK: usize = 1 << 20;
/// Stack for libgomp, newlib and libgfortran, beyond the program's own frames.
const LIBRARY_ALLOWANCE: usize = 24 << 10;
/// The hardware's unit of scratch for one wave.
pub const STACK_GRANULE: usize = 1 << 10;
/// Device code computes a stack's offset in 32 bits, and an arena's as an `int`.
const STACKS_LIMIT: usize = u32::MAX as usize;
const ARENAS_LIMIT: usize = i32::MAX as usize;
/// gfx9 counts a wave's scratch in 13 bits.
const SCRATCH_LIMIT: usize = 8191 * STACK_GRANULE;
const SCRATCH_SLOTS_PER_UNIT: usize = 32;

/// GCC 12's code assumes this size.
const DEFAULT_ARENA: usize = 64 << 10;
const ARENA_ALIGNMENT: usize = 64;

const ALL_LDS: u32 = 64 << 10;

/// Where a launch's stacks are, and their bytes per wave.
#[derive(Clone, Copy, Debug)]
pub enum Stacks {
    Scratch(usize),
    Plain(usize),
    Guarded(GuardLayout),
}

/// A launch's sizes in bytes. Given as settings, they lead to the same launch on any GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub stack_per_thread: usize,
    pub arena_per_team: usize,
    pub lds_per_team: u32,
}

impl Kernel {
    /// GCC 12's convention. Later code takes its stacks and the arena size from its arguments.
    pub(super) fn uses_scratch(&self) -> bool {
        self.code.descriptor.private_bytes_per_lane() > 0
    }

    /// The most threads in a team, given the kernel's registers.
    pub fn most_threads(&self) -> u32 {
        let granules = self.code.descriptor.vector_register_granules();
        self.gpu()
            .registers
            .waves_per_group(granules)
            .min(MOST_THREADS)
    }

    /// The most teams whose stacks and arenas leave half of the memory to the program.
    pub fn most_teams(&self, model: Model, threads: u32) -> u32 {
        let memory = self.gpu().info().memory_size / 2;
        let stacks = if self.uses_scratch() {
            0
        } else {
            self.stack_size(model) * threads as usize
        };
        let by_size = [
            (stacks, STACKS_LIMIT),
            (self.arena_size(model), ARENAS_LIMIT),
        ]
        .map(|(per_team, limit)| limit.min(memory) / per_team.max(1));
        by_size[0]
            .min(by_size[1])
            .max(1)
            .try_into()
            .unwrap_or(u32::MAX)
    }

    /// Bytes per wave: what was asked for, or more if the code shows that it needs more.
    pub fn stack_size(&self, model: Model) -> usize {
        let default = if model == Model::Bare {
            DEFAULT_BARE_STACK
        } else {
            DEFAULT_STACK
        };
        let compiled = self.code.descriptor.private_bytes_per_lane() as usize * LANES;
        let asked = self
            .gpu()
            .settings
            .stack_size
            .unwrap_or(default.max(compiled));
        let profile = self.profile();
        let allowance = if profile.calls_library {
            LIBRARY_ALLOWANCE
        } else {
            STACK_GRANULE
        };
        asked
            .max(profile.deepest_frames + allowance)
            .next_multiple_of(STACK_GRANULE)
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
            stack_per_thread: self.kernel.stack_size(self.model),
            arena_per_team: self.kernel.arena_size(self.model),
            lds_per_team: self.lds_size(),
        }
    }

    pub(super) fn stacks(&self) -> Result<Stacks> {
        let (kernel, waves) = (&self.kernel, self.geometry.waves());
        let size = kernel.stack_size(self.model);
        if kernel.uses_scratch() {
            self.check_size(Purpose::Stacks, size, SCRATCH_LIMIT)?;
        }
        let can_guard = !kernel.uses_scratch() || kernel.code.own_stack_descriptor_offset.is_some();
        if kernel.profile().unbounded_stack && can_guard {
            let layout = GuardLayout::new(size, kernel.profile().largest_frame, waves);
            if self.can_afford(layout) {
                return Ok(Stacks::Guarded(layout));
            }
            log::warn!(
                "{}: too many threads to check their stacks for overflow",
                kernel.name()
            );
        }
        if kernel.uses_scratch() {
            return Ok(Stacks::Scratch(size));
        }
        self.check_size(Purpose::Stacks, size.saturating_mul(waves), STACKS_LIMIT)?;
        Ok(Stacks::Plain(size))
    }

    /// ROCr can loop for ever when a launch's scratch does not fit, so we make sure that it does.
    pub(super) fn make_room_for_scratch(&self, per_wave: usize) -> Result<()> {
        let gpu = self.kernel.gpu();
        let GpuInfo {
            compute_units,
            shader_engines,
            ..
        } = *gpu.info();
        // Each shader engine gets as much as the busiest one needs.
        let teams = (self.geometry.teams as usize).next_multiple_of(shader_engines as usize);
        let slots =
            compute_units.next_multiple_of(shader_engines) as usize * SCRATCH_SLOTS_PER_UNIT;
        let size = per_wave * slots.min(teams * self.geometry.threads as usize);
        if size > gpu.dispatcher.proven_scratch.load(Relaxed) {
            gpu.make_room(size, Purpose::Stacks)?;
            gpu.dispatcher.proven_scratch.fetch_max(size, Relaxed);
        }
        Ok(())
    }

    pub(super) fn can_afford(&self, layout: GuardLayout) -> bool {
        layout.total() <= STACKS_LIMIT.min(self.kernel.gpu().info().memory_size / 4 * 3)
            && (!self.kernel.uses_scratch() || layout.stride() <= SCRATCH_LIMIT)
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

    fn check_size(&self, purpose: Purpose, size: usize, limit: usize) -> Result<()> {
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
