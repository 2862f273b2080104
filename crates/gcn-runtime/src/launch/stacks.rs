//! Where a launch's stacks lie, and how large they are.

use std::sync::atomic::Ordering::Relaxed;

use super::sizing::LANES;
use super::{Launch, Model};
use crate::image::GUARD_GRANULE;
use crate::{Bytes, Error, GpuInfo, Kernel, Purpose, Result, StackGrowth, stdio};

const DEFAULT_STACK: usize = 32 << 10;
const DEFAULT_BARE_STACK: usize = 1 << 20;
/// Newlib keeps each thread's `errno` and stdio state at the very end of its stack.
const NEWLIB_RESERVE: usize = 4 << 10;
/// The hardware's unit of scratch for one wave.
const GRANULE: usize = 1 << 10;
const _: () = assert!(GRANULE.is_multiple_of(GUARD_GRANULE));

/// Device code computes a stack's offset in 32 bits.
pub const STACKS_LIMIT: usize = u32::MAX as usize;
/// gfx9 counts a wave's scratch in 13 bits.
const SCRATCH_LIMIT: usize = 8191 * GRANULE;
const SCRATCH_SLOTS_PER_UNIT: usize = 32;

/// Unless the user sets a size, stacks that grow with the data share this much, or a sixteenth of
/// the memory, at up to [`AMPLE_STACK`] each. GCC 12's plugin gives them that much on a small GPU.
const AMPLE_TOTAL: usize = 256 << 20;
const AMPLE_MEMORY_DIVISOR: usize = 16;
const AMPLE_STACK: usize = 1 << 20;

/// Each wave gets `size` bytes. Any guard follows those, and then newlib's reserve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stacks {
    pub size: usize,
    pub guard: usize,
    pub waves: usize,
    /// In the runtime's scratch memory, as GCC 12 has them, and not in a block of ours.
    pub in_scratch: bool,
}

impl Stacks {
    pub fn stride(self) -> usize {
        match self.guard {
            0 => self.size,
            guard => self.size + guard + NEWLIB_RESERVE,
        }
    }

    pub fn total(self) -> usize {
        self.stride().saturating_mul(self.waves)
    }
}

impl Kernel {
    /// GCC 12's convention. Later code takes its stacks and the arena size from its arguments.
    pub(super) fn uses_scratch(&self) -> bool {
        self.code.descriptor.private_bytes_per_lane() > 0
    }

    /// Bytes per wave that the user asked for, or else the default.
    fn asked_stack(&self, model: Model) -> usize {
        let default = match model {
            Model::Bare => DEFAULT_BARE_STACK,
            Model::OpenMp | Model::OpenAcc => DEFAULT_STACK,
        };
        let compiled = self.code.descriptor.private_bytes_per_lane() as usize * LANES;
        let asked = self.gpu().settings.stack_size;
        let asked = asked.unwrap_or(default.max(compiled));
        asked.next_multiple_of(GRANULE)
    }

    fn can_use_our_stacks(&self) -> bool {
        !self.uses_scratch() || self.code.own_stack_descriptor_offset.is_some()
    }

    /// A guard that no fixed frame can step over, or zero if this kernel can have none.
    fn full_guard(&self) -> usize {
        let is_possible = self.can_use_our_stacks() && self.code.guard_kernel_offset.is_some();
        if is_possible && self.gpu().settings.stack_guards {
            (self.profile().longest_unwritten_stretch() + 1).next_multiple_of(GRANULE)
        } else {
            0
        }
    }

    /// Stacks for the frames that the code shows, with guards unless that is all that it can use.
    pub(super) fn fitting_stacks(&self, model: Model, waves: usize) -> Stacks {
        let is_proved = self.profile().growth == StackGrowth::None;
        let needed = (self.profile().deepest_frames + NEWLIB_RESERVE).next_multiple_of(GRANULE);
        let size = needed.max(self.asked_stack(model));
        let suits_scratch = is_proved && self.uses_scratch() && size <= SCRATCH_LIMIT;
        Stacks {
            size,
            guard: if is_proved { 0 } else { self.full_guard() },
            waves,
            in_scratch: suits_scratch || !self.can_use_our_stacks(),
        }
    }

    /// The bytes that each wave had in the last launch, if that had no proof that they suffice.
    pub(crate) fn unproved_stack(&self) -> Option<usize> {
        Some(self.unproved_stack.load(Relaxed)).filter(|&size| size > 0)
    }
}

impl Launch {
    /// The stacks that this launch gets if memory is not short.
    pub(crate) fn preferred_stacks(&self) -> Stacks {
        let (kernel, gpu) = (&self.kernel, self.kernel.gpu());
        let fitting = kernel.fitting_stacks(self.model, self.geometry.waves());
        let is_open = gpu.settings.stack_size.is_none() && !fitting.in_scratch;
        if !is_open || kernel.profile().growth != StackGrowth::Unlimited {
            return fitting;
        }
        let total = AMPLE_TOTAL.min(gpu.info().memory_size / AMPLE_MEMORY_DIVISOR);
        let share = (total / fitting.waves).min(AMPLE_STACK) / GRANULE * GRANULE;
        Stacks {
            size: share.max(fitting.size),
            ..fitting
        }
    }

