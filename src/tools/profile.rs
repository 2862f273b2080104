//! The summary that `GCN_PROFILE` prints at exit.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Once;
use std::time::Duration;

use gcn_runtime::{Bytes, Geometry, KernelName, LINE_HINT, Launch};
use parking_lot::Mutex;

use super::activity::{Activity, Route, Stopwatch};
use crate::complain;
use crate::device::{self, Device};
use crate::observe::{Lifecycle, Observer, Operation, Outcome, Watch};
use crate::process::exit;
use crate::settings;

pub struct Profile {
    device: &'static Device,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    totals: Totals,
    is_initialized: bool,
    is_exiting: bool,
}

#[derive(Default)]
struct Totals {
    kernels: BTreeMap<KernelName, KernelTotals>,
    transfers: BTreeMap<Route, TransferTotals>,
    /// The bytes that the program has allocated, and the most that it had.
    data: usize,
    peak_data: usize,
}

#[derive(Default)]
struct KernelTotals {
    calls: u64,
    time: Duration,
    teams: Spread,
    threads: Spread,
}

#[derive(Default)]
struct TransferTotals {
    calls: u64,
    bytes: usize,
    time: Duration,
}

/// The least and the greatest value that was seen.
#[derive(Default)]
struct Spread(Option<(u32, u32)>);

impl Spread {
    fn add(&mut self, value: u32) {
        let (least, greatest) = self.0.unwrap_or((value, value));
        self.0 = Some((least.min(value), greatest.max(value)));
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.unwrap_or_default() {
            (least, greatest) if least == greatest => least.fmt(f),
            (least, greatest) => f.pad(&format!("{least}-{greatest}")),
        }
    }
}

impl Profile {
    pub fn if_wanted(device: &'static Device) -> Option<Self> {
        static EXIT_HANDLER: Once = Once::new();
        settings::get().profile.then(|| {
            EXIT_HANDLER.call_once(|| exit::at_exit(Self::exiting));
            let state = Mutex::default();
            Self { device, state }
        })
    }

    /// A device that is in use may have work queued, so its summary waits until it is finalised.
    fn exiting() {
        for profile in device::all_observers::<Self>() {
            let mut state = profile.state.lock();
            state.is_exiting = true;
            if !state.is_initialized {
                profile.print(&state.totals);
            }
        }
    }

    fn print(&self, totals: &Totals) {
        let device = self.device;
        let rank = settings::get()
            .rank
            .map_or_else(String::new, |rank| format!(" in rank {rank}"));
        let hint = match totals.kernels.keys().any(KernelName::lacks_line) {
            true => format!("\n  {LINE_HINT}"),
            false => String::new(),
        };
        let (peak, traffic) = (device.gpu().memory_usage().peak, device.gpu().traffic());
        complain(format_args!(
            "profile of device {} ({}){rank}\n{totals}  moved by the plugin: {} bytes in {} \
             transfers, after merging and with its own\n  peak device memory: {peak} bytes ({}), \
             with stacks and heap; program data: {} bytes{hint}",
            device.number(),
            device.gpu().info().processor,
            traffic.bytes(),
            traffic.transfers(),
            Bytes(peak),
            totals.peak_data,
        ));
    }
}

impl Observer for Profile {
    fn notice(&self, event: Lifecycle<'_>) {
        let mut state = self.state.lock();
        match event {
            Lifecycle::Initialized => state.is_initialized = true,
            Lifecycle::Finalized => state.is_initialized = false,
            Lifecycle::Failed(_) => (state.is_initialized, state.is_exiting) = (false, true),
            Lifecycle::Loaded(_) | Lifecycle::Unloaded(_) => return,
        }
        if state.is_exiting && !state.is_initialized {
            self.print(&state.totals);
        }
    }

    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let (profile, device) = (self, self.device);
        match *operation {
            Operation::Allocate { size } => Some(Box::new(Allocation { profile, size })),
            Operation::Free { address } => {
                let size = device.gpu().live_block_at(address)?.size;
                let totals = &mut self.state.lock().totals;
                totals.data = totals.data.saturating_sub(size);
                None
            }
            _ => Some(Box::new(Timing {
                profile,
                activity: Activity::of(device, operation)?.0,
                stopwatch: Stopwatch::start(),
            })),
        }
    }
}

struct Allocation {
    profile: &'static Profile,
    size: usize,
}

impl Watch for Allocation {
    fn end(self: Box<Self>, _: &Outcome<'_>) {
        let totals = &mut self.profile.state.lock().totals;
        totals.data += self.size;
        totals.peak_data = totals.peak_data.max(totals.data);
    }
}

struct Timing {
    profile: &'static Profile,
    activity: Activity,
    stopwatch: Stopwatch,
}

impl Watch for Timing {
    fn starting(&mut self, _: Option<&Launch>) {
        self.stopwatch = Stopwatch::start();
    }

    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        let time = self.stopwatch.read(outcome);
        self.profile.state.lock().totals.add(self.activity, time);
    }
}

impl Totals {
    fn add(&mut self, activity: Activity, time: Duration) {
        match activity {
            Activity::Kernel(name, Geometry { teams, threads }) => {
                let kernel = self.kernels.entry(name).or_default();
                kernel.calls += 1;
                kernel.time += time;
                kernel.teams.add(teams);
                kernel.threads.add(threads);
            }
            Activity::Transfer(route, size) => {
                let transfer = self.transfers.entry(route).or_default();
                transfer.calls += 1;
                transfer.bytes += size;
                transfer.time += time;
            }
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        let mut kernels = Vec::from_iter(&self.kernels);
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.time));
        let width = kernels
            .iter()
            .map(|(name, _)| name.label().chars().count())
            .fold(22, usize::max)
            .min(60);

        writeln!(
            f,
            "  {:width$}     calls     total ms      mean ms     teams  threads   share",
            "kernel"
        )?;
        let all: Duration = kernels.iter().map(|(_, kernel)| kernel.time).sum();
        for (name, kernel) in kernels {
            let KernelTotals {
                calls,
                time,
                teams,
                threads,
            } = kernel;
            let total = milliseconds(*time);
            let mean = total / *calls as f64;
            let share = 100.0 * time.div_duration_f64(all.max(Duration::from_nanos(1)));
            writeln!(
                f,
                "  {name:width$} {calls:9} {total:12.3} {mean:12.3} {teams:>9} {threads:>8} {share:6.1}%"
            )?;
        }
        writeln!(f, "  {:width$}     calls     total ms        bytes", "copy")?;
        for (route, TransferTotals { calls, bytes, time }) in &self.transfers {
            let (route, total) = (route.to_string(), milliseconds(*time));
            writeln!(f, "  {route:width$} {calls:9} {total:12.3} {bytes:12}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_costliest_kernel_comes_first_with_its_mean_and_spread() {
        let mut totals = Totals::default();
        for (name, teams, milliseconds) in [("a", 1, 3), ("b", 8, 1), ("b", 2, 4)] {
            let kernel = Activity::Kernel(
                KernelName::from_symbol(name),
                Geometry { teams, threads: 16 },
            );
            totals.add(kernel, Duration::from_millis(milliseconds));
        }
        totals.add(
            Activity::Transfer(Route::ToHost, 64),
            Duration::from_micros(5),
        );
        let text = totals.to_string();
        let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        let lines: Vec<_> = text.lines().map(words).collect();
        assert_eq!(
            lines[1..3],
            ["b 2 5.000 2.500 2-8 16 62.5%", "a 1 3.000 3.000 1 16 37.5%"]
        );
        assert_eq!(lines[4], "device to host 1 0.005 64");
    }
}
