//! `cargo xtask conformance`: GCC's own test suites, and ROCm's software, on the emulator.
//!
//! Verdicts, and the logs of failed tests, go to `target/conformance`.

mod batches;
mod emulation;
mod gcc;
mod interop;
mod job;
mod journal;
mod judge;
mod known;
mod outcome;
mod plugin;
mod rocm;
mod suite;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use regex::Regex;

use self::job::{Job, Runtime, Subject};
use self::journal::{Journal, Verdicts};
use self::judge::Tally;
use self::suite::{Gpu, InteropSuite, Kind, Suite, Test};
use crate::paths::Cache;
use crate::setup::Extra;
use crate::snapshot::Snapshot;
use crate::{command, install, setup, workspace};

#[derive(clap::Parser)]
#[command(after_help = "Example: cargo xtask conformance --suite libgomp-16 'fortran/target-'")]
pub struct Options {
    /// Run only the tests whose names match one of these regular expressions
    patterns: Vec<Regex>,
    /// Run these suites [default: those that need no large download]
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Suite::names()))]
    suite: Vec<String>,
    /// Run on these GPUs, and leave out the suites that cannot
    #[arg(long, value_delimiter = ',')]
    gpu: Vec<Gpu>,
    /// Run only the fixed sample of each suite
    #[arg(long)]
    sample: bool,
    /// Whose plugin and gcn-run to test, in the suites that use them
    #[arg(long, value_delimiter = ',', default_value = "ours,gcc")]
    runtime: Vec<Runtime>,
    /// Run with GCN_COPY=engines
    #[arg(long)]
    engines: bool,
    /// Run with gcn-emu --strict
    #[arg(long)]
    strict: bool,
    /// Run libgomp-16 under what `setup --snapshot` fetched
    #[arg(long, conflicts_with = "suite")]
    snapshot: bool,
    /// Run libgomp's suites under gcn-offload check, with our plugin; an error fails a test
    #[arg(long, conflicts_with = "runtime")]
    check: bool,
    /// Keep the verdicts of earlier runs, and run only the tests that have none
    #[arg(long)]
    resume: bool,
    /// Like --resume, but also run again the tests that failed
    #[arg(long)]
    retry: bool,
    /// Compile the tests for later runs, and run nothing
    #[arg(long, conflicts_with_all = ["resume", "retry", "runtime", "prefix"])]
    build_only: bool,
    /// Test this installed tree instead of the checkout
    #[arg(long)]
    prefix: Option<PathBuf>,
    /// How many tests to work on at once [default: the number of cores]
    #[arg(long, short)]
    jobs: Option<NonZeroUsize>,
    /// How long one program may run
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    timeout: NonZeroU64,
}

impl Options {
    fn is_subset(&self) -> bool {
        self.sample || !self.patterns.is_empty()
    }

    fn selects(&self, suite: &Suite, test: &Test) -> bool {
        let matches = |pattern: &Regex| pattern.is_match(&test.name);
        (!self.sample || suite.samples(test))
            && (self.patterns.is_empty() || self.patterns.iter().any(matches))
    }

    fn jobs(&self) -> usize {
        self.jobs.map_or_else(command::cores, usize::from)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.get())
    }
}

pub fn run(options: &Options) -> Result<()> {
    let cache = Cache::locate()?;
    let snapshot = options.snapshot.then(|| Snapshot::of(&cache));
    let names = match &snapshot {
        Some(snapshot) => {
            println!("Under {}:", snapshot.versions()?);
            &["libgomp-16".to_owned()]
        }
        None => &options.suite[..],
    };
    let mut suites = Suite::chosen(names, &options.gpu);
    suites.retain(|suite| !options.check || suite.name.starts_with("libgomp-"));
    if suites.iter().any(|it| matches!(it.kind, Kind::Gcc(_))) {
        setup::everything()?;
    }
    let mut selection = Vec::new();
    for suite in suites {
        if suite.needs_rocm() {
            setup::rocm(packages(suite.kind), &cache)?;
        }
        let mut tests = match suite.kind {
            Kind::Gcc(suite) => gcc::tests(suite, &cache)?,
            Kind::Interop(suite) => interop::tests(suite),
            Kind::Rocm(suite) => rocm::tests(suite, &cache)?,
        };
        tests.retain(|test| options.selects(&suite, test));
        selection.push((suite, tests));
    }
    selection.retain(|(_, tests)| !tests.is_empty());
    ensure!(!selection.is_empty(), "no test matches");

    if options.build_only {
        return selection.iter().try_for_each(|(suite, tests)| {
            let job = Job {
                suite,
                cache: &cache,
                subject: None,
                timeout: options.timeout(),
            };
            batches::run(&job, &Vec::from_iter(tests), options.jobs(), |_| Ok(()))
        });
    }

    let prefix = match &options.prefix {
        Some(prefix) => prefix.clone(),
        None => install::stage()?,
    };
    let emulator = prefix.join("bin/gcn-emu");
    ensure!(emulator.exists(), "{} is missing", emulator.display());
    let session = Session {
        options,
        cache: &cache,
        prefix: &prefix.canonicalize()?,
        snapshot: snapshot.as_ref(),
        results: &workspace::target_dir()?.join(match snapshot {
            Some(_) => "conformance-snapshot",
            None => "conformance",
        }),
    };
    let mut problems = 0;
    for (suite, tests) in &selection {
        problems += session.check(suite, tests)?;
    }
    ensure!(
        problems == 0,
        "{problems} conformance problems; the logs of failed tests are in {}",
        session.results.display()
    );
    Ok(())
}

