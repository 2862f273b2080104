//! Every `GOMP_OFFLOAD_*` function. Each converts its arguments, delegates and reports.
//!
//! The signatures are those of GCC 16. Older libgomps pass fewer arguments to some, and libgomp 17
//! gets four others from `session`.

#![allow(unsafe_code, non_camel_case_types, non_snake_case)]

mod core;
mod extension;
mod interop;
mod limits;
mod memory;
mod openacc;
mod openmp;
mod rectangle;
mod session;

use crate::copy::read_ahead::{self, CopyBack};
use crate::device::Region;
use crate::error::Result;
use crate::queue::construct::ConstructBlock;
use crate::region::RegionLaunch;

/// The body of an export that depends on the libgomp: it makes the symbol an indirect function, and
/// `dlsym` gives libgomp whatever `$resolver` returns, which may be null.
macro_rules! resolved_by {
    ($name:ident, $resolver:ident) => {
        std::arch::naked_asm!(
            concat!(".type ", stringify!($name), ", @gnu_indirect_function"),
            "jmp {resolver}",
            resolver = sym $resolver,
        )
    };
}
use resolved_by;

/// The items of a C list whose end only its reader can tell. A null list is empty.
///
/// # Safety
/// `list` is null, or valid for as many items as are taken from the result.
unsafe fn read_on<T: Copy>(list: *const T) -> impl Iterator<Item = T> {
    // SAFETY: the list is not null where this runs, and an item is read only when it is taken, for
    // which this function's contract makes it valid.
    let item = move |index| unsafe { *list.add(index) };
    (0..).take_while(move |_| !list.is_null()).map(item)
}

/// Runs a construct's kernel, and prepares for the copies back from its `block`.
fn run_synchronously(
    region: &Region,
    launch: RegionLaunch,
    block: Option<ConstructBlock>,
) -> Result<()> {
    let entry = region.libgomp.construct_entry(launch.launch().model);
    read_ahead::forget();
    let Some((entry, ConstructBlock { start, size, .. })) = entry.zip(block) else {
        return launch.run(0..0).map(drop);
    };
    let copy_back = CopyBack::new(region, entry, start.0..start.0 + size);
    let early = launch.run(copy_back.expected())?;
    copy_back.await_copies(early);
    Ok(())
}
