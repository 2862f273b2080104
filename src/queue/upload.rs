//! A queued copy to the device.
//!
//! The device is to get the host's values as they were when the copy was queued, except for what
//! earlier queued work changes. A source that may not last that long is read into a snapshot.

use std::ops::Range;

use gcn_runtime::{DeviceAddress, Gpu, PAGE};
use parking_lot::Mutex;

use super::backlog::Charge;
use super::batch::LARGEST_PIECE;
use super::construct::ConstructBlock;
use super::host_writes::EarlierWrites;
use crate::copy::Transfer;
use crate::error::Result;
use crate::memory::{self, HostBytes};

pub struct Upload {
    pub to: DeviceAddress,
    pub from: HostBytes,
    /// The block that was allocated last by the thread that queued it, if it goes there.
    pub block: Option<ConstructBlock>,
    /// Held while the copy reads the host's memory itself.
    source: Mutex<Source>,
}

enum Source {
    Host,
    Snapshot(Box<Snapshot>),
    Sent,
}

struct Snapshot {
    bytes: Vec<u8>,
    earlier: EarlierWrites,
    writers: Writers,
    _charge: Charge,
}

/// What can change a source before its copy has its turn, apart from the program's own code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writers {
    /// Queued copies to the same address.
    Known,
    /// Also queued work that writes through another address: to shared pages, or to managed or
    /// pinned memory.
    OfSharedMemory,
    /// Also kernels that reach all memory, as they do under XNACK.
    Any,
}

impl Upload {
    pub fn new(to: DeviceAddress, from: HostBytes, block: Option<ConstructBlock>) -> Self {
        let source = Mutex::new(Source::Host);
        Self {
            to,
            from,
            block,
            source,
        }
    }

    pub fn is_sent(&self) -> bool {
        let source = self.source.try_lock();
        source.is_some_and(|source| matches!(*source, Source::Sent))
    }

    /// The bytes that [`Self::take_snapshot`] would add to the backlog.
    pub fn snapshot_size(&self) -> usize {
        match self.source.try_lock().as_deref() {
            Some(Source::Host) => self.from.range().len(),
            _ => 0,
        }
    }

    /// After this, the program may change or free the source.
    pub fn take_snapshot(&self, writers: Writers) {
        let mut source = self.source.lock();
        if !matches!(*source, Source::Host) {
            return;
        }
        // This comes first, so that no write falls between the two unnoticed.
        let earlier = EarlierWrites::to(self.from);
        // What the host cannot read is a device's, or an error, and the copy will find out which.
        if !earlier.replace(&self.from.range())
            && let Some(bytes) = self.from.read()
        {
            *source = Source::Snapshot(Box::new(Snapshot {
                _charge: Charge::new(bytes.len() + earlier.size()),
                bytes,
                earlier,
                writers,
            }));
        }
    }

    /// Says that only libgomp knows the source, which spares looking at it again.
    pub fn note_private(&self) {
        if let Some(Source::Snapshot(snapshot)) = self.source.try_lock().as_deref_mut() {
            snapshot.writers = Writers::Known;
        }
    }

    /// What a small copy into a new block is to send, unless a kernel that has yet to end could
    /// change that. Earlier copies are complete.
    pub fn take_early(&self) -> Option<Vec<u8>> {
        let Range { start, end } = self.from.range();
        let is_open = |address: usize| memory::has_other_writers(self.from.part(address..end));
        let last = || Some(end - 1).filter(|last| last / PAGE != start / PAGE);
        self.take_if(|snapshot| match snapshot.writers {
            Writers::Known => true,
            Writers::OfSharedMemory => !is_open(start) && !last().is_some_and(is_open),
            Writers::Any => false,
        })
    }

    /// The same, when all earlier steps are complete.
    pub fn take_in_turn(&self) -> Option<Vec<u8>> {
        self.take_if(|snapshot| !snapshot.is_outdated(self.from))
    }

    fn take_if(&self, is_right: impl FnOnce(&Snapshot) -> bool) -> Option<Vec<u8>> {
        let is_small = (1..=LARGEST_PIECE).contains(&self.from.range().len());
        let mut source = self.source.lock();
        let Source::Snapshot(snapshot) = &mut *source else {
            return None;
        };
        if !is_small || self.block.is_none() {
            return None;
        }
        snapshot.earlier.apply(self.from, &mut snapshot.bytes);
        let bytes = is_right(snapshot).then(|| std::mem::take(&mut snapshot.bytes))?;
        *source = Source::Sent;
        Some(bytes)
    }

    pub fn execute(&self, gpu: &Gpu) -> Result<()> {
        let to = self.to;
        let mut source = self.source.lock();
        if let Source::Snapshot(mut snapshot) = std::mem::replace(&mut *source, Source::Sent) {
            snapshot.earlier.apply(self.from, &mut snapshot.bytes);
            if !snapshot.is_outdated(self.from) {
                drop(source);
                let from = snapshot.bytes[..].into();
                return Transfer::ToDevice { to, from }.execute(gpu);
            }
        }
        let from = self.from.as_source();
        Transfer::ToDevice { to, from }.execute(gpu)
    }
}

impl Snapshot {
    /// Whether the source has changed, and queued work may have been what changed it.
    fn is_outdated(&self, source: HostBytes) -> bool {
        if self.writers == Writers::Known {
            return false;
        }
        let changed = match source.try_read() {
            Some(now) if now == self.bytes => return false,
            Some(now) => {
                let same = now.iter().zip(&self.bytes).take_while(|(a, b)| a == b);
                source.part(source.range().start + same.count()..source.range().end)
            }
            None => source,
        };
        (self.writers == Writers::Any || memory::has_other_writers(changed)) && source.is_readable()
    }
}
