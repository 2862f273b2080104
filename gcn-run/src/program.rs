//! Loading a program and running its three stages.

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use gcn_runtime::target::Advice;
use gcn_runtime::{
    Ending, Failure, Gpu, Image, ImageError, Launch, Module, NoChoice, Settings, StdoutHost,
    System, stdio,
};

use crate::{NAME, argv};

const DEFAULT_HEAP: usize = 10 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Runtime(#[from] gcn_runtime::Error),
    #[error("this GCN code has no main kernel; an offload image runs only from its host program")]
    NoMain,
    #[error(
        "no AMD GPU is available ({0}); `gcn-offload doctor` says more, and gcn-emu emulates one"
    )]
    NoGpu(String),
    #[error(transparent)]
    NoSuchDevice(NoChoice),
    #[error("the program is for {}, but the GPU is a {}; {}", .0.code, .0.processor, .0)]
    WrongIsa(Advice),
}

/// Runs `command`, and gives the program's exit status.
pub fn run(command: &[OsString], device: Option<usize>, settings: &Settings) -> Result<u8, Error> {
    let image = read_image(Path::new(&command[0]))?;
    let system = System::discover(settings, crate::end_after_failure, || vec![image.isa()]);
    let system = system.map_err(|error| Error::NoGpu(error.to_string()))?;
    let gpu = Arc::clone(choose_gpu(&system, device, &image)?);
    // Shutting the runtime down only takes time, and can hang while a failed kernel runs.
    std::mem::forget(system);

    let module = Module::load(&gpu, image, settings.heap_size.unwrap_or(DEFAULT_HEAP))?;
    let argv = argv::upload(&gpu, command)?;
    let stage = |kernel: Option<&str>| -> Result<Ending, Error> {
        let Some(kernel) = kernel else {
            return Ok(Ending::Normal);
        };
        let launch = Launch::bare(module.kernel(kernel)?, command.len(), argv.address());
        let ending = launch.run(&mut StdoutHost)?.ending;
        if matches!(ending, Ending::Signal(_)) || (kernel == "main" && ending == Ending::Normal) {
            stdio::complain(NAME, Failure::of_ending(&launch, ending));
        }
        Ok(ending)
    };

    let mut ending = stage(module.image().constructor_kernel())?;
    if ending == Ending::Normal {
        ending = stage(Some("main"))?;
        if matches!(ending, Ending::Returned(_) | Ending::Exit(_)) {
            match stage(module.image().destructor_kernel())? {
                Ending::Normal => {}
                later => ending = later,
            }
        }
    }
    gpu.release_resources();
    Ok(match ending {
        Ending::Returned(value) => value.to_le_bytes()[0],
        Ending::Exit(status) => status,
        Ending::Signal(signal) => 128 + signal,
        Ending::Normal => u8::MAX,
    })
}

fn read_image(path: &Path) -> Result<Image, Error> {
    const ELF_HEADER: u64 = 64;
    // Looking at the start first keeps something like /dev/zero from being read for ever.
    let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    file.by_ref().take(ELF_HEADER).read_to_end(&mut bytes)?;
    if bytes.starts_with(b"\x7fELF") {
        file.read_to_end(&mut bytes)?;
    }
    Some(Image::parse(&bytes)?)
        .filter(|image| image.has_kernel("main"))
        .ok_or(Error::NoMain)
}

fn choose_gpu<'a>(
    system: &'a System,
    device: Option<usize>,
    program: &Image,
) -> Result<&'a Arc<Gpu>, Error> {
    gcn_runtime::choose_gpu(&system.gpus, device, program.isa()).map_err(|reason| match reason {
        NoChoice::NoGpu => Error::NoGpu(system.absence().unwrap_or_default()),
        NoChoice::NoSuchDevice { .. } => Error::NoSuchDevice(reason),
        NoChoice::Unsuitable(gpus) => {
            Error::WrongIsa(Advice::for_image(program, &gpus[0].processor))
        }
    })
}
