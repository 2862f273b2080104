//! Says what lies at or near a faulting page.

use crate::host_mapping::HostMapping;
use crate::memory::Neighbour;
use crate::{Bytes, DeviceAddress, Gpu, Launch, LiveBlock, Model, PAGE, Purpose, is_overrun};

/// Linux maps nothing below this.
const LOWEST_ADDRESS: usize = 1 << 16;
/// Below this, an address may be an index into an array at null. Device memory lies far above.
const LONGEST_ARRAY: usize = 1 << 36;
/// A block further away than this explains nothing.
const FURTHEST_NEIGHBOUR: usize = 1 << 32;
/// The runtime carves small blocks from pieces of this size, inside which nothing faults.
const NEAR: usize = 2 << 20;

const BOUNDS_ADVICE: &str =
    "; compare the loop's bounds with the array section in the map or data clause";

const NULL_ADVICE: &str = "; before libgomp 14, a pointer with no map clause is NULL on the device: \
                           add one such as map(p[0:n])";
const FUNCTION_ADVICE: &str = "if it points to a function, take that address inside the region";

/// From this release on, libgomp passes a pointer to unmapped data as it is.
const KEEPS_UNMAPPED_POINTERS: u32 = 14;

/// `launches` are those that may have touched the page.
pub fn describe(gpu: &Gpu, page: DeviceAddress, launches: &[&Launch]) -> String {
    let calls = |launch: &&Launch| launch.kernel.profile().follows_function_pointers();
    let calls_through_pointer = launches.iter().any(calls);
    let may_be_unmapped = launches.iter().any(|launch| {
        let release = launch.kernel.module().image().gcc_release();
        launch.model == Model::OpenMp && release < Some(KEEPS_UNMAPPED_POINTERS)
    });
    let null_advice = match (may_be_unmapped, calls_through_pointer && page.0 == 0) {
        (false, _) => String::new(),
        (true, false) => NULL_ADVICE.to_owned(),
        (true, true) => format!("{NULL_ADVICE}; {FUNCTION_ADVICE}"),
    };
    if page.0 < LOWEST_ADDRESS {
        return format!("that is a null pointer{null_advice}");
    }
    let neighbour = gpu
        .memory
        .neighbour(page)
        .filter(|found| found.distance < FURTHEST_NEIGHBOUR);
    if let Some(mapping) = HostMapping::at(page.0) {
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
        // A program that is not position-independent lies where such an index soon leads.
        let null = (page.0 < LONGEST_ARRAY && may_be_unmapped)
            .then(|| format!("; or it is a null pointer plus an index{null_advice}"));
        return format!(
            "that is host memory{mapping}, which was never mapped to the device; add a map or \
             data clause for it, and for whatever mapped structures point to{}",
            String::from_iter([former, beside(gpu, page), null].into_iter().flatten())
        );
    }
    if neighbour.is_none() && page.0 < LONGEST_ARRAY {
        return format!("that looks like a null pointer plus an index{null_advice}");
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

/// What to add for a page of the host's that a loop over some data may have run into.
fn beside(gpu: &Gpu, page: DeviceAddress) -> Option<String> {
    /// A stencil may start a row too early, and an array has at least so many.
    const ROWS: usize = 64;
    let mut blocks = gpu.live_blocks();
    blocks.retain(|it| it.purpose == Purpose::Data);
    let (before, after) = blocks.split_at(blocks.partition_point(|it| it.address <= page));
    let near = [
        (before.last())
            .filter(|it| is_overrun(it.address.0 + it.size, page))
            .map(|it| (it, "past the end")),
        (after.first())
            .filter(|it| it.address.0 - page.0 <= PAGE + it.size / ROWS)
            .map(|it| (it, "before the start")),
    ];
    let name = |(block, side)| format!("also just {side} of {}", block_name(block, false));
    let sides = Vec::from_iter(near.into_iter().flatten().map(name));
    let sides = Some(sides.join(", and ")).filter(|it| !it.is_empty())?;
    Some(format!("; but it is {sides}{BOUNDS_ADVICE}"))
}

/// For a page that the GPU can read, but not run.
pub fn describe_jump(page: DeviceAddress) -> String {
    match HostMapping::at(page.0).filter(|mapping| mapping.is_code) {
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
