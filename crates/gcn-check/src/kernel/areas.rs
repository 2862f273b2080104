//! The parts of the address map that a team has used lately, which it can read with no lock.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;

use crate::machine::Gpu;
use crate::shadow::{AddressMap, CellTable, Object, Zone};

const MOST_AREAS: usize = 32;

/// Addresses that the team may use: an object's, or some that are not the checker's business.
pub struct Area {
    pub range: Range<u64>,
    pub object: Option<Arc<Object>>,
    /// The launch's, once the team's lanes have been scattered over the object.
    pub cells: OnceCell<Arc<CellTable>>,
}

impl Area {
    pub fn new(range: Range<u64>, object: Option<Arc<Object>>) -> Self {
        let cells = OnceCell::new();
        Self {
            range,
            object,
            cells,
        }
    }

    #[inline]
    fn holds(&self, address: u64) -> bool {
        self.range.contains(&address) && self.object.as_ref().is_none_or(|it| it.is_live())
    }
}

#[derive(Default)]
pub struct Areas {
    /// During a parallel region, the frames that came before it.
    pub shared_stack: Option<Area>,
    /// The latest comes first.
    known: Vec<Area>,
}

impl Areas {
    #[inline]
    pub fn at(&self, address: u64) -> Option<&Area> {
        match &self.shared_stack {
            Some(stack) if stack.range.contains(&address) => Some(stack),
            _ => self.known.iter().find(|it| it.holds(address)),
        }
    }

    /// Looks up an address that is in no known area.
    #[cold]
    pub fn learn(
        &mut self,
        map: &RwLock<AddressMap>,
        gpu: &dyn Gpu,
        address: u64,
    ) -> Option<&Area> {
        let around = gpu.extent(address)?;
        let (range, object) = match map.read().extent(address, around) {
            (range, Some(Zone::Object(object))) if object.is_live() => (range, Some(object)),
            (range, None | Some(Zone::Opaque)) => (range, None),
            _ => return None,
        };
        self.known.truncate(MOST_AREAS - 1);
        self.known.insert(0, Area::new(range, object));
        self.known.first()
    }
}
