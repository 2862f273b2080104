//! All that listens to the user's operations.

pub mod acc_profiling;
mod activity;
pub mod debug_log;
pub mod ompt;
pub mod profile;
pub mod record;
pub mod timeline;
