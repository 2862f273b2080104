//! The launch size that the user wants for a kernel, where the kernel can take it.

use std::collections::BTreeSet;
use std::sync::Once;

use gcn_runtime::Kernel;
use parking_lot::Mutex;

use crate::process::exit;
use crate::{complain, settings};

/// The entries of `GCN_LAUNCH_SIZES` that a launched kernel has taken.
static USED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Copy)]
pub struct PreferredSize {
    pub teams: Option<u32>,
    pub threads: Option<u32>,
    /// The line of the kernel's entry in `GCN_LAUNCH_SIZES`, which stands in for the variables.
    pub line: Option<usize>,
}

impl PreferredSize {
    pub fn of(kernel: &Kernel) -> Self {
        static EXIT_HANDLER: Once = Once::new();
        let listed = settings::get().launch_sizes.as_ref().and_then(|sizes| {
            EXIT_HANDLER.call_once(|| exit::at_exit(warn_of_unused));
            let index = sizes.find(kernel.name())?;
            USED.lock().insert(index);
            Some(&sizes.entries[index])
        });
        let variables = kernel.gpu().settings();
        Self {
            teams: listed.map_or(variables.teams, |entry| entry.teams),
            threads: listed.map_or(variables.threads, |entry| entry.threads),
            line: listed.map(|entry| entry.line),
        }
    }
}

/// A line number in a pattern goes stale as soon as the source is edited.
fn warn_of_unused() {
    let Some(sizes) = &settings::get().launch_sizes else {
        return;
    };
    let used = USED.lock();
    let entries = sizes.entries.iter().enumerate();
    let mut unused = entries.filter(|(index, _)| !used.contains(index));
    if let Some((_, first)) = unused.next() {
        let others = match unused.count() {
            0 => String::new(),
            count => format!(", nor {count} more"),
        };
        complain(format_args!(
            "{}:{}: no kernel that ran took the entry for {}{others}; GCN_PROFILE=1 lists the kernels",
            sizes.path.display(),
            first.line,
            first.pattern,
        ));
    }
}
