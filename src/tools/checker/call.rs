//! A call and its objects, in the checker's terms.

use std::sync::atomic::{AtomicU16, AtomicU64};

use super::abi::{self, Handle, Storage, Table};
use super::spacing;
use crate::mapping::{Action, Call, Clause, Object, Role};

/// What is kept with a call.
pub struct Checked {
    pub handle: Handle,
    /// What libgomp gets in place of the program's kinds. It changes those of Fortran's device pointers.
    pub kinds: Box<[AtomicU16]>,
    /// The last queue that it has given work to, or [`abi::HOST`].
    pub queue: AtomicU64,
    /// Whether its clauses name all that it maps. If not, its block goes unchecked.
    pub is_plain: bool,
}

impl Checked {
    pub fn of<'a>(table: &'static Table, call: &'a Call) -> &'a Self {
        let kept = call
            .checked
            .get_or_init(|| Box::new(Self::new(table, call)));
        kept.downcast_ref()
            .expect("only the checker keeps anything there")
    }

    fn new(table: &'static Table, call: &Call) -> Self {
        let is_update = call.action == Action::gcn_ext_update && is_openacc(call);
        let describe = |(index, clause): (usize, &Clause)| {
            let must_be_present = clause.must_be_present() || is_update && clause.is_mappable();
            let is_named = must_be_present || clause.is_bare_pointer();
            (is_named || clause.is_mappable()).then(|| abi::Clause {
                host: clause.host,
                size: clause.size,
                name: is_named.then(|| call.variable(index)).flatten(),
                must_be_present,
            })
        };
        let is_plain = call.clauses.iter().all(Clause::is_understood);
        let clauses = call.clauses.iter().enumerate().filter(|_| is_plain);
        let handle = table.open(&abi::Call {
            construct: call.name,
            function: call.site.function(),
            line: call.site.line().map(|line| (&*line.path, line.number)),
            is_raw: call.action == Action::gcn_ext_raw,
            clauses: clauses.filter_map(describe).collect(),
        });
        Self {
            handle,
            kinds: match is_plain {
                true => spacing::kinds(&call.clauses).map(AtomicU16::new).collect(),
                false => call.clauses.iter().map(|it| it.kind.into()).collect(),
            },
            queue: abi::HOST.into(),
            is_plain,
        }
    }
}

fn is_openacc(call: &Call) -> bool {
    call.name.starts_with("acc")
}

/// Whether the checker is to know of `object`. Associated data lies in an allocation that it knows.
pub fn is_checked(table: &'static Table, object: &Object) -> bool {
    object.call.action != Action::gcn_ext_associate && Checked::of(table, &object.call).is_plain
}

pub fn map(table: &'static Table, object: &Object) {
    let (call, clause) = (&*object.call, object.clause());
    let is_entered = call.action == Action::gcn_ext_enter_data && call.name != "acc declare";
    let (storage, spelling) = match clause.role {
        Role::Data { to, from } => {
            let spellings = match is_openacc(call) {
                true => ["create", "copyin", "copyout", "copy"],
                false => ["map(alloc)", "map(to)", "map(from)", "map(tofrom)"],
            };
            let spelling = spellings[usize::from(to) + 2 * usize::from(from)];
            let storage = if is_entered {
                Storage::Entered
            } else {
                Storage::Scoped
            };
            // A routine has no clauses.
            (storage, Some(spelling).filter(|_| !call.name.contains('_')))
        }
        Role::Private => (Storage::Private, Some("firstprivate")),
        _ => (Storage::Internal, None),
    };
    let name = object.name();
    let described = abi::Object {
        device: object.device.0,
        host: clause.host,
        size: clause.size,
        name: name.as_deref(),
        clause: spelling,
        storage,
        is_filled: clause.is_filled(),
    };
    table.map(&Checked::of(table, call).handle, &described);
}
