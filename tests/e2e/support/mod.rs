//! The harness: a [`Program`] is compiled, a [`Run`] runs it, and an [`Outcome`] is examined.
//!
//! ```ignore
//! Program::openmp("offload/loops.c").run().pass();
//!
//! Program::openmp("failures/faults.c")
//!     .compiler(Gcc16)
//!     .run()
//!     .arg("host")
//!     .finish()
//!     .assert_error(&["memory fault", "never mapped"]);
//! ```

mod outcome;
mod program;
mod run;
mod setup;
mod shim;

pub use outcome::{ABORTED, Outcome};
pub use program::{Gcc, Gcc::*, Program, place, source};
pub use run::{Plugin, Run};
pub use setup::{Root, copy_installation, gcc_source, installed, scratch_dir};
pub use shim::{HsaCall, hsa_calls};
