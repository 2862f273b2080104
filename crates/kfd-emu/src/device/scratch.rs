//! The hand-shake by which a queue gets scratch memory from ROCr, and gives it back.

use gcn_interp::{Dispatch, WaveSize};

use super::Context;
use super::control::{ControlBlock, ScratchGrant};
use super::failure::{Failure, QueueError};
use crate::counters::COUNTERS;
use crate::memory::{Bus, PageFault};

// Values of the inactive signal.
const WANT_SCRATCH: i64 = 1;
const FOR_WAVES_OF_32: i64 = 1024;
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

    /// Takes the queue's scratch for a dispatch, if there is enough.
    pub fn claim(
        &mut self,
        bus: Bus<'_>,
        control: ControlBlock,
        dispatch: &Dispatch,
    ) -> Result<Option<ScratchGrant>, Failure> {
        let grant = control.scratch(bus, dispatch.arch.features().family)?;
        let waves = dispatch.waves_per_group();
        if dispatch.private_segment_size == 0 {
            return Ok(Some(grant));
        }
        let needed = u64::from(dispatch.private_segment_size) * dispatch.wave_size().lanes() as u64;
        if grant.slots >= waves && u64::from(grant.bytes_per_lane) * 64 >= needed {
            *self = match control.is_scratch_single_use(bus)? {
                true => Self::Lent(dispatch.dispatch_id),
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
    pub fn ask(
        &mut self,
        context: Context<'_>,
        control: ControlBlock,
        wave_size: WaveSize,
    ) -> Result<(), PageFault> {
        let request = match wave_size {
            WaveSize::Wave32 => WANT_SCRATCH | FOR_WAVES_OF_32,
            WaveSize::Wave64 => WANT_SCRATCH,
        };
        *self = Self::Asked;
        COUNTERS.scratch_requests.add(1);
        (control.inactive_signal(context.bus)?).add(context, request)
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
