//! A launch, from its packet to its end.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::time::{Duration, Instant};

use hsa::Dispatch;

use super::console::{FlowControl, Host};
use super::guard::{GuardWatch, Guards};
use super::mailbox::{Kernargs, Mailbox};
use super::resources::LaunchResources;
use super::sizing::{LANES, narrow};
use super::{Backoff, Ending, Finished, Geometry, Launch, Model};
use crate::{DeviceAddress, Result};

/// `exit` and `abort` end one wave only. The others get this long to finish what they print.
const GRACE: Duration = Duration::from_millis(50);

/// A running kernel. Dropping one leaks what the kernel may still use.
pub struct RunningKernel {
    launch: Launch,
    mailbox: Arc<Mailbox>,
    resources: Option<LaunchResources>,
    guards: Option<GuardWatch>,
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

impl Launch {
    /// Gives `None` while running kernels block every hardware queue.
    pub(super) fn dispatch(&self) -> Result<Option<RunningKernel>> {
        let (kernel, gpu) = (&self.kernel, self.kernel.gpu());
        let Geometry { teams, threads } = self.geometry;
        assert!(teams > 0 && (1..=kernel.most_threads()).contains(&threads));
        let arenas_size = self.arenas_size()?;

        let mut resources = gpu.take_resources()?;
        let arenas = resources.arenas(gpu, arenas_size)?;
        let (stacks, (stacks_address, is_painted)) =
            self.choose_stacks(resources.stacks_size(), |stacks| {
                if !stacks.in_scratch {
                    return resources.stacks(gpu, stacks);
                }
                self.make_room_for_scratch(stacks.size)?;
                Ok((DeviceAddress(0), false))
            })?;
        let entry = kernel.code.own_stack_descriptor_offset;
        let entry = entry.filter(|_| !stacks.in_scratch);
        let descriptor = entry.unwrap_or(kernel.code.descriptor_offset);
        let kernargs = Kernargs {
            arguments: self.arguments,
            heap: kernel.module().heap_address().unwrap_or_default().0,
            arenas: arenas.0,
            stacks: stacks_address.0,
            arena_size: narrow(kernel.arena_size(self.model)),
            stack_size: narrow(stacks.stride()),
            ..Kernargs::default()
        };
        let has_idle_threads = self.model == Model::OpenMp && threads > 1;
        let flow = if has_idle_threads && kernel.profile().calls_exit {
            FlowControl::Lockstep
        } else {
            FlowControl::Free
        };
        let mailbox = Arc::clone(&resources.mailbox);
        let mut dispatch = Dispatch {
            kernel: kernel.module().range().start.offset(descriptor).0,
            grid: [teams, narrow(LANES), threads],
            work_group: [1, narrow(LANES), threads].map(|size| size.try_into().unwrap_or(u16::MAX)),
            private_bytes_per_lane: narrow(stacks.stride() / LANES),
            lds_bytes: self.lds_size(),
            barrier: false,
            // SAFETY: these resources are ours, and their last kernel has ended.
            kernargs: unsafe { mailbox.prepare(kernargs, flow) },
        };
        if entry.is_some() {
            // SAFETY: as for `prepare`, just above.
            unsafe { mailbox.show_packet(&dispatch) };
        }
        if !stacks.in_scratch {
            dispatch.private_bytes_per_lane = 0;
        }
        if stacks.guard > 0 && resources.guards.is_none() {
            resources.guards = Some(Guards::new(gpu)?);
        }
        let guards = resources.guards.as_mut().filter(|_| stacks.guard > 0);
        let packets = guards.map(|guards| guards.prepare(self, stacks_address, stacks, is_painted));
        log::debug!(
            "device {}: {} with {}, {stacks:?}",
            gpu.info().ordinal,
            kernel.name(),
            self.geometry
        );
        let queues = &gpu.dispatcher.queues;
        // SAFETY: `RunningKernel` gives up the resources only after every signal has completed.
        let Some(submitted) =
            unsafe { queues.submit(self, &dispatch, &mailbox, packets.as_ref()) }?
        else {
            gpu.return_resources(resources);
            return Ok(None);
        };
        let guards = resources.guards.take_if(|_| stacks.guard > 0);
        Ok(Some(RunningKernel {
            launch: self.clone(),
            mailbox,
            resources: Some(resources),
            guards: guards.map(|guards| GuardWatch::new(guards, stacks, submitted.is_checked)),
            timed: submitted.is_timed,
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
                Progress::Quiet => {
                    let last = self.guards.as_ref().and_then(GuardWatch::last_signal);
                    backoff.sleep(last.unwrap_or(&self.mailbox.done));
                }
            }
        }
    }

    /// Serves the console, and looks for the kernel's end. After that end or an error, this
    /// is only good for dropping.
    pub fn poll(&mut self, host: &mut dyn Host) -> Result<Progress> {
        if self.mailbox.done.is_complete() {
            return self.collect(host);
        }
        let talking = self.mailbox.serve(host);
        let ending = self.mailbox.console().ending();
        if ending != Ending::Normal && self.launch.geometry != Geometry::SINGLE {
            let (ending, since) = *self.stopped.get_or_insert((ending, Instant::now()));
            if since.elapsed() >= GRACE {
                self.mailbox.drain(host);
                if let Some(guards) = &mut self.guards {
                    guards.after_stop(&self.launch)?;
                }
                return Ok(Progress::Finished(Finished { ending, time: None }));
            }
        } else if let Some(guards) = &mut self.guards {
            guards.during_launch(&self.launch)?;
        }
        Ok(if talking {
            Progress::Talking
        } else {
            Progress::Quiet
        })
    }

    fn collect(&mut self, host: &mut dyn Host) -> Result<Progress> {
        self.mailbox.drain(host);
        let ending = self
            .stopped
            .map_or_else(|| self.mailbox.console().ending(), |(first, _)| first);
        self.retire();
        if let Some(guards) = &mut self.guards
            && !guards.after_launch(&self.launch)?
        {
            return Ok(Progress::Quiet);
        }
        let gpu = self.launch.kernel.gpu();
        let time = self
            .timed
            .then(|| self.mailbox.done.dispatch_time(gpu.agent()))
            .transpose()?;
        if let Some(mut resources) = self.resources.take() {
            if let Some((guards, stacks)) = self.guards.take().map(GuardWatch::finish) {
                (resources.guards, resources.painted) = (Some(guards), Some(stacks));
            }
            gpu.return_resources(resources);
        }
        Ok(Progress::Finished(Finished { ending, time }))
    }

    fn retire(&self) {
        let queues = &self.launch.kernel.gpu().dispatcher.queues;
        queues.retire(&self.mailbox);
    }
}

impl Drop for RunningKernel {
    fn drop(&mut self) {
        if let Some(resources) = self.resources.take() {
            let guards = self.guards.take();
            if self.mailbox.done.is_complete() && guards.as_ref().is_none_or(GuardWatch::is_idle) {
                self.retire();
            } else {
                std::mem::forget((resources, guards, Arc::clone(&self.launch.kernel)));
            }
        }
    }
}
