//! The library that a call would have reached without us.
//!
//! No lock of ours is held while we ask the dynamic loader: a thread that holds the loader's lock
//! may be running a constructor that calls us.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_long, c_uint, c_void};
use std::sync::{OnceLock, PoisonError, RwLock};

use crate::caller::Caller;
use crate::loader::{self, Scope};
use crate::plugin::{self, Plugin};

pub type Pointer = *mut c_void;
pub type Addresses = *const usize;
pub type Sizes = *const usize;
pub type Kinds = *const u16;
pub type Body = unsafe extern "C" fn(Pointer);

/// The host, as the device of a construct.
pub const HOST_FALLBACK: c_int = -2;
/// The default device, as that of a construct.
pub const DEFAULT_OF_CONSTRUCT: c_int = -1;
/// Flags of a construct.
pub const NOWAIT: c_uint = 1;
pub const EXIT_DATA: c_uint = 2;

/// `omp_initial_device`, from GCC 13 on.
const INITIAL_DEVICE: c_int = -1;
/// `omp_default_device`, from GCC 16 on.
const DEFAULT_DEVICE: c_int = -5;

/// Declares the functions that we call, each as a method of its own name.
macro_rules! functions {
    (
        variadic: $($variadic:ident),*;
        $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*
    ) => {
        /// Each is absent from some release, or from another vendor's runtime.
        pub struct Functions {
            $(pub $name: Option<unsafe extern "C" fn($($type),*) $(-> $result)?>,)*
            $(pub $variadic: Option<unsafe extern "C" fn()>,)*
        }

        impl Functions {
            fn find(scope: &Scope) -> Self {
                // SAFETY: each symbol is a function, of this type unless it is variadic and so is
                // never called from Rust. A scope stays loaded.
                unsafe {
                    Self {
                        $($name: scope.get(stringify!($name)).ok().map(|it| *it),)*
                        $($variadic: scope.get(stringify!($variadic)).ok().map(|it| *it),)*
                    }
                }
            }

            fn addresses(&self) -> impl Iterator<Item = usize> {
                [$(self.$name.map(|it| (it as *const ()).addr()),)*].into_iter().flatten()
            }
        }

        #[allow(clippy::too_many_arguments)]
        impl Libgomp {
            $(
            /// # Safety
            /// As for libgomp's function of this name.
            pub unsafe fn $name(&self, $($argument: $type),*) $(-> $result)? {
                let function = self.functions.$name.unwrap_or_else(|| missing(stringify!($name)));
                // SAFETY: this is that function, and gets the arguments unchanged.
                unsafe { function($($argument),*) }
            })*
        }
    };
}

