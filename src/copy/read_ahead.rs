//! Makes one transfer of a synchronous construct's small copies back.
//!
//! libgomp asks for them one by one, under its device lock. The first fetches all that the region
//! copied back last time. That serves the others, but only within the same call into libgomp.
//!
//! A copy engine can fetch them sooner, right behind the kernel. The lock is not held then, so those
//! bytes count only if nothing else has changed the device's memory by the time that it is.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gcn_runtime::{DeviceAddress, HostTarget};

use super::{LARGEST_MERGED, Transfer, is_worth_merging};
use crate::device::{Device, Region};
use crate::error::Result;
use crate::memory::FrameMark;
use crate::observe::{Outcome, Track};

/// From a construct's function to us. It takes more where that function first runs other tasks,
/// between which the device lock is free.
const CALLS_TO_UNMAP: usize = 3;

/// For each region, the part of its block that its small copies read. Regions may share an entry,
/// which costs only time.
static PREDICTIONS: [Prediction; 509] =
    [const { Prediction([const { AtomicUsize::new(0) }; 2]) }; 509];

struct Prediction([AtomicUsize; 2]);

impl Prediction {
    fn get(&self) -> Range<usize> {
        self.0[0].load(Relaxed)..self.0[1].load(Relaxed)
    }

    fn set(&self, offsets: Range<usize>) {
        self.0[0].store(offsets.start, Relaxed);
        self.0[1].store(offsets.end, Relaxed);
    }
}

/// The construct whose kernel this thread has just run.
pub struct CopyBack {
    prediction: &'static Prediction,
    /// The addresses that the prediction gave before the launch.
    expected: Range<usize>,
    /// Their bytes, if those came with the kernel's end.
    early: Option<Vec<u8>>,
    /// The device's count of changes, if that kernel has made the only one since.
    changes: u64,
    /// The address of libgomp's function for the construct.
    entry: usize,
    block: Range<usize>,
    /// What has been asked for so far, leaving out copies that are large or lie apart.
    asked: Option<Range<usize>>,
    fetched: Option<Fetched>,
}

struct Fetched {
    range: Range<usize>,
    bytes: Vec<u8>,
    call: FrameMark,
    /// Where the stack was.
    depth: usize,
    changes: u64,
}

thread_local! {
    /// The block's free normally drops it, and a destructor could run before exit handlers do.
    static LAST: RefCell<ManuallyDrop<Option<CopyBack>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

fn exchange(new: Option<CopyBack>) -> Option<CopyBack> {
    LAST.with_borrow_mut(|last| std::mem::replace(&mut **last, new))
}

/// To be called for each launch and each free.
pub fn forget() {
    LAST.with_borrow_mut(|last| **last = None);
}

/// Copies to the host. `depth` is the address of a variable in the frame that libgomp called.
pub fn download(
    device: &'static Device,
    to: HostTarget<'_>,
    from: DeviceAddress,
    depth: usize,
) -> Result<()> {
    let transfer = Transfer::FromDevice { to, from };
    let range = from.0..from.0.saturating_add(to.size());
    let Some(mut last) = exchange(None) else {
        return transfer.run(device);
    };
    let observation = transfer.announce(device, Track::Caller);
    if covers(&last.block, &range) && last.note(&range) {
        last.fetch(device, &range, depth)?;
    }
    let is_valid = |it: &&Fetched| {
        it.depth == depth && it.changes == device.gpu().changes() && !it.call.has_gone()
    };
    let fetched = last.fetched.as_ref().filter(is_valid);
    match fetched.filter(|it| covers(&it.range, &range)) {
        Some(Fetched {
            range: all, bytes, ..
        }) => {
            let part = &bytes[range.start - all.start..range.end - all.start];
            device.gpu().deliver(to, part)?;
        }
        None => transfer.execute(device.gpu())?,
    }
    exchange(Some(last));
    observation.end(&Outcome::Done);
    Ok(())
}

fn covers(whole: &Range<usize>, part: &Range<usize>) -> bool {
    whole.start <= part.start && part.end <= whole.end
}

impl CopyBack {
    /// To be called before the launch. `entry` is libgomp's function for the construct.
    pub fn new(region: &Region, entry: usize, block: Range<usize>) -> Self {
        let prediction = &PREDICTIONS[std::ptr::from_ref(region).addr() % PREDICTIONS.len()];
        let offsets = prediction.get();
        let expected = block.start + offsets.start..(block.start + offsets.end).min(block.end);
        let is_sound = (1..=LARGEST_MERGED).contains(&expected.len());
        // It is learnt anew, so that a region which has stopped copying stops fetching.
        prediction.set(0..0);
        Self {
            prediction,
            expected: if is_sound { expected } else { 0..0 },
            early: None,
            changes: region.device.gpu().changes() + 1,
            entry,
            block,
            asked: None,
            fetched: None,
        }
    }

    pub fn expected(&self) -> Range<usize> {
        self.expected.clone()
    }

    /// To be called after the launch, with the expected bytes if they have come.
    pub fn await_copies(self, early: Option<Vec<u8>>) {
        exchange(Some(Self { early, ..self }));
    }

    /// Learns from a copy, and returns whether it is the first that could be merged with others.
    fn note(&mut self, range: &Range<usize>) -> bool {
        let is_first = self.asked.is_none();
        let asked = self.asked.as_ref().unwrap_or(range);
        if !is_worth_merging(asked, range) {
            return false;
        }
        let asked = asked.start.min(range.start)..asked.end.max(range.end);
        let start = self.block.start;
        self.prediction.set(asked.start - start..asked.end - start);
        self.asked = Some(asked);
        is_first
    }

    fn fetch(&mut self, device: &Device, first: &Range<usize>, depth: usize) -> Result<()> {
        let (gpu, range) = (device.gpu(), self.expected());
        let early = self.early.take().filter(|_| gpu.changes() == self.changes);
        if !covers(&range, first) || range == *first && early.is_none() {
            return Ok(());
        }
        let Some(call) = FrameMark::of_calls_from(self.entry, depth, CALLS_TO_UNMAP) else {
            return Ok(());
        };
        let mut bytes = early.unwrap_or_default();
        if bytes.is_empty() {
            bytes.resize(range.len(), 0);
            gpu.download(&mut bytes[..], DeviceAddress(range.start))?;
        }
        self.fetched = Some(Fetched {
            range,
            bytes,
            call,
            depth,
            changes: gpu.changes(),
        });
        Ok(())
    }
}
