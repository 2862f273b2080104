//! A loaded image: whose code each function is, and the instructions that touch shared data.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use check_findings::Frame;
use gcn_debug::CodeObject;
use gcn_interp::{Effect, Fate};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

const RUNTIME_PREFIXES: [&str; 7] = [
    "gomp_",
    "GOMP_",
    "GOACC_",
    "omp_",
    "acc_",
    "__sync_",
    "__atomic_",
];

/// What a function is to the checker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    /// libgomp, or an atomic operation on less than a word. Only its synchronisation matters.
    Runtime,
    /// Of the runtime too, but it starts a parallel region.
    Fork,
    /// Of the runtime too, but it has the host run a region.
    ReverseOffload,
    /// Of the runtime too, but it hands out iterations, sections or a `single` construct.
    Dispenser {
        has_chunks: bool,
    },
    /// Of the runtime too, but it waits with plain loads and then a fence.
    DoacrossWait,
    /// Of the runtime too.
    Task(TaskRoutine),
    /// It gets memory from `malloc` on behalf of its caller.
    Provider,
    Allocator(Allocator),
    /// `memcpy` or one of its kind, which works on its caller's data alone.
    Bytes,
    /// Any other function of a library, which is judged as its caller would be.
    Helper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocator {
    Malloc,
    Calloc,
    Realloc,
    Memalign,
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskRoutine {
    Create,
    Loop,
    Wait,
    Fulfil,
    /// It links the dependences before it with those after.
    Link,
    /// It tells a task which thread runs it, or gives it data of that thread's.
    ThreadNumber,
}

/// An instruction, or for one of a library the user's call that led there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub pc: u64,
    pub effect: Effect,
}

pub struct Program {
    pub base: u64,
    pub code: Arc<CodeObject>,
    /// The addresses of its writable variables.
    pub data: Option<Range<u64>>,
    /// In the order of their offsets.
    functions: Vec<Function>,
    /// The linker puts the user's code before all libraries. It reaches at least this far.
    users_end: u64,
    sites: Mutex<(Vec<Site>, FxHashMap<Site, u16>)>,
    /// The number of the first site that was asked for at each place in the source.
    lines: Mutex<FxHashMap<(Vec<Frame>, Effect), u16>>,
    twins: Mutex<FxHashMap<Site, u16>>,
    fates: Mutex<FxHashMap<u64, Fate>>,
    hoisted: Mutex<FxHashMap<u64, bool>>,
    /// By a load and a store.
    feeds: Mutex<FxHashMap<[u64; 2], bool>>,
}

struct Function {
    offsets: Range<u64>,
    symbol: String,
    role: OnceLock<Role>,
}

impl Program {
    /// The number of a site beyond all that a shadow cell can tell apart.
    pub const UNKNOWN_SITE: u16 = (1 << 14) - 1;

    pub fn new(base: u64, code: Arc<CodeObject>) -> Self {
        let functions = Vec::from_iter(code.functions().map(|(offsets, symbol)| Function {
            offsets,
            symbol: symbol.to_owned(),
            role: OnceLock::new(),
        }));
        let last_region = functions.iter().rfind(|it| it.symbol.contains("._omp_fn."));
        Self {
            base,
            users_end: last_region.map_or(0, |it| it.offsets.end),
            functions,
            data: code.data().map(|it| base + it.start..base + it.end),
            code,
            sites: Mutex::default(),
            lines: Mutex::default(),
            twins: Mutex::default(),
            fates: Mutex::default(),
            hoisted: Mutex::default(),
            feeds: Mutex::default(),
        }
    }

    fn function_at(&self, pc: u64) -> Option<&Function> {
        let offset = pc.wrapping_sub(self.base);
        let position = (self.functions).partition_point(|it| it.offsets.end <= offset);
        (self.functions.get(position)).filter(|it| it.offsets.contains(&offset))
    }

    /// The role of the function that holds `pc`.
    pub fn role(&self, pc: u64) -> Role {
        let role = |it: &Function| *it.role.get_or_init(|| self.classify(it));
        self.function_at(pc).map_or(Role::Helper, role)
    }

