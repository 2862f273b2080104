//! The files of the program that this process runs, and the GPU that they are built for.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::gpu::Model;

/// A model for each `EF_AMDGPU_MACH` number of LLVM's AMDGPU user guide whose code can run.
const MODELS: [(u8, &str); 25] = [
    (0x2c, "gfx900"),
    (0x2f, "gfx906"),
    (0x30, "gfx908"),
    (0x32, "gfx90c"),
    (0x36, "gfx1030"),
    (0x37, "gfx1031"),
    (0x38, "gfx1032"),
    (0x39, "gfx1033"),
    (0x3d, "gfx1035"),
    (0x3e, "gfx1034"),
    (0x3f, "gfx90a"),
    (0x41, "gfx1100"),
    (0x43, "gfx1150"),
    (0x44, "gfx1103"),
    (0x45, "gfx1036"),
    (0x46, "gfx1101"),
    (0x47, "gfx1102"),
    (0x4a, "gfx1151"),
    (0x4c, "gfx942"),
    (0x55, "gfx1152"),
    (0x58, "gfx1153"),
    // These are generic targets.
    (0x51, "gfx906"),
    (0x53, "gfx1030"),
    (0x54, "gfx1100"),
    (0x5f, "gfx942"),
];

/// One that can run the first of GCC's code in the program, or else the default.
pub fn model() -> Model {
    let mut files = files().into_iter().filter_map(|it| fs::read(it).ok());
    let machine = files.find_map(|file| gcn_debug::gccs_machine(&file));
    let known = MODELS.iter().find(|(number, _)| Some(*number) == machine);
    Model::parse(known.map_or("gfx906", |(_, name)| name)).expect("these are names of models")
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
