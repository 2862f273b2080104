//! Which kernel a dispatch runs, by the symbols of the code that is loaded.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use gcn_debug::CodeObject;
use gcn_interp::{Access, CodeCache, Dispatch, Fault, Memory, Schedule, Status, WorkGroup};

use super::image::Image;
use super::sources;
use crate::memory::Bus;
use crate::os;

/// How many jumps a routine may take before it enters a kernel.
const JUMPS_TO_KERNEL: usize = 64;

/// A kernel that its code object names.
pub struct Symbol {
    pub name: String,
    /// Where its image is loaded, and where its first instruction is.
    pub base: u64,
    pub entry: u64,
    /// Its place among the kernels that `--profile` counts.
    pub profile_index: OnceLock<usize>,
    code: OnceLock<Option<Arc<CodeObject>>>,
    /// One more than the deepest stack that has been reported for it, or 0 if none has.
    pub reported_stack: AtomicU64,
}

impl Symbol {
    /// Its code object, if one of the program's files has that. The first call may read them.
    pub fn code(&self, bus: Bus<'_>) -> Option<&Arc<CodeObject>> {
        let find = || sources::loaded_at(bus, self.base);
        self.code.get_or_init(find).as_ref()
    }

    /// Whether it is the user's own work: a region that GCC or LLVM outlined, or the whole of a
    /// standalone program.
    pub fn is_region(&self) -> bool {
        self.name.contains("._omp_fn.") || self.name == "main" || self.is_llvms_region()
    }

    /// Whether it follows GCC's calling convention.
    pub fn is_gccs(&self) -> bool {
        matches!(&*self.name, "_init_array" | "_fini_array")
            || self.is_region() && !self.is_llvms_region()
    }

    fn is_llvms_region(&self) -> bool {
        self.name.starts_with("__omp_offloading_")
    }
}

/// What has been looked up since code last changed.
#[derive(Default)]
pub struct Symbols {
    generation: u64,
    images: Vec<Image>,
    by_descriptor: HashMap<u64, Option<Arc<Symbol>>>,
}

impl Symbols {
    /// `generation` tells whether code may have been replaced since the last call.
    pub fn find(
        &mut self,
        bus: Bus<'_>,
        generation: u64,
        dispatch: &Dispatch,
    ) -> Option<Arc<Symbol>> {
        if self.generation != generation {
            *self = Self {
                generation,
                ..Self::default()
            };
        }
        if let Some(known) = self.by_descriptor.get(&dispatch.kernel_object) {
            return known.clone();
        }
        let symbol = self.identify(bus, dispatch).map(Arc::new);
        (self.by_descriptor).insert(dispatch.kernel_object, symbol.clone());
        symbol
    }

    /// A runtime may enter a kernel through a routine of its own, which has no symbol. So this
    /// follows one work-item, without its stores, until that reaches a kernel's first instruction.
    fn identify(&mut self, bus: Bus<'_>, dispatch: &Dispatch) -> Option<Symbol> {
        let entry = dispatch.descriptor.entry(dispatch.kernel_object);
        if let Some(symbol) = self.kernel_at(bus, entry) {
            return Some(symbol);
        }
        let alone = Dispatch {
            workgroup_size: [1; 3],
            grid_size: [1; 3],
            ..dispatch.clone()
        };
        let mut group = WorkGroup::new(&alone, [0; 3], 0, Schedule::default()).ok()?;
        let (mut memory, mut code) = (WithoutStores(bus), CodeCache::new());
        for _ in 0..JUMPS_TO_KERNEL {
            // This may be one of the program's threads.
            let progress = os::with_default_floats(|| group.run(&mut memory, &mut code, 1));
            if progress.status != Status::Preempted {
                break;
            }
            if let Some(symbol) = self.kernel_at(bus, group.pc(0)) {
                return Some(symbol);
            }
        }
        None
    }

    fn kernel_at(&mut self, bus: Bus<'_>, pc: u64) -> Option<Symbol> {
        let holds_pc = |image: &&Image| image.range.contains(&pc);
        if !self.images.iter().any(|image| holds_pc(&image)) {
            self.images.push(Image::around(bus, pc)?);
        }
        let image = self.images.iter().find(holds_pc)?;
        Some(Symbol {
            name: image.kernels.get(&pc)?.clone(),
            base: image.range.start,
            entry: pc,
            profile_index: OnceLock::new(),
            code: OnceLock::new(),
            reported_stack: AtomicU64::new(0),
        })
    }
}

/// Memory that a wave cannot change.
struct WithoutStores<'a>(Bus<'a>);

impl WithoutStores<'_> {
    fn load<const N: usize>(&self, address: u64) -> Result<[u8; N], Fault> {
        let access = Access::Read;
        self.0.read(address).map_err(|_| Fault { address, access })
    }
}

impl Memory for WithoutStores<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        for (offset, byte) in (0..).zip(bytes) {
            [*byte] = self.load(address.wrapping_add(offset))?;
        }
        Ok(())
    }

    fn write(&mut self, _: u64, _: &[u8]) -> Result<(), Fault> {
        Ok(())
    }

    fn compare_exchange_u32(&mut self, address: u64, _: u32, _: u32) -> Result<u32, Fault> {
        self.load(address).map(u32::from_le_bytes)
    }

    fn compare_exchange_u64(&mut self, address: u64, _: u64, _: u64) -> Result<u64, Fault> {
        self.load(address).map(u64::from_le_bytes)
    }

    fn fetch(&mut self, address: u64) -> Result<u32, Fault> {
        self.load(address).map(u32::from_le_bytes)
    }

    fn clock(&mut self) -> u64 {
        0
    }
}
