//! The device code in a program and its libraries, and the GPUs that can run it.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use gcn_runtime::{Error, Gpu, Image, ImageError, Module};
use serde::Serialize;

use super::loader::{Dependency, Object};
use super::lossy;
use super::problems::Problems;
use crate::embedded::code_objects;

/// What GCC's start-up code adds to every image.
const HOUSEKEEPING: [&str; 2] = ["_init_array", "_fini_array"];

#[derive(Serialize)]
pub struct Program {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub images: Vec<DeviceImage>,
}

#[derive(Serialize)]
pub struct DeviceImage {
    /// The executable or library that carries it.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    pub isa: String,
    pub kernels: Vec<String>,
    /// The devices on which ROCr has loaded it.
    pub runs_on: Vec<usize>,
}

/// Reads the program, looking in `PATH` for a bare name that is not in the working directory.
pub fn open(name: &Path) -> Result<Object> {
    let is_bare = name.components().count() == 1 && !name.exists();
    let search_path = env::var_os("PATH").filter(|_| is_bare);
    let directories = search_path.iter().flat_map(env::split_paths);
    let found = directories
        .map(|directory| directory.join(name))
        .find(|path| path.is_file());
    Object::read(found.as_deref().unwrap_or(name))
}

pub fn examine(
    program: &Object,
    needed: &[Dependency],
    gpus: &[Arc<Gpu>],
    problems: &mut Problems,
) -> Program {
    let mut images = images_in(program, gpus, problems);
    for Dependency { name, path } in needed {
        match path.as_deref().map(Object::read) {
            // ROCr and the HIP libraries hold GPU code too, but none for libgomp.
            Some(Ok(library)) if !library.imports("GOMP_offload_register_ver") => {}
            Some(Ok(library)) => images.extend(images_in(&library, gpus, problems)),
            Some(Err(error)) => problems.warning(
                "unreadable-library",
                format!("{error:#}"),
                "any device code in it has to be checked by other means",
            ),
            None => problems.error(
                "missing-library",
                format!("the dynamic loader cannot find {name}, which the program needs"),
                "install it, or add its directory to LD_LIBRARY_PATH",
            ),
        }
    }
    if images.is_empty() {
        problems.error(
            "no-image",
            format!(
                "neither {} nor a library that it is linked with has usable code for an AMD GPU",
                program.path.display()
            ),
            "compile and link with -fopenmp or -fopenacc and with -foffload=amdgcn-amdhsa; a \
             library that is opened with dlopen has to be examined by itself",
        );
    }
    Program {
        path: program.path.clone(),
        images,
    }
}

fn images_in(object: &Object, gpus: &[Arc<Gpu>], problems: &mut Problems) -> Vec<DeviceImage> {
    let file = object.path.display();
    let mut images = Vec::new();
    for code in code_objects(&object.bytes) {
        match Image::parse(code) {
            Ok(image) if object.is_device_code() || image.has_kernel(HOUSEKEEPING[0]) => {
                let kernels = image.kernel_names();
                let kernels = kernels.filter(|name| !HOUSEKEEPING.contains(name));
                let mut kernels: Vec<_> = kernels.map(str::to_owned).collect();
                kernels.sort();
                images.push(DeviceImage {
                    file: object.path.clone(),
                    isa: format!("{:#}", image.isa()),
                    kernels,
                    runs_on: try_devices(object, code, gpus, problems),
                });
            }
            // Another compiler's work, such as HIP kernels in the same program.
            Ok(_) => {}
            Err(error @ ImageError::NotLinked) => {
                problems.error("damaged-image", format!("{file}: {error}"), "link it");
            }
            Err(error) => problems.error("damaged-image", format!("{file}: {error}"), "rebuild it"),
        }
    }
    images
}

/// Loads the code on each GPU, since only ROCr knows all that has to match.
fn try_devices(
    object: &Object,
    code: &[u8],
    gpus: &[Arc<Gpu>],
    problems: &mut Problems,
) -> Vec<usize> {
    let load = |gpu| Module::load_code(gpu, Image::parse(code)?).map(drop);
    let verdicts: Vec<Result<(), Error>> = gpus.iter().map(load).collect();
    let suitable: Vec<_> = (0..gpus.len()).filter(|&it| verdicts[it].is_ok()).collect();
    let mut explained = Vec::new();
    for (gpu, verdict) in gpus.iter().zip(verdicts) {
        let model = &gpu.info().processor;
        let Err(error) = verdict else { continue };
        if explained.contains(&model) {
            continue;
        }
        explained.push(model);
        let facts = format!("{}: {}", object.path.display(), error.facts());
        let remedy = error.remedy().unwrap_or_else(|| "rebuild it".into());
        match suitable.first() {
            None => problems.error("image-mismatch", facts, remedy),
            Some(device) => problems.warning(
                "image-mismatch",
                facts,
                format!("use device {device}, as with ROCR_VISIBLE_DEVICES, or {remedy}"),
            ),
        }
    }
    suitable
}
