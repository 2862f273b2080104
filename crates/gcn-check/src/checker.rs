//! All that is known of one process.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::{Condvar, Mutex, RwLock};

use crate::guards::Guards;
use crate::journal::Journal;
use crate::machine::Host;
use crate::program::Program;
use crate::schedule::Schedule;
use crate::shadow::AddressMap;

pub struct Checker {
    pub(crate) host: Box<dyn Host>,
    pub(crate) schedule: Mutex<Schedule>,
    pub(crate) guards: Mutex<Guards>,
    /// Tells of each guarded copy that has been made.
    pub(crate) copied: Condvar,
    pub(crate) map: RwLock<AddressMap>,
    pub(crate) programs: Mutex<Vec<Arc<Program>>>,
    pub(crate) launches: AtomicU64,
    pub(crate) journal: Journal,
}

impl Checker {
    /// Its findings go to a new file in `directory`.
    pub fn new(directory: &Path, host: Box<dyn Host>) -> Self {
        Self {
            host,
            schedule: Mutex::default(),
            guards: Mutex::default(),
            copied: Condvar::new(),
            map: RwLock::default(),
            programs: Mutex::default(),
            launches: AtomicU64::new(0),
            journal: Journal::new(directory),
        }
    }

    /// Says that there is no longer any memory at these device addresses.
    pub fn forget(&self, addresses: Range<u64>) {
        self.map.write().clear(addresses);
    }
}
