//! `--doorbell trap`: the doorbell page is read-only, and the store that rings is emulated.
//!
//! The fault is synchronous and comes from ROCr, never from inside the C library or this one, so
//! the handler may lock and allocate like any function that ROCr calls.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use libc::{REG_RIP, ucontext_t};

use super::Device;
use crate::os::{Errno, to_usize};

/// Where the signal context keeps each register, in the order of the instruction encoding.
const REGISTERS: [i32; 16] = [
    libc::REG_RAX,
    libc::REG_RCX,
    libc::REG_RDX,
    libc::REG_RBX,
    libc::REG_RSP,
    libc::REG_RBP,
    libc::REG_RSI,
    libc::REG_RDI,
    libc::REG_R8,
    libc::REG_R9,
    libc::REG_R10,
    libc::REG_R11,
    libc::REG_R12,
    libc::REG_R13,
    libc::REG_R14,
    libc::REG_R15,
];

/// An instruction that stores a 64-bit register.
#[derive(Debug, PartialEq, Eq)]
struct Store {
    register: usize,
    length: u8,
}

impl Store {
    /// Decodes `mov` or `xchg`, asking only for bytes that belong to the instruction.
    fn decode(byte: impl Fn(usize) -> u8) -> Option<Self> {
        let rex = byte(0);
        if rex & 0xf8 != 0x48 || !matches!(byte(1), 0x89 | 0x87) {
            return None;
        }
        let modrm = byte(2);
        let has_sib = modrm & 7 == 4;
        let base = if has_sib { byte(3) } else { modrm } & 7;
        let displacement = match (modrm >> 6, base) {
            (0, 5) | (2, _) => 4,
            (1, _) => 1,
            _ => 0,
        };
        Some(Self {
            register: usize::from((rex & 4) << 1 | modrm >> 3 & 7),
            length: 3 + u8::from(has_sib) + displacement,
        })
    }
}

/// Carries out the faulting instruction if it rings a doorbell, and returns whether it did.
///
/// # Safety
/// `context` is that of a fault at `address`, which the calling thread is handling.
pub unsafe fn handle(device: &'static Device, address: u64, context: &mut ucontext_t) -> bool {
    let mut pages = device.config.gpus().map(|gpu| device.doorbells(gpu));
    let Some((page, slot)) = pages.find_map(|page| Some((page, page.trapped_slot(address)?)))
    else {
        return false;
    };

    let registers = &mut context.uc_mcontext.gregs;
    let index = |register: i32| register.cast_unsigned() as usize;
    let pc = to_usize(registers[index(REG_RIP)].cast_unsigned());
    // SAFETY: the processor has fetched this instruction, and only its bytes are read.
    let byte = |offset| unsafe { ptr::with_exposed_provenance::<u8>(pc + offset).read() };
    let Some(store) = Store::decode(byte) else {
        return false;
    };
    let value = registers[index(REGISTERS[store.register])].cast_unsigned();
    page.slot(slot).store(value, SeqCst);
    registers[index(REG_RIP)] += i64::from(store.length);

    let errno = Errno::last();
    let stack = context.uc_stack;
    if ptr::from_ref(context)
        .addr()
        .wrapping_sub(stack.ss_sp.addr())
        < stack.ss_size
    {
        // We are on the program's alternate signal stack, which may be tiny.
        device.poller.wake();
    } else if let Some(queue) = device.queue(slot) {
        device.advance_in_passing(&queue);
    }
    errno.set();
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stores_are_decoded_in_every_addressing_mode() {
        let stores: [(&[u8], usize); 6] = [
            (&[0x48, 0x89, 0x30], 6),                   // mov %rsi,(%rax)
            (&[0x4c, 0x89, 0x67, 0x08], 12),            // mov %r12,8(%rdi)
            (&[0x49, 0x89, 0x1c, 0x24], 3),             // mov %rbx,(%r12)
            (&[0x48, 0x89, 0x95, 0, 1, 0, 0], 2),       // mov %rdx,256(%rbp)
            (&[0x48, 0x89, 0x04, 0xcd, 0, 0, 0, 0], 0), // mov %rax,0(,%rcx,8)
            (&[0x48, 0x87, 0x30], 6),                   // xchg %rsi,(%rax)
        ];
        for (code, register) in stores {
            let length = u8::try_from(code.len()).unwrap();
            let store = Store::decode(|offset| code[offset]);
            assert_eq!(store, Some(Store { register, length }), "{code:x?}");
        }
        assert_eq!(Store::decode(|offset| [0x89, 0x30][offset]), None);
    }
}
