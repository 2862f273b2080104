//! Detects stack overflow in kernels whose stack use cannot be known beforehand.
//!
//! A stack grows up, into the next wave's. So a guard of known bytes follows each one. Damage to a
//! guard lasts, which lets one check cover many launches: a kernel's first launches are each
//! checked, later ones often enough to cost about 2% of the time, and the rest at release.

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
    /// Every kernel that has run here, and its launches.
    users: Vec<User>,
    next_check: Instant,
}

struct User {
    name: Arc<str>,
    launches: u32,
    unchecked: bool,
}

impl GuardedStacks {
    pub fn new(gpu: &Gpu, layout: GuardLayout) -> Result<Self> {
        let block = gpu.allocate_block(layout.total(), Purpose::Stacks)?;
        gpu.fill(block.address(), PAINT, block.size())?;
        let (users, next_check) = (Vec::new(), Instant::now());
        Ok(Self {
            block,
            layout,
            users,
            next_check,
        })
    }

    pub fn address(&self) -> DeviceAddress {
        self.block.address()
    }

    pub fn layout(&self) -> GuardLayout {
        self.layout
    }

    pub fn note_launch(&mut self, kernel: &Arc<str>) {
        let known = self.users.iter().position(|user| user.name == *kernel);
        let index = known.unwrap_or_else(|| {
            self.users.push(User {
                name: Arc::clone(kernel),
                launches: 0,
                unchecked: false,
            });
            self.users.len() - 1
        });
        let user = &mut self.users[index];
        (user.launches, user.unchecked) = (user.launches.saturating_add(1), true);
    }

    pub fn check_after_launch(&mut self, gpu: &Gpu) -> Result<()> {
        let new = |user: &User| user.unchecked && user.launches <= ALWAYS_CHECKED_LAUNCHES;
        if self.users.iter().any(new) || Instant::now() >= self.next_check {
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
        if self.users.iter().any(|user| user.unchecked) {
            self.inspect(gpu)?;
            self.users
                .iter_mut()
                .for_each(|user| user.unchecked = false);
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
                let suspects = self.users.iter().filter(|user| user.unchecked);
                return Err(Error::StackOverflow {
                    device: gpu.info().ordinal,
                    kernels: suspects
                        .map(|user| &*user.name)
                        .collect::<Vec<_>>()
                        .join(" or "),
                    size: stack,
                });
            }
        }
        self.next_check = Instant::now() + started.elapsed() * REST_PER_CHECK;
        Ok(())
    }
}
