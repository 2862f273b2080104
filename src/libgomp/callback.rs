//! A function that libgomp wants called in its turn on a queue.

use std::ffi::c_void;

pub struct Callback {
    function: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
}

// SAFETY: `new` is promised that the call is valid on any thread.
unsafe impl Send for Callback {}

impl Callback {
    /// # Safety
    /// `function (data)` is valid once, on any thread.
    pub unsafe fn new(function: unsafe extern "C" fn(*mut c_void), data: *mut c_void) -> Self {
        Self { function, data }
    }

    #[cfg(test)]
    pub fn of_closure<F: FnOnce() + Send>(work: F) -> Self {
        unsafe extern "C" fn call<F: FnOnce()>(work: *mut c_void) {
            // SAFETY: this is the box from below, and a callback is called once.
            (unsafe { Box::from_raw(work.cast::<F>()) })();
        }
        // SAFETY: `call` expects this box, whose closure is `Send`.
        unsafe { Self::new(call::<F>, Box::into_raw(Box::new(work)).cast()) }
    }

    pub fn argument(&self) -> usize {
        self.data.addr()
    }

    pub fn call(self) {
        // SAFETY: `new` was promised one call, and this one consumes the callback.
        unsafe { (self.function)(self.data) }
    }
}
