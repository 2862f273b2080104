//! A GPU with a launch's code and memory at their recorded addresses.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use gcn_recording::{self as format, Address, MemoryKind, MemoryRange, Recording};
use gcn_runtime::{
    Block, DeviceAddress, FailureHandler, Geometry, Gpu, Image, Isa, Kernel, Launch, Model, Module,
    NoChoice, Purpose, Settings, SizeLimits, System,
};

use super::placement::Reservation;

/// How much is moved between the recording and the device at a time.
pub const PIECE: usize = 1 << 20;
const LARGEST_IMAGE: usize = 1 << 30;

/// A reservation for each image and block, by its address.
pub struct Reservations(HashMap<usize, Reservation>);

impl Reservations {
    /// `None` means that an address is taken. This should come before anything else maps memory.
    pub fn new(recorded: &format::Launch) -> Result<Option<Self>> {
        let reserve = |pages: std::ops::Range<usize>| {
            let start = pages.start;
            let reservation = Reservation::new(pages)
                .with_context(|| format!("cannot reserve the addresses at {start:#x}"))?;
            Ok(reservation.map(|reservation| (start, reservation)))
        };
        let all: Result<Option<_>> = recorded.placements().map(reserve).collect();
        Ok(all?.map(Self))
    }

    /// Makes something at `address`, and refuses it anywhere else.
    fn place<T>(
        &mut self,
        address: Address,
        make: impl FnOnce() -> gcn_runtime::Result<T>,
        address_of: impl FnOnce(&T) -> DeviceAddress,
    ) -> Result<T> {
        let reservation = self.0.remove(&address.0).context("a reservation is lost")?;
        let made = reservation.spend(make)?;
        let found = address_of(&made);
        ensure!(
            found.0 == address.0,
            "the HSA runtime put the memory of {address} at {found}, where recorded pointers \
             would not find it, so the kernel was not run"
        );
        Ok(made)
    }
}

pub struct Stage<'a> {
    pub recording: &'a Recording,
    pub recorded: &'a format::Launch,
    pub kernel: Arc<Kernel>,
    /// In the order of the recorded images.
    pub modules: Vec<Arc<Module>>,
    _blocks: Vec<Block>,
}

