//! What the offload runtime tells the checker.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use check_findings::Frame;

/// One execution of a construct or routine.
#[derive(Debug, Default)]
pub struct Call {
    /// Zero if the runtime does not know which call is at work.
    pub id: u64,
    /// As the program spells it: `target update` or `acc_copyin`, say.
    pub construct: String,
    pub place: Frame,
    pub clauses: Vec<Clause>,
    /// It takes device addresses from the program, as `omp_target_memcpy` does.
    pub is_raw: bool,
    pub(crate) has_launched: AtomicBool,
    pub(crate) has_returned: AtomicBool,
}

impl Call {
    /// For a call that the runtime has described in its own terms.
    pub fn at(
        id: u64,
        construct: String,
        function: Option<String>,
        line: Option<(String, u32)>,
    ) -> Self {
        let (file, line) = line.unzip();
        let place = Frame {
            function,
            file,
            line,
            is_library: false,
        };
        Self {
            id,
            construct,
            place,
            ..Self::default()
        }
    }

    pub(crate) fn is_openacc(&self) -> bool {
        self.construct.starts_with("acc")
    }
}

/// Host data that a call names. An empty range stands for a pointer with no section.
#[derive(Debug)]
pub struct Clause {
    pub host: Range<u64>,
    pub name: Option<String>,
    pub must_be_present: bool,
}

/// A new object in device memory.
pub struct Mapping {
    pub device: Range<u64>,
    pub host: u64,
    pub name: Option<String>,
    /// The clause that made it, such as `map(to)`.
    pub clause: Option<String>,
    pub storage: Storage,
    /// Whether the call that made it gives it a value.
    pub is_filled: bool,
}

/// What an object is for, and who is to release it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The copy of host data, which its construct releases.
    Scoped,
    /// The same, but the program has to release it.
    Entered,
    /// A region's own copy of a variable.
    Private,
    /// What libgomp keeps for itself: a table of addresses, a pointer or an array's descriptor.
    Internal,
    /// Memory that the host has allocated, and that stands for no host data.
    Allocated,
    /// A block of device `malloc` that the program asked for.
    Heap,
    /// One that a library asked for.
    LibraryHeap,
    /// The variables of an image.
    Static,
    /// The frames that a team's threads share.
    Stack,
}

impl Storage {
    /// Whether a kernel can make any number of them, so that a launch must not keep them alive.
    pub(crate) fn is_transient(self) -> bool {
        matches!(self, Self::Heap | Self::Stack)
    }

    /// Whether it stands for data that the host has too.
    pub(crate) fn mirrors_host(self) -> bool {
        matches!(self, Self::Scoped | Self::Entered)
    }
}

/// What orders an operation among others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// The host waits for it.
    Host,
    /// It follows the earlier operations of the queue with this number.
    Numbered(u64),
}

/// The bytes on one side of a copy.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub start: u64,
    /// The bytes of each.
    pub length: u64,
    pub count: u64,
    /// From the start of one to that of the next.
    pub pitch: u64,
}

impl Rows {
    pub(crate) fn each(self) -> impl DoubleEndedIterator<Item = Range<u64>> {
        let rows =
            (0..self.count).map(move |row| self.start.wrapping_add(row.wrapping_mul(self.pitch)));
        rows.map(move |start| start..start.saturating_add(self.length))
            .filter(|row| !row.is_empty())
    }

    /// From the start of the first to the end of the last.
    pub(crate) fn span(self) -> Option<Range<u64>> {
        let span = self.each().next()?.start..self.each().next_back()?.end;
        (!span.is_empty()).then_some(span)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Launch,
    Upload {
        to: Rows,
        from: Rows,
    },
    Download {
        to: Rows,
        from: Rows,
    },
    /// From device memory to device memory.
    Copy {
        to: Rows,
        from: Rows,
    },
    Fill(Rows),
    /// Ends the objects that start in the `size` bytes from `start` on.
    Release {
        start: u64,
        size: u64,
    },
}
