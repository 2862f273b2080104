//! Where the options and the environment depart from what was recorded.

use gcn_recording as format;
use gcn_runtime::{Bytes, Geometry, Settings};

use super::list::SHARED_MEMORY;
use super::{Options, title, warn};

/// Every launch size that was asked for.
pub fn geometries(options: &Options, recorded: &format::Launch) -> impl Iterator<Item = Geometry> {
    let choices = |asked: &[u32], recorded| {
        let mut values = asked.to_vec();
        values.extend(asked.is_empty().then_some(recorded));
        values.sort_unstable();
        values.dedup();
        values
    };
    let threads = choices(&options.threads, recorded.threads);
    let teams = choices(&options.teams, recorded.teams).into_iter();
    teams.flat_map(move |teams| {
        let threads = threads.clone().into_iter();
        threads.map(move |threads| Geometry { teams, threads })
    })
}

pub fn warn_of_changes(options: &Options, settings: &Settings, recorded: &format::Launch) {
    let name = title(recorded);
    for (option, asked, original) in [
        ("teams", &options.teams, recorded.teams),
        ("threads", &options.threads, recorded.threads),
    ] {
        if asked.iter().any(|&count| count != original) {
            warn(format_args!(
                "warning: {name} was recorded with --{option} {original}; with another number \
                 its results may differ, or be wrong if it was compiled for that one"
            ));
        }
    }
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
                "warning: {variable} overrides the {original} that {name} was recorded with"
            ));
        }
    }
    if recorded.shares_host_memory {
        warn(format_args!("warning: {name}: {SHARED_MEMORY}"));
    }
}
