//! Races within a launch: between lanes, threads and teams.

use std::ops::Range;

use check_findings::Kind;
use gcn_interp::{Addresses, Effect};

use super::access::{Access, Piece};
use crate::event::Storage;
use crate::journal::{error, warning};
use crate::shadow::{Cell, Cells};

/// A load belongs to the same trip of a vectorised loop as a store up to this many bytes on.
const LOOP_REACH: u64 = 1024;

/// One cell's share of an access.
#[derive(Clone, Copy)]
struct Word {
    index: usize,
    cell: Cell,
    /// The hash of what a store puts there.
    value: u8,
}

impl Access<'_> {
    /// Whether `earlier` is known to be over.
    #[inline]
    fn follows(&self, earlier: Cell) -> bool {
        let (own, other, time) = (self.cell.thread(), earlier.thread(), earlier.time());
        own == other
            || own >> 4 == other >> 4 && time <= self.barrier_time
            || time <= self.thread.clock.of(other)
            || time == Cell::END_OF_TIME
    }

    /// Whether the access at hand races with `earlier`, given that one of them writes.
    #[inline]
    fn races(&self, own: Cell, earlier: Cell) -> bool {
        own.bytes() & earlier.bytes() != 0
            && !(own.is_atomic() && earlier.is_atomic())
            && !self.follows(earlier)
    }

    #[inline]
    pub fn check_order(&self, piece: &Piece<'_>, cells: &mut Cells) {
        let size = usize::from(self.vector.size);
        let indices = cells.indices(&piece.bytes, size);
        let is_load = self.vector.effect == Effect::Load;
        cells.provide(is_load);
        if indices.len() > 1 && self.record_untouched(piece, cells, &indices) {
            return;
        }
        let width = 1 << cells.shift;
        for index in indices {
            let start = piece.bytes.start.max(index * width);
            let end = piece.bytes.end.min((index + 1) * width);
            let bytes = match width {
                4 => ((1 << (end - start)) - 1) << (start % 4),
                _ => 15,
            };
            let (lane, within) = match piece.offset(start) {
                0 => (piece.run.first_lane, 0),
                offset => (piece.run.first_lane + offset / size, offset % size),
            };
            let word = Word {
                index,
                cell: self.cell.by(lane, bytes),
                value: self.hash(lane, within / 4, width),
            };
            match is_load {
                true => self.load(piece, cells, word),
                false => self.store(piece, cells, word),
            }
        }
    }

    /// A shortcut for lanes that each take one cell, where only this thread has been before.
    #[inline]
    fn record_untouched(
        &self,
        piece: &Piece<'_>,
        cells: &mut Cells,
        indices: &Range<usize>,
    ) -> bool {
        let size = usize::from(self.vector.size);
        if size != 1 << cells.shift || !piece.bytes.start.is_multiple_of(size) {
            return false;
        }
        let is_foreign = |list: &[Cell]| {
            let cells = list.get(indices.clone()).unwrap_or_default();
            Cell::any_of_another(cells, self.cell)
        };
        if is_foreign(&cells.writes) || is_foreign(&cells.reads) {
            return false;
        }
        let first_lane = piece.run.first_lane + piece.offset(piece.bytes.start) / size;
        let list = match self.vector.effect {
            Effect::Load => &mut cells.reads,
            _ if is_foreign(&cells.other_reads) => return false,
            _ => {
                let values = cells.values[indices.clone()].iter_mut();
                (first_lane..)
                    .zip(values)
                    .for_each(|(lane, it)| *it = self.hash(lane, 0, size));
                &mut cells.writes
            }
        };
        let list = list[indices.clone()].iter_mut();
        (first_lane..)
            .zip(list)
            .for_each(|(lane, it)| *it = self.cell.by(lane, 15));
        true
    }

    /// Of the `width` bytes that a lane stores from its word `first` on.
    #[inline]
    fn hash(&self, lane: usize, first: usize, width: usize) -> u8 {
        let word = |number: usize| self.vector.data.get(number).map_or(0, |row| row[lane % 64]);
        let low = word(first) & u32::MAX >> (32 - 8 * self.vector.size.min(4));
        let value = low
            ^ if width == 8 {
                word(first + 1).rotate_left(11)
            } else {
                0
            };
        ((value ^ value >> 15).wrapping_mul(0x9e37_79b1) >> 24) as u8
    }

    #[inline]
    fn load(&self, piece: &Piece<'_>, cells: &mut Cells, word: Word) {
        if let Some(&write) = cells.writes.get(word.index)
            && self.races(word.cell, write)
        {
            self.report(piece, cells, word, write, write.is_agreed());
        }
        let earlier = cells.reads[word.index];
        if earlier.0 == 0 || self.follows(earlier) {
            cells.reads[word.index] = word.cell.with_bytes_of(earlier);
        } else {
            cells.other_reads.resize(cells.reads.len(), Cell::default());
            cells.other_reads[word.index] = word.cell;
        }
    }

    #[inline]
    fn store(&self, piece: &Piece<'_>, cells: &mut Cells, word: Word) {
        let at = |list: &[Cell]| list.get(word.index).copied().unwrap_or_default();
        let (write, reads) = (
            at(&cells.writes),
            [at(&cells.reads), at(&cells.other_reads)],
        );
        let mut cell = word.cell.with_bytes_of(write);
        let mut rivals = [write, reads[0], reads[1]].into_iter();
        if let Some(rival) = rivals.find(|&it| self.races(word.cell, it)) {
            let is_same = self.changes_nothing(piece, cells, word);
            self.report(piece, cells, word, rival, is_same);
            cell = if is_same { cell.agreed() } else { cell };
        } else if write.epoch() == word.cell.epoch()
            && self.vector.lanes & (self.vector.lanes - 1) != 0
        {
            self.check_lanes(piece, cells, word, [write, reads[0]]);
        } else if write.is_agreed() && cells.values[word.index] == word.value {
            cell = cell.agreed();
        }
        (cells.writes[word.index], cells.values[word.index]) = (cell, word.value);
    }

    /// Whether a store puts there what is there, or what another thread is about to.
    #[cold]
    fn changes_nothing(&self, piece: &Piece<'_>, cells: &Cells, word: Word) -> bool {
        if self.vector.effect != Effect::Store {
            return false;
        }
        if cells.writes[word.index].0 != 0 && cells.values[word.index] == word.value {
            return true;
        }
        let (lane, size) = (
            word.cell.lane().lane as usize,
            usize::from(self.vector.size),
        );
        let stored = self
            .vector
            .data
            .iter()
            .flat_map(|row| row[lane].to_le_bytes());
        let found = &mut [0; 16][..size];
        let is_readable = self.gpu.read(self.vector.address(lane), found);
        is_readable && piece.object.is_live() && stored.take(size).eq(found.iter().copied())
    }

    /// Lanes that read one element and then all write it lose each other's updates.
    #[cold]
    fn check_lanes(&self, piece: &Piece<'_>, cells: &Cells, word: Word, [write, read]: [Cell; 2]) {
        let Addresses::Each(addresses) = self.vector.addresses else {
            return;
        };
        let [own, other] = [word.cell, write].map(|it| it.lane().lane as usize);
        let is_this_instruction = write.site() == word.cell.site()
            && other < own
            && self.vector.lanes >> other & 1 != 0
            && addresses[other] == addresses[own];
        if !is_this_instruction || word.cell.is_atomic() || read.epoch() != word.cell.epoch() {
            return;
        }
        let load = self.launch.program.site(read.site());
        if load.is_some_and(|it| self.pc.wrapping_sub(it.pc) <= LOOP_REACH) {
            let (object, address) = (
                piece.object,
                piece.page + (word.index << cells.shift) as u64,
            );
            self.note(error(Kind::Race), (object, address, own), (), |_| {
                (
                    format!("two lanes update {} at once", object.byte(address)),
                    Some(self.launch.accessor(write).party()),
                    "make the update atomic, or take simd or vector off the loop".to_owned(),
                )
            });
        }
    }

    #[cold]
    fn report(&self, piece: &Piece<'_>, cells: &Cells, word: Word, rival: Cell, is_same: bool) {
        let first = piece.bytes.start.max(word.index << cells.shift);
        let (object, address) = (piece.object, piece.page + first as u64);
        let (own, other) = (word.cell.lane(), rival.lane());
        // GCC has every thread store the variable of a simd loop there, if it has had no iteration.
        let is_overwrite = self.vector.effect == Effect::Store && cells.writes[word.index] == rival;
        let class = if is_same || is_overwrite && object.storage() == Storage::Stack {
            warning(Kind::Race)
        } else {
            error(Kind::Race)
        };
        self.note(
            class,
            (object, address, own.lane as usize),
            rival.site(),
            |action| {
                let who = if own.team == other.team {
                    "thread"
                } else {
                    "team"
                };
                let mut message = format!(
                    "{action} of {} races with another {who}",
                    object.byte(address)
                );
                if is_same {
                    message += ", though both have the same value";
                }
                let fix = "make it private, or use a reduction or atomic";
                (
                    message,
                    Some(self.launch.accessor(rival).party()),
                    fix.to_owned(),
                )
            },
        );
    }
}
