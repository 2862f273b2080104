//! All that follows a kernel as it runs: `--strict`, `--profile`, `--stack-report` and the checker.

use std::sync::Arc;

use gcn_interp::{CodeCache, Dispatch, WorkGroup};

use super::profile::KernelProfile;
use super::strict::Watch;
use super::symbols::Symbol;
use super::{Context, stack_report};
use crate::config::Config;

#[derive(Clone, Default)]
pub struct Observers {
    pub symbol: Option<Arc<Symbol>>,
    pub watch: Option<Arc<Watch>>,
    pub check: Option<Arc<gcn_check::Launch>>,
    profile: Option<Arc<KernelProfile>>,
}

impl Observers {
    /// Starts those that apply to a kernel, and turns on in `dispatch` what they need of the
    /// interpreter.
    pub(super) fn start(
        context: Context<'_>,
        dispatch: &mut Dispatch,
        symbol: Option<Arc<Symbol>>,
        watch: Option<Watch>,
    ) -> Self {
        let (bus, device) = (context.bus, context.device);
        let of_gcc = symbol.as_deref().filter(|it| it.is_gccs());
        let region = symbol.as_deref().filter(|it| it.is_region());
        let profile = region
            .filter(|_| device.config.profile)
            .map(|symbol| KernelProfile::launch(bus, symbol, dispatch));
        let check = device.checker.zip(of_gcc).and_then(|(checker, symbol)| {
            let image = (symbol.base, symbol.code(bus).cloned());
            checker.launch(&bus, dispatch, image, symbol.is_region())
        });
        dispatch.measures_stack = device.config.stack_report.is_some() && of_gcc.is_some();
        dispatch.counts_instructions = profile.is_some();
        dispatch.announces_accesses = watch.is_some();
        dispatch.is_inspected = check.is_some();
        Self {
            symbol,
            watch: watch.map(Arc::new),
            check: check.map(Arc::new),
            profile,
        }
    }

    /// Collects what a slice of the group `id` has measured. That cannot wait for the kernel's
    /// end, which one that aborts or faults never reaches.
    pub fn end_slice(
        &self,
        config: &Config,
        id: [u32; 3],
        group: &WorkGroup,
        code: &mut CodeCache,
    ) {
        let Some(symbol) = &self.symbol else {
            return;
        };
        if let Some(path) = &config.stack_report
            && symbol.is_gccs()
        {
            stack_report::update(path, symbol, id, group);
        }
        if let Some(profile) = &self.profile {
            profile.collect(symbol.base, code);
        }
    }
}
