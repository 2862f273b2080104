//! The files that loaded code came from, for their symbols and lines.

use std::fs;
use std::sync::Arc;

use gcn_debug::CodeObject;
use parking_lot::Mutex;

use crate::memory::Bus;
use crate::program;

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
    let mut files = program::files()
        .into_iter()
        .filter_map(|it| fs::read(it).ok());
    let object = Arc::new(files.find_map(|file| CodeObject::find(&file, is_loaded))?);
    known.push(Arc::clone(&object));
    Some(object)
}
