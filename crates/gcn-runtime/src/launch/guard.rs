//! Detects stack overflow in kernels whose stack use cannot be known beforehand.
//!
//! A stack grows up, into the next wave's. So a guard of known bytes follows each one. Damage to a
//! guard lasts, which lets one check cover many launches: a kernel's first launches are each
//! checked, later ones often enough to cost about 2% of the time, and the rest at release.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::sizing::STACK_GRANULE;
use crate::{Block, DeviceAddress, Error, Gpu, Purpose, Result, Shape, Strided};

const PAINT: u8 = 0xa5;
/// Newlib keeps each thread's `errno` and stdio state at the very end of its stack.
const NEWLIB_RESERVE: usize = 4 << 10;
const ALWAYS_CHECKED_LAUNCHES: u32 = 16;
const REST_PER_CHECK: u32 = 50;
/// Guards are read back in batches of about this many bytes.
const BATCH: usize = 4 << 20;

/// Each wave gets `stack` usable bytes, then the guard, then newlib's reserve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuardLayout {
    stack: usize,
    guard: usize,
    waves: usize,
}

impl GuardLayout {
    /// Every call writes at the base of its frame, so no frame can step over this guard.
    pub fn new(stack: usize, largest_frame: usize, waves: usize) -> Self {
        let guard = (largest_frame + 1).next_multiple_of(STACK_GRANULE);
        Self {
            stack,
            guard,
            waves,
        }
    }

    pub fn stride(self) -> usize {
        self.stack + self.guard + NEWLIB_RESERVE
    }

    pub fn total(self) -> usize {
        self.stride().saturating_mul(self.waves)
    }

    /// The smallest layout that serves both.
    pub fn union(self, other: Self) -> Self {
        Self {
            stack: self.stack.max(other.stack),
            guard: self.guard.max(other.guard),
            waves: self.waves.max(other.waves),
        }
    }
}

pub struct GuardedStacks {
    block: Block,
    layout: GuardLayout,
    /// Every kernel that has run here.
    users: HashMap<Arc<str>, User>,
    /// Those that have run since the last check, and whether one of them is new here.
    suspects: Vec<Arc<str>>,
    has_new_suspect: bool,
    checks: u64,
    next_check: Instant,
}

#[derive(Default)]
struct User {
    launches: u32,
    /// The number of the check that covers its last launch.
    covered_by: u64,
}

impl GuardedStacks {
    pub fn new(gpu: &Gpu, layout: GuardLayout) -> Result<Self> {
        let block = gpu.allocate_block(layout.total(), Purpose::Stacks)?;
        gpu.fill(block.address(), PAINT, block.size())?;
        Ok(Self {
            block,
            layout,
            users: HashMap::new(),
            suspects: Vec::new(),
            has_new_suspect: false,
            checks: 0,
            next_check: Instant::now(),
        })
    }

    pub fn address(&self) -> DeviceAddress {
        self.block.address()
    }

    pub fn layout(&self) -> GuardLayout {
        self.layout
    }

    pub fn note_launch(&mut self, kernel: &Arc<str>) {
        let user = self.users.entry(Arc::clone(kernel)).or_default();
        user.launches = user.launches.saturating_add(1);
        self.has_new_suspect |= user.launches <= ALWAYS_CHECKED_LAUNCHES;
        if user.covered_by <= self.checks {
            user.covered_by = self.checks + 1;
            self.suspects.push(Arc::clone(kernel));
        }
    }

    pub fn check_after_launch(&mut self, gpu: &Gpu) -> Result<()> {
        if self.has_new_suspect || Instant::now() >= self.next_check {
            self.check(gpu)?;
        }
        Ok(())
    }

    /// A wave that was overwritten may never finish, so a long kernel is checked as it runs.
    pub fn check_during_launch(&mut self, gpu: &Gpu, age: Duration) -> Result<()> {
        const INTERVAL: Duration = Duration::from_millis(500);
        if age >= INTERVAL && Instant::now() >= self.next_check + INTERVAL {
            self.inspect(gpu)?;
        }
        Ok(())
    }

    /// Checks all launches so far. None may be running.
    pub fn check(&mut self, gpu: &Gpu) -> Result<()> {
        if !self.suspects.is_empty() {
            self.inspect(gpu)?;
            self.suspects.clear();
            self.has_new_suspect = false;
            self.checks += 1;
        }
        Ok(())
    }

    pub fn inspect(&mut self, gpu: &Gpu) -> Result<()> {
        let started = Instant::now();
        let (
            GuardLayout {
                stack,
                guard,
                waves,
            },
            stride,
        ) = (self.layout, self.layout.stride());
        let batch = (BATCH / guard).max(1);
        for first in (0..waves).step_by(batch) {
            let shape = Shape {
                width: guard,
                rows: batch.min(waves - first),
            };
            let mut guards = vec![0; shape.span(guard)];
            let to = Strided {
                start: guards.as_mut_slice().into(),
                pitch: guard,
            };
            let from = Strided {
                start: self.address().offset(first * stride + stack),
                pitch: stride,
            };
            gpu.download_rows(to, from, shape)?;
            if guards.iter().fold(0, |damage, byte| damage | byte ^ PAINT) != 0 {
                return Err(Error::StackOverflow {
                    device: gpu.info().ordinal,
                    kernels: self.suspects.join(" or "),
                    size: stack,
                });
            }
        }
        self.next_check = Instant::now() + started.elapsed() * REST_PER_CHECK;
        Ok(())
    }
}
