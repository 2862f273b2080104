//! The timeline that `GCN_TRACE` writes.
//!
//! A device is a process of the trace, and each of its queues a thread. Slices of one thread must
//! not overlap, so concurrent calls and `nowait` regions spread over as many lanes as they need.

mod event;
mod file;

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use gcn_runtime::Launch;
use parking_lot::Mutex;

use self::event::{Event, Label, Microseconds, Phase};
use self::file::TimelineFile;
use super::activity::{self, Activity};
use crate::device::Device;
use crate::observe::{Lifecycle, Observer, Operation, Outcome, Track, Watch};
use crate::{complain, settings};

pub struct Timeline {
    /// One file serves all the devices of the process.
    file: &'static Mutex<TimelineFile>,
    device: &'static Device,
    lanes: Mutex<HashMap<Track, Vec<Lane>>>,
}

struct Lane {
    id: u32,
    is_busy: bool,
}

/// Each rank has its own range of ids, so that the traces of a job can be opened together.
fn first_id() -> u32 {
    /// Viewers keep ids in 31 bits.
    const RANKS: u32 = 1 << 15;
    (settings::get().rank.unwrap_or(0) % RANKS) << 16
}

/// Viewers take process 0 for the kernel's idle task.
fn process_id(device: &Device) -> usize {
    first_id() as usize + device.number() + 1
}

impl Timeline {
    /// A file that cannot be made costs a warning, and not the run.
    pub fn if_wanted(device: &'static Device) -> Option<Self> {
        static FILE: OnceLock<Option<Mutex<TimelineFile>>> = OnceLock::new();
        let path = settings::get().trace.as_ref()?;
        let file = FILE.get_or_init(|| {
            let warn = |error| {
                complain(format_args!(
                    "ignoring GCN_TRACE: cannot write {}: {error}",
                    path.display()
                ))
            };
            TimelineFile::create(path)
                .map(Mutex::new)
                .map_err(warn)
                .ok()
        });
        Some(Self {
            file: file.as_ref()?,
            device,
            lanes: Mutex::default(),
        })
    }

    fn add_name(&self, what: &str, thread: u32, name: &str) {
        self.file.lock().add(&Event {
            phase: Phase::Metadata,
            pid: process_id(self.device),
            tid: thread,
            label: Label::naming(what, name),
        });
    }

    fn occupy_lane(&self, track: Track) -> u32 {
        /// Viewers expect thread ids to differ from each other and from the ids of processes.
        static NEXT_ID: AtomicU32 = AtomicU32::new(1000);
        let mut lanes = self.lanes.lock();
        let lanes = lanes.entry(track).or_default();
        if let Some(lane) = lanes.iter_mut().find(|lane| !lane.is_busy) {
            lane.is_busy = true;
            return lane.id;
        }
        let name = match track {
            Track::Caller => format!("synchronous {}", lanes.len()),
            Track::Nowait => format!("nowait {}", lanes.len()),
            Track::Queue(serial) => format!("OpenACC queue {serial}"),
        };
        let id = first_id() + NEXT_ID.fetch_add(1, Relaxed);
        self.add_name("thread_name", id, &name);
        lanes.push(Lane { id, is_busy: true });
        id
    }

    fn vacate_lane(&self, track: Track, id: u32) {
        let mut lanes = self.lanes.lock();
        let mut lanes = lanes.get_mut(&track).into_iter().flatten();
        if let Some(lane) = lanes.find(|lane| lane.id == id) {
            lane.is_busy = false;
        }
    }
}

impl Observer for Timeline {
    fn notice(&self, event: Lifecycle<'_>) {
        let device = self.device;
        match event {
            Lifecycle::Initialized => {
                let rank = settings::get()
                    .rank
                    .map_or_else(String::new, |rank| format!("rank {rank}, "));
                let name = format!(
                    "{rank}device {} ({})",
                    device.number(),
                    device.gpu().info().processor
                );
                self.add_name("process_name", 0, &name);
            }
            // OpenACC's queues have gone, and their numbers never come back.
            Lifecycle::Finalized => self
                .lanes
                .lock()
                .retain(|track, _| !matches!(track, Track::Queue(_))),
            _ => {}
        }
    }

    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let (activity, track) = Activity::of(self.device, operation)?;
        // Only launches and queued copies announce their start.
        let starts_now = track == Track::Caller && matches!(activity, Activity::Transfer(..));
        let mut slice = Slice {
            timeline: self,
            activity,
            track,
            started: None,
        };
        if starts_now {
            slice.starting(None);
        }
        Some(Box::new(slice))
    }
}

struct Slice {
    timeline: &'static Timeline,
    activity: Activity,
    track: Track,
    /// The lane, and when it was taken.
    started: Option<(u32, Duration)>,
}

impl Slice {
    fn event(&self, lane: u32, phase: Phase) -> Event<'_> {
        Event {
            phase,
            pid: process_id(self.timeline.device),
            tid: lane,
            label: Label::of(&self.activity),
        }
    }
}

impl Watch for Slice {
    fn starting(&mut self, launch: Option<&Launch>) {
        let lane = self.timeline.occupy_lane(self.track);
        let now = activity::now(self.timeline.device);
        self.started = Some((lane, now));
        // The kernel that faults or hangs is the one that the reader will look for.
        if launch.is_some() {
            let ts = Microseconds(now);
            let event = self.event(lane, Phase::Begun { ts });
            self.timeline.file.lock().add_provisional(lane, &event);
        }
    }

    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        let Some((lane, started)) = self.started else {
            return;
        };
        let span = activity::span(self.timeline.device, started, outcome);
        let [ts, dur] = [span.start, span.end - span.start].map(Microseconds);
        let event = self.event(lane, Phase::Complete { dur, ts });
        let mut file = self.timeline.file.lock();
        file.withdraw(lane);
        file.add(&event);
    }
}

impl Drop for Slice {
    fn drop(&mut self) {
        if let Some((lane, _)) = self.started {
            self.timeline.vacate_lane(self.track, lane);
        }
    }
}
