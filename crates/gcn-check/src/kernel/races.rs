//! Races within a launch: between threads, tasks and teams.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use check_findings::Kind;
use gcn_interp::{Addresses, Effect, WAVE_SIZE, set_bits};

use super::access::{Access, Piece};
use crate::event::Storage;
use crate::journal::{error, warning};
use crate::shadow::{Cell, CellTable, Cells, Footprint, Object, PAGE};

/// One lane's share of a word.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub object: &'a Object,
    pub cells: &'a Cells,
    pub index: usize,
    pub lane: usize,
    pub cell: Cell,
}

impl Word<'_> {
    pub fn address(&self) -> u64 {
        self.cells.start + 4 * self.index as u64 + u64::from(self.cell.bytes().trailing_zeros())
    }
}

impl Access<'_> {
    /// Whether `earlier` is known to be over.
    #[inline]
    fn follows(&self, earlier: Cell) -> bool {
        self.thread.past.includes(earlier, self.cell)
    }

    /// Whether this access would race with `earlier` on a byte that one of them writes.
    #[inline]
    fn may_race(&self, earlier: Cell) -> bool {
        !(self.follows(earlier) || self.cell.is_atomic() && earlier.is_atomic())
    }

    #[inline]
    fn races(&self, word: Word<'_>, earlier: Cell) -> bool {
        word.cell.bytes() & earlier.bytes() != 0 && self.may_race(earlier)
    }

    #[inline]
    pub fn check_order(&self, piece: &Piece<'_>, footprint: &mut Footprint, page_length: usize) {
        if footprint.cells.is_none() && self.is_shuffled {
            return;
        }
        if footprint.cells.is_none() && matches!(self.vector.addresses, Addresses::Array(_)) {
            let access = (self.mark, self.vector.effect != Effect::Load);
            let place = (&piece.bytes, page_length);
            if footprint.summary.add(access, place, |it| self.may_race(it)) {
                return;
            }
        }
        self.check_words(piece, footprint.detail(piece.page, page_length));
    }

    #[inline(never)]
    fn check_words(&self, piece: &Piece<'_>, cells: &Cells) {
        for (lane, Range { start, end }) in self.shares(piece) {
            for index in start / 4..end.div_ceil(4) {
                let (start, end) = (start.max(4 * index), end.min(4 * index + 4));
                let bytes = ((1 << (end - start)) - 1) << (start % 4);
                let word = Word {
                    object: piece.object,
                    cells,
                    index,
                    lane,
                    cell: self.cell.by(lane).with_bytes(bytes),
                };
                match self.vector.effect {
                    // That the word has been read must not be lost when the flags are settled.
                    _ if self.is_shuffled && cells.reads.get(index).bytes() != 0 => {}
                    _ if self.is_shuffled => {
                        (cells.reads).set(index, Cell::HARMLESS.with_bytes(bytes));
                    }
                    Effect::Load => self.load(word),
                    _ => self.store(word),
                }
            }
        }
    }

    /// Judges scattered lanes by the cells alone, with no lock. Returns those that need more.
    pub fn check_scattered(&self, object: &Object, table: &CellTable, lanes: u64) -> u64 {
        match (self.vector.size, self.vector.effect == Effect::Load) {
            _ if self.is_shuffled => lanes,
            (4, true) => self.check_whole_words::<1, true>(object, table, lanes),
            (8, true) => self.check_whole_words::<2, true>(object, table, lanes),
            (4, false) if self.vector.effect == Effect::Store => {
                self.check_whole_words::<1, false>(object, table, lanes)
            }
            (8, false) if self.vector.effect == Effect::Store => {
                self.check_whole_words::<2, false>(object, table, lanes)
            }
            _ => lanes,
        }
    }

    #[inline(never)]
    fn check_whole_words<const WORDS: usize, const IS_LOAD: bool>(
        &self,
        object: &Object,
        table: &CellTable,
        lanes: u64,
    ) -> u64 {
        let (mut rest, mut found) = (0, [None; WAVE_SIZE]);
        for lane in set_bits(lanes) {
            let offset = (self.vector.address(lane) - object.start()) as usize;
            let cells = table.get(offset / PAGE).filter(|cells| {
                offset.is_multiple_of(4 * WORDS) && (!IS_LOAD || cells.is_sound.load(Relaxed))
            });
            rest |= u64::from(cells.is_none()) << lane;
            found[lane] = cells.map(|cells| (&**cells, offset % PAGE / 4));
        }
        // Here the cache misses overlap. Below, each would hold up a branch.
        for &(cells, index) in found.iter().flatten() {
            cells.fetch(index);
        }
        for (lane, found) in found.into_iter().enumerate() {
            let Some((cells, first)) = found else {
                continue;
            };
            for index in first..first + WORDS {
                let word = Word {
                    object,
                    cells,
                    index,
                    lane,
                    cell: self.cell.by(lane).with_bytes(Cell::WHOLE),
                };
                match IS_LOAD {
                    true => self.load(word),
                    false => self.store(word),
                }
            }
        }
        rest
    }

    #[inline(always)]
    fn load(&self, word: Word<'_>) {
        let Word { cells, index, .. } = word;
        let write = cells.writes.get(index);
        if self.races(word, write) && !self.launch.is_hoisted(self.gpu, word.cell) {
            self.report(word, write, write.is_agreed());
        }
        let earlier = cells.reads.get(index);
        if earlier.bytes() == 0 || self.follows(earlier) {
            cells.reads.set(index, word.cell.with_bytes_of(earlier));
        } else {
            cells.other_reads.set(index, word.cell);
        }
    }

    #[inline(always)]
    fn store(&self, word: Word<'_>) {
        let Word { cells, index, .. } = word;
        let earlier = [&cells.writes, &cells.reads, &cells.other_reads].map(|it| it.get(index));
        let cell = match earlier.iter().all(|it| it.0 == 0) {
            true => word.cell,
            false => self.overwrite(word, earlier),
        };
        cells.writes.set(index, cell);
    }

    /// Judges a store to a word that the launch has touched before. Returns the word's new write.
    #[inline]
    fn overwrite(&self, word: Word<'_>, earlier: [Cell; 3]) -> Cell {
        let [write, read, other_read] = earlier;
        let (cells, cell) = (word.cells, word.cell.with_bytes_of(write));
        let is_hoisted = |access| self.launch.is_hoisted(self.gpu, access);
        let is_rival = |&it: &Cell| self.races(word, it) && !is_hoisted(it);
        if let Some(rival) = earlier.into_iter().find(is_rival) {
            // Two updates that started from one value may well end with one.
            let is_same = self.changes_nothing(word, write)
                && ![read, other_read].into_iter().any(is_hoisted);
            self.report(word, rival, is_same);
            return if is_same { cell.agreed() } else { cell };
        }
        if write.epoch() == cell.epoch() && write.site() == cell.site() {
            self.check_collision(word, write, read);
        }
        for (list, read) in [(&cells.reads, read), (&cells.other_reads, other_read)] {
            if read.bytes() != 0 {
                let rest = read.bytes() & !word.cell.bytes();
                list.set(word.index, read.with_bytes(rest));
            }
        }
        match write.is_agreed() && self.changes_nothing(word, write) {
            true => cell.agreed(),
            false => cell,
        }
    }

    /// Whether a store puts there what is there, or what the maker of `write` is about to.
    #[cold]
    fn changes_nothing(&self, word: Word<'_>, write: Cell) -> bool {
        if self.vector.effect != Effect::Store {
            return false;
        }
        let is_foreign = write.0 != 0 && write.team() != self.cell.team();
        if is_foreign && self.launch.stores.is_latest(write.team(), self.vector) {
            return true;
        }
        let (lane, size) = (word.lane, usize::from(self.vector.size));
        let stored = (self.vector.data.iter()).flat_map(|row| row[lane].to_le_bytes());
        let found = &mut [0; 16][..size];
        let is_readable = self.gpu.read(self.vector.address(lane), found);
        is_readable && word.object.is_live() && stored.take(size).eq(found.iter().copied())
    }

    #[cold]
    fn report(&self, word: Word<'_>, rival: Cell, is_same: bool) {
        let (object, address) = (word.object, word.address());
        let race = Some((word.lane, rival.site()));
        if self.last_race.replace(race) == race {
            return;
        }
        // GCC has every thread store the variable of a simd loop there, if it has had no iteration.
        let is_overwrite =
            self.vector.effect == Effect::Store && word.cells.writes.get(word.index) == rival;
        let class = match is_same || is_overwrite && object.storage() == Storage::Stack {
            true => warning(Kind::Race),
            false => error(Kind::Race),
        };
        self.note(
            class,
            (object, address, word.lane),
            rival.site(),
            |action| {
                let (who, fix) = self.explain(word, rival);
                let byte = object.byte(address);
                let mut message = format!("{action} of {byte} races with another {who}");
                if is_same {
                    message += ", though both have the same value";
                }
                let rival = self.launch.accessor(rival).party();
                (message, Some(rival), fix.to_owned())
            },
        );
    }

    /// Who the other party is, and what is likely to mend the race.
    fn explain(&self, word: Word<'_>, rival: Cell) -> (&'static str, &'static str) {
        /// A variable of up to this size is more likely a sum or a temporary than an array.
        const SCALAR: u64 = 16;
        let is_team = rival.team() != self.cell.team();
        let is_task = self.thread.is_in_task() || rival.thread() == self.cell.thread();
        let (variable, _) = word.object.variable(word.address());
        let is_on_stack = word.object.storage() == Storage::Stack;
        let is_array = variable.end - variable.start > SCALAR && !is_on_stack;
        let fix = match (is_team, is_array) {
            (false, _) if is_task => {
                return (
                    "task",
                    "order the two with `depend` or `taskwait`, or use an atomic",
                );
            }
            _ if is_on_stack => {
                "make it private, or use a reduction or atomic; if one thread is to read what \
                 another has written, put a barrier between the two"
            }
            (_, false) => "make it private, or use a reduction or atomic",
            (true, true) => {
                "make it private if it is scratch space; give each iteration its own elements, \
                 with a second array if it reads its neighbours; share the loop out among the \
                 teams; split the region where one loop needs another's results; or use an atomic"
            }
            (false, true) => {
                "make it private if it is scratch space; give each iteration its own elements, \
                 with a second array if it reads its neighbours; put a barrier where one loop \
                 needs another's results; or use an atomic"
            }
        };
        (if is_team { "team" } else { "thread" }, fix)
    }
}
