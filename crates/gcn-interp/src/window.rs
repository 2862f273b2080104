//! Memory that the embedder lends, so that words move straight between it and the registers.
//!
//! Every access is of integers or of vectors of them, which splits no aligned word. A program that
//! races gets either value, as on hardware; we draw no conclusion from it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;

use crate::WAVE_SIZE;
use crate::integer::{halves, join, set_bits};
use crate::registers::Row;

/// Bytes of the device's that lie side by side in the host's memory.
pub struct Lent<'a> {
    start: NonNull<u8>,
    length: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> From<&'a mut [u8]> for Lent<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the borrow keeps the bytes readable, writable and ours alone for `'a`.
        unsafe { Self::shared(bytes.into()) }
    }
}

impl Lent<'_> {
    /// Bytes that other threads may use at the same time.
    ///
    /// # Safety
    /// While the result lives, the host can read `bytes`, and write them if they are lent for a
    /// store. Nobody holds a reference to them, unless it is to atomics.
    #[inline(always)]
    pub unsafe fn shared(bytes: NonNull<[u8]>) -> Self {
        Self {
            start: bytes.cast(),
            length: bytes.len(),
            borrow: PhantomData,
        }
    }

    /// How many bytes there are.
    #[expect(clippy::len_without_is_empty, reason = "no caller needs `is_empty`")]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Loads an array with `N` words for each lane, into a row for each word.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "`lane` indexes every row")]
    pub(crate) fn load_array<const N: usize>(self, rows: &mut [Row; N]) {
        let from = self.array::<N>();
        // The compiler vectorises only what it can see to be apart from the registers.
        let mut loaded = [[0; WAVE_SIZE]; N];
        for lane in 0..WAVE_SIZE {
            // SAFETY: `array` has checked that `N` is 1 or 2, and that each lane has `N` words.
            let words = unsafe { read(from.add(4 * N * lane), 4 * N) };
            (0..N).for_each(|dword| loaded[dword][lane] = words[dword]);
        }
        *rows = loaded;
        fence(Acquire);
    }

    /// The reverse of [`Self::load_array`], in bytes that were lent for a store.
    #[inline(always)]
    pub(crate) fn store_array<const N: usize>(self, rows: &[Row; N]) {
        let to = self.array::<N>().cast::<[[u32; N]; WAVE_SIZE]>();
        fence(Release);
        let mut elements = [[0; N]; WAVE_SIZE];
        for (lane, element) in elements.iter_mut().enumerate() {
            (0..N).for_each(|dword| element[dword] = rows[dword][lane]);
        }
        // SAFETY: `array` has checked that the bytes, which are writable, are as many as these.
        unsafe { to.write_unaligned(elements) };
    }

    #[inline(always)]
    fn array<const N: usize>(&self) -> *mut u8 {
        const { assert!(N == 1 || N == 2) };
        assert!(self.length == size_of::<[Row; N]>());
        self.start.as_ptr()
    }
}

/// Memory in which scattered lanes need no translation.
pub struct Window<'a> {
    /// Where it starts on the device.
    pub address: u64,
    /// All of it.
    pub bytes: Lent<'a>,
    /// Each lane that is served adds one.
    pub accesses: &'a mut u64,
}

impl<'a> Window<'a> {
    /// Where the lanes in `mask` have their `BYTES` bytes, which are at `base` plus the words of the
    /// row `offsets`. `None` unless all are in the window, and no offset is below `floor`.
    #[inline(always)]
    pub(crate) fn find<const BYTES: usize>(
        self,
        rows: &'a mut [Row],
        base: u64,
        offsets: usize,
        floor: u32,
        mask: u64,
    ) -> Option<Places<'a, BYTES>> {
        // The lowest offset that will do, where that lies, and how much higher one may be.
        let lowest = floor.max(u32::try_from(self.address.saturating_sub(base)).ok()?);
        let skipped = (base.checked_add(lowest.into())? - self.address) as usize;
        let room = self.bytes.length.checked_sub(skipped)?.checked_sub(BYTES)?;
        let reach = room.min((u32::MAX - lowest) as usize) as u32;
        let mut farthest = 0;
        for (lane, offset) in rows[offsets].iter().enumerate() {
            // An offset below the lowest wraps around, to beyond the reach.
            let is_active = ((mask >> lane & 1) as u32).wrapping_neg();
            farthest = (offset.wrapping_sub(lowest) & is_active).max(farthest);
        }
        if farthest > reach {
            return None;
        }
        *self.accesses += u64::from(mask.count_ones());
        let start = self.bytes.start.as_ptr();
        Some(Places {
            base: start.wrapping_add(skipped).wrapping_sub(lowest as usize),
            rows,
            offsets,
            mask,
        })
    }
}

/// Lanes whose `BYTES` bytes, at `base` plus their offsets, are within a window.
pub struct Places<'a, const BYTES: usize> {
    base: *mut u8,
    /// The wave's registers. The borrow keeps the offsets as they were when they were checked.
    rows: &'a mut [Row],
    offsets: usize,
    mask: u64,
}

impl<const BYTES: usize> Places<'_, BYTES> {
    /// Loads into the rows from `dest` on, which may include that of the offsets.
    #[inline(never)]
    pub fn load(&mut self, dest: usize) {
        self.for_each_lane(dest, |from, rows, lane| {
            // SAFETY: `find` has checked that the window has the lane's bytes.
            let words = unsafe { read(from, BYTES) };
            (rows.iter().zip(words)).for_each(|(row, word)| row[lane].set(word));
        });
        fence(Acquire);
    }

    /// Stores the rows from `data` on, in a window that was lent for that. The highest lane wins.
    #[inline(never)]
    pub fn store(&mut self, data: usize) {
        fence(Release);
        self.for_each_lane(data, |to, rows, lane| {
            let word = |dword: usize| rows[dword][lane].get();
            // SAFETY: `find` has checked that the window, which is writable, has `BYTES` bytes at
            // `to`. No arm writes more.
            unsafe {
                match BYTES {
                    1 => to.write(word(0) as u8),
                    2 => to.cast::<u16>().write_unaligned(word(0) as u16),
                    4 => to.cast::<u32>().write_unaligned(word(0)),
                    _ => (0..BYTES / 8).for_each(|pair| {
                        let value = join(word(2 * pair), word(2 * pair + 1));
                        to.cast::<u64>().add(pair).write_unaligned(value);
                    }),
                }
            }
        });
    }

    /// Visits each lane's place, with the rows from `data` on. A visit changes only its own lane's
    /// words, so the offsets that are yet to be used stay as they were.
    #[inline(always)]
    fn for_each_lane(&mut self, data: usize, visit: impl Fn(*mut u8, &[SharedRow], usize)) {
        const { assert!(matches!(BYTES, 1 | 2 | 4 | 8 | 16)) };
        let cells = Cell::from_mut(self.rows.as_flattened_mut()).as_slice_of_cells();
        let rows: &[SharedRow] = cells.as_chunks().0;
        let (offsets, rows) = (&rows[self.offsets], &rows[data..][..BYTES.div_ceil(4)]);
        let base = self.base;
        let visit =
            |lane: usize| visit(base.wrapping_add(offsets[lane].get() as usize), rows, lane);
        if self.mask == u64::MAX {
            // The compiler unrolls a short loop fully, and a long one hardly at all.
            for group in 0..WAVE_SIZE / 16 {
                (0..16).for_each(|lane| visit(16 * group + lane));
            }
        } else {
            set_bits(self.mask).for_each(visit);
        }
    }
}

type SharedRow = [Cell<u32>; WAVE_SIZE];

/// One lane's element, extended with zeros.
///
/// # Safety
/// `bytes` is 1, 2, 4, 8 or 16, and that many can be read at `from`.
#[inline(always)]
unsafe fn read(from: *const u8, bytes: usize) -> [u32; 4] {
    let mut words = [0; 4];
    // SAFETY: each arm reads `bytes` bytes at `from`, and needs no alignment.
    unsafe {
        match bytes {
            1 => words[0] = from.read().into(),
            2 => words[0] = from.cast::<u16>().read_unaligned().into(),
            4 => words[0] = from.cast::<u32>().read_unaligned(),
            _ => (0..bytes / 8).for_each(|pair| {
                [words[2 * pair], words[2 * pair + 1]] =
                    halves(from.cast::<u64>().add(pair).read_unaligned());
            }),
        }
    }
    words
}
