//! The calls that GCC makes for `target` constructs. They are regions only while a tool listens.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::ptr;

use crate::call::{Action, Call, Clauses};
use crate::caller::{Caller, export};
use crate::libgomp::{
    Addresses, DEFAULT_OF_CONSTRUCT, EXIT_DATA, HOST_FALLBACK, Kinds, Libgomp, NOWAIT, Pointer,
    Sizes,
};
use crate::plugin::{Plugin, RegionKey};
use crate::task::Dependences;
use crate::{context, fallback};

/// `ompt_target_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Target = 1,
    EnterData = 2,
    ExitData = 3,
    Update = 4,
}

/// Added to a [`Kind`].
const KIND_NOWAIT: c_uint = 8;

/// A construct on one of the plugin's devices, while a tool listens.
#[derive(Clone, Copy)]
struct Watched {
    libgomp: &'static Libgomp,
    plugin: &'static Plugin,
    device: c_int,
}

impl Watched {
    fn on(libgomp: &'static Libgomp, device: c_int) -> Option<Self> {
        if device == HOST_FALLBACK {
            return None;
        }
        let plugin = libgomp.plugin_with_tool()?;
        // SAFETY: these calls have no preconditions, and the address is only looked up.
        let device = unsafe {
            let named = if device == DEFAULT_OF_CONSTRUCT {
                libgomp.omp_get_default_device()
            } else {
                device
            };
            let device = libgomp.resolve(named)?;
            // This has libgomp initialise the device, which the tool must hear of first.
            libgomp.omp_target_is_present(ptr::dangling_mut(), device);
            device
        };
        (plugin.has_device)(device).then_some(Self {
            libgomp,
            plugin,
            device,
        })
    }
}

/// Makes `call`, which takes the kinds and the dependences, as the program's `construct` on `device`.
///
/// # Safety
/// The lists of `construct` are as the program made them for libgomp.
unsafe fn perform(
    libgomp: &'static Libgomp,
    device: c_int,
    construct: Call,
    call: impl FnOnce(Kinds, Addresses),
) {
    if device == HOST_FALLBACK {
        return call(construct.kinds, construct.depend);
    }
    let watched = Watched::on(libgomp, device);
    // SAFETY: the program's lists have their stated lengths, and last until its call returns.
    unsafe {
        libgomp.during(construct, |kinds| {
            region(watched, &construct, |depend| call(kinds, depend));
        });
    }
}

/// Makes `call`, which takes a list of dependences, as a region if it is `watched`.
///
/// # Safety
/// The dependences of `construct` are null or one of libgomp's lists.
unsafe fn region(watched: Option<Watched>, construct: &Call, call: impl FnOnce(Addresses)) {
    let (caller, nowait, depend) = (
        Caller(construct.caller),
        construct.is_nowait,
        construct.depend,
    );
    let Some(Watched {
        libgomp,
        plugin,
        device,
    }) = watched
    else {
        return call(depend);
    };
    let kind = match construct.action {
        Action::gcn_ext_compute => Kind::Target,
        Action::gcn_ext_begin_data | Action::gcn_ext_enter_data => Kind::EnterData,
        Action::gcn_ext_end_data | Action::gcn_ext_exit_data => Kind::ExitData,
        _ => Kind::Update,
    };
    // SAFETY: this has no preconditions.
    let deferrable = nowait
        && (kind == Kind::Target || !depend.is_null())
        && unsafe { libgomp.omp_in_final() } == 0;
    let code = kind as c_uint + if nowait { KIND_NOWAIT } else { 0 };
    // A region that may have to wait for others begins with its first operation.
    let begins_now = depend.is_null();
    let key = (plugin.open_region)(device, code, caller.0, begins_now);
    let Some(key) = RegionKey::new(key) else {
        return call(depend);
    };
    let close = move || (plugin.close_region)(device, key.get());
    if !deferrable {
        context::within(caller, Some(key), || call(depend));
        return close();
    }
    // Nothing marks the end of libgomp's task, so one of ours follows it. That has the same
    // dependences, so that whatever waits for the construct waits for its end event too.
    // SAFETY: this function's contract makes `depend` null or one of libgomp's lists.
    let dependences = unsafe { Dependences::with_token(depend, key.get()) };
    let has_started = context::within_task(libgomp, key, || call(dependences.as_ptr()));
    // SAFETY: the depend objects are the construct's, and any thread can close a region.
    unsafe {
        match kind {
            Kind::Target => {
                HAS_IMPLICIT_TEAM.set(true);
                libgomp.spawn_deferred(&dependences, close);
            }
            // libgomp does a data construct at once if it can, and has no team made for it.
            _ if has_started => close(),
            _ if HAS_IMPLICIT_TEAM.get() || libgomp.omp_get_level() > 0 => {
                libgomp.spawn_deferred(&dependences, close);
            }
            _ => libgomp.spawn(&dependences, close),
        }
    }
}

// libgomp makes one for the first `nowait` region outside any `parallel` region.
thread_local!(static HAS_IMPLICIT_TEAM: Cell<bool> = const { Cell::new(false) });

