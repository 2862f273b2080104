//! An index of one compilation unit, so that each of its many constructs need not read it all.

use std::iter;
use std::ops::Range;

use gimli::{UnitOffset, UnitRef};

use super::entry::Entry;
use crate::source::debug_info::Reader;

#[derive(Default)]
pub struct Scopes {
    /// The code of each function and block. One that holds another comes first.
    blocks: Vec<(Range<u64>, UnitOffset)>,
    /// The variables that are defined outside any function.
    globals: Vec<UnitOffset>,
}

impl Scopes {
    pub fn of(unit: UnitRef<'_, Reader>) -> Self {
        let (mut scopes, mut cursor) = (Self::default(), unit.entries());
        // How deep the unit, modules and namespaces around the cursor go.
        let mut outside = 0;
        while let Ok(Some(entry)) = cursor.next_dfs() {
            outside = outside.min((entry.depth() - 1).max(0));
            let is_outside = entry.depth() == outside + 1;
            match entry.tag() {
                gimli::DW_TAG_module | gimli::DW_TAG_namespace if is_outside => outside += 1,
                gimli::DW_TAG_variable if is_outside && entry.has_attr(gimli::DW_AT_location) => {
                    scopes.globals.push(entry.offset());
                }
                gimli::DW_TAG_subprogram
                | gimli::DW_TAG_lexical_block
                | gimli::DW_TAG_inlined_subroutine => {
                    let mut list = unit.die_ranges(entry).ok();
                    let ranges = iter::from_fn(|| list.as_mut()?.next().ok()?);
                    (scopes.blocks).extend(ranges.map(|it| (it.begin..it.end, entry.offset())));
                }
                _ => {}
            }
        }
        scopes
    }

    /// Those that the code at `address` can name, innermost first.
    pub fn variables_at<'a>(
        &self,
        unit: UnitRef<'a, Reader>,
        address: usize,
    ) -> impl Iterator<Item = Entry<'a>> {
        let blocks = self.blocks.iter().rev();
        let around = blocks.filter(move |(code, _)| code.contains(&(address as u64)));
        let around = around.filter_map(move |&(_, offset)| Entry::at(unit, offset));
        let locals = around.flat_map(|block| block.children().filter(Entry::is_variable));
        locals.chain((self.globals.iter()).filter_map(move |&offset| Entry::at(unit, offset)))
    }
}
