//! What must hold of a launch before anything is done with it.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::manifest::covers;
use crate::{Ending, Launch, Limits, MemoryKind, MemoryRange, PAGE, Problem};

/// Where Linux puts a process's mappings, and so the driver its memory.
const ADDRESSES: Range<usize> = PAGE..1 << 47;
const MOST_THREADS: u32 = 16;
const ALL_LDS: u32 = 64 << 10;

type Verdict = Result<(), Problem>;

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    holds
        .then_some(())
        .ok_or_else(|| Problem::Damaged(complaint()))
}

/// Text that can be shown on a terminal.
pub(crate) fn text(what: &str, text: &str) -> Verdict {
    require(!text.is_empty() && !text.contains(char::is_control), || {
        format!("{what} is empty or has control characters")
    })
}

pub(crate) fn launch(launch: &Launch, number: u32) -> Verdict {
    require(launch.number == number, || {
        format!("it describes launch {}", launch.number)
    })?;
    text("the kernel's name", &launch.kernel)?;
    text("the ISA", &launch.device.isa)?;
    let ending = launch.outcome.as_ref().map(|outcome| &outcome.ending);
    if let Some(Ending::Fault(cause)) = ending {
        text("the fault's cause", cause)?;
    }
    let (teams, threads) = (launch.teams, launch.threads);
    require(teams > 0 && (1..=MOST_THREADS).contains(&threads), || {
        format!("no launch has {teams} teams of {threads} threads")
    })?;
    let allows =
        |limits: &Limits| limits.teams.contains(&teams) && limits.threads.contains(&threads);
    require(launch.limits.as_ref().is_none_or(allows), || {
        "its size is outside its own limits".into()
    })?;
    require(launch.resources.lds_per_team <= ALL_LDS, || {
        "the LDS size is impossible".into()
    })?;
    let is_replayable = launch.obstacle.is_none();
    require(!is_replayable || !launch.images.is_empty(), || {
        "it has no image".into()
    })?;
    placements(launch)?;
    let has_result = is_replayable && ending == Some(&Ending::Normal);
    for region in &launch.regions {
        contents(region, has_result)?;
    }
    images(launch)
}

fn placements(launch: &Launch) -> Verdict {
    let mut ranges: Vec<_> = launch.placements().collect();
    for range in &ranges {
        require(
            range.start.is_multiple_of(PAGE) && covers(&ADDRESSES, range),
            || {
                format!(
                    "no memory can lie from {:#x} to {:#x}",
                    range.start, range.end
                )
            },
        )?;
    }
    ranges.sort_by_key(|range| range.start);
    ranges
        .iter()
        .zip(ranges.iter().skip(1))
        .try_for_each(|(low, high)| {
            require(low.end <= high.start, || {
                format!("the memory at {:#x} overlaps its neighbour", high.start)
            })
        })
}

fn contents(region: &MemoryRange, has_result: bool) -> Verdict {
    let address = region.address;
    require(region.after.is_some() == has_result, || {
        format!("the result at {address} does not go with the kernel's ending")
    })?;
    let mut sizes = region.after.iter().chain([&region.before]).map(|c| c.size);
    let fits = |size| size == region.size || region.kind == MemoryKind::Heap && size < region.size;
    require(sizes.all(fits), || {
        format!("the data at {address} does not have the size of its region")
    })
}

fn images(launch: &Launch) -> Verdict {
    let of_kind = |kind| launch.regions.iter().filter(move |r| r.kind == kind);
    let image_data: Vec<_> = of_kind(MemoryKind::ImageData).collect();
    for region in &image_data {
        let mut images = launch.images.iter();
        require(
            images.any(|image| covers(&image.address.span(image.size), &region.range())),
            || format!("the image data at {} lies in no image", region.address),
        )?;
    }
    let mut heaps: BTreeSet<_> = of_kind(MemoryKind::Heap).map(|r| r.address).collect();
    for image in &launch.images {
        require(image.heap.is_none_or(|heap| heaps.remove(&heap)), || {
            format!("the image at {} has no heap of its own", image.address)
        })?;
        for variable in &image.variables {
            text("a variable's name", &variable.name)?;
            require(
                image_data.iter().any(|region| region.holds(variable)),
                || format!("variable {} lies outside the image data", variable.name),
            )?;
        }
    }
    Ok(())
}
