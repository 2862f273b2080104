//! ELF files, and where the dynamic loader finds libraries for them.
//!
//! The loader itself is asked, in the listing mode that `ldd` uses, which runs none of their code.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use goblin::elf::header::{ELFMAG, EM_AMDGPU, EM_X86_64, machine_to_str};
use goblin::elf::{Elf, Sym};
use memchr::memmem;

/// The x86-64 ABI fixes this path. A program's own choice of loader is not ours to run.
const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

/// An executable or shared library.
pub struct Object {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    machine: u16,
    needed: Vec<String>,
    imports: Vec<String>,
    exports: Vec<String>,
    /// Searched before `LD_LIBRARY_PATH`, also on behalf of the libraries that this object needs.
    rpath: Vec<PathBuf>,
    /// Searched after it, and for this object alone.
    runpath: Vec<PathBuf>,
}

/// A library that an object needs, directly or not.
pub struct Dependency {
    pub name: String,
    /// `None` if the loader cannot find it.
    pub path: Option<PathBuf>,
}

impl Object {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path).with_context(|| path.display().to_string())
    }

    fn parse(path: &Path) -> Result<Self> {
        ensure!(fs::metadata(path)?.is_file(), "not a regular file");
        let bytes = fs::read(path)?;
        ensure!(
            !bytes.starts_with(b"#!"),
            "this is a script; name the executable that it starts"
        );
        ensure!(bytes.starts_with(ELFMAG), "not an ELF executable");
        let elf = Elf::parse(&bytes).context("truncated or damaged")?;
        let machine = elf.header.e_machine;
        ensure!(
            matches!(machine, EM_X86_64 | EM_AMDGPU),
            "built for {}, not for x86-64",
            machine_to_str(machine)
        );

        let real_path = fs::canonicalize(path)?;
        let origin = real_path.parent().unwrap_or(&real_path).to_string_lossy();
        let directories = |lists: &[&str]| -> Vec<PathBuf> {
            let expand = |entry: &str| {
                let entry = entry.replace("${ORIGIN}", &origin);
                entry.replace("$ORIGIN", &origin).into()
            };
            let entries = lists.iter().flat_map(|list| list.split(':'));
            entries.map(expand).collect()
        };
        let symbols = |defined: bool| {
            let wanted = |symbol: &Sym| (symbol.st_shndx != 0) == defined;
            let name = |symbol: Sym| elf.dynstrtab.get_at(symbol.st_name).map(str::to_owned);
            elf.dynsyms.iter().filter(wanted).filter_map(name).collect()
        };
        Ok(Self {
            path: path.to_owned(),
            machine,
            needed: elf.libraries.iter().map(|&name| name.to_owned()).collect(),
            imports: symbols(false),
            exports: symbols(true),
            rpath: match elf.runpaths.is_empty() {
                true => directories(&elf.rpaths),
                false => Vec::new(),
            },
            runpath: directories(&elf.runpaths),
            bytes,
        })
    }

    pub fn is_device_code(&self) -> bool {
        self.machine == EM_AMDGPU
    }

    pub fn imports(&self, symbol: &str) -> bool {
        self.imports.iter().any(|name| name == symbol)
    }

    pub fn exports(&self, symbol: &str) -> bool {
        self.exports.iter().any(|name| name == symbol)
    }

    pub fn contains(&self, text: &str) -> bool {
        memmem::find(&self.bytes, text.as_bytes()).is_some()
    }

    /// Every library that is loaded with this object at start-up.
    pub fn dependencies(&self) -> Result<Vec<Dependency>> {
        // Some loaders would start a static program instead of listing it.
        if self.needed.is_empty() || self.is_device_code() {
            return Ok(Vec::new());
        }
        list(Command::new(LOADER).arg(fs::canonicalize(&self.path)?))
            .with_context(|| format!("cannot list the libraries of {}", self.path.display()))
    }
}

/// What `dlopen(name)` would open, if `caller` called it inside `program`.
pub fn find(
    name: &str,
    caller: Option<&Object>,
    program: Option<&Object>,
) -> Result<Option<PathBuf>> {
    if name.contains('/') {
        return Ok(Some(PathBuf::from(name)).filter(|path| path.is_file()));
    }
    let runpath = caller.map_or(&[][..], |caller| &caller.runpath);
    let mut directories = Vec::new();
    if runpath.is_empty() {
        let objects = caller.into_iter().chain(program);
        directories.extend(objects.flat_map(|object| object.rpath.clone()));
    }
    let variable = env::var_os("LD_LIBRARY_PATH").filter(|value| !value.is_empty());
    directories.extend(variable.iter().flat_map(env::split_paths));
    directories.extend_from_slice(runpath);
    let directories: Vec<_> = directories.into_iter().map(OsString::from).collect();

    let loaded = list(
        Command::new(LOADER)
            .env("LD_LIBRARY_PATH", directories.join(":".as_ref()))
            .args(["--preload", name])
            .arg(env::current_exe()?),
    )?;
    let found = loaded.into_iter().find(|library| library.name == name);
    Ok(found.and_then(|library| library.path))
}

fn list(loader: &mut Command) -> Result<Vec<Dependency>> {
    let output = loader
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .output()
        .with_context(|| format!("cannot start {LOADER}"))?;
    ensure!(
        output.status.success(),
        "the dynamic loader failed ({}): {}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    let listing = String::from_utf8_lossy(&output.stdout);
    Ok(listing.lines().filter_map(parse_line).collect())
}

/// A line is `NAME => PATH (ADDRESS)`, `NAME => not found` or `PATH (ADDRESS)`.
fn parse_line(line: &str) -> Option<Dependency> {
    let line = line.strip_prefix('\t')?;
    if let Some(name) = line.strip_suffix(" => not found") {
        let name = name.to_owned();
        return Some(Dependency { name, path: None });
    }
    let (entry, _address) = line.rsplit_once(" (0x")?;
    let (name, path) = entry.split_once(" => ").unwrap_or((entry, entry));
    // The kernel's own library has a name, but no file.
    Path::new(path).exists().then(|| Dependency {
        name: name.rsplit('/').next().unwrap_or(name).to_owned(),
        path: Some(path.into()),
    })
}
