//! The command processor: it starts the packets of an AQL queue in order, and completes each
//! whenever it is done.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use gcn_interp::{Arch, Dispatch, KernelDescriptor, Scratch};

use super::control::ControlBlock;
use super::failure::{Failure, QueueError};
use super::group::Group;
use super::kernel::{self, GroupSlot, Kernel, TakenSlots};
use super::latency::DelayLine;
use super::observers::Observers;
use super::packet::{Body, DispatchPacket, PACKET_SIZE, Packet, Scope, TYPE_INVALID};
use super::scratch::Handshake;
use super::signal::Signal;
use super::strict::{self, Watch};
use super::transfer::Transfer;
use super::{Activity, Context, QueueLayout, blit, clock_at, pm4};
use crate::config::trace;
use crate::counters::COUNTERS;
use crate::gpu::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::memory::{Bus, PageFault, Place};
use crate::os;

/// Packets started in one call, before other queues get their turn.
const PACKETS_PER_TURN: usize = 16;
/// Kernels of one queue that can run together.
const MAX_KERNELS: usize = 32;
/// Resident waves per compute unit. Hardware has 40 for all kernels; here each kernel has these.
const WAVES_PER_COMPUTE_UNIT: u32 = 64;

// Offsets in the header of the queue's save area.
const EXCEPTION_WORD_ADDRESS: u64 = 24;
const EXCEPTION_EVENT: u64 = 32;

/// What is needed to complete a packet that has started.
#[derive(Clone, Copy)]
struct StartedPacket {
    index: u64,
    /// The packet as it was when it started.
    bytes: [u8; PACKET_SIZE],
    acquire: Scope,
    release: Scope,
    completion: Option<Signal>,
    /// When it started, if the queue is being profiled.
    start_time: Option<u64>,
}

pub struct AqlEngine {
    layout: QueueLayout,
    control: ControlBlock,
    doorbell: &'static AtomicU64,
    last_rung: u64,
    delayed: DelayLine,
    // Packet indices, in ascending order.
    /// The first packet whose slot is still in use.
    read: u64,
    /// The first packet that has not started.
    next: u64,
    /// The first packet that no doorbell has announced.
    announced: u64,
    kernels: Vec<(StartedPacket, Kernel)>,
    /// Whether a work-group has ended since `kernels` was last looked at.
    kernels_changed: bool,
    blit: Option<(StartedPacket, Transfer, Option<Watch>)>,
    /// Under `--strict`, the profiling bit as it was at the queue's first dispatch.
    is_profiling: Option<bool>,
    handshake: Handshake,
    taken_slots: TakenSlots,
    wave_failure: Option<Failure>,
}

impl AqlEngine {
    pub fn new(layout: QueueLayout, doorbell: &'static AtomicU64) -> Self {
        // The first ring writes 0.
        doorbell.store(u64::MAX, SeqCst);
        Self {
            layout,
            control: ControlBlock::around(layout.read_pointer),
            doorbell,
            last_rung: u64::MAX,
            delayed: DelayLine::default(),
            read: 0,
            next: 0,
            announced: 0,
            kernels: Vec::new(),
            kernels_changed: false,
            blit: None,
            is_profiling: None,
            handshake: Handshake::default(),
            taken_slots: TakenSlots::new(),
            wave_failure: None,
        }
    }

    pub fn has_work(&self) -> bool {
        self.doorbell.load(SeqCst) != self.last_rung
            || !self.delayed.is_empty()
            || self.next < self.announced
            || self.kernels_changed
            || self.blit.is_some()
    }

    /// Notes how a work-group of the packet with `index` ended.
    pub fn end_group(&mut self, index: u64, group_slot: GroupSlot, result: Result<(), Failure>) {
        self.kernels_changed = true;
        if let Err(failure) = result {
            self.wave_failure.get_or_insert(failure);
        } else if let Some((_, kernel)) = self.kernels.iter_mut().find(|it| it.0.index == index) {
            kernel.release(group_slot, &mut self.taken_slots);
        }
    }

    pub fn advance(&mut self, context: Context<'_>) -> Result<Activity, Failure> {
        if let Some(failure) = self.wave_failure.take() {
            return Err(failure);
        }
        self.hear_doorbell(context)?;
        let activity = self.process_packets(context)?;
        self.admit_groups(context);
        Ok(activity)
    }