    fn classify(&self, function: &Function) -> Role {
        if function.offsets.end <= self.users_end {
            return Role::User;
        }
        let symbol = function.symbol.trim_start_matches("gomp_ialias_");
        let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|it| symbol.starts_with(it));
        match symbol {
            "malloc" | "_malloc_r" => Role::Allocator(Allocator::Malloc),
            "calloc" | "_calloc_r" => Role::Allocator(Allocator::Calloc),
            "realloc" | "_realloc_r" => Role::Allocator(Allocator::Realloc),
            "memalign" | "_memalign_r" => Role::Allocator(Allocator::Memalign),
            "free" | "_free_r" => Role::Allocator(Allocator::Free),
            "GOMP_target_ext" => Role::ReverseOffload,
            "GOMP_doacross_wait" | "GOMP_doacross_ull_wait" => Role::DoacrossWait,
            "GOMP_taskwait_depend_nowait" => Role::Task(TaskRoutine::Link),
            "GOMP_task_reduction_remap" => Role::Task(TaskRoutine::ThreadNumber),
            "GOMP_task" => Role::Task(TaskRoutine::Create),
            "GOMP_taskloop" | "GOMP_taskloop_ull" => Role::Task(TaskRoutine::Loop),
            "GOMP_taskwait" | "GOMP_taskwait_depend" | "GOMP_taskgroup_end" => {
                Role::Task(TaskRoutine::Wait)
            }
            "omp_fulfill_event" | "omp_fulfill_event_" => Role::Task(TaskRoutine::Fulfil),
            _ if has_prefix(&["omp_get_thread_num", "omp_get_ancestor_thread_num"]) => {
                Role::Task(TaskRoutine::ThreadNumber)
            }
            "GOMP_single_start" | "GOMP_loop_end_nowait" | "GOMP_sections_end_nowait" => {
                Role::Dispenser { has_chunks: false }
            }
            _ if gives_chunks(symbol) => Role::Dispenser { has_chunks: true },
            "aligned_alloc" | "posix_memalign" | "GOMP_alloc" => Role::Provider,
            _ if symbol.starts_with("omp_") && symbol.ends_with("alloc") => Role::Provider,
            "memcpy" | "memmove" | "memset" | "memcmp" => Role::Bytes,
            _ if has_prefix(&["_Znw", "_Zna"]) => Role::Provider,
            _ if has_prefix(&["GOMP_parallel"]) => Role::Fork,
            _ if has_prefix(&RUNTIME_PREFIXES) => Role::Runtime,
            _ => match self.code.frames_at(function.offsets.start).pop() {
                Some(frame) if frame.line.is_some() && !frame.is_library => Role::User,
                _ => Role::Helper,
            },
        }
    }

    /// Whether the allocator at `pc` takes newlib's state before its own arguments.
    pub fn is_reentrant(&self, pc: u64) -> bool {
        self.function_at(pc)
            .is_some_and(|it| it.symbol.ends_with("_r"))
    }

    pub fn number(&self, site: Site) -> u16 {
        let (list, numbers) = &mut *self.sites.lock();
        *numbers.entry(site).or_insert_with(|| {
            if list.len() == usize::from(Self::UNKNOWN_SITE) {
                return Self::UNKNOWN_SITE;
            }
            list.push(site);
            list.len() as u16 - 1
        })
    }

    /// One number for all the sites that a report cannot tell apart, as in an unrolled loop.
    pub fn line_number(&self, site: Site) -> u16 {
        *self.twins.lock().entry(site).or_insert_with(|| {
            let line = (self.frames(site.pc), site.effect);
            *self.lines.lock().entry(line).or_insert(self.number(site))
        })
    }

    pub fn site(&self, number: u16) -> Option<Site> {
        self.sites.lock().0.get(usize::from(number)).copied()
    }

    pub fn fate(&self, pc: u64, follow: impl FnOnce() -> Fate) -> Fate {
        *self.fates.lock().entry(pc).or_insert_with(follow)
    }

    pub fn is_hoisted(&self, pc: u64, follow: impl FnOnce() -> bool) -> bool {
        *self.hoisted.lock().entry(pc).or_insert_with(follow)
    }

    pub fn feeds(&self, pcs: [u64; 2], follow: impl FnOnce() -> bool) -> bool {
        *self.feeds.lock().entry(pcs).or_insert_with(follow)
    }

    /// The function at `pc`, after those that are inlined there. libgomp's are left out.
    pub fn frames(&self, pc: u64) -> Vec<Frame> {
        let role = self.role(pc);
        if matches!(
            role,
            Role::Runtime
                | Role::Fork
                | Role::Dispenser { .. }
                | Role::DoacrossWait
                | Role::Task(_)
        ) {
            return Vec::new();
        }
        let frames = self.code.frames_at(pc.wrapping_sub(self.base)).into_iter();
        let convert = |frame: gcn_debug::Frame| {
            let is_library = role != Role::User && (role != Role::Helper || frame.is_library);
            frame_of(gcn_debug::Frame {
                is_library,
                ..frame
            })
        };
        frames.map(convert).collect()
    }
}

/// A loop with `ordered` does get an order from the routines that hand out its iterations.
fn gives_chunks(symbol: &str) -> bool {
    // Some are aliases of functions whose names start in lower case.
    let name = symbol.to_ascii_lowercase();
    ["gomp_loop_", "gomp_sections"]
        .iter()
        .any(|it| name.starts_with(it))
        && ["_start", "_next"].iter().any(|it| name.ends_with(it))
        && !["ordered", "doacross"].iter().any(|it| name.contains(it))
}

pub fn frame_of(frame: gcn_debug::Frame) -> Frame {
    let (file, line) = frame.line.map(|it| (it.path, it.number)).unzip();
    Frame {
        function: Some(frame.function).filter(|name| name != "?"),
        file,
        line,
        is_library: frame.is_library,
    }
}
