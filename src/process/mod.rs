//! The process that we are a guest in: the boundary with C, our threads, and how it all ends.

pub mod boundary;
pub mod exit;
pub mod guest;
mod watchdog;
pub mod worker;
