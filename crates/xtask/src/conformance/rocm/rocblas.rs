//! rocBLAS's own test program, which compares each function with the host's BLAS.
//!
//! A test is one function, on a few small cases of each type. They are cut from the package's
//! table of 1.6 million, which the program would take minutes to list.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::kernels;
use crate::conformance::job::{Job, Subject};
use crate::conformance::outcome::{Outcome, Verdict};
use crate::conformance::suite::Test;
use crate::files;
use crate::paths::Cache;
use crate::roots::Root;

const PROGRAM: &str = "/usr/libexec/rocm/librocblas4-tests/rocblas-test";
const TABLE: &str = "usr/share/librocblas4-tests/data/rocblas_gtest.data";

const CASES_PER_TYPE: usize = 4;
/// The largest product of M, N and K. A size that a function does not use is 128.
const MAX_VOLUME: i64 = 1 << 25;
/// Parts of the names of functions that only repeat another's kernels, or have none.
const LEFT_OUT: [&str; 10] = [
    "batched",
    "bad_arg",
    "set_get_",
    "logging",
    "_operators",
    "_utilities",
    "_interfaces",
    "ostream",
    "multiheaded",
    "_get_solutions",
];

/// A table starts with one case's worth of a pattern, between two marks.
const HEADER_SIZE: usize = 8 + Case::SIZE + 8;

/// The `Arguments` structure of rocBLAS 6.4's clients.
struct Case([u8; Self::SIZE]);

impl Case {
    const SIZE: usize = 576;

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        *self.0[offset..]
            .first_chunk()
            .expect("a field within the case")
    }

    fn text(&self, offset: usize) -> &str {
        let text = std::ffi::CStr::from_bytes_until_nul(&self.0[offset..]);
        text.ok()
            .and_then(|text| text.to_str().ok())
            .unwrap_or_default()
    }

    fn function(&self) -> &str {
        self.text(0)
    }

    /// The types of the four operands, and of the computation.
    fn types(&self) -> [u8; 20] {
        self.field(0x1d8)
    }

    /// M, N and K.
    fn sizes(&self) -> [i64; 3] {
        [0x158, 0x160, 0x168].map(|offset| i64::from_le_bytes(self.field(offset)))
    }

    fn volume(&self) -> i64 {
        self.sizes().into_iter().fold(1, i64::saturating_mul)
    }

    /// Whether it is small, has work to do, and is meant for every GPU.
    fn is_wanted(&self) -> bool {
        let (category, only_for_gpus) = (self.text(0x80), self.text(0x1fc));
        if !matches!(category, "quick" | "pre_checkin") || !only_for_gpus.is_empty() {
            return false;
        }
        let alpha = f64::from_le_bytes(self.field(0x100));
        alpha.is_normal()
            && self.sizes().iter().all(|&size| size > 2)
            && self.volume() <= MAX_VOLUME
            && !LEFT_OUT.iter().any(|part| self.function().contains(part))
    }
}

/// Writes each function's table to the cache, and returns the functions.
pub fn names(cache: &Cache) -> Result<Vec<String>> {
    let path = Root::Rocm.directory(cache).join(TABLE);
    let tables = (File::open(&path).map_err(Into::into))
        .and_then(|file| cut(BufReader::new(file)))
        .with_context(|| format!("cannot read {}", path.display()))?;
    for (function, table) in &tables {
        files::write(&table_of(function, cache), table, files::DATA)?;
    }
    Ok(tables.into_keys().collect())
}

fn table_of(function: &str, cache: &Cache) -> PathBuf {
    cache.join(format!("conformance/rocblas/{function}.data"))
}

/// A table for each function, whose cases are spread over the wanted ones, from the largest down.
fn cut(mut table: BufReader<impl Read>) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut header = [0; HEADER_SIZE];
    table.read_exact(&mut header)?;
    ensure!(
        header.starts_with(b"rocBLAS\0") && header.ends_with(b"ROCblas\0"),
        "its layout is not that of rocBLAS 6.4"
    );
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    while !table.fill_buf()?.is_empty() {
        let mut case = Case([0; _]);
        table.read_exact(&mut case.0)?;
        if case.is_wanted() {
            let kind = (case.function().to_owned(), case.types());
            wanted.entry(kind).or_default().push(case);
        }
    }
    let mut tables = BTreeMap::new();
    for ((function, _), mut cases) in wanted {
        cases.sort_by_key(Case::volume);
        let table = tables.entry(function).or_insert_with(|| header.to_vec());
        // The innermost loops have even lengths, so an odd step varies their arguments too.
        let step = cases.len().div_ceil(CASES_PER_TYPE) | 1;
        table.extend(cases.iter().rev().step_by(step).flat_map(|case| case.0));
    }
    Ok(tables)
}

pub fn run(job: &Job, subject: Subject, test: &Test, scratch: &Path) -> Result<Outcome> {
    let run = kernels::trace(job, subject, scratch, |emulator| {
        emulator
            .args([PROGRAM, "--data"])
            .arg(table_of(&test.name, job.cache));
    })?;
    let verdict = match run.failure() {
        Some(failure) => failure,
        None if run.stdout.contains("SKIPPED") => Verdict::Skipped,
        None => kernels::verdict(&run),
    };
    Ok(run.outcome(test, verdict))
}
