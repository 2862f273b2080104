//! Leaves a gap after each object in a construct's block, so that an overrun hits no other.
//!
//! libgomp packs objects as closely as the alignments in their kinds allow. An object that starts
//! at a multiple of a power of two is followed by a gap if the next one does too, and that power
//! exceeds its size. Any clause may turn out to be present and take no room, so the alignments
//! never fall.

use gcn_runtime::PAGE;

use crate::mapping::{Clause, Role};

/// libgomp merges uploads across gaps of up to 4 KiB, and so writes over what lies between.
const LEAST_ALIGNMENT: usize = 8 << 10;
const WIDEST_GAP: usize = 1 << 20;
/// For a region on the host, libgomp puts private copies on the stack with their alignment.
const PRIVATE_ALIGNMENT: usize = 4 << 10;

/// The gap that an object of this size is to have beside it, in whole pages.
pub fn gap(size: usize) -> usize {
    (2 * size.clamp(1, WIDEST_GAP / 2)).next_multiple_of(PAGE)
}

/// The clauses' kinds, with larger alignments.
pub fn kinds(clauses: &[Clause]) -> impl Iterator<Item = u16> {
    let mut alignment = LEAST_ALIGNMENT;
    let spaced = move |(index, clause): (usize, &Clause)| {
        let size = match clause.members() {
            Some(count) => extent(clause, clauses[index + 1..].iter().take(count)),
            None if clause.is_mappable() => clause.size,
            None if clause.role == Role::Private => return clause.aligned_to(PRIVATE_ALIGNMENT),
            None => return clause.kind,
        };
        let needed = size.saturating_add(gap(size)).checked_next_power_of_two();
        alignment = alignment.max(needed.unwrap_or(0));
        clause.aligned_to(alignment)
    };
    clauses.iter().enumerate().map(spaced)
}

fn extent<'a>(structure: &Clause, members: impl Iterator<Item = &'a Clause>) -> usize {
    let end = members.map(|member| member.range().end).max();
    end.unwrap_or(0).saturating_sub(structure.host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_object_ends_where_a_later_one_may_start() {
        let (to, by_value, private) = (0x301, 0x0d, 0x30c);
        let list = [(to, 8), (to, 1 << 16), (by_value, 0), (to, 8), (private, 8)];
        let clauses = list.map(|(kind, size)| Clause::new(kind, 0x1000, size));
        assert_eq!(
            Vec::from_iter(kinds(&clauses)),
            [0xd01, 0x1201, 0x0d, 0x1201, 0xc0c]
        );
    }
}
