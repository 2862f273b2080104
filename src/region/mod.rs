//! One launch of a region, on whichever thread it runs.

mod size;

use std::sync::Arc;
use std::time::Duration;

use gcn_runtime::{
    Admission, Block, DeviceAddress, Finished, Host, Launch, Model, Purpose, ReverseCall,
    RunningKernel, stdio,
};

use crate::device::{Device, Region, TeamCount, TeamCountTurn, verdict};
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
    turn: Option<TeamCountTurn>,
    is_prepared: bool,
    admission: Admission,
}

impl RegionLaunch {
    /// Settles all that depends on the calling thread or on libgomp's short-lived arguments.
    pub fn new(
        region: &Region,
        model: Model,
        dimensions: [i32; 2],
        variables: Variables,
        track: Track,
    ) -> Result<Self> {
        let (kernel, requested) = (region.kernel()?, size::requested(dimensions));
        let (granted, limits) = match model {
            Model::OpenAcc => size::for_openacc(region, kernel, requested)?,
            _ => size::for_openmp(region, kernel, requested),
        };
        let (address, table) = match variables {
            Variables::OnDevice(address) => (address, None),
            Variables::OnHost(addresses) if addresses.is_empty() => (DeviceAddress(0), None),
            Variables::OnHost(addresses) => {
                // Allocated later, this could land on data that the program frees too early.
                let size = size_of_val(&addresses[..]);
                let allocate = |_| kernel.gpu().allocate_block(size, Purpose::Table);
                let block = region.device.when_memory_allows(size, allocate)?;
                (block.address(), Some((block, addresses)))
            }
        };
        let has_teams = model == Model::OpenMp && kernel.profile().has_teams_construct;
        let turn = has_teams.then(|| {
            // A negative number is one that the region works out on the device.
            let count = dimensions[0].try_into().ok().map(|asked| TeamCount {
                asked,
                granted: granted.teams,
                kernel: if asked > granted.teams {
                    Arc::as_ptr(kernel).addr()
                } else {
                    0
                },
            });
            TeamCountTurn::new(&region.team_counts, count, track == Track::Nowait)
        });
        let name = &region.name;
        Ok(Self {
            device: region.device,
            libgomp: region.libgomp,
            launch: Launch {
                kernel: Arc::clone(kernel),
                model,
                geometry: granted,
                limits,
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
            turn,
            is_prepared: false,
            admission: Admission::default(),
        })
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The addresses of the variables, if they have yet to go to the device.
    pub fn table_on_host(&self) -> &[usize] {
        self.table.as_ref().map_or(&[], |(_, addresses)| addresses)
    }

    /// To be called before this goes to another thread.
    #[must_use]
    pub fn queued(mut self) -> Self {
        // That thread cannot safely do this when the output comes.
        if self.launch.kernel.profile().prints {
            stdio::flush_cout();
        }
        self.observation.tell(|watch| watch.queued());
        self
    }

    /// Whether starting or serving this can keep a thread waiting for other launches or the host.
    pub fn may_block(&self) -> bool {
        let mut observers = self.device.observers().iter();
        self.launch.kernel.profile().calls_host
            || observers.any(|observer| observer.holds_up_launches())
    }

    pub fn run(mut self) -> Result<()> {
        let finished = self.start()?.wait(&mut self)?;
        self.conclude(&finished)
    }

    /// Waits for room on the device, if need be.
    pub fn start(&mut self) -> Result<RunningKernel> {
        self.turn.iter_mut().for_each(TeamCountTurn::enter);
        self.prepare()?;
        Ok(self.launch.start()?)
    }

    /// `None` if there is no room until another kernel ends.
    pub fn try_start(&mut self) -> Result<Option<RunningKernel>> {
        if !self
            .turn
            .iter_mut()
            .all(|turn| turn.enter_within(Duration::ZERO))
        {
            return Ok(None);
        }
        self.prepare()?;
        Ok(self.launch.try_start(&mut self.admission)?)
    }

    fn prepare(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_prepared, true) {
            return Ok(());
        }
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
