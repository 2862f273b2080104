//! How many teams and threads a region gets.
//!
//! The defaults are those of GCC's plugin, so that tuned programs behave as before. The user's
//! variables override the program, and the hardware's limits come last.

use gcn_runtime::{Geometry, Kernel, Model};

use crate::device::Region;

/// How many waves on each compute unit OpenACC's defaults aim for.
const ACC_WAVES_PER_UNIT: u32 = 32;

/// Zero or less leaves the choice to us.
pub fn requested([teams, threads]: [i32; 2]) -> Geometry {
    let [teams, threads] = [teams, threads].map(|count| count.try_into().unwrap_or(0));
    Geometry { teams, threads }
}

fn positive(count: u32) -> Option<u32> {
    (count > 0).then_some(count)
}

pub fn for_openmp(region: &Region, kernel: &Kernel, asked: Geometry) -> Geometry {
    let (info, settings) = (kernel.gpu().info(), kernel.gpu().settings());
    let icvs = requested(region.device.team_limits());
    let limit = positive(icvs.threads).filter(|_| kernel.profile().has_teams_construct);
    // Vega 10 is known to hang with more.
    let default_threads = if info.processor == "gfx900" { 4 } else { 16 };
    let mut threads = settings
        .threads
        .or(positive(asked.threads))
        .or(limit)
        .unwrap_or(default_threads);
    if kernel.profile().has_teams_construct {
        // libgomp's device code takes a `thread_limit` clause for the number of threads that exist.
        threads = threads.max(asked.threads);
    }
    let threads = threads.min(kernel.most_threads());

    let mut teams = positive(asked.teams)
        .or(positive(icvs.teams))
        .unwrap_or(info.compute_units);
    if region.tolerates_fewer_teams {
        teams = teams.min(2 * info.compute_units);
    }
    let teams = settings
        .teams
        .unwrap_or(teams)
        .min(kernel.most_teams(Model::OpenMp, threads));
    Geometry { teams, threads }
}

pub fn for_openacc(region: &Region, kernel: &Kernel, asked: Geometry) -> Geometry {
    let (info, settings) = (kernel.gpu().info(), kernel.gpu().settings());
    let compiled = requested(region.compiled_dims);
    let defaults = requested(region.libgomp.acc_default_dims());
    let gangs = positive(compiled.teams)
        .or(positive(asked.teams))
        .or(positive(defaults.teams));
    let workers = positive(compiled.threads)
        .or(positive(asked.threads))
        .or(positive(defaults.threads));
    let chosen = acc_defaults(gangs, workers, info.compute_units);

    let threads = settings
        .threads
        .unwrap_or(chosen.threads)
        .min(kernel.most_threads());
    // A number of gangs that the user chose is binding: if it cannot run, that is an error.
    let fitted = || chosen.teams.min(kernel.most_teams(Model::OpenAcc, threads));
    Geometry {
        teams: settings.teams.or(gangs).unwrap_or_else(fitted),
        threads,
    }
}

fn acc_defaults(gangs: Option<u32>, workers: Option<u32>, units: u32) -> Geometry {
    let fill_device = |gangs: u32| (units * ACC_WAVES_PER_UNIT / gangs).max(1);
    let threads = workers.or(gangs.map(fill_device)).unwrap_or(8).min(16);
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
