//! HSA signals, from the device's side.

use std::fmt;
use std::sync::atomic::Ordering::SeqCst;

use super::Context;
use crate::memory::{Bus, PageFault};

// Offsets in `amd_signal_t`.
const KIND: u64 = 0;
const VALUE: u64 = 8;
const MAILBOX: u64 = 16;
const EVENT_ID: u64 = 24;
const START_TIME: u64 = 32;
const END_TIME: u64 = 40;

/// The address of an `amd_signal_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signal(u64);

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl Signal {
    /// A null handle means no signal.
    pub fn new(handle: u64) -> Option<Self> {
        (handle != 0).then_some(Self(handle))
    }

    fn field(self, offset: u64) -> u64 {
        self.0.wrapping_add(offset)
    }

    /// ROCr clears the kind of a signal that it destroys.
    pub fn exists(self, bus: Bus<'_>) -> bool {
        bus.read_u64(self.field(KIND)).is_ok_and(|kind| kind != 0)
    }

    pub fn value(self, bus: Bus<'_>) -> Result<i64, PageFault> {
        bus.read_u64(self.field(VALUE)).map(u64::cast_signed)
    }

    pub fn stamp(self, bus: Bus<'_>, start: u64, end: u64) -> Result<(), PageFault> {
        bus.write(self.field(START_TIME), &start.to_le_bytes())?;
        bus.write(self.field(END_TIME), &end.to_le_bytes())
    }

    /// Changes the value, and interrupts the host if the signal has an event.
    pub fn add(self, context: Context<'_>, amount: i64) -> Result<(), PageFault> {
        let bus = context.bus;
        // The host may destroy the signal as soon as its value changes.
        let mailbox = bus.read_u64(self.field(MAILBOX))?;
        let event = bus.read_u32(self.field(EVENT_ID))?;
        let value = bus.atomic_u64(self.field(VALUE))?;
        value.fetch_add(amount.cast_unsigned(), SeqCst);
        if mailbox != 0 {
            bus.write(mailbox, &u64::from(event).to_le_bytes())?;
            context.device.interrupt(event);
        }
        Ok(())
    }
}
