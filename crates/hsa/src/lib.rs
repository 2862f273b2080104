//! Checked, owning handles over the HSA runtime.
//!
//! Every status becomes a [`Result`] that names the failed call. A handle owns one resource and
//! keeps the runtime initialised; its `Drop` only logs a failure. There is no policy here, and no
//! knowledge of GCC.

#![allow(unsafe_code)]

/// Calls a runtime function and checks its status. Needs an `unsafe` block around it.
macro_rules! call {
    ($runtime:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $runtime.check(stringify!($function), ($runtime.api.$function)($($argument),*))
    };
}

/// Calls a `*_get_info` function for a value of type `$type`. Needs an `unsafe` block around it.
macro_rules! query {
    ($runtime:expr, $function:ident($($argument:expr),*) -> $type:ty) => {{
        let mut value: $type = std::mem::zeroed();
        call!($runtime, $function($($argument,)* (&raw mut value).cast())).map(|()| value)
    }};
}

mod agent;
mod copy;
mod error;
mod executable;
mod fault;
mod memory;
mod queue;
mod runtime;
mod signal;
mod visibility;

pub use agent::{Agent, AgentId, AgentKind, PciAddress};
pub use copy::{Direction, Rows};
pub use error::{Error, Result, Status};
pub use executable::Executable;
pub use fault::{FaultCause, MemoryFault};
pub use memory::{DeviceAllocation, DevicePool, HostAllocation, KernargRegion, Link};
pub use queue::{Dispatch, Queue, QueueError};
pub use runtime::Runtime;
pub use signal::Signal;
pub use visibility::Allocation;
