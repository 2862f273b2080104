//! The arguments of a call of the device's allocator.

use std::sync::Arc;

use gcn_interp::WaveState;

use super::abi;
use super::launch::Launch;
use crate::role::Allocator;
use crate::shadow::{Object, Zone};

/// What a call of the allocator asks for.
pub struct Request {
    /// The size of a new block, and whether its bytes will have values.
    pub new: Option<(u64, bool)>,
    /// The block that is given back.
    pub old: Option<Arc<Object>>,
}

impl Request {
    pub fn read(
        launch: &Launch,
        wave: WaveState<'_>,
        (allocator, entry): (Allocator, u64),
    ) -> Option<Self> {
        let first = usize::from(launch.program.is_reentrant(entry));
        let [a, b] = [first, first + 1].map(|position| abi::argument(wave, position));
        let (new, old) = match allocator {
            Allocator::Malloc => (Some((a, false)), None),
            Allocator::Calloc => (Some((a.checked_mul(b)?, true)), None),
            Allocator::Memalign => (Some((b, false)), None),
            Allocator::Realloc => (Some((b, true)), Some(a)),
            Allocator::Free => (None, Some(a)),
        };
        let old = old.and_then(|address| match launch.checker.map.read().at(address) {
            Some(Zone::Object(it)) if it.start() == address && it.call().is_none() => {
                Some(Arc::clone(it))
            }
            _ => None,
        });
        Some(Self { new, old })
    }
}
