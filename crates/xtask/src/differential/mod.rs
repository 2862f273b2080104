//! `cargo xtask differential`: generated programs on the emulator, against their sequential builds.
//!
//! The programs that go wrong are kept in `target/differential`.

mod build;
mod case;
mod failure;
mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::{iter, slice, thread};

use anyhow::{Result, ensure};
use program_gen::Mistake;

use self::build::Compiler;
use self::case::Case;
use self::run::{Runner, Runtime, Subject, Verdict};
use crate::gcc::Gcc;
use crate::paths::Cache;
use crate::progress::Meter;
use crate::{command, files, install, setup, workspace};

const EXAMPLE: &str = "\
Example:
  cargo xtask differential --programs 1000 --seed 7
  cargo xtask differential --seed 7 --only 412 --env GCN_MAX_QUEUES=1 -- --host-threads 1";

#[derive(clap::Parser)]
#[command(after_help = EXAMPLE)]
pub struct Options {
    /// How many programs to generate
    #[arg(long, value_name = "N", default_value = "40")]
    programs: NonZeroU32,
    /// Each seed has its own series of programs
    #[arg(long, default_value = "1")]
    seed: u32,
    /// Take only the programs at these places in the series, counting from 0
    #[arg(long, value_name = "INDEX", value_delimiter = ',')]
    #[arg(conflicts_with = "programs")]
    only: Vec<u32>,
    /// The compilers to build with
    #[arg(long, value_delimiter = ',', default_value = "12,16")]
    gcc: Vec<Gcc>,
    /// Whose plugin to test
    #[arg(long, value_delimiter = ',', default_value = "ours")]
    runtime: Vec<Runtime>,
    /// Plant one mistake in each program, and count those that gcn-offload check finds
    #[arg(long, conflicts_with = "runtime")]
    plant: bool,
    /// Compile the programs for later runs, and run nothing
    #[arg(long, conflicts_with_all = ["runtime", "prefix", "emulator"])]
    build_only: bool,
    /// Print the programs, and build nothing
    #[arg(long, conflicts_with_all = ["runtime", "prefix", "emulator", "build_only"])]
    print: bool,
    /// Test this installed tree instead of the checkout
    #[arg(long)]
    prefix: Option<PathBuf>,
    /// Use this gcn-emu instead of the tested tree's
    #[arg(long, value_name = "FILE")]
    emulator: Option<PathBuf>,
    /// Set a variable for each run, which inherits none
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<String>,
    /// How many programs to work on at once [default: the number of cores]
    #[arg(long, short)]
    jobs: Option<NonZeroUsize>,
    /// How long one program may run
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    timeout: NonZeroU64,
    /// Further options for gcn-emu
    #[arg(last = true)]
    emulator_options: Vec<OsString>,
}

impl Options {
    fn indices(&self) -> BTreeSet<u32> {
        match &self.only[..] {
            [] => (0..self.programs.get()).collect(),
            only => only.iter().copied().collect(),
        }
    }
}

fn assignment(text: &str) -> Result<String> {
    let has_name = text.find('=').is_some_and(|length| length > 0);
    ensure!(has_name, "it must have the form NAME=VALUE");
    Ok(text.into())
}

pub fn run(options: &Options) -> Result<()> {
    let indices = options.indices();
    if options.print {
        for (&index, &gcc) in indices
            .iter()
            .flat_map(|index| iter::repeat(index).zip(&options.gcc))
        {
            let case = Case::generate(options.seed, index, gcc, options.plant)?;
            eprintln!("{}, for {gcc}:", case.file_name());
            io::stdout().write_all(case.source.as_bytes())?;
        }
        return Ok(());
    }
    setup::everything()?;
    let cache = Cache::locate()?;
    let compilers = options.gcc.iter().map(|&gcc| Compiler::new(gcc, &cache));
    let campaign = Campaign {
        options,
        reference: Compiler::new(Gcc::V12, &cache)?,
        compilers: compilers.collect::<Result<_>>()?,
        runner: (!options.build_only)
            .then(|| runner(options, &cache))
            .transpose()?,
        results: workspace::target_dir()?.join("differential"),
    };
    let mut meter = Meter::start(format!("programs of seed {}", options.seed), indices.len());
    let mut total = Tally::default();
    let jobs = options.jobs.map_or_else(command::cores, usize::from);
    let bundles = Mutex::new(case::bundles(indices.iter().copied()).into_iter());
    let next_bundle = || bundles.lock().ok()?.next();
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in vec![sender; jobs] {
            let campaign = &campaign;
            scope.spawn(move || {
                // The receiver goes away at the first error.
                while let Some(bundle) = next_bundle()
                    && sender.send((bundle.len(), campaign.check(&bundle))).is_ok()
                {
                }
            });
        }
        receiver.into_iter().try_for_each(|(programs, tally)| {
            total.add(tally?);
            meter.advance(programs);
            anyhow::Ok(())
        })
    })?;

    for ((gcc, runtime), Count { right, regions }) in &total.counts {
        let programs = indices.len();
        println!("{gcc}, {runtime}: {right} of {programs} are right, with {regions} regions");
    }
    for (mistake, [found, planted]) in &total.mistakes {
        println!("{mistake}: {found} of {planted} are found");
    }
    ensure!(
        total.problems.is_empty(),
        "{} problems; the programs and their logs are in {}",
        total.problems.len(),
        campaign.results.display()
    );
    Ok(())
}

