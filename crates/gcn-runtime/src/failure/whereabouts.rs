//! Says what lies at or near a faulting page.

use std::fmt;

use crate::memory::Neighbour;
use crate::{Bytes, DeviceAddress, Gpu, Launch, LiveBlock, Model, PAGE, Purpose, is_overrun};

/// Linux maps nothing below this.
const LOWEST_ADDRESS: usize = 1 << 16;
/// A block further away than this explains nothing.
const FURTHEST_NEIGHBOUR: usize = 1 << 32;
/// The runtime carves small blocks from pieces of this size, inside which nothing faults.
const NEAR: usize = 2 << 20;

const BOUNDS_ADVICE: &str =
    "; compare the loop's bounds with the array section in the map or data clause";

/// From this release on, libgomp passes a pointer to unmapped data as it is.
const KEEPS_UNMAPPED_POINTERS: u32 = 14;

/// `launches` are those that may have touched the page.
pub fn describe(gpu: &Gpu, page: DeviceAddress, launches: &[&Launch]) -> String {
    if page.0 < LOWEST_ADDRESS {
        let may_be_unmapped = launches.iter().any(|launch| {
            let release = launch.kernel.module().image().gcc_release();
            launch.model == Model::OpenMp && release < Some(KEEPS_UNMAPPED_POINTERS)
        });
        return match may_be_unmapped {
            true => {
                "that is a null pointer; before libgomp 14, a pointer with no map clause is \
                     NULL on the device: add one such as map(p[0:n])"
            }
            false => "that is a null pointer",
        }
        .to_owned();
    }
    let neighbour = gpu
        .memory
        .neighbour(page)
        .filter(|found| found.distance < FURTHEST_NEIGHBOUR);
    if let Some(mapping) = host_mapping(page.0) {
        let calls = |launch: &&Launch| launch.kernel.profile().follows_function_pointers();
        let calls_through_pointer = launches.iter().any(calls);
        if mapping.is_code && calls_through_pointer {
            return host_code(&mapping);
        }
        if !mapping.is_writable && calls_through_pointer {
            return format!(
                "that is constant host data{mapping}; if the kernel made a virtual call, name the \
                 class, as in object.Class::method(), since GCC leaves the tables of virtual \
                 functions on the host; if not, add a map or data clause"
            );
        }
        // The host may have reused the addresses of a freed block, and the kernel may mean either.
        let former = neighbour.filter(|found| found.freed && found.distance == 0);
        let former =
            former.map(|found| format!("; before, it lay in {}", block_name(&found.block, true)));
        let next = gpu.live_block_at(page.offset(PAGE));
        let blocks = gpu.live_blocks().into_iter();
        let previous = blocks
            .filter(|it| is_overrun(it.address.0 + it.size, page))
            .max_by_key(|it| it.address);
        let sides = [(next, "before the start"), (previous, "past the end")];
        let beside = sides.into_iter().find_map(|(block, side)| {
            let name = block_name(&block.filter(|it| it.purpose == Purpose::Data)?, false);
            Some(format!(
                "; but it is also just {side} of {name}{BOUNDS_ADVICE}"
            ))
        });
        return format!(
            "that is host memory{mapping}, which was never mapped to the device; add a map or \
             data clause for it, and for whatever mapped structures point to{}",
            String::from_iter(former.into_iter().chain(beside))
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
    let place = match page.0.checked_sub(block.address.0) {
        _ if distance == 0 => return format!("that lies in {name}"),
        Some(offset) => format!("{} past the end", Bytes(offset - block.size)),
        None => format!("{} before the start", Bytes(distance)),
    };
    // The driver reports only the page, and the first that is not mapped may be some way off.
    let is_near = !freed && block.purpose == Purpose::Data && distance <= block.size.max(NEAR);
    format!(
        "that is {place} of {name}{}",
        if is_near { BOUNDS_ADVICE } else { "" }
    )
}

/// For a page that the GPU can read, but not run.
pub fn describe_jump(page: DeviceAddress) -> String {
    match host_mapping(page.0).filter(|mapping| mapping.is_code) {
        Some(mapping) => host_code(&mapping),
        None => "the page holds no code: a bad function pointer?".to_owned(),
    }
}

fn host_code(mapping: &HostMapping) -> String {
    format!(
        "that is host code{mapping}: the kernel called through a pointer to a host function; take \
         the function's address inside the region, or from GCC 14 on list it in `declare target \
         indirect`"
    )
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

/// Memory that the host can read. It is shown as its name in brackets, if it has one.
struct HostMapping {
    name: String,
    is_writable: bool,
    is_code: bool,
}

impl fmt::Display for HostMapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => Ok(()),
            name => write!(f, " ({name})"),
        }
    }
}

fn host_mapping(address: usize) -> Option<HostMapping> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    maps.lines().find_map(|line| {
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let access = fields.next()?;
        let name = fields.nth(3).unwrap_or_default().trim();
        (range.contains(&address) && access.starts_with('r')).then(|| HostMapping {
            name: name.trim_matches(['[', ']']).to_owned(),
            is_writable: access.contains('w'),
            is_code: access.contains('x'),
        })
    })
}
