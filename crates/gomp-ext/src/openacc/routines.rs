//! OpenACC's data routines, each described as the clause that does the same.

use std::ffi::{CStr, c_int};

use super::during;
use super::namesake::export_unless_namesake;
use crate::call::{ALLOC, Action, Clauses, FROM, RELEASE, TO};
use crate::libgomp::{Libgomp, Pointer};

/// After each signature comes the routine's clause, as its host address, size and kind, if it has one.
macro_rules! routines {
    ($(
        $action:ident: fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?
        $(= [$host:ident, $size:expr, $kind:ident])?;
    )*) => {$(
        export_unless_namesake!($name, $name::wrapper);

        mod $name {
            use super::*;

            pub unsafe extern "C" fn wrapper($($argument: $type),*) $(-> $result)? {
                let caller = crate::caller::latest();
                const NAME: &CStr = crate::call::c_name(concat!(stringify!($name), "\0"));
                let clause: &[(usize, usize, u16)] =
                    &[$(($host.expose_provenance(), $size, $kind))?];
                let clauses = clause.first().map_or(Clauses::NONE, |(address, size, kind)| {
                    Clauses::one(address, size, kind)
                });
                let (libgomp, call) =
                    (Libgomp::of(caller), clauses.call(NAME, Action::$action, caller));
                // SAFETY: the clause outlives the call, and the program's arguments reach libgomp's
                // function of this name unchanged.
                unsafe { during(libgomp, call, |_| libgomp.$name($($argument),*)) }
            }
        }
    )*};
}

routines! {
    gcn_ext_enter_data: fn acc_copyin(host: Pointer, size: usize) -> Pointer = [host, size, TO];
    gcn_ext_enter_data: fn acc_pcopyin(host: Pointer, size: usize) -> Pointer = [host, size, TO];
    gcn_ext_enter_data: fn acc_present_or_copyin(host: Pointer, size: usize) -> Pointer
        = [host, size, TO];
    gcn_ext_enter_data: fn acc_create(host: Pointer, size: usize) -> Pointer = [host, size, ALLOC];
    gcn_ext_enter_data: fn acc_pcreate(host: Pointer, size: usize) -> Pointer = [host, size, ALLOC];
    gcn_ext_enter_data: fn acc_present_or_create(host: Pointer, size: usize) -> Pointer
        = [host, size, ALLOC];
    gcn_ext_enter_data: fn acc_copyin_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, TO];
    gcn_ext_enter_data: fn acc_create_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, ALLOC];
    gcn_ext_exit_data: fn acc_copyout(host: Pointer, size: usize) = [host, size, FROM];
    gcn_ext_exit_data: fn acc_copyout_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, FROM];
    gcn_ext_exit_data: fn acc_copyout_finalize(host: Pointer, size: usize) = [host, size, FROM];
    gcn_ext_exit_data: fn acc_copyout_finalize_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, FROM];
    gcn_ext_exit_data: fn acc_delete(host: Pointer, size: usize) = [host, size, RELEASE];
    gcn_ext_exit_data: fn acc_delete_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, RELEASE];
    gcn_ext_exit_data: fn acc_delete_finalize(host: Pointer, size: usize) = [host, size, RELEASE];
    gcn_ext_exit_data: fn acc_delete_finalize_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, RELEASE];
    gcn_ext_update: fn acc_update_device(host: Pointer, size: usize) = [host, size, TO];
    gcn_ext_update: fn acc_update_device_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, TO];
    gcn_ext_update: fn acc_update_self(host: Pointer, size: usize) = [host, size, FROM];
    gcn_ext_update: fn acc_update_self_async(host: Pointer, size: usize, queue: c_int)
        = [host, size, FROM];
    gcn_ext_associate: fn acc_map_data(host: Pointer, block: Pointer, size: usize)
        = [host, size, ALLOC];
    gcn_ext_exit_data: fn acc_unmap_data(host: Pointer) = [host, 1, RELEASE];
    gcn_ext_raw: fn acc_malloc(size: usize) -> Pointer;
    gcn_ext_raw: fn acc_free(block: Pointer);
    gcn_ext_raw: fn acc_memcpy_to_device(to: Pointer, from: Pointer, size: usize);
    gcn_ext_raw: fn acc_memcpy_to_device_async(to: Pointer, from: Pointer, size: usize, queue: c_int);
    gcn_ext_raw: fn acc_memcpy_from_device(to: Pointer, from: Pointer, size: usize);
    gcn_ext_raw: fn acc_memcpy_from_device_async(to: Pointer, from: Pointer, size: usize, queue: c_int);
}