fn runner<'a>(options: &'a Options, cache: &'a Cache) -> Result<Runner<'a>> {
    let prefix = match &options.prefix {
        Some(prefix) => path::absolute(prefix)?,
        None => install::stage()?,
    };
    let emulator = match &options.emulator {
        Some(emulator) => path::absolute(emulator)?,
        None => prefix.join("bin/gcn-emu"),
    };
    // Without our plugin, libgomp would quietly load GCC's.
    for file in [&emulator, &prefix.join(install::PLUGIN)] {
        ensure!(file.is_file(), "{} is missing", file.display());
    }
    Ok(Runner {
        cache,
        prefix,
        emulator,
        emulator_options: &options.emulator_options,
        environment: &options.env,
        timeout_seconds: options.timeout.get(),
    })
}

/// Of the runs that were right.
#[derive(Default)]
struct Count {
    right: usize,
    regions: usize,
}

#[derive(Default)]
struct Tally {
    counts: BTreeMap<(Gcc, Runtime), Count>,
    /// How many have been found, and how many planted.
    mistakes: BTreeMap<Mistake, [usize; 2]>,
    problems: Vec<String>,
}

impl Tally {
    /// Prints the other's problems.
    fn add(&mut self, other: Self) {
        for (key, Count { right, regions }) in other.counts {
            let count = self.counts.entry(key).or_default();
            count.right += right;
            count.regions += regions;
        }
        for (mistake, [found, planted]) in other.mistakes {
            let counts = self.mistakes.entry(mistake).or_default();
            *counts = [counts[0] + found, counts[1] + planted];
        }
        for problem in other.problems {
            println!("{problem}");
            self.problems.push(problem);
        }
    }
}

struct Campaign<'a> {
    options: &'a Options,
    /// Makes the sequential builds.
    reference: Compiler<'a>,
    compilers: Vec<Compiler<'a>>,
    /// Absent when programs are only built.
    runner: Option<Runner<'a>>,
    results: PathBuf,
}

impl Campaign<'_> {
    /// Generates, builds and runs the programs of one bundle.
    fn check(&self, indices: &[u32]) -> Result<Tally> {
        let mut tally = Tally::default();
        for compiler in &self.compilers {
            let mut cases = Vec::new();
            for &index in indices {
                let case =
                    Case::generate(self.options.seed, index, compiler.gcc, self.options.plant)?;
                files::remove_dir(&failure::directory(&self.results, &case))?;
                cases.push(case);
            }
            self.check_with(compiler, &cases, &mut tally)?;
        }
        Ok(tally)
    }

    fn check_with(&self, compiler: &Compiler, cases: &[Case], tally: &mut Tally) -> Result<()> {
        let expected = self.reference.expected_outputs(cases);
        match (
            expected.and_then(|all| Ok((compiler.build(cases)?, all))),
            cases,
        ) {
            (Ok((executable, expected)), _) => {
                let mut runs = cases.iter().zip(&expected);
                runs.try_for_each(|(case, expected)| {
                    self.run(compiler, case, &executable, expected, tally)
                })
            }
            (Err(error), [case]) => {
                let text = format!("{error:#}\n");
                let problem = failure::keep(&self.results, case, "build", "fails", &text);
                tally.problems.push(problem?);
                Ok(())
            }
            // Find out which of them is at fault.
            (Err(_), _) => (cases.iter())
                .try_for_each(|case| self.check_with(compiler, slice::from_ref(case), tally)),
        }
    }

    fn run(
        &self,
        compiler: &Compiler,
        case: &Case,
        executable: &Path,
        expected: &str,
        tally: &mut Tally,
    ) -> Result<()> {
        let Some(runner) = &self.runner else {
            return Ok(());
        };
        let subject = Subject {
            case,
            executable,
            expected,
        };
        if let Some(mistake) = case.mistake {
            let report = runner.run(subject, Runtime::Checked)?.errors;
            let is_found = case.is_found_in(&report);
            let [found, planted] = tally.mistakes.entry(mistake).or_default();
            (*found, *planted) = (*found + usize::from(is_found), *planted + 1);
            if !is_found {
                let what = format!("its {mistake} mistake is not found");
                (tally.problems).push(failure::keep(
                    &self.results,
                    case,
                    "checked",
                    &what,
                    &report,
                )?);
            }
            return Ok(());
        }
        for &runtime in &self.options.runtime {
            let outcome = runner.run(subject, runtime)?;
            let count = tally.counts.entry((case.gcc, runtime)).or_default();
            if outcome.verdict == Verdict::Right {
                count.right += 1;
                count.regions += case.regions;
            } else {
                let tools = (compiler, runner);
                let problem = failure::keep_run(&self.results, tools, subject, runtime, &outcome);
                tally.problems.push(problem?);
            }
        }
        Ok(())
    }
}
