//! The sysfs files that describe the machine to ROCr.

use crate::config::Config;
use crate::gpu::Gpu;
use crate::os;

/// The directory that holds the topology.
pub const ROOT: &str = "/sys/devices/virtual/kfd/kfd/topology/";

const CAPABILITY_64_BIT_DOORBELLS: u64 = 2 << 12;
const CAPABILITY_SRAM_ECC: u64 = 1 << 26;
const CAPABILITY_SVM: u64 = 1 << 27;
const CAPABILITY_QUEUE_EXCEPTIONS: u64 = 1 << 29;

const HEAP_SYSTEM: u64 = 0;
const HEAP_PUBLIC_VRAM: u64 = 1;
/// VRAM behind a small BAR, which the host cannot map.
const HEAP_PRIVATE_VRAM: u64 = 2;

const SDMA_ENGINES: u64 = 2;
const QUEUES_PER_SDMA_ENGINE: u64 = 8;
/// How many copy queues a GPU has room for.
pub const SDMA_QUEUES: usize = os::to_usize(SDMA_ENGINES * QUEUES_PER_SDMA_ENGINE);

/// The size in KiB of each level. ROCr 5 asserts that there is a cache.
const CACHES: [u64; 2] = [16, 4096];

/// The number of nodes: the CPU, the GPUs, and then any second CPU.
pub fn node_count(config: &Config) -> usize {
    config.models.len() + 1 + usize::from(config.two_sockets)
}

fn is_cpu(config: &Config, node: usize) -> bool {
    node == 0 || config.two_sockets && node == config.models.len() + 1
}

/// The CPU node that the GPU at `node` is attached to.
fn socket_of(config: &Config, node: usize) -> usize {
    match config.two_sockets && node % 2 == 1 {
        true => config.models.len() + 1,
        false => 0,
    }
}

/// The text of the file at `path`, which is relative to [`ROOT`].
pub fn file(config: &Config, path: &str) -> Option<String> {
    let parts: Vec<_> = path.split('/').collect();
    match parts[..] {
        ["generation_id"] => Some("1\n".into()),
        ["system_properties"] => Some(lines(&[
            ("platform_oem", 0),
            ("platform_id", 0),
            ("platform_rev", 0),
        ])),
        ["nodes", node, ref rest @ ..] => {
            let node: usize = node.parse().ok()?;
            if is_cpu(config, node) {
                return cpu_file(config, node, rest);
            }
            gpu_file(config, config.gpus().find(|gpu| gpu.node() == node)?, rest)
        }
        _ => None,
    }
}

fn cpu_file(config: &Config, node: usize, path: &[&str]) -> Option<String> {
    let (processors, memory) = os::machine_size();
    // ROCr takes a link to a GPU to mean that the host can map its VRAM.
    let mut linked = config.gpus().filter(|_| config.large_bar);
    match path {
        ["gpu_id"] => Some("0\n".into()),
        ["properties"] => Some(lines(&[
            ("cpu_cores_count", processors),
            ("simd_count", 0),
            ("mem_banks_count", 1),
            ("caches_count", 0),
            ("io_links_count", linked.count() as u64),
            ("p2p_links_count", 0),
            ("cpu_core_id_base", 0),
            ("max_engine_clk_ccompute", 2000),
        ])),
        ["mem_banks", "0", "properties"] => Some(memory_bank(HEAP_SYSTEM, memory)),
        ["io_links", index, "properties"] => {
            Some(link(config, node, linked.nth(index.parse().ok()?)?.node()))
        }
        _ => None,
    }
}

fn gpu_file(config: &Config, gpu: Gpu, path: &[&str]) -> Option<String> {
    match path {
        ["gpu_id"] => Some(format!("{}\n", gpu.id())),
        ["properties"] => Some(gpu_properties(config, gpu)),
        ["mem_banks", "0", "properties"] => {
            let heap = if config.large_bar {
                HEAP_PUBLIC_VRAM
            } else {
                HEAP_PRIVATE_VRAM
            };
            Some(memory_bank(heap, config.vram(gpu)))
        }
        ["caches", index, "properties"] => {
            let index: u8 = index.parse().ok()?;
            Some(lines(&[
                ("processor_id_low", first_simd(gpu)),
                ("level", u64::from(index) + 1),
                ("size", *CACHES.get(usize::from(index))?),
                ("cache_line_size", 64),
                ("type", 9),
            ]))
        }
        ["io_links", index, "properties"] => {
            let node = linked_nodes(config, gpu).nth(index.parse().ok()?)?;
            Some(link(config, gpu.node(), node))
        }
        _ => None,
    }
}

