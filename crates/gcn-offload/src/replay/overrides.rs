//! Where the options and the environment depart from what was recorded.

use std::ops::RangeInclusive;

use gcn_recording as format;
use gcn_runtime::{Bytes, Geometry, Kernel, Settings, SizeLimits};

use super::entry::Entry;
use super::list::SHARED_MEMORY;
use super::{Options, warn};

/// The sizes that the kernel can take. A recording that does not say has only the code to go by.
pub fn limits(kernel: &Kernel, recorded: &format::Launch) -> SizeLimits {
    if let Some(format::Limits { teams, threads }) = recorded.limits.clone() {
        return SizeLimits { teams, threads };
    }
    let has_teams = kernel.profile().has_teams_construct;
    let is_single = recorded.model == format::Model::OpenMp && !has_teams;
    SizeLimits {
        teams: if is_single {
            recorded.teams..=recorded.teams
        } else {
            1..=u32::MAX
        },
        threads: 1..=kernel.most_threads(),
    }
}

/// Every launch size that was asked for, or the nearest that the kernel can take, with a warning.
pub fn geometries(options: &Options, entry: &Entry, limits: &SizeLimits) -> Vec<Geometry> {
    let recorded = &entry.launch;
    let asked: Vec<_> = asked_geometries(options, recorded).collect();
    let mut allowed: Vec<_> = asked.iter().map(|&size| limits.nearest(size)).collect();
    if allowed != asked {
        warn(format_args!(
            "warning: {entry} can only run with --teams {} and --threads {}, so it gets the nearest \
             of those",
            span(&limits.teams),
            span(&limits.threads),
        ));
    }
    allowed.sort_unstable_by_key(|size| (size.teams, size.threads));
    allowed.dedup();

    let risk = match recorded.limits {
        Some(_) => "",
        None => ", or be wrong if it was compiled for that one",
    };
    let warn_of = |option, original, count: fn(&Geometry) -> u32| {
        if allowed.iter().any(|size| count(size) != original) {
            warn(format_args!(
                "warning: {entry} was recorded with --{option} {original}; with another number \
                 its results may differ{risk}"
            ));
        }
    };
    warn_of("teams", recorded.teams, |size| size.teams);
    warn_of("threads", recorded.threads, |size| size.threads);
    allowed
}

fn span(counts: &RangeInclusive<u32>) -> String {
    match (*counts.start(), *counts.end()) {
        (least, u32::MAX) => format!("{least} or more"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    }
}

fn asked_geometries(
    options: &Options,
    recorded: &format::Launch,
) -> impl Iterator<Item = Geometry> {
    let choices = |asked: &[u32], recorded| {
        let mut values = asked.to_vec();
        values.extend(asked.is_empty().then_some(recorded));
        values
    };
    let threads = choices(&options.threads, recorded.threads);
    let teams = choices(&options.teams, recorded.teams).into_iter();
    teams.flat_map(move |teams| {
        let threads = threads.clone().into_iter();
        threads.map(move |threads| Geometry { teams, threads })
    })
}

pub fn warn_of_changes(settings: &Settings, entry: &Entry) {
    let recorded = &entry.launch;
    let sizes = recorded.resources;
    for (variable, asked, original) in [
        (
            "GCN_STACK_SIZE",
            settings.stack_size,
            sizes.stack_per_thread,
        ),
        (
            "GCN_TEAM_ARENA_SIZE",
            settings.team_arena_size,
            sizes.arena_per_team,
        ),
        (
            "GOMP_GCN_LOWLAT_POOL",
            settings.low_latency_pool,
            sizes.lds_per_team,
        ),
    ] {
        if asked.is_some_and(|size| size != original as usize) {
            let original = Bytes(original as usize);
            warn(format_args!(
                "warning: {variable} overrides the {original} that {entry} was recorded with"
            ));
        }
    }
    if recorded.shares_host_memory {
        warn(format_args!("warning: {entry}: {SHARED_MEMORY}"));
    }
}
