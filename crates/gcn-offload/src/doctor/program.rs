//! The device code in a program and its libraries, and the GPUs that can run it.

use std::path::PathBuf;
use std::sync::Arc;

use gcn_runtime::{Error, Gpu, Image, ImageError, Module, code_objects};
use serde::Serialize;

use super::problems::Problems;
use crate::loader::{Dependency, Object};
use crate::lossy;
use crate::program::{HOUSEKEEPING, REGISTERS_IMAGES, is_gccs};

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

pub fn examine(
    program: &Object,
    needed: &[Dependency],
    gpus: &[Arc<Gpu>],
    problems: &mut Problems,
) -> Program {
    let mut images = images_in(program, gpus, problems);
    for Dependency { name, path } in needed {
        match path.as_deref().map(Object::read) {
            Some(Ok(library)) if !library.imports(REGISTERS_IMAGES) => {}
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
            Ok(image) if is_gccs(object, &image) => {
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
                format!("use device {device}, which `gcn-offload run` chooses, or {remedy}"),
            ),
        }
    }
    suitable
}
