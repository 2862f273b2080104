//! The interpreter's side: each access of each team, as it is made.

mod access;
mod clock;
mod heap;
mod launch;
mod races;
mod stray;
mod team;
mod thread;

pub use launch::Launch;
pub use team::Team;
