//! The ring through which device code prints, calls the host and reports its status.
//!
//! A wave takes an index from `next`, waits until that is less than a ring ahead of `consumed`,
//! fills the slot, and sets `written`. We handle slots in order, and clear `written` afterwards.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};

use super::Ending;
use crate::stdio;

const SLOTS: u32 = 1024;
const TEXT: usize = 128;

/// What libgomp's threads say, before they abort, when another thread of their team has ended.
const ORPHAN_COMPLAINTS: [&[u8]; 2] = [
    b"team master not responding; slave thread aborting",
    b"Barrier sync failed (another thread died?); aborting.",
];
/// What `abort` prints.
const ABORT_NOTICE: &[u8] = b"GCN Kernel Aborted\n";

#[repr(C, align(8))]
pub struct Console {
    status: AtomicU32,
    next: AtomicU32,
    slots: [Slot; SLOTS as usize],
    consumed: AtomicU32,
}

#[repr(C)]
struct Slot {
    written: AtomicU32,
    message: [AtomicU8; TEXT],
    kind: AtomicU32,
    payload: [AtomicU8; TEXT],
}

const _: () = {
    assert!(size_of::<Slot>() == 264 && offset_of!(Slot, payload) == 136);
    assert!(offset_of!(Console, consumed) == 270_344 && size_of::<Console>() == 270_352);
};

/// A request to run a `target` region on the host. All but the count are device addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReverseCall {
    pub function: u64,
    pub map_count: u64,
    pub addresses: u64,
    pub sizes: u64,
    pub kinds: u64,
}

/// The host's side of a running kernel.
pub trait Host {
    /// Takes the next piece of output.
    fn print(&mut self, text: &[u8]) {
        stdio::write(text);
    }

    /// Says that no more output is waiting for now.
    fn flush(&mut self) {
        stdio::flush();
    }

    /// The calling wave goes on when this returns.
    fn call(&mut self, call: ReverseCall) {
        log::warn!("ignoring a reverse offload to {:#x}", call.function);
    }
}

/// Prints, and runs no reverse offload.
pub struct StdoutHost;

impl Host for StdoutHost {}

/// How far the device may get ahead of the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlowControl {
    /// By a whole ring.
    #[default]
    Free,
    /// Each write waits until we have seen that no status is set.
    ///
    /// When an OpenMP team's first thread calls `exit`, its idle threads print a complaint and
    /// call `abort`, which overwrites the status within microseconds. This holds them at the print.
    Lockstep,
    /// Not at all, on a GPU whose atomic operations do not reach the host. `next` may stand still or
    /// lose counts, so every slot is looked at. Output can be lost, but no wave waits for ever.
    Unindexed,
}

impl Console {
    /// Prepares for a launch. Every slot is clear already.
    pub fn reset(&self, flow: FlowControl) -> Reader {
        let first = if flow == FlowControl::Lockstep {
            SLOTS
        } else {
            0
        };
        self.status.store(Ending::UNSET, Relaxed);
        self.next.store(first, Relaxed);
        self.consumed.store(0, Relaxed);
        Reader {
            handled: first,
            has_orphans: false,
            flow,
        }
    }

    pub fn ending(&self) -> Ending {
        Ending::from_status(self.status.load(Acquire))
    }

    fn slot(&self, index: u32) -> &Slot {
        &self.slots[(index % SLOTS) as usize]
    }
}

#[derive(Default)]
pub struct Reader {
    /// The index of the next slot to handle.
    handled: u32,
    /// Threads have begun to abort only because another has ended the program.
    has_orphans: bool,
    flow: FlowControl,
}

