//! How reports speak of objects.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use crate::event::Storage;
use crate::shadow::{Maker, Object};

/// The directives that advice names, in one model's spelling.
pub struct Dialect {
    pub is_openacc: bool,
    pub to: &'static str,
    pub from: &'static str,
    pub both: &'static str,
    pub update_device: &'static str,
    pub update_host: &'static str,
    pub wait: &'static str,
    pub device_pointer: &'static str,
}

impl Dialect {
    pub fn of(is_openacc: bool) -> &'static Self {
        match is_openacc {
            true => &Self {
                is_openacc: true,
                to: "`copyin`",
                from: "`copyout`",
                both: "`copy`",
                update_device: "`update device`",
                update_host: "`update self`",
                wait: "`wait`",
                device_pointer: "`deviceptr`",
            },
            false => &Self {
                is_openacc: false,
                to: "`map(to)`",
                from: "`map(from)`",
                both: "`map(tofrom)`",
                update_device: "`target update to`",
                update_host: "`target update from`",
                wait: "`taskwait` or `depend`",
                device_pointer: "`is_device_ptr`",
            },
        }
    }
}

pub fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// Objects that one clause or one call of `malloc` makes hash alike.
pub struct Lineage<'a>(pub &'a Object);

impl Hash for Lineage<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.0.mapping.name, &self.0.mapping.clause).hash(state);
        match &self.0.maker {
            Maker::Host(call) => call.place.hash(state),
            Maker::Kernel(program, pc) => pc.wrapping_sub(program.base).hash(state),
        }
    }
}

impl Object {
    pub(crate) fn dialect(&self) -> &'static Dialect {
        Dialect::of(self.call().is_some_and(|call| call.is_openacc()))
    }

    fn has_clause(&self, among: &[&str]) -> bool {
        let own = self.mapping.clause.as_deref();
        among.iter().any(|it| Some(it.trim_matches('`')) == own)
    }

    /// Whether its clause asks for a copy to the host.
    pub(crate) fn is_fetched(&self) -> bool {
        self.has_clause(&[self.dialect().from, self.dialect().both])
    }

    /// The clause that does what its own does, and copies it to the device.
    pub(crate) fn clause_with_upload(&self) -> &'static str {
        match self.is_fetched() {
            true => self.dialect().both,
            false => self.dialect().to,
        }
    }

    /// The clause that does what its own does, and copies it to the host.
    pub(crate) fn clause_with_download(&self) -> &'static str {
        let Dialect { to, from, both, .. } = self.dialect();
        if self.has_clause(&[to, both]) {
            both
        } else {
            from
        }
    }

    /// The addresses and the name of what the user takes for the object at `address`.
    pub(crate) fn variable(&self, address: u64) -> (Range<u64>, Option<String>) {
        if let (Storage::Static, Maker::Kernel(program, _)) = (self.storage(), &self.maker)
            && let Some((offsets, name)) =
                program.code.variable_at(address.wrapping_sub(program.base))
        {
            return (
                program.base + offsets.start..program.base + offsets.end,
                Some(name),
            );
        }
        (self.start()..self.end(), self.mapping.name.clone())
    }

    /// What a sentence calls it.
    pub(crate) fn noun(&self, address: u64) -> String {
        let unnamed = match self.storage() {
            Storage::Scoped | Storage::Entered => "a mapped object",
            Storage::Private => "a private copy",
            Storage::Internal => "a pointer or descriptor",
            Storage::Allocated => "an allocation",
            Storage::Heap | Storage::LibraryHeap => "a block of the device heap",
            Storage::Static => "a static variable",
            Storage::Stack => "a variable on the team's stack",
        };
        self.variable(address)
            .1
            .unwrap_or_else(|| unnamed.to_owned())
    }

    /// Such as `byte 8 of x`.
    pub(crate) fn byte(&self, address: u64) -> String {
        let offset = address.wrapping_sub(self.variable(address).0.start);
        match self.storage() {
            Storage::Stack => self.noun(address),
            _ => format!("byte {offset} of {}", self.noun(address)),
        }
    }

    pub(crate) fn describe(&self, address: u64) -> Option<check_findings::Object> {
        let (addresses, name) = self.variable(address);
        let (origin, location) = match (&self.maker, self.storage()) {
            (_, Storage::Stack) => return None,
            (_, Storage::Static) => ("a static variable of the device".to_owned(), None),
            (Maker::Kernel(program, pc), _) => {
                let location = program.frames(*pc).into_iter().next();
                ("allocated on the device".to_owned(), location)
            }
            (Maker::Host(call), storage) => {
                let mut origin = match storage {
                    Storage::Allocated => "allocated".to_owned(),
                    _ => "mapped".to_owned(),
                };
                origin.extend(self.mapping.clause.iter().map(|it| format!(" with {it}")));
                if !call.construct.is_empty() {
                    origin += &format!(" by {}", call.construct);
                }
                (origin, Some(call.place.clone()))
            }
        };
        Some(check_findings::Object {
            name,
            size: addresses.end - addresses.start,
            origin,
            location,
        })
    }
}
