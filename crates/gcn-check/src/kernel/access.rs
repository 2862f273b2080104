//! One instruction's access to an object, page by page.

use std::cell::OnceCell;
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use check_findings::{Kind, Party, Severity};
use gcn_interp::{Addresses, Effect, Fate, VectorAccess};

use super::launch::Launch;
use super::sweeps::Dependence;
use super::thread::{Scrutiny, Thread};
use crate::event::Storage;
use crate::journal::Report;
use crate::machine::Gpu;
use crate::program::Site;
use crate::shadow::{Cell, CellTable, Object};
use crate::wording::Lineage;

pub struct Access<'a> {
    pub launch: &'a Launch,
    pub gpu: &'a dyn Gpu,
    pub thread: &'a Thread,
    pub scrutiny: Scrutiny,
    pub pc: u64,
    pub vector: &'a VectorAccess<'a>,
    /// It lacks only the lane and the bytes.
    pub cell: Cell,
    /// What stands for all its lanes in a page's summary.
    pub mark: Cell,
    /// A strided loop may load whole vectors, and then pick its own elements out of them.
    pub is_shuffled: bool,
    pub dependence: Option<Dependence>,
    /// The lane and the other site of the last race, so that a lane's words count as one.
    pub last_race: std::cell::Cell<Option<(usize, u16)>>,
}

/// Neighbouring lanes, with neighbouring addresses.
pub struct Run {
    pub first_lane: usize,
    pub addresses: Range<u64>,
}

impl Run {
    #[inline]
    fn all(vector: &VectorAccess<'_>, mut lanes: u64) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let first_lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
            let count = match vector.addresses {
                Addresses::Array(_) => (lanes >> first_lane).trailing_ones(),
                Addresses::Each(_) => 1,
            };
            lanes &= !(u64::MAX >> (64 - count) << first_lane);
            let start = vector.address(first_lane);
            Some(Self {
                first_lane,
                addresses: start..start.saturating_add(u64::from(count) * u64::from(vector.size)),
            })
        })
    }
}

/// The part of a [`Run`] that lies in one page.
pub struct Piece<'a> {
    pub object: &'a Arc<Object>,
    pub run: &'a Run,
    /// The number and the address of the page.
    pub number: usize,
    pub page: u64,
    pub bytes: Range<usize>,
}

impl Piece<'_> {
    /// How far a byte of the page lies into the run.
    #[inline]
    fn offset(&self, byte: usize) -> usize {
        (self.page + byte as u64).saturating_sub(self.run.addresses.start) as usize
    }
}

impl Access<'_> {
    /// Judges the parts of `lanes` that lie in `object`. The team may keep a table of its `cells`.
    #[inline]
    pub fn visit(
        &self,
        object: &Arc<Object>,
        cells: Option<&OnceCell<Arc<CellTable>>>,
        mut lanes: u64,
    ) {
        let is_judged = match (self.scrutiny, object.storage()) {
            (_, Storage::LibraryHeap) => return,
            // gfortran has every team set some of its pointers.
            (_, Storage::Internal) => false,
            // Libraries have variables of their own there.
            (Scrutiny::Helper, Storage::Static) => return,
            (scrutiny, _) => scrutiny.is_judged(),
        };
        if self.vector.effect != Effect::Load {
            object.note_values();
        }
        if is_judged && self.vector.effect == Effect::Store {
            self.launch.stores.note(self.cell.team(), self.vector);
            if self.thread.copied_junk.borrow().is_some() {
                self.note_store_after_junk(object);
            }
        }
        if let Some(dependence) = self.dependence.filter(|_| is_judged) {
            self.report_dependence(object, dependence);
        }
        let is_scattered = matches!(self.vector.addresses, Addresses::Each(_));
        let cells = cells.filter(|_| is_judged && is_scattered && !object.storage().is_transient());
        let table = cells.map(|it| &**it.get_or_init(|| self.launch.cell_table(object)));
        if let Some(table) = table {
            lanes = self.check_scattered(object, table, lanes);
        }
        for run in Run::all(self.vector, lanes) {
            for (number, bytes) in object.parts(&run.addresses) {
                let piece = Piece {
                    object,
                    run: &run,
                    number,
                    page: object.address(number, 0),
                    bytes,
                };
                self.visit_page(&piece, table, is_judged);
            }
        }
    }

    #[inline]
    fn visit_page(&self, piece: &Piece<'_>, table: Option<&CellTable>, is_judged: bool) {
        let page = &mut *piece.object.page(piece.number);
        if is_judged {
            let position = self.launch.footprint(piece.object, piece.number, page);
            page.settle(position, &piece.bytes);
            if self.vector.effect != Effect::Store {
                self.read(piece, page, position);
            }
            let footprint = &mut page.footprints[position];
            self.check_order(piece, footprint, page.length);
            if let (Some(table), Some(cells)) = (table, &footprint.cells) {
                table.get_or_init(piece.number, || Arc::clone(cells));
            }
        }
        if self.vector.effect != Effect::Load {
            page.update(&piece.bytes, |flags, bits| {
                flags.note_write(bits, is_judged)
            });
        }
    }

    /// Each lane of a piece, with its bytes in the page.
    pub fn shares(&self, piece: &Piece<'_>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let (size, mut start) = (usize::from(self.vector.size), piece.bytes.start);
        std::iter::from_fn(move || {
            let offset = (start < piece.bytes.end).then(|| piece.offset(start))?;
            let share = start..piece.bytes.end.min(start + size - offset % size);
            start = share.end;
            Some((piece.run.first_lane + offset / size, share))
        })
    }

    pub fn fate(&self) -> Fate {
        let (pc, effect) = (self.pc, self.vector.effect);
        self.launch.fate(self.gpu, Site { pc, effect })
    }

    pub fn party(&self, lane: usize) -> Party {
        Party {
            stack: self.thread.backtrace(&self.launch.program, self.pc),
            ..self.launch.accessor(self.cell.by(lane)).party()
        }
    }

    /// Reports a lane's access to an object. `describe` gives the message, the other party and the fix.
    pub fn note(
        &self,
        class: (Kind, Severity),
        (object, address, lane): (&Object, u64, usize),
        identity: impl Hash,
        describe: impl FnOnce(&str) -> (String, Option<Party>, String),
    ) {
        if !matches!(class.0, Kind::OutOfBounds | Kind::UseAfterRelease)
            && self.launch.has_strayed(self.pc)
        {
            return;
        }
        let identity = (self.cell.site(), Lineage(object), identity);
        self.launch.checker.journal.note(class, identity, || {
            let access = self.party(lane);
            let (message, other, fix) = describe(&access.action);
            Report {
                message,
                access,
                other,
                object: object.describe(address),
                fix,
            }
        });
    }
}
