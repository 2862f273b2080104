//! Gives each launch a process of its own.
//!
//! A launch needs its recorded addresses to be free, and if it faults, its GPU is of no more use to
//! that process.

use std::os::unix::process::{CommandExt, parent_id};
use std::process::{self, Command};
use std::{env, io};

use anyhow::{Context, Result, bail};
use rustix::process::{Signal, set_parent_process_death_signal};

use super::entry::Entry;
use super::{FAILED, placement, warn};

/// A worker found one of its addresses taken.
pub const COLLISION: u8 = 75;
/// Even 64 GiB of addresses collide in only one start of twenty.
const ATTEMPTS: u32 = 20;

/// Has a worker run the launch, and gives its status.
pub fn run(entry: &Entry) -> Result<u8> {
    let launch = &entry.launch;
    if let Some(obstacle) = launch.obstacle {
        warn(format_args!("{entry} cannot be replayed: {obstacle}"));
        return Ok(FAILED);
    }
    for attempt in 0..ATTEMPTS {
        let mut arguments = env::args_os().skip(1);
        let mut command = Command::new(env::current_exe().context("cannot find its executable")?);
        command.args(arguments.next());
        command.arg(format!("--worker={}", launch.number));
        command.args(arguments);
        placement::prepare_process(&mut command, attempt);
        end_with_us(&mut command);
        if launch.device.xnack && env::var_os("HSA_XNACK").is_none() {
            command.env("HSA_XNACK", "1");
        }
        let status = command.status().context("cannot start a process")?;
        match status.code().and_then(|code| u8::try_from(code).ok()) {
            Some(COLLISION) => {}
            Some(code) => return Ok(code),
            None => bail!("the replay of {entry} ended with {status}"),
        }
    }
    bail!("{entry} was not run: its addresses were taken in {ATTEMPTS} new processes")
}

/// Otherwise a worker would keep the GPU busy after whoever started the replay has killed it.
#[allow(unsafe_code)]
fn end_with_us(worker: &mut Command) {
    let supervisor = process::id();
    let bind = move || {
        // A sandbox may refuse, and the replay is still worth having.
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        match parent_id() == supervisor {
            true => Ok(()),
            false => Err(io::Error::from_raw_os_error(libc::ESRCH)),
        }
    };
    // SAFETY: the closure makes only system calls, as a child of `fork` may.
    unsafe { worker.pre_exec(bind) };
}
