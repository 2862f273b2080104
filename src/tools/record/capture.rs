//! One launch that is being recorded.

use gcn_recording::{self as format, Address, ContentBuilder, Obstacle, Outcome, Resources};
use gcn_runtime::{DeviceAddress, Ending, Launch, Model};

use super::recording::ActiveRecording;
use super::snapshot::Snapshot;
use crate::complain;
use crate::device::Device;
use crate::memory;

pub struct Capture {
    recording: &'static ActiveRecording,
    launch: format::Launch,
    snapshot: Snapshot,
    output: ContentBuilder,
}

impl Capture {
    /// Saves all that the kernel starts from. `None` means that the recording has stopped.
    pub fn begin(
        recording: &'static ActiveRecording,
        device: &Device,
        mut description: format::Launch,
        launch: &Launch,
    ) -> Option<Self> {
        let snapshot = Snapshot::new(device, launch);
        recording.write(|writer| {
            if description.obstacle.is_none() {
                description.images = snapshot.save_images(writer)?;
                description.regions = snapshot.save_before(writer)?;
            }
            Ok(writer.add(&mut description)?)
        })?;
        report_limits(&description);
        Some(Self {
            recording,
            launch: description,
            snapshot,
            output: ContentBuilder::default(),
        })
    }

    pub fn is_replayable(&self) -> bool {
        self.launch.obstacle.is_none()
    }

    pub fn print(&mut self, text: &[u8]) {
        self.recording
            .write(|writer| Ok(self.output.push(writer, text)?));
    }

    /// Notes at once that the launch cannot be replayed, as the program may not live to its end.
    pub fn spoil(&mut self, obstacle: Obstacle) {
        if self.launch.obstacle.is_none() {
            self.launch.obstacle = Some(obstacle);
            self.recording
                .write(|writer| Ok(writer.update(&self.launch)?));
            report_limits(&self.launch);
        }
    }

    /// After any but a normal end, waves may still be running, so memory is not a result.
    pub fn finish(mut self, ending: format::Ending) {
        let has_result = self.is_replayable() && ending == format::Ending::Normal;
        self.recording.write(|writer| {
            if has_result {
                self.snapshot.save_after(writer, &mut self.launch.regions)?;
            }
            let output = self.output.finish(writer)?;
            self.launch.outcome = Some(Outcome { ending, output });
            Ok(writer.update(&self.launch)?)
        });
    }
}

fn report_limits(launch: &format::Launch) {
    let (occurrence, kernel) = (launch.occurrence, &launch.kernel);
    match launch.obstacle {
        Some(obstacle) => complain(format_args!(
            "launch {occurrence} of {kernel} will not be replayable: {obstacle}"
        )),
        None if launch.shares_host_memory => complain(format_args!(
            "launch {occurrence} of {kernel} could reach managed, pinned or unified host memory, \
             which is not recorded; if it does, its replay will fault"
        )),
        None => {}
    }
}

/// A launch's manifest, with no memory yet.
pub fn describe(launch: &Launch, occurrence: u64) -> format::Launch {
    let (gpu, footprint) = (launch.kernel.gpu(), launch.footprint());
    let narrow = |size: usize| size.try_into().unwrap_or(u32::MAX);
    let xnack = gpu.agent().runtime().shares_all_memory();
    // With unified shared memory, libgomp maps nothing and passes the host's own table.
    let table = DeviceAddress(launch.arguments[0]);
    let is_unified = table.0 != 0 && gpu.live_block_at(table).is_none();
    format::Launch {
        number: 0,
        kernel: launch.kernel.name().symbol().to_owned(),
        occurrence,
        model: match launch.model {
            Model::OpenAcc => format::Model::OpenAcc,
            Model::OpenMp | Model::Bare => format::Model::OpenMp,
        },
        device: format::Device {
            number: gpu.info().ordinal,
            isa: gpu.info().processor.clone(),
            compute_units: gpu.info().compute_units,
            xnack,
        },
        teams: launch.geometry.teams,
        threads: launch.geometry.threads,
        limits: Some(format::Limits {
            teams: launch.limits.teams.clone(),
            threads: launch.limits.threads.clone(),
        }),
        resources: Resources {
            stack_per_thread: narrow(footprint.stack_per_thread),
            arena_per_team: narrow(footprint.arena_per_team),
            lds_per_team: footprint.lds_per_team,
            lds_is_fixed: gpu.settings().low_latency_pool.is_some(),
        },
        arguments: launch.arguments.map(Address),
        images: Vec::new(),
        regions: Vec::new(),
        shares_host_memory: xnack || memory::any_is_allocated(),
        obstacle: is_unified.then_some(Obstacle::UnifiedMemory),
        outcome: None,
    }
}

pub fn ending(ending: Ending) -> format::Ending {
    match ending {
        Ending::Normal => format::Ending::Normal,
        Ending::Exit(status) => format::Ending::Exit(status),
        Ending::Signal(signal) => format::Ending::Signal(signal),
        Ending::Returned(value) => format::Ending::BadStatus(value),
    }
}
