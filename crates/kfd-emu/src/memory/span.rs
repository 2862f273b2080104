//! The only code that dereferences the memory that GPUs use.

#![allow(unsafe_code)]

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

use gcn_interp::{Lent, WAVE_SIZE};

/// Bytes that stay accessible for `'a`, and that other threads may use at the same time.
///
/// An offset or length beyond the end is a bug in the caller, and panics.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    start: *mut u8,
    length: usize,
    memory: PhantomData<&'a [AtomicU8]>,
}

/// From this many bytes on, a wave's access is a copy rather than a loop over words.
const LONG: usize = 128;

/// Loads `$bytes`, a whole number of `$atomic`s, from the suitably aligned `$from`.
macro_rules! load_as {
    ($atomic:ty, $from:expr, $bytes:expr) => {{
        let (words, _) = $bytes.as_chunks_mut::<{ size_of::<$atomic>() }>();
        for (index, word) in words.iter_mut().enumerate() {
            // SAFETY: `Span::at` has checked the bounds, and the caller the alignment.
            let source = unsafe { &*$from.cast::<$atomic>().add(index) };
            *word = source.load(Relaxed).to_le_bytes();
        }
    }};
}

/// Stores `$bytes`, a whole number of `$atomic`s, at the suitably aligned `$to`.
macro_rules! store_as {
    ($atomic:ty, $integer:ty, $to:expr, $bytes:expr) => {{
        let (words, _) = $bytes.as_chunks::<{ size_of::<$atomic>() }>();
        for (index, word) in words.iter().enumerate() {
            // SAFETY: `Span::at` has checked the bounds, and the caller the alignment.
            let target = unsafe { &*$to.cast::<$atomic>().add(index) };
            target.store(<$integer>::from_le_bytes(*word), Relaxed);
        }
    }};
}

impl<'a> Span<'a> {
    pub const EMPTY: Self = Self {
        start: ptr::dangling_mut(),
        length: 0,
        memory: PhantomData,
    };

    /// # Safety
    /// The bytes stay readable for `'a`, and writable too if the span is written.
    pub unsafe fn new(address: usize, length: usize) -> Self {
        Self {
            start: ptr::with_exposed_provenance_mut(address),
            length,
            memory: PhantomData,
        }
    }

    pub fn len(self) -> usize {
        self.length
    }

    /// The `length` bytes from `offset` on.
    pub fn part(self, offset: usize, length: usize) -> Self {
        let start = self.at(offset, length);
        Self {
            start,
            length,
            ..self
        }
    }

    #[inline]
    fn at(self, offset: usize, length: usize) -> *mut u8 {
        assert!(length <= self.length && offset <= self.length - length);
        self.start.wrapping_add(offset)
    }

    /// Loads with acquire ordering, in the widest units that position and length allow.
    #[inline(always)]
    pub fn read(self, offset: usize, bytes: &mut [u8]) {
        let from = self.at(offset, bytes.len());
        match (bytes.len(), (from.addr() | bytes.len()).trailing_zeros()) {
            // The commonest lengths get their own arms, in which the loop disappears.
            (4, 2..) => load_as!(AtomicU32, from, bytes[..4]),
            (8, 3..) => load_as!(AtomicU64, from, bytes[..8]),
            (LONG.., 2..) => {
                self.part(offset, bytes.len()).prefetch_ahead();
                // SAFETY: `at` has checked the bounds, and `bytes` is ours alone. The C library
                // copies such lengths in vectors, which split no aligned word. Races are as for
                // `copy_from`.
                unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
            }
            _ => self.read_units(offset, bytes),
        }
        fence(Acquire);
    }

    #[inline(never)]
    fn read_units(self, offset: usize, bytes: &mut [u8]) {
        let from = self.at(offset, bytes.len());
        match (from.addr() | bytes.len()).trailing_zeros() {
            3.. => load_as!(AtomicU64, from, bytes),
            2 => load_as!(AtomicU32, from, bytes),
            1 => load_as!(AtomicU16, from, bytes),
            0 => load_as!(AtomicU8, from, bytes),
        }
    }

