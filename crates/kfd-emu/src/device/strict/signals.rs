//! The completion signals of the packets that are running.

use std::collections::HashMap;

use super::violation;
use crate::device::Context;
use crate::device::signal::Signal;
use crate::memory::PageFault;

struct Pending {
    /// How many running packets will decrement it.
    packets: i64,
    /// Whether it counts down to zero, as is usual but not required.
    is_armed: bool,
}

#[derive(Default)]
pub struct Signals(HashMap<Signal, Pending>);

impl Signals {
    pub(in crate::device) fn begin(
        &mut self,
        context: Context<'_>,
        signal: Signal,
    ) -> Result<(), PageFault> {
        let value = signal.value(context.bus)?;
        let pending = self.0.entry(signal).or_insert(Pending {
            packets: 0,
            is_armed: value > 0,
        });
        pending.packets += 1;
        if pending.is_armed && value < pending.packets {
            report(
                context,
                signal,
                "starts",
                "is still that of a running packet",
            );
        }
        Ok(())
    }

    pub(in crate::device) fn end(
        &mut self,
        context: Context<'_>,
        signal: Signal,
    ) -> Result<(), PageFault> {
        let Some(pending) = self.0.get_mut(&signal) else {
            return Ok(());
        };
        if !signal.exists(context.bus) {
            report(context, signal, "ends", "has been destroyed");
        }
        if pending.is_armed && signal.value(context.bus)? < pending.packets {
            report(
                context,
                signal,
                "ends",
                "was completed by another while it ran",
            );
        }
        pending.packets -= 1;
        if pending.packets == 0 {
            self.0.remove(&signal);
        }
        Ok(())
    }
}

fn report(context: Context<'_>, signal: Signal, verb: &str, problem: &str) -> ! {
    let (gpu, queue) = (context.queue.gpu, context.queue.id);
    violation(format_args!(
        "a packet {verb} ({gpu}, queue {queue}), and its signal {signal} {problem}"
    ))
}
