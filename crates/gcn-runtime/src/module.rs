//! An image loaded on one GPU, and its kernels.

use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use hsa::{Executable, Status};

use crate::image::KernelCode;
use crate::target::Advice;
use crate::{Block, CodeProfile, DeviceAddress, Error, Gpu, Image, KernelName, Purpose, Result};

/// Newlib reads the usable size from the first word of the heap.
const HEAP_HEADER: usize = 8;

/// Code, variables and heap. Modules on one GPU share nothing.
pub struct Module {
    gpu: Arc<Gpu>,
    image: Image,
    base: DeviceAddress,
    heap: Option<Block>,
    _executable: Executable,
}

impl Module {
    /// Loads `image` and gives it a heap of `heap_size` bytes, if it can use one. Its constructors
    /// have not run yet.
    pub fn load(gpu: &Arc<Gpu>, image: Image, heap_size: usize) -> Result<Arc<Self>> {
        let mut module = Self::load_code(gpu, image)?;
        if module.image.needs_heap() {
            let heap = gpu.allocate_block(heap_size + HEAP_HEADER, Purpose::Heap)?;
            gpu.write_words(heap.address(), &[heap_size])?;
            module.heap = Some(heap);
        }
        Ok(Arc::new(module))
    }

    /// Loads `image` with no heap yet.
    pub fn load_code(gpu: &Arc<Gpu>, image: Image) -> Result<Self> {
        let (device, processor) = (gpu.info().ordinal, &gpu.info().processor);
        let advice = || Box::new(Advice::for_image(&image, processor));
        if image.isa().excludes(processor) {
            let advice = advice();
            return Err(Error::WrongIsa { device, advice });
        }
        let executable = match Executable::load(gpu.agent(), Arc::clone(image.elf())) {
            Err(cause) if cause.status() == Some(Status::UnsuitableCode) => {
                let isa = gpu.agent().isa_name()?;
                return Err(Error::RefusedCode {
                    device,
                    gpu_features: isa.trim_start_matches("amdgcn-amd-amdhsa--").to_owned(),
                    advice: advice(),
                    cause,
                });
            }
            result => result?,
        };
        let base = load_address(&executable, &image)?;
        log::debug!("device {device}: loaded {} code at {base}", image.isa());
        Ok(Self {
            gpu: Arc::clone(gpu),
            image,
            base,
            heap: None,
            _executable: executable,
        })
    }

    /// Adopts a heap whose contents the caller sets up.
    pub fn set_heap(&mut self, heap: Block) {
        self.heap = Some(heap);
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    pub fn image(&self) -> &Image {
        &self.image
    }

    /// Where the code and variables lie.
    pub fn range(&self) -> Range<DeviceAddress> {
        self.base..self.base.offset(self.image.memory_size())
    }

    pub fn heap_address(&self) -> Option<DeviceAddress> {
        self.heap.as_ref().map(Block::address)
    }

    /// The bytes that `malloc` can hand out.
    pub fn heap_size(&self) -> Option<usize> {
        self.heap
            .as_ref()
            .map(|heap| heap.size().saturating_sub(HEAP_HEADER))
    }

    /// The bytes from [`Self::heap_address`] on that newlib's `sbrk` has handed out, with the
    /// header. It is the whole heap if the code does not tell. No kernel may be running.
    pub fn heap_in_use(&self) -> Result<usize> {
        /// What newlib's pointer holds before the first `malloc`.
        const UNTOUCHED: usize = usize::MAX;
        let Some(heap) = &self.heap else { return Ok(0) };
        let pointer = self.symbol_address("__heap_ptr");
        let top = pointer.map(|pointer| self.gpu.read_words(pointer, 1));
        Ok(match top.transpose()?.as_deref() {
            Some([UNTOUCHED]) => HEAP_HEADER,
            Some([top]) => top.wrapping_sub(heap.address().0).min(heap.size()),
            _ => heap.size(),
        })
    }

    pub fn symbol_address(&self, name: &str) -> Option<DeviceAddress> {
        self.image
            .symbol(name)
            .map(|symbol| self.base.offset(symbol.offset))
    }

    /// Reads `count` words from the table called `name`.
    pub fn read_table(&self, name: &str, count: usize) -> Result<Vec<usize>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let inside = |start: &DeviceAddress| start.offset(count * 8) <= self.range().end;
        let start = self.symbol_address(name).filter(inside);
        let missing = || Error::MissingSymbol(format!("table {name} of {count} words"));
        self.gpu.read_words(start.ok_or_else(missing)?, count)
    }

    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Arc<Kernel>> {
        let missing = || Error::MissingSymbol(format!("kernel called {name}"));
        Ok(Arc::new(Kernel {
            code: self.image.kernel(name).ok_or_else(missing)?,
            module: Arc::clone(self),
            name: self.image.name_of(name),
            unproved_stack: AtomicUsize::new(0),
            has_warned_of_guards: AtomicBool::new(false),
        }))
    }
}

/// The image is loaded in one piece, so one symbol places all the others.
fn load_address(executable: &Executable, image: &Image) -> Result<DeviceAddress> {
    let anchor = image.kernel_names().find_map(|name| {
        Some((
            CString::new(format!("{name}.kd")).ok()?,
            image.kernel(name)?.descriptor_offset,
        ))
    });
    let (symbol, offset) = anchor.ok_or_else(|| Error::MissingSymbol("kernel".into()))?;
    Ok(DeviceAddress(
        executable.kernel_descriptor(&symbol)?.wrapping_sub(offset),
    ))
}

/// A kernel, which keeps its module loaded.
pub struct Kernel {
    module: Arc<Module>,
    name: KernelName,
    pub(crate) code: KernelCode,
    /// The size of the last stacks that it had no proof of fitting in, or zero.
    pub(crate) unproved_stack: AtomicUsize,
    pub(crate) has_warned_of_guards: AtomicBool,
}

impl Kernel {
    pub fn name(&self) -> &KernelName {
        &self.name
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.module.gpu
    }

    pub fn profile(&self) -> &CodeProfile {
        &self.code.profile
    }
}
