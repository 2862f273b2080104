//! An offload image on one device, and the table of it that libgomp gets.

use std::ffi::CString;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, OnceLock};

use gcn_runtime::{DeviceAddress, Ending, Failure, Image, Kernel, Launch, Module, StdoutHost};

use super::preferred_size::PreferredSize;
use super::team_count::TeamCountGate;
use super::{Device, indirect};
use crate::error::{Error, Result};
use crate::libgomp::{ImageDescription, KernelDescription, Languages, Libgomp};
use crate::observe::Lifecycle;
use crate::settings::{self, NowaitOrder};

const DEFAULT_HEAP: usize = 100 << 20;

pub struct LoadedImage {
    /// The address of the descriptor, by which libgomp names the image.
    key: usize,
    pub module: Arc<Module>,
    /// libgomp holds the address of each.
    pub regions: Box<[Region]>,
    pub variables: Vec<Range<usize>>,
    /// The device address of each region's function, if reverse offload needs them.
    pub functions: Option<Vec<usize>>,
    pub indirect_table: Option<gcn_runtime::Block>,
    finished: AtomicBool,
}

type LazyLanguages = LazyLock<Languages, Box<dyn FnOnce() -> Languages + Send>>;

/// An offloaded region of the program.
pub struct Region {
    pub device: &'static Device,
    pub libgomp: &'static Libgomp,
    pub name: CString,
    /// Gangs and workers that the code was compiled for, or zero.
    pub compiled_dims: [i32; 2],
    /// GCC's own plugin gives it no more, from GCC 13 on.
    pub gets_two_teams_per_unit: bool,
    /// Shared by an image's regions.
    pub team_counts: Arc<TeamCountGate>,
    /// A `nowait` launch of it has had a block that may outlast it, or none. libgomp may then unmap
    /// it without a call that says when it is done.
    pub may_end_unseen: AtomicBool,
    module: Arc<Module>,
    /// Shared by an image's regions, and read when the first of them needs it.
    languages: Arc<LazyLanguages>,
    is_c: OnceLock<bool>,
    preferred_size: OnceLock<PreferredSize>,
    /// Found on first use: regions that run on the host are listed too, and have no kernel.
    kernel: OnceLock<Arc<Kernel>>,
}

impl Region {
    /// Whether it may run beside others with `nowait`, as one that is known to be C or C++ may.
    pub fn overlaps(&self) -> bool {
        let is_c = || self.languages.is_c(&self.name.to_string_lossy());
        match settings::get().nowait {
            Some(order) => order == NowaitOrder::Concurrent,
            None => *self.is_c.get_or_init(is_c),
        }
    }

    /// `kernel` is its own.
    pub fn preferred_size(&self, kernel: &Kernel) -> PreferredSize {
        *self
            .preferred_size
            .get_or_init(|| PreferredSize::of(kernel))
    }

    pub fn kernel(&self) -> Result<&Arc<Kernel>> {
        if let Some(kernel) = self.kernel.get() {
            return Ok(kernel);
        }
        let kernel = self.module.kernel(&self.name.to_string_lossy())?;
        Ok(self.kernel.get_or_init(|| kernel))
    }
}

impl Device {
    /// Loads an image and runs its constructors.
    pub fn load_image(
        &'static self,
        libgomp: &'static Libgomp,
        description: ImageDescription<'_>,
        host_indirect_functions: &[usize],
        reverse_offload: bool,
    ) -> Result<Arc<LoadedImage>> {
        let heap_size = self.gpu().settings().heap_size.unwrap_or(DEFAULT_HEAP);
        let load = |_| Module::load(self.gpu(), Image::parse(description.elf)?, heap_size);
        let module = self
            .when_memory_allows(heap_size, load)
            .map_err(suggest_another_device)?;

        let key = description.key;
        let languages = Arc::new(LazyLanguages::new(Box::new(move || {
            Languages::of_object_at(key)
        })));
        let team_counts = Arc::default();
        let region = |kernel: KernelDescription| Region {
            device: self,
            libgomp,
            name: kernel.name,
            compiled_dims: kernel.acc_dims,
            gets_two_teams_per_unit: description.gets_two_teams_per_unit,
            module: Arc::clone(&module),
            languages: Arc::clone(&languages),
            team_counts: Arc::clone(&team_counts),
            may_end_unseen: AtomicBool::new(false),
            is_c: OnceLock::new(),
            preferred_size: OnceLock::new(),
            kernel: OnceLock::new(),
        };
        let regions: Box<[_]> = description.regions.into_iter().map(region).collect();
        let variables = module.read_table(".offload_var_table", 2 * description.variables)?;
        let variables = variables
            .as_chunks()
            .0
            .iter()
            .map(|&[start, size]| start..start.wrapping_add(size));
        let has_functions =
            reverse_offload && module.image().symbol(".offload_func_table").is_some();
        let functions =
            has_functions.then(|| module.read_table(".offload_func_table", regions.len()));
        let loaded = Arc::new(LoadedImage {
            key,
            regions,
            variables: variables.collect(),
            functions: functions.transpose()?,
            indirect_table: indirect::install(&module, host_indirect_functions)?,
            finished: AtomicBool::new(false),
            module,
        });

        self.icvs.write_to(&loaded.module)?;
        loaded.run_stage(loaded.module.image().constructor_kernel())?;
        self.images.lock().push(Arc::clone(&loaded));
        self.announce(Lifecycle::Loaded(&loaded.module));
        Ok(loaded)
    }

    /// Runs an image's destructors and lets go of it. Queued launches keep its code alive.
    pub fn unload_image(&'static self, key: usize) -> Result<()> {
        let image = {
            let mut images = self.images.lock();
            let place = images.iter().position(|image| image.key == key);
            images.remove(place.ok_or(Error::ImageNotLoaded(self.ordinal()))?)
        };
        image.finish(self)
    }
}

impl LoadedImage {
    /// Runs the destructors, once.
    pub fn finish(&self, device: &Device) -> Result<()> {
        if !self.finished.swap(true, SeqCst) {
            self.run_stage(self.module.image().destructor_kernel())?;
            device.announce(Lifecycle::Unloaded(&self.module));
        }
        Ok(())
    }

    fn run_stage(&self, kernel: Option<&str>) -> Result<()> {
        let Some(kernel) = kernel else { return Ok(()) };
        let stage = Launch::bare(self.module.kernel(kernel)?, 0, DeviceAddress(0));
        check_ending(&stage, stage.run(&mut StdoutHost)?.ending)
    }
}

/// Anything but a normal end of a kernel ends the program.
pub fn check_ending(launch: &Launch, ending: Ending) -> Result<()> {
    match ending {
        Ending::Normal => Ok(()),
        Ending::Exit(status) => Err(Error::Exit(status)),
        Ending::Signal(_) | Ending::Returned(_) => {
            Err(Error::Abort(Failure::of_ending(launch, ending)))
        }
    }
}

/// An integrated GPU often comes before the one that the program was built for.
fn suggest_another_device(error: Error) -> Error {
    let Error::Runtime(cause) = error else {
        return error;
    };
    let gcn_runtime::Error::WrongIsa { advice, .. } = &cause else {
        return cause.into();
    };
    let gpus = Vec::from_iter(super::all().iter().map(|other| Arc::clone(other.gpu())));
    match gcn_runtime::choose_gpu(&gpus, None, advice.code) {
        Ok(suitable) => Error::AnotherDeviceSuits {
            cause: Box::new(cause),
            suitable: suitable.info().ordinal,
        },
        Err(_) => cause.into(),
    }
}
