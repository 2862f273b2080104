//! Directives, without the prefix that each language gives them.

use super::expression::{dependence_item, item};
use super::name_of;
use crate::model::{
    Api, Assignment, Dependence, Dialect, Language, Map, MapKind, Mode, Operator, Queue, Region,
    Section, Spelling, Timing, Transfer,
};

/// A directive's name and clauses.
pub struct Directive {
    pub name: String,
    clauses: Vec<String>,
    api: Api,
}

impl Directive {
    fn new(dialect: Dialect, name: &str, clauses: Vec<String>) -> Self {
        let name = match dialect.language {
            Language::C => name.to_owned(),
            Language::Fortran => name.replace(" for", " do"),
        };
        let api = dialect.api;
        Self { name, clauses, api }
    }

    /// `omp` or `acc`.
    pub fn sentinel(&self) -> &'static str {
        match self.api {
            Api::OpenMp => "omp",
            Api::OpenAcc => "acc",
        }
    }

    /// Whether it applies to a loop, and not to a block of statements.
    pub fn is_on_loop(&self) -> bool {
        let is_loop = |word| matches!(word, "loop" | "for" | "do" | "distribute" | "simd");
        self.name.split(' ').any(is_loop)
    }

    pub fn text(&self) -> String {
        let words = [self.sentinel(), &self.name].into_iter();
        let words: Vec<_> = words
            .chain(self.clauses.iter().map(AsRef::as_ref))
            .collect();
        words.join(" ")
    }
}

/// The one or two directives of a region, outermost first.
pub fn region(dialect: Dialect, region: &Region) -> Vec<Directive> {
    let construct = region.construct;
    let has_teams = |name: &str| name.contains("teams");
    let is_within_teams = has_teams(construct.outer) || construct.inner.is_some_and(has_teams);
    let names = std::iter::once(construct.outer).chain(construct.inner);
    let directive = |name: &str| {
        let (teams, threads) = match dialect.api {
            Api::OpenAcc if name.starts_with("parallel") => {
                (Some("num_gangs"), Some("num_workers"))
            }
            Api::OpenMp if has_teams(name) => (Some("num_teams"), Some("thread_limit")),
            Api::OpenMp if name.contains("parallel") && !is_within_teams => {
                (None, Some("num_threads"))
            }
            _ => (None, None),
        };
        let sizes = [teams.zip(region.teams), threads.zip(region.threads)];
        let sizes = sizes.into_iter().flatten();
        let mut clauses: Vec<_> = sizes.map(|(clause, n)| format!("{clause}({n})")).collect();
        if !matches!(name, "target" | "kernels") {
            clauses.extend(reduction(&region.assignment));
        }
        if dialect == Dialect::new(Api::OpenMp, Language::Fortran)
            && name == construct.inner.unwrap_or(construct.outer)
        {
            // These would copy the counter back, perhaps after its procedure has returned.
            if name.starts_with("target") && (name.ends_with("simd") || name.ends_with("loop")) {
                clauses.push("private(i)".into());
            }
            // Not every construct makes the counter of an inner loop private.
            if region.assignment.rounds > 1 {
                clauses.push("private(k)".into());
            }
        }
        if name == construct.outer {
            clauses.extend(data_clauses(dialect, &region.maps, None));
            clauses.extend(timing_clauses(dialect, &region.timing));
        }
        Directive::new(dialect, name, clauses)
    };
    names.map(directive).collect()
}

pub fn data(dialect: Dialect, maps: &[Map]) -> Directive {
    let clauses = data_clauses(dialect, maps, None);
    Directive::new(dialect, &offloading(dialect, "data"), clauses)
}

pub fn transfer(dialect: Dialect, transfer: Transfer, maps: &[Map], timing: &Timing) -> Directive {
    let name = match transfer {
        Transfer::Enter => "enter data",
        Transfer::Exit => "exit data",
        Transfer::Update => "update",
    };
    let mut clauses = data_clauses(dialect, maps, Some(transfer));
    clauses.extend(timing_clauses(dialect, timing));
    Directive::new(dialect, &offloading(dialect, name), clauses)
}

/// The OpenACC routine that does what a directive would, and its last argument if it is queued.
pub fn routine(transfer: Transfer, map: &Map, timing: &Timing) -> (String, String) {
    let name = openacc_clause(map.kind, Some(transfer));
    let name = match transfer {
        Transfer::Update => format!("acc_update_{name}"),
        Transfer::Enter | Transfer::Exit => format!("acc_{name}"),
    };
    let (suffix, queue) = queue_of_routine(timing);
    (name + suffix, queue)
}

