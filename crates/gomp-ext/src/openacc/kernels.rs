//! Tells an `async` `kernels` construct whose result is lost unless it is waited for at once.
//!
//! A scalar that no clause names is copied in and out of such a construct. GCC passes it through a
//! temporary, which the program reads back as soon as the call returns. Only the kind of the
//! mapping tells that from a variable which the program will wait for, and no plugin sees kinds.

use std::slice;

use crate::call::Clauses;

/// `GOMP_MAP_FORCE_TOFROM`, which no data clause gives.
const IMPLICIT_SCALAR: u16 = 0x83;

/// `stack` is the caller's stack pointer.
///
/// # Safety
/// The lists of `clauses` have their stated length.
pub unsafe fn has_temporaries(clauses: Clauses, stack: usize) -> bool {
    if clauses.count == 0 {
        return false;
    }
    // SAFETY: the contract gives both lists this length.
    let (kinds, addresses) = unsafe {
        (
            slice::from_raw_parts(clauses.kinds, clauses.count),
            slice::from_raw_parts(clauses.addresses, clauses.count),
        )
    };
    // A temporary lies in the caller's frame.
    let may_be_temporary =
        |(kind, address): (&u16, &usize)| kind & 0xff == IMPLICIT_SCALAR && *address > stack;
    kinds.iter().zip(addresses).any(may_be_temporary)
}
