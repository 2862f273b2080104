//! One call that the program makes to libgomp, for a construct or a routine.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fmt;
use std::sync::Arc;

pub use gomp_abi::extension::gcn_ext_action as Action;
use gomp_abi::extension::gcn_ext_call;

use super::clause::{self, Clause};
use super::files;
use super::site::Site;

pub struct Call {
    pub action: Action,
    /// `target update`, `acc data` or `acc_copyin`, say.
    pub name: &'static str,
    /// The end of a data construct has the site and the clauses of its beginning.
    pub site: Arc<Site>,
    pub clauses: Arc<[Clause]>,
}

impl Call {
    /// # Safety
    /// This thread is in the middle of `raw`, whose lists have their stated length.
    pub(super) unsafe fn read(raw: &gcn_ext_call) -> Self {
        // SAFETY: the index is within each list.
        let clause = |index| unsafe {
            let (host, size) = (*raw.addresses.add(index), *raw.sizes.add(index));
            Clause::new(*raw.kinds.add(index), host, size)
        };
        let clauses: Arc<[Clause]> = (0..raw.count).map(clause).collect();
        // SAFETY: the extension library's names are C strings, and it is never unloaded.
        let name = unsafe { CStr::from_ptr(raw.name) };
        Self {
            action: raw.action,
            name: name.to_str().unwrap_or_default(),
            site: Site::of(raw.caller, &clauses),
            clauses,
        }
    }

    /// The call that ends this data construct.
    pub(super) fn ending(&self) -> Self {
        Self {
            action: Action::gcn_ext_end_data,
            site: Arc::clone(&self.site),
            clauses: Arc::clone(&self.clauses),
            ..*self
        }
    }

    /// The first clause that names all of `size` bytes at `host`.
    pub fn clause_of(&self, host: usize, size: usize) -> Option<usize> {
        self.clauses.iter().position(|clause| {
            let range = clause.range();
            range.contains(&host) && size <= range.end - host
        })
    }

    /// The name of a clause's variable, where the program's file has it.
    pub fn variable(&self, clause: usize) -> Option<String> {
        let of_symbol = |alias: &Clause| files::variable_at(alias.host);
        (self.site.variable(clause))
            .or_else(|| clause::aliases(&self.clauses, clause).find_map(of_symbol))
            .or_else(|| self.site.callers_variable(self.clauses[clause].host))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.site)
    }
}
