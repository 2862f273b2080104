//! The kernel's side: `/dev/kfd`, the render nodes and the GPUs that the driver lists.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use gcn_runtime::topology::{self, Node};

use super::problems::{Problems, Severity};

const KFD: &str = "/dev/kfd";

/// Whether the driver is missing altogether. Under WSL2, ROCr has GPUs all the same.
pub fn is_absent() -> bool {
    open(KFD).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// How many GPUs this process may use as far as the kernel is concerned. If that is none, there is
/// a problem that says why.
pub fn count_gpus(problems: &mut Problems) -> usize {
    let nodes = Vec::from_iter(topology::gpus().iter().map(Node::device_file));
    match open(KFD) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::NotFound && nodes.is_empty() => {
            report_no_gpu(&format!("{KFD} does not exist"), problems);
            return 0;
        }
        Err(error) => {
            report_closed(KFD, &error, Severity::Error, problems);
            return 0;
        }
    }
    if nodes.is_empty() {
        report_no_gpu("the driver lists no GPU", problems);
    }
    let closed = nodes
        .iter()
        .filter_map(|node| Some((node, open(node).err()?)));
    let closed: Vec<_> = closed.collect();
    let usable = nodes.len() - closed.len();
    for (node, error) in closed {
        // A batch system closes the GPUs that a job has not asked for.
        let severity = match usable {
            0 => Severity::Error,
            _ => Severity::Warning,
        };
        report_closed(node, &error, severity, problems);
    }
    usable
}

fn open(device: &str) -> io::Result<()> {
    let opened = OpenOptions::new().read(true).write(true).open(device);
    opened.map(drop)
}

fn report_no_gpu(symptom: &str, problems: &mut Problems) {
    if has_amd_gpu_on_bus() {
        problems.error(
            "no-driver",
            format!("this machine has an AMD GPU, but {symptom}"),
            "load the driver with `sudo modprobe amdgpu`, and see what `dmesg` says of amdgpu \
             and kfd; on Debian it needs firmware-amd-graphics",
        );
    } else {
        problems.error(
            "no-gpu",
            format!("this machine has no AMD GPU ({symptom})"),
            "use an emulated one: `gcn-emu -- gcn-offload run -- PROGRAM`",
        );
    }
}

fn report_closed(device: &str, error: &io::Error, severity: Severity, problems: &mut Problems) {
    let fix = match error.raw_os_error() {
        Some(libc::EACCES) => match group_with_access(device) {
            Some(group) => {
                format!("join its group with `sudo usermod -aG {group} $USER`, and log in again")
            }
            None => format!(
                "have it opened to a group that you are in: `sudo chgrp render {device}` and \
                 `sudo chmod g+rw {device}`"
            ),
        },
        Some(libc::ENOENT | libc::EPERM) => "ask the batch system for a GPU, or start the \
             container with `--device /dev/kfd --device /dev/dri`"
            .to_owned(),
        _ => "see what `dmesg` says of amdgpu and kfd".to_owned(),
    };
    let message = format!("cannot open {device}: {error}");
    problems.add(severity, "no-access", message, fix);
}

/// The group, other than root's, whose members may use `device`.
fn group_with_access(device: &str) -> Option<String> {
    let file = fs::metadata(device).ok();
    let file = file.filter(|file| file.gid() != 0 && file.mode() & 0o060 == 0o060)?;
    let id = file.gid().to_string();
    let entry = Command::new("getent").args(["group", &id]).output().ok();
    let name = entry.and_then(|entry| {
        let entry = String::from_utf8_lossy(&entry.stdout);
        Some(entry.split_once(':')?.0.to_owned())
    });
    Some(name.unwrap_or(id))
}

fn has_amd_gpu_on_bus() -> bool {
    const AMD_GRAPHICS: &str = "0x1002";
    const DISPLAY_CONTROLLER: &str = "0x03";
    const ACCELERATOR: &str = "0x12";
    let devices = fs::read_dir("/sys/bus/pci/devices").into_iter().flatten();
    devices.flatten().any(|device| {
        let starts = |attribute, prefix| {
            let value = fs::read_to_string(device.path().join(attribute));
            value.is_ok_and(|value| value.starts_with(prefix))
        };
        starts("vendor", AMD_GRAPHICS)
            && (starts("class", DISPLAY_CONTROLLER) || starts("class", ACCELERATOR))
    })
}
