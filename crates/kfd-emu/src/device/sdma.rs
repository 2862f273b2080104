//! A copy engine, which executes the packets of an SDMA queue one after another.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::bytes::u32_at;
use super::failure::{Failure, QueueError};
use super::latency::DelayLine;
use super::strict::Watch;
use super::transfer::{Rows, Transfer};
use super::{Activity, Context, QueueLayout, clock_at};
use crate::config::trace;
use crate::counters::COUNTERS;
use crate::memory::{Bus, PageFault};
use crate::os;

/// Packets executed in one call, before other queues get their turn.
const PACKETS_PER_TURN: usize = 32;

// The low half of a header: the sub-opcode, then the opcode.
const NOP: u32 = 0x000;
const COPY: u32 = 0x001;
const COPY_RECTANGLE: u32 = 0x401;
const FENCE: u32 = 0x005;
const TRAP: u32 = 0x006;
const POLL: u32 = 0x008;
const ATOMIC: u32 = 0x00a;
const FILL: u32 = 0x00b;
const TIME_STAMP: u32 = 0x20d;
const CACHE_CONTROL: u32 = 0x111;

const POLL_MEMORY: u32 = 1 << 31;
const POLL_UNTIL_EQUAL: u32 = 3;
const ATOMIC_ADD_64: u32 = 47;

enum Command {
    Nothing,
    Transfer(Transfer),
    Store { address: u64, value: u32 },
    Interrupt { event: u32 },
    WaitFor { address: u64, value: u32, mask: u32 },
    Add { address: u64, amount: u64 },
    StoreTime { address: u64 },
}

pub struct SdmaEngine {
    layout: QueueLayout,
    /// Holds the end of the submitted packets, in bytes since the queue was made.
    doorbell: &'static AtomicU64,
    last_rung: u64,
    delayed: DelayLine,
    /// The end of the packets whose doorbell has taken effect, counted likewise.
    announced: u64,
    /// The start of the current packet, counted likewise.
    read: u64,
    /// The current packet and its length in words, once it has been decoded.
    current: Option<(Command, u32)>,
    /// Under `--strict`, what follows the current packet if that is a transfer.
    watch: Option<Watch>,
}

impl SdmaEngine {
    pub fn new(layout: QueueLayout, doorbell: &'static AtomicU64) -> Self {
        doorbell.store(0, SeqCst);
        Self {
            layout,
            doorbell,
            last_rung: 0,
            delayed: DelayLine::default(),
            announced: 0,
            read: 0,
            current: None,
            watch: None,
        }
    }

    pub fn has_work(&self) -> bool {
        self.read < self.doorbell.load(SeqCst)
    }

    pub fn advance(&mut self, context: Context<'_>) -> Result<Activity, Failure> {
        let rung = self.doorbell.load(SeqCst);
        if std::mem::replace(&mut self.last_rung, rung) != rung {
            self.delayed.send(context.device, rung);
        }
        self.delayed.receive(context.device, &mut self.announced);
        for _ in 0..PACKETS_PER_TURN {
            if self.read >= self.announced {
                return Ok(match self.has_work() {
                    true => Activity::Stalled,
                    false => Activity::Idle,
                });
            }
            let (command, words) = match &mut self.current {
                Some(current) => current,
                empty => {
                    let address = self.layout.ring + self.read % self.layout.ring_size;
                    let (command, words) = decode(context.bus, address)?;
                    if let Command::Transfer(transfer) = &command {
                        let queue = context.queue;
                        trace!("{}, queue {}: SDMA {transfer:x?}", queue.gpu, queue.id);
                        COUNTERS.sdma_transfers.add(1);
                        let strict = context.device.strict.as_ref();
                        self.watch =
                            strict.map(|it| it.watch_engine(context).over(context.bus, transfer));
                    }
                    empty.insert((command, words))
                }
            };
            if let Some(activity) = execute(context, command)? {
                return Ok(activity);
            }
            self.read += 4 * u64::from(*words);
            self.current = None;
            if let Some(watch) = self.watch.take() {
                watch.complete(context.bus);
            }
            (context.bus).write(self.layout.read_pointer, &self.read.to_le_bytes())?;
            context.device.expect_work();
        }
        Ok(Activity::Busy)
    }
}

