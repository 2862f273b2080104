//! One launch of a region, on whichever thread it runs.

mod size;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use gcn_runtime::{
    Admission, Block, DeviceAddress, Finished, Host, Launch, Model, Purpose, ReverseCall,
    RunningKernel, stdio,
};

use crate::device::{Device, Region, TeamCount, TeamCountTurn, check_ending};
use crate::error::Result;
use crate::libgomp::Libgomp;
use crate::observe::{Observation, Operation, Outcome, Table, Track};

/// The addresses of a region's variables.
pub enum Variables {
    OnDevice(DeviceAddress),
    /// We have held the table back, or libgomp 12 has left an OpenACC region's to us.
    OnHost(Arc<[usize]>),
}

pub struct RegionLaunch {
    device: &'static Device,
    libgomp: &'static Libgomp,
    launch: Launch,
    /// A table that cannot travel with the arguments, and what is to go in it.
    table: Option<(Block, Arc<[usize]>)>,
    observation: Observation,
    turn: Option<TeamCountTurn>,
    is_prepared: bool,
    admission: Admission,
}

fn can_carry(device: &Device, table: &[usize]) -> bool {
    table.len() <= Launch::LONGEST_TABLE && !device.is_recorded()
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
        let mut carried = None;
        let (address, table) = match variables {
            Variables::OnDevice(address) => (address, None),
            Variables::OnHost(addresses) if addresses.is_empty() => (DeviceAddress(0), None),
            Variables::OnHost(addresses) if can_carry(region.device, &addresses) => {
                carried = Some(addresses);
                (DeviceAddress(0), None)
            }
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
        let on_host = table.as_ref().map(|(_, it)| it).or(carried.as_ref());
        let observation = region.device.observe(&Operation::Launch {
            kernel,
            name: &region.name,
            model,
            requested,
            granted,
            table: on_host.map_or(Table::OnDevice(address), |it| Table::OnHost(it)),
            keeps_order: track == Track::Nowait && !region.overlaps(),
            track,
        });
        Ok(Self {
            device: region.device,
            libgomp: region.libgomp,
            launch: Launch {
                kernel: Arc::clone(kernel),
                model,
                geometry: granted,
                limits,
                arguments: [address.0, observation.label().unwrap_or(0)],
                table: carried,
            },
            table,
            observation,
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
        let own = self.table.as_ref().map(|(_, addresses)| addresses);
        own.or(self.launch.table.as_ref()).map_or(&[], |it| it)
    }

    /// Returns whether the kernel will find its table with its arguments, and not on the device.
    pub fn carry(&mut self, table: &Arc<[usize]>) -> bool {
        self.launch.table = can_carry(self.device, table).then(|| Arc::clone(table));
        self.launch.table.is_some()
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
        self.launch.kernel.profile().calls_host || self.device.is_recorded()
    }

    /// Also gives the bytes of `wanted` as the kernel left them, if they come with no round trip.
    pub fn run(mut self, wanted: Range<usize>) -> Result<Option<Vec<u8>>> {
        let (kernel, from) = (self.start()?, DeviceAddress(wanted.start));
        let (finished, bytes) = kernel.wait_and_fetch(&mut self, from, wanted.len())?;
        self.conclude(&finished)?;
        Ok(bytes)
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

    /// `None` if it has to wait for the end of `previous`, which is running as `kernel`.
    pub fn try_follow(
        &mut self,
        previous: &Self,
        kernel: &mut RunningKernel,
    ) -> Result<Option<RunningKernel>> {
        let (has_copy, may_block) = (self.table.is_some(), self.may_block());
        let enter = |turn: &mut TeamCountTurn| previous.turn.iter().any(|it| turn.enter_behind(it));
        if has_copy || may_block || !self.turn.iter_mut().all(enter) {
            return Ok(None);
        }
        let running = self.launch.try_follow(kernel)?;
        match running {
            Some(_) => self.prepare()?,
            None => self.turn.iter_mut().for_each(TeamCountTurn::leave),
        }
        Ok(running)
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
        self.device.gpu().note_change();
        self.observation.end(&Outcome::Ran(finished));
        check_ending(&self.launch, finished.ending)?;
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
