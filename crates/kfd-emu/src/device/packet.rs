//! Decoding and checking the 64-byte packets of an AQL queue.

use super::bytes::{u16_at, u32_at, u64_at};
use super::failure::{Failure, QueueError};
use super::signal::Signal;

pub const PACKET_SIZE: usize = 64;

const TYPE_VENDOR: u8 = 0;
/// The type of a slot that holds no packet yet.
pub const TYPE_INVALID: u8 = 1;
const TYPE_DISPATCH: u8 = 2;
const TYPE_BARRIER_AND: u8 = 3;
const TYPE_BARRIER_OR: u8 = 5;

const VENDOR_PM4: u8 = 1;
const VENDOR_BARRIER_VALUE: u8 = 2;

const DESCRIPTOR_ALIGNMENT: u64 = 64;
const KERNARG_ALIGNMENT: u64 = 16;
const SIGNAL_ALIGNMENT: u64 = 64;

/// Whom a fence orders memory with, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    None,
    Agent,
    System,
}

#[derive(Debug)]
pub struct Packet {
    /// Whether all earlier packets must complete before this one starts.
    pub barrier: bool,
    pub acquire: Scope,
    pub release: Scope,
    pub completion: Option<Signal>,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Dispatch(DispatchPacket),
    /// Waits until all of the signals, or any of them, are zero.
    Barrier {
        signals: [Option<Signal>; 5],
        all: bool,
    },
    /// Waits until a signal's masked value meets a condition.
    BarrierValue(ValueCondition),
    /// PM4 commands, with which ROCr controls the caches.
    Pm4 {
        address: u64,
        words: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct DispatchPacket {
    pub workgroup_size: [u16; 3],
    pub grid_size: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: u64,
}

#[derive(Debug)]
pub struct ValueCondition {
    pub signal: Option<Signal>,
    value: i64,
    mask: i64,
    condition: u32,
}

impl ValueCondition {
    pub fn is_met_by(&self, value: i64) -> bool {
        let masked = value & self.mask;
        match self.condition {
            0 => masked == self.value,
            1 => masked != self.value,
            2 => masked < self.value,
            _ => masked >= self.value,
        }
    }
}

impl Packet {
    /// Decodes a slot whose type is not [`TYPE_INVALID`].
    pub fn decode(bytes: &[u8; PACKET_SIZE]) -> Result<Self, Failure> {
        let [kind, flags, vendor_format, ..] = *bytes;
        let scope = |field: u8| match field & 3 {
            0 => Ok(Scope::None),
            1 => Ok(Scope::Agent),
            2 => Ok(Scope::System),
            _ => Err(QueueError::PacketFormat.because("a packet has an undefined fence scope")),
        };
        let (acquire, release) = (scope(flags >> 1)?, scope(flags >> 3)?);
        let body = match (kind, vendor_format) {
            (TYPE_DISPATCH, _) => Body::Dispatch(DispatchPacket::decode(bytes)?),
            (TYPE_BARRIER_AND | TYPE_BARRIER_OR, _) => {
                let mut signals = [None; 5];
                for (index, signal) in signals.iter_mut().enumerate() {
                    *signal = signal_at(bytes, 8 + 8 * index)?;
                }
                let all = kind == TYPE_BARRIER_AND;
                Body::Barrier { signals, all }
            }
            (TYPE_VENDOR, VENDOR_PM4) => Body::Pm4 {
                address: u64_at(bytes, 8) & 0xffff_ffff_fffc,
                words: u32_at(bytes, 16) & 0xf_ffff,
            },
            (TYPE_VENDOR, VENDOR_BARRIER_VALUE) => Body::BarrierValue(ValueCondition {
                signal: signal_at(bytes, 8)?,
                value: u64_at(bytes, 16).cast_signed(),
                mask: u64_at(bytes, 24).cast_signed(),
                condition: u32_at(bytes, 32),
            }),
            (TYPE_VENDOR, format) => {
                let cause = format!("a vendor packet has the unknown format {format}");
                return Err(QueueError::VendorPacket.because(cause));
            }
            _ => {
                let cause = format!("a GPU does not take packets of type {kind}");
                return Err(QueueError::PacketFormat.because(cause));
            }
        };
        Ok(Self {
            barrier: flags & 1 != 0,
            acquire,
            release,
            completion: signal_at(bytes, 56)?,
            body,
        })
    }
}

fn signal_at(bytes: &[u8], offset: usize) -> Result<Option<Signal>, Failure> {
    let handle = u64_at(bytes, offset);
    if !handle.is_multiple_of(SIGNAL_ALIGNMENT) {
        return Err(QueueError::PacketFormat.because(format_args!("{handle:#x} is not a signal")));
    }
    Ok(Signal::new(handle))
}

impl DispatchPacket {
    fn decode(bytes: &[u8; PACKET_SIZE]) -> Result<Self, Failure> {
        let packet = Self {
            workgroup_size: [4, 6, 8].map(|offset| u16_at(bytes, offset)),
            grid_size: [12, 16, 20].map(|offset| u32_at(bytes, offset)),
            private_segment_size: u32_at(bytes, 24),
            group_segment_size: u32_at(bytes, 28),
            kernel_object: u64_at(bytes, 32),
            kernarg_address: u64_at(bytes, 40),
        };
        packet.check(usize::from(bytes[2] & 3))?;
        Ok(packet)
    }

    fn check(&self, dimensions: usize) -> Result<(), Failure> {
        let Self {
            workgroup_size: group,
            grid_size: grid,
            group_segment_size: lds,
            kernel_object: kernel,
            kernarg_address: kernargs,
            ..
        } = *self;
        if dimensions == 0 || (dimensions..3).any(|axis| group[axis] != 1 || grid[axis] != 1) {
            return Err(QueueError::Dimensions.because(format_args!(
                "a dispatch in {dimensions} dimensions has the grid {grid:?} and groups of {group:?}"
            )));
        }
        gcn_interp::check_group(group, lds)?;
        if kernel == 0 || !kernel.is_multiple_of(DESCRIPTOR_ALIGNMENT) {
            let cause = format!("{kernel:#x} is not a kernel object");
            return Err(QueueError::Code.because(cause));
        }
        if !kernargs.is_multiple_of(KERNARG_ALIGNMENT) {
            return Err(QueueError::PacketFormat.because(format_args!(
                "the kernel arguments at {kernargs:#x} are not aligned to {KERNARG_ALIGNMENT} bytes"
            )));
        }
        Ok(())
    }
}
