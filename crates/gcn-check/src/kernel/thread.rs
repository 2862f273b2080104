//! One wave: the calls that it is in, and what is known to come before its next access.

use std::cell::RefCell;
use std::sync::Arc;

use check_findings::Frame;

use super::clock::{Past, Release};
use super::request::Request;
use super::sweeps::Sweeps;
use crate::program::Program;
use crate::role::Role;
use crate::shadow::{Cell, JunkSource};

/// The most calls in a backtrace.
const MOST_FRAMES: usize = 24;

/// How the accesses of a call are judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    User,
    /// `memcpy` or the like, which the user's code has called.
    Bytes,
    /// Another library's work for the user. It is judged where it touches the user's objects.
    Helper,
    /// Its stores give values and its atomic operations give order, but nothing is judged.
    Runtime,
    /// Of the runtime too, but it hands out iterations or sections, which gives them no order.
    Dispenser,
    /// Of the runtime too, but any of its loads may be the one that ends a wait.
    Spinner,
    /// Its lock says nothing of the program's order.
    Allocator,
}

impl Scrutiny {
    /// Whether the accesses are the user's, or made for the user.
    #[inline]
    pub fn is_judged(self) -> bool {
        matches!(self, Self::User | Self::Bytes | Self::Helper)
    }
}

/// Why the return from a call matters. A `function` is a task's.
pub enum Purpose {
    Allocation(Request),
    /// An outermost parallel region, which shares the frames before it.
    Region,
    /// It fetches iterations or a section. Those that one thread runs in turn cannot be seen to
    /// race, so another thread should get the next.
    Chunk,
    /// It gives its caller no order, so that goes on as `before`, unless it has called back.
    Creation {
        function: u64,
        before: Option<Past>,
    },
    /// A `taskloop`, which creates tasks and may wait for them.
    Loop {
        function: u64,
    },
    /// The copying of a new task's variables.
    Capture {
        function: u64,
    },
    /// If it was deferred, the wave goes on with the `outer` past afterwards.
    Task {
        function: u64,
        outer: Option<Past>,
    },
    Wait,
}

pub struct Activation {
    /// Where it returns to.
    pub link: u64,
    pub scrutiny: Scrutiny,
    /// The last call that the user's code has made on the way here.
    pub users_call: u64,
    /// Whether a block that is allocated here is the user's.
    pub allocates_for_user: bool,
    /// How many parallel regions the wave has started on the way here.
    pub regions: u32,
    pub purpose: Option<Box<Purpose>>,
}

/// A recent load of bytes with no value, which are only to be copied.
pub struct CopiedJunk {
    pub source: Arc<JunkSource>,
    /// The starts of their object, and of the last that some have been stored in.
    pub from: u64,
    pub to: u64,
    pub pc: u64,
    /// For how many more stores this is kept.
    pub stores_left: u8,
}

pub struct Thread {
    /// As a [`Cell`] has it.
    pub number: u32,
    /// The kernel's own comes first.
    pub calls: Vec<Activation>,
    time: u32,
    /// Others may know of `time`, so the next access needs a later one.
    is_published: bool,
    pub past: Past,
    pub sweeps: Sweeps,
    pub copied_junk: RefCell<Option<CopiedJunk>>,
    /// Whether the clock has changed since the last barrier.
    pub has_acquired: bool,
    /// The address and the version of the last release that it has acquired.
    seen: (u64, u64),
}

impl Thread {
    pub fn new(number: u32) -> Self {
        let kernel = Activation {
            link: 0,
            scrutiny: Scrutiny::User,
            users_call: 0,
            allocates_for_user: true,
            regions: 0,
            purpose: None,
        };
        Self {
            number,
            calls: vec![kernel],
            time: 0,
            is_published: true,
            past: Past::default(),
            sweeps: Sweeps::default(),
            copied_junk: RefCell::default(),
            has_acquired: false,
            seen: (0, 0),
        }
    }

    #[inline]
    pub fn current(&self) -> &Activation {
        self.calls.last().expect("the kernel never returns")
    }

    pub fn current_purpose(&mut self) -> Option<&mut Purpose> {
        self.calls.last_mut()?.purpose.as_deref_mut()
    }

    /// What the current call asks of the allocator.
    pub fn request(&self) -> Option<&Request> {
        match self.current().purpose.as_deref()? {
            Purpose::Allocation(request) => Some(request),
            _ => None,
        }
    }

