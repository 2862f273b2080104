//! The host's side of a queued copy.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gcn_runtime::{HostSource, HostTarget, live_stack};

/// Bytes of the program's, which its threads may be using.
#[derive(Clone, Copy, Debug)]
pub struct HostBytes {
    start: usize,
    size: usize,
}

impl HostBytes {
    /// # Safety
    /// Those of the bytes that exist may be read, and written if they are a copy's target, until the
    /// copy is made. A construct's private data and temporaries may go sooner, so those are looked
    /// at later only through [`Self::try_read`], or after asking whether they are still there.
    pub unsafe fn new(start: *const u8, size: usize) -> Self {
        let start = start.expose_provenance();
        Self { start, size }
    }

    #[cfg(test)]
    pub fn leaked(value: &[u8]) -> Self {
        let (start, size) = (Vec::leak(value.to_vec()).as_mut_ptr(), value.len());
        // SAFETY: a leaked vector is readable and writable for good.
        unsafe { Self::new(start, size) }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.start.saturating_add(self.size)
    }

    /// The bytes at these addresses, which must all be among ours.
    pub fn part(self, range: Range<usize>) -> Self {
        assert!(self.start <= range.start && range.end <= self.range().end);
        let (start, size) = (range.start, range.len());
        Self { start, size }
    }

    fn pointer(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start)
    }

    pub fn as_source(self) -> HostSource<'static> {
        // SAFETY: `new` was promised that the bytes are readable whenever they are copied.
        unsafe { HostSource::from_raw(self.pointer(), self.size) }
    }

    pub fn as_target(self) -> HostTarget<'static> {
        // SAFETY: `new` was promised that the bytes are writable whenever they are copied to.
        unsafe { HostTarget::from_raw(self.pointer(), self.size) }
    }

    /// `None` if the host cannot read them.
    pub fn read(self) -> Option<Vec<u8>> {
        self.as_source().to_vec()
    }

    /// As [`Self::read`], for bytes that the program may unmap at this very moment. The kernel
    /// reads them, and it refuses to for some that are still there.
    pub fn try_read(self) -> Option<Vec<u8>> {
        let mut bytes = vec![0u8; self.size];
        let [local, remote] = [bytes.as_mut_ptr(), self.pointer()].map(|start| libc::iovec {
            iov_base: start.cast(),
            iov_len: self.size,
        });
        // SAFETY: the kernel writes only to the vector, and checks the addresses that it reads.
        let read = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
        (read.try_into() == Ok(self.size)).then_some(bytes)
    }

    pub fn write(self, value: &[u8]) {
        assert!(value.len() == self.size && self.is_writable());
        // SAFETY: the bytes were just found writable, and `value` is as long.
        unsafe { libc::memcpy(self.pointer().cast(), value.as_ptr().cast(), self.size) };
    }

    /// Stores `new` and returns true if the bytes hold `expected`. Each aligned word is compared
    /// and stored in one step, so a scalar that the program writes at that moment keeps its value.
    /// They must be writable.
    pub fn compare_and_swap(self, expected: &[u8], new: &[u8]) -> bool {
        const WORD: usize = size_of::<u64>();
        let swap_word = |address: usize| {
            let part = address.max(self.start)..(address + WORD).min(self.range().end);
            let ours = part.start - self.start..part.end - self.start;
            let (expected, new) = (&expected[ours.clone()], &new[ours]);
            let replace = |word: u64| {
                let mut bytes = word.to_ne_bytes();
                let found = &mut bytes[part.start - address..part.end - address];
                (found == expected).then(|| found.copy_from_slice(new))?;
                Some(u64::from_ne_bytes(bytes))
            };
            // SAFETY: the word is aligned, so it lies in the page of a byte that `new` was promised
            // is writable. Its other bytes keep whatever value they have.
            let word = unsafe { AtomicU64::from_ptr(ptr::with_exposed_provenance_mut(address)) };
            expected == new || word.fetch_update(Relaxed, Relaxed, replace).is_ok()
        };
        let mut words = (self.start / WORD * WORD..self.range().end).step_by(WORD);
        self.read().as_deref() == Some(expected) && words.all(swap_word)
    }

    pub fn is_readable(self) -> bool {
        self.as_source().is_readable()
    }

    pub fn is_writable(self) -> bool {
        self.as_target().is_writable()
    }

    /// Whether the bytes lie in a frame of the calling thread's.
    pub fn is_on_this_stack(self) -> bool {
        live_stack().contains(&self.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_across_words_leaves_the_neighbours_alone() {
        let all = HostBytes::leaked(&[1; 24]);
        let middle = all.part(all.start + 5..all.start + 19);
        assert!(!middle.compare_and_swap(&[2; 14], &[3; 14]));
        assert!(middle.compare_and_swap(&[1; 14], &[3; 14]));
        assert_eq!(
            all.read().unwrap(),
            [&[1; 5][..], &[3; 14], &[1; 5]].concat()
        );
    }

    #[test]
    fn only_the_calling_threads_frames_are_its_stack() {
        let local = [0u8; 4];
        // SAFETY: the array outlives the thread below, and is never written.
        let bytes = unsafe { HostBytes::new(local.as_ptr(), local.len()) };
        assert!(bytes.is_on_this_stack() && !HostBytes::leaked(&[0]).is_on_this_stack());
        let elsewhere = std::thread::spawn(move || bytes.is_on_this_stack());
        assert!(!elsewhere.join().unwrap());
    }

    #[test]
    fn bytes_that_have_gone_are_not_read() {
        let gone = HostBytes { start: 64, size: 8 };
        assert_eq!((gone.try_read(), gone.is_readable()), (None, false));
        assert_eq!(HostBytes::leaked(&[7]).try_read(), Some(vec![7]));
    }
}
