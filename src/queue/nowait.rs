//! `target nowait` regions, on one stream for each device.
//!
//! gfortran drops the `depend` clauses of a combined target construct, so libgomp starts such a
//! region at once. A region therefore keeps its place among the others, unless it is known to come
//! from C or C++.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use gcn_runtime::DeviceAddress;
use parking_lot::Mutex;

use super::construct::{self, InRegion};
use super::raw_pointers::RawPointers;
use super::step::{QueuedLaunch, Step};
use super::stream::Stream;
use super::unfreed::UnfreedBlocks;
use crate::complain;
use crate::device::{Device, NEGLIGIBLE, PerDevice, Region};
use crate::error::Result;
use crate::libgomp::TargetTask;
use crate::process::exit;
use crate::region::RegionLaunch;

/// A region may itself be waiting for the later work that waits for it, so that wait has a limit.
const ORDER_LIMIT: Duration = Duration::from_secs(5);
/// A reverse offload needs the lock that libgomp holds while it finalises a device.
const REVERSE_OFFLOAD_LIMIT: Duration = Duration::from_millis(500);

static REGIONS: PerDevice<Regions> = PerDevice::new();

#[derive(Default)]
struct Regions {
    /// Made for the first region, and never closed.
    stream: OnceLock<Stream>,
    /// The stream's count at which its last ordered region is complete.
    last_ordered: AtomicU64,
    /// The same for each thread. Only tasks of one thread can depend on each other unannounced.
    last_ordered_by: Mutex<BTreeMap<usize, u64>>,
    /// A wait for the regions up to this count has run out, and is not made again.
    overtaken: AtomicU64,
    unfreed: UnfreedBlocks,
}

impl Regions {
    fn stream(&self) -> Result<&Stream> {
        if let Some(stream) = self.stream.get() {
            return Ok(stream);
        }
        if let Err(spare) = self.stream.set(Stream::new()?) {
            spare.close();
        }
        Ok(self.stream.wait())
    }
}

/// libgomp's device lock must be free.
pub fn submit(region: &Region, launch: RegionLaunch, task: TargetTask) -> Result<()> {
    let overlaps = region.overlaps();
    let (device, regions) = (region.device, REGIONS.of(region.device));
    let stream = regions.stream()?;
    let block = construct::note_launch();
    let held = block.map_or(0, |block| block.size);
    stream.make_room_on(device, held);
    if let Some(block) = block.filter(|block| block.size > NEGLIGIBLE) {
        regions.unfreed.add(device.gpu(), block);
    }
    let count = stream.push(Step::Launch(Box::new(QueuedLaunch {
        ticket: device.queued().launch_ticket(launch.launch(), held),
        launch: launch.queued(),
        overlaps,
        task: Some(task),
        construct: None,
        _raw_pointers: RawPointers::default(),
    })));
    if !overlaps {
        let mut by_thread = regions.last_ordered_by.lock();
        if regions.last_ordered.fetch_max(count, Relaxed) <= stream.progress().completed() {
            by_thread.clear();
        }
        by_thread.insert(construct::thread_key(), count);
    }
    Ok(())
}

/// Waits for this thread's ordered regions, on which the region or `target update` that it is
/// about to make may depend.
pub fn await_ordered(device: &Device) {
    if construct::in_region() == InRegion::No {
        REGIONS.of(device).await_ordered(|regions| {
            regions
                .last_ordered_by
                .lock()
                .remove(&construct::thread_key())
        });
    }
}

/// As [`await_ordered`], before a copy to `target`.
///
/// Mapping a region can rewrite data that earlier ones are using. For a Fortran pointer, libgomp
/// even stores the host's address for a moment. And any thread may map a deferred region.
pub fn await_ordered_before_upload(device: &Device, target: DeviceAddress) {
    if construct::in_region() != InRegion::No && construct::filled_by(target).is_none() {
        REGIONS
            .of(device)
            .await_ordered(|regions| Some(regions.last_ordered.load(Relaxed)));
    } else {
        await_ordered(device);
    }
}

impl Regions {
    /// `last` gives the stream's count at which the regions in question are complete.
    fn await_ordered(&self, last: impl FnOnce(&Self) -> Option<u64>) {
        let Some(stream) = self.stream.get() else {
            return;
        };
        let settled = stream
            .progress()
            .completed()
            .max(self.overtaken.load(Relaxed));
        if self.last_ordered.load(Relaxed) <= settled {
            return;
        }
        if let Some(count) = last(self).filter(|&count| count > settled)
            && !stream.drain_to(count, || Some(ORDER_LIMIT))
        {
            self.overtaken.fetch_max(count, Relaxed);
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                complain(format_args!(
                    "a nowait region is still running after {} s, so later work goes ahead of it; \
                 gfortran drops the depend clauses of a combined target construct, so if that \
                 work depends on it, put them on a target directive of their own; \
                 GCN_NOWAIT=concurrent says that no construct needs this care",
                    ORDER_LIMIT.as_secs()
                ))
            });
        }
    }
}

/// Lets the regions that were submitted finish.
pub fn finish(device: &Device) {
    let limit = || match device.queued().may_call_host() {
        true => Some(
            exit::drain_limit()
                .unwrap_or(Duration::MAX)
                .min(REVERSE_OFFLOAD_LIMIT),
        ),
        false => exit::drain_limit(),
    };
    if let Some(stream) = REGIONS.of(device).stream.get() {
        stream.drain(limit);
    }
}
