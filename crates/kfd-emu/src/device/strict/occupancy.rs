//! How much of each GPU its resident waves take.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use gcn_interp::Dispatch;

use crate::device::kernel::waves_per_simd;
use crate::gpu::{Gpu, MAX_GPUS, Model};

/// A compute unit, in parts that divide evenly among any number of waves that it can hold.
const WHOLE_UNIT: u64 = 4 * 720_720;

#[derive(Default)]
pub struct Occupancy([AtomicU64; MAX_GPUS]);

impl Occupancy {
    /// Counts a work-group as resident until the result is dropped.
    pub fn occupy(&'static self, gpu: Gpu, model: Model, dispatch: &Dispatch) -> Occupant {
        let (simds, slots) = (model.simds_per_compute_unit(), model.wave_slots_per_simd());
        let waves_per_unit = simds * waves_per_simd(dispatch).clamp(1, slots);
        let share = WHOLE_UNIT / u64::from(waves_per_unit) * u64::from(dispatch.waves_per_group());
        let total = &self.0[gpu.index()];
        total.fetch_add(share, SeqCst);
        Occupant { total, share }
    }

    /// Whether resident waves have all the slots or registers of a GPU.
    pub fn is_full(&self, gpu: Gpu, compute_units: u32) -> bool {
        self.0[gpu.index()].load(SeqCst) >= u64::from(compute_units) * WHOLE_UNIT
    }
}

/// A resident work-group's share of its GPU.
pub struct Occupant {
    total: &'static AtomicU64,
    share: u64,
}

impl Drop for Occupant {
    fn drop(&mut self) {
        self.total.fetch_sub(self.share, SeqCst);
    }
}