impl Reader {
    /// Handles the slots that are ready, up to one ring of them. Returns whether any were waiting.
    pub fn serve(&mut self, console: &Console, host: &mut dyn Host) -> bool {
        if self.flow == FlowControl::Unindexed {
            return self.sweep(console, host, true);
        }
        let next = console.next.load(Acquire);
        if next == self.handled {
            return false;
        }
        let first = self.handled;
        let waiting = next.wrapping_sub(first).min(SLOTS);
        while self.handled.wrapping_sub(first) < waiting && self.handle(console, host, true) {
            self.handled = self.handled.wrapping_add(1);
            if self.flow == FlowControl::Free {
                console.consumed.store(self.handled, Release);
            }
        }
        // The status is read after `next`, so no index that was taken after an `exit` gets through.
        if self.flow == FlowControl::Lockstep && console.ending() == Ending::Normal {
            console
                .consumed
                .store(next.wrapping_sub(SLOTS).min(self.handled), Release);
        }
        if self.handled != first {
            host.flush();
        }
        true
    }

    /// Prints every slot that was written, passing over those whose wave never got that far.
    pub fn drain(&mut self, console: &Console, host: &mut dyn Host) {
        if self.flow == FlowControl::Unindexed {
            self.sweep(console, host, false);
            return;
        }
        let waiting = console
            .next
            .load(Acquire)
            .wrapping_sub(self.handled)
            .min(SLOTS);
        for _ in 0..waiting {
            self.handle(console, host, false);
            self.handled = self.handled.wrapping_add(1);
        }
        if waiting > 0 {
            host.flush();
        }
    }

    /// Handles whichever slots are written, from the one after the last that was.
    fn sweep(&mut self, console: &Console, host: &mut dyn Host, still_running: bool) -> bool {
        let (next, mut resume) = (console.next.load(Acquire), None);
        for _ in 0..SLOTS {
            let is_handled = self.handle(console, host, still_running);
            self.handled = self.handled.wrapping_add(1);
            resume = is_handled.then_some(self.handled).or(resume);
        }
        self.handled = resume.unwrap_or(self.handled);
        // A wave aborts if this is beyond its index, and waits if it is a ring behind.
        console
            .consumed
            .store(next.saturating_sub(SLOTS / 2), Release);
        resume.inspect(|_| host.flush()).is_some()
    }

    /// Handles the next slot, unless it has not been written.
    fn handle(&mut self, console: &Console, host: &mut dyn Host, still_running: bool) -> bool {
        let slot = console.slot(self.handled);
        if slot.written.load(Acquire) == 0 {
            return false;
        }
        let [message, payload] = [&slot.message, &slot.payload]
            .map(|field| field.each_ref().map(|byte| byte.load(Relaxed)));
        let word = |index: usize| u64::from_le_bytes(payload.as_chunks().0[index]);
        let message = until_nul(&message);
        let mut print = |rest: &[u8], end: &[u8]| host.print(&[message, rest, end].concat());
        match slot.kind.load(Relaxed) {
            0 => print(word(0).cast_signed().to_string().as_bytes(), b"\n"),
            1 => print(&stdio::format_double(f64::from_bits(word(0))), b"\n"),
            2 => print(until_nul(&payload), b"\n"),
            3 if ORPHAN_COMPLAINTS.contains(&message) && console.ending() != Ending::Normal => {
                self.has_orphans = true;
            }
            3 if message == ABORT_NOTICE && self.has_orphans => {}
            3 => print(until_nul(&payload), b""),
            4 if still_running => {
                host.flush();
                host.call(ReverseCall {
                    function: word(0),
                    map_count: word(1),
                    addresses: word(2),
                    sizes: word(3),
                    kinds: word(4),
                });
            }
            // Clearing the slot would tell the wave that its call was made.
            4 => return false,
            kind => log::error!("skipping console output of unknown type {kind}"),
        }
        slot.written.store(0, Release);
        true
    }
}

