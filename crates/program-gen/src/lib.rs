//! A seeded generator of valid, race-free OpenMP and OpenACC programs, in C and Fortran.
//!
//! Each program prints the same checksums whether it is built for a device or with its directives
//! ignored. The crate has four layers:
//!
//! - [`model`] is a program as data;
//! - [`rules`] executes a model abstractly, and refuses one that races or reads stale data;
//! - [`generate()`] proposes random statements, and keeps only those that the rules accept;
//! - [`print`](mod@print) writes a model as C or Fortran.

mod generate;
pub mod model;
pub mod print;
pub mod rules;

pub use generate::{Mistake, generate, is_planted, plant};
