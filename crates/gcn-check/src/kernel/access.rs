//! One instruction's access to an object: whether the bytes have values, and current ones.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use check_findings::{Kind, Party, Severity};
use gcn_interp::{Addresses, Effect, Fate, VectorAccess};
use parking_lot::MutexGuard;

use super::launch::Launch;
use super::thread::{Scrutiny, Thread};
use crate::event::Storage;
use crate::journal::{Report, error, warning};
use crate::machine::Gpu;
use crate::program::Site;
use crate::shadow::{Cell, Object, Page, words};
use crate::wording::{Dialect, Lineage};

/// What the emulator fills new device memory with.
const JUNK: u8 = 0xcd;
/// A copied structure may have bytes without values this near to some with.
const PADDING_REACH: usize = 128;

pub struct Access<'a> {
    pub launch: &'a Launch,
    pub gpu: &'a dyn Gpu,
    pub thread: &'a Thread,
    pub barrier_time: u32,
    pub pc: u64,
    pub vector: &'a VectorAccess<'a>,
    /// It lacks only the lane and the bytes.
    pub cell: Cell,
    /// A strided loop may load whole vectors, and then pick its own elements out of them.
    pub is_shuffled: bool,
}

/// Neighbouring lanes, with neighbouring addresses.
pub struct Run {
    pub first_lane: usize,
    pub addresses: Range<u64>,
}

impl Run {
    #[inline]
    pub fn all(vector: &VectorAccess<'_>, mut lanes: u64) -> impl Iterator<Item = Self> {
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
    pub object: &'a Object,
    pub run: &'a Run,
    /// The address of the page.
    pub page: u64,
    pub bytes: Range<usize>,
}

impl Piece<'_> {
    /// How far a byte of the page lies into the run.
    #[inline]
    pub fn offset(&self, byte: usize) -> usize {
        (self.page + byte as u64).saturating_sub(self.run.addresses.start) as usize
    }
}

