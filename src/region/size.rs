//! How many teams and threads a region gets.
//!
//! The defaults are those of GCC's plugin, so that tuned programs behave as before. The user's
//! settings override them only within the sizes at which the kernel gives the same answer.

use std::collections::BTreeSet;
use std::fmt::Display;

use gcn_runtime::{Error, Geometry, Kernel, KernelName, MOST_THREADS, Model, Result, SizeLimits};
use parking_lot::Mutex;

use crate::complain;
use crate::device::{PreferredSize, Region};

/// How many waves on each compute unit OpenACC's defaults aim for.
const ACC_WAVES_PER_UNIT: u32 = 32;

const TEAM_VARIABLES: &str = "GCN_NUM_TEAMS and GCN_NUM_GANGS";
const THREAD_VARIABLES: &str = "GCN_NUM_THREADS and GCN_NUM_WORKERS";

/// Zero or less leaves the choice to us.
pub fn requested([teams, threads]: [i32; 2]) -> Geometry {
    let [teams, threads] = [teams, threads].map(|count| count.try_into().unwrap_or(0));
    Geometry { teams, threads }
}

fn positive(count: u32) -> Option<u32> {
    (count > 0).then_some(count)
}

pub fn for_openmp(region: &Region, kernel: &Kernel, asked: Geometry) -> (Geometry, SizeLimits) {
    let (info, preferred) = (kernel.gpu().info(), region.preferred_size(kernel));
    let icvs = requested(region.device.team_limits());
    let has_teams = kernel.profile().has_teams_construct || asked.teams != 1;
    let mut limits = openmp_limits(kernel, asked, has_teams);

    // Vega 10 is known to hang with more.
    let default_threads = if info.processor == "gfx900" { 4 } else { 16 };
    let threads = positive(asked.threads)
        .or(positive(icvs.threads).filter(|_| has_teams))
        .unwrap_or(default_threads);
    // A program may share out its work by thread number.
    let relied_on = kernel.profile().num_threads.min(threads);
    let threads = preferred.threads.map_or(threads, |it| it.max(relied_on));
    let mut teams = positive(asked.teams)
        .or(positive(icvs.teams))
        .unwrap_or(info.compute_units);
    if region.gets_two_teams_per_unit {
        teams = teams.min(2 * info.compute_units);
    }
    let teams = preferred.teams.unwrap_or(teams);
    let threads = limits.nearest(Geometry { teams, threads }).threads;
    let teams = teams.min(kernel.most_teams(Model::OpenMp, threads));
    let usual = Geometry { teams, threads };

    let mut size = limits.nearest(usual);
    if size.teams > usual.teams {
        let has_room = |threads| kernel.has_room_for(Model::OpenMp, Geometry { threads, ..size });
        let mut fewer = limits.threads.clone().rev().filter(|&n| n <= threads);
        match fewer.find(|&threads| has_room(threads)) {
            Some(threads) => size.threads = threads,
            // GCC's plugin runs these with fewer teams, which is right for a `distribute` loop.
            None if region.gets_two_teams_per_unit => {
                let (demanded, granted) = (size.teams, usual.teams);
                let what = format_args!(
                    "demands {demanded} teams, but gets {granted}, as the GPU has no room for \
                     all; only code from GCC 15 on runs them in turn"
                );
                warn_once(kernel, what);
                (size, limits.teams) = (usual, granted..=u32::MAX);
            }
            None => {}
        }
    }
    let (&least, &most) = (limits.threads.start(), limits.threads.end());
    limits.threads = least.max(relied_on.min(size.threads))..=most;
    if preferred.threads.is_some_and(|it| it < relied_on) {
        let reason = format_args!("has num_threads({})", kernel.profile().num_threads);
        ignore(kernel, preferred, reason, THREAD_VARIABLES);
    }
    match preferred.teams {
        Some(teams) if limits.teams.contains(&teams) => {}
        Some(_) if has_teams => {
            let reason = format_args!("demands {} teams", size.teams);
            ignore(kernel, preferred, reason, TEAM_VARIABLES);
        }
        Some(_) => ignore(kernel, preferred, "has no teams construct", TEAM_VARIABLES),
        None => {}
    }
    (size, limits)
}

fn openmp_limits(kernel: &Kernel, asked: Geometry, has_teams: bool) -> SizeLimits {
    let most = kernel.most_threads();
    let limit = positive(asked.threads).map(|limit| limit.min(most));
    if !has_teams {
        // Every team would run the whole region, and nothing on the device holds to the limit.
        return SizeLimits {
            teams: 1..=1,
            threads: 1..=limit.unwrap_or(most),
        };
    }
    let loops = kernel.module().image().loops_over_teams();
    let demanded = positive(asked.teams).filter(|_| !loops);
    SizeLimits {
        teams: demanded.unwrap_or(1)..=u32::MAX,
        // libgomp's device code takes a `thread_limit` clause for the number of threads that exist.
        threads: limit.unwrap_or(1)..=most,
    }
}

