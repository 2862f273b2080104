//! Finds mapping mistakes and races in GCC's kernels, as an emulator runs them.
//!
//! A [`Checker`] hears from two sides. The offload runtime tells it of constructs, objects, copies
//! and waits (`host`), and the interpreter shows it each access of each [`Team`] (`kernel`). Both
//! work on one `shadow` of device memory, and write what they find to a `journal`.
//!
//! Where the checker cannot tell whether something is a mistake, it keeps quiet or only warns.
//!
//! Locks are taken in this order: the schedule, the guards, the address map, one page, a
//! program's sites, the journal. A [`Gpu`] may be used under any of them.

#![forbid(unsafe_code)]
#![allow(
    clippy::cast_possible_truncation,
    reason = "the host is 64-bit, and the shadow packs narrow fields"
)]

mod checker;
mod conflicts;
mod event;
mod guards;
mod host;
mod journal;
mod kernel;
mod machine;
mod operation;
mod program;
mod role;
mod schedule;
mod shadow;
mod wording;

pub use checker::Checker;
pub use event::{Action, Call, Clause, Mapping, Queue, Rows, Storage};
pub use guards::MOST_GUARDS;
pub use kernel::{Launch, Team};
pub use machine::{Gpu, Host, Protection};