/// A `target data` construct that has not ended. Those of one thread nest, even across tasks.
struct OpenData {
    watched: Option<Watched>,
    outer: *mut OpenData,
}

// A plain pointer needs no destructor, so exit handlers can still use it.
thread_local!(static OPEN_DATA: Cell<*mut OpenData> = const { Cell::new(ptr::null_mut()) });

export! {
    fn GOMP_target_ext(
        caller; device: c_int, function: Pointer, count: usize, addresses: Addresses, sizes: Sizes,
        kinds: Kinds, flags: c_uint, depend: Addresses, arguments: Pointer,
    ) {
        let (libgomp, clauses) = (Libgomp::of(caller), Clauses { count, addresses, sizes, kinds });
        let construct = Call {
            is_nowait: flags & NOWAIT != 0,
            depend,
            ..clauses.call(c"target", Action::gcn_ext_compute, caller)
        };
        // An OMPT tool must be started before the check has libgomp initialise the device.
        if device != HOST_FALLBACK {
            libgomp.plugin_with_tool();
        }
        fallback::check_target(libgomp, device, function);
        // SAFETY: the lists are the construct's own. libgomp gets the program's arguments, with its
        // dependences or an extension of them.
        unsafe {
            perform(libgomp, device, construct, |kinds, depend| {
                libgomp.GOMP_target_ext(
                    device, function, count, addresses, sizes, kinds, flags, depend, arguments,
                );
            });
        }
    }
}

export! {
    fn GOMP_target_update_ext(
        caller; device: c_int, count: usize, addresses: Addresses, sizes: Sizes, kinds: Kinds,
        flags: c_uint, depend: Addresses,
    ) {
        let (libgomp, clauses) = (Libgomp::of(caller), Clauses { count, addresses, sizes, kinds });
        let construct = Call {
            is_nowait: flags & NOWAIT != 0,
            depend,
            ..clauses.call(c"target update", Action::gcn_ext_update, caller)
        };
        // SAFETY: the lists are the construct's own. libgomp gets the program's arguments, with its
        // dependences or an extension of them.
        unsafe {
            perform(libgomp, device, construct, |kinds, depend| {
                libgomp.GOMP_target_update_ext(
                    device, count, addresses, sizes, kinds, flags, depend,
                );
            });
        }
    }
}

export! {
    fn GOMP_target_enter_exit_data(
        caller; device: c_int, count: usize, addresses: Addresses, sizes: Sizes, kinds: Kinds,
        flags: c_uint, depend: Addresses,
    ) {
        let (libgomp, clauses) = (Libgomp::of(caller), Clauses { count, addresses, sizes, kinds });
        let (name, action) = match flags & EXIT_DATA {
            0 => (c"target enter data", Action::gcn_ext_enter_data),
            _ => (c"target exit data", Action::gcn_ext_exit_data),
        };
        let construct =
            Call { is_nowait: flags & NOWAIT != 0, depend, ..clauses.call(name, action, caller) };
        // SAFETY: the lists are the construct's own. libgomp gets the program's arguments, with its
        // dependences or an extension of them.
        unsafe {
            perform(libgomp, device, construct, |kinds, depend| {
                libgomp.GOMP_target_enter_exit_data(
                    device, count, addresses, sizes, kinds, flags, depend,
                );
            });
        }
    }
}

export! {
    /// OpenMP reports the two ends of `target data` as `enter data` and `exit data`.
    fn GOMP_target_data_ext(
        caller; device: c_int, count: usize, addresses: Addresses, sizes: Sizes, kinds: Kinds,
    ) {
        let (libgomp, clauses) = (Libgomp::of(caller), Clauses { count, addresses, sizes, kinds });
        let (watched, outer) = (Watched::on(libgomp, device), OPEN_DATA.get());
        if watched.is_some() || !outer.is_null() {
            OPEN_DATA.set(Box::into_raw(Box::new(OpenData { watched, outer })));
        }
        let construct = clauses.call(c"target data", Action::gcn_ext_begin_data, caller);
        // SAFETY: the lists are the construct's own, or for its kinds the plugin's. That hears
        // of a construct on the host too, since its end does not say where it was.
        unsafe {
            libgomp.during(construct, |kinds| region(watched, &construct, |_| {
                libgomp.GOMP_target_data_ext(device, count, addresses, sizes, kinds);
            }));
        }
    }
}

export! {
    fn GOMP_target_end_data(caller;) {
        let (libgomp, innermost) = (Libgomp::of(caller), OPEN_DATA.get());
        // SAFETY: the list holds boxes, and this one leaves it.
        let open = (!innermost.is_null()).then(|| unsafe { Box::from_raw(innermost) });
        let watched = open.and_then(|open| {
            OPEN_DATA.set(open.outer);
            open.watched
        });
        let construct = Clauses::NONE.call(c"target data", Action::gcn_ext_end_data, caller);
        // SAFETY: the call has no lists, and the program ends a construct that it has begun.
        unsafe {
            libgomp.during(construct, |_| {
                region(watched, &construct, |_| libgomp.GOMP_target_end_data());
            });
        }
    }
}
