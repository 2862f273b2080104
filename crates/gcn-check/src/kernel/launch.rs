//! One run of a kernel, with all that its teams share.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use gcn_debug::CodeObject;
use gcn_interp::{Arch, Dispatch, Effect, Fate, WaveSize};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::clock::Releases;
use crate::checker::Checker;
use crate::conflicts::Verdict;
use crate::event::{Call, Storage};
use crate::machine::Gpu;
use crate::operation::Operation;
use crate::program::{Program, Site};
use crate::schedule::HostChanges;
use crate::shadow::{Accessor, Cell, Cells, Object, Page, Use};

// Offsets in GCC's kernel arguments. The second word is free, and names the operation.
const OPERATION: u64 = 8;
const CONSOLE: u64 = 16;
const HEAP: u64 = 24;
const ARENAS: u64 = 32;
const ARENA_SIZE: u64 = 48;

/// The ring's two counters, its 1024 entries and a third counter.
const CONSOLE_SIZE: u64 = 8 + 1024 * 264 + 4;
const GCC_12_ARENA_SIZE: u64 = 64 << 10;

pub struct Launch {
    pub(super) checker: &'static Checker,
    id: u64,
    /// Constructors and destructors have none.
    operation: Option<Arc<Operation>>,
    pub(super) program: Arc<Program>,
    pub(super) isa: (Arch, WaveSize),
    /// GCC 12 returns values in SGPRs, and later ones in VGPRs.
    pub(super) is_gcc_12: bool,
    pub(super) console: Range<u64>,
    pub(super) arenas: Range<u64>,
    /// `None` if the host waits for the launch, and can be looked at whenever there is need.
    host_changes: Option<HostChanges>,
    pub(super) releases: Mutex<Releases>,
    touched: Mutex<Vec<(Arc<Object>, usize)>>,
    /// The instructions that have missed their object. Where else they land means nothing.
    strays: Mutex<FxHashSet<u64>>,
    has_strays: AtomicBool,
    /// How many accesses have been left out.
    pub(super) left_out: AtomicU64,
}

impl Checker {
    /// Begins to follow a kernel of GCC's, whose image is loaded at `base`.
    pub fn launch(
        &'static self,
        gpu: &dyn Gpu,
        dispatch: &Dispatch,
        (base, code): (u64, Option<Arc<CodeObject>>),
        is_region: bool,
    ) -> Option<Launch> {
        let argument = |offset| {
            gpu.load(dispatch.kernarg_address + offset)
                .map(u64::from_le_bytes)
        };
        let (operation, host_changes) = {
            let mut schedule = self.schedule.lock();
            let operation = argument(OPERATION)
                .filter(|_| is_region)
                .and_then(|id| schedule.unfinished(id));
            operation
                .iter()
                .for_each(|it| self.finish_before(&mut schedule, it));
            let changes = operation
                .as_ref()
                .and_then(|it| schedule.host_changes.remove(&it.id));
            (operation, changes)
        };
        let Some(code) = code.filter(|code| code.functions().next().is_some()) else {
            (self.journal).note_trouble("a kernel is not checked, since no file has its symbols");
            return None;
        };
        if is_region {
            self.journal.note_region();
            if operation.as_ref().is_none_or(|it| it.call.id == 0) {
                self.journal.note_trouble(
                    "a region ran without our plugin and extension library, so its mappings are not checked",
                );
            }
        }
        let program = self.program(base, code);
        self.note_heap(gpu, argument(HEAP)?);
        // Only GCC 12 asks for the descriptor of scratch memory.
        let is_gcc_12 = dispatch.descriptor.properties & 1 != 0;
        let arena_size = match is_gcc_12 {
            true => GCC_12_ARENA_SIZE,
            false => argument(ARENA_SIZE)? & u64::from(u32::MAX),
        };
        let span =
            |start: u64, size| start..start.saturating_add(if start == 0 { 0 } else { size });
        Some(Launch {
            checker: self,
            id: self.launches.fetch_add(1, Relaxed),
            operation,
            program,
            isa: (dispatch.arch, dispatch.wave_size()),
            is_gcc_12,
            console: span(argument(CONSOLE)?, CONSOLE_SIZE),
            arenas: span(
                argument(ARENAS)?,
                arena_size * u64::from(dispatch.group_counts()[0]),
            ),
            host_changes,
            releases: Mutex::default(),
            touched: Mutex::default(),
            strays: Mutex::default(),
            has_strays: false.into(),
            left_out: AtomicU64::new(0),
        })
    }

    fn program(&self, base: u64, code: Arc<CodeObject>) -> Arc<Program> {
        let mut programs = self.programs.lock();
        programs.retain(|it| it.base != base || Arc::ptr_eq(&it.code, &code));
        let known = programs.iter().find(|it| it.base == base).cloned();
        let program = known.unwrap_or_else(|| {
            let program = Arc::new(Program::new(base, code));
            programs.push(Arc::clone(&program));
            program
        });
        if let Some(data) = program.data.clone()
            && self.map.read().at(data.start).is_none()
        {
            let object = Object::on_device(data, Storage::Static, true, (&program, base));
            self.map.write().add_object(object);
        }
        program
    }

