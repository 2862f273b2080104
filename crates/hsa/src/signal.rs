//! Completion signals.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use hsa_sys::*;

use crate::runtime::log_leak;
use crate::{Agent, Result, Runtime};

/// A signal used as a latch: one while work is pending, less once it is over.
pub struct Signal {
    runtime: Arc<Runtime>,
    pub(crate) raw: hsa_signal_t,
}

impl Signal {
    /// A signal that starts out complete.
    pub fn new(runtime: &Arc<Runtime>) -> Result<Self> {
        let mut raw = hsa_signal_t::default();
        // SAFETY: with no consumers listed, any agent may wait on it.
        unsafe { call!(runtime, hsa_signal_create(0, 0, ptr::null(), &raw mut raw)) }?;
        let runtime = Arc::clone(runtime);
        Ok(Self { runtime, raw })
    }

    /// Makes the signal pending. The silent store saves a system call.
    pub fn arm(&self) {
        // SAFETY: the signal is alive.
        unsafe { (self.runtime.api.hsa_signal_silent_store_relaxed)(self.raw, 1) }
    }

    /// Whether the work is over. If so, its writes are visible.
    pub fn is_complete(&self) -> bool {
        // SAFETY: the signal is alive.
        unsafe { (self.runtime.api.hsa_signal_load_scacquire)(self.raw) < 1 }
    }

    /// Waits for as long as it takes. Returns false if the work reported a failure.
    #[must_use]
    pub fn wait(&self) -> bool {
        loop {
            let value = self.wait_ticks(u64::MAX);
            if value < 1 {
                return value == 0;
            }
        }
    }

    fn wait_ticks(&self, ticks: u64) -> i64 {
        let wait = self.runtime.api.hsa_signal_wait_scacquire;
        // SAFETY: the signal is alive.
        unsafe {
            wait(
                self.raw,
                HSA_SIGNAL_CONDITION_LT,
                1,
                ticks,
                HSA_WAIT_STATE_BLOCKED,
            )
        }
    }

    /// Sleeps until the signal completes or about `limit` has passed. It may return early.
    ///
    /// There is no wait for several signals: in ROCr 6.4, `hsa_amd_signal_wait_any` overruns a heap
    /// buffer when any but the first one completes.
    pub fn wait_for(&self, limit: Duration) {
        self.wait_ticks(self.runtime.ticks(limit));
    }

    /// When the dispatch that completed this signal ran, on the clock of [`Runtime::now`]. Its
    /// queue must be recording times.
    pub fn dispatch_time(&self, agent: &Agent) -> Result<Range<Duration>> {
        // SAFETY: the signal is alive, and the result has the type asked for.
        let time = unsafe {
            query!(self.runtime, hsa_amd_profiling_get_dispatch_time(agent.raw, self.raw) -> hsa_amd_profiling_dispatch_time_t)
        }?;
        Ok(self.runtime.duration(time.start)..self.runtime.duration(time.end))
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // SAFETY: we alone own `raw`, and whoever starts work keeps its signal until it completes.
        log_leak(unsafe { call!(self.runtime, hsa_signal_destroy(self.raw)) });
    }
}
