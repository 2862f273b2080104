//! Reading, writing and updating one place in any of the address spaces.

use std::ops::Range;

use super::Wave;
use crate::integer::ones;
use crate::table::Update;
use crate::{Fault, Memory, StopReason};

#[derive(Clone, Copy)]
pub enum Location {
    Global(u64),
    /// Beyond the group's LDS, reads give zero and writes are dropped.
    Lds(u32),
    /// In a buffer that ends `room` bytes on, beyond which the same holds.
    Bounded {
        address: u64,
        room: u32,
    },
    /// At `offset` in a lane's private memory, whose words lie `pitch` bytes apart from `start`.
    Interleaved {
        start: u64,
        offset: u32,
        pitch: u32,
    },
}

impl Wave<'_> {
    #[inline(always)]
    pub(super) fn read(&mut self, location: Location, bytes: &mut [u8]) -> Result<(), Fault> {
        location.read(self.memory, self.lds, bytes)
    }

    #[inline(always)]
    pub(super) fn write(&mut self, location: Location, bytes: &[u8]) -> Result<(), Fault> {
        location.write(self.memory, self.lds, bytes)
    }

    /// Updates `bytes` bytes atomically, and returns what they held.
    pub(super) fn update(
        &mut self,
        location: Location,
        bytes: u8,
        update: Update,
        [first, second]: [u64; 2],
    ) -> Result<u64, StopReason> {
        let address = match location {
            Location::Global(address) => address,
            Location::Bounded { address, room } if room >= bytes.into() => address,
            Location::Bounded { .. } => return Ok(0),
            // No other thread can reach these.
            Location::Lds(offset) | Location::Interleaved { offset, .. } => {
                check_alignment(offset.into(), bytes)?;
                let mut old = [0; 8];
                self.read(location, &mut old[..bytes.into()])?;
                let old = u64::from_le_bytes(old);
                self.write(
                    location,
                    &update(old, first, second).to_le_bytes()[..bytes.into()],
                )?;
                return Ok(old);
            }
        };
        check_alignment(address, bytes)?;
        // The first exchange starts from a guess, and serves as the read if that is wrong.
        let mut expected = 0;
        loop {
            let new = update(expected, first, second) & ones(8 * u32::from(bytes));
            let found = match bytes {
                4 => self
                    .memory
                    .compare_exchange_u32(address, expected as u32, new as u32)?
                    .into(),
                _ => self.memory.compare_exchange_u64(address, expected, new)?,
            };
            if found == expected {
                return Ok(found);
            }
            expected = found;
        }
    }
}

impl Location {
    #[inline(always)]
    pub(super) fn read(
        self,
        memory: &mut dyn Memory,
        lds: &[u8],
        bytes: &mut [u8],
    ) -> Result<(), Fault> {
        match self {
            Self::Global(address) => return memory.read(address, bytes),
            Self::Lds(offset) => match lds.get(offset as usize..offset as usize + bytes.len()) {
                Some(source) => bytes.copy_from_slice(source),
                None => {
                    let source = lds.get(offset as usize..).unwrap_or_default();
                    bytes.fill(0);
                    bytes[..source.len()].copy_from_slice(source);
                }
            },
            _ => {
                bytes.fill(0);
                self.for_each_piece(bytes.len(), &mut |address, piece| {
                    memory.read(address, &mut bytes[piece])
                })?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn write(
        self,
        memory: &mut dyn Memory,
        lds: &mut [u8],
        bytes: &[u8],
    ) -> Result<(), Fault> {
        match self {
            Self::Global(address) => return memory.write(address, bytes),
            Self::Lds(offset) => {
                match lds.get_mut(offset as usize..offset as usize + bytes.len()) {
                    Some(target) => target.copy_from_slice(bytes),
                    None => {
                        let target = lds.get_mut(offset as usize..).unwrap_or_default();
                        target.copy_from_slice(&bytes[..target.len()]);
                    }
                }
            }
            _ => self.for_each_piece(bytes.len(), &mut |address, piece| {
                memory.write(address, &bytes[piece])
            })?,
        }
        Ok(())
    }

    /// Visits the parts of an access that lie in global memory.
    fn for_each_piece(
        self,
        length: usize,
        visit: &mut dyn FnMut(u64, Range<usize>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        match self {
            Self::Global(address) => visit(address, 0..length),
            Self::Bounded { address, room } if room as usize >= length => visit(address, 0..length),
            // The range check is made word by word.
            Self::Bounded {
                address,
                room: room @ 4..,
            } => visit(address, 0..room as usize & !3),
            Self::Bounded { .. } | Self::Lds(_) => Ok(()),
            Self::Interleaved {
                start,
                offset,
                pitch,
            } => {
                let mut done = 0;
                while done < length {
                    let position = u64::from(offset) + done as u64;
                    let end = length.min(done + 4 - position as usize % 4);
                    visit(
                        start.wrapping_add(position / 4 * u64::from(pitch) + position % 4),
                        done..end,
                    )?;
                    done = end;
                }
                Ok(())
            }
        }
    }
}

fn check_alignment(address: u64, bytes: u8) -> Result<(), StopReason> {
    if address.is_multiple_of(bytes.into()) {
        Ok(())
    } else {
        Err(StopReason::Violation {
            address,
            problem: "misaligned atomic operation",
        })
    }
}
