//! The latest accesses to each word of a page, within one launch.

use std::ops::Range;

use check_findings::Lane;

/// One access in 64 bits, or zero for none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Cell(pub u64);

/// Each field's lowest bit and width.
const BYTES: (u32, u32) = (0, 4);
const LANE: (u32, u32) = (4, 6);
const SITE: (u32, u32) = (10, 14);
const AGREED: (u32, u32) = (24, 1);
const ATOMIC: (u32, u32) = (25, 1);
const TIME: (u32, u32) = (26, 19);
/// The team and then four bits for the wave.
const THREAD: (u32, u32) = (45, 19);

impl Cell {
    /// Time stands still from here on, and such an access is taken to be ordered with all others.
    pub const END_OF_TIME: u32 = (1 << TIME.1) - 1;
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

    /// `bytes` has a bit for each quarter of the cell that the lane touches.
    #[inline]
    pub fn by(self, lane: usize, bytes: u64) -> Self {
        Self(self.0 | (lane as u64 & 63) << LANE.0 | bytes)
    }

    /// Takes in the other bytes of the word that `earlier` touched, if nothing orders the two apart.
    #[inline]
    pub fn with_bytes_of(self, earlier: Self) -> Self {
        match earlier.epoch() == self.epoch() {
            true => Self(self.0 | earlier.bytes()),
            false => self,
        }
    }

    /// Whether any of `cells` holds an access of another thread than `own`.
    #[inline]
    pub fn any_of_another(cells: &[Self], own: Self) -> bool {
        // With no branch, this becomes vector instructions.
        let differences = cells
            .iter()
            .map(|it| (it.0 ^ own.0) & (it.0 & 15).wrapping_neg());
        differences.fold(0, |all, it| all | it) >> THREAD.0 != 0
    }

    /// Marks a value that several threads have written alike.
    pub fn agreed(self) -> Self {
        Self(self.0 | 1 << AGREED.0)
    }

    #[inline]
    fn field(self, (lowest, width): (u32, u32)) -> u32 {
        (self.0 >> lowest) as u32 & ((1 << width) - 1)
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        self.field(BYTES).into()
    }

    #[inline]
    pub fn site(self) -> u16 {
        self.field(SITE) as u16
    }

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

    /// What the order of this access depends on.
    #[inline]
    pub fn epoch(self) -> u64 {
        self.0 & !Self::DETAILS
    }

    pub fn lane(self) -> Lane {
        Lane {
            team: self.thread() >> 4,
            thread: self.thread() & 15,
            lane: self.field(LANE),
        }
    }
}

/// Each list is empty until it is needed, and then has a cell for every word.
pub struct Cells {
    pub launch: u64,
    /// A word is `1 << shift` bytes: eight, until an access takes less.
    pub shift: u32,
    length: usize,
    pub writes: Vec<Cell>,
    /// A hash of each value that was written.
    pub values: Vec<u8>,
    pub reads: Vec<Cell>,
    /// Reads that have no order with those in `reads`.
    pub other_reads: Vec<Cell>,
    /// What the host had in this page at the launch, if that is not what it had sent.
    pub changed_host: Option<Box<[u8]>>,
}

impl Cells {
    pub fn new(launch: u64, length: usize, changed_host: Option<Box<[u8]>>) -> Self {
        Self {
            launch,
            shift: 3,
            length,
            writes: Vec::new(),
            values: Vec::new(),
            reads: Vec::new(),
            other_reads: Vec::new(),
            changed_host,
        }
    }

    /// Makes the list that a load, or else a store, is to go in.
    #[inline]
    pub fn provide(&mut self, is_load: bool) {
        let count = (self.length.next_multiple_of(8)) >> self.shift;
        if is_load && self.reads.is_empty() {
            self.reads = vec![Cell::default(); count];
        } else if !is_load && self.writes.is_empty() {
            (self.writes, self.values) = (vec![Cell::default(); count], vec![0; count]);
        }
    }

    /// The cells of `bytes`, which lanes take `size` at a time.
    #[inline]
    pub fn indices(&mut self, bytes: &Range<usize>, size: usize) -> Range<usize> {
        if self.shift == 3 && !(bytes.start | bytes.end | size).is_multiple_of(8) {
            self.halve();
        }
        bytes.start >> self.shift..((bytes.end - 1) >> self.shift) + 1
    }

    #[cold]
    fn halve(&mut self) {
        fn double<T: Copy>(list: &mut Vec<T>) {
            *list = list.iter().flat_map(|&it| [it, it]).collect();
        }
        self.shift = 2;
        double(&mut self.values);
        for list in [&mut self.writes, &mut self.reads, &mut self.other_reads] {
            double(list);
        }
    }

    /// The first byte of the cell at `index`, and a bit for each from there on that `cell` touched.
    pub fn touched(&self, index: usize, cell: Cell) -> (usize, u64) {
        let bits = if self.shift == 3 { 0xff } else { cell.bytes() };
        (index << self.shift, bits)
    }
}