impl Access<'_> {
    pub fn scrutiny(&self) -> Scrutiny {
        self.thread.current().scrutiny
    }

    #[inline]
    pub fn visit(&self, object: &Arc<Object>, runs: impl Iterator<Item = Run>) {
        let is_judged = match (self.scrutiny(), object.storage()) {
            (_, Storage::LibraryHeap) => return,
            // gfortran has every team set some of its pointers.
            (Scrutiny::Runtime | Scrutiny::Allocator, _) | (_, Storage::Internal) => false,
            // Libraries have variables of their own there.
            (Scrutiny::Helper, Storage::Static) => return,
            _ => true,
        };
        let mut held = None::<(usize, MutexGuard<'_, Page>)>;
        for run in runs {
            for (number, bytes) in object.parts(&run.addresses) {
                held.take_if(|(held, _)| *held != number);
                let (_, page) = held.get_or_insert_with(|| (number, object.page(number)));
                let piece = Piece {
                    object,
                    run: &run,
                    page: object.address(number, 0),
                    bytes,
                };
                if is_judged {
                    let cells = self.launch.cells(object, number, page);
                    if self.vector.effect != Effect::Store {
                        self.read(&piece, page, cells);
                    }
                    if !self.is_shuffled {
                        self.check_order(&piece, &mut page.cells[cells]);
                    }
                }
                if self.vector.effect != Effect::Load {
                    self.write(&piece, page, is_judged);
                }
            }
        }
    }

    #[inline]
    fn read(&self, piece: &Piece<'_>, page: &mut Page, cells: usize) {
        let mut lacking = 0;
        page.update(&piece.bytes, |flags, bits| {
            lacking |= bits & !flags.initialised;
            flags.unread &= !bits;
        });
        if lacking != 0 {
            self.check_values(piece, page);
        }
        if let Some(now) = &page.cells[cells].changed_host {
            self.check_currency(piece, page, now);
        }
    }

    #[inline]
    fn write(&self, piece: &Piece<'_>, page: &mut Page, is_result: bool) {
        let results = if is_result { u64::MAX } else { 0 };
        page.update(&piece.bytes, |flags, bits| {
            flags.initialised |= bits;
            flags.sent &= !bits;
            flags.written |= bits & results;
            flags.unread |= bits & results;
        });
        if !piece.object.has_values() {
            piece.object.note_values();
        }
    }

    /// Each lane of a piece, with its bytes in the page.
    fn shares(&self, piece: &Piece<'_>) -> impl Iterator<Item = (usize, Range<usize>)> {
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

    #[cold]
    fn check_values(&self, piece: &Piece<'_>, page: &Page) {
        let (object, fate) = (piece.object, self.fate());
        for (lane, share) in self.shares(piece) {
            let has_values = |bytes: &Range<usize>| page.count(bytes, |it| it.initialised) > 0;
            let around = share.start.saturating_sub(PADDING_REACH)
                ..page.length.min(share.end + PADDING_REACH);
            let severity = match fate {
                _ if has_values(&share) || share.len() < self.vector.size.into() => continue,
                Fate::Dropped | Fate::Masked => return,
                Fate::Copied | Fate::Shuffled if has_values(&around) => continue,
                // A buffer that is filled in part may be copied whole.
                Fate::Copied | Fate::Shuffled if object.has_values() => {
                    warning(Kind::Uninitialised)
                }
                _ => error(Kind::Uninitialised),
            };
            // Other software, such as HIP or MPI, writes device memory behind the runtime's back.
            let address = piece.page + share.start as u64;
            let found = &mut [0; 16][..share.len()];
            let is_junk = self.gpu.read(address, found) && found.iter().all(|&it| it == JUNK);
            if !is_junk && object.storage() != Storage::Heap {
                continue;
            }
            self.note(severity, (object, address, lane), (), |action| {
                let Dialect {
                    to,
                    both,
                    update_device,
                    ..
                } = object.dialect();
                let fix = match (object.storage().mirrors_host(), object.has_values()) {
                    (false, _) => "give it a value first".to_owned(),
                    (true, _) if self.launch.call().is_some_and(|it| object.is_made_by(it)) => {
                        format!("map it with {to} or {both}, or write it before it is read")
                    }
                    (true, _) => {
                        format!("map it with {to}, or send all of it with {update_device}")
                    }
                };
                (
                    format!(
                        "{action} of {}, which nothing has written",
                        object.byte(address)
                    ),
                    None,
                    fix,
                )
            });
        }
    }

    /// `now` is what the host has in this page.
    #[cold]
    fn check_currency(&self, piece: &Piece<'_>, page: &Page, now: &[u8]) {
        let Some(kept) = page.host.as_deref() else {
            return;
        };
        if kept[piece.bytes.clone()] == now[piece.bytes.clone()] || self.is_shuffled {
            return;
        }
        let is_stale = |&byte: &usize| {
            let is_sent =
                words(&(byte..byte + 1)).all(|(word, bit)| page.flags[word].sent & bit != 0);
            // A queued copy may have brought the new value to both sides.
            is_sent
                && kept[byte] != now[byte]
                && self.gpu.load(piece.page + byte as u64) != Some([now[byte]])
        };
        for (lane, share) in self
            .shares(piece)
            .filter(|(_, share)| share.clone().any(|it| is_stale(&it)))
        {
            let (object, address) = (piece.object, piece.page + share.start as u64);
            self.note(error(Kind::Stale), (object, address, lane), (), |action| {
                let update = object.dialect().update_device;
                (
                    format!(
                        "{action} of {}, which the host has changed since it was sent",
                        object.byte(address)
                    ),
                    None,
                    format!("send the new value with {update} before this region"),
                )
            });
        }
    }

    pub fn party(&self, lane: usize) -> Party {
        Party {
            stack: self.thread.backtrace(&self.launch.program, self.pc),
            ..self.launch.accessor(self.cell.by(lane, 0)).party()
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
