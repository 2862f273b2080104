//! One call that the program makes to libgomp, for a construct or a routine.

#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::CStr;
use std::fmt;
use std::sync::{Arc, OnceLock};

pub use gomp_abi::extension::gcn_ext_action as Action;
use gomp_abi::extension::gcn_ext_call;

use super::clause::{Clause, Role};
use super::names;
use super::site::Site;

pub struct Call {
    pub action: Action,
    /// `target update`, `acc data` or `acc_copyin`, say.
    pub name: &'static str,
    /// The end of a data construct has the site and the clauses of its beginning.
    pub site: Arc<Site>,
    pub clauses: Arc<[Clause]>,
    pub has_private: bool,
    /// The clauses that name memory, in the order of their addresses. Fortran's deep copies make
    /// very many.
    by_address: OnceLock<Vec<usize>>,
    /// What the [checker](crate::tools::checker) keeps with it.
    pub checked: OnceLock<Box<dyn Any + Send + Sync>>,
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
            has_private: clauses.iter().any(|it| it.role == Role::Private),
            clauses,
            by_address: OnceLock::new(),
            checked: OnceLock::new(),
        }
    }

    /// The call that ends this data construct.
    pub(super) fn ending(&self) -> Self {
        Self {
            action: Action::gcn_ext_end_data,
            site: Arc::clone(&self.site),
            clauses: Arc::clone(&self.clauses),
            by_address: self.by_address.clone(),
            checked: OnceLock::new(),
            ..*self
        }
    }

    /// Tells it from all other calls, for as long as a reference to it is kept.
    pub fn key(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self).addr()
    }

    /// The first clause that names all of `size` bytes at `host`.
    pub fn clause_of(&self, host: usize, size: usize) -> Option<usize> {
        /// A descriptor's pointer, or a repeated clause, may start after the one that is wanted.
        const NEAREST: usize = 8;
        let clauses = &self.clauses;
        let sorted = self.by_address.get_or_init(|| {
            let mut sorted = Vec::from_iter((0..clauses.len()).filter(|&it| clauses[it].size > 0));
            sorted.sort_by_key(|&index| clauses[index].host);
            sorted
        });
        let before = &sorted[..sorted.partition_point(|&index| clauses[index].host <= host)];
        let holds = |&index: &usize| clauses[index].range().end.saturating_sub(host) >= size.max(1);
        before
            .iter()
            .rev()
            .take(NEAREST)
            .copied()
            .filter(holds)
            .min()
    }

    /// The name of a clause's variable, where the program's file has it.
    pub fn variable(&self, clause: usize) -> Option<String> {
        let in_frames = self.site.names.lock().of(clause, self.clauses[clause].host);
        in_frames.or_else(|| names::of_symbol(&self.clauses, clause))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.site)
    }
}
