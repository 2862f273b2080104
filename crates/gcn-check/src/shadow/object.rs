//! A mapped variable, an allocation, or other data that kernels share.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use check_findings::Party;
use parking_lot::{Mutex, MutexGuard};

use super::history::Accessor;
use super::page::{PAGE, Page};
use super::table::Table;
use crate::event::{Call, Mapping, Storage};
use crate::operation::Operation;
use crate::program::Program;

pub enum Maker {
    Host(Arc<Call>),
    /// The instruction at this address.
    Kernel(Arc<Program>, u64),
}

pub enum Releaser {
    Host(Arc<Operation>),
    Kernel(Accessor),
}

/// Where a kernel found bytes with no value, which it then copied.
pub struct JunkSource {
    pub noun: String,
    pub load: Party,
    pub fix: String,
}

pub struct Object {
    pub mapping: Mapping,
    pub maker: Maker,
    /// How many operations had been asked for when it was mapped.
    pub born: u64,
    pub released: OnceLock<Releaser>,
    pub last_writer: Mutex<Option<Accessor>>,
    /// For the bytes that kernels have written, and that yet have no value.
    pub junk_source: OnceLock<Arc<JunkSource>>,
    /// Whether a read of its bytes with no value has been reported.
    pub is_lack_reported: AtomicBool,
    /// Whether any byte has a value.
    has_values: AtomicBool,
    pages: Table<Box<Mutex<Page>>>,
}

impl Object {
    pub fn mapped(mapping: Mapping, call: Arc<Call>, born: u64) -> Arc<Self> {
        Self::new(mapping, Maker::Host(call), born)
    }

    /// An object that the instruction at `pc` makes, and the host knows nothing of.
    pub fn on_device(
        device: Range<u64>,
        storage: Storage,
        is_filled: bool,
        (program, pc): (&Arc<Program>, u64),
    ) -> Arc<Self> {
        let mapping = Mapping {
            device,
            host: 0,
            name: None,
            clause: None,
            storage,
            is_filled,
        };
        Self::new(mapping, Maker::Kernel(Arc::clone(program), pc), 0)
    }

    fn new(mapping: Mapping, maker: Maker, born: u64) -> Arc<Self> {
        let size = (mapping.device.end - mapping.device.start) as usize;
        Arc::new(Self {
            pages: Table::new(size.div_ceil(PAGE)),
            has_values: mapping.is_filled.into(),
            mapping,
            maker,
            born,
            released: OnceLock::new(),
            last_writer: Mutex::default(),
            junk_source: OnceLock::new(),
            is_lack_reported: false.into(),
        })
    }

    #[inline]
    pub fn start(&self) -> u64 {
        self.mapping.device.start
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.mapping.device.end
    }

    pub fn size(&self) -> u64 {
        self.end() - self.start()
    }

    pub fn page_count(&self) -> usize {
        (self.size() as usize).div_ceil(PAGE)
    }

    pub fn storage(&self) -> Storage {
        self.mapping.storage
    }

    /// The host data that it stands for, which may be none.
    pub fn host(&self) -> Range<u64> {
        match self.storage().mirrors_host() {
            true => self.mapping.host..self.mapping.host.saturating_add(self.size()),
            false => 0..0,
        }
    }

    /// The host's address that the device's `address` stands for, or that of the nearer end.
    pub fn on_host(&self, address: u64) -> u64 {
        self.mapping.host + (address.clamp(self.start(), self.end()) - self.start())
    }

    pub fn call(&self) -> Option<&Arc<Call>> {
        match &self.maker {
            Maker::Host(call) => Some(call),
            Maker::Kernel(..) => None,
        }
    }

    /// Whether the device's `address` stands for the host's `host`.
    pub fn mirrors(&self, address: u64, host: u64) -> bool {
        self.storage().mirrors_host()
            && address.wrapping_sub(self.start()) == host.wrapping_sub(self.mapping.host)
    }

    pub fn is_made_by(&self, call: &Call) -> bool {
        call.id != 0 && self.call().is_some_and(|maker| maker.id == call.id)
    }

    #[inline]
    pub fn is_live(&self) -> bool {
        self.released.get().is_none()
    }

    pub fn releaser(&self) -> Option<Party> {
        Some(match self.released.get()? {
            Releaser::Host(operation) => operation.party(),
            Releaser::Kernel(accessor) => Party {
                action: "free".to_owned(),
                ..accessor.party()
            },
        })
    }

    pub fn has_values(&self) -> bool {
        self.has_values.load(Relaxed)
    }

    #[inline]
    pub fn note_values(&self) {
        // A store would take the cache line from every other team.
        if !self.has_values() {
            self.has_values.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn page(&self, number: usize) -> MutexGuard<'_, Page> {
        let size = self.size() as usize;
        let length = || PAGE.min(size - number * PAGE);
        let new = || Box::new(Page::new(length(), self.mapping.is_filled).into());
        self.pages.get_or_init(number, new).lock()
    }

    /// The pages that have been touched, with their numbers.
    pub fn pages(&self) -> impl Iterator<Item = (usize, &Mutex<Page>)> {
        self.pages.iter().map(|(number, page)| (number, &**page))
    }

    /// The pages that `addresses` lie in, each with its part of them.
    #[inline]
    pub fn parts(
        &self,
        addresses: &Range<u64>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let offset =
            |address: u64| (address.clamp(self.start(), self.end()) - self.start()) as usize;
        let (start, end) = (offset(addresses.start), offset(addresses.end));
        let numbers = start / PAGE..if start < end { end.div_ceil(PAGE) } else { 0 };
        numbers.map(move |number| {
            let first = number * PAGE;
            (
                number,
                start.max(first) - first..end.min(first + PAGE) - first,
            )
        })
    }

    pub fn address(&self, page: usize, byte: usize) -> u64 {
        self.start() + (page * PAGE + byte) as u64
    }
}
