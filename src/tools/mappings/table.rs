//! A launch's table of addresses, which alone says where its private copies lie.
//!
//! It may still be in a queue when we need it, so we keep what libgomp uploads.

#![allow(unsafe_code)]

use gcn_runtime::{DeviceAddress, HostSource};

use crate::mapping::Call;
use crate::observe::Table;

const WORD: usize = size_of::<usize>();

#[derive(Default)]
pub struct UploadedTable(Vec<(DeviceAddress, Vec<u8>)>);

/// As much of an upload as could be of the table, which comes first in libgomp's own buffers.
pub fn piece(call: &Call, host: usize, size: usize) -> Option<Vec<u8>> {
    if !call.has_private || call.clause_of(host, size).is_some() {
        return None;
    }
    let start = std::ptr::with_exposed_provenance(host);
    // SAFETY: these are the first bytes of a copy's source, while libgomp is asking for that copy.
    unsafe { HostSource::from_raw(start, size.min(call.clauses.len() * WORD)) }.to_vec()
}

impl UploadedTable {
    pub fn add(&mut self, to: DeviceAddress, piece: Vec<u8>) {
        self.0.push((to, piece));
    }

    pub fn entry(&self, table: Table<'_>, index: usize) -> Option<DeviceAddress> {
        let address = match table {
            Table::OnHost(entries) => return entries.get(index).copied().map(DeviceAddress),
            Table::OnDevice(start) => start.0 + index * WORD,
        };
        self.0.iter().rev().find_map(|(start, bytes)| {
            let word = bytes.get(address.checked_sub(start.0)?..)?.first_chunk()?;
            Some(DeviceAddress(usize::from_ne_bytes(*word)))
        })
    }
}
