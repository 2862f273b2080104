//! Finding the GPUs.

use std::sync::{Arc, Weak};

use hsa::{Agent, AgentKind, Runtime};

use crate::{Error, FailureHandler, Gpu, Isa, Result, Settings, failure, stdio, target};

/// The runtime and its GPUs.
pub struct System {
    pub runtime: Arc<Runtime>,
    pub gpus: Vec<Arc<Gpu>>,
    /// Those of the runtime's GPUs that get no device number.
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, thiserror::Error)]
pub enum LeftOut {
    #[error("no GCC can build for a {0}")]
    UnknownToGcc(String),
    #[error(transparent)]
    Unusable(#[from] Error),
}

impl System {
    /// Starts the runtime and lists its GPUs. Nothing is allocated on them yet.
    ///
    /// `code` gives the ISAs of the program's code, and is called only for a GPU that no GCC knows.
    pub fn discover(
        settings: &Settings,
        on_failure: FailureHandler,
        code: impl Fn() -> Vec<Isa>,
    ) -> Result<Self> {
        let runtime = stdio::sparing_closed(|| Runtime::open(&settings.runtime_library))?;
        let (mut gpus, mut left_out) = (Vec::new(), Vec::new());
        for agent in runtime.agents()? {
            match is_wanted(&agent, settings, &code) {
                Ok(true) => match Gpu::new(gpus.len(), agent, settings, on_failure) {
                    Ok(gpu) => gpus.push(Arc::new(gpu)),
                    Err(error) => left_out.push(error.into()),
                },
                Ok(false) => {}
                Err(reason) => left_out.push(reason),
            }
        }
        if !gpus.is_empty() {
            let watched: Vec<Weak<Gpu>> = gpus.iter().map(Arc::downgrade).collect();
            runtime.on_memory_fault(move |fault| {
                let gpus: Vec<_> = watched.iter().filter_map(Weak::upgrade).collect();
                let culprit = gpus.iter().find(|gpu| gpu.agent().id() == fault.agent);
                if let Some(gpu) = culprit.or(gpus.first()) {
                    failure::report(gpu, failure::Event::Memory(fault));
                }
            })?;
        }
        Ok(Self {
            runtime,
            gpus,
            left_out,
        })
    }

    /// Why there are no GPUs, if there are none.
    pub fn absence(&self) -> Option<String> {
        let reasons = Vec::from_iter(self.left_out.iter().map(LeftOut::to_string));
        self.gpus.is_empty().then(|| match reasons.is_empty() {
            true => "the HSA runtime lists none".to_owned(),
            false => reasons.join(", and "),
        })
    }
}

fn is_wanted(
    agent: &Agent,
    settings: &Settings,
    code: impl Fn() -> Vec<Isa>,
) -> std::result::Result<bool, LeftOut> {
    let describe = || Ok::<_, Error>((agent.kind()?, agent.runs_kernels()?, agent.name()?));
    match describe()? {
        (AgentKind::Gpu, true, processor) => {
            let has_code = || code().iter().any(|isa| !isa.excludes(&processor));
            match target::is_known_to_gcc(&processor) || has_code() {
                true => Ok(true),
                false => Err(LeftOut::UnknownToGcc(processor)),
            }
        }
        (AgentKind::Cpu, true, _) => Ok(settings.support_cpu_devices),
        _ => Ok(false),
    }
}
