//! How to wait for the device: promptly at first, then cheaply.

use std::time::{Duration, Instant};

use hsa::Signal;

const SPIN: Duration = Duration::from_micros(20);
const YIELD: Duration = Duration::from_micros(100);
/// Waking can take 200 µs, which is a twentieth of this.
const YIELD_WHEN_EAGER: Duration = Duration::from_millis(4);
const YIELD_AFTER_OUTPUT: Duration = Duration::from_micros(500);
const LONGEST_SLEEP_MILLIS: u32 = 16;
const LONGEST_NAP: Duration = Duration::from_millis(2);
/// ROCr spins for 200 µs, sleeps for whole milliseconds, and spins through any remainder. Adding
/// just over that first spin to a timeout leaves no remainder.
const RUNTIME_SPIN: Duration = Duration::from_micros(230);

/// Paces a loop that polls kernels.
///
/// A kernel's end wakes us at once, but its console raises no interrupt. So we sleep for a share
/// of the time that it has been quiet.
pub struct Backoff {
    quiet_since: Option<Instant>,
    eager_for: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self {
            quiet_since: None,
            eager_for: YIELD,
        }
    }
}

impl Backoff {
    /// For a wait that leaves the device idle once it is over.
    pub fn eager() -> Self {
        Self {
            quiet_since: None,
            eager_for: YIELD_WHEN_EAGER,
        }
    }

    /// A kernel that has just used its console is likely to use it again, and may wait for us.
    pub fn saw_output(&mut self) {
        (self.quiet_since, self.eager_for) = (None, self.eager_for.max(YIELD_AFTER_OUTPUT));
    }

    /// Pauses briefly if it is too soon to sleep, and returns true if it did.
    pub fn spin(&mut self) -> bool {
        let quiet = self.quiet_since.get_or_insert_with(Instant::now).elapsed();
        if quiet < SPIN {
            std::hint::spin_loop();
        } else if quiet < self.eager_for {
            std::thread::yield_now();
        }
        quiet < self.eager_for
    }

    /// Sleeps until `signal` completes, or it is time to look at its kernel's console.
    pub(super) fn sleep(&self, signal: &Signal) {
        let millis = u32::try_from(self.quiet().as_millis() / 4).unwrap_or(u32::MAX);
        let millis = millis.clamp(1, LONGEST_SLEEP_MILLIS);
        signal.wait_for(Duration::from_millis(millis.into()) + RUNTIME_SPIN);
    }

    /// How long to sleep for a caller that no kernel's end will wake.
    pub fn nap(&self) -> Duration {
        (self.quiet() / 32).min(LONGEST_NAP)
    }

    fn quiet(&self) -> Duration {
        self.quiet_since
            .map_or(Duration::ZERO, |since| since.elapsed())
    }
}