    /// The heap starts with its size.
    fn note_heap(&self, gpu: &dyn Gpu, heap: u64) {
        if self.map.read().at(heap).is_none()
            && let Some(size) = gpu.load(heap).map(u64::from_le_bytes)
            && let Some(extent) = gpu.extent(heap)
        {
            let mut map = self.map.write();
            if map.at(heap).is_none() {
                map.add_heap(heap..extent.end.min(heap.saturating_add(size)));
            }
        }
    }
}

impl Launch {
    pub(super) fn call(&self) -> Option<&Call> {
        self.operation.as_ref().map(|it| &*it.call)
    }

    /// The host's part of a reverse offload copies data while the kernel runs.
    pub(super) fn exempt(&self) {
        self.operation
            .iter()
            .for_each(|it| it.is_exempt.store(true, SeqCst));
    }

    pub(super) fn fate(&self, gpu: &dyn Gpu, Site { pc, effect }: Site) -> Fate {
        let fetch = |address| gpu.load(address).map(u32::from_le_bytes);
        match effect {
            Effect::Load => self.program.fate(pc, || Fate::of_load(self.isa, pc, fetch)),
            _ => Fate::Used,
        }
    }

    pub(super) fn note_stray(&self, pc: u64) {
        self.strays.lock().insert(pc);
        self.has_strays.store(true, SeqCst);
    }

    pub(super) fn has_strayed(&self, pc: u64) -> bool {
        self.has_strays.load(SeqCst) && self.strays.lock().contains(&pc)
    }

    /// Where this launch's cells are among those of a page.
    #[inline]
    pub(super) fn cells(&self, object: &Arc<Object>, number: usize, page: &mut Page) -> usize {
        let position = page.cells.iter().position(|it| it.launch == self.id);
        position.unwrap_or_else(|| self.add_cells(object, number, page))
    }

    #[cold]
    fn add_cells(&self, object: &Arc<Object>, number: usize, page: &mut Page) -> usize {
        let changed_host = match &self.host_changes {
            Some(changes) => changes.get(&(object.start(), number)).cloned(),
            None if self.call().is_none_or(|call| object.is_made_by(call)) => None,
            None => self.checker.changed_host(object, number, page),
        };
        match object.storage() {
            // A kernel can make any number of these, so the launch does not keep them alive.
            Storage::Heap | Storage::Stack => page.cells.clear(),
            _ => self.touched.lock().push((Arc::clone(object), number)),
        }
        page.cells
            .push(Cells::new(self.id, page.length, changed_host));
        page.cells.len() - 1
    }

    /// To be called when all teams have ended, before the host hears of it.
    pub fn finish(&self) {
        let verdict =
            |operation: &Operation| Verdict::new(&self.checker.schedule.lock(), operation);
        let mut judged = self.operation.as_ref().map(|it| (it, verdict(it)));
        for (object, number) in std::mem::take(&mut *self.touched.lock()) {
            let page = &mut *object.page(number);
            let Some(position) = page.cells.iter().position(|it| it.launch == self.id) else {
                continue;
            };
            let cells = page.cells.swap_remove(position);
            if let Some(&cell) = cells.writes.iter().find(|cell| cell.0 != 0) {
                *object.last_writer.lock() = Some(self.accessor(cell));
            }
            if let Some((operation, verdict)) = &mut judged {
                let length = page.length;
                verdict.add((&object, number), page, || {
                    self.uses(operation, &cells, length)
                });
            }
        }
        if let Some((_, verdict)) = judged {
            verdict.report(self.checker);
        }
        self.checker.journal.flush_counts();
    }

    pub(super) fn accessor(&self, cell: Cell) -> Accessor {
        let program = Arc::clone(&self.program);
        Accessor { program, cell }
    }

    /// The bytes of a page that each instruction has touched.
    fn uses(&self, operation: &Arc<Operation>, cells: &Cells, length: usize) -> Vec<Use> {
        let mut uses = Vec::new();
        for (list, writes) in [(&cells.writes, true), (&cells.reads, false)] {
            let mut by_site = Vec::<(Cell, Box<[u64]>)>::new();
            for (index, &cell) in list.iter().enumerate().filter(|(_, cell)| cell.0 != 0) {
                let known = by_site
                    .iter()
                    .position(|(first, _)| first.site() == cell.site());
                let position = known.unwrap_or_else(|| {
                    by_site.push((cell, vec![0; length.div_ceil(64)].into()));
                    by_site.len() - 1
                });
                let (byte, bits) = cells.touched(index, cell);
                by_site[position].1[byte / 64] |= bits << (byte % 64);
            }
            uses.extend(by_site.into_iter().map(|(cell, bytes)| Use {
                operation: Arc::clone(operation),
                accessor: Some(self.accessor(cell)),
                writes,
                bytes,
            }));
        }
        uses
    }
}
