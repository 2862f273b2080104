//! One access of a kernel's, in 64 bits.

use check_findings::Lane;

/// Zero stands for no access.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Cell(pub u64);

/// Each field's lowest bit and width.
const BYTES: (u32, u32) = (0, 4);
const LANE: (u32, u32) = (4, 7);
const SITE: (u32, u32) = (11, 14);
const AGREED: (u32, u32) = (25, 1);
const ATOMIC: (u32, u32) = (26, 1);
const TIME: (u32, u32) = (27, 19);
/// The team and then four bits for the wave.
const THREAD: (u32, u32) = (46, 18);

impl Cell {
    /// Time stands still from here on, and such an access is taken to be ordered with all others.
    pub const END_OF_TIME: u32 = (1 << TIME.1) - 1;
    /// In place of a lane's number.
    pub const MANY_LANES: usize = 64;
    /// All of a word's [bytes](Self::bytes).
    pub const WHOLE: u64 = 15;
    /// A read that races with nothing.
    pub const HARMLESS: Self = Self(u64::MAX << TIME.0);
    /// The bits that tell nothing of an access's order.
    const DETAILS: u64 = (1 << ATOMIC.0) - 1;

    #[inline]
    pub fn new(team: u32, wave: usize, time: u32, site: u16, is_atomic: bool) -> Self {
        let thread = u64::from(team) << 4 | wave as u64;
        Self(
            thread << THREAD.0
                | u64::from(time) << TIME.0
                | u64::from(is_atomic) << ATOMIC.0
                | u64::from(site) << SITE.0,
        )
    }

    #[inline]
    pub fn by(self, lane: usize) -> Self {
        Self(self.0 | (lane as u64) << LANE.0)
    }

    #[inline]
    pub fn at(self, site: u16) -> Self {
        Self(self.0 ^ u64::from(self.site() ^ site) << SITE.0)
    }

    #[inline]
    pub fn with_bytes(self, bytes: u64) -> Self {
        Self(self.0 & !Self::WHOLE | bytes)
    }

    /// Takes in the other bytes of the word that `earlier` touched, if nothing orders the two apart.
    #[inline]
    pub fn with_bytes_of(self, earlier: Self) -> Self {
        match earlier.epoch() == self.epoch() {
            true => Self(self.0 | earlier.bytes()),
            false => self,
        }
    }

    /// Marks a value that several threads have written alike.
    pub fn agreed(self) -> Self {
        Self(self.0 | 1 << AGREED.0)
    }

    #[inline]
    fn field(self, (lowest, width): (u32, u32)) -> u32 {
        (self.0 >> lowest) as u32 & ((1 << width) - 1)
    }

    /// A bit for each byte of a word of four that it touches.
    #[inline]
    pub fn bytes(self) -> u64 {
        self.field(BYTES).into()
    }

    #[inline]
    pub fn site(self) -> u16 {
        self.field(SITE) as u16
    }

    #[inline]
    pub fn is_agreed(self) -> bool {
        self.field(AGREED) != 0
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.field(ATOMIC) != 0
    }

    #[inline]
    pub fn time(self) -> u32 {
        self.field(TIME)
    }

    /// Sixteen times the team, and the wave.
    #[inline]
    pub fn thread(self) -> u32 {
        self.field(THREAD)
    }

    #[inline]
    pub fn team(self) -> u32 {
        self.thread() >> 4
    }

    /// What the order of this access depends on.
    #[inline]
    pub fn epoch(self) -> u64 {
        self.0 & !Self::DETAILS
    }

    pub fn lane(self) -> Lane {
        Lane {
            team: self.team(),
            thread: self.thread() & 15,
            lane: Some(self.field(LANE)).filter(|&it| it as usize != Self::MANY_LANES),
        }
    }
}
