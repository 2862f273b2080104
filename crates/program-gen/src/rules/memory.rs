//! The host's and the device's copies of each object: which exist, which are current, and who
//! has used them.
//!
//! A copy is current if it holds what the program's sequential build holds at the same statement.

use std::collections::BTreeMap;
use std::ops::Range;

use super::order::{Access, Actor, History};
use super::{Outcome, Violation};
use crate::model::{Object, Role, Section};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Host,
    Device,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Host => Self::Device,
            Self::Device => Self::Host,
        }
    }
}

/// One part's bytes in one place.
#[derive(Clone, Default)]
struct Replica {
    is_current: bool,
    history: History,
}

/// An alias shares its owner's copy on the host, but has one of its own on the device.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Host,
    DeviceCopyOf(usize),
}

/// An object's entry in the table of mapped data. At most one section is mapped at a time.
#[derive(Clone, Default)]
struct Entry {
    parts: Range<usize>,
    references: usize,
    history: History,
}

#[derive(Clone, Default)]
pub struct Memory {
    /// By owner and part.
    replicas: BTreeMap<(usize, usize), BTreeMap<Place, Replica>>,
    entries: BTreeMap<usize, Entry>,
}

impl Memory {
    /// The parts of `object` that are on the device.
    pub fn mapped(&self, object: &Object) -> Option<Range<usize>> {
        let entry = self.entries.get(&object.id)?;
        (entry.references > 0).then(|| entry.parts.clone())
    }

    pub fn references(&self, object: &Object) -> usize {
        let entry = self.entries.get(&object.id);
        entry.map_or(0, |entry| entry.references)
    }

    pub fn read(&mut self, actor: &Actor, side: Side, section: &Section) -> Outcome {
        self.require_current(side, section)?;
        self.access(actor, Access::Read, side, section)
    }

    /// A computation stores new values, which makes every other copy stale.
    pub fn write(&mut self, actor: &Actor, side: Side, section: &Section) -> Outcome {
        for part in section.parts.clone() {
            let replicas = self.replicas.entry((section.object.owner(), part));
            for replica in replicas.or_default().values_mut() {
                replica.is_current = false;
            }
        }
        self.fill(actor, side, section, true)
    }

    pub fn copy_to(&mut self, actor: &Actor, side: Side, section: &Section) -> Outcome {
        self.read(actor, side.other(), section)?;
        self.fill(actor, side, section, true)
    }

    /// Memory is allocated or freed, so its contents mean nothing.
    pub fn clobber(&mut self, actor: &Actor, side: Side, section: &Section) -> Outcome {
        self.fill(actor, side, section, false)
    }

    /// Looks `section` up in the table of mapped data, and says whether it is there.
    pub fn look_up(&mut self, actor: &Actor, access: Access, section: &Section) -> Outcome<bool> {
        let entry = self.entries.entry(section.object.id).or_default();
        entry
            .history
            .access(actor, access)
            .map_err(Violation::Race)?;
        let (wanted, mapped) = (&section.parts, &entry.parts);
        match entry.references {
            0 => Ok(false),
            _ if mapped.start <= wanted.start && wanted.end <= mapped.end => Ok(true),
            _ => Err(Violation::Presence),
        }
    }

    pub fn add_reference(&mut self, section: &Section) {
        let entry = self.entries.entry(section.object.id).or_default();
        if entry.references == 0 {
            entry.parts = section.parts.clone();
        }
        entry.references += 1;
    }

    /// If it was the last, returns the section that was mapped.
    pub fn drop_reference(&mut self, section: &Section) -> Option<Section> {
        let entry = self.entries.get_mut(&section.object.id)?;
        entry.references -= 1;
        (entry.references == 0).then(|| section.object.section(entry.parts.clone()))
    }

    /// Fails with the first run of stale parts.
    pub fn require_current(&mut self, side: Side, section: &Section) -> Outcome {
        if section.object.role == Role::Workspace {
            return Ok(());
        }
        let mut is_stale = |part: &usize| !self.replica(side, &section.object, *part).is_current;
        let Some(start) = section.parts.clone().find(&mut is_stale) else {
            return Ok(());
        };
        let length = (start..section.parts.end).take_while(is_stale).count();
        let stale = section.object.section(start..start + length);
        Err(Violation::Stale(side, stale))
    }

    fn fill(&mut self, actor: &Actor, side: Side, section: &Section, is_current: bool) -> Outcome {
        for part in section.parts.clone() {
            self.replica(side, &section.object, part).is_current = is_current;
        }
        self.access(actor, Access::Write, side, section)
    }

    fn access(&mut self, actor: &Actor, access: Access, side: Side, section: &Section) -> Outcome {
        section.parts.clone().try_for_each(|part| {
            let replica = self.replica(side, &section.object, part);
            replica
                .history
                .access(actor, access)
                .map_err(Violation::Race)
        })
    }

    fn replica(&mut self, side: Side, object: &Object, part: usize) -> &mut Replica {
        let place = match side {
            Side::Host => Place::Host,
            Side::Device => Place::DeviceCopyOf(object.id),
        };
        let replicas = self.replicas.entry((object.owner(), part)).or_default();
        replicas.entry(place).or_default()
    }
}
