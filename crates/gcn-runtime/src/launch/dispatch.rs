//! Handing a launch to the device, alone or behind another.
//!
//! Launches that follow one another form a *chain*. The device runs them in turn without the host,
//! so they share one workspace. Each has its own arguments, console and signal.

#![allow(unsafe_code)]

use hsa::Dispatch;

use super::console::FlowControl;
use super::guard::{GuardWatch, Guards};
use super::mailbox::{Kernargs, Mailbox};
use super::resources::Workspace;
use super::running::{Previous, RunningKernel};
use super::sizing::{LANES, narrow};
use super::stacks::Stacks;
use super::{Geometry, Launch, Model};
use crate::transfer::Uploads;
use crate::{DeviceAddress, Result};

/// Where in its workspace a launch works.
#[derive(Clone, Copy)]
struct Layout {
    arenas: DeviceAddress,
    stacks: Stacks,
    stacks_address: DeviceAddress,
}

impl Launch {
    /// Gives `None` while running kernels block every hardware queue.
    pub(super) fn dispatch(&self) -> Result<Option<RunningKernel>> {
        let gpu = self.kernel.gpu();
        let mut workspace = gpu.take_workspace();
        let arenas = workspace.arenas(gpu, self.arenas_size()?)?;
        let (stacks, stacks_address) = self.choose_stacks(workspace.stacks_size(), |stacks| {
            if !stacks.in_scratch {
                return workspace.stacks(gpu, stacks.total());
            }
            self.make_room_for_scratch(stacks.size)?;
            Ok(DeviceAddress(0))
        })?;
        let layout = Layout {
            arenas,
            stacks,
            stacks_address,
        };
        let mut workspace = Some(workspace);
        let running = self.submit(layout, &mut workspace, None)?;
        if running.is_none() {
            gpu.return_resources(None, workspace);
        }
        Ok(running)
    }

    /// Has the device start this as soon as `previous` ends. `None` if the host must come between
    /// them, or this needs more than `previous` has. The two must be polled in order.
    pub fn try_follow(&self, previous: &mut RunningKernel) -> Result<Option<RunningKernel>> {
        let (gpu, arenas_size) = (self.kernel.gpu(), self.arenas_size()?);
        let stacks = self.preferred_stacks();
        let Some((previous, holder)) = previous.offer_workspace(stacks) else {
            return Ok(None);
        };
        let has_room = |workspace: &&mut Workspace| {
            !gpu.dispatcher.resources.is_wanted()
                && arenas_size <= workspace.arenas_size()
                && match stacks.in_scratch {
                    true => self.scratch_size(stacks.size) <= gpu.dispatcher.scratch_bytes(),
                    false => stacks.total() <= workspace.stacks_size(),
                }
        };
        let Some(workspace) = holder.as_mut().filter(has_room) else {
            return Ok(None);
        };
        let layout = Layout {
            arenas: workspace.arenas(gpu, arenas_size)?,
            stacks,
            stacks_address: match stacks.in_scratch {
                true => DeviceAddress(0),
                false => workspace.stacks(gpu, stacks.total())?,
            },
        };
        self.note_risks(stacks);
        self.submit(layout, holder, Some(previous))
    }

