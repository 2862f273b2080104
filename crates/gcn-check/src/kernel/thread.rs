//! One wave: the calls that it is in, and what is known to come before its next access.

use check_findings::Frame;

use super::clock::{Clock, Release};
use super::heap::Request;
use crate::program::{Program, Role};
use crate::shadow::Cell;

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
    /// Its lock says nothing of the program's order.
    Allocator,
}

pub struct Activation {
    /// Where it returns to.
    pub link: u64,
    pub scrutiny: Scrutiny,
    /// The last call that the user's code has made on the way here.
    pub users_call: u64,
    /// Whether a block that is allocated here is the user's.
    pub allocates_for_user: bool,
    pub request: Option<Request>,
}

pub struct Thread {
    /// The kernel's own comes first.
    pub calls: Vec<Activation>,
    time: u32,
    /// Others may know of `time`, so the next access needs a later one.
    is_published: bool,
    pub clock: Clock,
    /// Whether the clock has changed since the last barrier.
    pub has_acquired: bool,
    /// The address and the version of the last release that it has acquired.
    seen: (u64, u64),
}

impl Thread {
    pub fn new() -> Self {
        let kernel = Activation {
            link: 0,
            scrutiny: Scrutiny::User,
            users_call: 0,
            allocates_for_user: true,
            request: None,
        };
        Self {
            calls: vec![kernel],
            time: 0,
            is_published: true,
            clock: Clock::default(),
            has_acquired: false,
            seen: (0, 0),
        }
    }

    #[inline]
    pub fn current(&self) -> &Activation {
        self.calls.last().expect("the kernel never returns")
    }

    pub fn call(&mut self, role: Role, pc: u64, link: u64) -> &mut Activation {
        let caller = self.current();
        let scrutiny = match (caller.scrutiny, role) {
            (Scrutiny::Allocator, _) | (_, Role::Allocator(_)) => Scrutiny::Allocator,
            (_, Role::User) => Scrutiny::User,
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
            request: None,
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
        (self.time, self.has_acquired) = (time, false);
    }

    pub fn acquire(&mut self, address: u64, release: &Release) {
        if std::mem::replace(&mut self.seen, (address, release.version)) != self.seen {
            self.clock.join(&release.clock);
            self.has_acquired = true;
        }
    }

    /// Spares it the acquiring of its own release, if it had seen the one before.
    pub fn note_release(&mut self, address: u64, versions: [u64; 2]) {
        if self.seen == (address, versions[0]) {
            self.seen.1 = versions[1];
        }
    }
}
