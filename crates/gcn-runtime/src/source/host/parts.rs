//! The memory that a function's variables name: their own, their members', and what they point to.

use super::entry::Entry;
use super::frame::{HostFrame, Storage};

/// These bound the search of one variable, whose type may be huge or contain itself.
const MOST_VISITS: usize = 2048;
const DEEPEST: usize = 8;
const MOST_POINTERS: usize = 2;

pub struct Parts {
    is_fortran: bool,
    /// Those of the innermost scope come first, and a whole before its members.
    found: Vec<Part>,
    visits_left: usize,
}

struct Part {
    name: String,
    start: usize,
    /// Not known of what a pointer points to.
    size: Option<usize>,
    /// It lies within a container of the C++ library's.
    is_hidden: bool,
}

/// What to call data to which a variable leads in a way that has no name.
pub fn data_under(variable: &str) -> String {
    format!("data under {variable}")
}

/// How a part was reached.
#[derive(Clone)]
struct Route {
    name: String,
    /// What would stand before a member's name, or `None` inside the C++ library's containers.
    separator: Option<&'static str>,
    depth: usize,
    pointers: usize,
}

impl Parts {
    pub(super) fn new(is_fortran: bool) -> Self {
        Self {
            is_fortran,
            found: Vec::new(),
            visits_left: 0,
        }
    }

    /// The name that best fits `size` bytes at `start`, of those that begin there.
    pub fn starting_at(&self, start: usize, size: usize) -> Option<&str> {
        let begins = self.found.iter().filter(|part| part.start == start);
        let fits = begins.filter(|part| part.size.is_none_or(|it| it == size));
        // A clause cannot name a container's storage, so it has named some other pointer to that.
        let found = fits.min_by_key(|part| (part.is_hidden, part.size.is_none()));
        found.map(|part| part.name.as_str())
    }

    /// The name of the smallest part that holds all of `size` bytes at `start`.
    pub fn holding(&self, start: usize, size: usize) -> Option<&str> {
        let holds = |part: &&Part| {
            let room = start.checked_sub(part.start).zip(part.size);
            room.is_some_and(|(offset, whole)| offset.saturating_add(size) <= whole)
        };
        let found = self.found.iter().filter(holds).min_by_key(|it| it.size);
        found.map(|part| part.name.as_str())
    }

    pub(super) fn add_variable(&mut self, variable: &Entry<'_>, frame: &HostFrame<'_>) {
        let described = variable.name().zip(variable.plain_type());
        if let Some(((name, kind), storage)) = described.zip(frame.locate(variable)) {
            let route = Route {
                name,
                separator: Some(self.separator(".")),
                depth: 0,
                pointers: 0,
            };
            self.visits_left = MOST_VISITS;
            self.visit(&route, &kind, storage, frame);
        }
    }

    fn separator(&self, in_c: &'static str) -> &'static str {
        if self.is_fortran { "%" } else { in_c }
    }

    fn add(&mut self, route: &Route, start: usize, size: Option<usize>) {
        let is_hidden = route.separator.is_none();
        self.found.push(Part {
            name: match is_hidden {
                true => data_under(&route.name),
                false => route.name.clone(),
            },
            start,
            size,
            is_hidden,
        });
    }

    fn visit(&mut self, route: &Route, kind: &Entry<'_>, storage: Storage, frame: &HostFrame<'_>) {
        if self.visits_left == 0 || route.depth > DEEPEST {
            return;
        }
        self.visits_left -= 1;
        let is_pointer = matches!(
            kind.tag(),
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type
        );
        // A Fortran array's descriptor begins with the address of its data.
        let is_descriptor = kind.attribute(gimli::DW_AT_data_location).is_some();
        if let Storage::Memory(start) = storage {
            let size = size_of_type(kind, self.is_fortran).filter(|_| !is_descriptor);
            self.add(route, start, size);
            self.visit_members(route, kind, start, frame);
        }
        let target = match storage {
            _ if !is_pointer && !is_descriptor => None,
            Storage::Memory(address) => (frame.read_word)(address),
            Storage::Value(value) => Some(value),
        };
        let Some(target) = target.filter(|&it| it != 0) else {
            return;
        };
        self.add(route, target, None);
        let pointee = kind.plain_type().filter(|_| is_pointer);
        // A pointer to a number names an array, and not its first element.
        let pointee = pointee.filter(|it| it.tag() != gimli::DW_TAG_base_type);
        if let Some(pointee) = pointee.filter(|_| route.pointers < MOST_POINTERS) {
            let is_reference = kind.tag() == gimli::DW_TAG_reference_type;
            let separator = self.separator(if is_reference { "." } else { "->" });
            let route = Route {
                name: route.name.clone(),
                separator: route.separator.and(Some(separator)),
                depth: route.depth + 1,
                pointers: route.pointers + 1,
            };
            self.visit(&route, &pointee, Storage::Memory(target), frame);
        }
    }

    fn visit_members(&mut self, route: &Route, kind: &Entry<'_>, at: usize, frame: &HostFrame<'_>) {
        let is_member =
            |it: &Entry<'_>| matches!(it.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance);
        for member in kind.children().filter(is_member) {
            let offset = member.number(gimli::DW_AT_data_member_location);
            let Some((offset, kind)) = offset.zip(member.plain_type()) else {
                continue;
            };
            let mut route = route.clone();
            route.depth += 1;
            match (member.name(), route.separator) {
                (Some(name), _) if name.starts_with("_M_") => route.separator = None,
                (Some(name), Some(separator)) => {
                    route.name = format!("{}{separator}{name}", route.name);
                    route.separator = Some(self.separator("."));
                }
                _ => {}
            }
            let storage = Storage::Memory(at.wrapping_add(offset));
            self.visit(&route, &kind, storage, frame);
        }
    }
}

/// `None` for an array whose bounds are not constant.
fn size_of_type(kind: &Entry<'_>, is_fortran: bool) -> Option<usize> {
    if kind.tag() != gimli::DW_TAG_array_type {
        return kind.number(gimli::DW_AT_byte_size);
    }
    let element = kind.plain_type()?.number(gimli::DW_AT_byte_size)?;
    kind.children().try_fold(element, |size, dimension| {
        let lower = match dimension.attribute(gimli::DW_AT_lower_bound) {
            Some(bound) => bound.sdata_value()?,
            None => is_fortran.into(),
        };
        let upper = i64::try_from(dimension.number(gimli::DW_AT_upper_bound)?).ok()?;
        let count = upper.checked_sub(lower)?.checked_add(1)?;
        size.checked_mul(count.try_into().ok()?)
    })
}
