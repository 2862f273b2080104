//! Finds the variables that a call's clauses name, in the frames of the functions that made it.

#![allow(unsafe_code)]

use std::ops::Range;

use gcn_runtime::{HostFrame, HostSource, Parts};

use super::clause::{Clause, aliases};
use super::files;
use crate::unwind::{self, Frame};

fn read_word(address: usize) -> Option<usize> {
    let start = std::ptr::with_exposed_provenance(address);
    // SAFETY: the bytes are only read, after a check that they can be. They are the variables of
    // this thread's callers, or what those point to.
    let bytes = unsafe { HostSource::from_raw(start, size_of::<usize>()) }.to_vec()?;
    bytes.try_into().ok().map(usize::from_ne_bytes)
}

fn parts_in(frame: &Frame) -> Option<Parts> {
    let file = files::of_code(frame.return_address)?;
    Some(file.contents()?.parts_in(&HostFrame {
        // From its last byte on, GCC takes a call to have spoilt the construct's list of addresses,
        // which is often a pointer's only place.
        code: file.own_address(frame.return_address).checked_sub(2)?,
        bias: file.placement.bias,
        base: frame.base,
        registers: &frame.registers,
        read_word: &read_word,
    }))
}

fn name_in(parts: &Parts, clauses: &[Clause], index: usize) -> Option<String> {
    let mut named = aliases(clauses, index).filter(|it| it.size > 0);
    let own = named.find_map(|it| parts.name_of(it.host, it.size));
    // A section need not start where its array does, but the pointer to it holds that address.
    let mut bases = (aliases(clauses, index).skip(1)).filter_map(|it| read_word(it.host));
    let size = clauses[index].size;
    own.or_else(|| bases.find_map(|base| parts.name_of(base, size)))
        .map(str::to_owned)
}

/// For each clause, its name in the innermost of these frames that has one. Frame 0 is that of the
/// function that will go on at `return_address`.
pub fn names_in_frames(
    return_address: usize,
    depths: Range<usize>,
    clauses: &[Clause],
) -> Vec<Option<String>> {
    let mut names = vec![None; clauses.len()];
    let frames = unwind::frames_from(return_address, depths.end);
    for frame in frames.iter().skip(depths.start) {
        let is_open = names.contains(&None);
        if let Some(parts) = is_open.then(|| parts_in(frame)).flatten() {
            for (index, name) in names.iter_mut().enumerate() {
                *name = name.take().or_else(|| name_in(&parts, clauses, index));
            }
        }
    }
    names
}
