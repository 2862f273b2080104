//! `--strict`: what hardware would let go wrong only now and then ends the process every time.
//!
//! Memory stays coherent. Instead, `caches` knows which writes no fence has made visible yet, and
//! a [`Watch`] follows one packet or copy, and reports its first access to any of them.

mod caches;
mod watch;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use gcn_interp::Dispatch;
use parking_lot::Mutex;

use self::caches::{Caches, Party};
pub use self::watch::Watch;
use super::Context;
use super::packet::{PACKET_SIZE, Scope};
use crate::gpu::{Gpu, MAX_GPUS};
use crate::os;

/// What `--strict` keeps for the whole machine.
#[derive(Default)]
pub struct Strict {
    caches: Mutex<Caches>,
    /// For each GPU, what its resident waves take, in [`WHOLE_UNIT`]s.
    occupancy: [AtomicU64; MAX_GPUS],
}

/// A compute unit, in parts that divide evenly among any number of waves that it can hold.
const WHOLE_UNIT: u64 = 4 * 720_720;

impl Strict {
    pub(super) fn acquire(&self, context: Context<'_>, scope: Scope) {
        let config = context.device.config;
        let peers = config.gpus().filter(|_| config.peer_access);
        self.caches.lock().acquire(context.queue.gpu, scope, peers);
    }

    pub(super) fn release(&self, context: Context<'_>, scope: Scope) {
        self.caches.lock().release(context.queue.gpu, scope);
    }

    /// Follows the kernel of that name, or with none a copy engine's transfer.
    pub(super) fn watch(
        &'static self,
        context: Context<'_>,
        kernel: Option<&str>,
        arguments: Option<u64>,
    ) -> Watch {
        let party = Party {
            gpu: context.queue.gpu,
            queue: context.queue.id,
            kernel: kernel.map(str::to_owned),
        };
        Watch::new(self, party, arguments)
    }

    /// Counts a work-group as resident until the result is dropped.
    pub fn occupy(&'static self, gpu: Gpu, dispatch: &Dispatch) -> Occupant {
        let (simds, slots) = if dispatch.arch.features().is_rdna() {
            (2, 16)
        } else {
            (4, 10)
        };
        let waves_per_unit = simds * super::kernel::waves_per_simd(dispatch).clamp(1, slots);
        let share = WHOLE_UNIT / u64::from(waves_per_unit) * u64::from(dispatch.waves_per_group());
        let total = &self.occupancy[gpu.index()];
        total.fetch_add(share, SeqCst);
        Occupant { total, share }
    }

    /// Whether resident waves have all the slots or registers of the queue's GPU.
    pub(super) fn is_full(&self, context: Context<'_>) -> bool {
        let units = u64::from(context.device.config.compute_units);
        self.occupancy[context.queue.gpu.index()].load(SeqCst) >= units * WHOLE_UNIT
    }
}

/// A resident work-group's share of its GPU.
pub struct Occupant {
    total: &'static AtomicU64,
    share: u64,
}

impl Drop for Occupant {
    fn drop(&mut self) {
        self.total.fetch_sub(self.share, SeqCst);
    }
}

/// Checks that a packet's slot still holds it when it completes.
pub(super) fn check_slot(context: Context<'_>, slot: u64, packet: &[u8; PACKET_SIZE]) {
    if context.bus.read(slot).as_ref() != Ok(packet) {
        let (gpu, queue) = (context.queue.gpu, context.queue.id);
        violation(format_args!(
            "the packet at {slot:#x} ({gpu}, queue {queue}) was changed while it ran"
        ));
    }
}

fn violation(message: fmt::Arguments<'_>) -> ! {
    os::fatal(format_args!("strict: {message}"))
}