    pub fn call(&mut self, role: Role, pc: u64, link: u64) -> &mut Activation {
        let caller = self.current();
        let scrutiny = match (caller.scrutiny, role) {
            (Scrutiny::Allocator, _) | (_, Role::Allocator(_)) => Scrutiny::Allocator,
            (_, Role::User) => Scrutiny::User,
            (Scrutiny::Dispenser, _) | (Scrutiny::User, Role::Dispenser { .. }) => {
                Scrutiny::Dispenser
            }
            (_, Role::DoacrossWait) => Scrutiny::Spinner,
            (Scrutiny::User, Role::Bytes) => Scrutiny::Bytes,
            (Scrutiny::User, Role::Helper) => Scrutiny::Helper,
            (inherited, Role::Bytes | Role::Helper) => inherited,
            _ => Scrutiny::Runtime,
        };
        let passes_on = matches!(role, Role::Provider | Role::Allocator(_));
        let callee = Activation {
            link,
            scrutiny,
            users_call: if caller.scrutiny == Scrutiny::User {
                pc
            } else {
                caller.users_call
            },
            allocates_for_user: role == Role::User || passes_on && caller.allocates_for_user,
            regions: caller.regions
                + u32::from(role == Role::Fork && caller.scrutiny == Scrutiny::User),
            purpose: None,
        };
        self.calls.push(callee);
        self.calls.last_mut().expect("it has just been added")
    }

    pub fn backtrace(&self, program: &Program, pc: u64) -> Vec<Frame> {
        // What follows a call may belong to another line.
        let calls = self.calls[1..].iter().rev().map(|it| it.link - 1);
        let frames = std::iter::once(pc)
            .chain(calls)
            .flat_map(|pc| program.frames(pc));
        frames.take(MOST_FRAMES).collect()
    }

    /// The time of an access that is made now.
    #[inline]
    pub fn now(&mut self) -> u32 {
        if std::mem::take(&mut self.is_published) {
            self.time = Cell::END_OF_TIME.min(self.time + 1);
        }
        self.time
    }

    /// The time of its latest access, which another thread is about to learn.
    pub fn publish(&mut self) -> u32 {
        self.is_published = true;
        self.time
    }

    pub fn pass_barrier(&mut self, time: u32) {
        (self.time, self.past.barrier_time, self.has_acquired) = (time, time, false);
    }

    pub fn acquire(&mut self, address: u64, release: &Release) {
        if std::mem::replace(&mut self.seen, (address, release.version)) != self.seen {
            self.past.clock.join(&release.clock);
            self.has_acquired = true;
        }
    }

    /// Its past and its own accesses so far, for a task to start from or a waiter to learn.
    pub fn snapshot(&mut self) -> Past {
        let mut past = self.past.clone();
        past.add_own(self.number, self.publish());
        past
    }

    pub fn learn(&mut self, past: &Past) {
        self.past.join(past);
        self.has_acquired = true;
    }

    /// Returns the past that it had.
    pub fn switch_to(&mut self, past: Past) -> Past {
        (self.seen, self.has_acquired) = ((0, 0), true);
        std::mem::replace(&mut self.past, past)
    }

    /// As [`Self::switch_to`], for a task that knows nothing of what the wave has done.
    pub fn start_task(&mut self, mut past: Past) -> Past {
        past.since = self.publish() + 1;
        self.switch_to(past)
    }

    pub fn is_in_task(&self) -> bool {
        let is_task = |it: &Activation| matches!(it.purpose.as_deref(), Some(Purpose::Task { .. }));
        self.calls.iter().any(is_task)
    }

    /// A task that knows its thread's number may share data with the thread's other tasks.
    pub fn bind_tasks(&mut self) {
        if std::mem::take(&mut self.past.since) == 0 {
            return;
        }
        for call in &self.calls {
            if let Some(Purpose::Task {
                outer: Some(outer), ..
            }) = call.purpose.as_deref()
            {
                self.past.join(outer);
            }
        }
    }

    /// Spares it the acquiring of its own release, if it had seen the one before.
    pub fn note_release(&mut self, address: u64, versions: [u64; 2]) {
        if self.seen == (address, versions[0]) {
            self.seen.1 = versions[1];
        }
    }
}