functions! {
    variadic: GOACC_enter_data, GOACC_exit_data, GOACC_parallel_keyed, GOACC_update;
    fn GOACC_data_end();
    fn GOACC_data_start(flags: c_int, count: usize, addresses: Addresses, sizes: Sizes,
        kinds: Kinds);
    fn GOACC_declare(flags: c_int, count: usize, addresses: Addresses, sizes: Sizes, kinds: Kinds);
    fn GOMP_target_data_ext(device: c_int, count: usize, addresses: Addresses, sizes: Sizes,
        kinds: Kinds);
    fn GOMP_target_end_data();
    fn GOMP_target_enter_exit_data(device: c_int, count: usize, addresses: Addresses, sizes: Sizes,
        kinds: Kinds, flags: c_uint, depend: Addresses);
    fn GOMP_target_ext(device: c_int, function: Pointer, count: usize, addresses: Addresses,
        sizes: Sizes, kinds: Kinds, flags: c_uint, depend: Addresses, arguments: Pointer);
    fn GOMP_target_update_ext(device: c_int, count: usize, addresses: Addresses, sizes: Sizes,
        kinds: Kinds, flags: c_uint, depend: Addresses);
    fn GOMP_task(body: Body, data: Pointer, copy: Pointer, size: c_long, align: c_long,
        deferrable: bool, flags: c_uint, depend: Addresses, priority: c_int, detach: Pointer);
    fn acc_copyin(host: Pointer, size: usize) -> Pointer;
    fn acc_pcopyin(host: Pointer, size: usize) -> Pointer;
    fn acc_present_or_copyin(host: Pointer, size: usize) -> Pointer;
    fn acc_create(host: Pointer, size: usize) -> Pointer;
    fn acc_pcreate(host: Pointer, size: usize) -> Pointer;
    fn acc_present_or_create(host: Pointer, size: usize) -> Pointer;
    fn acc_copyin_async(host: Pointer, size: usize, queue: c_int);
    fn acc_create_async(host: Pointer, size: usize, queue: c_int);
    fn acc_copyout(host: Pointer, size: usize);
    fn acc_copyout_async(host: Pointer, size: usize, queue: c_int);
    fn acc_copyout_finalize(host: Pointer, size: usize);
    fn acc_copyout_finalize_async(host: Pointer, size: usize, queue: c_int);
    fn acc_delete(host: Pointer, size: usize);
    fn acc_delete_async(host: Pointer, size: usize, queue: c_int);
    fn acc_delete_finalize(host: Pointer, size: usize);
    fn acc_delete_finalize_async(host: Pointer, size: usize, queue: c_int);
    fn acc_update_device(host: Pointer, size: usize);
    fn acc_update_device_async(host: Pointer, size: usize, queue: c_int);
    fn acc_update_self(host: Pointer, size: usize);
    fn acc_update_self_async(host: Pointer, size: usize, queue: c_int);
    fn acc_map_data(host: Pointer, block: Pointer, size: usize);
    fn acc_unmap_data(host: Pointer);
    fn acc_malloc(size: usize) -> Pointer;
    fn acc_free(block: Pointer);
    fn acc_memcpy_to_device(to: Pointer, from: Pointer, size: usize);
    fn acc_memcpy_to_device_async(to: Pointer, from: Pointer, size: usize, queue: c_int);
    fn acc_memcpy_from_device(to: Pointer, from: Pointer, size: usize);
    fn acc_memcpy_from_device_async(to: Pointer, from: Pointer, size: usize, queue: c_int);
    fn acc_wait(queue: c_int);
    fn omp_get_default_device() -> c_int;
    fn omp_get_level() -> c_int;
    fn omp_get_num_devices() -> c_int;
    fn omp_get_schedule(kind: *mut c_uint, chunk: *mut c_int);
    fn omp_in_final() -> c_int;
    fn omp_pause_resource(kind: c_int, device: c_int) -> c_int;
    fn omp_pause_resource_all(kind: c_int) -> c_int;
    fn omp_set_schedule(kind: c_uint, chunk: c_int);
    fn omp_target_alloc(size: usize, device: c_int) -> Pointer;
    fn omp_target_associate_ptr(host: Pointer, block: Pointer, size: usize, offset: usize,
        device: c_int) -> c_int;
    fn omp_target_disassociate_ptr(host: Pointer, device: c_int) -> c_int;
    fn omp_target_free(block: Pointer, device: c_int);
    fn omp_target_is_present(host: Pointer, device: c_int) -> c_int;
    fn omp_target_memcpy(to: Pointer, from: *const c_void, size: usize, to_offset: usize,
        from_offset: usize, to_device: c_int, from_device: c_int) -> c_int;
    fn omp_target_memcpy_async(to: Pointer, from: Pointer, size: usize, to_offset: usize,
        from_offset: usize, to_device: c_int, from_device: c_int, count: c_int,
        objects: Pointer) -> c_int;
    fn omp_target_memcpy_rect(to: Pointer, from: Pointer, element_size: usize, rank: c_int,
        volume: Sizes, to_offsets: Sizes, from_offsets: Sizes, to_dimensions: Sizes,
        from_dimensions: Sizes, to_device: c_int, from_device: c_int) -> c_int;
    fn omp_target_memcpy_rect_async(to: Pointer, from: Pointer, element_size: usize, rank: c_int,
        volume: Sizes, to_offsets: Sizes, from_offsets: Sizes, to_dimensions: Sizes,
        from_dimensions: Sizes, to_device: c_int, from_device: c_int, count: c_int,
        objects: Pointer) -> c_int;
    fn omp_target_memset(start: Pointer, value: c_int, size: usize, device: c_int) -> Pointer;
    fn omp_target_memset_async(start: Pointer, value: c_int, size: usize, device: c_int,
        count: c_int, objects: Pointer) -> Pointer;
}

