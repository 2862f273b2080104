//! The threads on which a tool hears of `nowait` regions.
//!
//! libgomp works on such a region in bursts, on any thread of a team. Tools keep a stack of regions
//! for each thread, as LLVM's hidden helper threads let them. So each region gets a helper of ours,
//! which makes all its callbacks while the thread that has the news waits.

use std::cell::Cell;
use std::sync::{Arc, mpsc};
use std::{mem, ptr};

use parking_lot::Mutex;

use crate::process::worker;

/// Tools have room for only so many threads. Further regions nest in others.
const MOST_HELPERS: usize = 16;

type Job = Box<dyn FnOnce() + Send>;

/// The most recently chosen is last.
static HELPERS: Mutex<Vec<Arc<Helper>>> = Mutex::new(Vec::new());

thread_local!(static SELF: Cell<usize> = const { Cell::new(0) });

struct Helper {
    jobs: mpsc::Sender<Job>,
    /// How many regions have it, whether or not the tool has seen them begin.
    regions: Mutex<usize>,
    /// The regions that the tool has seen begin and not end. Only the helper's thread uses this.
    stack: Mutex<Vec<Open>>,
}

struct Open {
    id: u64,
    /// Reports its end, once that has come.
    end: Option<Job>,
}

/// One region's use of a helper.
pub struct Lease {
    helper: Arc<Helper>,
    id: u64,
}

impl Helper {
    fn start() -> Option<Arc<Self>> {
        let (jobs, inbox) = mpsc::channel::<Job>();
        let helper = Arc::new(Self {
            jobs,
            regions: Mutex::new(0),
            stack: Mutex::default(),
        });
        let address = Arc::as_ptr(&helper).addr();
        let thread = worker::spawn(c"gcn-ompt", move || {
            SELF.set(address);
            inbox.into_iter().for_each(|job| job());
            Ok(())
        });
        thread.ok().map(|_| helper)
    }

    /// Reports the ends that no open region lies above.
    fn unwind(&self) {
        let next = || self.stack.lock().pop_if(|open| open.end.is_some())?.end;
        while let Some(end) = next() {
            end();
            *self.regions.lock() -= 1;
        }
    }
}

impl Lease {
    /// For the region with this `id`. `None` if no thread can be started.
    pub fn new(id: u64) -> Option<Self> {
        let mut helpers = HELPERS.lock();
        let idle = helpers.iter().position(|it| *it.regions.lock() == 0);
        let chosen = match idle {
            Some(place) => Some(helpers.remove(place)),
            None if helpers.len() < MOST_HELPERS => Helper::start(),
            None => None,
        };
        // If all the others are left to empty, no stack grows beyond the regions that are in flight.
        helpers.extend(chosen);
        let helper = Arc::clone(helpers.last()?);
        *helper.regions.lock() += 1;
        Some(Self { helper, id })
    }

    /// Does `work` on the helper's thread, and waits for it.
    pub fn run(&self, work: impl FnOnce() + Send) {
        if SELF.get() == ptr::from_ref(&*self.helper).addr() {
            return work();
        }
        let (done, finished) = mpsc::channel::<()>();
        let job: Box<dyn FnOnce() + Send + '_> = Box::new(move || {
            work();
            drop(done);
        });
        // SAFETY: we do not return before `done` has been dropped, and with it all that the job
        // borrows: the helper either runs the job, or is gone and has dropped it.
        let job: Job = unsafe { mem::transmute(job) };
        if self.helper.jobs.send(job).is_ok() {
            _ = finished.recv();
        }
    }

    pub fn begin(&self, report: impl FnOnce() + Send) {
        self.run(|| {
            let (id, end) = (self.id, None);
            self.helper.stack.lock().push(Open { id, end });
            report();
        });
    }

    /// Has the end reported now, or else when the regions that are nested in this one have ended.
    pub fn end(&self, report: impl FnOnce() + Send + 'static) {
        self.run(|| {
            let mut stack = self.helper.stack.lock();
            if let Some(open) = stack.iter_mut().rfind(|open| open.id == self.id) {
                open.end = Some(Box::new(report));
            }
            drop(stack);
            self.helper.unwind();
        });
    }
}
