//! The mapped objects that a message about a fault, or about a lack of memory, lists.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use gcn_runtime::{Bytes, DeviceAddress, LINE_HINT, PAGE, Purpose, is_overrun};

use super::Mappings;
use crate::mapping::{Call, Object, Role};

const LARGEST: &str = "the largest data on the device";
const MOST_LISTED: usize = 5;
/// Something further away than this explains no fault.
const FURTHEST: usize = 1 << 30;

/// An object, or else a block in which none is known.
struct Holder {
    addresses: Range<usize>,
    object: Option<Arc<Object>>,
    call: Option<Arc<Call>>,
}

impl Holder {
    fn describe(&self) -> String {
        let (start, size) = (DeviceAddress(self.addresses.start), self.addresses.len());
        let size = match size {
            ..1024 => format!("{size} bytes at {start}"),
            _ => format!("{size} bytes ({}) at {start}", Bytes(size)),
        };
        match (&self.object, &self.call) {
            (Some(object), _) => format!("{object}: {size}, mapped by {}", object.call),
            (None, Some(call)) => format!("{size}, allocated by {call}"),
            (None, None) => size,
        }
    }
}

fn listed(heading: &str, holders: &[Holder]) -> Vec<String> {
    let lines = holders.iter().take(MOST_LISTED);
    let mut lines = Vec::from_iter(lines.map(|it| format!("  {}", it.describe())));
    if !lines.is_empty() {
        lines.insert(0, format!("{heading}:"));
    }
    if holders.len() > MOST_LISTED {
        lines.push(format!("  and {} more", holders.len() - MOST_LISTED));
    }
    lines
}

impl Mappings {
    /// The largest come first.
    fn holders(&self) -> Vec<Holder> {
        let (blocks, mut holders) = (self.device.gpu().live_blocks(), Vec::new());
        let state = self.state.lock();
        for block in blocks.iter().filter(|it| it.purpose == Purpose::Data) {
            let (addresses, count) = (block.address.0..block.address.0 + block.size, holders.len());
            let objects = state.objects.range(addresses.clone()).map(|(_, it)| it);
            let objects = objects.filter(|it| matches!(it.clause().role, Role::Data { .. }));
            holders.extend(objects.map(|object| Holder {
                addresses: object.on_device(),
                object: Some(Arc::clone(object)),
                call: Some(Arc::clone(&object.call)),
            }));
            if holders.len() == count {
                let known = state.blocks.get(&addresses.start);
                holders.push(Holder {
                    addresses,
                    object: None,
                    call: known.map(|it| Arc::clone(&it.call)),
                });
            }
        }
        holders.sort_by_key(|it| Reverse(it.addresses.len()));
        holders
    }

    /// Lines for a message about a lack of memory.
    pub fn largest(&self) -> Vec<String> {
        let holders = self.holders();
        let mut lines = listed(LARGEST, &holders);
        let mut calls = holders.iter().take(MOST_LISTED).flat_map(|it| &it.call);
        lines.extend((calls.any(|it| it.site.line().is_none())).then(|| LINE_HINT.to_owned()));
        lines
    }

    /// Lines for a message about a fault. The page may be near an object's copy, or near the object.
    pub fn around(&self, page: DeviceAddress) -> Vec<String> {
        let gap = |range: &Range<usize>| {
            let before = range.start.saturating_sub(page.0.saturating_add(PAGE));
            before.max(page.0.saturating_sub(range.end))
        };
        let distance = |holder: &Holder| {
            let on_host = holder.object.as_ref().map(|it| gap(&it.on_host()));
            gap(&holder.addresses).min(on_host.unwrap_or(usize::MAX))
        };
        let mut holders = self.holders();
        // The fault's own lines say all that is known of a block with no name.
        holders.retain(|it| it.call.is_some());
        if holders.iter().all(|it| distance(it) > FURTHEST) {
            return listed(LARGEST, &holders);
        }
        holders.sort_by_key(|it| {
            let distance = distance(it);
            (
                distance != 0 && !is_overrun(it.addresses.end, page),
                distance,
            )
        });
        listed("the nearest data on the device", &holders)
    }
}
