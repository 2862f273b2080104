//! A device's internal control variables.
//!
//! libgomp 13 to 16 would manage these if we reported their address, but then a second image hangs
//! it, and reloading one uses freed memory. So we report none, and do the work here.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use gcn_runtime::Module;

use super::Device;
use crate::error::Result;
use crate::libgomp::{Libgomp, Version};
use crate::settings;

/// From GCC 13 on. It holds the fields of [`Icvs`], in that order.
const STRUCT: &str = "__gomp_additional_icvs";
/// GCC 12's has only the first.
const NUMBER_ONLY: &str = "__gomp_device_num";

#[derive(Default)]
pub struct Icvs {
    device_number: AtomicI32,
    default_device: AtomicI32,
    teams: AtomicI32,
    teams_thread_limit: AtomicI32,
}

impl Icvs {
    pub fn read_environment(&self, libgomp: &Libgomp, number: usize) {
        self.device_number
            .store(number.try_into().unwrap_or(0), Relaxed);
        if libgomp.version() >= Version::Gcc13 {
            let read = |name, least| settings::device_icv(name, number, least).unwrap_or(0);
            self.default_device
                .store(read("OMP_DEFAULT_DEVICE", 0), Relaxed);
            self.teams.store(read("OMP_NUM_TEAMS", 1), Relaxed);
            self.teams_thread_limit
                .store(read("OMP_TEAMS_THREAD_LIMIT", 1), Relaxed);
        }
    }

    fn team_limits(&self) -> [i32; 2] {
        [&self.teams, &self.teams_thread_limit].map(|icv| icv.load(Relaxed))
    }

    /// An image has the variables only if it uses them.
    pub fn write_to(&self, module: &Module) -> Result<()> {
        let fields = [
            &self.device_number,
            &self.default_device,
            &self.teams,
            &self.teams_thread_limit,
        ];
        let fields = fields.map(|icv| icv.load(Relaxed).to_le_bytes());
        for (name, count) in [(STRUCT, 4), (NUMBER_ONLY, 1)] {
            if let Some(address) = module.symbol_address(name) {
                module
                    .gpu()
                    .upload(address, fields[..count].as_flattened())?;
            }
        }
        Ok(())
    }
}

impl Device {
    /// The number of teams and the thread limit, or zero where they are not set.
    pub fn team_limits(&self) -> [i32; 2] {
        self.icvs.team_limits()
    }

    /// Takes over what a kernel of `module` has set, for later launches of any image.
    pub fn read_back_icvs(&self, module: &Module) -> Result<()> {
        let Some(address) = module.symbol_address(STRUCT) else {
            return Ok(());
        };
        let mut fields = [[0; 4]; 4];
        self.gpu().download(fields.as_flattened_mut(), address)?;
        let [_, _, teams, limit] = fields.map(i32::from_le_bytes);
        if [teams, limit] == self.icvs.team_limits() {
            return Ok(());
        }
        self.icvs.teams.store(teams, Relaxed);
        self.icvs.teams_thread_limit.store(limit, Relaxed);
        let images = self.images();
        let mut others = images
            .iter()
            .filter(|image| !std::ptr::eq(&*image.module, module));
        others.try_for_each(|image| self.icvs.write_to(&image.module))
    }
}
