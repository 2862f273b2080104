//! Detects stack overflow in kernels whose stack use has no proved bound.
//!
//! A stack grows up, into the next wave's. So a guard of known bytes follows each one, and a small
//! kernel of ours checks them after every launch. The host reads one word, and no launch counts as
//! finished before it has.

#![allow(unsafe_code)]

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use hsa::{Dispatch, HostAllocation, Signal};

use super::Launch;
use super::sizing::{LANES, narrow};
use super::stacks::Stacks;
use crate::image::GuardArguments;
use crate::{DeviceAddress, Error, Gpu, Result};

const PAINT: u64 = 0xa5a5_5a5a_c3c3_3c3c;

/// A wave whose stack was overwritten may never finish, so a long kernel is checked as it runs.
const FIRST_INSPECTION: Duration = Duration::from_secs(2);
const LONGEST_INSPECTION_INTERVAL: Duration = Duration::from_secs(30);
/// The waves that outlive an `abort` may leave the guard kernel no room to run.
const LAST_INSPECTION_LIMIT: Duration = Duration::from_secs(1);

#[repr(C)]
struct Shared {
    paint: GuardArguments,
    check: GuardArguments,
    intact: AtomicU32,
}

/// What the guard kernel needs for one launch at a time.
pub struct Guards {
    shared: HostAllocation,
    painted: Signal,
    checked: Signal,
    inspected: Signal,
}

/// The guard kernel's packets for one launch, each with its signal.
pub struct GuardPackets<'a> {
    /// `None` if the guards are in place already.
    pub paint: Option<(Dispatch, &'a Signal)>,
    pub check: (Dispatch, &'a Signal),
}

impl Guards {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let signal = || Signal::new(gpu.agent().runtime());
        Ok(Self {
            shared: gpu.allocate_pinned(size_of::<Shared>())?,
            painted: signal()?,
            checked: signal()?,
            inspected: signal()?,
        })
    }

    /// Whether no packet of ours is still with the device.
    pub fn is_idle(&self) -> bool {
        let signals = [&self.painted, &self.checked, &self.inspected];
        signals.into_iter().all(Signal::is_complete)
    }

    fn shared(&self) -> *mut Shared {
        self.shared.as_ptr().cast()
    }

    /// Sets up the guard kernel for `stacks`, which lie at `start`.
    ///
    /// # Panics
    /// If the last launch's packets are still with the device.
    pub fn prepare(
        &mut self,
        launch: &Launch,
        start: DeviceAddress,
        stacks: Stacks,
        is_painted: bool,
    ) -> GuardPackets<'_> {
        assert!(self.is_idle());
        let shared = self.shared();
        let arguments = |intact| GuardArguments {
            first_guard: start.offset(stacks.size).0,
            stride: narrow(stacks.stride()),
            guard_size: narrow(stacks.guard),
            intact,
            paint: PAINT,
        };
        // SAFETY: the allocation is page-aligned and has this size. No packet points to it, and
        // `&mut self` keeps other threads out.
        unsafe {
            shared.write(Shared {
                paint: arguments(0),
                check: arguments(shared.addr() + std::mem::offset_of!(Shared, intact)),
                intact: AtomicU32::new(1),
            });
        }
        std::sync::atomic::fence(Release);
        let paint = self.dispatch(launch, stacks, std::mem::offset_of!(Shared, paint));
        GuardPackets {
            paint: (!is_painted).then_some((paint, &self.painted)),
            check: (self.check(launch, stacks), &self.checked),
        }
    }

    fn check(&self, launch: &Launch, stacks: Stacks) -> Dispatch {
        self.dispatch(launch, stacks, std::mem::offset_of!(Shared, check))
    }

    fn dispatch(&self, launch: &Launch, stacks: Stacks, arguments: usize) -> Dispatch {
        let kernel = &launch.kernel;
        let descriptor = kernel.code.guard_kernel_offset;
        let descriptor = descriptor.expect("only a kernel with a guard kernel gets guards");
        Dispatch {
            kernel: kernel.module().range().start.offset(descriptor).0,
            grid: [narrow(stacks.waves * LANES), 1, 1],
            work_group: [LANES.try_into().unwrap_or(u16::MAX), 1, 1],
            private_bytes_per_lane: 0,
            lds_bytes: 0,
            kernargs: self.shared.as_ptr().wrapping_add(arguments),
            barrier: false,
        }
    }
}

