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

use super::construct::{self, ConstructBlock, InRegion};
use super::unfilled;
use super::words::{WORD, words_in};
use crate::copy::Transfer;
use crate::device::Device;
use crate::error::Result;
use crate::libgomp::Libgomp;
use crate::observe::{Outcome, Track};
use crate::unwind;

const LONGEST_TABLE: usize = Launch::LONGEST_TABLE * WORD;

type Table = Arc<[usize]>;

thread_local! {
    /// The region's launch always takes it, and a destructor could run before exit handlers do.
    static HELD: Cell<ManuallyDrop<Option<Table>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

fn exchange(table: Option<Table>) -> Option<Table> {
    ManuallyDrop::into_inner(HELD.replace(ManuallyDrop::new(table)))
}

pub fn entries_of(bytes: &[u8]) -> Option<Table> {
    let fits = bytes.len().is_multiple_of(WORD) && bytes.len() <= LONGEST_TABLE;
    fits.then(|| words_in(bytes).collect())
}

/// libgomp puts the table first, and leaves room to align the block. Other data has an entry, or
/// else a pointer has been attached to it, or else the kernel cannot reach it.
fn as_whole_block(block: ConstructBlock, to: DeviceAddress, from: HostSource<'_>) -> Option<Table> {
    let alignment = block.size.checked_sub(from.size())? + 1;
    let is_whole = alignment >= WORD
        && alignment.is_power_of_two()
        && to.0 == block.start.0.next_multiple_of(alignment)
        && from.size() <= LONGEST_TABLE;
    let table = entries_of(&is_whole.then(|| from.to_vec())??)?;
    let has_data = table.iter().any(|&it| block.contains(DeviceAddress(it)));
    (!has_data).then_some(table)
}

/// Returns false if the copy is not known to be a construct's, and so is still to be made.
pub fn try_copy(device: &'static Device, to: DeviceAddress, from: HostSource<'_>) -> Result<bool> {
    let gpu = device.gpu();
    unfilled::before_upload(gpu, to, from)?;
    let Some(block) = construct::note_upload(to).filter(|_| !device.is_recorded()) else {
        if from.size() == WORD {
            construct::note_attachment();
        }
        return Ok(false);
    };
    if exchange(None).is_some() {
        // What was held back was not the whole block after all.
        unfilled::fill(gpu, block.start)?;
    }
    let is_openmp = construct::in_region() == InRegion::Surely;
    // A session takes the table out of the block, where data could then be mistaken for it.
    let may_hold = is_openmp
        && construct::uploads() == 1
        && !construct::has_attached()
        && !Libgomp::caller().version().has_sessions();
    let table = may_hold.then(|| as_whole_block(block, to, from)).flatten();
    let can_start = || gpu.settings().copy == CopyMode::Engines && (is_openmp || is_openacc());
    if table.is_none() && !can_start() {
        return Ok(false);
    }
    let observation = Transfer::ToDevice { to, from }.announce(device, Track::Caller);
    match &table {
        Some(table) => unfilled::add(block.start, to, table),
        None => gpu.upload_soon(to, from)?,
    }
    exchange(table);
    observation.end(&Outcome::Done);
    Ok(true)
}

/// Nothing but the stack tells a compute construct's copies from those of `enter data`.
pub fn is_openacc() -> bool {
    let entry = Libgomp::caller().construct_entry(Model::OpenAcc);
    entry.is_some_and(unwind::is_called_from)
}

/// The table of the region that is being launched, unless that is on the device.
pub fn take_table() -> Option<Table> {
    exchange(None)
}
