//! The program's own files, each read when something in it is first reported.

use std::sync::{Arc, OnceLock};

use gcn_runtime::{HostFile, HostMapping};
use parking_lot::Mutex;

use crate::libgomp::{Placement, placements};

static FILES: Mutex<Vec<Arc<LoadedFile>>> = Mutex::new(Vec::new());

pub struct LoadedFile {
    pub placement: Placement,
    contents: OnceLock<Option<HostFile>>,
}

impl LoadedFile {
    pub fn contents(&self) -> Option<&HostFile> {
        let read = || match &self.placement {
            Placement { path, .. } if path.is_absolute() => HostFile::read(path),
            // The program may have changed its directory since it loaded the library.
            Placement { addresses, .. } => {
                HostFile::read(HostMapping::at(addresses.start)?.name.as_ref())
            }
        };
        self.contents.get_or_init(read).as_ref()
    }

    /// The address that the file itself gives to what is loaded at `address`.
    pub fn own_address(&self, address: usize) -> usize {
        address.wrapping_sub(self.placement.bias)
    }
}

fn known_at(address: usize) -> Option<Arc<LoadedFile>> {
    let files = FILES.lock();
    let mut files = files.iter();
    let file = files.find(|it| it.placement.addresses.contains(&address));
    file.cloned()
}

/// The file that holds this code. Asking also notes which files are loaded now.
pub fn of_code(address: usize) -> Option<Arc<LoadedFile>> {
    let loaded = placements();
    let mut files = FILES.lock();
    let kept = loaded.into_iter().enumerate().map(|(position, placement)| {
        let is_same = |it: &&Arc<LoadedFile>| it.placement == placement;
        let unmoved = files.get(position).filter(is_same);
        let known = unmoved.or_else(|| files.iter().find(is_same));
        let contents = OnceLock::new();
        known.cloned().unwrap_or_else(|| {
            Arc::new(LoadedFile {
                placement,
                contents,
            })
        })
    });
    *files = kept.collect();
    drop(files);
    known_at(address)
}

/// The name of the static variable that holds `address`, and how far into it that lies.
pub fn variable_at(address: usize) -> Option<(String, usize)> {
    let file = known_at(address)?;
    file.contents()?.symbol(file.own_address(address))
}
