//! `--strict`: what hardware would let go wrong only now and then ends the process every time.
//!
//! Memory stays coherent. Instead, `caches` knows which writes no fence has made visible yet, and
//! a [`Watch`] follows one packet or copy, and reports its first access to any of them. Nothing
//! follows the host, so its writes are found by `snapshots`, and its reads by `protection`.
//!
//! The locks are taken in this order: the signals, a watch's own, the caches, the protection.

mod arguments;
mod caches;
mod occupancy;
mod party;
mod protection;
mod signals;
mod snapshots;
mod watch;
mod watched;

use std::fmt;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use parking_lot::{Mutex, MutexGuard};

use self::caches::Caches;
use self::occupancy::Occupancy;
pub use self::occupancy::Occupant;
use self::party::{Actor, Party};
use self::protection::Protection;
use self::signals::Signals;
pub use self::watch::Watch;
use super::Context;
use super::kernel::Kernel;
use super::packet::Scope;
use super::signal::Signal;
use crate::memory::PageFault;
use crate::os;

/// What `--strict` keeps for the whole machine.
#[derive(Default)]
pub struct Strict {
    signals: Mutex<Signals>,
    caches: Mutex<Caches>,
    /// Grows with each write that `caches` hears of, so that running kernels need not ask it.
    generation: AtomicU64,
    protection: Mutex<Protection>,
    pub occupancy: Occupancy,
}

impl Strict {
    /// Notes the start of a packet.
    pub(super) fn begin(
        &self,
        context: Context<'_>,
        acquire: Scope,
        completion: Option<Signal>,
    ) -> Result<(), PageFault> {
        if let Some(signal) = completion {
            self.signals.lock().begin(context, signal)?;
        }
        let config = context.device.config;
        let peers = config.gpus().filter(|_| config.peer_access);
        self.caches
            .lock()
            .acquire(context.queue.gpu, acquire, peers);
        Ok(())
    }

    /// As [`Self::begin`], and follows the packet's kernel.
    pub(super) fn begin_kernel(
        &'static self,
        context: Context<'_>,
        acquire: Scope,
        completion: Option<Signal>,
        name: &str,
        arguments: u64,
    ) -> Result<Watch, PageFault> {
        // A kernel that ends between this and the acquire must count as running beside it.
        let party = Party::start(
            Actor::Kernel(name.into()),
            context.queue.gpu,
            context.queue.id,
        );
        self.begin(context, acquire, completion)?;
        Ok(Watch::new(self, context.bus, party, Some(arguments)))
    }

    /// Notes the end of a packet. The result must be kept until its signal has been decremented.
    pub(super) fn end(
        &self,
        context: Context<'_>,
        release: Scope,
        completion: Option<Signal>,
        watch: Option<&Watch>,
    ) -> Result<MutexGuard<'_, Signals>, PageFault> {
        let mut signals = self.signals.lock();
        if let Some(signal) = completion {
            signals.end(context, signal)?;
        }
        if let Some(watch) = watch {
            watch.complete(context.bus);
        }
        let mut caches = self.caches.lock();
        caches.release(context.queue.gpu, release);
        if let Some(watch) = watch {
            watch.party.end();
        }
        if context.device.config.large_bar {
            (self.protection.lock()).cover(context.bus, caches.hidden_from_host());
        }
        Ok(signals)
    }

    pub(super) fn watch_engine(&'static self, context: Context<'_>) -> Watch {
        let party = Party::start(Actor::Engine, context.queue.gpu, context.queue.id);
        Watch::new(self, context.bus, party, None)
    }

    pub(super) fn forget(&self, freed: &Range<u64>) {
        if !freed.is_empty() {
            self.caches.lock().forget(freed);
            self.protection.lock().forget(freed);
        }
    }

    /// Ends the process if the host may not access `address`. Returns whether the fault was ours.
    pub(super) fn excuses_host_fault(&self, address: u64) -> bool {
        if !self.protection.lock().has_covered(address) {
            return false;
        }
        let caches = self.caches.lock();
        let mut hidden = caches.hidden_from_host();
        if let Some((writer, _)) = hidden.find(|(_, ranges)| ranges.contains(&address)) {
            violation(format_args!(
                "the host accesses {address:#x}, which {writer} wrote, with no release of system \
                 scope since"
            ));
        }
        self.protection.lock().lift(address);
        true
    }
}

/// Checks that ROCr may free a queue's scratch, as it does to give the queue more.
pub(super) fn check_scratch_is_unused<'a>(running: impl Iterator<Item = &'a Kernel>) {
    let users = running.filter(|kernel| kernel.dispatch.private_segment_size != 0);
    if let Some(watch) = users.flat_map(|kernel| &kernel.observers.watch).next() {
        violation(format_args!(
            "a packet needs more scratch, so ROCr will free the scratch of {}, which still runs",
            watch.party
        ));
    }
}

fn violation(message: fmt::Arguments<'_>) -> ! {
    os::fatal(format_args!("strict: {message}"))
}
