//! The interpreter's side: each access of each team, as it is made.

mod abi;
mod access;
mod areas;
mod calls;
mod clock;
mod heap;
mod inspection;
mod junk;
mod lanes;
mod launch;
mod races;
mod request;
mod stores;
mod stray;
mod sweeps;
mod tasks;
mod team;
mod thread;
mod values;

pub use launch::Launch;
pub use team::Team;
