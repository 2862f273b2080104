//! Requests about events.

use std::thread;
use std::time::Duration;

use super::{Driver, abi};
use crate::events::{Awaited, EventKind};
use crate::os::{Errno, PAGE};

const TYPE_SIGNAL: u32 = 0;
const TYPE_DEBUG: u32 = 5;
const TYPE_MEMORY: u32 = 8;

/// ROCr allocates the mailbox page itself, but gives a signal a mailbox only if this is not zero.
const EVENT_PAGE_OFFSET: u64 = 2 << 62;

const WAIT_COMPLETE: u32 = 0;
const WAIT_TIMED_OUT: u32 = 1;
const WAIT_FAILED: u32 = 2;

impl Driver {
    pub(super) fn create_event(&self, event: &mut abi::CreateEvent) -> Result<(), Errno> {
        let kind = match event.event_type {
            TYPE_SIGNAL | TYPE_DEBUG => EventKind::Signal,
            TYPE_MEMORY => EventKind::MemoryFault,
            _ => EventKind::Other,
        };
        let id = self.device.events.create(kind, event.auto_reset != 0)?;
        event.event_id = id;
        event.event_trigger_data = id;
        event.event_slot_index = id;
        event.event_page_offset = match kind {
            EventKind::Signal => EVENT_PAGE_OFFSET,
            EventKind::MemoryFault | EventKind::Other => 0,
        };
        Ok(())
    }

    pub(super) fn wait_events(
        &'static self,
        wait: &mut abi::WaitEvents,
        events: &mut [abi::EventData],
    ) -> Result<(), Errno> {
        self.device.help();
        let decode = |event: &abi::EventData| Awaited {
            id: event.event_id,
            age: event.payload[0],
            fault: None,
        };
        let mut awaited: Vec<_> = events.iter().map(decode).collect();
        let timeout = Duration::from_millis(wait.timeout.into());
        wait.wait_result = WAIT_FAILED;
        if !(self.device.events).wait(&mut awaited, wait.wait_for_all != 0, timeout)? {
            // ROCr spins on these for the last millisecond of a timeout, on a core that the
            // awaited kernel may need.
            if timeout.is_zero() {
                thread::yield_now();
            }
            wait.wait_result = WAIT_TIMED_OUT;
            return Ok(());
        }
        for (event, item) in events.iter_mut().zip(awaited) {
            match item.fault {
                None => event.payload[0] = item.age,
                Some((gpu, fault)) => {
                    let reason = if fault.read_only { 1 << 32 } else { 1 };
                    event.payload = [reason, 0, fault.address & !(PAGE - 1), gpu.id().into()];
                }
            }
        }
        wait.wait_result = WAIT_COMPLETE;
        Ok(())
    }
}