/// Warns that the kernel keeps its size in spite of its entry in the file, or else of `variables`.
fn ignore(kernel: &Kernel, preferred: PreferredSize, reason: impl Display, variables: &str) {
    let outcome = match preferred.line {
        Some(line) => format!("line {line} of GCN_LAUNCH_SIZES does not apply to it in full"),
        None => format!("{variables} do not apply to it"),
    };
    warn_once(kernel, format_args!("{reason}, so {outcome}"));
}

pub fn for_openacc(
    region: &Region,
    kernel: &Kernel,
    asked: Geometry,
) -> Result<(Geometry, SizeLimits)> {
    let (info, preferred) = (kernel.gpu().info(), region.preferred_size(kernel));
    // GCC builds these sizes into the code, and makes 1 of a level that no loop is spread over.
    let compiled = requested(region.compiled_dims);
    let most = kernel.most_threads();
    if compiled.threads > most {
        return Err(Error::TooManyWorkers {
            kernel: kernel.name().clone(),
            workers: compiled.threads,
            most,
        });
    }
    // Each gang runs the code outside gang loops, so their number can be part of the answer.
    let demanded = positive(compiled.teams).or(positive(asked.teams));
    let limits = SizeLimits {
        teams: demanded.map_or(1..=u32::MAX, |gangs| gangs..=gangs),
        threads: positive(compiled.threads).map_or(1..=most, |workers| workers..=workers),
    };

    let defaults = requested(region.libgomp.acc_default_dims());
    let gangs = demanded.or(positive(defaults.teams));
    let workers = positive(compiled.threads)
        .or(positive(asked.threads))
        .or(positive(defaults.threads));
    let chosen = acc_defaults(gangs, workers, info.compute_units);
    let threads = preferred.threads.unwrap_or(chosen.threads);
    let threads = limits.nearest(Geometry { threads, ..chosen }).threads;
    // A number of gangs that the user chose is binding: if it cannot run, that is an error.
    let fitted = || chosen.teams.min(kernel.most_teams(Model::OpenAcc, threads));
    let teams = preferred.teams.or(gangs).unwrap_or_else(fitted);
    let size = limits.nearest(Geometry { teams, threads });

    let keeps_workers = compiled.threads > 0 && preferred.threads.is_some_and(|n| n != threads);
    let gangs = size.teams;
    let (needs, variables) = match (gangs != teams, keeps_workers) {
        (false, false) => return Ok((size, limits)),
        (true, false) => (format!("needs num_gangs({gangs})"), TEAM_VARIABLES),
        (false, true) => (format!("needs num_workers({threads})"), THREAD_VARIABLES),
        (true, true) => (
            format!("needs num_gangs({gangs}) and num_workers({threads})"),
            "GCN_NUM_GANGS, GCN_NUM_WORKERS and their synonyms",
        ),
    };
    ignore(kernel, preferred, needs, variables);
    Ok((size, limits))
}

/// Says `what` of a kernel, unless it has had its warning.
fn warn_once(kernel: &Kernel, what: impl Display) {
    static WARNED: Mutex<BTreeSet<KernelName>> = Mutex::new(BTreeSet::new());
    if WARNED.lock().insert(kernel.name().clone()) {
        complain(format_args!("kernel {} {what}", kernel.name()));
    }
}

fn acc_defaults(gangs: Option<u32>, workers: Option<u32>, units: u32) -> Geometry {
    let fill_device = |gangs: u32| (units * ACC_WAVES_PER_UNIT / gangs).max(1);
    let threads = workers
        .or(gangs.map(fill_device))
        .unwrap_or(8)
        .min(MOST_THREADS);
    let teams = gangs.unwrap_or(units * (ACC_WAVES_PER_UNIT / threads));
    Geometry { teams, threads }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openacc_defaults_fill_the_device_and_are_never_zero() {
        let chosen = |gangs, workers| {
            let Geometry { teams, threads } = acc_defaults(gangs, workers, 60);
            (teams, threads)
        };
        assert_eq!(chosen(None, None), (240, 8));
        assert_eq!(chosen(None, Some(1)), (1920, 1));
        assert_eq!(chosen(None, Some(64)), (120, 16));
        assert_eq!(chosen(Some(480), None), (480, 4));
        assert_eq!(chosen(Some(1_000_000), None), (1_000_000, 1));
    }
}
