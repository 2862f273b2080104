//! Finding this machine's AMD GPUs, from the kernel's topology files.

use std::fs::{self, OpenOptions};
use std::{env, io};

const EPERM: i32 = 1;
const DRIVER: &str = "/dev/kfd";
const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// The ISA of the GPU that is a program's device 0, such as `gfx906`.
pub fn default_architecture() -> Option<String> {
    let nodes = (0..).map(|node| fs::read_to_string(format!("{NODES}/{node}/properties")));
    let visible = env::var("ROCR_VISIBLE_DEVICES").unwrap_or_default();
    first_visible(&architectures(nodes), &visible).cloned()
}

/// A list that does not start with a GPU's number, as one of UUIDs, counts as none.
fn first_visible<'a>(gpus: &'a [String], list: &str) -> Option<&'a String> {
    let number = list.split(',').next()?.trim().parse::<usize>().ok();
    number.and_then(|number| gpus.get(number)).or(gpus.first())
}

/// The ISA of each GPU, in the driver's order.
fn architectures(nodes: impl Iterator<Item = io::Result<String>>) -> Vec<String> {
    let mut found = Vec::new();
    for node in nodes {
        match node {
            Ok(properties) => found.extend(architecture(&properties)),
            // The driver hides the GPUs that a batch job has not asked for. Later ones may be ours.
            Err(error) if error.raw_os_error() == Some(EPERM) => {}
            Err(_) => break,
        }
    }
    found
}

/// Why we may not use those GPUs, if that is so.
pub fn obstacle() -> Option<String> {
    let error = OpenOptions::new().read(true).write(true).open(DRIVER).err();
    error.map(|error| format!("{DRIVER} cannot be opened: {error}"))
}

/// The driver packs major, minor and stepping as decimal digits, and gives 0 for a CPU.
fn architecture(properties: &str) -> Option<String> {
    let mut lines = properties.lines();
    let version = lines.find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version: u32 = version.parse().ok().filter(|&version| version != 0)?;
    let (major, minor, stepping) = (version / 10_000, version / 100 % 100, version % 100);
    Some(format!("gfx{major}{minor:x}{stepping:x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_gpu_does_not_hide_the_next() {
        let node = |version| Ok(format!("gfx_target_version {version}\n"));
        let hidden = Err(io::Error::from_raw_os_error(EPERM));
        let end = Err(io::ErrorKind::NotFound.into());
        let nodes = [node(0), hidden, node(90010), end, node(90006)];
        assert_eq!(architectures(nodes.into_iter()), ["gfx90a"]);
    }

    #[test]
    fn rocr_visible_devices_chooses_the_default() {
        let gpus = ["gfx1036", "gfx90a"].map(String::from);
        for (list, first) in [("", 0), ("1,0", 1), ("GPU-1f2e", 0)] {
            assert_eq!(first_visible(&gpus, list), Some(&gpus[first]), "{list}");
        }
    }

    #[test]
    fn target_versions_become_isa_names() {
        let name = |version| architecture(&format!("simd_count 4\ngfx_target_version {version}\n"));
        assert_eq!(name(90006).as_deref(), Some("gfx906"));
        assert_eq!(name(90010).as_deref(), Some("gfx90a"));
        assert_eq!(name(100_300).as_deref(), Some("gfx1030"));
        assert_eq!(name(0), None);
    }
}
