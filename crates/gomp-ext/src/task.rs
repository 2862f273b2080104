//! OpenMP tasks, and their lists of dependences.

use std::ffi::{c_int, c_long, c_uint};
use std::{ptr, slice};

use crate::libgomp::{HOST_FALLBACK, Libgomp, NOWAIT, Pointer};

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

    /// A construct's own list, and an `out` dependence on an address that only `token` gives.
    ///
    /// # Safety
    /// `list` is null, or in this form or the older one: the total, the count of `out` entries,
    /// and the addresses.
    pub unsafe fn with_token(list: *const usize, token: u32) -> Self {
        // SAFETY: the list is not null where this is called, and only words that its header
        // announces are asked for.
        let words = |start, count| unsafe { slice::from_raw_parts(list.add(start), count) };
        let header = if list.is_null() { &[0, 0] } else { words(0, 2) };
        let ([out, exclusive, input], addresses) = match (header[0], header[1]) {
            (0, 0) => ([0; 3], &[][..]),
            (0, total) => ([0, 1, 2].map(|kind| words(2, 3)[kind]), words(5, total)),
            (total, out) => ([out, 0, total - out], words(2, total)),
        };
        let unmapped_address = 1 << 62 | token as usize;
        let start = [
            0,
            addresses.len() + 1,
            out + 1,
            exclusive,
            input,
            unmapped_address,
        ];
        Self([&start, addresses].concat())
    }

    pub fn as_ptr(&self) -> *const usize {
        self.0.as_ptr()
    }
}

/// # Safety
/// `data` points to the address of a boxed `F`, which is given up.
unsafe extern "C" fn run<F: FnOnce()>(data: Pointer) {
    // SAFETY: `data` holds the address that `Box::into_raw` gave for an `F`, and a task runs once.
    let work = unsafe { Box::from_raw(*data.cast::<*mut F>()) };
    work();
}

impl Libgomp {
    /// As [`Self::spawn`], but never waits. libgomp runs an ordinary task at once when its team has
    /// many, so this one is a `target nowait` region for the host.
    ///
    /// # Safety
    /// As for [`Self::spawn`].
    pub unsafe fn spawn_deferred<F: FnOnce() + 'static>(&self, dependences: &Dependences, work: F) {
        const BY_VALUE: u16 = 13;
        static NO_ARGUMENTS: usize = 0;
        let mut work = Box::into_raw(Box::new(work));
        // SAFETY: `run::<F>` gets the box by value, the list's objects are initialised by this
        // function's contract, and libgomp copies the lists before it returns.
        unsafe {
            self.GOMP_target_ext(
                HOST_FALLBACK,
                run::<F> as Pointer,
                1,
                (&raw mut work).cast(),
                &0,
                &BY_VALUE,
                NOWAIT,
                dependences.as_ptr(),
                (&raw const NO_ARGUMENTS).cast_mut().cast(),
            );
        }
    }

    /// Runs `work` as a deferrable task.
    ///
    /// # Safety
    /// The depend objects are initialised, and `work` can run later, on any thread of the team.
    pub unsafe fn spawn<F: FnOnce() + 'static>(&self, dependences: &Dependences, work: F) {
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
        // SAFETY: `run::<F>` gets a copy of the word that holds the box, the list's objects are
        // initialised by this function's contract, and libgomp copies both before it returns.
        unsafe { self.GOMP_task(run::<F>, data, null, WORD, WORD, true, flags, list, 0, null) };
    }
}
