//! OpenACC's `async` queues.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use gcn_runtime::DeviceAddress;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::backlog;
use super::construct::{self, ConstructBlock};
use super::download::Download;
use super::raw_pointers::{self, RawPointers, UploadedWords};
use super::step::{Direction, OwnBlock, QueuedCopy, QueuedLaunch, Step, Within};
use super::stream::Stream;
use super::upload::{Upload, Writers};
use crate::copy::Transfer;
use crate::device::Device;
use crate::error::Result;
use crate::libgomp::Callback;
use crate::memory::{self, HostBytes};
use crate::observe::{Observation, Order, Track};
use crate::region::RegionLaunch;

/// Up to this size, any source is read when its copy is queued.
const LARGEST_SMALL_SOURCE: usize = 4096;
/// libgomp passes `firstprivate` data as it does `copyin` data. So a compute construct's sources
/// are read at once up to this size, and beyond it if a copy would fit a thread's stack.
const LARGEST_PRIVATE: usize = 1 << 20;

pub struct AccQueue {
    pub stream: Stream,
    device: &'static Device,
    serial: u32,
    /// For each thread that has used the queue.
    unclaimed: Mutex<BTreeMap<usize, Unclaimed>>,
    /// The last upload into a new block from a small source off the stack.
    last_small: Mutex<Weak<Upload>>,
}

/// Uploads into a new block, which a launch may yet show to be of private data.
struct Unclaimed {
    block: ConstructBlock,
    uploads: VecDeque<Arc<Upload>>,
    /// Kept under XNACK only.
    words: UploadedWords,
}

