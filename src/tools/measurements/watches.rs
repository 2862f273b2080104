//! Times each kind of operation, and adds it to the measurements when it has ended.

use std::sync::Arc;

use gcn_profile::{Cost, Direction, Item, Kernel};
use gcn_runtime::Launch;

use super::contents::{LastCopy, Sides};
use super::packing::Packing;
use super::{Measurer, copies_of};
use crate::mapping::Call;
use crate::observe::{Outcome, Track, Watch};
use crate::tools::activity::{Stopwatch, untimed};

pub enum Work {
    Kernel(Kernel),
    Allocation(Arc<Packing>, usize),
    /// By its number there.
    PackedUpload(Arc<Packing>, usize),
    Copy(Copy),
}

pub struct Copy {
    pub item: Item,
    pub direction: Direction,
    pub size: usize,
    /// Set if its contents are to be compared.
    pub compared: Option<(Sides, Arc<Call>)>,
}

pub struct Timing {
    measurer: &'static Measurer,
    work: Work,
    last: Option<LastCopy>,
    stopwatch: Stopwatch,
}

impl Timing {
    pub fn new(measurer: &'static Measurer, work: Work, track: Track) -> Self {
        let mut timing = Self {
            measurer,
            work,
            last: None,
            stopwatch: Stopwatch::start(),
        };
        if track == Track::Caller {
            timing.starting(None);
        }
        timing
    }
}

impl Watch for Timing {
    fn starting(&mut self, _: Option<&Launch>) {
        let (contents, gpu) = (&self.measurer.contents, self.measurer.device.gpu());
        if let Work::Copy(copy) = &self.work
            && let Some((sides, ref call)) = copy.compared
        {
            self.last = untimed(|| match copy.direction {
                Direction::ToDevice => contents.before_upload(gpu, sides, call),
                _ => contents.before_download(sides),
            });
        }
        self.stopwatch = Stopwatch::start();
    }

    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        let time = self.stopwatch.read(outcome);
        let Self {
            measurer,
            work,
            last,
            ..
        } = *self;
        let cost = |bytes| Cost {
            count: 1,
            bytes,
            seconds: time.as_secs_f64(),
        };
        untimed(|| match work {
            Work::Kernel(kernel) => measurer.update(|all| all.kernels.add(kernel, cost(0))),
            Work::Allocation(packing, size) => packing.add_allocation(size, time),
            Work::PackedUpload(packing, number) => packing.end_upload(number, time),
            Work::Copy(copy) => {
                let (contents, gpu) = (&measurer.contents, measurer.device.gpu());
                let effect = copy.compared.map(|(sides, call)| match copy.direction {
                    Direction::ToDevice => contents.after_upload(gpu, (sides, &call), last),
                    _ => contents.after_download((sides, &call), last),
                });
                let copies = copies_of(cost(copy.size), effect);
                measurer.update(|all| all.copies.add((copy.item, copy.direction), copies));
            }
        });
    }
}
