//! A launch, from its packet to its end.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::console::Host;
use super::guard::GuardWatch;
use super::mailbox::Mailbox;
use super::resources::{HostResources, Workspace};
use super::stacks::Stacks;
use super::{Backoff, Ending, Finished, Geometry, Launch};
use crate::transfer::{EngineCopy, Uploads};
use crate::{DeviceAddress, Result};

/// `exit` and `abort` end one wave only. The others get this long to finish what they print.
const GRACE: Duration = Duration::from_millis(50);

/// A running kernel. Dropping one leaks what the kernel may still use.
pub struct RunningKernel {
    launch: Launch,
    mailbox: Arc<Mailbox>,
    /// Both are given up at the end. The workspace goes sooner, to a launch that follows.
    host: Option<HostResources>,
    workspace: Option<Workspace>,
    guards: Option<GuardWatch>,
    /// Its packets wait for their signals.
    uploads: Uploads,
    /// It waits for the kernel's signal, which is therefore kept until it is over.
    download: Option<EngineCopy>,
    timed: bool,
    /// The first status that the kernel stored, and when we saw it.
    stopped: Option<(Ending, Instant)>,
}

/// What a launch needs to know of the one that it follows.
#[derive(Clone, Copy)]
pub(super) struct Previous<'a> {
    pub mailbox: &'a Arc<Mailbox>,
    pub uploads: &'a Uploads,
}

pub enum KernelState {
    Quiet,
    /// The kernel is using its console.
    Talking,
    Finished(Finished),
}

impl RunningKernel {
    pub(super) fn new(
        launch: &Launch,
        host: HostResources,
        workspace: Option<Workspace>,
        guards: Option<GuardWatch>,
        uploads: Uploads,
        timed: bool,
    ) -> Self {
        Self {
            launch: launch.clone(),
            mailbox: Arc::clone(&host.mailbox),
            host: Some(host),
            workspace,
            guards,
            uploads,
            download: None,
            timed,
            stopped: None,
        }
    }

    /// For a launch with these `stacks` that is to follow, unless the host must see this one end.
    pub(super) fn offer_workspace(
        &mut self,
        stacks: Stacks,
    ) -> Option<(Previous<'_>, &mut Option<Workspace>)> {
        let is_followable = !self.launch.kernel.profile().needs_host()
            && self.mailbox.console().ending() == Ending::Normal
            && self.guards.as_ref().is_none_or(|it| it.lets_follow(stacks));
        let (mailbox, uploads) = (&self.mailbox, &self.uploads);
        is_followable.then_some((Previous { mailbox, uploads }, &mut self.workspace))
    }

    /// As [`Self::wait`]. If a copy engine can follow the kernel, this also gives the `size` bytes
    /// at `from`, as they were at its end.
    pub fn wait_and_fetch(
        mut self,
        host: &mut dyn Host,
        from: DeviceAddress,
        size: usize,
    ) -> Result<(Finished, Option<Vec<u8>>)> {
        let kernel = Arc::clone(&self.launch.kernel);
        let (gpu, done) = (kernel.gpu(), &self.mailbox.done);
        // Where ROCr has no engine to use, the download would hold up a reverse offload's copies.
        let size = if kernel.profile().calls_host { 0 } else { size };
        // SAFETY: the mailbox is given back only after the download has ended, or else is leaked.
        let started = unsafe { gpu.start_download_after(done, from, size) }?;
        let Some((download, turn)) = started else {
            return Ok((self.wait(host)?, None));
        };
        self.download = Some(download);
        let finished = self.poll_to_end(host);
        if !self.mailbox.done.is_complete() {
            // The engine will wait for ever.
            std::mem::forget((self.download.take(), turn));
        }
        let bytes = self.download.take().map(|it| it.into_bytes(size));
        Ok((finished?, bytes.transpose()?))
    }

    pub fn wait(mut self, host: &mut dyn Host) -> Result<Finished> {
        self.poll_to_end(host)
    }

    fn poll_to_end(&mut self, host: &mut dyn Host) -> Result<Finished> {
        let mut backoff = Backoff::eager();
        loop {
            match self.poll(host)? {
                KernelState::Finished(finished) => return Ok(finished),
                KernelState::Talking => {
                    backoff.saw_output();
                    std::thread::yield_now();
                }
                KernelState::Quiet => self.pause(&mut backoff),
            }
        }
    }

    /// Lets some time pass between two polls, and less if the kernel ends.
    pub fn pause(&self, backoff: &mut Backoff) {
        if !backoff.spin() {
            let last = self.guards.as_ref().and_then(GuardWatch::last_signal);
            backoff.sleep(last.unwrap_or(&self.mailbox.done));
        }
    }

    /// Serves the console, and looks for the kernel's end. After that end or an error, this
    /// is only good for dropping.
    pub fn poll(&mut self, host: &mut dyn Host) -> Result<KernelState> {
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
                return Ok(KernelState::Finished(Finished { ending, time: None }));
            }
        } else if let Some(guards) = &mut self.guards {
            guards.during_launch(&self.launch)?;
        }
        Ok(if talking {
            KernelState::Talking
        } else {
            KernelState::Quiet
        })
    }

    fn collect(&mut self, host: &mut dyn Host) -> Result<KernelState> {
        self.mailbox.drain(host);
        let ending = self
            .stopped
            .map_or_else(|| self.mailbox.console().ending(), |(first, _)| first);
        // If a kernel that follows it faults, the report has to find this one.
        let has_spoilt_chain = matches!(ending, Ending::Signal(_)) && self.workspace.is_none();
        if !has_spoilt_chain {
            self.retire();
        }
        if let Some(guards) = &mut self.guards
            && !guards.after_launch(&self.launch)?
        {
            return Ok(KernelState::Quiet);
        }
        if self
            .download
            .as_ref()
            .is_some_and(|it| !it.done().is_complete())
        {
            return Ok(KernelState::Quiet);
        }
        let gpu = self.launch.kernel.gpu();
        let time = self
            .timed
            .then(|| self.mailbox.done.dispatch_time(gpu.agent()))
            .transpose()?;
        if let Some((host, guards)) = self.host.as_mut().zip(self.guards.take()) {
            host.guards = Some(guards.finish());
        }
        let host = self.host.take().filter(|_| !has_spoilt_chain);
        gpu.return_resources(host, self.workspace.take());
        Ok(KernelState::Finished(Finished { ending, time }))
    }

    fn retire(&self) {
        let queues = &self.launch.kernel.gpu().dispatcher.queues;
        queues.retire(&self.mailbox);
    }
}

impl Drop for RunningKernel {
    fn drop(&mut self) {
        if let Some(host) = self.host.take() {
            let (guards, workspace) = (self.guards.take(), self.workspace.take());
            if self.mailbox.done.is_complete() && guards.as_ref().is_none_or(GuardWatch::is_idle) {
                self.retire();
            } else {
                let (kernel, uploads) = (
                    Arc::clone(&self.launch.kernel),
                    std::mem::take(&mut self.uploads),
                );
                std::mem::forget((host, workspace, guards, kernel, uploads));
            }
        }
    }
}
