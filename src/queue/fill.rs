//! Copies into the block of a construct whose launch is sure to follow on this thread.
//!
//! If the block holds nothing but an OpenMP region's table of addresses, that is held back, and
//! travels with the kernel's arguments. No one but the kernel can know of such a block, so no one
//! can see that it is never filled. Other copies need only be started, if an engine makes them.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use gcn_runtime::settings::CopyMode;
use gcn_runtime::{DeviceAddress, HostSource, Launch, Model};

use super::construct::{self, ConstructBlock, Mapping};
use crate::copy::Transfer;
use crate::device::Device;
use crate::error::Result;
use crate::libgomp::Libgomp;
use crate::observe::{Outcome, Track};
use crate::unwind;

const WORD: usize = size_of::<usize>();

struct Table {
    address: DeviceAddress,
    entries: Arc<[usize]>,
}

// The region's launch always takes it, and a destructor could run before exit handlers do.
thread_local!(static HELD: Cell<ManuallyDrop<Option<Table>>> = const { Cell::new(ManuallyDrop::new(None)) });

fn exchange(table: Option<Table>) -> Option<Table> {
    ManuallyDrop::into_inner(HELD.replace(ManuallyDrop::new(table)))
}

pub fn entries_of(bytes: &[u8]) -> Option<Arc<[usize]>> {
    let (words, rest) = bytes.as_chunks();
    let fits = rest.is_empty() && words.len() <= Launch::LONGEST_TABLE;
    fits.then(|| words.iter().copied().map(usize::from_ne_bytes).collect())
}

/// libgomp puts the table first, leaves room to align the block, and gives all else an entry.
fn as_whole_block(block: ConstructBlock, to: DeviceAddress, from: HostSource<'_>) -> Option<Table> {
    let alignment = block.size.checked_sub(from.size())? + 1;
    let is_whole = alignment >= WORD
        && alignment.is_power_of_two()
        && to.0 == block.start.0.next_multiple_of(alignment)
        && from.size() <= Launch::LONGEST_TABLE * WORD;
    let entries = entries_of(&is_whole.then(|| from.to_vec())??)?;
    let has_data = entries.iter().any(|&it| block.contains(DeviceAddress(it)));
    let address = to;
    (!has_data).then_some(Table { address, entries })
}

/// Returns false if the copy is not known to be a construct's, and so is still to be made.
pub fn try_copy(device: &'static Device, to: DeviceAddress, from: HostSource<'_>) -> Result<bool> {
    let Some(block) = construct::note_upload(to).filter(|_| !device.is_recorded()) else {
        return Ok(false);
    };
    let (gpu, is_openmp) = (device.gpu(), construct::mapping() == Mapping::Surely);
    let is_first = is_openmp && construct::uploads() == 1;
    let table = is_first.then(|| as_whole_block(block, to, from)).flatten();
    let is_held = table.is_some();
    if let Some(mistaken) = exchange(table) {
        gpu.write_words(mistaken.address, &mistaken.entries)?;
    }
    let can_start = || gpu.settings().copy == CopyMode::Engines && (is_openmp || is_openacc());
    if !is_held && !can_start() {
        return Ok(false);
    }
    let observation = Transfer::ToDevice { to, from }.announce(device, Track::Caller);
    if !is_held {
        gpu.upload_soon(to, from)?;
    }
    observation.end(&Outcome::Done);
    Ok(true)
}

/// Nothing but the stack tells a compute construct's copies from those of `enter data`.
fn is_openacc() -> bool {
    let entry = Libgomp::caller().construct_entry(Model::OpenAcc);
    entry.is_some_and(unwind::is_called_from)
}

/// The table of the region that is being launched, unless that is on the device.
pub fn take_table() -> Option<Arc<[usize]>> {
    exchange(None).map(|table| table.entries)
}