/// libgomp has this function, and neither we nor LLVM's runtime.
pub const ONLY_IN_LIBGOMP: &CStr = c"GOMP_offload_register_ver";

pub fn missing(name: &str) -> ! {
    crate::fatal(format_args!(
        "{name} was called, but no OpenMP library in this process has it; link with -fopenmp, \
         or use a newer libgomp"
    ))
}

pub struct Libgomp {
    pub functions: Functions,
    /// If not, this is another vendor's runtime, and we only forward to it.
    is_gnu: bool,
    /// Whether no other library has come before it with a function of the same name.
    is_alone: bool,
    plugin: OnceLock<Option<&'static Plugin>>,
    pub has_tool: OnceLock<bool>,
}

static GLOBAL: OnceLock<Libgomp> = OnceLock::new();

impl Libgomp {
    /// Whether it is known, with no question to the loader, that any call would reach libgomp.
    pub fn gets_every_call() -> bool {
        GLOBAL.get().is_some_and(|it| it.is_alone)
    }

    pub fn of(caller: Caller) -> &'static Self {
        /// Libraries that were opened with `RTLD_LOCAL` may each have a libgomp of their own.
        static BY_CALLER: RwLock<BTreeMap<usize, &'static Libgomp>> = RwLock::new(BTreeMap::new());

        if let Some(global) = GLOBAL.get() {
            return global;
        }
        let known = BY_CALLER
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&caller.0)
            .copied();
        if let Some(known) = known {
            return known;
        }
        let next = Self::in_scope(loader::after_us());
        if next.functions.omp_target_memcpy.is_some() {
            return GLOBAL.get_or_init(|| next);
        }
        let local = Box::leak(Box::new(
            Self::local_scope(caller).map_or(next, Self::in_scope),
        ));
        let mut by_caller = BY_CALLER.write().unwrap_or_else(PoisonError::into_inner);
        by_caller.entry(caller.0).or_insert(local)
    }

    /// The runtime among the caller's own dependencies.
    fn local_scope(caller: Caller) -> Option<Scope> {
        let own = loader::library_at(caller.0).and_then(|library| {
            loader::library_at(loader::address_of(&library, c"omp_target_is_present")?)
        });
        // After a tail call, the return address is not in the library that called.
        let runtime = own.or_else(|| loader::loaded(c"libgomp.so.1"));
        runtime.map(loader::keep)
    }

    fn in_scope(scope: Scope) -> Self {
        let hallmark = loader::address_of(&scope, ONLY_IN_LIBGOMP);
        // Our pointers into libgomp must outlast the library that brought it in.
        std::mem::forget(hallmark.and_then(loader::library_at));
        let (functions, home) = (Functions::find(&scope), hallmark.and_then(loader::base_of));
        let is_alone = functions.addresses().all(|it| loader::base_of(it) == home);
        Self {
            functions,
            is_alone: is_alone && home.is_some(),
            is_gnu: hallmark.is_some(),
            plugin: OnceLock::new(),
            has_tool: OnceLock::new(),
        }
    }

    /// Our plugin, if that is the one that this libgomp uses.
    pub fn plugin(&self) -> Option<&Plugin> {
        if let Some(plugin) = self.plugin.get() {
            return *plugin;
        }
        // Counting the devices makes libgomp load its plugins.
        let plugin = (self.is_gnu && self.initial_device() > 0)
            .then(plugin::find)
            .flatten();
        *self.plugin.get_or_init(|| plugin)
    }

    pub fn is_gnu(&self) -> bool {
        self.is_gnu
    }

    /// The host's number, which is also how many other devices there are.
    pub fn initial_device(&self) -> c_int {
        // SAFETY: this has no preconditions.
        unsafe { self.omp_get_num_devices() }
    }

    /// The device, up to the host, that this release takes a routine's argument to mean.
    pub fn resolve(&self, mut device: c_int) -> Option<c_int> {
        let host = self.initial_device();
        if device == DEFAULT_DEVICE && self.functions.omp_target_memset.is_some() {
            // SAFETY: this has no preconditions.
            device = unsafe { self.omp_get_default_device() };
        }
        if device == INITIAL_DEVICE && self.functions.omp_target_memcpy_async.is_some() {
            device = host;
        }
        (0..=host).contains(&device).then_some(device)
    }
}
