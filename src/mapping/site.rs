//! The place in the program from which a call is made, and the names that its clauses have there.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use gcn_runtime::SourceLine;
use parking_lot::Mutex;

use super::clause::Clause;
use super::files;
use super::names::Names;
use crate::libgomp::Libgomp;
use crate::unwind;

/// By return address. It is filled only while all calls are followed.
static SITES: Mutex<BTreeMap<usize, Arc<Site>>> = Mutex::new(BTreeMap::new());

/// To be called when a library has gone, since another may take its addresses.
pub fn forget_sites() {
    SITES.lock().clear();
}

pub struct Site {
    return_address: usize,
    pub(super) names: Mutex<Names>,
    source: OnceLock<Source>,
}

struct Source {
    function: Option<String>,
    line: Option<SourceLine>,
    /// `at model.c:42`, or else `in solve+0x1f4`.
    label: String,
}

impl Site {
    /// To be called during the call.
    pub(super) fn of(caller: usize, clauses: &[Clause]) -> Arc<Self> {
        let return_address = beyond_libgomp(caller);
        let new = || {
            Arc::new(Self {
                return_address,
                names: Mutex::default(),
                source: OnceLock::new(),
            })
        };
        if !super::is_followed() {
            return new();
        }
        let site = Arc::clone(SITES.lock().entry(return_address).or_insert_with(new));
        // Its library may be closed before the report.
        site.source();
        site.names.lock().learn(return_address, clauses);
        site
    }

    pub fn function(&self) -> Option<&str> {
        self.source().function.as_deref()
    }

    pub fn line(&self) -> Option<&SourceLine> {
        self.source().line.as_ref()
    }

    fn source(&self) -> &Source {
        self.source.get_or_init(|| {
            self.read().unwrap_or_else(|| Source {
                label: format!("at {:#x}", self.return_address),
                function: None,
                line: None,
            })
        })
    }

    fn read(&self) -> Option<Source> {
        let file = files::of_code(self.return_address)?;
        let (contents, code) = (file.contents()?, file.own_address(self.return_address));
        let line = contents.line(code - 1);
        let symbol = contents.symbol(code - 1);
        let label = match (&line, &symbol) {
            (Some(line), _) => format!("at {line}"),
            (None, Some((function, offset))) => format!("in {function}+{:#x}", offset + 1),
            (None, None) => format!("at {code:#x}"),
        };
        // After a dot, GCC numbers the clones of a function.
        let function = symbol.and_then(|(name, _)| Some(name.split('.').next()?.to_owned()));
        Some(Source {
            function,
            line,
            label,
        })
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source().label)
    }
}

/// Fortran reaches OpenACC's routines through wrappers in libgomp.
fn beyond_libgomp(caller: usize) -> usize {
    if !Libgomp::any_has_code_at(caller) {
        return caller;
    }
    let (mut found, mut has_passed) = (caller, false);
    unwind::walk(|frame| {
        has_passed |= frame.return_address == caller;
        if has_passed && !Libgomp::any_has_code_at(frame.return_address) {
            found = frame.return_address;
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    });
    found
}
