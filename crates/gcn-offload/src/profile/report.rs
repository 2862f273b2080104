//! One rank's report. Its fields are those of the JSON file, which `docs/tuning.md` describes.

use std::collections::BTreeSet;
use std::ffi::OsString;

use gcn_profile::{Cost, Direction, Item, Kernel, Measurements};
use gcn_runtime::{Bytes, LINE_HINT};
use serde::Serialize;

use super::findings::{self, Finding};
use crate::machine::{self, EMULATED_TIMES};

#[derive(Serialize)]
pub struct Report {
    pub command: Vec<String>,
    pub rank: Option<u32>,
    pub emulated: bool,
    /// A process ended without finalising its device.
    pub partial: bool,
    /// All three lists begin with what costs most.
    pub kernels: Vec<KernelRow>,
    pub copies: Vec<CopyRow>,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    has_several_devices: bool,
}

#[derive(Serialize)]
pub struct KernelRow {
    #[serde(flatten)]
    pub kernel: Kernel,
    pub count: u64,
    pub seconds: f64,
    /// Of all kernels' time, from 0 to 1.
    pub share: f64,
}

#[derive(Serialize)]
pub struct CopyRow {
    #[serde(flatten)]
    pub item: Item,
    pub direction: Direction,
    #[serde(flatten)]
    pub cost: Cost,
    /// Of all copies' time.
    pub share: f64,
    pub unchanged: Cost,
}

fn share(seconds: f64, all: f64) -> f64 {
    seconds / all.max(f64::MIN_POSITIVE)
}

impl Report {
    pub fn new(command: &[OsString], rank: Option<u32>, measured: Measurements) -> Self {
        let findings = findings::find(&measured);
        let all: f64 = measured.kernels.0.values().map(|it| it.seconds).sum();
        let kernel_row = |(kernel, cost): (Kernel, Cost)| KernelRow {
            kernel,
            count: cost.count,
            seconds: cost.seconds,
            share: share(cost.seconds, all),
        };
        let mut kernels = Vec::from_iter(measured.kernels.0.into_iter().map(kernel_row));
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));

        let all: f64 = measured.copies.0.values().map(|it| it.all.seconds).sum();
        let rows = measured.copies.0.into_iter();
        let mut copies = Vec::from_iter(rows.map(|((item, direction), copies)| CopyRow {
            item,
            direction,
            cost: copies.all,
            share: share(copies.all.seconds, all),
            unchanged: copies.unchanged,
        }));
        copies.sort_by(|a, b| b.cost.seconds.total_cmp(&a.cost.seconds));
        let devices = (kernels.iter().map(|row| row.kernel.device))
            .chain(copies.iter().map(|row| row.item.device));
        Self {
            has_several_devices: BTreeSet::from_iter(devices).len() > 1,
            command: Vec::from_iter(command.iter().map(|it| it.to_string_lossy().into_owned())),
            rank,
            emulated: machine::is_emulated(),
            partial: measured.is_partial,
            kernels,
            copies,
            findings,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.kernels.is_empty() && self.copies.is_empty() && !self.partial
    }

    pub fn title(&self) -> String {
        let rank = self.rank.map(|rank| format!(" in rank {rank}"));
        let program = self.command[0].replace(char::is_control, "?");
        format!("profile of {program}{}", rank.unwrap_or_default())
    }

    /// What a reader must know of the figures.
    pub fn notes(&self) -> Vec<&'static str> {
        const PARTIAL: &str = "a process did not exit normally, so its last work may be missing";
        let constructs = self.copies.iter().flat_map(|row| &row.item.construct);
        let mut places = (constructs.map(|it| &it.place))
            .chain(self.kernels.iter().map(|row| &row.kernel.place));
        let notes = [
            (self.emulated, EMULATED_TIMES),
            (self.partial, PARTIAL),
            (places.any(Option::is_none), LINE_HINT),
        ];
        Vec::from_iter(notes.into_iter().filter(|it| it.0).map(|it| it.1))
    }

    /// What to put after a row's name, where that is needed to tell rows apart.
    pub fn on_device(&self, device: usize) -> String {
        match self.has_several_devices {
            true => format!(" (device {device})"),
            false => String::new(),
        }
    }
}

/// The variable, or else its place among the clauses and the mean size of a copy.
pub fn object_name(item: &Item, cost: Cost) -> Option<String> {
    let size = Bytes(cost.bytes / usize::try_from(cost.count.max(1)).unwrap_or(usize::MAX));
    let by_place = || Some(format!("clause {} ({size})", item.clause?));
    let pooled = || item.pooled.then(|| "the unnamed parts".to_owned());
    item.variable.clone().or_else(by_place).or_else(pooled)
}

impl KernelRow {
    pub fn cost(&self) -> Cost {
        Cost {
            count: self.count,
            bytes: 0,
            seconds: self.seconds,
        }
    }
}

impl CopyRow {
    pub fn object(&self) -> String {
        let kind = self.item.construct.as_ref().map(|it| it.kind.as_str());
        let is_raw = kind.is_none_or(|it| it.contains("memcpy") || it.contains("memset"));
        let unnamed = if is_raw { "-" } else { "(pointers)" };
        object_name(&self.item, self.cost).unwrap_or_else(|| unnamed.to_owned())
    }

    pub fn construct(&self) -> &str {
        (self.item.construct.as_ref()).map_or("unknown", |it| &it.name)
    }

    pub fn direction(&self) -> &'static str {
        match self.direction {
            Direction::ToDevice => "to device",
            Direction::ToHost => "to host",
            Direction::WithinDevice => "on device",
            Direction::BetweenDevices => "GPU to GPU",
            Direction::Fill => "memset",
        }
    }
}

pub fn total(costs: impl Iterator<Item = Cost>) -> Cost {
    costs.fold(Cost::default(), |mut sum, cost| {
        sum += cost;
        sum
    })
}

pub fn milliseconds(seconds: f64) -> String {
    format!("{:.3}", seconds * 1e3)
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