    /// Stores with release ordering, in the widest units that position and length allow.
    #[inline(always)]
    pub fn write(self, offset: usize, bytes: &[u8]) {
        let to = self.at(offset, bytes.len());
        fence(Release);
        match (bytes.len(), (to.addr() | bytes.len()).trailing_zeros()) {
            (4, 2..) => store_as!(AtomicU32, u32, to, bytes[..4]),
            (8, 3..) => store_as!(AtomicU64, u64, to, bytes[..8]),
            (LONG.., 2..) => {
                // SAFETY: `at` has checked the bounds, and `bytes` is no memory of a GPU's. The C
                // library copies such lengths in vectors, which split no aligned word.
                unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
            }
            _ => self.write_units(offset, bytes),
        }
    }

    #[inline(never)]
    fn write_units(self, offset: usize, bytes: &[u8]) {
        let to = self.at(offset, bytes.len());
        match (to.addr() | bytes.len()).trailing_zeros() {
            3.. => store_as!(AtomicU64, u64, to, bytes),
            2 => store_as!(AtomicU32, u32, to, bytes),
            1 => store_as!(AtomicU16, u16, to, bytes),
            0 => store_as!(AtomicU8, u8, to, bytes),
        }
    }

    /// The span as the interpreter takes it, for a store only if the span may be written.
    #[inline(always)]
    pub fn lend(self) -> Option<Lent<'a>> {
        let bytes = NonNull::slice_from_raw_parts(NonNull::new(self.start)?, self.length);
        // SAFETY: the bytes stay readable for `'a`, and writable if the span is written, as lending
        // it for a store does. Spans make no reference to them but to atomics.
        Some(unsafe { Lent::shared(bytes) })
    }

    /// Asks the host's cache for what a loop over an array will load two rounds on. The host's own
    /// prefetcher loses track of an array amid scattered accesses.
    #[inline(always)]
    pub fn prefetch_ahead(self) {
        const ROUND: usize = 4 * WAVE_SIZE;
        for offset in (2 * ROUND..3 * ROUND).step_by(64) {
            // SAFETY: x86-64 has SSE, and a prefetch accesses no memory, whatever its address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(self.start.wrapping_add(offset).cast()) };
        }
    }

    /// The word at `offset`, unless it is misaligned.
    pub fn atomic_u32(self, offset: usize) -> Option<&'a AtomicU32> {
        let word = self.at(offset, 4).cast::<AtomicU32>();
        // SAFETY: the word is aligned and within the span.
        word.is_aligned().then(|| unsafe { &*word })
    }

    /// The word at `offset`, unless it is misaligned.
    pub fn atomic_u64(self, offset: usize) -> Option<&'a AtomicU64> {
        let word = self.at(offset, 8).cast::<AtomicU64>();
        // SAFETY: the word is aligned and within the span.
        word.is_aligned().then(|| unsafe { &*word })
    }

    /// Overwrites the span with the start of `source`.
    pub fn copy_from(self, source: Span<'_>) {
        // SAFETY: both ranges are accessible. A program that changes one during the copy gets a
        // mixture of bytes, as on hardware; we draw no conclusion from their values.
        unsafe { ptr::copy(source.at(0, self.length), self.start, self.length) };
    }

    /// Repeats `pattern` from the start of the span to its end.
    pub fn fill(self, pattern: [u8; 4]) {
        for offset in (0..self.length & !3).step_by(4) {
            // SAFETY: the four bytes are within the span. Races are as for `copy_from`.
            unsafe { self.start.add(offset).cast::<[u8; 4]>().write(pattern) };
        }
        self.write(self.length & !3, &pattern[..self.length & 3]);
    }
}
