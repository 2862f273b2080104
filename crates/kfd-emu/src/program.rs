//! The files of the program that this process runs, and the GPU that they are built for.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gcn_interp::Arch;

use crate::gpu::Model;

/// The `EF_AMDGPU_MACH` number of each generic target, and a model that runs its code.
const GENERIC_TARGETS: [(u8, Arch); 4] = [
    (0x51, Arch::Gfx906),
    (0x53, Arch::Gfx1030),
    (0x54, Arch::Gfx1100),
    (0x5f, Arch::Gfx942),
];

/// One that can run the first of GCC's code in the program, or else the default.
pub fn model() -> Model {
    let mut files = files().into_iter().filter_map(|it| fs::read(it).ok());
    let machine = files.find_map(|file| gcn_debug::gccs_machine(&file));
    let models = Arch::ALL.map(|arch| (arch.machine(), arch));
    let mut known = models.into_iter().chain(GENERIC_TARGETS);
    let found = known.find(|&(number, _)| Some(number) == machine);
    let arch = found.map_or(Arch::Gfx906, |(_, arch)| arch);
    Model::parse(arch.name()).expect("an interpreted model has a model's name")
}

/// The program and its libraries, and then the executables among its arguments, as `gcn-run` has.
pub fn files() -> Vec<PathBuf> {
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