impl AccQueue {
    pub fn new(device: &'static Device) -> Result<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        Ok(Self {
            stream: Stream::new()?,
            device,
            serial: MADE.fetch_add(1, Relaxed),
            unclaimed: Mutex::default(),
            last_small: Mutex::default(),
        })
    }

    pub fn track(&self) -> Track {
        Track::Queue(self.serial)
    }

    /// Says that the host has found this queue's work done.
    pub fn note_awaited(&self) {
        self.device.note_order(Order::Awaited(self.serial));
    }

    /// Whether it is idle.
    pub fn test(&self) -> bool {
        let is_idle = self.stream.is_idle();
        if is_idle {
            self.note_awaited();
        }
        is_idle
    }

    pub fn close(self) {
        self.stream.close();
        self.device.note_order(Order::Awaited(self.serial));
    }

    /// Makes later work wait for what `other` holds now.
    pub fn wait_for(&self, other: &Self) {
        let (waiter, queue) = (self.serial, other.serial);
        self.device.note_order(Order::Follows { waiter, queue });
        self.stream.wait_for(&other.stream);
    }

    /// `count` is the number of its variables, and `own` lies in its block, if it has one.
    /// libgomp's device lock must be free.
    pub fn launch(&self, launch: RegionLaunch, count: usize, own: DeviceAddress) {
        let block = construct::note_launch().filter(|block| block.contains(own));
        let start = launch.launch().arguments[0];
        let table = start..start + count * size_of::<usize>();
        let claimed = block.and_then(|block| self.claim(block));
        let (uploads, words) = claimed.map(|it| (it.uploads, it.words)).unwrap_or_default();
        let mut pointers = RawPointers::default();
        if self.device.reaches_all_memory() {
            self.await_raw_pointers();
            pointers = RawPointers::of(self.device, &launch, table.clone(), &words);
        }
        for upload in uploads {
            let range = upload.from.range();
            if range.len() <= LARGEST_PRIVATE.max(launch.launch().footprint().stack_per_thread) {
                // At this size, asking now costs less than comparing later.
                let writers = if self.device.reaches_all_memory() {
                    Writers::Any
                } else if memory::has_other_writers(upload.from) {
                    Writers::OfSharedMemory
                } else {
                    Writers::Known
                };
                self.stream.make_room(upload.snapshot_size());
                upload.take_snapshot(writers);
            }
        }
        let held = block.map_or(0, |block| block.size);
        self.stream.make_room_on(self.device, held);
        self.stream.push(Step::Launch(Box::new(QueuedLaunch {
            ticket: self.device.queued().launch_ticket(launch.launch(), held),
            launch: launch.queued(),
            overlaps: false,
            task: None,
            construct: block.map(|block| OwnBlock {
                block,
                uploads: construct::uploads(),
                table,
            }),
            _raw_pointers: pointers,
        })));
    }

    /// Lets earlier kernels finish their stores to the host, so that what a construct finds in its
    /// variables is what its turn would find.
    fn await_raw_pointers(&self) {
        self.stream.hold_back(raw_pointers::any_is_held);
    }

    /// Takes this thread's uploads into `block`.
    fn claim(&self, block: ConstructBlock) -> Option<Unclaimed> {
        let unclaimed = self.unclaimed.lock().remove(&construct::thread_key())?;
        (unclaimed.block == block).then_some(unclaimed)
    }

    fn unclaimed(&self, block: ConstructBlock) -> MappedMutexGuard<'_, Unclaimed> {
        let new = || Unclaimed {
            block,
            uploads: VecDeque::new(),
            words: UploadedWords::default(),
        };
        MutexGuard::map(self.unclaimed.lock(), |threads| {
            let unclaimed = threads.entry(construct::thread_key()).or_insert_with(new);
            if unclaimed.block != block {
                *unclaimed = new();
            }
            unclaimed
        })
    }

    fn note_unclaimed(&self, block: ConstructBlock, upload: Arc<Upload>) {
        let uploads = &mut self.unclaimed(block).uploads;
        while uploads.front().is_some_and(|old| old.is_sent()) {
            uploads.pop_front();
        }
        uploads.push_back(upload);
    }

    /// Whether a kernel may change `from` before its upload, which it can under XNACK. Of a
    /// construct's sources, which may be temporaries, that takes a pointer to say so.
    fn is_open_to_kernels(&self, to: DeviceAddress, from: HostBytes) -> bool {
        if !self.device.reaches_all_memory() {
            return false;
        }
        let Some(block) = construct::filled_by(to) else {
            return true;
        };
        self.await_raw_pointers();
        if from.range().len() <= LARGEST_SMALL_SOURCE {
            self.unclaimed(block).words.note(to, from);
        }
        raw_pointers::any_points_into(from.range())
    }

    pub fn upload(&self, to: DeviceAddress, from: HostBytes) {
        let observation = self.announce(&Transfer::ToDevice {
            to,
            from: from.as_source(),
        });
        let (block, is_on_stack) = (construct::note_upload(to), from.is_on_this_stack());
        let (upload, size) = (Arc::new(Upload::new(to, from, block)), from.range().len());
        let is_fleeting = is_on_stack || size <= LARGEST_SMALL_SOURCE;
        let writers = if self.is_open_to_kernels(to, from) {
            Writers::Any
        } else if is_on_stack {
            Writers::Known
        } else {
            Writers::OfSharedMemory
        };
        if is_fleeting && size <= backlog::LIMIT {
            self.stream.make_room(size);
            upload.take_snapshot(writers);
        }
        if let Some(block) = block.filter(|_| !is_fleeting) {
            self.note_unclaimed(block, Arc::clone(&upload));
        }
        if block.is_some() && writers == Writers::OfSharedMemory && is_fleeting {
            *self.last_small.lock() = Arc::downgrade(&upload);
        }
        self.push_copy(observation, Direction::Upload(Arc::clone(&upload)));
        if is_fleeting && size > backlog::LIMIT {
            // This waits for the copy itself, so only a stalled stream costs so large a snapshot.
            self.stream.make_room(size);
            upload.take_snapshot(writers);
        }
    }

    pub fn download(&self, to: HostBytes, from: DeviceAddress) {
        let observation = self.announce(&Transfer::FromDevice {
            to: to.as_target(),
            from,
        });
        self.push_copy(observation, Direction::Download(Download::new(to, from)));
    }

    pub fn copy(&self, to: DeviceAddress, from: DeviceAddress, size: usize) {
        let observation = self.announce(&Transfer::Within { to, from, size });
        self.push_copy(observation, Direction::Within(Within { to, from, size }));
    }

    pub fn call(&self, callback: Callback) {
        // libgomp follows a copy from a buffer of its own, such as a table, with that buffer's free.
        let upload = std::mem::take(&mut *self.last_small.lock()).upgrade();
        if let Some(upload) = upload.filter(|it| it.from.range().start == callback.argument()) {
            upload.note_private();
        }
        self.device.note_order(Order::Callback(self.serial));
        let ticket = self.device.queued().callback_ticket();
        self.stream.push(Step::Callback(callback, ticket));
    }

    fn announce(&self, transfer: &Transfer<'_>) -> Observation {
        let mut observation = transfer.announce(self.device, self.track());
        observation.tell(|watch| watch.queued());
        observation
    }

    fn push_copy(&self, observation: Observation, direction: Direction) {
        self.stream.push(Step::Copy(QueuedCopy {
            device: self.device,
            observation,
            direction,
        }));
    }
}
