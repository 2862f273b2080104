//! The part of the HSA runtime's C interface that this project uses.
//!
//! Names are those of `hsa.h` and `hsa_ext_amd.h`. Nothing is linked: [`Api::load`] opens ROCr at
//! run time, so a machine without it can still load us. Nothing is checked either; that is the job
//! of the `hsa` crate. C enums are integer newtypes, since ROCr adds values between releases.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

mod api;
mod enums;
mod types;

pub use api::{Api, FUNCTIONS, LoadError};
pub use enums::*;
pub use types::*;
