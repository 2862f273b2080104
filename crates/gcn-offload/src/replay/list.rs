//! `gcn-offload replay --list`.

use anyhow::Result;
use gcn_recording::{Launch, MemoryKind};
use gcn_runtime::{Bytes, Geometry, LINE_HINT};

use super::entry::Catalogue;
use super::say;
use crate::counted;

pub fn show(catalogue: &mut Catalogue<'_>, numbers: &[u32]) -> Result<()> {
    let recording = catalogue.recording;
    say(format_args!(
        "Recorded by {}; launches: {}; stored data: {}",
        recording.writer(),
        recording.numbers().end(),
        Bytes(recording.stored_bytes().try_into()?)
    ))?;
    let mut lacks_lines = false;
    for &number in numbers {
        let entry = catalogue.entry(number)?;
        say(format_args!("\n{entry}"))?;
        for (label, text) in rows(&entry.launch) {
            say(format_args!("  {label:<10} {text}"))?;
        }
        lacks_lines |= entry.name.lacks_line() && !entry.launch.images.is_empty();
    }
    if lacks_lines {
        say(format_args!("\nnote: {LINE_HINT}"))?;
    }
    Ok(())
}

fn rows(launch: &Launch) -> Vec<(&'static str, String)> {
    let (device, teams, threads) = (&launch.device, launch.teams, launch.threads);
    let mut rows = vec![
        (
            "size",
            format!("{} ({})", Geometry { teams, threads }, launch.model),
        ),
        (
            "device",
            format!(
                "{}, a {} with {}",
                device.number,
                device.isa,
                counted(device.compute_units, "compute unit")
            ),
        ),
    ];
    if !launch.images.is_empty() {
        rows.push(("memory", memory(launch)));
    }
    let variables = launch.images.iter().flat_map(|image| &image.variables);
    let names: Vec<_> = variables.map(|variable| variable.name.as_str()).collect();
    if !names.is_empty() {
        rows.push(("variables", names.join(", ")));
    }
    rows.extend(match (&launch.outcome, launch.obstacle) {
        (_, Some(obstacle)) => vec![("state", format!("cannot be replayed: {obstacle}"))],
        (Some(outcome), None) => vec![
            ("output", Bytes(outcome.output.size).to_string()),
            ("state", outcome.ending.to_string()),
        ],
        (None, None) => vec![("state", format!("incomplete: {INCOMPLETE}"))],
    });
    if launch.shares_host_memory && launch.obstacle.is_none() {
        rows.push(("warning", SHARED_MEMORY.into()));
    }
    rows
}

pub const INCOMPLETE: &str =
    "the program or the recording stopped before the kernel's end was saved";
pub const SHARED_MEMORY: &str =
    "it could reach managed, pinned or unified host memory, which is not recorded";

fn memory(launch: &Launch) -> String {
    let of_kind = |kind| launch.regions.iter().filter(move |r| r.kind == kind);
    let total = |kind| Bytes(of_kind(kind).map(|region| region.size).sum());
    format!(
        "{} in {}, {} of heap, {}",
        total(MemoryKind::Allocation),
        counted(of_kind(MemoryKind::Allocation).count(), "allocation"),
        total(MemoryKind::Heap),
        counted(launch.images.len(), "image"),
    )
}
