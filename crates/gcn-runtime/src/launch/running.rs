//! A launch, from its packet to its end.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::time::{Duration, Instant};

use hsa::Dispatch;

use super::console::{FlowControl, Host};
use super::guard::GuardedStacks;
use super::mailbox::{Kernargs, Mailbox};
use super::resources::LaunchResources;
use super::sizing::{LANES, Stacks};
use super::{Backoff, Ending, Finished, Geometry, Launch, Model};
use crate::Result;

/// `exit` and `abort` end one wave only. The others get this long to finish what they print.
const GRACE: Duration = Duration::from_millis(50);

/// A running kernel. Dropping one leaks what the kernel may still use.
pub struct RunningKernel {
    launch: Launch,
    mailbox: Arc<Mailbox>,
    resources: Option<LaunchResources>,
    /// When a kernel on guarded stacks started.
    guarded_since: Option<Instant>,
    timed: bool,
    /// The first status that the kernel stored, and when we saw it.
    stopped: Option<(Ending, Instant)>,
}

pub enum Progress {
    Quiet,
    /// The kernel is using its console.
    Talking,
    Finished(Finished),
}

/// Sizes are checked against their 32-bit limits before they get here.
fn narrow(size: usize) -> u32 {
    size.try_into().unwrap_or(u32::MAX)
}

