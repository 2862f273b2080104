//! The hand-shake by which a queue gets scratch memory from ROCr, and gives it back.

use super::Context;
use super::control::{ControlBlock, ScratchGrant};
use super::failure::{Failure, QueueError};
use super::packet::DispatchPacket;
use crate::counters::COUNTERS;
use crate::memory::{Bus, PageFault};

// Values of the inactive signal.
const WANT_SCRATCH: i64 = 1;
const TAKE_SCRATCH_BACK: i64 = 512;

/// Where a queue stands in the hand-shake.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Handshake {
    #[default]
    Settled,
    /// ROCr has been asked for scratch, and is reading the packet at the read index.
    Asked,
    /// ROCr has answered, and the packet has yet to be retried.
    Answered,
    /// The dispatch with this index has single-use scratch. Nothing starts until that is back.
    Lent(u64),
    /// ROCr has been told to take the scratch back.
    Returned,
}

impl Handshake {
    /// Whether ROCr has yet to answer. Notes the answer if it has come.
    pub fn awaits_runtime(
        &mut self,
        bus: Bus<'_>,
        control: ControlBlock,
    ) -> Result<bool, PageFault> {
        let answered = || Ok(control.inactive_signal(bus)?.value(bus)? == 0);
        match *self {
            Self::Asked if answered()? => *self = Self::Answered,
            // ROCr clears the signal before the property.
            Self::Returned if answered()? && !control.is_scratch_single_use(bus)? => {
                *self = Self::Settled;
            }
            _ => {}
        }
        Ok(matches!(self, Self::Asked | Self::Returned))
    }

    /// Takes the queue's scratch for the dispatch with `index`, if there is enough.
    pub fn claim(
        &mut self,
        bus: Bus<'_>,
        control: ControlBlock,
        index: u64,
        packet: &DispatchPacket,
    ) -> Result<Option<ScratchGrant>, Failure> {
        let grant = control.scratch(bus)?;
        let waves = gcn_interp::waves_in_group(packet.workgroup_size);
        if packet.private_segment_size == 0 {
            return Ok(Some(grant));
        }
        if grant.slots >= waves && grant.bytes_per_lane >= packet.private_segment_size {
            *self = match control.is_scratch_single_use(bus)? {
                true => Self::Lent(index),
                false => Self::Settled,
            };
            return Ok(Some(grant));
        }
        if *self == Self::Answered && (1..waves).contains(&grant.slots) {
            return Err(QueueError::Allocation.because(format_args!(
                "VRAM is left for the scratch of {} waves, but a work-group has {waves}",
                grant.slots
            )));
        }
        Ok(None)
    }

    /// Asks for scratch. No earlier packet may be unfinished, since ROCr frees the old scratch.
    pub fn ask(&mut self, context: Context<'_>, control: ControlBlock) -> Result<(), PageFault> {
        *self = Self::Asked;
        COUNTERS.scratch_requests.add(1);
        (control.inactive_signal(context.bus)?).add(context, WANT_SCRATCH)
    }

    /// Gives back any single-use scratch that the finished dispatch with `index` had.
    pub fn release(
        &mut self,
        context: Context<'_>,
        control: ControlBlock,
        index: u64,
    ) -> Result<(), PageFault> {
        if *self != Self::Lent(index) {
            return Ok(());
        }
        *self = Self::Returned;
        (control.inactive_signal(context.bus)?).add(context, TAKE_SCRATCH_BACK)
    }
}
