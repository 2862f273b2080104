//! The program's constructs and mapped objects, which only the extension library can tell us of.
//!
//! While no tool [follows them all](follow_all), a call is looked at only if it allocates much.

mod call;
mod clause;
pub mod current;
mod files;
mod names;
mod site;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gcn_runtime::DeviceAddress;

pub use call::{Action, Call};
pub use clause::{Clause, Role};
pub use files::variable_at;
pub use site::forget_sites;

static IS_FOLLOWED: AtomicBool = AtomicBool::new(false);

/// To be called before the first construct.
pub fn follow_all() {
    IS_FOLLOWED.store(true, Relaxed);
}

pub fn is_followed() -> bool {
    IS_FOLLOWED.load(Relaxed)
}

/// The device's copy of what one clause names. libgomp packs a construct's into one block.
pub struct Object {
    /// The one that mapped it.
    pub call: Arc<Call>,
    pub clause: usize,
    pub device: DeviceAddress,
}

impl Object {
    pub fn clause(&self) -> &Clause {
        &self.call.clauses[self.clause]
    }

    pub fn on_host(&self) -> Range<usize> {
        self.clause().range()
    }

    pub fn on_device(&self) -> Range<usize> {
        self.device.0..self.device.0 + self.clause().size
    }

    pub fn name(&self) -> Option<String> {
        self.call.variable(self.clause)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(&name),
            None => write!(f, "clause {}", self.clause + 1),
        }
    }
}