impl Launch {
    /// Hands the kernel to the device. Someone must then poll it, or its output stalls.
    pub fn start(&self) -> Result<RunningKernel> {
        loop {
            match self.try_start()? {
                Some(running) => return Ok(running),
                None => std::thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    /// Gives `None` while every hardware queue waits for a kernel that is a whole ring behind.
    pub fn try_start(&self) -> Result<Option<RunningKernel>> {
        let (kernel, gpu) = (&self.kernel, self.kernel.gpu());
        let Geometry { teams, threads } = self.geometry;
        assert!(teams > 0 && (1..=kernel.most_threads()).contains(&threads));
        let (stacks, arenas_size) = (self.stacks()?, self.arenas_size()?);

        let mut resources = gpu.take_resources()?;
        let mut descriptor = kernel.code.descriptor_offset;
        let (stacks_address, stack_size) = match stacks {
            Stacks::Scratch(size) => (Default::default(), size),
            Stacks::Plain(size) => (resources.stacks(gpu, size * self.geometry.waves())?, size),
            Stacks::Guarded(layout) => {
                descriptor = kernel
                    .code
                    .own_stack_descriptor_offset
                    .unwrap_or(descriptor);
                let guarded = resources.guarded_stacks(self, layout)?;
                guarded.note_launch(kernel.name());
                (guarded.address(), guarded.layout().stride())
            }
        };
        let kernargs = Kernargs {
            arguments: self.arguments,
            heap: kernel.module().heap_address().unwrap_or_default().0,
            arenas: resources.arenas(gpu, arenas_size)?.0,
            stacks: stacks_address.0,
            arena_size: narrow(kernel.arena_size(self.model)),
            stack_size: narrow(stack_size),
            ..Kernargs::default()
        };
        let has_idle_threads = self.model == Model::OpenMp && threads > 1;
        let flow = if has_idle_threads && kernel.profile().calls_exit {
            FlowControl::Lockstep
        } else {
            FlowControl::Free
        };
        // GCC 12's newlib finds the end of the stack from the packet, even on stacks of ours.
        let scratch = if kernel.uses_scratch() { stack_size } else { 0 };
        self.make_room_for_scratch(scratch)?;
        let mailbox = Arc::clone(&resources.mailbox);
        let dispatch = Dispatch {
            kernel: kernel.module().range().start.offset(descriptor).0,
            grid: [teams, narrow(LANES), threads],
            work_group: [1, narrow(LANES), threads].map(|size| size.try_into().unwrap_or(u16::MAX)),
            private_bytes_per_lane: narrow(scratch / LANES),
            lds_bytes: self.lds_size(),
            barrier: false,
            // SAFETY: these resources are ours, and their last kernel has ended.
            kernargs: unsafe { mailbox.prepare(kernargs, flow) },
        };
        log::debug!(
            "device {}: {} with {}, {stacks:?}",
            gpu.info().ordinal,
            kernel.name(),
            self.geometry
        );
        // SAFETY: `RunningKernel` gives up the resources only after the signal completes.
        let Some(timed) = unsafe { gpu.dispatcher.queues.submit(self, &dispatch, &mailbox) }?
        else {
            return gpu.return_resources(resources).map(|()| None);
        };
        Ok(Some(RunningKernel {
            launch: self.clone(),
            mailbox,
            resources: Some(resources),
            guarded_since: matches!(stacks, Stacks::Guarded(_)).then(Instant::now),
            timed,
            stopped: None,
        }))
    }
}

impl RunningKernel {
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub fn wait(mut self, host: &mut dyn Host) -> Result<Finished> {
        let mut backoff = Backoff::default();
        loop {
            match self.poll(host)? {
                Progress::Finished(finished) => return Ok(finished),
                Progress::Talking => {
                    backoff.saw_output();
                    std::thread::yield_now();
                }
                Progress::Quiet if backoff.spin() => {}
                Progress::Quiet => backoff.sleep(&self.mailbox.done),
            }
        }
    }

    /// Serves the console, and looks for the kernel's end. After that end or an error, this
    /// is only good for dropping.
    pub fn poll(&mut self, host: &mut dyn Host) -> Result<Progress> {
        if self.mailbox.done.is_complete() {
            return self.collect(host).map(Progress::Finished);
        }
        let talking = self.mailbox.serve(host);
        let ending = self.mailbox.console().ending();
        if ending != Ending::Normal && self.launch.geometry != Geometry::SINGLE {
            let (ending, since) = *self.stopped.get_or_insert((ending, Instant::now()));
            if since.elapsed() >= GRACE {
                self.mailbox.drain(host);
                self.with_guards(|stacks, gpu| stacks.inspect(gpu))?;
                return Ok(Progress::Finished(Finished { ending, time: None }));
            }
        } else if let Some(since) = self.guarded_since {
            self.with_guards(|stacks, gpu| stacks.check_during_launch(gpu, since.elapsed()))?;
        }
        Ok(if talking {
            Progress::Talking
        } else {
            Progress::Quiet
        })
    }

    fn collect(&mut self, host: &mut dyn Host) -> Result<Finished> {
        self.mailbox.drain(host);
        let ending = self
            .stopped
            .map_or_else(|| self.mailbox.console().ending(), |(first, _)| first);
        self.retire();
        match ending {
            Ending::Normal => self.with_guards(GuardedStacks::check_after_launch)?,
            _ => self.with_guards(GuardedStacks::check)?,
        }
        let gpu = self.launch.kernel.gpu();
        let time = self
            .timed
            .then(|| self.mailbox.done.dispatch_time(gpu.agent()))
            .transpose()?;
        self.resources
            .take()
            .map_or(Ok(()), |resources| gpu.return_resources(resources))?;
        Ok(Finished { ending, time })
    }

    fn retire(&self) {
        let queues = &self.launch.kernel.gpu().dispatcher.queues;
        queues.retire(&self.mailbox);
    }

    fn with_guards(
        &mut self,
        check: impl FnOnce(&mut GuardedStacks, &crate::Gpu) -> Result<()>,
    ) -> Result<()> {
        let stacks = self
            .resources
            .as_mut()
            .and_then(|resources| resources.guarded.as_mut());
        match stacks.filter(|_| self.guarded_since.is_some()) {
            Some(stacks) => check(stacks, self.launch.kernel.gpu()),
            None => Ok(()),
        }
    }
}

impl Drop for RunningKernel {
    fn drop(&mut self) {
        if let Some(resources) = self.resources.take() {
            if self.mailbox.done.is_complete() {
                self.retire();
            } else {
                std::mem::forget(resources);
            }
        }
    }
}