fn gpu_properties(config: &Config, gpu: Gpu) -> String {
    let model = config.model(gpu);
    let simds = u64::from(model.simds_per_compute_unit());
    let mut capability = CAPABILITY_64_BIT_DOORBELLS | CAPABILITY_SVM | CAPABILITY_QUEUE_EXCEPTIONS;
    if model.has(|it| it.sram_ecc) {
        capability |= CAPABILITY_SRAM_ECC;
    }
    let compute_units = u64::from(config.compute_units);
    let node = gpu.node() as u64;
    lines(&[
        ("cpu_cores_count", 0),
        ("simd_count", compute_units * simds),
        ("mem_banks_count", 1),
        ("caches_count", CACHES.len() as u64),
        ("io_links_count", linked_nodes(config, gpu).count() as u64),
        ("p2p_links_count", 0),
        ("cpu_core_id_base", 0),
        ("simd_id_base", first_simd(gpu)),
        ("max_waves_per_simd", model.wave_slots_per_simd().into()),
        ("lds_size_in_kb", 64),
        ("gds_size_in_kb", 0),
        ("num_gws", 0),
        ("wave_front_size", if model.is_rdna() { 32 } else { 64 }),
        // One shader engine, so that any number of compute units divides evenly.
        ("array_count", 1),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", compute_units),
        ("simd_per_cu", simds),
        ("max_slots_scratch_cu", 32),
        ("gfx_target_version", model.target_version().into()),
        ("vendor_id", 0x1002),
        // A PCI id that ROCr knew would override the target version.
        ("device_id", 0xfffe),
        ("location_id", node << 8),
        ("domain", 0),
        ("drm_render_minor", gpu.render_minor().into()),
        ("hive_id", 0),
        ("num_sdma_engines", SDMA_ENGINES),
        ("num_sdma_xgmi_engines", 0),
        ("num_sdma_queues_per_engine", QUEUES_PER_SDMA_ENGINE),
        ("num_cp_queues", 24),
        ("max_engine_clk_fcompute", 1500),
        ("local_mem_size", 0),
        // From 177 on, CDNA 3's firmware gives scratch back while a queue runs. Ours does not.
        (
            "fw_version",
            if model.has(|it| it.cdna3) { 176 } else { 1000 },
        ),
        ("capability", capability),
        ("debug_prop", 0),
        ("sdma_fw_version", 1000),
        ("unique_id", node),
        ("num_xcc", 1),
        ("max_engine_clk_ccompute", 2000),
    ])
}

/// The nodes whose memory `gpu` can reach.
fn linked_nodes(config: &Config, gpu: Gpu) -> impl Iterator<Item = usize> {
    (0..node_count(config))
        .filter(move |&node| is_cpu(config, node) || config.peer_access && node != gpu.node())
}

fn link(config: &Config, from: usize, to: usize) -> String {
    const ENABLED: u64 = 1;
    const NO_ATOMICS: u64 = 4 | 8;
    let (cpu, gpu) = if is_cpu(config, from) {
        (from, to)
    } else {
        (to, from)
    };
    let weight = if socket_of(config, gpu) == cpu {
        20
    } else {
        40
    };
    let flags = match config.no_pcie_atomics {
        true => ENABLED | NO_ATOMICS,
        false => ENABLED,
    };
    lines(&[
        ("type", 2), // PCI Express
        ("node_from", from as u64),
        ("node_to", to as u64),
        ("weight", weight),
        ("flags", flags),
    ])
}

fn first_simd(gpu: Gpu) -> u64 {
    0x8000_0000 + u64::from(gpu.ordinal()) * 0x1000
}

fn memory_bank(heap_type: u64, size: u64) -> String {
    lines(&[
        ("heap_type", heap_type),
        ("size_in_bytes", size),
        ("flags", 0),
        ("width", 64),
        ("mem_clk_max", 1000),
    ])
}

fn lines(properties: &[(&str, u64)]) -> String {
    let line = |(name, value): &(&str, u64)| format!("{name} {value}\n");
    properties.iter().map(line).collect()
}
