//! Events: how a GPU interrupts a thread that waits in the driver.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rangemap::RangeSet;

use crate::counters::COUNTERS;
use crate::gpu::Gpu;
use crate::memory::PageFault;
use crate::os::Errno;

/// A signal event's id is also its slot in the mailbox page. The driver keeps slot 0.
const SIGNAL_IDS: Range<u32> = 1..4096;
const OTHER_IDS: Range<u32> = 4096..u32::MAX;

thread_local! {
    /// The table's clock when this thread's last wait ended.
    ///
    /// ROCr 5 keeps no ages, and has two threads wait for one event while it destroys a queue. If
    /// one is preempted just before its wait, the other consumes the wake-up and both sleep for
    /// ever. The emulator's own load on the cores makes that common, so it keeps an age for them.
    static LAST_WAIT: Cell<u64> = const { Cell::new(0) };
}

/// What raises an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A change to an HSA signal.
    Signal,
    /// A page fault on any GPU.
    MemoryFault,
    /// Something that never happens here, such as a GPU reset.
    Other,
}

/// One of the events that a thread waits for, and what the wait found.
#[derive(Clone, Debug)]
pub struct Awaited {
    pub id: u32,
    /// For a signal event, the age that the waiter saw last; 0 if it does not keep track.
    pub age: u64,
    /// For a memory event that was raised, the fault.
    pub fault: Option<(Gpu, PageFault)>,
}

struct Event {
    kind: EventKind,
    /// Tells this event from an earlier one with the same id.
    serial: u64,
    auto_reset: bool,
    raised: bool,
    /// One more than the number of times that it was raised.
    age: u64,
    /// The table's clock when it was last raised, or 0 if it has been reset since.
    raised_at: u64,
    fault: Option<(Gpu, PageFault)>,
    waiters: Vec<Arc<Condvar>>,
}

impl Event {
    fn raise(&mut self, now: u64) {
        self.age += 1;
        self.raised_at = now;
        self.raised = !self.auto_reset || self.waiters.is_empty();
        self.wake_waiters();
    }

    fn wake_waiters(&self) {
        for waiter in &self.waiters {
            waiter.notify_one();
        }
    }
}

/// The state of one event when a wait for it began.
struct Start {
    id: u32,
    serial: u64,
    /// The age to wait beyond, or `None` if the event had been raised already.
    age: Option<u64>,
}

#[derive(Default)]
struct Table {
    events: HashMap<u32, Event>,
    ids: RangeSet<u32>,
    /// Ticks whenever an event is created or raised.
    clock: u64,
}

impl Table {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn event(&mut self, id: u32) -> Result<&mut Event, Errno> {
        self.events.get_mut(&id).ok_or(Errno::INVALID)
    }

    fn begin(&mut self, awaited: &Awaited) -> Result<Start, Errno> {
        let event = self.event(awaited.id)?;
        let missed = match (event.kind, awaited.age) {
            (EventKind::Signal, 0) => event.raised_at > LAST_WAIT.get(),
            (EventKind::Signal, age) => age != event.age,
            _ => false,
        };
        let ready = event.raised || missed;
        event.raised &= !event.auto_reset;
        Ok(Start {
            id: awaited.id,
            serial: event.serial,
            age: (!ready).then_some(event.age),
        })
    }

    /// The event if it has been raised since `start`, or an error if it has been destroyed.
    fn raised_since(&self, start: &Start) -> Result<Option<&Event>, Errno> {
        match self.events.get(&start.id) {
            Some(event) if event.serial == start.serial => {
                Ok((start.age != Some(event.age)).then_some(event))
            }
            _ => Err(Errno(libc::EIO)),
        }
    }

    fn satisfied(&self, starts: &[Start], all: bool) -> Result<bool, Errno> {
        let mut raised = 0;
        for start in starts {
            raised += usize::from(self.raised_since(start)?.is_some());
        }
        Ok(raised == starts.len() || !all && raised > 0)
    }
}

/// The events of a process.
#[derive(Default)]
pub struct Events {
    /// Taken after any other lock.
    table: Mutex<Table>,
}

impl Events {
    /// Returns the new event's id.
    pub fn create(&self, kind: EventKind, auto_reset: bool) -> Result<u32, Errno> {
        let ids = match kind {
            EventKind::Signal => SIGNAL_IDS,
            EventKind::MemoryFault | EventKind::Other => OTHER_IDS,
        };
        let mut table = self.table.lock();
        let id = table.ids.gaps(&ids).next().ok_or(Errno::NO_MEMORY)?.start;
        table.ids.insert(id..id + 1);
        let event = Event {
            kind,
            serial: table.tick(),
            auto_reset,
            raised: false,
            age: 1,
            raised_at: 0,
            fault: None,
            waiters: Vec::new(),
        };
        table.events.insert(id, event);
        COUNTERS.live_events.add(1);
        Ok(id)
    }

