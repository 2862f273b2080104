//! From an `ioctl` to its typed handler. Only this file follows the program's pointers.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fmt::Debug;
use std::{process, ptr, slice};

use super::Driver;
use super::abi::{self, Plain};
use crate::config::trace;
use crate::counters::COUNTERS;
use crate::os::{Errno, to_usize};

const SET_EVENT: u8 = 0x0a;
const WAIT_EVENTS: u8 = 0x0c;

/// A request's argument, with the promise that it and the arrays it points to are valid.
struct Argument {
    number: u8,
    address: u64,
    size: usize,
}

impl Argument {
    /// Runs `handler` on the argument.
    fn serve<T: Plain + Debug>(
        &self,
        handler: impl FnOnce(&mut T) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        if self.size < size_of::<T>() {
            return Err(Errno::INVALID);
        }
        let argument = &mut self.array(self.address, 1)?[0];
        let result = handler(argument);
        match (self.number, result) {
            // There can be thousands in a millisecond.
            (WAIT_EVENTS, _) => {}
            (number, Ok(())) => trace!("ioctl {number:#04x} {argument:x?}"),
            (number, Err(errno)) => trace!("ioctl {number:#04x} {argument:x?}: {errno}"),
        }
        result
    }

    /// The argument itself, or an array that it points to. Each is asked for once at a time.
    #[expect(clippy::mut_from_ref, reason = "the memory is the program's, not ours")]
    fn array<T: Plain>(&self, address: u64, count: u32) -> Result<&mut [T], Errno> {
        let start = ptr::with_exposed_provenance_mut::<T>(to_usize(address));
        match count {
            0 => Ok(&mut []),
            _ if start.is_null() || !start.is_aligned() => Err(Errno::BAD_ADDRESS),
            // SAFETY: the caller of `ioctl` lends us these arrays, and any bytes are a valid `T`.
            _ => Ok(unsafe { slice::from_raw_parts_mut(start, count as usize) }),
        }
    }
}

impl Driver {
    /// Serves an `ioctl` of type `K`.
    ///
    /// # Safety
    /// `argument` and the arrays that it points to are what the request says they are.
    pub unsafe fn request(&'static self, request: u32, argument: *mut c_void) -> Result<(), Errno> {
        if self.process != process::id() {
            return Err(Errno(libc::EBADF));
        }
        let [number, ..] = request.to_le_bytes();
        let argument = Argument {
            number,
            address: argument.expose_provenance() as u64,
            size: (request >> 16 & 0x3fff) as usize,
        };
        // How often threads wait and wake each other depends on timing. Leaving those requests out
        // gives every other one the same number in each run.
        if number == WAIT_EVENTS {
            COUNTERS.event_waits.add(1);
            return argument.serve(|wait: &mut abi::WaitEvents| {
                self.wait_events(wait, argument.array(wait.events_ptr, wait.num_events)?)
            });
        }
        if number == SET_EVENT {
            COUNTERS.event_wakes.add(1);
        } else if self.device.config.fail_request == Some(COUNTERS.driver_requests.add(1)) {
            trace!("ioctl {number:#04x} fails, as --fail-request asks");
            COUNTERS.injected_failures.add(1);
            return Err(Errno::NO_MEMORY);
        }
        let result = self.dispatch(&argument);
        self.device.expect_work();
        result
    }

    /// Goes by the number alone, since the arguments' sizes differ between versions.
    fn dispatch(&'static self, argument: &Argument) -> Result<(), Errno> {
        let (device, number) = (&self.device, argument.number);
        match number {
            0x01 => argument.serve(Self::get_version),
            0x02 => argument.serve(|queue| self.create_queue(queue)),
            0x03 => argument.serve(|queue: &mut abi::Id| device.destroy_queue(queue.id)),
            0x05 => argument.serve(Self::get_clock_counters),
            0x07 => argument.serve(|queue| self.update_queue(queue)),
            0x08 => argument.serve(|event| self.create_event(event)),
            0x09 => argument.serve(|event: &mut abi::Id| device.events.destroy(event.id)),
            SET_EVENT => argument.serve(|event: &mut abi::Id| device.events.raise(event.id)),
            0x0b => argument.serve(|event: &mut abi::Id| device.events.reset(event.id)),
            0x12 => argument.serve(|config| self.get_tile_config(config)),
            0x14 => argument.serve(|query: &mut abi::GetApertures| {
                let apertures = argument.array(query.apertures_ptr, query.num_of_nodes)?;
                self.get_apertures(query, apertures)
            }),
            0x16 => argument.serve(|memory| self.alloc_memory(memory)),
            0x17 => argument.serve(|memory| self.free_memory(memory)),
            0x18 | 0x19 => argument.serve(|memory: &mut abi::MapMemory| {
                let gpu_ids = argument.array(memory.device_ids_array_ptr, memory.n_devices)?;
                self.set_mapped(memory, gpu_ids, number == 0x18)
            }),
            0x20 => argument.serve(|svm: &mut abi::Svm| {
                let after = argument.address + size_of::<abi::Svm>() as u64;
                self.svm(svm, argument.array(after, svm.nattr)?)
            }),
            0x21 => argument.serve(|mode| self.set_xnack_mode(mode)),
            0x23 => argument.serve(|memory| self.available_memory(memory)),
            0x25 => argument.serve(|runtime| self.runtime_enable(runtime)),
            // Memory policy, scratch address, trap handler, VM and compute-unit mask: settings
            // for parts of the hardware that are not modelled.
            0x04 | 0x11 | 0x13 | 0x15 | 0x1a => argument.serve(|_: &mut u32| Ok(())),
            _ => {
                trace!("ioctl {number:#04x} is not emulated");
                Err(Errno(libc::ENOTTY))
            }
        }
    }
}
