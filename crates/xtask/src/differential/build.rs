//! Compiling bundles of programs. Executables and expected outputs stay in the test cache, under
//! a hash of all that went into them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::slice;

use anyhow::{Context, Result};
use program_gen::model::Language;
use program_gen::print;
use tempfile::TempDir;

use super::case::Case;
use crate::command::{Run, describe};
use crate::files;
use crate::gcc::Gcc;
use crate::paths::Cache;

/// In the test cache.
const DIRECTORY: &str = "differential";
const BUNDLE: &str = "bundle";

/// The GPU that a compiler's programs are built for, and run on.
pub fn architecture(gcc: Gcc) -> &'static str {
    match gcc {
        Gcc::V12 => "gfx906",
        Gcc::V16 => "gfx90a",
    }
}

pub struct Compiler<'a> {
    pub gcc: Gcc,
    cache: &'a Cache,
    /// Debian's, which changes with each update.
    version: String,
}

impl<'a> Compiler<'a> {
    pub fn new(gcc: Gcc, cache: &'a Cache) -> Result<Self> {
        let version = (gcc.system().command(cache, "dpkg-query"))
            .args(["--show", "--showformat=${Version}"])
            .arg(format!("gcc-{}-offload-amdgcn", gcc as u32))
            .read()?;
        Ok(Self {
            gcc,
            cache,
            version,
        })
    }

    /// Returns an executable that offloads the case that its argument names.
    pub fn build(&self, cases: &[Case]) -> Result<PathBuf> {
        let compiler = self.offloading(&cases[0]);
        let kept = self.place(&compiler, cases);
        if !kept.exists() {
            let scratch = self.link(compiler, cases)?;
            fs::rename(scratch.path().join(BUNDLE), &kept)
                .with_context(|| format!("cannot write {}", kept.display()))?;
        }
        Ok(kept)
    }

    /// What each case prints when its directives are ignored.
    pub fn expected_outputs(&self, cases: &[Case]) -> Result<Vec<String>> {
        let mut compiler = self.driver(&cases[0]);
        // The generator's own mistakes are to show here, and not as a mismatch.
        compiler.arg("-ftrapv");
        if cases[0].dialect.language == Language::Fortran {
            compiler.arg("-fcheck=bounds");
        }
        let place = |case| self.place(&compiler, slice::from_ref(case));
        let kept: Vec<_> = cases.iter().map(place).collect();
        let all = cases.iter().cloned().zip(&kept);
        let (missing, places): (Vec<_>, Vec<_>) = all.filter(|(_, kept)| !kept.exists()).unzip();
        if !missing.is_empty() {
            let scratch = self.link(compiler, &missing)?;
            for (case, place) in missing.iter().zip(places) {
                let mut bundle =
                    (self.gcc.system()).command(self.cache, scratch.path().join(BUNDLE));
                files::write(place, bundle.arg(case.name()).read()?, files::DATA)?;
            }
        }
        kept.iter().map(|file| files::read_lossy(file)).collect()
    }

    /// The compiler and its flags, without any file.
    pub fn offloading(&self, case: &Case) -> Command {
        let mut compiler = self.driver(case);
        let march = architecture(self.gcc);
        compiler
            .args(case.offload_flags())
            .args(case.mistake.map(|_| "-g"))
            .args(["-no-pie", "-foffload=amdgcn-amdhsa"])
            .arg(format!("-foffload-options=-march={march}"));
        compiler
    }

    fn driver(&self, case: &Case) -> Command {
        let (driver, flags): (_, &[&str]) = match case.dialect.language {
            Language::C => ("gcc", &[]),
            Language::Fortran => ("gfortran", &["-ffree-line-length-none"]),
        };
        let driver = format!("{driver}-{}", self.gcc as u32);
        let mut compiler = self.gcc.system().command(self.cache, driver);
        compiler.args(flags);
        compiler
    }

    /// Where to keep what `compiler` makes of `cases`.
    fn place(&self, compiler: &Command, cases: &[Case]) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (&self.version, describe(compiler), sources(cases)).hash(&mut hasher);
        (self.cache.join(DIRECTORY)).join(format!("{:016x}", hasher.finish()))
    }

    /// Returns a directory that holds [`BUNDLE`]. It lies in the cache, so that the file can be
    /// moved to its place there in one step.
    fn link(&self, mut compiler: Command, cases: &[Case]) -> Result<TempDir> {
        let parent = self.cache.join(DIRECTORY);
        files::create_dir(&parent)?;
        let scratch = tempfile::tempdir_in(&parent)
            .with_context(|| format!("cannot write in {}", parent.display()))?;
        compiler.args(["-w", &format!("-D{}", print::BUNDLED), "-o", BUNDLE]);
        for (name, text) in sources(cases) {
            files::write(&scratch.path().join(&name), text, files::DATA)?;
            compiler.arg(name);
        }
        compiler.current_dir(scratch.path()).read()?;
        Ok(scratch)
    }
}

/// The names and contents of a bundle's files.
fn sources(cases: &[Case]) -> Vec<(String, String)> {
    let names: Vec<_> = cases.iter().map(Case::name).collect();
    let mut sources = vec![("main.c".to_owned(), print::bundle_main(&names))];
    sources.extend((cases.iter()).map(|case| (case.file_name(), case.source.clone())));
    sources
}
