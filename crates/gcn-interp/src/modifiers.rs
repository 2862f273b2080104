//! What VOP3, VOP3P, SDWA and DPP do to a vector instruction's sources and result.

use crate::integer::ones;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub sources: [SourceModifiers; 3],
    /// With this, `sources` serve the result's low half only.
    pub packed: Option<Packed>,
    /// It is a mixed-precision instruction, whose sources are `f16` where a half is selected.
    pub is_mixed: bool,
    pub dpp: Option<Dpp>,
    /// For [`Takes::LaneControl`](crate::table::Takes): fetch inactive lanes, then bound control.
    pub lane_control: u8,
    /// The `omod` field: multiply a float result by 1, 2, 4 or 0.5.
    pub scale: u8,
    pub clamp: bool,
    pub dest: Select,
    pub unused: Unused,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct SourceModifiers {
    pub select: Select,
    pub sign_extend: bool,
    pub abs: bool,
    pub neg: bool,
}

/// A run of bits in an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Select {
    pub offset: u8,
    pub width: u8,
}

/// What becomes of the destination's bits outside its [`Select`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unused {
    #[default]
    Zero,
    SignExtend,
    Preserve,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packed {
    /// The modifiers for the result's high half.
    pub sources: [SourceModifiers; 3],
    /// Instead, the high half is a copy of the second source's low selection.
    pub is_move: bool,
}

/// The first source comes from another lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dpp {
    pub pattern: Pattern,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane with no active source reads zero; otherwise it is left out.
    pub bound_control: bool,
    /// Inactive lanes are sources like any other.
    pub fetches_inactive: bool,
}

/// A DPP pattern. A row is 16 lanes; shifting left moves values to lower lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    QuadPermute(u8),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    WaveShiftLeft,
    WaveRotateLeft,
    WaveShiftRight,
    WaveRotateRight,
    RowMirror,
    RowHalfMirror,
    RowBroadcast15,
    RowBroadcast31,
    /// CDNA's name for [`Self::RowShare`].
    RowBroadcast(u8),
    RowShare(u8),
    RowXor(u8),
    /// Three bits for each lane in a group of eight.
    OctetPermute(u32),
}

impl Default for Select {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl Select {
    pub const WHOLE: Self = Self {
        offset: 0,
        width: 64,
    };

    /// The low or the high one of two `width`-bit halves.
    pub fn half(high: bool, width: u32) -> Self {
        Self {
            offset: u8::from(high) * width as u8,
            width: width as u8,
        }
    }
}

impl Dpp {
    /// The lanes that the row and bank masks let write.
    pub fn enabled_lanes(self) -> u64 {
        let spread = |mask: u8, width: u32| {
            (0..4)
                .filter(|n| mask >> n & 1 != 0)
                .map(|n| ones(width) << (n * width))
                .sum::<u64>()
        };
        spread(self.row_mask, 16) & (spread(self.bank_mask, 4) * 0x0001_0001_0001_0001)
    }
}

impl Pattern {
    /// The lane that `lane` reads, if there is one.
    #[inline]
    pub fn source(self, lane: usize) -> Option<usize> {
        let (row, column) = (lane & !15, lane & 15);
        match self {
            Self::QuadPermute(picks) => {
                Some(lane & !3 | usize::from(picks >> (2 * (lane & 3)) & 3))
            }
            Self::RowShiftLeft(by) => {
                (column + usize::from(by) < 16).then(|| lane + usize::from(by))
            }
            Self::RowShiftRight(by) => column.checked_sub(by.into()).map(|column| row + column),
            Self::RowRotateRight(by) => Some(row + (column + 16 - usize::from(by)) % 16),
            Self::WaveShiftLeft => (lane < 63).then(|| lane + 1),
            Self::WaveRotateLeft => Some((lane + 1) % 64),
            Self::WaveShiftRight => lane.checked_sub(1),
            Self::WaveRotateRight => Some((lane + 63) % 64),
            Self::RowMirror => Some(lane ^ 15),
            Self::RowHalfMirror => Some(lane ^ 7),
            Self::RowBroadcast15 => row.checked_sub(1),
            Self::RowBroadcast31 => (lane >= 32).then_some(31),
            Self::RowBroadcast(column) | Self::RowShare(column) => Some(row + usize::from(column)),
            Self::RowXor(mask) => Some(lane ^ usize::from(mask)),
            Self::OctetPermute(picks) => Some(lane & !7 | (picks >> (3 * (lane & 7)) & 7) as usize),
        }
    }
}
