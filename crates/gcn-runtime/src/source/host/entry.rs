//! One DWARF entry, with what it inherits from the entries that it refers to.

use std::iter;

use gimli::{
    AttributeValue, DebuggingInformationEntry, DwAt, DwTag, Reader as _, UnitOffset, UnitRef,
};

use crate::source::debug_info::Reader;
use crate::source::printable;

/// Damaged references may form a loop.
const LONGEST_CHAIN: usize = 16;

#[derive(Clone)]
pub struct Entry<'a> {
    pub unit: UnitRef<'a, Reader>,
    own: DebuggingInformationEntry<Reader>,
}

impl<'a> Entry<'a> {
    pub fn at(unit: UnitRef<'a, Reader>, offset: UnitOffset) -> Option<Self> {
        let own = unit.entry(offset).ok()?;
        Some(Self { unit, own })
    }

    pub fn tag(&self) -> DwTag {
        self.own.tag()
    }

    pub fn is_variable(&self) -> bool {
        matches!(
            self.tag(),
            gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter
        )
    }

    fn follow(&self, reference: AttributeValue<Reader>) -> Option<Self> {
        let AttributeValue::UnitRef(offset) = reference else {
            return None;
        };
        Self::at(self.unit, offset)
    }

    /// An inlined or separately defined variable leaves its name and type to another entry.
    pub fn attribute(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        let origin = |entry: &Self| {
            let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            entry.follow(links.into_iter().find_map(|it| entry.own.attr_value(it))?)
        };
        let mut origins = iter::successors(Some(self.clone()), origin).take(LONGEST_CHAIN);
        origins.find_map(|entry| entry.own.attr_value(name))
    }

    pub fn number(&self, name: DwAt) -> Option<usize> {
        self.attribute(name)?.udata_value()?.try_into().ok()
    }

    pub fn name(&self) -> Option<String> {
        let name = self.unit.attr_string(self.attribute(gimli::DW_AT_name)?);
        Some(printable(&name.ok()?.to_string_lossy().ok()?))
    }

    /// Its type, or the type that it points to, without qualifiers and other names.
    pub fn plain_type(&self) -> Option<Self> {
        let next = |entry: &Self| entry.follow(entry.attribute(gimli::DW_AT_type)?);
        let mut types = iter::successors(next(self), next).take(LONGEST_CHAIN);
        types.find(|it| {
            !matches!(
                it.tag(),
                gimli::DW_TAG_typedef
                    | gimli::DW_TAG_const_type
                    | gimli::DW_TAG_volatile_type
                    | gimli::DW_TAG_restrict_type
            )
        })
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a> {
        let unit = self.unit;
        let mut cursor = unit.unit.entries_at_offset(self.own.offset()).ok();
        let (has_children, mut is_first) = (self.own.has_children(), true);
        iter::from_fn(move || {
            let cursor = cursor.as_mut().filter(|_| has_children)?;
            let own = match std::mem::take(&mut is_first) {
                true => {
                    cursor.next_entry().ok()?;
                    cursor.next_entry().ok()?;
                    cursor.current()
                }
                false => cursor.next_sibling().ok()?,
            };
            own.map(|own| Self {
                unit,
                own: own.clone(),
            })
        })
    }
}
