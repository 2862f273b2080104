//! Says what lies at or near a faulting page.

use crate::memory::Neighbour;
use crate::{Bytes, DeviceAddress, Gpu, LiveBlock, Purpose};

/// Linux maps nothing below this.
const LOWEST_ADDRESS: usize = 1 << 16;
/// A block further away than this explains nothing.
const FURTHEST_NEIGHBOUR: usize = 1 << 32;

pub fn describe(gpu: &Gpu, page: DeviceAddress) -> String {
    if page.0 < LOWEST_ADDRESS {
        return "that is a null pointer".to_owned();
    }
    let neighbour = gpu
        .memory
        .neighbour(page)
        .filter(|found| found.distance < FURTHEST_NEIGHBOUR);
    if let Some(mapping) = host_mapping(page.0) {
        // The host may have reused the addresses of a freed block, and the kernel may mean either.
        let former = neighbour.filter(|found| found.freed && found.distance == 0);
        let former =
            former.map(|found| format!("; before, it lay in {}", block_name(&found.block, true)));
        return format!(
            "that is host memory{mapping}, which was never mapped to the device; add a map or \
             data clause for it, and for whatever mapped structures point to{}",
            former.unwrap_or_default()
        );
    }
    let Some(Neighbour {
        block,
        freed,
        distance,
    }) = neighbour
    else {
        return "nothing is allocated there or nearby: an uninitialised pointer, or one for \
                another device?"
            .to_owned();
    };
    let name = block_name(&block, freed);
    match page.0.checked_sub(block.address.0) {
        _ if distance == 0 => format!("that lies in {name}"),
        Some(offset) => format!(
            "that is {} past the end of {name}",
            Bytes(offset - block.size)
        ),
        None => format!("that is {} before the start of {name}", Bytes(distance)),
    }
}

fn block_name(block: &LiveBlock, freed: bool) -> String {
    let state = if freed { "a freed block" } else { "the block" };
    let purpose = match block.purpose {
        Purpose::Data => String::new(),
        other => format!(" ({other})"),
    };
    format!(
        "{state} of {} bytes at {}{purpose}",
        block.size, block.address
    )
}

/// If the host can read `address`, the name of its mapping in brackets, or else an empty string.
fn host_mapping(address: usize) -> Option<String> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    maps.lines().find_map(|line| {
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        if !range.contains(&address) || !fields.next()?.starts_with('r') {
            return None;
        }
        Some(match fields.nth(3).unwrap_or_default().trim() {
            "" => String::new(),
            name => format!(" ({})", name.trim_matches(['[', ']'])),
        })
    })
}
