//! Reading, protecting and unwinding the program, for the checker.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;
use std::{fs, ptr};

use gcn_check::{Host, Protection};
use gcn_debug::Frame;

use crate::driver::Driver;
use crate::memory;
use crate::os::to_usize;

/// The most of the program's own frames on the host that a report shows.
const MOST_FRAMES: usize = 8;
/// How far above the stack pointer an address may still be on the same stack.
const STACK_REACH: u64 = 1 << 30;

pub struct Process;

fn pointer(address: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut(to_usize(address))
}

impl Host for Process {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let piece = |iov_base| libc::iovec {
            iov_base,
            iov_len: bytes.len(),
        };
        let remote = piece(pointer(address));
        let local = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            ..remote
        };
        let process = Driver::inherited().map_or(0, Driver::process).cast_signed();
        // SAFETY: the kernel writes only to `bytes`, and checks the other address itself.
        let count = unsafe {
            libc::process_vm_readv(process, &raw const local, 1, &raw const remote, 1, 0)
        };
        usize::try_from(count) == Ok(bytes.len())
    }

    /// A signal could not be delivered on a protected stack, and kernels do not raise one.
    fn can_protect(&self, pages: &Range<u64>) -> bool {
        let stack = ptr::from_ref(&pages).addr() as u64;
        let is_shared = |driver: &Driver| driver.device.memory.is_shared_now(pages);
        pages.start.wrapping_sub(stack) > STACK_REACH
            && !Driver::current().is_none_or(is_shared)
            && memory::pin(pages.start, pages.end - pages.start).is_ok()
    }

    fn protect(&self, pages: Range<u64>, protection: Protection) {
        super::unreadable::note(&pages, protection);
        let protection = match protection {
            Protection::None => libc::PROT_READ | libc::PROT_WRITE,
            Protection::Writes => libc::PROT_READ,
            Protection::All => libc::PROT_NONE,
        };
        // SAFETY: the pages are the program's own data, and were readable and writable. Our signal
        // handler gives them back at the first access.
        unsafe {
            libc::mprotect(
                pointer(pages.start),
                to_usize(pages.end - pages.start),
                protection,
            )
        };
    }

    fn backtrace(&self, pc: Option<u64>) -> Vec<Frame> {
        let mut addresses = [ptr::null_mut(); 64];
        // SAFETY: the array has room for as many as are asked for.
        unsafe { libc::backtrace(addresses.as_mut_ptr(), 64) };
        let addresses = addresses
            .iter()
            .map(|it| it.addr() as u64)
            .take_while(|&it| it != 0);
        // What follows a call may belong to another line.
        let calls = addresses
            .skip_while(|&it| pc.is_some_and(|pc| it != pc))
            .skip(1)
            .map(|it| it - 1);
        let maps = fs::read("/proc/self/maps").unwrap_or_default();
        let (maps, mut files) = (String::from_utf8_lossy(&maps), HashMap::new());
        let place_of = |address| maps.lines().find_map(|line| place_in(line, address));
        let own = place_of((pointer as *const ()).addr() as u64).map(|(path, _)| path);
        let mut frames = Vec::new();
        for (path, offset) in pc.into_iter().chain(calls).filter_map(place_of) {
            if Some(path) == own {
                continue;
            }
            let file = files
                .entry(path)
                .or_insert_with(|| fs::read(path).unwrap_or_default());
            let is_shared_object = path.contains(".so");
            let found = gcn_debug::host_frames(file, offset).unwrap_or_default();
            let is_known = |it: &Frame| it.line.is_some() || it.function != "?";
            frames.extend(found.into_iter().filter(is_known).map(|frame| Frame {
                is_library: is_shared_object && frame.line.is_none(),
                ..frame
            }));
            let is_main =
                |it: &Frame| it.function.eq_ignore_ascii_case("main") || it.function == "MAIN__";
            let count = frames.iter().filter(|it| !it.is_library).count();
            if frames.last().is_some_and(is_main) || count >= MOST_FRAMES {
                break;
            }
        }
        frames
    }
}

/// The file and the offset of `address`, if it lies in the mapping that `line` describes.
fn place_in(line: &str, address: u64) -> Option<(&str, u64)> {
    let number = |text| u64::from_str_radix(text, 16).ok();
    let mut fields = line.splitn(6, ' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let (range, offset) = (number(start)?..number(end)?, number(fields.nth(1)?)?);
    let path = fields.nth(2)?.trim_start();
    range
        .contains(&address)
        .then(|| (path, address - range.start + offset))
}
