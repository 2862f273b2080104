//! Makes an `async` `kernels` construct synchronous if its result could otherwise be lost.
//!
//! A scalar that no clause names is copied in and out of such a construct. GCC passes it through a
//! temporary, which the program reads back as soon as the call returns. Only the kind of the
//! mapping tells that from a variable which the program will wait for, and no plugin sees kinds.

use std::ffi::{c_int, c_uint};
use std::{ptr, slice};

use crate::libgomp::{Libgomp, Sizes};

/// `GOMP_MAP_FORCE_TOFROM`, which no data clause gives.
const IMPLICIT_SCALAR: u16 = 0x83;

/// A launch argument has one of these in its top four bits, and an operand in its low sixteen.
const DIMENSIONS: c_uint = 1;
const ASYNC: c_uint = 2;
const WAITS: c_uint = 3;
/// As the operand of `ASYNC`: the queue is in the next argument.
const IN_NEXT: c_uint = 0xffff;
/// Dimensions, but none of them.
const NOTHING: usize = (DIMENSIONS as usize) << 28;

/// The variables of a compute construct.
#[repr(C)]
pub struct Mappings {
    pub kinds: *const u16,
    pub sizes: Sizes,
    pub addresses: *const usize,
    pub count: usize,
}

/// # Safety
/// The lists of `mappings` have `count` entries. `arguments` are the construct's launch arguments,
/// one in each word up to a zero, and are ours to change.
pub unsafe fn await_if_needed(libgomp: &Libgomp, mappings: &Mappings, arguments: *mut usize) {
    if mappings.count == 0 {
        return;
    }
    // SAFETY: the contract gives both lists this length.
    let (kinds, addresses) = unsafe {
        (
            slice::from_raw_parts(mappings.kinds, mappings.count),
            slice::from_raw_parts(mappings.addresses, mappings.count),
        )
    };
    // A temporary lies in the caller's frame, which is above its arguments.
    let may_be_temporary = |(kind, address): (&u16, &usize)| {
        kind & 0xff == IMPLICIT_SCALAR && *address > arguments.addr()
    };
    // SAFETY: `arguments` are as `remove_async` needs them, and both calls take any value. The
    // first gives this thread a device, without which the second would end the program.
    unsafe {
        if kinds.iter().zip(addresses).any(may_be_temporary)
            && let Some(queue) = remove_async(arguments)
        {
            libgomp.acc_deviceptr(ptr::null_mut());
            libgomp.acc_wait(queue);
        }
    }
}

/// Gives the queue that the construct was to go on.
///
/// # Safety
/// `argument` starts a list of launch arguments, which is ours to change.
#[expect(clippy::cast_possible_truncation, reason = "each word holds an `int`")]
unsafe fn remove_async(mut argument: *mut usize) -> Option<c_int> {
    // SAFETY: each tag says how many arguments follow it, so this stays within the list.
    unsafe {
        loop {
            let tag = *argument as c_uint;
            let operand = tag & 0xffff;
            let following = match tag >> 28 {
                DIMENSIONS => operand.count_ones(),
                WAITS => operand,
                ASYNC => {
                    *argument = NOTHING;
                    return Some(match operand {
                        IN_NEXT => (argument.add(1).replace(NOTHING) as c_uint).cast_signed(),
                        queue => queue.cast_signed(),
                    });
                }
                _ => return None,
            };
            argument = argument.add(1 + following as usize);
        }
    }
}
