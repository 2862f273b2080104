//! Whether the stack frame that holds some bytes is still the same one.

use std::ops::ControlFlow;

use super::HostBytes;
use crate::unwind::{self, Caller};

const WORD: usize = size_of::<usize>();
/// Enough for our frames, libgomp's and some of the program's. Each takes a while to unwind.
const MOST_FRAMES: usize = 24;
/// A frame that has gone may be covered by a larger one that leaves its return address alone. Then
/// that of a caller has changed.
const CALLERS: usize = 4;

/// It stays in its slot for as long as the frame below that lasts.
#[derive(Clone, Copy, Default)]
struct ReturnAddress {
    slot: usize,
    value: usize,
}

impl ReturnAddress {
    fn of(caller: &Caller) -> Option<Self> {
        let (slot, value) = (caller.stack.wrapping_sub(WORD), caller.return_address);
        Some(Self { slot, value }).filter(|it| !caller.is_interrupted && it.is_in_place())
    }

    fn is_in_place(&self) -> bool {
        // SAFETY: the slot is only read, and `read` first asks whether it still exists.
        let slot = unsafe { HostBytes::new(std::ptr::with_exposed_provenance(self.slot), WORD) };
        slot.read().as_deref() == Some(&self.value.to_ne_bytes())
    }
}

/// The innermost calls of a thread at one moment.
#[derive(Clone, Copy, Default)]
pub struct Backtrace {
    calls: [ReturnAddress; MOST_FRAMES],
    count: usize,
}

impl Backtrace {
    /// Of the calling thread, as far as the frame of `bytes` and its nearest callers.
    pub fn up_to(bytes: HostBytes) -> Self {
        let mut backtrace = Self::default();
        unwind::walk(|caller| {
            if let Some(call) = ReturnAddress::of(&caller) {
                backtrace.calls[backtrace.count] = call;
                backtrace.count += 1;
            }
            let is_enough = backtrace.above(bytes.range().start).count() == CALLERS;
            match is_enough || backtrace.count == MOST_FRAMES {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        backtrace
    }

    fn above(&self, address: usize) -> impl Iterator<Item = ReturnAddress> {
        let calls = self.calls[..self.count].iter().copied();
        calls.filter(move |call| call.slot > address).take(CALLERS)
    }

    pub fn frame_of(&self, bytes: HostBytes) -> FrameMark {
        FrameMark(self.above(bytes.range().start).collect())
    }
}

/// Tells one activation of a function from later ones at the same place.
pub struct FrameMark(Box<[ReturnAddress]>);

impl FrameMark {
    /// The calls that have led from `function` to the frame at `depth`, if that function made them
    /// and they are at most `most`.
    pub fn of_calls_from(function: usize, depth: usize, most: usize) -> Option<Self> {
        let (mut calls, mut is_found) = (Vec::new(), false);
        unwind::walk(|caller| {
            calls.extend((caller.stack > depth).then(|| ReturnAddress::of(&caller)));
            is_found = caller.function == function;
            match is_found || calls.len() == most {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        is_found.then(|| calls.into_iter().collect::<Option<_>>().map(Self))?
    }

    /// Never true of a live frame. It is false of a dead one until another call takes its place.
    pub fn has_gone(&self) -> bool {
        !self.0.iter().all(ReturnAddress::is_in_place)
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[inline(never)]
    fn frame_and_whether_gone(earlier: Option<&FrameMark>) -> (FrameMark, bool) {
        let local = black_box([0u8; 4]);
        // SAFETY: only the array's address is used.
        let bytes = unsafe { HostBytes::new(local.as_ptr(), local.len()) };
        let frame = Backtrace::up_to(bytes).frame_of(bytes);
        let has_gone = earlier.unwrap_or(&frame).has_gone();
        (frame, has_gone)
    }

    #[test]
    fn a_frame_has_gone_once_another_call_is_in_its_place() {
        let (first, has_gone) = frame_and_whether_gone(None);
        assert!(!has_gone);
        assert!(frame_and_whether_gone(Some(&first)).1);
    }
}