/// What a suite needs in the root for ROCm, if it runs there.
fn packages(kind: Kind) -> &'static [Extra] {
    match kind {
        Kind::Gcc(_) | Kind::Interop(InteropSuite::Hip) => {
            &[Extra::Gcc, Extra::Hip, Extra::Hipblas]
        }
        Kind::Interop(InteropSuite::Mpi) => &[Extra::Gcc, Extra::OpenMpi],
        Kind::Rocm(suite) => rocm::packages(suite),
    }
}

struct Session<'a> {
    options: &'a Options,
    cache: &'a Cache,
    prefix: &'a Path,
    snapshot: Option<&'a Snapshot>,
    results: &'a Path,
}

impl Session<'_> {
    /// Runs a suite, prints its counts and problems, and returns the number of problems.
    fn check(&self, suite: &Suite, tests: &[Test]) -> Result<usize> {
        let known = known::load(suite, self.options.check)?;
        let (mut ours, mut gcc) = (Verdicts::new(), Verdicts::new());
        let runtimes = match suite.kind {
            Kind::Gcc(_) | Kind::Interop(_) if !self.options.check => &self.options.runtime[..],
            _ => &[Runtime::Ours],
        };
        for &runtime in runtimes {
            let verdicts = self.verdicts(suite, tests, runtime)?;
            println!(
                "{}, {runtime}: {}",
                suite.label(),
                Tally::of(&verdicts, &known)
            );
            match runtime {
                Runtime::Ours => ours = verdicts,
                Runtime::Gcc => gcc = verdicts,
            }
        }
        let mut problems = judge::test_problems(&ours, &gcc, &known);
        if !ours.is_empty() && !self.options.is_subset() {
            let percent = match self.options.check {
                // Many tests make a mistake on purpose.
                true => 0,
                false => suite.required_percent(),
            };
            problems.extend(judge::suite_problems(&ours, &known, percent));
        }
        for problem in &problems {
            println!("{}: {problem}", suite.label());
        }
        Ok(problems.len())
    }

    fn verdicts(&self, suite: &Suite, tests: &[Test], runtime: Runtime) -> Result<Verdicts> {
        let options = self.options;
        let name = match options.check {
            true => "checked".to_owned(),
            false => runtime.to_string(),
        };
        let directory = self.results.join(suite.label()).join(name);
        let mut journal = Journal::open(directory)?;
        let keeps_verdicts = options.resume || options.retry;
        if !keeps_verdicts && !options.is_subset() {
            journal.clear()?;
        }
        let is_pending = |test: &&Test| match journal.verdicts.get(&test.name) {
            Some(verdict) if keeps_verdicts => options.retry && verdict.is_failure(),
            _ => true,
        };
        let pending: Vec<_> = tests.iter().filter(is_pending).collect();

        let prefix = self.prefix;
        let subject = Some(Subject {
            prefix,
            runtime,
            uses_engines: options.engines,
            is_strict: options.strict,
            snapshot: self.snapshot,
            is_checked: options.check,
        });
        let job = Job {
            suite,
            cache: self.cache,
            subject,
            timeout: options.timeout(),
        };
        batches::run(&job, &pending, options.jobs(), |outcome| {
            journal.record(outcome)
        })?;
        let verdicts = tests.iter().map(|test| &test.name);
        Ok(verdicts
            .filter_map(|name| journal.verdicts.remove_entry(name))
            .collect())
    }
}