impl<'a> Stage<'a> {
    pub fn new(
        recording: &'a Recording,
        recorded: &'a format::Launch,
        mut reservations: Reservations,
        gpus: &[Arc<Gpu>],
        device: Option<usize>,
    ) -> Result<Self> {
        let read = |image| read_image(recording, recorded, image);
        let images: Vec<_> = recorded.images.iter().map(read).collect::<Result<_>>()?;
        let isa = images.first().context("the launch has no image")?.isa();
        let gpu = choose_gpu(gpus, device, isa, &recorded.device.isa)?;
        gpu.record_times()?;

        let mut blocks = HashMap::new();
        for region in recorded.blocks() {
            let purpose = match region.kind {
                MemoryKind::Heap => Purpose::Heap,
                MemoryKind::Table => Purpose::Table,
                MemoryKind::Allocation | MemoryKind::ImageData => Purpose::Data,
            };
            let allocate = || gpu.allocate_block(region.size, purpose);
            let block = reservations.place(region.address, allocate, Block::address)?;
            blocks.insert(region.address.0, block);
        }
        let mut modules = Vec::new();
        for (image, entry) in images.into_iter().zip(&recorded.images) {
            let load = || Module::load_code(gpu, image);
            let mut module = reservations.place(entry.address, load, |m| m.range().start)?;
            if let Some(heap) = entry.heap.and_then(|heap| blocks.remove(&heap.0)) {
                module.set_heap(heap);
            }
            modules.push(Arc::new(module));
        }
        Ok(Self {
            recording,
            recorded,
            kernel: modules[0].kernel(&recorded.kernel)?,
            modules,
            _blocks: blocks.into_values().collect(),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        self.kernel.gpu()
    }

    pub fn launch(&self, geometry: Geometry, limits: &SizeLimits) -> Result<Launch> {
        let most = self.kernel.most_threads();
        ensure!(
            geometry.threads <= most,
            "{} cannot run with {} threads: its registers allow at most {most}",
            self.kernel.name(),
            geometry.threads
        );
        Ok(Launch {
            kernel: Arc::clone(&self.kernel),
            model: match self.recorded.model {
                format::Model::OpenMp => Model::OpenMp,
                format::Model::OpenAcc => Model::OpenAcc,
            },
            geometry,
            limits: limits.clone(),
            arguments: self.recorded.arguments.map(|address| address.0),
            table: None,
        })
    }

    /// Puts all memory back as it was before the launch.
    pub fn restore(&self) -> Result<()> {
        let mut buffer = vec![0; PIECE];
        let mut regions = self.recorded.regions.iter();
        regions.try_for_each(|region| self.restore_region(region, &mut buffer))
    }

    fn restore_region(&self, region: &MemoryRange, buffer: &mut [u8]) -> Result<()> {
        let mut content = self.recording.read(&region.before)?;
        let (start, size) = (DeviceAddress(region.address.0), content.size());
        let mut offset = 0;
        while offset < size {
            let data = content.next_data(offset).unwrap_or(size);
            self.gpu().fill(start.offset(offset), 0, data - offset)?;
            let piece = &mut buffer[..PIECE.min(size - data)];
            content.read_at(data, piece)?;
            self.gpu().upload(start.offset(data), &*piece)?;
            offset = data + piece.len();
        }
        Ok(())
    }
}

/// Starts the runtime, set up to give launches the sizes that they had.
pub fn find_gpus(
    recorded: &format::Launch,
    own: Settings,
    varies_teams: bool,
    on_failure: FailureHandler,
) -> Result<Vec<Arc<Gpu>>> {
    let resources = recorded.resources;
    // With other teams the program would have got another share of the LDS.
    let keeps_lds = resources.lds_is_fixed || !varies_teams;
    let lds = keeps_lds.then_some(resources.lds_per_team as usize);
    let settings = Settings {
        stack_size: own.stack_size.or(Some(resources.stack_per_thread as usize)),
        team_arena_size: (own.team_arena_size).or(Some(resources.arena_per_team as usize)),
        low_latency_pool: own.low_latency_pool.or(lds),
        // A cached block would not go through `mmap`.
        memory_cache: Some(0),
        ..own
    };
    let no_gpu = |reason: &dyn std::fmt::Display| {
        anyhow!(
            "no AMD GPU is available ({reason}); `gcn-offload doctor` says more, and \
             `gcn-emu --arch {}` emulates one",
            recorded.device.isa
        )
    };
    let code = || Vec::from_iter(Isa::named(&recorded.device.isa));
    let system = System::discover(&settings, on_failure, code).map_err(|error| no_gpu(&error))?;
    let (gpus, absence) = (system.gpus.clone(), system.absence());
    // Shutting the runtime down only takes time, and can hang while a failed kernel runs.
    std::mem::forget(system);
    if let Some(reason) = absence {
        return Err(no_gpu(&reason));
    }
    Ok(gpus)
}

pub fn read_image(
    recording: &Recording,
    recorded: &format::Launch,
    entry: &format::Image,
) -> Result<Image> {
    let elf = recording.read(&entry.elf)?.read_all(LARGEST_IMAGE)?;
    let damaged = || {
        let file = recording.launch_path(recorded.number);
        format!(
            "{}: damaged: the image at {}",
            file.display(),
            entry.address
        )
    };
    let image = Image::parse_as_loaded(&elf).with_context(damaged)?;
    ensure!(
        image.memory_size() == entry.size,
        "{} does not have the size that is given for it",
        damaged()
    );
    Ok(image)
}

fn choose_gpu<'a>(
    gpus: &'a [Arc<Gpu>],
    device: Option<usize>,
    code: Isa,
    recorded: &str,
) -> Result<&'a Arc<Gpu>> {
    gcn_runtime::choose_gpu(gpus, device, code).map_err(|reason| match reason {
        NoChoice::Unsuitable(_) => anyhow!(
            "the recorded code is for {code}, but {reason}; `gcn-emu --arch {recorded}` emulates \
             its GPU"
        ),
        NoChoice::NoGpu | NoChoice::NoSuchDevice { .. } => reason.into(),
    })
}
