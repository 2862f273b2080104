//! The Linux amdkfd driver and the GPUs behind it, emulated inside the process that uses them.
//!
//! `gcn-emu` preloads this library beneath an unmodified ROCr. From the outside in:
//!
//! - `exports` takes over the C library and libdrm calls by which ROCr reaches the kernel;
//! - `topology` and `driver` answer as sysfs and `/dev/kfd` would;
//! - `device` works through the queues, and hands kernels to `gcn_interp`;
//! - `memory` is the GPUs' page table, through which every device access goes.
//!
//! Until a process opens `/dev/kfd` or starts a checker, it has no extra thread, descriptor or
//! signal handler.
//!
//! Requests and packets are untrusted, and fail as they would on hardware. A panic is a bug in
//! the emulator and aborts the process.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("the emulated GPU needs x86-64 Linux");

mod check;
mod config;
mod counters;
mod device;
mod driver;
mod events;
mod exports;
mod gpu;
mod host_fault;
mod memory;
mod os;
mod program;
mod report;
mod signals;
mod topology;
