//! The process's one tool: its start, its callbacks and its end.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use parking_lot::ReentrantMutex;

use super::abi::{Event, SetResult, StartResult};
use super::discovery::{self, Log};
use super::{Ompt, inquiry};
use crate::device;
use crate::loader::{Scope, function_at};
use crate::mapping::current;
use crate::process::exit;

static TOOL: OnceLock<Tool> = OnceLock::new();

static CANDIDATE: ReentrantMutex<Cell<Option<Candidate>>> = ReentrantMutex::new(Cell::new(None));

/// A tool that has accepted, and is yet to be initialised.
struct Candidate {
    start: &'static StartResult,
    has_extension: bool,
    log: Log,
}

pub struct Tool {
    start: &'static StartResult,
    /// OpenMP's number for the host.
    pub initial_device: c_int,
    /// Whether the extension library tells us of constructs.
    sees_constructs: bool,
    is_active: AtomicBool,
    is_ending: AtomicBool,
    callbacks: [AtomicPtr<c_void>; Event::LIMIT as usize],
    last_id: AtomicU64,
    last_region_id: AtomicU64,
}

impl Tool {
    /// Looks for a tool. To be called once, while libgomp holds no device lock: this takes the
    /// loader's lock, and a thread in `dlopen` takes those two in the opposite order.
    pub fn find() {
        let mut log = Log::open();
        let candidate = discovery::find_tool(&mut log).map(|start| Candidate {
            start,
            has_extension: extension_comes_first(),
            log,
        });
        CANDIDATE.lock().set(candidate);
    }

    /// Initialises the tool that was found, the first time. Other threads wait meanwhile.
    pub fn start(initial_device: impl FnOnce() -> c_int) -> Option<&'static Self> {
        let candidate = CANDIDATE.lock();
        if let Some(mut found) = candidate.take() {
            let tool = Self {
                start: found.start,
                initial_device: initial_device(),
                sees_constructs: current::is_extension_connected() || found.has_extension,
                is_active: AtomicBool::new(true),
                is_ending: AtomicBool::new(false),
                callbacks: [const { AtomicPtr::new(ptr::null_mut()) }; _],
                last_id: AtomicU64::new(0),
                last_region_id: AtomicU64::new(0),
            };
            TOOL.get_or_init(|| tool).initialize(&mut found.log);
        }
        Self::active()
    }

    pub fn active() -> Option<&'static Self> {
        TOOL.get().filter(|tool| tool.is_active.load(Acquire))
    }

    fn initialize(&self, log: &mut Log) {
        // SAFETY: OpenMP gives the initialiser this contract.
        let accepted = self.start.initialize.is_some_and(|initialize| unsafe {
            initialize(inquiry::lookup, self.initial_device, &self.start.tool_data) != 0
        });
        if !accepted {
            self.is_active.store(false, Release);
            return log.say("the tool's initialiser returned zero, so it stays inactive");
        }
        log.say("the tool is active");
        if !self.sees_constructs {
            log.say("target callbacks need libgomp-gcn-ext.so; use `gcn-offload run`");
        }
        // libgomp's own handler would come too late, after the destructors of the tool's objects.
        exit::at_exit(|| Tool::active().into_iter().for_each(Tool::finalize));
    }

    /// Ends all that the tool has seen begin, and then the tool.
    pub fn finalize(&self) {
        if self.is_ending.swap(true, SeqCst) {
            return;
        }
        device::all_observers().for_each(Ompt::wind_up);
        self.is_active.store(false, Release);
        if let Some(finalize) = self.start.finalize {
            // SAFETY: OpenMP gives the finaliser this contract.
            unsafe { finalize(&self.start.tool_data) };
        }
    }

    /// Never zero, and never the same twice.
    pub fn new_id(&self) -> u64 {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    /// Likewise. Regions are numbered in a row, since tools index small tables by that.
    pub fn new_region_id(&self) -> u64 {
        self.last_region_id.fetch_add(1, Relaxed) + 1
    }

    /// How often the event with this number can be delivered.
    pub fn support(&self, number: c_uint) -> SetResult {
        match Event::numbered(number) {
            None if (1..Event::LIMIT).contains(&number) => SetResult::Never,
            None => SetResult::Error,
            Some(_) if self.sees_constructs => SetResult::Always,
            Some(Event::Target | Event::TargetEmi) => SetResult::Never,
            // libgomp tells no plugin of `omp_target_associate_ptr`.
            Some(Event::DataOp) => SetResult::Sometimes,
            Some(Event::DataOpEmi) => SetResult::SometimesPaired,
            Some(_) => SetResult::Always,
        }
    }

    pub fn set_callback(&self, number: c_uint, callback: *mut c_void) -> SetResult {
        let support = self.support(number);
        if !matches!(support, SetResult::Error | SetResult::Never) {
            self.callbacks[number as usize].store(callback, Release);
        }
        support
    }

    /// Null if there is none, as there is for every event once the tool has ended.
    pub fn callback_address(&self, event: Event) -> *mut c_void {
        if !self.is_active.load(Acquire) {
            return ptr::null_mut();
        }
        self.callbacks[event as usize].load(Acquire)
    }

    /// # Safety
    /// `F` is the type that OpenMP gives the event's callback.
    pub unsafe fn callback<F: Copy>(&self, event: Event) -> Option<F> {
        // SAFETY: the address is null or the callback that the tool set for the event, and this
        // function's contract makes `F` its type.
        unsafe { function_at(self.callback_address(event)) }
    }
}

/// Whether the program's constructs will go to the extension library, though none has yet.
fn extension_comes_first() -> bool {
    const CONSTRUCT: &CStr = c"GOMP_target_ext";
    // Nothing can come before a libgomp that is linked statically.
    Scope::of_loaded("libgomp-gcn-ext.so").is_some_and(|extension| {
        Scope::of_loaded("libgomp.so.1").is_some()
            && extension.address_of(CONSTRUCT) == Scope::GLOBAL.address_of(CONSTRUCT)
    })
}
