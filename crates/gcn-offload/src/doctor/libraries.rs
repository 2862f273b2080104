//! The libgomp that a program would get, and the plugin that this libgomp would load.

use std::ffi::CStr;
use std::path::PathBuf;

use anyhow::Result;
use gomp_abi::{UnknownInterface, Version};
use serde::Serialize;

use super::problems::Problems;
use crate::installation::{Installation, PLUGIN};
use crate::loader::{self, Dependency, Object};
use crate::{is_same_file, lossy};

const LIBGOMP: &str = "libgomp.so.1";

/// The name of the first function that libgomp looks up in a plugin.
const LOADS_PLUGINS: &str = "GOMP_OFFLOAD_version";

const USE_OURS: &str = "start the program with `gcn-offload run -- PROGRAM`";

#[derive(Serialize)]
pub struct Libgomp {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub gcc: Option<u32>,
    /// Whether it is part of the program.
    pub r#static: bool,
}

#[derive(Serialize)]
pub struct Plugin {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub origin: Origin,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    ThisInstallation,
    Gcc,
    Other,
}

pub fn examine(
    program: Option<&Object>,
    needed: &[Dependency],
    problems: &mut Problems,
) -> Result<(Option<Libgomp>, Option<Plugin>)> {
    // Python's wheels rename their copies to the likes of `libgomp-a34b3233.so.1`.
    let libraries = needed
        .iter()
        .filter(|library| library.name.starts_with("libgomp"))
        .filter_map(|library| Object::read(library.path.as_ref()?).ok());
    let mut shared = { libraries }.find(|library| library.exports("GOMP_parallel"));
    let embedding = program.filter(|program| shared.is_none() && program.contains(LOADS_PLUGINS));
    if shared.is_none() && embedding.is_none() {
        let path = loader::find(LIBGOMP, None, program)?;
        shared = path.and_then(|path| Object::read(&path).ok());
    }

    let libgomp = match (&shared, embedding) {
        (Some(library), _) => Some(check_libgomp(library, problems)),
        (None, Some(program)) => Some(Libgomp {
            path: program.path.clone(),
            gcc: identify(program, |_, _| false, problems).map(Version::number),
            r#static: true,
        }),
        (None, None) => {
            problems.error(
                "no-libgomp",
                format!("the dynamic loader cannot find {LIBGOMP}"),
                "install it (Debian: libgomp1), or add your GCC's lib64 to LD_LIBRARY_PATH",
            );
            None
        }
    };
    let plugin = loader::find(PLUGIN, shared.as_ref().or(embedding), program)?;
    Ok((libgomp, check_plugin(plugin, problems)))
}

/// The release of the libgomp in `object`, as the plugin finds it.
fn identify(
    object: &Object,
    exports: impl Fn(&CStr, &CStr) -> bool,
    problems: &mut Problems,
) -> Option<Version> {
    Version::identify(exports, &[&object.bytes]).unwrap_or_else(|difference| {
        let path = object.path.display();
        let message = format!("the libgomp in {path} cannot use our plugin, since {difference}");
        problems.error("unknown-libgomp", message, UnknownInterface::REMEDY);
        None
    })
}

fn check_libgomp(library: &Object, problems: &mut Problems) -> Libgomp {
    let path = library.path.display();
    let exports = |name: &CStr, _: &CStr| library.exports(&name.to_string_lossy());
    let mut release = Version::by_symbols(exports);
    let fix = "put the libgomp of an offloading GCC, 12 or later, first in LD_LIBRARY_PATH";
    if !library.contains(LOADS_PLUGINS) {
        let message = format!("{path} was built without offloading, so it loads no plugin");
        problems.error("unsuitable-libgomp", message, fix);
    } else if release.is_none() {
        let message = format!("{path} is older than GCC 12");
        problems.error("unsuitable-libgomp", message, fix);
    } else {
        release = identify(library, exports, problems);
    }
    Libgomp {
        path: library.path.clone(),
        gcc: release.map(Version::number),
        r#static: false,
    }
}

fn check_plugin(path: Option<PathBuf>, problems: &mut Problems) -> Option<Plugin> {
    let ours = Installation::locate().map(|installation| installation.plugin());
    let Some(path) = path else {
        let message = format!("libgomp finds no {PLUGIN}, so programs run on the host in silence");
        match ours {
            Ok(_) => problems.warning("no-plugin", message, USE_OURS),
            Err(missing) => problems.error("no-plugin", message, missing),
        }
        return None;
    };
    let plugin = Object::read(&path).inspect_err(|error| {
        problems.error("damaged-plugin", format!("{error:#}"), "reinstall it");
    });
    let origin = if ours.is_ok_and(|ours| is_same_file(&ours, &path)) {
        Origin::ThisInstallation
    } else if plugin.is_ok_and(|plugin| plugin.imports("GOMP_PLUGIN_fatal")) {
        Origin::Gcc
    } else {
        Origin::Other
    };
    if !matches!(origin, Origin::ThisInstallation) {
        problems.warning(
            "other-plugin",
            format!("libgomp would load {}, not our plugin", path.display()),
            format!("{USE_OURS}; only an RPATH in the program or in libgomp overrides that"),
        );
    }
    Some(Plugin { path, origin })
}
