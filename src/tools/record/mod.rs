//! Records chosen launches for `gcn-offload replay`, under `GCN_RECORD`.
//!
//! Recording only ever reads the device, and nothing that goes wrong with it stops the program.

mod capture;
mod gate;
mod recording;
mod snapshot;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use gcn_recording::{Ending, Obstacle};
use gcn_runtime::{Failure, Launch};
use parking_lot::Mutex;

use crate::device::{self, Device};
use crate::observe::{Lifecycle, Observer, Operation, Outcome, Track, Watch};
use capture::Capture;
use gate::{Gate, Pass, Work};
use recording::ActiveRecording;

static RECORDING: LazyLock<Option<ActiveRecording>> = LazyLock::new(ActiveRecording::if_wanted);

pub struct Recorder {
    device: &'static Device,
    recording: &'static ActiveRecording,
    gate: Arc<Gate>,
    /// The launch that had the device to itself, until it ends. A fault is heard of on another
    /// thread. This is locked before the recording's writer.
    current: Mutex<Option<Capture>>,
}

impl Observer for Recorder {
    fn notice(&self, event: Lifecycle<'_>) {
        match event {
            Lifecycle::Finalized => self.recording.explain_if_unused(),
            Lifecycle::Failed(failure) => self.save_fault(failure),
            _ => {}
        }
    }

    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let later = |work| UnrecordedWork::Waiting(Arc::clone(&self.gate), work);
        Some(match *operation {
            // A block that is newer than a snapshot is unknown to its kernel.
            Operation::Allocate { .. } => return None,
            Operation::Launch { kernel, .. } => match self.recording.choose(kernel) {
                None => Box::new(later(Work::Kernel)),
                Some(occurrence) => Box::new(RecordedLaunch {
                    recorder: self,
                    occurrence,
                    pass: None,
                    is_current: false,
                }),
            },
            Operation::Copy {
                track: Track::Queue(_),
                ..
            } => Box::new(later(Work::Transfer)),
            Operation::PeerCopy { to, from, .. } => {
                // Only one of the two devices hears of it. Every thread enters them in one order.
                let involved = device::all()
                    .iter()
                    .filter(|device| [to.device, from.device].contains(&device.number()));
                let recorders = involved.filter_map(Device::observer::<Self>);
                let passes = recorders.map(|recorder| recorder.gate.enter(Work::Transfer));
                Box::new(UnrecordedWork::working(passes))
            }
            _ => Box::new(UnrecordedWork::working([self.gate.enter(Work::Transfer)])),
        })
    }

    fn holds_up_launches(&self) -> bool {
        true
    }
}

impl Recorder {
    pub fn if_wanted(device: &'static Device) -> Option<Self> {
        let recording = RECORDING.as_ref()?;
        Some(Self {
            device,
            recording,
            gate: Gate::new(recording.settings.wait_limit),
            current: Mutex::default(),
        })
    }

    fn save_fault(&self, failure: &Failure) {
        // Whoever holds these locks may be waiting for the GPU that has stopped.
        const LIMIT: Duration = Duration::from_secs(5);
        let capture = self.current.try_lock_for(LIMIT).and_then(|mut c| c.take());
        if let Some(capture) = capture.filter(|_| self.recording.is_responsive(LIMIT)) {
            capture.finish(Ending::Fault(failure.cause().to_owned()));
        }
    }
}

/// It has to keep out of the way of a recorded launch.
enum UnrecordedWork {
    Waiting(Arc<Gate>, Work),
    Working { _passes: Vec<Pass> },
}

impl UnrecordedWork {
    fn working(passes: impl IntoIterator<Item = Pass>) -> Self {
        let _passes = Vec::from_iter(passes);
        Self::Working { _passes }
    }
}

impl Watch for UnrecordedWork {
    fn starting(&mut self, _: Option<&Launch>) {
        if let Self::Waiting(gate, work) = self {
            *self = Self::working([gate.enter(*work)]);
        }
    }

    fn end(self: Box<Self>, _: &Outcome<'_>) {}
}

struct RecordedLaunch {
    recorder: &'static Recorder,
    occurrence: u64,
    pass: Option<Pass>,
    /// Whether the recorder's current capture is this launch's.
    is_current: bool,
}

impl RecordedLaunch {
    fn with_capture(&self, action: impl FnOnce(&mut Capture)) {
        if self.is_current {
            self.recorder.current.lock().as_mut().map(action);
        }
    }

    fn remove_capture(&mut self) -> Option<Capture> {
        std::mem::take(&mut self.is_current).then(|| self.recorder.current.lock().take())?
    }
}

impl Watch for RecordedLaunch {
    fn starting(&mut self, launch: Option<&Launch>) {
        let Some(launch) = launch else { return };
        let Recorder {
            recording, gate, ..
        } = self.recorder;
        let mut description = capture::describe(launch, self.occurrence);
        let pass = self.pass.insert(match description.obstacle {
            None => gate.claim(),
            Some(_) => gate.enter(Work::Kernel),
        });
        if !pass.is_alone() {
            description
                .obstacle
                .get_or_insert(Obstacle::ConcurrentKernel);
        }
        match Capture::begin(recording, self.recorder.device, description, launch)
            .filter(Capture::is_replayable)
        {
            Some(capture) => {
                *self.recorder.current.lock() = Some(capture);
                self.is_current = true;
                pass.begin_running();
            }
            None => pass.give_way(),
        }
    }

    fn printed(&mut self, text: &[u8]) {
        self.with_capture(|capture| capture.print(text));
    }

    fn called_host(&mut self) {
        // libgomp is about to copy the region's data.
        self.pass.iter().for_each(Pass::give_way);
        self.with_capture(|capture| capture.spoil(Obstacle::ReverseOffload));
    }

    fn end(mut self: Box<Self>, outcome: &Outcome<'_>) {
        let was_alone = self.pass.as_ref().is_some_and(Pass::begin_saving);
        if let (Some(mut capture), Outcome::Ran(finished)) = (self.remove_capture(), outcome) {
            if !was_alone {
                capture.spoil(Obstacle::Disturbed);
            }
            capture.finish(capture::ending(finished.ending));
        }
    }
}

impl Drop for RecordedLaunch {
    /// The capture goes before the pass, which lets the next launch in.
    fn drop(&mut self) {
        self.remove_capture();
    }
}
