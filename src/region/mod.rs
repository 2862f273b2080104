//! One launch of a region, on whichever thread it runs.

pub mod size;

use std::sync::Arc;

use gcn_runtime::{
    Block, DeviceAddress, Finished, Geometry, Host, Launch, Model, Purpose, ReverseCall, stdio,
};

use crate::device::{Device, Region, verdict};
use crate::error::Result;
use crate::libgomp::Libgomp;
use crate::observe::{Observation, Operation, Outcome, Track};

/// The addresses of a region's variables, which its kernel reads from device memory.
pub enum Variables {
    OnDevice(DeviceAddress),
    /// libgomp 12 leaves it to us to put an OpenACC region's there.
    OnHost(Vec<usize>),
}

pub struct RegionLaunch {
    device: &'static Device,
    libgomp: &'static Libgomp,
    launch: Launch,
    /// A table of our own making, and what is to go in it.
    table: Option<(Block, Vec<usize>)>,
    observation: Observation,
}

impl RegionLaunch {
    /// Settles all that depends on the calling thread or on libgomp's short-lived arguments.
    pub fn new(
        region: &Region,
        model: Model,
        requested: Geometry,
        variables: Variables,
        track: Track,
    ) -> Result<Self> {
        let kernel = region.kernel()?;
        let granted = match model {
            Model::OpenAcc => size::for_openacc(region, kernel, requested),
            _ => size::for_openmp(region, kernel, requested),
        };
        let (address, table) = match variables {
            Variables::OnDevice(address) => (address, None),
            Variables::OnHost(addresses) if addresses.is_empty() => (DeviceAddress(0), None),
            Variables::OnHost(addresses) => {
                // Allocated later, this could land on data that the program frees too early.
                let block = kernel
                    .gpu()
                    .allocate_block(size_of_val(&addresses[..]), Purpose::Table)?;
                (block.address(), Some((block, addresses)))
            }
        };
        let name = &region.name;
        Ok(Self {
            device: region.device,
            libgomp: region.libgomp,
            launch: Launch {
                kernel: Arc::clone(kernel),
                model,
                geometry: granted,
                arguments: [address.0, 0],
            },
            table,
            observation: region.device.observe(&Operation::Launch {
                kernel,
                name,
                model,
                requested,
                granted,
                track,
            }),
        })
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// To be called before this goes to another thread.
    #[must_use]
    pub fn queued(mut self) -> Self {
        self.observation.tell(|watch| watch.queued());
        self
    }

    pub fn run(mut self) -> Result<()> {
        self.prepare()?;
        let finished = self.launch.start()?.wait(&mut self)?;
        self.conclude(&finished)
    }

    /// To be called once, when the launch's turn has come.
    pub fn prepare(&mut self) -> Result<()> {
        if let Some((block, addresses)) = &self.table {
            self.device.gpu().write_words(block.address(), addresses)?;
        }
        self.observation
            .tell(|watch| watch.starting(Some(&self.launch)));
        Ok(())
    }

    pub fn conclude(self, finished: &Finished) -> Result<()> {
        self.observation.end(&Outcome::Ran(finished));
        verdict(&self.launch, finished.ending)?;
        if self.launch.kernel.profile().sets_team_limits {
            self.device.read_back_icvs(self.launch.kernel.module())?;
        }
        Ok(())
    }
}

impl Host for RegionLaunch {
    fn print(&mut self, text: &[u8]) {
        self.observation.tell(|watch| watch.printed(text));
        stdio::write(text);
    }

    fn call(&mut self, call: ReverseCall) {
        self.observation.tell(|watch| watch.called_host());
        self.libgomp.reverse_offload(call, self.device.number());
    }
}
