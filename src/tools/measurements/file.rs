//! One device's measurements, which are saved often so that a job that is killed has them too.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use gcn_profile::Measurements;
use parking_lot::{Condvar, Mutex};

use crate::{complain, settings};

const INTERVAL: Duration = Duration::from_millis(100);
/// Large measurements are saved less often, so that this takes at most one part in so many.
const TIME_SHARE: u32 = 50;

pub struct MeasurementsFile {
    path: PathBuf,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    measurements: Measurements,
    is_unsaved: bool,
    has_failed: bool,
}

impl MeasurementsFile {
    pub fn new(directory: &Path, ordinal: usize) -> Arc<Self> {
        // A process keeps its id across `exec`, and other nodes have the same ids.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let name = format!("{}-{}-{ordinal}.json", std::process::id(), now.as_nanos());
        let file = Arc::new(Self {
            path: directory.join(name),
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        file.state.lock().measurements.rank = settings::get().rank;
        let shared = Arc::clone(&file);
        if let Err(error) = gcn_runtime::thread::spawn(c"gcn-profile", move || shared.keep_saved())
        {
            complain(format_args!(
                "the profile will be saved only at exit: {error}"
            ));
        }
        file
    }

    pub fn update(&self, change: impl FnOnce(&mut Measurements)) {
        let mut state = self.state.lock();
        change(&mut state.measurements);
        state.is_unsaved = true;
        self.changed.notify_one();
    }

    pub fn save_as(&self, is_partial: bool) {
        let mut state = self.state.lock();
        state.measurements.is_partial = is_partial;
        self.save(&mut state);
    }

    fn keep_saved(&self) {
        loop {
            let mut state = self.state.lock();
            self.changed.wait_while(&mut state, |it| !it.is_unsaved);
            let start = Instant::now();
            self.save(&mut state);
            drop(state);
            std::thread::sleep(INTERVAL.max(start.elapsed() * TIME_SHARE));
        }
    }

    fn save(&self, state: &mut State) {
        state.is_unsaved = false;
        let write = || -> io::Result<()> {
            let new = self.path.with_extension("new");
            fs::write(&new, serde_json::to_vec(&state.measurements)?)?;
            fs::rename(new, &self.path)
        };
        if let Err(error) = gcn_runtime::stdio::sparing_closed(write)
            && !std::mem::replace(&mut state.has_failed, true)
        {
            let path = self.path.display();
            complain(format_args!(
                "cannot save the profile as {path}: {error}; on several nodes, put `gcn-offload \
                 profile` after mpirun or srun"
            ));
        }
    }
}