/// The end of an OpenACC routine's name, and its last argument if it is queued.
pub fn queue_of_routine(timing: &Timing) -> (&'static str, String) {
    match timing.mode {
        Mode::Queued(Queue::Default) => ("_async", ", acc_async_noval".into()),
        Mode::Queued(Queue::Numbered(queue)) => ("_async", format!(", {queue}")),
        Mode::Synchronous | Mode::Deferred => ("", String::new()),
    }
}

pub fn wait(dialect: Dialect, timing: &Timing) -> Directive {
    let mut clauses = timing_clauses(dialect, timing);
    match dialect.api {
        Api::OpenMp => Directive::new(dialect, "taskwait", clauses),
        // The directive is written like the clause.
        Api::OpenAcc if timing.after.is_empty() => Directive::new(dialect, "wait", clauses),
        Api::OpenAcc => Directive::new(dialect, &clauses.remove(0), clauses),
    }
}

/// The task around a host's assignment, if it is deferred. `is_shared` picks the operands that
/// are to be listed so.
pub fn task(
    dialect: Dialect,
    assignment: &Assignment,
    timing: &Timing,
    is_shared: impl Fn(&Section) -> bool,
) -> Option<Directive> {
    let shared = assignment.operands().filter(|operand| is_shared(operand));
    let mut clauses: Vec<_> = shared
        .map(|operand| format!("shared({})", name_of(&operand.object)))
        .collect();
    clauses.sort();
    clauses.dedup();
    clauses.extend(dependences(dialect, timing));
    (timing.mode == Mode::Deferred).then(|| Directive::new(dialect, "task", clauses))
}

fn offloading(dialect: Dialect, name: &str) -> String {
    match dialect.api {
        Api::OpenMp => format!("target {name}"),
        Api::OpenAcc => name.to_owned(),
    }
}

fn reduction(assignment: &Assignment) -> Option<String> {
    let operator = match assignment.operator {
        Operator::Sum => "+",
        Operator::Max => "max",
        Operator::Replace | Operator::Mix => return None,
    };
    let target = name_of(&assignment.target.object);
    Some(format!("reduction({operator}: {target})"))
}

fn data_clauses(dialect: Dialect, maps: &[Map], transfer: Option<Transfer>) -> Vec<String> {
    let explicit = maps.iter().filter(|map| map.spelling != Spelling::Implicit);
    let clause = |map: &Map| {
        let item = item(dialect.language, map);
        match dialect.api {
            Api::OpenAcc => format!("{}({item})", openacc_clause(map.kind, transfer)),
            Api::OpenMp => openmp_clause(map, transfer, &item),
        }
    };
    explicit.map(clause).collect()
}

fn openacc_clause(kind: MapKind, transfer: Option<Transfer>) -> &'static str {
    match (kind, transfer) {
        (MapKind::To, Some(Transfer::Update)) => "device",
        (_, Some(Transfer::Update)) => "self",
        (MapKind::Alloc, Some(Transfer::Exit)) => "delete",
        (MapKind::Alloc, _) => "create",
        (MapKind::To, _) => "copyin",
        (MapKind::From, _) => "copyout",
        (MapKind::ToFrom, _) => "copy",
        (MapKind::Present, _) => "present",
        (MapKind::Firstprivate, _) => "firstprivate",
    }
}

fn openmp_clause(map: &Map, transfer: Option<Transfer>, item: &str) -> String {
    let kind = match (map.kind, transfer) {
        (MapKind::Firstprivate, _) => return format!("firstprivate({item})"),
        (MapKind::Alloc, Some(Transfer::Exit)) => "release",
        (MapKind::Alloc | MapKind::Present, _) => "alloc",
        (MapKind::To, _) => "to",
        (MapKind::From, _) => "from",
        (MapKind::ToFrom, _) => "tofrom",
    };
    match transfer {
        Some(Transfer::Update) => format!("{kind}({item})"),
        _ if map.always => format!("map(always, {kind}: {item})"),
        _ => format!("map({kind}: {item})"),
    }
}

fn timing_clauses(dialect: Dialect, timing: &Timing) -> Vec<String> {
    let mut clauses = dependences(dialect, timing);
    clauses.extend(match timing.mode {
        Mode::Synchronous => None,
        Mode::Queued(Queue::Default) => Some("async".into()),
        Mode::Queued(Queue::Numbered(queue)) => Some(format!("async({queue})")),
        Mode::Deferred => Some("nowait".into()),
    });
    clauses
}

fn dependences(dialect: Dialect, timing: &Timing) -> Vec<String> {
    let clause = |dependence: &Dependence| {
        let (kind, object) = match dependence {
            Dependence::Queue(queue) => return format!("wait({queue})"),
            Dependence::In(object) => ("in", object),
            Dependence::Out(object) => ("out", object),
            Dependence::InOut(object) => ("inout", object),
        };
        let item = dependence_item(dialect.language, object);
        format!("depend({kind}: {item})")
    };
    timing.after.iter().map(clause).collect()
}
