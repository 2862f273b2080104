//! OpenMP tasks, and their lists of dependences.

use std::ffi::{c_int, c_long, c_uint};
use std::ptr;

use crate::libgomp::{Libgomp, Pointer};

const HAS_DEPENDENCES: c_uint = 8;
const DEPEND_OBJECT_SIZE: usize = 16;

/// libgomp's list: zero, the total, the counts of `out`, `mutexinoutset` and `in` entries, the
/// addresses of those, and last the addresses of depend objects.
pub struct Dependences(Vec<usize>);

impl Dependences {
    /// On an array of `count` `omp_depend_t`.
    pub fn on_objects(count: c_int, objects: Pointer) -> Self {
        let count = usize::try_from(count)
            .ok()
            .filter(|_| !objects.is_null())
            .unwrap_or(0);
        let object = |index| objects.expose_provenance() + index * DEPEND_OBJECT_SIZE;
        Self(
            [0, count, 0, 0, 0]
                .into_iter()
                .chain((0..count).map(object))
                .collect(),
        )
    }

    pub fn as_ptr(&self) -> *const usize {
        self.0.as_ptr()
    }
}

impl Libgomp {
    /// Runs `work` as a deferrable task.
    ///
    /// # Safety
    /// The depend objects are initialised, and `work` can run later, on any thread of the team.
    pub unsafe fn spawn<F: FnOnce() + 'static>(&self, dependences: &Dependences, work: F) {
        unsafe extern "C" fn run<F: FnOnce()>(data: Pointer) {
            // SAFETY: the data is libgomp's copy of the pointer below, and a task runs once.
            let work = unsafe { Box::from_raw(*data.cast::<*mut F>()) };
            work();
        }
        const WORD: c_long = 8;
        let mut work = Box::into_raw(Box::new(work));
        let flags = if dependences.0[1] > 0 {
            HAS_DEPENDENCES
        } else {
            0
        };
        let (data, list, null) = (
            (&raw mut work).cast(),
            dependences.as_ptr(),
            ptr::null_mut(),
        );
        // SAFETY: as the caller promises; libgomp copies the data and the list before it returns.
        unsafe { self.GOMP_task(run::<F>, data, null, WORD, WORD, true, flags, list, 0, null) };
    }
}