    /// Offers `provide` ever smaller stacks until it has memory for them. `held` is the size of
    /// the block that it has already.
    pub(super) fn choose_stacks<T>(
        &self,
        held: usize,
        mut provide: impl FnMut(Stacks) -> Result<T>,
    ) -> Result<(Stacks, T)> {
        let (kernel, gpu) = (&self.kernel, self.kernel.gpu());
        let mut attempt = |stacks: Stacks| {
            self.check_stacks(stacks)?;
            let provided = provide(stacks)?;
            self.note_risks(stacks);
            Ok((stacks, provided))
        };
        let preferred = self.preferred_stacks();
        let fitting = kernel.fitting_stacks(self.model, preferred.waves);
        let can_spare = |size| size <= held || size <= gpu.free_memory() / 2;
        if preferred != fitting
            && can_spare(preferred.total())
            && let Ok(chosen) = attempt(preferred)
        {
            return Ok(chosen);
        }

        // The code shows only the worst case, which the program may never come near.
        let mut result = attempt(fitting);
        let mut tried = fitting;
        for smaller in self.fallbacks(fitting) {
            match result {
                // The caller can wait for the memory of those that are running.
                Err(Error::OutOfMemory { size, .. })
                    if size < gpu.info().memory_size && gpu.dispatcher.is_running_kernels() =>
                {
                    break;
                }
                Err(Error::OutOfMemory { .. } | Error::LaunchTooLarge { .. }) => {}
                _ => break,
            }
            if std::mem::replace(&mut tried, smaller) != smaller {
                result = attempt(smaller);
            }
        }
        result
    }

    /// The size that was asked for: with full guards, with short ones, and as GCC's plugin has it.
    fn fallbacks(&self, fitting: Stacks) -> [Stacks; 3] {
        let kernel = &self.kernel;
        let (size, full) = (kernel.asked_stack(self.model), kernel.full_guard());
        // A proved bound within that size needs no guard.
        let is_proved = kernel.profile().growth == StackGrowth::None && size == fitting.size;
        let full = if is_proved { 0 } else { full };
        [full, full.min(size), 0].map(|guard| Stacks {
            size,
            guard,
            waves: fitting.waves,
            in_scratch: guard == 0 && kernel.uses_scratch(),
        })
    }

    fn check_stacks(&self, stacks: Stacks) -> Result<()> {
        if stacks.in_scratch {
            self.check_size(Purpose::Stacks, stacks.size, SCRATCH_LIMIT)
        } else {
            self.check_size(Purpose::Stacks, stacks.total(), STACKS_LIMIT)
        }
    }

    /// Remembers stacks that may overflow, and warns once if an overflow might then go unnoticed.
    pub(super) fn note_risks(&self, stacks: Stacks) {
        let (kernel, profile) = (&self.kernel, self.kernel.profile());
        let is_proved = profile.growth == StackGrowth::None
            && stacks.size >= profile.deepest_frames + NEWLIB_RESERVE;
        if is_proved {
            return;
        }
        kernel.unproved_stack.store(stacks.size, Relaxed);
        if stacks.guard > profile.longest_unwritten_stretch() || !kernel.gpu().settings.stack_guards
        {
            return;
        }
        // Without the guard kernel no launch of the image could be checked, whatever the user did.
        if kernel.full_guard() == 0 {
            log::warn!("{}: its stacks cannot be guarded", kernel.name());
        } else if !kernel.has_warned_of_guards.swap(true, Relaxed) {
            let warning = format_args!(
                "kernel {} has no room for full stack guards with {}, so it could outgrow its {} \
                 (GCN_STACK_SIZE) unnoticed; GCN_STACK_GUARDS=0 accepts that",
                kernel.name(),
                self.geometry,
                Bytes(stacks.size),
            );
            stdio::complain("libgomp-plugin-gcn", warning);
        }
    }

    /// What the runtime allocates to give each wave this much.
    pub(super) fn scratch_size(&self, per_wave: usize) -> usize {
        let GpuInfo {
            compute_units,
            shader_engines,
            ..
        } = *self.kernel.gpu().info();
        // Each shader engine gets as much as the busiest one needs.
        let teams = (self.geometry.teams as usize).next_multiple_of(shader_engines as usize);
        let slots =
            compute_units.next_multiple_of(shader_engines) as usize * SCRATCH_SLOTS_PER_UNIT;
        per_wave * slots.min(teams * self.geometry.threads as usize)
    }

    /// ROCr can loop for ever when a launch's scratch does not fit, so we make sure that it does.
    pub(super) fn make_room_for_scratch(&self, per_wave: usize) -> Result<()> {
        let (gpu, size) = (self.kernel.gpu(), self.scratch_size(per_wave));
        if size > gpu.dispatcher.proven_scratch.load(Relaxed) {
            gpu.make_room(size, Purpose::Stacks)?;
            gpu.dispatcher.proven_scratch.fetch_max(size, Relaxed);
        }
        Ok(())
    }
}
