//! Finds the variables that a call's clauses name, in the frames of the functions that made it.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;

use gcn_runtime::{HostFrame, HostSource, Parts, data_under};

use super::clause::{Clause, Role, aliases};
use super::files;
use crate::unwind::{self, Frame};

const CALLERS: usize = 4;
/// Only for so much data are the callers' frames searched too.
const LEAST_SIZE: usize = 1024;
/// Each search takes long, and a program may map new addresses for ever.
const MOST_SEARCHES: usize = 32;

/// What one site's clauses are called. A pointer may lead to another array each time.
#[derive(Default)]
pub struct Names {
    /// By clause and host address.
    found: BTreeMap<(usize, usize), Option<String>>,
    searches: usize,
}

impl Names {
    /// To be called during the call that will return to `return_address`.
    pub fn learn(&mut self, return_address: usize, clauses: &[Clause]) {
        let key = |index: usize| (index, clauses[index].host);
        let is_new =
            |&index: &usize| clauses[index].size > 0 && !self.found.contains_key(&key(index));
        if self.searches == MOST_SEARCHES || !(0..clauses.len()).any(|it| is_new(&it)) {
            return;
        }
        let new = Vec::from_iter((0..clauses.len()).filter(is_new));
        let mut own = names_in_frames(return_address, 0..1, clauses);
        let mut further = None;
        for index in new {
            // An optimised function often keeps no record of a pointer that it was given.
            let name = own[index].take().or_else(|| {
                // A symbol would give a member's data the name of the whole structure.
                let is_member = aliases(clauses, index).any(|it| it.role == Role::Attachment);
                let is_open = clauses[index].size >= LEAST_SIZE
                    && (is_member || of_symbol(clauses, index).is_none());
                let search = || names_in_frames(return_address, 1..1 + CALLERS, clauses);
                is_open.then(|| further.get_or_insert_with(search)[index].take())?
            });
            self.found.insert(key(index), name);
        }
        self.searches += 1;
    }

    /// An address that was not searched for gets the name on which all others agree.
    pub fn of(&self, clause: usize, host: usize) -> Option<String> {
        let agreed = || {
            let mut names = self
                .found
                .range((clause, 0)..(clause + 1, 0))
                .map(|it| it.1);
            names.next().filter(|&first| names.all(|it| it == first))
        };
        self.found.get(&(clause, host)).or_else(agreed)?.clone()
    }
}

/// The static variable that holds a clause's data, or else its descriptor or pointer.
pub fn of_symbol(clauses: &[Clause], index: usize) -> Option<String> {
    let mut symbols = aliases(clauses, index).map(|it| files::variable_at(it.host));
    let own = symbols.next().flatten().map(|(name, _)| name);
    own.or_else(|| match symbols.flatten().next()? {
        (name, 0) => Some(name),
        (name, _) => Some(data_under(&name)),
    })
}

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
    let (Clause { host, size, .. }, pointers) =
        (clauses[index], || aliases(clauses, index).skip(1));
    let own = parts
        .starting_at(host, size)
        .or_else(|| parts.holding(host, size));
    let by_pointer = || pointers().find_map(|it| parts.starting_at(it.host, it.size));
    // A section need not start where its array does, but the pointer to it holds that address.
    let by_base = || pointers().find_map(|it| parts.starting_at(read_word(it.host)?, size));
    let name = own.or_else(by_pointer).or_else(by_base).map(str::to_owned);
    name.or_else(|| pointers().find_map(|it| parts.holding(it.host, it.size).map(data_under)))
}

/// For each clause, its name in the innermost of these frames that has one. Frame 0 is that of the
/// function that will go on at `return_address`.
fn names_in_frames(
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
