//! The files that loaded code came from, for their symbols and lines.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcn_debug::CodeObject;
use parking_lot::Mutex;

use crate::memory::Bus;

/// They outlive their loaded code, so a library that is loaded again is not searched for again.
static KNOWN: Mutex<Vec<Arc<CodeObject>>> = Mutex::new(Vec::new());

/// The code object that is loaded at `base`. The first call for each reads files.
pub fn loaded_at(bus: Bus<'_>, base: u64) -> Option<Arc<CodeObject>> {
    let is_loaded = |offset: u64, code: &[u8]| {
        let mut loaded = vec![0; code.len()];
        bus.read_into(base.wrapping_add(offset), &mut loaded)
            .is_ok()
            && loaded == code
    };
    let mut known = KNOWN.lock();
    let matches = |object: &&Arc<CodeObject>| {
        let (offset, code) = object.text();
        is_loaded(offset, code)
    };
    if let Some(object) = known.iter().find(matches) {
        return Some(Arc::clone(object));
    }
    let mut files = candidates().into_iter().filter_map(|it| fs::read(it).ok());
    let object = Arc::new(files.find_map(|file| CodeObject::find(&file, is_loaded))?);
    known.push(Arc::clone(&object));
    Some(object)
}

/// The program and its libraries, and then the executables among its arguments, as `gcn-run` has.
fn candidates() -> Vec<PathBuf> {
    let [maps, command] = ["maps", "cmdline"].map(|it| fs::read(format!("/proc/self/{it}")));
    let [maps, command] = [maps, command].map(Result::unwrap_or_default);
    let code = maps.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let is_code = fields.nth(1)?.contains(&b'x');
        fields.nth(3).filter(|_| is_code).map(<[u8]>::trim_ascii)
    });
    let path = |name| PathBuf::from(OsStr::from_bytes(name));
    let arguments = command.split(|&byte| byte == 0).skip(1).map(path);
    let mut seen = HashSet::new();
    let all = code.map(path).chain(arguments.filter(|it| is_elf(it)));
    all.filter(|it| it.is_file() && seen.insert(it.clone()))
        .collect()
}

/// An argument may as well be a huge file of data.
fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    let mut read = |mut file: fs::File| file.read_exact(&mut magic);
    path.is_file() && fs::File::open(path).and_then(&mut read).is_ok() && magic == *b"\x7fELF"
}
