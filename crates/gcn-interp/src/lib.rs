//! An interpreter for the machine code of AMD's Vega, CDNA, RDNA 2 and RDNA 3 GPUs.
//!
//! The embedder supplies [`Memory`], describes a kernel launch as a [`Dispatch`], makes one
//! [`WorkGroup`] per group of the grid and calls [`WorkGroup::run`] on each until it finishes.
//! Work-groups share nothing but memory, so they can run on any threads, each thread with its
//! own [`CodeCache`].
//!
//! Machine code is untrusted: whatever it does wrong becomes a [`Stop`], never a panic.
//!
//! Inside, `decode` turns words into an [`Instruction`] by the maps in `opcodes`, which name the
//! operations in `table`. `lower` resolves that into ops for one kernel's registers, and `exec`
//! runs those.

#![allow(
    clippy::cast_possible_truncation,
    clippy::cast_possible_wrap,
    clippy::cast_sign_loss,
    reason = "registers are untyped, so these casts are what instructions mean"
)]

// Registers are copied to and from memory as bytes.
#[cfg(target_endian = "big")]
compile_error!("the interpreter needs a little-endian host");

mod arch;
mod code_cache;
mod decode;
mod descriptor;
mod dispatch;
mod display;
mod exec;
mod fate;
mod float;
mod image;
mod initial_state;
mod inspector;
mod instruction;
mod integer;
mod lower;
mod memory;
mod modifiers;
mod opcodes;
mod operation;
mod probe;
mod registers;
mod scheduler;
mod stop;
mod table;
mod window;
mod workgroup;

pub use arch::{Arch, Family, Features, WaveSize};
pub use code_cache::CodeCache;
pub use decode::{DecodeError, decode, decode_for};
pub use descriptor::KernelDescriptor;
pub use dispatch::{Dispatch, DispatchError, Scratch, check_group};
pub use exec::counting::Counts;
pub use fate::{Code, Fate};
pub use inspector::{Addresses, Effect, Inspector, VectorAccess, WaveState};
pub use instruction::Instruction;
pub use integer::set_bits;
pub use memory::{Access, CachePolicy, Fault, Lanes, Memory, Origin};
pub use scheduler::Schedule;
pub use stop::{Stop, StopReason};
pub use window::{Lent, Window};
pub use workgroup::{Progress, Status, WorkGroup};

/// The most lanes in a wave. A wave of 32 uses the lower half of registers of this size.
pub const WAVE_SIZE: usize = 64;
