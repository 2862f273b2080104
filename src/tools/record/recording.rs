//! The process's one recording: what is to go into it, and its writer.

use std::collections::BTreeMap;
use std::path::{self, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use gcn_recording::Writer;
use gcn_runtime::{Kernel, KernelName, stdio};
use parking_lot::Mutex;

use crate::complain;
use crate::settings::{self, RecordSettings};

const WRITER: &str = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error(transparent)]
    Write(#[from] gcn_recording::Error),
    #[error(transparent)]
    Read(#[from] gcn_runtime::Error),
}

pub struct ActiveRecording {
    directory: PathBuf,
    pub settings: &'static RecordSettings,
    counts: Mutex<BTreeMap<KernelName, Count>>,
    /// Nothing has been chosen, and the user has not been told so.
    is_unused: AtomicBool,
    has_failed: AtomicBool,
    /// Made for the first chosen launch, so that a job's other programs leave the directory free.
    writer: Mutex<Option<Writer>>,
}

/// One kernel's launches so far, on any device.
struct Count {
    launches: u64,
    matches_pattern: bool,
}

impl ActiveRecording {
    /// `None` unless the user asks for a recording, and it can be made.
    pub fn if_wanted() -> Option<Self> {
        let settings = settings::get().record.as_ref()?;
        let directory = &settings.directory;
        // The user should hear of this now, not when the launch comes in ten hours.
        Writer::check_vacant(directory)
            .inspect_err(|error| complain(format_args!("not recording: {error}")))
            .ok()?;
        Some(Self {
            // The program may change its working directory.
            directory: path::absolute(directory).unwrap_or_else(|_| directory.clone()),
            settings,
            counts: Mutex::default(),
            is_unused: AtomicBool::new(true),
            has_failed: AtomicBool::new(false),
            writer: Mutex::default(),
        })
    }

    /// Counts a launch, and gives its number among the kernel's if it is to be recorded.
    pub fn choose(&self, kernel: &Kernel) -> Option<u64> {
        let name = kernel.name();
        let mut counts = self.counts.lock();
        let count = counts.entry(name.clone()).or_insert_with(|| Count {
            launches: 0,
            matches_pattern: self.settings.kernels.iter().all(|it| it.matches(name)),
        });
        count.launches += 1;
        let occurrence = count.launches;
        let is_chosen = count.matches_pattern && self.settings.launches.contains(occurrence);
        self.is_unused.fetch_and(!is_chosen, Relaxed);
        (is_chosen && !self.has_failed.load(Relaxed)).then_some(occurrence)
    }

    /// Does `work` on the recording. The first failure ends the recording, but not the program.
    pub fn write<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T, SaveError>) -> Option<T> {
        let mut slot = self.writer.lock();
        if self.has_failed.load(Relaxed) {
            return None;
        }
        let attempt = || match &mut *slot {
            Some(writer) => work(writer),
            None => {
                let writer = stdio::sparing_closed(|| Writer::create(&self.directory, WRITER));
                work(slot.insert(writer?))
            }
        };
        let result = attempt().inspect_err(|error| {
            self.has_failed.store(true, Relaxed);
            complain(format_args!(
                "recording has stopped, and the program goes on: {error}"
            ));
        });
        result.ok()
    }

    /// Whether [`Self::write`] is free within `limit`.
    pub fn is_responsive(&self, limit: Duration) -> bool {
        self.writer.try_lock_for(limit).is_some()
    }

    /// If kernels ran but none was chosen, says what there was to choose from.
    pub fn explain_if_unused(&self) {
        const MOST_NAMED: usize = 20;
        let counts = self.counts.lock();
        if counts.is_empty() || !self.is_unused.swap(false, Relaxed) {
            return;
        }
        let mut kernels: Vec<_> = counts
            .iter()
            .map(|(name, count)| format!("\n  {name}: {}", count.launches))
            .collect();
        kernels.sort();
        if kernels.len() > MOST_NAMED {
            kernels.splice(MOST_NAMED.., ["\n  ...".to_owned()]);
        }
        let pattern = self.settings.kernels.as_ref().map(ToString::to_string);
        complain(format_args!(
            "nothing was recorded: there was no launch {} of kernel {}; the kernels and their \
             numbers of launches were:{}",
            self.settings.launches,
            pattern.as_deref().unwrap_or("*"),
            kernels.concat()
        ));
    }
}
