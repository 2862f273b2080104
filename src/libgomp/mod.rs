//! The libgomp that calls us, and all that differs between its releases.
//!
//! We import nothing from it. Its functions are found in the object that made the call, which also
//! works when it is renamed, linked statically or loaded with `RTLD_LOCAL`.

#![allow(unsafe_code)]

mod acc_profiling;
mod arguments;
mod callback;
mod image;
mod language;
mod mapped;
mod object;
mod program;
pub mod symbols;

use std::ffi::{c_int, c_uint, c_void};
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use gcn_runtime::{DeviceAddress, Model, ReverseCall};
use gomp_abi::UnknownInterface;
pub use gomp_abi::Version;

use crate::loader::Scope;
pub use acc_profiling::{AccEvent, ToolInfo, is_acc_profiling, send_acc_event};
pub use arguments::{Requires, team_arguments};
pub use callback::Callback;
pub use image::{ImageDescription, KernelDescription};
pub use language::Languages;
pub use mapped::MappedData;
use object::LoadedObject;
pub use object::{Placement, file_at, file_named, placements};
pub use program::{Imports, offload_isas};

/// A process can hold more than one libgomp, as when a Python package bundles its own.
static KNOWN: [OnceLock<Libgomp>; 8] = [const { OnceLock::new() }; 8];

/// The last three arguments differ between releases, and may be null in all.
type TargetRev =
    unsafe extern "C" fn(u64, u64, u64, u64, u64, c_int, *mut c_void, *mut c_void, *mut c_void);

pub struct Libgomp {
    addresses: Range<usize>,
    version: Version,
    /// libgomp numbers devices plugin by plugin, and has loaded another before us.
    has_earlier_plugin: bool,
    // A static libgomp shows us these only if the program exports them.
    task_completion: Option<unsafe extern "C" fn(*mut c_void)>,
    target_rev: Option<TargetRev>,
    acc_default_dim: Option<unsafe extern "C" fn(c_uint) -> c_int>,
    num_devices: Option<unsafe extern "C" fn() -> c_int>,
    profiling: Option<acc_profiling::Hooks>,
    mapped_data: Option<MappedData>,
    target: Option<unsafe extern "C" fn()>,
    parallel: Option<unsafe extern "C" fn()>,
}

fn known() -> impl Iterator<Item = &'static Libgomp> {
    KNOWN.iter().map_while(OnceLock::get)
}

/// A caller with no marks at all is taken to follow our header.
fn version_of(object: &LoadedObject) -> Result<Version, UnknownInterface> {
    let is_shared = object.is_libgomp_library();
    let exports = |name: &_, version: &_| is_shared && object.exports(name, version);
    Ok(Version::identify(exports, &object.constants())?.unwrap_or(Version::Gcc16))
}