    fn process_packets(&mut self, context: Context<'_>) -> Result<Activity, Failure> {
        for _ in 0..PACKETS_PER_TURN {
            self.complete_kernels(context)?;
            if let Some((started, transfer, watch)) = &mut self.blit {
                if !transfer.step(context.bus)? {
                    return Ok(Activity::Busy);
                }
                let (started, watch) = (*started, watch.take());
                self.blit = None;
                self.complete(context, started, watch.as_ref())?;
            }
            match self.start_next(context)? {
                Some(Activity::Idle) if !self.delayed.is_empty() => return Ok(Activity::Stalled),
                Some(activity) => return Ok(activity),
                None => {}
            }
        }
        Ok(Activity::Busy)
    }

    /// Tells ROCr of an error, by the route that it listens on.
    pub fn report(&self, context: Context<'_>, error: QueueError) -> Result<(), PageFault> {
        let (bus, save_area) = (context.bus, self.layout.save_area);
        let (signal_value, exception) = error.encodings();
        if context.device.exceptions_enabled.load(SeqCst) && save_area != 0 {
            let word = bus.read_u64(save_area + EXCEPTION_WORD_ADDRESS)?;
            let event = bus.read_u32(save_area + EXCEPTION_EVENT)?;
            if word != 0 {
                bus.atomic_u64(word)?.fetch_or(1 << (exception - 1), SeqCst);
                context.device.interrupt(event);
                return Ok(());
            }
        }
        (self.control.inactive_signal(bus)?).add(context, signal_value.cast_signed())
    }

    fn hear_doorbell(&mut self, context: Context<'_>) -> Result<(), PageFault> {
        let rung = self.doorbell.load(SeqCst);
        if rung != self.last_rung {
            self.last_rung = rung;
            // When producers race, a lower index can overwrite a higher one before we look. The
            // write index covers both, and a packet that is not ready yet has an invalid header.
            let written = context.bus.read_u64(self.layout.write_pointer)?;
            (self.delayed).send(context.device, written.max(rung.wrapping_add(1)));
        }
        self.delayed.receive(context.device, &mut self.announced);
        Ok(())
    }

    /// Completes the kernels that have finished.
    fn complete_kernels(&mut self, context: Context<'_>) -> Result<(), PageFault> {
        if !std::mem::take(&mut self.kernels_changed) {
            return Ok(());
        }
        while let Some(position) = self.kernels.iter().position(|it| it.1.is_finished()) {
            let (started, kernel) = self.kernels.remove(position);
            if let Some(launch) = &kernel.observers.check {
                launch.finish(&context.bus);
            }
            let watch = kernel.observers.watch.as_deref();
            if let Some(watch) = watch {
                watch.check_slot(context.bus, self.slot(started.index), &started.bytes);
            }
            self.complete(context, started, watch)?;
        }
        Ok(())
    }

    /// Fills the room that is left with work-groups, the oldest kernel's first.
    fn admit_groups(&mut self, context: Context<'_>) {
        let (device, mut groups) = (context.device, Vec::new());
        let gpu = context.queue.gpu;
        let model = device.config.model(gpu);
        let occupancy = device.strict.as_ref().map(|it| &it.occupancy);
        for (started, kernel) in &mut self.kernels {
            while let Some(group_slot) = kernel.admit(&mut self.taken_slots) {
                let (queue, observers) = (Arc::clone(context.queue), kernel.observers.clone());
                let mut group = Group::new(queue, &kernel.dispatch, observers, group_slot);
                group.occupant = occupancy.map(|it| it.occupy(gpu, model, &kernel.dispatch));
                groups.push((started.index, group));
            }
        }
        if device.strict.is_some() {
            // Nothing but the barrier bit keeps a later kernel from running first.
            groups.sort_by_key(|&(index, _)| Reverse(index));
        }
        for (_, group) in groups {
            device.workers.submit(device, group);
        }
    }

