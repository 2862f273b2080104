//! Tells the plugin which call or region an operation is for.
//!
//! For a call that does its work before it returns, a thread-local is enough. A `nowait` construct
//! works later, on any thread, inside a task of libgomp's. That task inherits the ICVs of the one
//! that made it, and no user code ever reads them, so the region's key travels as the chunk size of
//! its `run-sched-var`. libgomp then schedules the construct just as it does without a tool.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::OnceLock;

use gomp_abi::extension::{KEY_LIMIT, gcn_ext_context as Context};

use crate::caller::Caller;
use crate::libgomp::Libgomp;
use crate::plugin::{Plugin, RegionKey};

const STATIC: c_uint = 1;
/// `monotonic:guided`, with a chunk size that no loop has a use for.
const MARKED_KIND: c_uint = 0x8000_0003;
const MARKED_CHUNK: c_int = 0x7000_0000;
const _: () = assert!(MARKED_CHUNK.cast_unsigned().is_multiple_of(KEY_LIMIT));

thread_local! {
    static CURRENT: Cell<Context> = const {
        Cell::new(Context { caller: 0, region: 0 })
    };
    /// The deferrable region that this thread last did an operation for.
    static LAST_SERVED: Cell<Option<RegionKey>> = const { Cell::new(None) };
}

/// The libgomp whose tasks may carry a key.
static MARKING: OnceLock<&'static Libgomp> = OnceLock::new();

impl Libgomp {
    /// Our plugin, if an OMPT tool or one of its own follows regions. The first call starts the
    /// OMPT tool.
    pub fn plugin_with_tool(&self) -> Option<&Plugin> {
        let plugin = self.plugin()?;
        let has_tool = self.has_tool.get().copied().unwrap_or_else(|| {
            let has_tool = (plugin.start_tool)(self.initial_device(), current);
            *self.has_tool.get_or_init(|| has_tool)
        });
        has_tool.then_some(plugin)
    }
}

extern "C" fn current() -> Context {
    match MARKING.get().and_then(|libgomp| key_of_task(libgomp)) {
        None => CURRENT.get(),
        Some(key) => {
            LAST_SERVED.set(Some(key));
            Context {
                caller: 0,
                region: key.get(),
            }
        }
    }
}

/// Attributes what `work` does on this thread.
pub fn within<T>(caller: Caller, region: Option<RegionKey>, work: impl FnOnce() -> T) -> T {
    let outer = CURRENT.replace(Context {
        caller: caller.0,
        region: region.map_or(0, RegionKey::get),
    });
    let result = work();
    CURRENT.set(outer);
    result
}

/// Attributes what the target task that `create` makes will do. Returns whether it has done an
/// operation already, on this thread.
pub fn within_task(libgomp: &'static Libgomp, region: RegionKey, create: impl FnOnce()) -> bool {
    MARKING.get_or_init(|| libgomp);
    let (kind, chunk) = schedule(libgomp);
    // SAFETY: these calls have no preconditions.
    unsafe {
        libgomp.omp_set_schedule(MARKED_KIND, MARKED_CHUNK | region.get().cast_signed());
        create();
        // With the kind `auto`, libgomp would leave our chunk size in place.
        libgomp.omp_set_schedule(STATIC, chunk);
        libgomp.omp_set_schedule(kind, chunk);
    }
    LAST_SERVED.take() == Some(region)
}

fn key_of_task(libgomp: &Libgomp) -> Option<RegionKey> {
    let (kind, chunk) = schedule(libgomp);
    let is_marked = kind == MARKED_KIND && chunk & MARKED_CHUNK == MARKED_CHUNK;
    RegionKey::new((chunk & !MARKED_CHUNK).cast_unsigned()).filter(|_| is_marked)
}

fn schedule(libgomp: &Libgomp) -> (c_uint, c_int) {
    let (mut kind, mut chunk) = (0, 0);
    // SAFETY: both results have room.
    unsafe { libgomp.omp_get_schedule(&raw mut kind, &raw mut chunk) };
    (kind, chunk)
}