fn until_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::thread;

    use proptest::prelude::*;

    use super::*;

    impl Host for Vec<u8> {
        fn print(&mut self, text: &[u8]) {
            self.extend(text);
        }

        fn flush(&mut self) {}
    }

    fn console() -> Box<Console> {
        #[allow(unsafe_code)]
        // SAFETY: zero is a valid value of every atomic.
        unsafe {
            Box::new_zeroed().assume_init()
        }
    }

    fn may_write(console: &Console, index: u32) -> bool {
        index < SLOTS || console.consumed.load(Acquire) > index - SLOTS
    }

    fn fill(console: &Console, index: u32, kind: u32, message: &[u8], payload: &[u8]) {
        let slot = console.slot(index);
        for (field, text) in [(&slot.message, message), (&slot.payload, payload)] {
            for (byte, &value) in field.iter().zip(text.iter().chain(&[0])) {
                byte.store(value, Relaxed);
            }
        }
        slot.kind.store(kind, Relaxed);
        slot.written.store(1, Release);
    }

    /// Does what a wave does.
    fn post(console: &Console, kind: u32, message: &[u8], payload: &[u8]) {
        let index = console.next.fetch_add(1, Acquire);
        while !may_write(console, index) {
            thread::yield_now();
        }
        fill(console, index, kind, message, payload);
    }

    #[test]
    fn each_type_is_formatted_and_unwritten_slots_are_skipped() {
        let (console, mut output) = (console(), Vec::new());
        let mut reader = console.reset(FlowControl::Free);
        post(&console, 0, b"i=", &(-5_i64).to_le_bytes());
        console.next.fetch_add(1, Relaxed);
        post(&console, 1, b"x=", &0.25_f64.to_le_bytes());
        post(&console, 2, b"s=", b"text");
        post(&console, 3, &[b'a'; TEXT], b"b");
        reader.serve(&console, &mut output);
        assert_eq!(output, b"i=-5\n");
        reader.drain(&console, &mut output);
        let expected = format!("i=-5\nx=0.250000\ns=text\n{}b", "a".repeat(TEXT));
        assert_eq!(String::from_utf8(output).unwrap(), expected);
    }

    #[test]
    fn lockstep_holds_back_writes_that_follow_an_exit() {
        let (console, mut output) = (console(), Vec::new());
        let mut reader = console.reset(FlowControl::Lockstep);
        let before = console.next.fetch_add(1, Relaxed);
        assert!(!may_write(&console, before));
        reader.serve(&console, &mut output);
        assert!(may_write(&console, before));
        fill(&console, before, 3, b"last words", b"");
        console.status.store(0xffff_0003, Release);
        let after = console.next.fetch_add(1, Relaxed);
        reader.serve(&console, &mut output);
        assert!(!may_write(&console, after));
        assert_eq!(
            (console.ending(), &output[..]),
            (Ending::Exit(3), &b"last words"[..])
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(8))]

        #[test]
        fn every_line_arrives_once_and_in_its_writers_order(
            counts in prop::collection::vec(0..1500_usize, 1..4),
            lockstep: bool,
        ) {
            // A round trip for each line is slow when the threads share a core.
            let counts: Vec<_> = counts.iter().map(|&count| if lockstep { count / 30 } else { count }).collect();
            let (console, mut output) = (console(), Vec::new());
            let mut reader = console.reset(if lockstep { FlowControl::Lockstep } else { FlowControl::Free });
            thread::scope(|scope| {
                let write = |wave, count| {
                    for line in 0..count {
                        post(&console, 2, format!("{wave} ").as_bytes(), format!("{line}").as_bytes());
                    }
                };
                let waves = counts.iter().enumerate();
                let waves: Vec<_> = waves.map(|(wave, &count)| scope.spawn(move || write(wave, count))).collect();
                while !waves.iter().all(|wave| wave.is_finished()) {
                    reader.serve(&console, &mut output);
                    thread::yield_now();
                }
            });
            reader.drain(&console, &mut output);
            let mut seen = vec![0; counts.len()];
            for line in String::from_utf8(output).unwrap().lines() {
                let (wave, number) = line.split_once(' ').unwrap();
                let wave: usize = wave.parse().unwrap();
                prop_assert_eq!(number, seen[wave].to_string());
                seen[wave] += 1;
            }
            prop_assert_eq!(seen, counts);
        }
    }
}
