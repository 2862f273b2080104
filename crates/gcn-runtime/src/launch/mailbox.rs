//! The host memory that a running kernel shares with us: its arguments and its console.

#![allow(unsafe_code)]

use std::mem::offset_of;
use std::time::Duration;

use hsa::{Dispatch, HostAllocation, Signal};
use parking_lot::Mutex;

use super::console::{Console, FlowControl, Host, Reader};
use crate::image::PACKET_COPY;
use crate::{DeviceAddress, Gpu, Result};

/// The kernel arguments of GCC 13 and later. GCC 12's code reads a prefix of them.
#[repr(C)]
#[derive(Default)]
pub struct Kernargs {
    pub arguments: [usize; 2],
    pub console: usize,
    pub heap: usize,
    pub arenas: usize,
    pub stacks: usize,
    pub arena_size: u32,
    pub stack_size: u32,
}

const _: () = {
    assert!(offset_of!(Kernargs, console) == 16 && offset_of!(Kernargs, stacks) == 40);
    assert!(offset_of!(Kernargs, stack_size) == 52 && size_of::<Kernargs>() == 56);
};

const TABLE_OFFSET: usize = 128;
const CONSOLE_OFFSET: usize = 4096;
pub const LONGEST_TABLE: usize = (CONSOLE_OFFSET - TABLE_OFFSET) / size_of::<usize>();
const _: () = assert!(size_of::<Kernargs>() <= PACKET_COPY && PACKET_COPY + 64 <= TABLE_OFFSET);

pub struct Mailbox {
    memory: HostAllocation,
    /// The launching thread takes this, and so does the one that reports a fault.
    reader: Mutex<Reader>,
    pub done: Signal,
}

impl Mailbox {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let size = CONSOLE_OFFSET + size_of::<Console>();
        let memory = gpu.allocate_pinned(size)?;
        // SAFETY: the allocation is new, and has this size.
        unsafe { memory.as_ptr().write_bytes(0, size) };
        Ok(Self {
            memory,
            reader: Mutex::default(),
            done: Signal::new(gpu.agent().runtime())?,
        })
    }

    pub fn console(&self) -> &Console {
        // SAFETY: the place is aligned and initialised, and a `Console` is all atomics, so the
        // device may write to it.
        unsafe { &*self.memory.as_ptr().add(CONSOLE_OFFSET).cast() }
    }

    /// Stores the arguments of the next launch, and gives their address.
    ///
    /// # Safety
    /// No kernel is using the mailbox, and no other thread is preparing it.
    pub unsafe fn prepare(&self, kernargs: Kernargs, flow: FlowControl) -> *mut u8 {
        *self.reader.lock() = self.console().reset(flow);
        let console = DeviceAddress::from_ptr(self.console()).0;
        // SAFETY: the place is aligned, and the caller has sole use of it.
        unsafe {
            self.memory.as_ptr().cast::<Kernargs>().write(Kernargs {
                console,
                ..kernargs
            })
        };
        self.memory.as_ptr()
    }

    /// Stores the table of the next launch, and gives its address.
    ///
    /// # Safety
    /// As for [`Self::prepare`].
    pub unsafe fn store_table(&self, table: &[usize]) -> DeviceAddress {
        assert!(table.len() <= LONGEST_TABLE);
        // SAFETY: the table fits before the console, at an aligned place that no one else is using.
        unsafe {
            let place = self.memory.as_ptr().add(TABLE_OFFSET).cast::<usize>();
            place.copy_from_nonoverlapping(table.as_ptr(), table.len());
            DeviceAddress::from_ptr(place)
        }
    }

    /// Stores the packet that a GCC 12 kernel on stacks of ours is to take for its own.
    ///
    /// # Safety
    /// As for [`Self::prepare`].
    pub unsafe fn show_packet(&self, dispatch: &Dispatch) {
        // SAFETY: a packet's 64 bytes fit there and are aligned, and no one else is using them.
        unsafe {
            let place = self.memory.as_ptr().add(PACKET_COPY);
            std::ptr::write(place.cast(), dispatch.packet());
        }
    }

    /// Handles what the kernel has posted. Returns whether there was anything.
    pub fn serve(&self, host: &mut dyn Host) -> bool {
        self.reader.lock().serve(self.console(), host)
    }

    /// Handles all that is left, when nothing more will be written.
    pub fn drain(&self, host: &mut dyn Host) {
        // After a fault, the launching thread may be stuck in a reverse offload.
        if let Some(mut reader) = self.reader.try_lock_for(Duration::from_secs(1)) {
            reader.drain(self.console(), host);
        }
    }
}
