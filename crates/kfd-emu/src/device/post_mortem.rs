//! What only an emulator can say of a fault: the byte, the lane and the calls that led there.

use std::sync::Once;

use gcn_debug::StoppedWave;
use gcn_interp::{Access, Memory, Stop, StopReason, WorkGroup};

use super::symbols::Symbol;
use crate::memory::Bus;
use crate::os;

const MOST_FRAMES: usize = 24;
/// `s[18:19]`, in which GCC's calls leave their return address.
const LINK: usize = 18;

/// Describes the process's first stop. Other groups that stop meanwhile wait for that, since the
/// process may end as soon as it hears of one.
pub fn report(
    bus: Bus<'_>,
    memory: &mut dyn Memory,
    kernel: &Symbol,
    team: u32,
    group: &WorkGroup,
    stop: &Stop,
) {
    static REPORTED: Once = Once::new();
    REPORTED.call_once(|| {
        let lane = group.faulting_lane(memory);
        let lane = lane
            .map(|lane| format!(", lane {lane}"))
            .unwrap_or_default();
        let (reason, thread) = (&stop.reason, stop.wave);
        os::say(format_args!(
            "{reason} in team {team}, thread {thread}{lane}"
        ));

        let Some(object) = kernel.code(bus) else {
            return;
        };
        let scalars = group.scalar_registers(stop.wave);
        let pc = match stop.reason {
            // No frame has been made yet, so the wave is as it was at the call.
            StopReason::Fault(fault) if fault.access == Access::Execute => {
                (u64::from(scalars[LINK]) | u64::from(scalars[LINK + 1]) << 32).wrapping_sub(1)
            }
            _ => stop.pc,
        };
        let wave = StoppedWave {
            base: kernel.base,
            pc,
            scalars,
            read: &|address| bus.read_u32(address).ok(),
        };
        let frames = object.backtrace(&wave).flat_map(|it| object.frames_at(it));
        for (depth, frame) in frames.take(MOST_FRAMES + 1).enumerate() {
            match depth {
                MOST_FRAMES => os::say(format_args!("  ...")),
                _ => os::say(format_args!("  #{depth} {frame}")),
            }
        }
    });
}