    /// Takes the workspace that `layout` lies in, unless there is no room for the packets.
    fn submit(
        &self,
        layout: Layout,
        workspace: &mut Option<Workspace>,
        previous: Option<Previous<'_>>,
    ) -> Result<Option<RunningKernel>> {
        let (gpu, stacks) = (self.kernel.gpu(), layout.stacks);
        let mut host = gpu.take_host_resources()?;
        // SAFETY: these resources are ours, and their last kernel has ended.
        let dispatch = unsafe { self.prepare(layout, &host.mailbox) };
        if stacks.guard > 0 && host.guards.is_none() {
            host.guards = Some(Guards::new(gpu)?);
        }
        let is_painted = workspace.as_ref().and_then(|it| it.painted) == Some(stacks);
        let guards = host.guards.as_mut().filter(|_| stacks.guard > 0);
        let packets = guards.map(|it| it.prepare(self, layout.stacks_address, stacks, is_painted));
        let uploads =
            gpu.unfinished_uploads(previous.map_or(&Uploads::default(), |it| it.uploads))?;
        let (queues, previous) = (&gpu.dispatcher.queues, previous.map(|it| it.mailbox));
        // SAFETY: `RunningKernel` gives up the resources only after every signal has completed. It
        // hands the workspace on only to a launch that the device starts later.
        let Some(submitted) =
            unsafe { queues.submit(self, dispatch, &host.mailbox, packets, &uploads, previous) }?
        else {
            gpu.return_resources(Some(host), None);
            return Ok(None);
        };
        log::debug!(
            "device {}: {} with {}, {stacks:?}",
            gpu.info().ordinal,
            self.kernel.name(),
            self.geometry
        );
        let mut workspace = workspace.take();
        if let Some(workspace) = workspace.as_mut().filter(|_| !stacks.in_scratch) {
            workspace.painted = (stacks.guard > 0).then_some(stacks);
        }
        let guards = host.guards.take_if(|_| stacks.guard > 0);
        let guards = guards.map(|guards| GuardWatch::new(guards, stacks, submitted.is_checked));
        let is_timed = submitted.is_timed;
        Ok(Some(RunningKernel::new(
            self, host, workspace, guards, uploads, is_timed,
        )))
    }

    /// Fills in the arguments, and gives the packet.
    ///
    /// # Safety
    /// No kernel is using the mailbox, and no other thread is preparing it.
    unsafe fn prepare(&self, layout: Layout, mailbox: &Mailbox) -> Dispatch {
        let (kernel, stacks) = (&self.kernel, layout.stacks);
        let Geometry { teams, threads } = self.geometry;
        assert!(teams > 0 && (1..=kernel.most_threads()).contains(&threads));
        let entry = kernel.code.own_stack_descriptor_offset;
        let entry = entry.filter(|_| !stacks.in_scratch);
        let descriptor = entry.unwrap_or(kernel.code.descriptor_offset);
        let mut kernargs = Kernargs {
            arguments: self.arguments,
            heap: kernel.module().heap_address().unwrap_or_default().0,
            arenas: layout.arenas.0,
            stacks: layout.stacks_address.0,
            arena_size: narrow(kernel.arena_size(self.model)),
            stack_size: narrow(stacks.stride()),
            ..Kernargs::default()
        };
        if let Some(table) = &self.table {
            // SAFETY: the caller has sole use of the mailbox.
            kernargs.arguments[0] = unsafe { mailbox.store_table(table) }.0;
        }
        let has_idle_threads = self.model == Model::OpenMp && threads > 1;
        let flow = if !kernel.gpu().info().has_host_atomics {
            FlowControl::Unindexed
        } else if has_idle_threads && kernel.profile().calls_exit {
            FlowControl::Lockstep
        } else {
            FlowControl::Free
        };
        let mut dispatch = Dispatch {
            kernel: kernel.module().range().start.offset(descriptor).0,
            grid: [teams, narrow(LANES), threads],
            work_group: [1, narrow(LANES), threads].map(|size| size.try_into().unwrap_or(u16::MAX)),
            private_bytes_per_lane: narrow(stacks.stride() / LANES),
            lds_bytes: self.lds_size(),
            barrier: false,
            // SAFETY: the caller has sole use of the mailbox.
            kernargs: unsafe { mailbox.prepare(kernargs, flow) },
        };
        if entry.is_some() {
            // SAFETY: the caller has sole use of the mailbox.
            unsafe { mailbox.show_packet(&dispatch) };
        }
        if !stacks.in_scratch {
            dispatch.private_bytes_per_lane = 0;
        }
        dispatch
    }
}
