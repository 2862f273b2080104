//! Tests of the interpreter through its public interface, with LLVM's assembler and
//! disassembler as the independent authority on encodings.

#![allow(
    clippy::cast_possible_truncation,
    clippy::cast_possible_wrap,
    clippy::cast_sign_loss,
    reason = "registers are untyped"
)]

mod arithmetic;
mod decoding;
mod fast_paths;
mod known_values;
mod matrices;
mod robustness;
mod state;
#[path = "../support/mod.rs"]
mod support;
mod workgroups;
