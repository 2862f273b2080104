//! What a copy between the host and a device moves, in the program's terms.

use std::fmt;

use super::mappings::Mappings;
use crate::device::Device;
use crate::mapping::{self, Call, Object};
use crate::observe::{Operation, Place};

/// At least one of the two is known.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub clause: Option<usize>,
    pub name: Option<String>,
}

impl Subject {
    /// `None` too for libgomp's own uploads, of tables, pointers and small objects packed together.
    pub fn of(device: &Device, call: Option<&Call>, operation: &Operation<'_>) -> Option<Self> {
        let &Operation::Copy { to, from, size, .. } = operation else {
            return None;
        };
        let (host, _) = Place::host_and_device([to, from])?;
        let clause = call.and_then(|call| call.clause_of(host, size));
        let at_call = call.zip(clause).and_then(|(call, it)| call.variable(it));
        let as_mapped = || device.observer::<Mappings>()?.object_at(host)?.name();
        let name = (at_call.or_else(as_mapped)).or_else(|| Some(mapping::variable_at(host)?.0));
        (clause.is_some() || name.is_some()).then_some(Self { clause, name })
    }

    pub fn of_object(object: &Object) -> Self {
        Self {
            clause: Some(object.clause),
            name: object.name(),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.clause) {
            (Some(name), _) => f.write_str(name),
            (None, clause) => write!(f, "clause {}", clause.unwrap_or_default() + 1),
        }
    }
}
