//! Our own threads.

use std::thread::{Builder, JoinHandle};

use crate::boundary;
use crate::error::{Error, Result};

/// Starts a thread whose failure ends the process, since others would wait for it for ever.
pub fn spawn(
    name: &str,
    work: impl FnOnce() -> Result<()> + Send + 'static,
) -> Result<JoinHandle<()>> {
    let builder = Builder::new()
        .name(name.to_owned())
        .stack_size(c_stack_size());
    builder
        .spawn(|| boundary::or_exit(work))
        .map_err(Error::NoThread)
}

/// Reverse offload and exit handlers run the program's code here, so it gets the stack that a C
/// thread would.
#[allow(unsafe_code)]
fn c_stack_size() -> usize {
    let (mut attributes, mut size) = (std::mem::MaybeUninit::uninit(), 8 << 20);
    // SAFETY: the attributes are used only between their initialisation and their destruction.
    unsafe {
        if libc::pthread_attr_init(attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstacksize(attributes.as_ptr(), &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    size
}
