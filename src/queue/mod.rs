//! Work that the program does not wait for.

pub mod nowait;
pub mod openacc;
mod pending_write;
mod stream;
mod thread_pool;
