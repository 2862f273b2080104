//! The programs of a seed, and which of them share an executable.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use program_gen::model::{Api, Dialect, Language, Release};
use program_gen::{Mistake, generate, is_planted, plant, print, rules};

use crate::gcc::Gcc;

/// A link for the device costs as much as compiling several programs. But loading a larger
/// bundle slows each run.
const BUNDLE_SIZE: usize = 10;

/// They differ in which variables pass through temporaries, and in how stack slots are reused.
/// `-O1` compiles fastest.
const OPTIMISATIONS: [&str; 8] = ["-O2", "-O0", "-O2", "-O1", "-O1", "-O3", "-O1", "-O1"];

/// One generated program. Its seed, index and compiler decide everything about it.
#[derive(Clone)]
pub struct Case {
    pub seed: u32,
    pub index: u32,
    pub gcc: Gcc,
    pub dialect: Dialect,
    pub source: String,
    /// How many regions it runs.
    pub regions: usize,
    pub needs_little_vram: bool,
    /// If it has one, it is not valid, and its number of regions is that without.
    pub mistake: Option<Mistake>,
}

impl Case {
    pub fn generate(seed: u32, index: u32, gcc: Gcc, has_mistake: bool) -> Result<Self> {
        let release = match gcc {
            Gcc::V12 => Release::Gcc12,
            Gcc::V16 => Release::Gcc16,
        };
        let dialect = Dialect::ALL[index as usize % Dialect::ALL.len()];
        let (name, own_seed) = (name(seed, index), u64::from(seed) << 32 | u64::from(index));
        let mut program = generate(dialect, release, own_seed);
        let regions =
            rules::check(&program).map_err(|why| anyhow!("{name} is invalid: {why:?}"))?;
        let mistakes = Mistake::all_in(dialect);
        let mistake =
            has_mistake.then(|| mistakes[index as usize / Dialect::ALL.len() % mistakes.len()]);
        mistake
            .into_iter()
            .for_each(|it| plant(&mut program, it, own_seed));
        Ok(Self {
            seed,
            index,
            gcc,
            dialect,
            source: print::source(&program, &name),
            regions,
            mistake,
            needs_little_vram: program.needs_little_vram,
        })
    }

    pub fn name(&self) -> String {
        name(self.seed, self.index)
    }

    pub fn file_name(&self) -> String {
        match self.dialect.language {
            Language::C => self.name() + ".c",
            Language::Fortran => self.name() + ".F90",
        }
    }

    /// Whether the checker's `report` has its mistake, of the right kind and at a line of its block.
    pub fn is_found_in(&self, report: &str) -> bool {
        let (lines, place) = (Vec::from_iter(self.source.lines()), self.file_name() + ":");
        let cites_block = |finding: &str| {
            let numbers = finding.split(&place).skip(1);
            let mut numbers =
                numbers.filter_map(|it| it.split_whitespace().next()?.parse::<usize>().ok());
            numbers.any(|it| {
                lines
                    .get(it.wrapping_sub(1))
                    .is_some_and(|line| is_planted(line))
            })
        };
        self.mistake.is_some_and(|mistake| {
            let (kind, mut findings) = (format!(" [{mistake}]\n"), report.split("gcn-offload: "));
            findings.any(|it| it.contains(&kind) && cites_block(it))
        })
    }

    /// The same for all of a bundle.
    pub fn offload_flags(&self) -> [&'static str; 2] {
        let api = match self.dialect.api {
            Api::OpenMp => "-fopenmp",
            Api::OpenAcc => "-fopenacc",
        };
        [OPTIMISATIONS[round(self.index) % OPTIMISATIONS.len()], api]
    }
}

fn name(seed: u32, index: u32) -> String {
    format!("p{seed}_{index}")
}

/// The dialects take turns, and each fills one bundle in a round.
fn round(index: u32) -> usize {
    index as usize / (BUNDLE_SIZE * Dialect::ALL.len())
}

/// Groups programs by the executable that holds them. More programs leave full bundles as they
/// were, so the cache still serves.
pub fn bundles(indices: impl IntoIterator<Item = u32>) -> Vec<Vec<u32>> {
    let mut bundles = BTreeMap::<_, Vec<_>>::new();
    for index in indices {
        let key = (round(index), index as usize % Dialect::ALL.len());
        bundles.entry(key).or_default().push(index);
    }
    bundles.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_has_one_language_and_one_set_of_flags() {
        let bundles = bundles(0..90);
        assert_eq!(bundles.iter().map(Vec::len).sum::<usize>(), 90);
        assert_eq!(bundles.iter().map(Vec::len).max(), Some(BUNDLE_SIZE));
        for bundle in bundles {
            let [first, last] =
                [0, bundle.len() - 1].map(|at| Case::generate(1, bundle[at], Gcc::V16, false));
            let (first, last) = (first.unwrap(), last.unwrap());
            assert_eq!(first.dialect, last.dialect);
            assert_eq!(first.offload_flags(), last.offload_flags());
        }
    }
}
