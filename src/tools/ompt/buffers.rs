//! One device's trace records, in buffers that the tool lends us.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::ReentrantMutex;

use super::abi::{BufferComplete, BufferRequest, Event, Record, RecordBody};

/// The choice of a tool that has made none: everything, until it asks for something.
const UNCHOSEN: u64 = u64::MAX;

/// The fields that every record has.
#[derive(Clone, Copy)]
pub struct Header {
    pub time: u64,
    pub thread_id: u64,
    pub target_id: u64,
}

pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub struct Trace {
    is_on: AtomicBool,
    /// A bit for each [`Event`].
    chosen: AtomicU64,
    /// Held while the tool is called, so that buffers arrive in order and before a flush returns.
    /// The tool may call back on the same thread.
    state: ReentrantMutex<State>,
}

#[derive(Default)]
struct State {
    client: Cell<Option<Client>>,
    buffer: Cell<Option<Buffer>>,
}

#[derive(Clone, Copy)]
pub struct Client {
    pub device: c_int,
    pub request: BufferRequest,
    pub complete: BufferComplete,
}

/// Records lie end to end from the first aligned address, and a cursor is the address of one.
struct Buffer {
    lender: Client,
    start: usize,
    end: usize,
    next: usize,
}

impl Buffer {
    fn request(lender: Client) -> Option<Self> {
        let (mut start, mut size) = (ptr::null_mut(), 0);
        // SAFETY: OpenMP gives the callback this contract.
        unsafe { (lender.request)(lender.device, &mut start, &mut size) };
        let start = start.expose_provenance();
        (start != 0 && size != 0).then(|| Self {
            lender,
            start,
            end: start.saturating_add(size),
            next: start.next_multiple_of(align_of::<Record>()),
        })
    }

    fn has_room(&self) -> bool {
        self.end.saturating_sub(self.next) >= size_of::<Record>()
    }

    fn push(&mut self, record: Record) {
        if self.has_room() {
            // SAFETY: the tool lent us this memory, and the place is aligned and inside it.
            unsafe { ptr::with_exposed_provenance_mut::<Record>(self.next).write(record) };
            self.next += size_of::<Record>();
        }
    }

    fn give_back(self) {
        const TOOL_OWNS_IT: c_int = 1;
        let first = self.start.next_multiple_of(align_of::<Record>());
        let used = if self.next == first {
            0
        } else {
            self.next - self.start
        };
        let start = ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: OpenMP gives the callback this contract.
        unsafe {
            (self.lender.complete)(self.lender.device, start, used, first as u64, TOOL_OWNS_IT)
        };
    }
}

fn bit(event: Event) -> u64 {
    1 << event as u32
}

impl Trace {
    pub fn new() -> Self {
        Self {
            is_on: AtomicBool::new(false),
            chosen: AtomicU64::new(UNCHOSEN),
            state: ReentrantMutex::default(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(SeqCst)
    }

    pub fn choose(&self, events: &[Event], enable: bool) {
        let bits: u64 = events.iter().copied().map(bit).sum();
        let _state = self.state.lock();
        let chosen = match (self.chosen.load(SeqCst), enable) {
            (UNCHOSEN, true) => bits,
            (chosen, true) => chosen | bits,
            (UNCHOSEN, false) => Event::PLAIN.map(bit).iter().sum::<u64>() & !bits,
            (chosen, false) => chosen & !bits,
        };
        self.chosen.store(chosen, SeqCst);
    }

    pub fn start(&self, client: Client) {
        let state = self.state.lock();
        state.client.set(Some(client));
        self.is_on.store(true, SeqCst);
    }

    /// Returns false if there is no trace.
    pub fn pause(&self, paused: bool) -> bool {
        let state = self.state.lock();
        let is_started = state.client.get().is_some();
        self.is_on.store(is_started && !paused, SeqCst);
        is_started
    }

    pub fn flush(&self) {
        let state = self.state.lock();
        if let Some(buffer) = state.buffer.take() {
            buffer.give_back();
        }
    }

    pub fn stop(&self) {
        let state = self.state.lock();
        state.client.set(None);
        self.is_on.store(false, SeqCst);
        self.flush();
    }

    /// Adds a record as the first of the event's two `forms` that the tool has chosen, if any.
    pub fn add(&self, forms: [Event; 2], header: Header, body: RecordBody) {
        let chosen = self.chosen.load(SeqCst);
        let Some(event) = forms.into_iter().find(|&form| chosen & bit(form) != 0) else {
            return;
        };
        let state = self.state.lock();
        let Some(client) = state.client.get() else {
            return;
        };
        let Some(mut buffer) = state.buffer.take().or_else(|| Buffer::request(client)) else {
            // This is how a tool turns recording off until it starts it again.
            return self.stop();
        };
        let Header {
            time,
            thread_id,
            target_id,
        } = header;
        buffer.push(Record {
            event,
            time,
            thread_id,
            target_id,
            body,
        });
        let finished = if buffer.has_room() {
            state.buffer.replace(Some(buffer))
        } else {
            Some(buffer)
        };
        if let Some(buffer) = finished {
            buffer.give_back();
        }
    }
}
