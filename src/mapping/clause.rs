//! One entry of a construct's lists. The compiler orders them, and may make several of one clause.

use std::ops::Range;

const WORD: usize = size_of::<usize>();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clause {
    /// As libgomp has it.
    pub kind: u16,
    pub role: Role,
    pub host: usize,
    pub size: usize,
    /// What stands in libgomp's list of sizes.
    count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is mapped if it is not yet. `to` and `from` say which ways it is then copied.
    Data { to: bool, from: bool },
    /// A Fortran array's, which is copied to the device. The array's data comes before it.
    Descriptor,
    /// A pointer to the data before it, which is mapped and made to point to the device's copy.
    Pointer,
    /// As `Pointer`, for one that something else has mapped.
    Attachment,
    /// It names data that is mapped already, or that is to be released.
    Reference,
    /// The kernel gets a copy of its own.
    Private,
    /// It names no host memory.
    Other,
}

impl Clause {
    /// The high byte of `kind` is the alignment.
    pub fn new(kind: u16, host: usize, count: usize) -> Self {
        const PLAIN: u16 = 0;
        const ALWAYS: u16 = 0x10;
        const IMPLICIT: u16 = 0x60;
        const FORCED: u16 = 0x80;
        const ALWAYS_PRESENT: u16 = 0x94;
        let (to, from) = (kind & 1 != 0, kind & 2 != 0);
        let role = match (kind & 0xfc, kind & 0xff) {
            // `use_device` with `if_present`.
            (_, ALWAYS) => Role::Other,
            (PLAIN | ALWAYS | IMPLICIT | FORCED | ALWAYS_PRESENT, _) => Role::Data { to, from },
            // OpenACC's `deviceptr` sends the pointer itself.
            (_, 0x08) => Role::Data { to: true, from },
            (_, 0x05) => Role::Descriptor,
            (_, 0x04 | 0x1e) => Role::Pointer,
            (_, 0x1d | 0x50..=0x52 | 0xd1) => Role::Attachment,
            (_, 0x06 | 0x07 | 0x0b | 0x17) => Role::Reference,
            (_, 0x0c) => Role::Private,
            _ => Role::Other,
        };
        // A pointer's entry holds a bias in place of its size.
        let size = match role {
            Role::Pointer | Role::Attachment => WORD,
            Role::Other => 0,
            _ if host == 0 => 0,
            _ => count,
        };
        Self {
            kind,
            role,
            host,
            size,
            count,
        }
    }

    /// Its kind, with an alignment of at least this power of two.
    pub fn aligned_to(&self, alignment: usize) -> u16 {
        let shift = u16::try_from(alignment.ilog2()).unwrap_or(0);
        self.kind & 0xff | shift.max(self.kind >> 8) << 8
    }

    /// If it introduces members of a structure, how many.
    pub fn members(&self) -> Option<usize> {
        matches!(self.kind & 0xff, 0x1c | 0x5c).then_some(self.count)
    }

    pub fn must_be_present(&self) -> bool {
        matches!(self.kind & 0xff, 0x06 | 0x94..=0x97)
    }

    /// Whether it is a pointer with no section, which is null unless its data is mapped.
    pub fn is_bare_pointer(&self) -> bool {
        self.kind & 0xff == 0x0f
    }

    /// Whether we know all that libgomp maps for it. An iterator stands for a list of items.
    pub fn is_understood(&self) -> bool {
        match self.role {
            Role::Pointer | Role::Attachment => true,
            _ if self.count == usize::MAX => false,
            Role::Other => matches!(self.kind & 0xff, 0x0d..=0x10 | 0x1c | 0x1f | 0x5c),
            _ => true,
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.host..self.host.saturating_add(self.size)
    }

    /// Whether libgomp gives it device memory, unless it has some.
    pub fn is_mappable(&self) -> bool {
        let maps = matches!(
            self.role,
            Role::Data { .. } | Role::Descriptor | Role::Pointer
        );
        maps && self.size > 0
    }

    /// Whether its new device memory gets a value. If not, a packed upload may leave junk there.
    pub fn is_filled(&self) -> bool {
        !matches!(self.role, Role::Data { to: false, .. })
    }
}

/// A clause, then those after it that name its descriptor or pointer, and so the same variable.
pub fn aliases(clauses: &[Clause], clause: usize) -> impl Iterator<Item = &Clause> {
    let is_alias =
        |it: &&Clause| matches!(it.role, Role::Descriptor | Role::Pointer | Role::Attachment);
    std::iter::once(&clauses[clause]).chain(clauses[clause + 1..].iter().take_while(is_alias))
}
