//! Work that the program does not wait for.
//!
//! A [`stream::Stream`] takes steps in order on a worker thread. OpenACC's queues and OpenMP's
//! `nowait` regions are two fronts to it.

mod backlog;
mod batch;
pub mod construct;
mod download;
pub mod fill;
mod host_writes;
pub mod nowait;
pub mod openacc;
mod pipeline;
mod progress;
mod raw_pointers;
mod step;
mod stream;
mod thread_pool;
pub mod unfilled;
mod unfreed;
mod upload;
mod words;