    /// Starts the next packet, or says what the queue is waiting for.
    fn start_next(&mut self, context: Context<'_>) -> Result<Option<Activity>, Failure> {
        let bus = context.bus;
        // A producer may have claimed a slot that still holds a running packet.
        let end = (self.announced).min(self.read + self.layout.ring_size / PACKET_SIZE as u64);
        if self.next >= end || matches!(self.handshake, Handshake::Lent(_)) {
            return Ok(Some(Activity::Idle));
        }
        let slot = self.slot(self.next);
        if self.handshake.awaits_runtime(bus, self.control)? || bus.read(slot)? == [TYPE_INVALID] {
            return Ok(Some(Activity::Stalled));
        }
        let bytes = bus.read(slot)?;
        let packet = Packet::decode(&bytes)?;
        if packet.barrier && !self.kernels.is_empty() || self.kernels.len() == MAX_KERNELS {
            return Ok(Some(Activity::Idle));
        }
        let is_profiling = self.is_profiling.unwrap_or(self.control.is_profiling(bus)?);
        if context.device.strict.is_some() && matches!(packet.body, Body::Dispatch(_)) {
            self.is_profiling = Some(is_profiling);
        }
        let started = StartedPacket {
            index: self.next,
            bytes,
            acquire: packet.acquire,
            release: packet.release,
            completion: packet.completion,
            start_time: is_profiling.then(os::now),
        };
        let is_ready = match &packet.body {
            Body::Dispatch(dispatch) => return self.start_dispatch(context, started, dispatch),
            Body::Barrier { signals, all } => barrier_is_open(bus, signals, *all)?,
            Body::BarrierValue(condition) => match condition.signal {
                Some(signal) => condition.is_met_by(signal.value(bus)?),
                None => true,
            },
            &Body::Pm4 { address, words } => {
                if pm4::invalidates_code(bus, address, words)? {
                    context.device.invalidate_code();
                }
                true
            }
        };
        if !is_ready {
            return Ok(Some(Activity::Stalled));
        }
        self.take_packet(context)?;
        if let Some(strict) = &context.device.strict {
            strict.begin(context, started.acquire, started.completion)?;
        }
        self.complete(context, started, None)?;
        Ok(None)
    }

    fn start_dispatch(
        &mut self,
        context: Context<'_>,
        started: StartedPacket,
        packet: &DispatchPacket,
    ) -> Result<Option<Activity>, Failure> {
        let (bus, gpu) = (context.bus, context.queue.gpu);
        let descriptor = KernelDescriptor::parse(&bus.read(packet.kernel_object)?);
        let strict = context.device.strict.as_ref();
        let watch = |name| {
            let (acquire, completion) = (started.acquire, started.completion);
            let arguments = packet.kernarg_address;
            let begun =
                strict.map(|it| it.begin_kernel(context, acquire, completion, name, arguments));
            begun.transpose()
        };
        let config = context.device.config;
        if let Some(transfer) = blit::recognise(bus, packet, &descriptor) {
            if strict.is_some_and(|it| it.occupancy.is_full(gpu, config.compute_units)) {
                return Ok(Some(Activity::Stalled));
            }
            self.take_packet(context)?;
            let watch = watch("of ROCr's for a copy")?.map(|it| it.over(bus, &transfer));
            trace!("{gpu}, queue {}: blit {transfer:x?}", context.queue.id);
            COUNTERS.blits.add(1);
            self.blit = Some((started, transfer, watch));
            return Ok(None);
        }

        let model = config.model(gpu);
        // Any model will do to look up a kernel that is not run.
        let arch = model.interpreted().unwrap_or(Arch::Gfx1100);
        let mut dispatch = self.describe(arch, started.index, packet, descriptor);
        let Some(scratch) = self.handshake.claim(bus, self.control, &dispatch)? else {
            if strict.is_some() {
                strict::check_scratch_is_unused(self.kernels.iter().map(|(_, kernel)| kernel));
            } else if !self.kernels.is_empty() {
                return Ok(Some(Activity::Idle));
            }
            self.handshake
                .ask(context, self.control, dispatch.wave_size())?;
            return Ok(Some(Activity::Stalled));
        };
        COUNTERS.kernels.add(1);
        match bus.place_of(packet.kernarg_address) {
            Some(Place::Host) => COUNTERS.kernargs_in_host.add(1),
            Some(Place::Vram(_)) => COUNTERS.kernargs_in_vram.add(1),
            None => 0,
        };
        self.take_packet(context)?;
        dispatch.scratch = scratch.memory;
        let generation = context.device.code_generation.load(SeqCst);
        let symbol = (context.device.symbols.lock()).find(bus, generation, &dispatch);
        if symbol.as_ref().is_some_and(|symbol| symbol.is_region()) {
            COUNTERS.regions.add(1);
        }
        let name = symbol.as_ref().map_or("without a symbol", |it| &it.name);
        trace!(
            "{gpu}, queue {}: {packet:x?}, kernel {name}",
            context.queue.id
        );
        let watch = watch(name)?;
        if config.skip_kernels {
            self.complete(context, started, watch.as_ref())?;
            return Ok(None);
        }
        if model.interpreted().is_none() {
            return Err(QueueError::IllegalInstruction.because(format_args!(
                "the instructions of {model} are not interpreted; \
                 run with --skip-kernels, or choose another GPU with --arch"
            )));
        }
        dispatch.validate()?;
        kernel::check_registers(&dispatch)?;
        let observers = Observers::start(context, &mut dispatch, symbol, watch);
        let max_waves = config.compute_units.saturating_mul(WAVES_PER_COMPUTE_UNIT);
        let mut kernel = Kernel::new(dispatch, scratch.slots, max_waves);
        kernel.observers = observers;
        self.kernels.push((started, kernel));
        self.kernels_changed = true;
        Ok(None)
    }

