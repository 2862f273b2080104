//! What the functions of libgomp and newlib mean to the checker.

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

impl Role {
    /// If the name alone tells.
    pub fn of_symbol(symbol: &str) -> Option<Self> {
        let symbol = symbol.trim_start_matches("gomp_ialias_");
        let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|it| symbol.starts_with(it));
        Some(match symbol {
            "malloc" | "_malloc_r" => Self::Allocator(Allocator::Malloc),
            "calloc" | "_calloc_r" => Self::Allocator(Allocator::Calloc),
            "realloc" | "_realloc_r" => Self::Allocator(Allocator::Realloc),
            "memalign" | "_memalign_r" => Self::Allocator(Allocator::Memalign),
            "free" | "_free_r" => Self::Allocator(Allocator::Free),
            "GOMP_target_ext" => Self::ReverseOffload,
            "GOMP_doacross_wait" | "GOMP_doacross_ull_wait" => Self::DoacrossWait,
            "GOMP_taskwait_depend_nowait" => Self::Task(TaskRoutine::Link),
            "GOMP_task_reduction_remap" => Self::Task(TaskRoutine::ThreadNumber),
            "GOMP_task" => Self::Task(TaskRoutine::Create),
            "GOMP_taskloop" | "GOMP_taskloop_ull" => Self::Task(TaskRoutine::Loop),
            "GOMP_taskwait" | "GOMP_taskwait_depend" | "GOMP_taskgroup_end" => {
                Self::Task(TaskRoutine::Wait)
            }
            "omp_fulfill_event" | "omp_fulfill_event_" => Self::Task(TaskRoutine::Fulfil),
            _ if has_prefix(&["omp_get_thread_num", "omp_get_ancestor_thread_num"]) => {
                Self::Task(TaskRoutine::ThreadNumber)
            }
            "GOMP_single_start" | "GOMP_loop_end_nowait" | "GOMP_sections_end_nowait" => {
                Self::Dispenser { has_chunks: false }
            }
            _ if gives_chunks(symbol) => Self::Dispenser { has_chunks: true },
            "aligned_alloc" | "posix_memalign" | "GOMP_alloc" => Self::Provider,
            _ if symbol.starts_with("omp_") && symbol.ends_with("alloc") => Self::Provider,
            "memcpy" | "memmove" | "memset" | "memcmp" => Self::Bytes,
            _ if has_prefix(&["_Znw", "_Zna"]) => Self::Provider,
            _ if has_prefix(&["GOMP_parallel"]) => Self::Fork,
            _ if has_prefix(&RUNTIME_PREFIXES) => Self::Runtime,
            _ => return None,
        })
    }

    /// Whether a backtrace leaves it out.
    pub fn is_hidden(self) -> bool {
        use Role::{Dispenser, DoacrossWait, Fork, Runtime, Task};
        matches!(
            self,
            Runtime | Fork | Dispenser { .. } | DoacrossWait | Task(_)
        )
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