impl Libgomp {
    /// Identifies the libgomp that is calling us, which may be a new one.
    pub fn meet() -> Result<&'static Self, UnknownInterface> {
        let object = LoadedObject::of_caller().opened();
        let version = version_of(&object)?;
        Ok(Self::remember(&object, version))
    }

    fn remember(object: &LoadedObject, version: Version) -> &'static Self {
        let examine = || Self::examine(object, version);
        let mut met = KNOWN.iter().map(|cell| cell.get_or_init(examine));
        met.find(|libgomp| libgomp.addresses == object.addresses())
            .unwrap_or_else(|| KNOWN[0].get_or_init(examine))
    }

    /// The libgomp that is calling us. This never waits for the dynamic loader, provided that
    /// [`Self::meet`] has been called, and is quick while there is only one.
    pub fn caller() -> &'static Self {
        match (KNOWN[0].get(), KNOWN[1].get()) {
            (Some(only), None) => only,
            (Some(first), _) => {
                let addresses = LoadedObject::of_caller().addresses();
                known()
                    .find(|it| it.addresses == addresses)
                    .unwrap_or(first)
            }
            // No libgomp goes on without asking for our version.
            (None, _) => Self::remember(&LoadedObject::of_caller().opened(), Version::Gcc16),
        }
    }

    /// The one that is looking our functions up now.
    pub fn newest() -> Option<&'static Self> {
        known().last()
    }

    fn examine(object: &LoadedObject, version: Version) -> Self {
        // SAFETY: libgomp gives these functions these signatures. The last two are never called.
        unsafe {
            Self {
                addresses: object.addresses(),
                version,
                has_earlier_plugin: Scope::of_loaded("libgomp-plugin-nvptx.so.1").is_some(),
                task_completion: object.function(c"GOMP_PLUGIN_target_task_completion"),
                target_rev: object.function(c"GOMP_PLUGIN_target_rev"),
                acc_default_dim: object.function(c"GOMP_PLUGIN_acc_default_dim"),
                num_devices: object.function(c"omp_get_num_devices"),
                profiling: acc_profiling::Hooks::find(object),
                mapped_data: MappedData::find(object),
                target: object.function(c"GOMP_target_ext"),
                parallel: object.function(c"GOACC_parallel_keyed"),
            }
        }
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn mapped_data(&self) -> Option<&MappedData> {
        self.mapped_data.as_ref()
    }

    pub fn any_has_code_at(address: usize) -> bool {
        known().any(|libgomp| libgomp.addresses.contains(&address))
    }

    /// The address of the function that the program calls for a compute construct.
    pub fn construct_entry(&self, model: Model) -> Option<usize> {
        let entry = match model {
            Model::OpenAcc => self.parallel,
            Model::OpenMp | Model::Bare => self.target,
        };
        entry.map(|function| function as usize)
    }

    /// An address in the block that was allocated for an OpenACC construct, or else zero.
    ///
    /// # Safety
    /// `mappings` and `table` are the arguments of a launch that is being made.
    pub unsafe fn own_block(&self, mappings: *mut c_void, table: DeviceAddress) -> DeviceAddress {
        /// The word of libgomp 12's record that holds the block's start.
        const START: usize = 2;
        if self.version.passes_device_address_table() {
            return table;
        }
        // SAFETY: the record is null or alive, and that release will never change its layout.
        let record = unsafe { mappings.cast::<[usize; START + 1]>().as_ref() };
        DeviceAddress(record.map_or(0, |words| words[START]))
    }

    /// Decodes the argument of `get_num_devices`.
    pub fn requirements(&self, mask: c_uint) -> Requires {
        Requires(if self.version.passes_requirements() {
            mask
        } else {
            0
        })
    }

    /// How many OpenMP device numbers go to other plugins first. Not for `get_num_devices`.
    pub fn devices_before_ours(&self, ours: usize) -> usize {
        // SAFETY: libgomp has finished counting its devices, so this does not re-enter us.
        let total = self
            .num_devices
            .filter(|_| self.has_earlier_plugin)
            .map(|count| unsafe { count() });
        usize::try_from(total.unwrap_or(0))
            .unwrap_or(0)
            .saturating_sub(ours)
    }

    /// The gangs and workers of `GOMP_OPENACC_DIM`, or zero.
    pub fn acc_default_dims(&self) -> [i32; 2] {
        // SAFETY: both dimensions exist.
        self.acc_default_dim
            .map_or([0; 2], |dim| unsafe { [dim(0), dim(1)] })
    }

    pub fn can_reverse_offload(&self) -> bool {
        self.target_rev.is_some()
    }

    /// Runs a region on the host for a kernel. This takes libgomp's device lock and re-enters us.
    pub fn reverse_offload(&self, call: ReverseCall, device_number: usize) {
        let ReverseCall {
            function,
            map_count,
            addresses,
            sizes,
            kinds,
        } = call;
        let (device, null) = (device_number.try_into().unwrap_or(0), ptr::null_mut());
        if let Some(target_rev) = self.target_rev {
            // SAFETY: the arguments come from libgomp's own device code.
            unsafe {
                target_rev(
                    function, map_count, addresses, sizes, kinds, device, null, null, null,
                )
            };
        }
    }

    pub fn can_complete_tasks(&self) -> bool {
        self.task_completion.is_some()
    }

    /// # Safety
    /// This libgomp passed `task` to `async_run`.
    pub unsafe fn target_task(&self, task: *mut c_void) -> TargetTask {
        TargetTask {
            task,
            completion: self.task_completion,
        }
    }
}

/// libgomp's record of a `target nowait` region that is under way.
pub struct TargetTask {
    task: *mut c_void,
    completion: Option<unsafe extern "C" fn(*mut c_void)>,
}

// SAFETY: libgomp lets any thread complete a task.
unsafe impl Send for TargetTask {}

impl TargetTask {
    pub fn complete(self) {
        if let Some(completion) = self.completion {
            // SAFETY: the task came from this libgomp, and is completed once.
            unsafe { completion(self.task) };
        }
    }
}
