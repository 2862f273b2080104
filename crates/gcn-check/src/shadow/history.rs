//! How operations have used a page, for as long as another may turn out to race with them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use check_findings::Party;
use gcn_interp::Effect;

use super::cell::Cell;
use super::flags::words;
use crate::operation::Operation;
use crate::program::Program;

/// A kernel's access, of which no more is known than its cell holds.
#[derive(Clone)]
pub struct Accessor {
    pub program: Arc<Program>,
    pub cell: Cell,
}

impl Accessor {
    pub fn party(&self) -> Party {
        let site = self.program.site(self.cell.site());
        let action = match (site.map(|it| it.effect), self.cell.is_atomic()) {
            (Some(Effect::Load), false) => "read",
            (Some(Effect::Load), true) => "atomic read",
            (Some(Effect::Store), false) => "write",
            (Some(Effect::Store), true) => "atomic write",
            (Some(Effect::Update), _) => "atomic update",
            (None, _) => "access",
        };
        Party {
            action: action.to_owned(),
            lane: Some(self.cell.lane()),
            stack: site.map_or(Vec::new(), |site| self.program.frames(site.pc)),
        }
    }

    /// Whether it loads or stores a flag, as kernels do that signal to each other or to the host.
    fn is_signal(&self) -> bool {
        let site = || self.program.site(self.cell.site());
        self.cell.is_atomic() && site().is_some_and(|it| it.effect != Effect::Update)
    }
}

/// The bytes that one operation, or one instruction of a kernel, has read or written.
#[derive(Clone)]
pub struct Use {
    pub operation: Arc<Operation>,
    pub accessor: Option<Accessor>,
    pub writes: bool,
    /// A bit for each byte of the page.
    pub bytes: Box<[u64]>,
}

impl Use {
    pub fn of_range(operation: &Arc<Operation>, writes: bool, range: &Range<usize>) -> Self {
        let mut bytes = vec![0; range.end.div_ceil(64)];
        words(range).for_each(|(word, bits)| bytes[word] = bits);
        Self {
            operation: Arc::clone(operation),
            accessor: None,
            writes,
            bytes: bytes.into(),
        }
    }

    pub fn party(&self) -> Party {
        (self.accessor.as_ref()).map_or_else(|| self.operation.party(), Accessor::party)
    }

    fn first_shared(&self, other: &Self) -> Option<usize> {
        let mut shared = self
            .bytes
            .iter()
            .zip(&other.bytes)
            .map(|(a, b)| a & b)
            .enumerate();
        let (word, bits) = shared.find(|&(_, bits)| bits != 0)?;
        Some(64 * word + bits.trailing_zeros() as usize)
    }
}

/// Two uses of one byte that nothing orders, of which one at least writes.
pub struct Conflict {
    pub uses: [Use; 2],
    /// Within the page.
    pub byte: usize,
}

impl Conflict {
    /// Whether the two operations mean to meet here, and so may order their other accesses too.
    pub fn is_communication(&self) -> bool {
        let [a, b] = self.uses.each_ref().map(|it| it.accessor.as_ref());
        match (a, b) {
            (Some(a), Some(b)) => a.cell.is_atomic() && b.cell.is_atomic(),
            _ => a.or(b).is_some_and(Accessor::is_signal),
        }
    }
}

#[derive(Default)]
pub struct History(Vec<Use>);

impl History {
    /// Drops what precedes every operation from `horizon` on. Returns whether anything is left.
    pub fn prune(&mut self, horizon: u64) -> bool {
        (self.0).retain(|it| it.operation.retired_at.load(SeqCst) > horizon);
        !self.0.is_empty()
    }

    pub fn conflicts(&self, new: &Use) -> impl Iterator<Item = Conflict> {
        let rivals = (self.0.iter()).filter(|old| {
            (old.writes || new.writes) && old.operation.may_race_with(&new.operation)
        });
        rivals.filter_map(|old| {
            Some(Conflict {
                byte: old.first_shared(new)?,
                uses: [old.clone(), new.clone()],
            })
        })
    }

    /// Whatever races with an earlier use of the same bytes races with this one too.
    pub fn add(&mut self, new: Use) {
        self.0.retain_mut(|old| {
            if old.writes == new.writes && old.operation.precedes(&new.operation) {
                (old.bytes.iter_mut().zip(&new.bytes)).for_each(|(old, new)| *old &= !new);
            }
            old.bytes.iter().any(|&bits| bits != 0)
        });
        self.0.push(new);
    }
}
