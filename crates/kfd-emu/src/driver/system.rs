//! Requests about the driver and the machine as a whole.

use std::sync::atomic::Ordering::SeqCst;

use super::{Driver, abi};
use crate::device::clock_at;
use crate::gpu::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::os::{self, Errno};

const APERTURE_SIZE: u64 = 1 << 32;

impl Driver {
    pub(super) fn get_version(version: &mut abi::Version) -> Result<(), Errno> {
        (version.major, version.minor) = (1, 17);
        Ok(())
    }

    pub(super) fn get_clock_counters(clocks: &mut abi::ClockCounters) -> Result<(), Errno> {
        let now = os::now();
        clocks.gpu_clock_counter = clock_at(now);
        clocks.cpu_clock_counter = now;
        clocks.system_clock_counter = now;
        clocks.system_clock_freq = 1_000_000_000;
        Ok(())
    }

    /// With no room for any, this only counts the GPUs.
    pub(super) fn get_apertures(
        &self,
        query: &mut abi::GetApertures,
        apertures: &mut [abi::Apertures],
    ) -> Result<(), Errno> {
        let config = self.device.config;
        for (gpu, entry) in config.gpus().zip(&mut *apertures) {
            *entry = abi::Apertures {
                lds_base: LDS_APERTURE,
                lds_limit: LDS_APERTURE + APERTURE_SIZE - 1,
                scratch_base: SCRATCH_APERTURE,
                scratch_limit: SCRATCH_APERTURE + APERTURE_SIZE - 1,
                gpuvm_base: 0x1_0000,
                gpuvm_limit: (1 << 47) - 1,
                gpu_id: gpu.id(),
                pad: 0,
            };
        }
        let gpus = config.gpus().map(|_| 1).sum();
        if apertures.is_empty() || query.num_of_nodes > gpus {
            query.num_of_nodes = gpus;
        }
        Ok(())
    }

    /// HIP and OpenCL ask how images are laid out, whether or not they use any.
    pub(super) fn get_tile_config(&self, tiling: &mut abi::TileConfig) -> Result<(), Errno> {
        let model = self.device.config.model(self.gpu(tiling.gpu_id)?);
        // Tables of tiling modes went away with gfx9.
        (tiling.num_tile_configs, tiling.num_macro_tile_configs) = (0, 0);
        (tiling.num_banks, tiling.num_ranks) = (0, 0);
        // Numbers of pipes, banks and packers that ROCr's address library accepts.
        tiling.gb_addr_config = if model.is_rdna() { 0x444 } else { 0x2a11_4042 };
        Ok(())
    }

    pub(super) fn runtime_enable(&self, runtime: &mut abi::RuntimeEnable) -> Result<(), Errno> {
        let enable = runtime.mode_mask & 1 != 0;
        self.device.exceptions_enabled.store(enable, SeqCst);
        Ok(())
    }
}
