//! One run of a kernel, with all that its teams share.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use gcn_debug::CodeObject;
use gcn_interp::{Arch, Code, Dispatch, Effect, Fate, WaveSize};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clock::Releases;
use super::junk;
use super::stores::LatestStores;
use crate::checker::Checker;
use crate::conflicts::Verdict;
use crate::event::{Call, Storage};
use crate::machine::Gpu;
use crate::operation::Operation;
use crate::program::{Program, Site};
use crate::schedule::HostChanges;
use crate::shadow::{Accessor, Cell, CellTable, Footprint, JunkSource, Object, Page, Use};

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
    isa: (Arch, WaveSize),
    /// GCC 12 returns values in SGPRs, and later ones in VGPRs.
    pub(super) is_gcc_12: bool,
    pub(super) console: Range<u64>,
    pub(super) arenas: Range<u64>,
    /// `None` if the host waits for the launch, and can be looked at whenever there is need.
    host_changes: Option<HostChanges>,
    pub(super) releases: Mutex<Releases>,
    pub(super) stores: LatestStores,
    /// By their starts: the objects that it has copied bytes with no value to.
    pub(super) junk_targets: Mutex<FxHashMap<u64, Arc<JunkSource>>>,
    /// By the object's address. No other can take that, since `touched` keeps it alive.
    cell_tables: Mutex<FxHashMap<usize, Arc<CellTable>>>,
    /// The pages in which it has a footprint.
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
            stores: LatestStores::new(),
            junk_targets: Mutex::default(),
            cell_tables: Mutex::default(),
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

    fn code(&self, gpu: &dyn Gpu) -> Code<impl Fn(u64) -> Option<u32>> {
        let fetch = |address| gpu.load(address).map(u32::from_le_bytes);
        Code(self.isa.0, self.isa.1, fetch)
    }

    pub(super) fn fate(&self, gpu: &dyn Gpu, Site { pc, effect }: Site) -> Fate {
        match effect {
            Effect::Load => self.program.fate(pc, || self.code(gpu).fate_of_load(pc)),
            _ => Fate::Used,
        }
    }

    /// Whether an access is a load that the compiler may have made up, in a thread that never uses it.
    pub(super) fn is_hoisted(&self, gpu: &dyn Gpu, access: Cell) -> bool {
        let is_scalar = access.0 != 0 && access.lane().lane == Some(0);
        let site = self.program.site(access.site()).filter(|_| is_scalar);
        site.is_some_and(|Site { pc, effect }| {
            effect == Effect::Load
                && self
                    .program
                    .is_hoisted(pc, || self.code(gpu).is_hoisted(pc))
        })
    }

    /// Whether the instruction at `store` writes what it has computed from an access.
    pub(super) fn feeds(&self, gpu: &dyn Gpu, access: Cell, store: u64) -> bool {
        let site = self.program.site(access.site());
        site.is_some_and(|it| self.load_feeds(gpu, it.pc, store))
    }

    pub(super) fn load_feeds(&self, gpu: &dyn Gpu, load: u64, store: u64) -> bool {
        (self.program).feeds([load, store], || self.code(gpu).feeds(load, store))
    }

    pub(super) fn note_stray(&self, pc: u64) {
        self.strays.lock().insert(pc);
        self.has_strays.store(true, SeqCst);
    }

    pub(super) fn has_strayed(&self, pc: u64) -> bool {
        self.has_strays.load(SeqCst) && self.strays.lock().contains(&pc)
    }

    /// Where this launch's footprint is among those in a page.
    #[inline]
    pub(super) fn footprint(&self, object: &Arc<Object>, number: usize, page: &mut Page) -> usize {
        let position = page.footprints.iter().position(|it| it.launch == self.id);
        position.unwrap_or_else(|| self.add_footprint(object, number, page))
    }

    #[cold]
    fn add_footprint(&self, object: &Arc<Object>, number: usize, page: &mut Page) -> usize {
        match object.storage().is_transient() {
            true => page.footprints.clear(),
            false => self.touched.lock().push((Arc::clone(object), number)),
        }
        page.footprints.reserve_exact(1);
        page.footprints.push(Footprint::new(self.id));
        page.footprints.len() - 1
    }

    #[cold]
    pub(super) fn cell_table(&self, object: &Arc<Object>) -> Arc<CellTable> {
        let mut tables = self.cell_tables.lock();
        let table = tables.entry(Arc::as_ptr(object).addr());
        Arc::clone(table.or_insert_with(|| Arc::new(CellTable::new(object.page_count()))))
    }

    /// What the host had in a page at the launch, if that is not what it had sent.
    #[cold]
    pub(super) fn changed_host(
        &self,
        object: &Object,
        number: usize,
        page: &Page,
    ) -> Option<Box<[u8]>> {
        match &self.host_changes {
            Some(changes) => changes.get(&(object.start(), number)).cloned(),
            None if self.call().is_none_or(|call| object.is_made_by(call)) => None,
            None => self.checker.changed_host(object, number, page),
        }
    }

    /// To be called when all teams have ended, before the host hears of it.
    pub fn finish(&self, gpu: &dyn Gpu) {
        let verdict =
            |operation: &Operation| Verdict::new(&self.checker.schedule.lock(), operation);
        let mut judged = self.operation.as_ref().map(|it| (it, verdict(it)));
        let touched = std::mem::take(&mut *self.touched.lock());
        let junk_targets = std::mem::take(&mut *self.junk_targets.lock());
        self.checker.schedule.lock().allowance.earn(touched.len());
        for (object, number) in touched {
            let page = &mut *object.page(number);
            let Some(position) = page.footprints.iter().position(|it| it.launch == self.id) else {
                continue;
            };
            page.settle(position, &(0..page.length));
            let footprint = page.footprints.swap_remove(position);
            if let Some(cell) = footprint.first_write() {
                *object.last_writer.lock() = Some(self.accessor(cell));
                self.follow_results(&object, number, page, &footprint);
                if let Some(source) = junk_targets.get(&object.start()) {
                    junk::follow(gpu, (&object, number), (page, &footprint), source);
                }
            }
            if let Some((operation, verdict)) = &mut judged {
                verdict.add((&object, number), page, || self.uses(operation, footprint));
            }
        }
        if let Some((_, verdict)) = judged {
            verdict.report(self.checker);
        }
        self.checker.journal.flush_counts();
    }

    /// For a page that it has written. One that kernels never read is spared the comparison.
    fn follow_results(
        &self,
        object: &Object,
        number: usize,
        page: &mut Page,
        footprint: &Footprint,
    ) {
        let is_waited_for = self.host_changes.is_none();
        let is_kept = self.call().is_some_and(|call| !object.is_made_by(call));
        let (is_followed, compared) = (page.follows_results, footprint.changed_host.get());
        page.follows_results = is_waited_for && is_kept && (is_followed || compared.is_some());
        match compared.filter(|_| is_followed) {
            _ if !page.follows_results => {}
            Some(changed) => page.follow_results(changed.as_deref()),
            None => page.follow_results(self.changed_host(object, number, page).as_deref()),
        }
    }

    pub(super) fn accessor(&self, cell: Cell) -> Accessor {
        let program = Arc::clone(&self.program);
        Accessor { program, cell }
    }

    fn uses(&self, operation: &Arc<Operation>, footprint: Footprint) -> Vec<Use> {
        let uses = footprint.into_marks().into_iter().map(|mark| Use {
            operation: Arc::clone(operation),
            accessor: Some(self.accessor(mark.cell)),
            writes: mark.writes,
            bytes: mark.bytes,
        });
        uses.collect()
    }
}