    fn describe(
        &self,
        arch: Arch,
        index: u64,
        packet: &DispatchPacket,
        descriptor: KernelDescriptor,
    ) -> Dispatch {
        Dispatch {
            arch,
            kernel_object: packet.kernel_object,
            descriptor,
            workgroup_size: packet.workgroup_size,
            grid_size: packet.grid_size,
            private_segment_size: packet.private_segment_size,
            group_segment_size: packet.group_segment_size,
            kernarg_address: packet.kernarg_address,
            packet_address: self.slot(index),
            queue_address: self.control.address(),
            dispatch_id: index,
            scratch: Scratch::default(),
            shared_aperture: LDS_APERTURE,
            private_aperture: SCRATCH_APERTURE,
            measures_stack: false,
            counts_instructions: false,
            announces_accesses: false,
            is_inspected: false,
        }
    }

    /// Moves past the packet at `next`, which has nothing left to wait for.
    fn take_packet(&mut self, context: Context<'_>) -> Result<(), PageFault> {
        self.next += 1;
        if context.device.strict.is_some() {
            // HSA lets a packet's slot go as soon as the packet has been launched.
            self.give_back_slots(context.bus, self.next)?;
        }
        Ok(())
    }

    /// Moves the read index up to `end`.
    fn give_back_slots(&mut self, bus: Bus<'_>, end: u64) -> Result<(), PageFault> {
        for index in self.read..end {
            bus.write(self.slot(index), &[TYPE_INVALID, 0])?;
        }
        self.read = self.read.max(end);
        self.control.set_read_index(bus, self.read)
    }

    /// Completes a packet that is in neither `kernels` nor `blit` any more.
    fn complete(
        &mut self,
        context: Context<'_>,
        started: StartedPacket,
        watch: Option<&Watch>,
    ) -> Result<(), PageFault> {
        let bus = context.bus;
        // Waves read their packet in the ring, so slots are given back only up to the oldest
        // packet that is still running.
        let running = [
            self.kernels.first().map(|(started, _)| started.index),
            self.blit.as_ref().map(|(started, ..)| started.index),
        ];
        let oldest = running.into_iter().flatten().fold(self.next, u64::min);
        self.give_back_slots(bus, oldest)?;
        let strict = context.device.strict.as_ref();
        let ended = strict.map(|it| it.end(context, started.release, started.completion, watch));
        let _signals_lock = ended.transpose()?;
        self.handshake
            .release(context, self.control, started.index)?;

        if let Some(signal) = started.completion {
            if let Some(start_time) = started.start_time {
                signal.stamp(bus, clock_at(start_time), clock_at(os::now()))?;
            }
            signal.add(context, -1)?;
        }
        context.device.expect_work();
        Ok(())
    }

    fn slot(&self, index: u64) -> u64 {
        self.layout.ring + index.wrapping_mul(PACKET_SIZE as u64) % self.layout.ring_size
    }
}

fn barrier_is_open(bus: Bus<'_>, signals: &[Option<Signal>], all: bool) -> Result<bool, PageFault> {
    let (mut open, mut closed) = (false, false);
    for signal in signals.iter().flatten() {
        match signal.value(bus)? {
            0 => open = true,
            _ => closed = true,
        }
    }
    Ok(!closed || !all && open)
}