/// The checks of one running kernel's guards.
pub struct GuardWatch {
    guards: Guards,
    stacks: Stacks,
    /// The check that follows the kernel has been submitted.
    has_final_check: bool,
    started: Instant,
    next_inspection: Duration,
}

impl GuardWatch {
    /// `guards` were prepared for `stacks`, and the kernel has been submitted.
    pub fn new(guards: Guards, stacks: Stacks, has_final_check: bool) -> Self {
        Self {
            guards,
            stacks,
            has_final_check,
            started: Instant::now(),
            next_inspection: FIRST_INSPECTION,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.guards.is_idle()
    }

    /// The signal that ends the launch, once that is no longer the kernel's own.
    pub fn last_signal(&self) -> Option<&Signal> {
        let pending = [&self.guards.checked, &self.guards.inspected];
        let mut pending = pending.into_iter().filter(|signal| !signal.is_complete());
        pending.next().filter(|_| self.has_final_check)
    }

    /// To be called often while the kernel runs. It never waits.
    pub fn during_launch(&mut self, launch: &Launch) -> Result<()> {
        let age = self.started.elapsed();
        if age >= self.next_inspection && self.start_inspection(launch)? {
            self.next_inspection = age + age.min(LONGEST_INSPECTION_INTERVAL);
        }
        self.verdict(launch)
    }

    /// To be called once the kernel has completed, until it returns true. It never waits.
    pub fn after_launch(&mut self, launch: &Launch) -> Result<bool> {
        if !self.has_final_check {
            self.has_final_check = self.submit_check(launch, &self.guards.checked)?;
        }
        let is_over = self.has_final_check && self.is_idle();
        self.verdict(launch).map(|()| is_over)
    }

    /// For a kernel that has called `exit` or `abort`, and may never complete.
    pub fn after_stop(&mut self, launch: &Launch) -> Result<()> {
        let deadline = Instant::now() + LAST_INSPECTION_LIMIT;
        let mut has_started = false;
        while Instant::now() < deadline && !(has_started && self.guards.inspected.is_complete()) {
            has_started = has_started || self.start_inspection(launch)?;
            std::thread::sleep(Duration::from_millis(1));
        }
        self.verdict(launch)
    }

    /// Whether a launch with these `stacks` can follow at once. Any others would be found on top
    /// of our guards by a late inspection.
    pub fn lets_follow(&self, stacks: Stacks) -> bool {
        self.has_final_check && stacks == self.stacks
    }

    /// Gives the guards back for another launch.
    pub fn finish(self) -> Guards {
        self.guards
    }

    fn start_inspection(&self, launch: &Launch) -> Result<bool> {
        let Guards {
            painted, inspected, ..
        } = &self.guards;
        let is_possible = painted.is_complete() && inspected.is_complete();
        Ok(is_possible && self.submit_check(launch, inspected)?)
    }

    fn submit_check(&self, launch: &Launch, done: &Signal) -> Result<bool> {
        let (gpu, check) = (launch.kernel.gpu(), self.guards.check(launch, self.stacks));
        // SAFETY: the running kernel that owns this watch keeps it, the stacks and the code until
        // `is_idle` holds, or leaks them.
        unsafe { gpu.dispatcher.queues.submit_aside(gpu, &check, done) }
    }

    fn verdict(&self, launch: &Launch) -> Result<()> {
        // SAFETY: `prepare` initialised the word, and the device only stores to it as a whole.
        let intact = unsafe { &(*self.guards.shared()).intact };
        if intact.load(Acquire) != 0 {
            return Ok(());
        }
        Err(Error::StackOverflow {
            device: launch.kernel.gpu().info().ordinal,
            kernel: launch.kernel.name().clone(),
            size: self.stacks.size,
        })
    }
}
