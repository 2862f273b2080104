//! The line that `GCN_NOTIFY` prints for each launch and transfer, when that has ended.

use std::sync::Once;

use gcn_runtime::{LINE_HINT, Launch};

use super::activity::{Activity, Stopwatch};
use super::subject::Subject;
use crate::device::Device;
use crate::mapping::current;
use crate::observe::{Observer, Operation, Outcome, Track, Watch};
use crate::{complain, settings};

pub struct Notify {
    device: &'static Device,
}

impl Notify {
    pub fn if_wanted(device: &'static Device) -> Option<Self> {
        settings::get().notify.then_some(Self { device })
    }
}

impl Observer for Notify {
    fn begin(&self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        static HINT: Once = Once::new();
        let (activity, track) = Activity::of(self.device, operation)?;
        let what = match activity {
            Activity::Kernel(name, geometry) => {
                if name.lacks_line() {
                    HINT.call_once(|| complain(LINE_HINT));
                }
                format!("kernel {name}, {geometry}")
            }
            Activity::Transfer(route, size) => {
                let call = current::call();
                let subject = Subject::of(self.device, call.as_deref(), operation);
                let of = subject.map(|subject| format!(" of {subject}"));
                let by = call.map(|call| format!(", for {call}"));
                let [of, by] = [of, by].map(Option::unwrap_or_default);
                format!("{route}, {size} bytes{of}{by}")
            }
        };
        let rank = settings::get().rank.map(|rank| format!("rank {rank}, "));
        let (rank, number) = (rank.unwrap_or_default(), self.device.number());
        let how = match track {
            Track::Caller => "",
            Track::Nowait => ", nowait",
            Track::Queue(_) => ", async",
        };
        Some(Box::new(Line {
            text: format!("{rank}device {number}: {what}{how}"),
            stopwatch: Stopwatch::start(),
        }))
    }
}

struct Line {
    text: String,
    stopwatch: Stopwatch,
}

impl Watch for Line {
    fn starting(&mut self, _: Option<&Launch>) {
        self.stopwatch = Stopwatch::start();
    }

    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        let milliseconds = self.stopwatch.read(outcome).as_secs_f64() * 1e3;
        complain(format_args!("{}: {milliseconds:.3} ms", self.text));
    }
}
