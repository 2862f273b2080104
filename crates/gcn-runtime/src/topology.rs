//! The GPUs as the kernel's driver lists them, whatever ROCr has been told to call them.

use std::fs;

use hsa::PciAddress;

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

/// A GPU in the driver's topology.
pub struct Node {
    properties: String,
}

/// Nothing if there is no driver, as under WSL2.
pub fn gpus() -> Vec<Node> {
    let mut gpus = Vec::new();
    for node in 0.. {
        match fs::read_to_string(format!("{NODES}/{node}/properties")) {
            Ok(properties) => gpus.push(Node { properties }),
            // The driver hides the GPUs that this control group may not use.
            Err(error) if error.raw_os_error() == Some(libc::EPERM) => {}
            Err(_) => break,
        }
    }
    gpus.retain(|node| node.render_minor() != 0);
    gpus
}

/// The NUMA node of a device on the bus. A virtual machine, or one with one node, may name none.
pub fn numa_node(address: PciAddress) -> Option<u16> {
    let text = fs::read_to_string(format!("/sys/bus/pci/devices/{address}/numa_node")).ok()?;
    text.trim_end().parse().ok()
}

impl Node {
    fn number(&self, name: &str) -> Option<u32> {
        let mut fields = self.properties.lines().filter_map(|it| it.split_once(' '));
        fields.find(|field| field.0 == name)?.1.parse().ok()
    }

    fn render_minor(&self) -> u32 {
        self.number("drm_render_minor").unwrap_or(0)
    }

    pub fn device_file(&self) -> String {
        format!("/dev/dri/renderD{}", self.render_minor())
    }

    pub fn is_at(&self, address: PciAddress) -> bool {
        let location = self.number("location_id");
        location
            .is_some_and(|it| PciAddress::new(self.number("domain").unwrap_or(0), it) == address)
    }

    /// Such as `gfx1102`. The driver packs major, minor and stepping as decimal digits.
    pub fn processor(&self) -> Option<String> {
        let version = self.number("gfx_target_version").filter(|&it| it != 0)?;
        let (major, minor, stepping) = (version / 10_000, version / 100 % 100, version % 100);
        Some(format!("gfx{major}{minor:x}{stepping:x}"))
    }
}
