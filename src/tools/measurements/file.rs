//! One device's measurements, which are saved now and then so that a job that is killed has some.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use gcn_profile::Measurements;

use crate::{complain, settings};

const INTERVAL: Duration = Duration::from_secs(1);
/// Large measurements are saved less often, so that this takes at most one part in so many.
const TIME_SHARE: u32 = 20;

pub struct MeasurementsFile {
    measurements: Measurements,
    path: PathBuf,
    due: Instant,
    has_failed: bool,
}

impl MeasurementsFile {
    pub fn new(directory: &Path, ordinal: usize) -> Self {
        // A process keeps its id across `exec`, and other nodes have the same ids.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let name = format!("{}-{}-{ordinal}.json", std::process::id(), now.as_nanos());
        Self {
            measurements: Measurements {
                rank: settings::get().rank,
                ..Measurements::default()
            },
            path: directory.join(name),
            due: Instant::now(),
            has_failed: false,
        }
    }

    pub fn update(&mut self, change: impl FnOnce(&mut Measurements)) {
        change(&mut self.measurements);
        if Instant::now() >= self.due {
            self.save();
        }
    }

    pub fn save_partial(&mut self) {
        self.measurements.is_partial = true;
        self.save();
    }

    pub fn save_whole(&mut self) {
        self.measurements.is_partial = false;
        self.save();
    }

    fn save(&mut self) {
        let start = Instant::now();
        let write = || -> io::Result<()> {
            let new = self.path.with_extension("new");
            fs::write(&new, serde_json::to_vec(&self.measurements)?)?;
            fs::rename(new, &self.path)
        };
        if let Err(error) = gcn_runtime::stdio::sparing_closed(write)
            && !std::mem::replace(&mut self.has_failed, true)
        {
            let path = self.path.display();
            complain(format_args!(
                "cannot save the profile as {path}: {error}; on several nodes, put `gcn-offload \
                 profile` after mpirun or srun"
            ));
        }
        self.due = start + INTERVAL.max(start.elapsed() * TIME_SHARE);
    }
}