    /// Destroys an event. Waits for it fail.
    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        let mut table = self.table.lock();
        let event = table.events.remove(&id).ok_or(Errno::INVALID)?;
        event.wake_waiters();
        table.ids.remove(id..id + 1);
        COUNTERS.live_events.subtract(1);
        Ok(())
    }

    pub fn raise(&self, id: u32) -> Result<(), Errno> {
        let mut table = self.table.lock();
        let now = table.tick();
        table.event(id).map(|event| event.raise(now))
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        let mut table = self.table.lock();
        let event = table.event(id)?;
        (event.raised, event.raised_at) = (false, 0);
        Ok(())
    }

    /// Raises every memory event.
    pub fn raise_fault(&self, gpu: Gpu, fault: PageFault) {
        let mut table = self.table.lock();
        let now = table.tick();
        for event in table.events.values_mut() {
            if event.kind == EventKind::MemoryFault {
                event.fault = Some((gpu, fault));
                event.raise(now);
            }
        }
    }

    /// Waits until one of the events, or `all` of them, has been raised. False on a timeout.
    pub fn wait(
        &self,
        awaited: &mut [Awaited],
        all: bool,
        timeout: Duration,
    ) -> Result<bool, Errno> {
        let mut table = self.table.lock();
        let starts = awaited.iter().map(|item| table.begin(item));
        let starts = starts.collect::<Result<Vec<_>, _>>()?;

        if !timeout.is_zero() && !table.satisfied(&starts, all)? {
            let deadline = Instant::now() + timeout;
            let waiter = Arc::new(Condvar::new());
            for start in &starts {
                table.event(start.id)?.waiters.push(Arc::clone(&waiter));
            }
            while !waiter.wait_until(&mut table, deadline).timed_out()
                && table.satisfied(&starts, all) == Ok(false)
            {}
            for start in &starts {
                if let Ok(event) = table.event(start.id) {
                    event.waiters.retain(|other| !Arc::ptr_eq(other, &waiter));
                }
            }
        }

        LAST_WAIT.set(table.clock);
        if !table.satisfied(&starts, all)? {
            return Ok(false);
        }
        for (item, start) in awaited.iter_mut().zip(&starts) {
            if let Some(event) = table.raised_since(start)? {
                item.fault = event.fault;
                if event.kind == EventKind::Signal && item.age != 0 {
                    item.age = event.age;
                }
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    const LONG: Duration = Duration::from_secs(600);

    fn event(id: u32, age: u64) -> Awaited {
        let fault = None;
        Awaited { id, age, fault }
    }

    fn poll(events: &Events, awaited: &mut [Awaited], all: bool) -> bool {
        events.wait(awaited, all, Duration::ZERO).unwrap()
    }

    /// Waits on another thread, and runs `meanwhile` once that thread is blocked.
    fn blocked_wait(events: &Events, id: u32, meanwhile: impl FnOnce()) -> Result<bool, Errno> {
        thread::scope(|scope| {
            let waiter = scope.spawn(|| events.wait(&mut [event(id, 0)], false, LONG));
            while events.table.lock().event(id).unwrap().waiters.is_empty() {
                thread::yield_now();
            }
            meanwhile();
            waiter.join().unwrap()
        })
    }

    #[test]
    fn an_event_raised_without_a_waiter_stays_set_until_it_is_seen_or_reset() {
        let events = Events::default();
        for auto_reset in [true, false] {
            let id = events.create(EventKind::Signal, auto_reset).unwrap();
            assert!(!poll(&events, &mut [event(id, 0)], false));
            events.raise(id).unwrap();
            assert!(poll(&events, &mut [event(id, 0)], false));
            assert_eq!(poll(&events, &mut [event(id, 0)], false), !auto_reset);
            events.reset(id).unwrap();
            assert!(!poll(&events, &mut [event(id, 0)], false));
        }
    }

    #[test]
    fn a_wake_up_that_another_waiter_consumed_is_not_lost() {
        let events = Events::default();
        let id = events.create(EventKind::Signal, true).unwrap();
        let raise = || events.raise(id).unwrap();
        assert_eq!(blocked_wait(&events, id, raise), Ok(true));
        assert!(poll(&events, &mut [event(id, 0)], false));
        assert!(!poll(&events, &mut [event(id, 0)], false));

        let mut aged = [event(id, 1)];
        assert!(poll(&events, &mut aged, false));
        assert_eq!(aged[0].age, 2);
        assert!(!poll(&events, &mut aged, false));
    }

    #[test]
    fn waiting_for_all_needs_every_event() {
        let events = Events::default();
        let ids = [(); 2].map(|()| events.create(EventKind::Signal, false).unwrap());
        let mut awaited = ids.map(|id| event(id, 0));
        events.raise(ids[1]).unwrap();
        assert!(poll(&events, &mut awaited, false));
        assert!(!poll(&events, &mut awaited, true));
        events.raise(ids[0]).unwrap();
        assert!(poll(&events, &mut awaited, true));
    }

    #[test]
    fn destroying_an_event_fails_its_waiter_even_if_the_id_is_reused() {
        let events = Events::default();
        let id = events.create(EventKind::Signal, true).unwrap();
        let replace = || {
            events.destroy(id).unwrap();
            assert_eq!(events.create(EventKind::Signal, true), Ok(id));
        };
        assert_eq!(blocked_wait(&events, id, replace), Err(Errno(libc::EIO)));
    }

    #[test]
    fn signal_events_run_out_with_the_mailbox_slots() {
        let events = Events::default();
        let created = std::iter::from_fn(|| events.create(EventKind::Signal, true).ok());
        assert_eq!(created.max(), Some(4095));
        assert_eq!(events.create(EventKind::MemoryFault, true), Ok(4096));
    }
}
