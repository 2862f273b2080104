//! All that listens to the user's operations.

mod acc_profiling;
mod activity;
pub mod checker;
mod debug_log;
pub mod mappings;
mod measurements;
mod notify;
pub mod ompt;
mod profile;
mod record;
mod subject;
mod timeline;

use crate::device::Device;
use crate::error::Result;
use crate::observe::Observer;
use crate::{mapping, settings};

/// Does what must not wait until libgomp holds a device lock. To be called when GPUs are found.
pub fn prepare() {
    ompt::Tool::find();
    if checker::find() || settings::get().notify || settings::get().profile_directory.is_some() {
        mapping::follow_all();
    }
}

/// Makes the observers of a device that is being initialised for the first time.
pub fn observers(device: &'static Device) -> Result<Vec<Box<dyn Observer>>> {
    // The first has told the others of a launch's objects before they hear of the launch.
    let mut observers = vec![
        boxed(mappings::Mappings::new(device)),
        boxed(acc_profiling::AccProfiling),
    ];
    observers.extend(debug_log::DebugLog::if_wanted(device).map(boxed));
    observers.extend(ompt::Ompt::if_wanted(device).map(boxed));
    observers.extend(checker::Checker::if_wanted(device).map(boxed));
    let untimed = observers.len();
    observers.extend(profile::Profile::if_wanted(device).map(boxed));
    observers.extend(measurements::Measurer::if_wanted(device).map(boxed));
    observers.extend(notify::Notify::if_wanted(device).map(boxed));
    observers.extend(timeline::Timeline::if_wanted(device).map(boxed));
    if observers.len() > untimed {
        device.gpu().record_times()?;
    }
    observers.extend(record::Recorder::if_wanted(device).map(boxed));
    Ok(observers)
}

fn boxed(observer: impl Observer) -> Box<dyn Observer> {
    Box::new(observer)
}