/// Carries out a command, or says why it has to be tried again.
fn execute(context: Context<'_>, command: &mut Command) -> Result<Option<Activity>, PageFault> {
    let bus = context.bus;
    match *command {
        Command::Nothing => {}
        Command::Transfer(ref mut transfer) => {
            return Ok((!transfer.step(bus)?).then_some(Activity::Busy));
        }
        Command::WaitFor {
            address,
            value,
            mask,
        } => return Ok((bus.read_u32(address)? & mask != value).then_some(Activity::Stalled)),
        Command::Store { address, value } => bus.write(address, &value.to_le_bytes())?,
        Command::Interrupt { event } => context.device.interrupt(event),
        Command::Add { address, amount } => {
            bus.atomic_u64(address)?.fetch_add(amount, SeqCst);
        }
        Command::StoreTime { address } => bus.write(address, &clock_at(os::now()).to_le_bytes())?,
    }
    Ok(None)
}

/// The packet at `packet`, and its length in words.
fn decode(bus: Bus<'_>, packet: u64) -> Result<(Command, u32), Failure> {
    let word = |index: u64| bus.read_u32(packet + 4 * index);
    let pair = |index: u64| bus.read_u64(packet + 4 * index);
    let header = word(0)?;
    Ok(match header & 0xffff {
        NOP => (Command::Nothing, 1 + (header >> 16 & 0x3fff)),
        COPY => {
            let length = u64::from(word(1)? & 0x3fff_ffff) + 1;
            let copy = Transfer::copy(pair(5)?, pair(3)?, length);
            (Command::Transfer(copy), 7)
        }
        COPY_RECTANGLE => (Command::Transfer(rectangle(&bus.read(packet)?)), 13),
        FILL => {
            let length = u64::from(word(4)? & 0x3fff_fffc) + 4;
            let fill = Transfer::fill(pair(1)? & !3, word(3)?, length);
            (Command::Transfer(fill), 5)
        }
        FENCE => {
            let (address, value) = (pair(1)?, word(3)?);
            (Command::Store { address, value }, 4)
        }
        TRAP => {
            let event = word(1)? & 0xfff_ffff;
            (Command::Interrupt { event }, 2)
        }
        // The register form flushes the host's path to VRAM, which is not modelled.
        POLL if header & POLL_MEMORY == 0 => (Command::Nothing, 6),
        POLL if header >> 28 & 7 == POLL_UNTIL_EQUAL => {
            let wait = Command::WaitFor {
                address: pair(1)?,
                value: word(3)?,
                mask: word(4)?,
            };
            (wait, 6)
        }
        ATOMIC if header >> 25 == ATOMIC_ADD_64 => {
            let (address, amount) = (pair(1)?, pair(3)?);
            (Command::Add { address, amount }, 8)
        }
        TIME_STAMP => (Command::StoreTime { address: pair(1)? }, 3),
        CACHE_CONTROL => (Command::Nothing, 5),
        _ => {
            let cause = format!("the SDMA packet {header:#010x} is not emulated");
            return Err(QueueError::PacketFormat.because(cause));
        }
    })
}

/// Decodes a copy between boxes, whose positions and sizes count elements.
fn rectangle(packet: &[u8; 52]) -> Transfer {
    let word = |index: usize| u64::from(u32_at(packet, 4 * index));
    let element = 1 << (word(0) >> 29);
    let triple = |at| {
        [
            word(at) & 0x3fff,
            word(at) >> 16 & 0x3fff,
            word(at + 1) & 0x7ff,
        ]
    };
    let side = |at| {
        let [x, y, z] = triple(at + 2);
        let row_pitch = ((word(at + 3) >> 13) + 1) * element;
        let slice_pitch = ((word(at + 4) & 0xfff_ffff) + 1) * element;
        let origin = x * element + y * row_pitch + z * slice_pitch;
        Rows {
            start: (word(at + 1) << 32 | word(at)).wrapping_add(origin),
            row_pitch,
            slice_pitch,
        }
    };
    let [width, height, depth] = triple(11).map(|last| last + 1);
    Transfer::copy_box(side(6), side(1), [width * element, height, depth])
}
