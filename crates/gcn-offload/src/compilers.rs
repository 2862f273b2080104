//! The offload compilers in `PATH`, and the GPUs that they have libraries for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use gcn_runtime::target::Target;
use serde::Serialize;

use crate::lossy;

/// Between the host's triplet and, on Debian, a version suffix.
const DRIVER: &str = "-accel-amdgcn-amdhsa-gcc";

#[derive(Serialize)]
pub struct Compiler {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// The major release.
    pub gcc: String,
    /// The default comes first.
    pub marches: Vec<String>,
    /// Whether it has Fortran's library for the device.
    #[serde(skip)]
    pub has_fortran: bool,
}

/// The first compiler of each release.
pub fn find() -> Vec<Compiler> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let directories = env::split_paths(&search_path).filter_map(|path| fs::read_dir(path).ok());
    let mut releases = BTreeMap::new();
    for file in directories.flatten().flatten() {
        if is_driver(&file.file_name().to_string_lossy())
            && let Some(compiler) = Compiler::ask(file.path())
        {
            releases.entry(compiler.gcc.clone()).or_insert(compiler);
        }
    }
    releases.into_values().collect()
}

/// Tells `...-gcc` and `...-gcc-14` from `...-gcc-ar`.
fn is_driver(file_name: &str) -> bool {
    let suffix = file_name.split_once(DRIVER).map(|(_, suffix)| suffix);
    suffix.is_some_and(|suffix| !suffix.contains(char::is_alphabetic))
}

impl Compiler {
    fn ask(path: PathBuf) -> Option<Self> {
        let ask = |options: &[&str]| {
            let output = Command::new(&path).args(options).output().ok();
            let output = output.filter(|output| output.status.success())?;
            String::from_utf8([output.stdout, output.stderr].concat()).ok()
        };
        let version = ask(&["-dumpversion"])?;
        // The default is not among the multilibs, but shows in the commands of a dry run.
        let dry_run = ask(&["-###", "-xlto", "-S", "/dev/null"])?;
        let multilibs = ask(&["-print-multi-lib"])?;
        // Debian's GCC 12 and 13 list some for which they have only libgcc.
        let has_libgomp = |march: &&str| {
            let library = ask(&[&format!("-march={march}"), "-print-file-name=libgomp.a"]);
            library.is_some_and(|path| path.trim().ends_with(&format!("/{march}/libgomp.a")))
        };
        let others = marches(&multilibs).filter(has_libgomp);
        let marches = marches(&dry_run).take(1).chain(others);
        let fortran = ask(&["-print-file-name=libgfortran.a"])?;
        Some(Self {
            has_fortran: fortran.starts_with('/'),
            gcc: version.trim().split('.').next()?.to_owned(),
            marches: marches.map(str::to_owned).collect(),
            path,
        })
    }

    /// How this compiler can link a program for `processor`.
    pub fn target_for(&self, processor: &str) -> Option<Target> {
        Target::choose(processor, &self.marches)
    }
}

fn marches(text: &str) -> impl Iterator<Item = &str> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let values = text.split("march=").skip(1);
    values.filter_map(move |value| value.split(ends_name).next())
}
