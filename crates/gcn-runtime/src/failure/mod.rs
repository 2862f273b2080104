//! Explains failures of device code.

mod remedies;
mod whereabouts;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hsa::{FaultCause, MemoryFault, QueueError};

use crate::address::host_size;
use crate::launch::Dispatched;
use crate::transfer::is_being_copied;
use crate::{Bytes, DeviceAddress, Ending, Error, Gpu, LINE_HINT, Launch, thread};
use remedies::Symptom;

/// Is told, on a thread of its own, that a GPU has stopped. Whatever waits for that GPU will wait
/// for ever, so the handler should end the process.
pub type FailureHandler = fn(Failure) -> !;

/// What went wrong, in which kernels, and what may help.
#[derive(Clone, Debug)]
pub struct Failure {
    device: usize,
    cause: String,
    is_ending: bool,
    page: Option<DeviceAddress>,
    headline: String,
    details: Vec<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline)?;
        self.details
            .iter()
            .try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl Failure {
    /// The ordinal of the GPU.
    pub fn device(&self) -> usize {
        self.device
    }

    /// What happened, without where: "called abort", say.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// Whether a kernel ended so of its own accord, whatever came of that.
    pub fn is_ending(&self) -> bool {
        self.is_ending
    }

    /// That of a memory fault.
    pub fn page(&self) -> Option<DeviceAddress> {
        self.page
    }

    pub fn add_details(&mut self, lines: Vec<String>) {
        self.details.extend(lines);
    }

    /// Describes an ending that only a bug or `abort` leads to.
    pub fn of_ending(launch: &Launch, ending: Ending) -> Self {
        let what = match ending {
            Ending::Signal(6) => "called abort".to_owned(),
            Ending::Signal(signal) => format!("raised signal {signal}"),
            Ending::Exit(status) => format!("called exit({status})"),
            Ending::Returned(value) => format!("overwrote its exit status with {value:#x}"),
            Ending::Normal => "ended without a status".to_owned(),
        };
        let device = launch.kernel.gpu().info().ordinal;
        Self {
            device,
            headline: format!("{} {what} on device {device}", name(launch)),
            cause: what,
            is_ending: true,
            page: None,
            details: notes(&[launch], Symptom::Ending),
        }
    }
}

pub(crate) enum Event {
    Memory(MemoryFault),
    Queue(QueueError),
}

/// Hands the first event to the GPU's handler. This is called on ROCr's event thread, which must
/// stay free: other libraries' handlers run on it, and exit handlers may wait for it.
pub(crate) fn report(gpu: &Arc<Gpu>, event: Event) {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    if REPORTED.swap(true, Ordering::Relaxed) {
        return;
    }
    let mut started = gpu.dispatcher.started();
    // The kernels behind one that aborts run all the same, on data that it has left unfinished.
    let has_failed = |it: &Dispatched| it.is_complete() && matches!(it.ending(), Ending::Signal(_));
    let failure = if let Some(first) = started.iter().position(has_failed) {
        started.truncate(first + 1);
        Failure::of_ending(&started[first].launch, started[first].ending())
    } else {
        explain(gpu, &event, &started)
    };
    let handler = gpu.on_failure;
    let spare = failure.clone();
    let finish = move || {
        started.iter().for_each(Dispatched::salvage_output);
        handler(failure)
    };
    if thread::spawn(c"gcn-failure", finish).is_err() {
        handler(spare);
    }
}

fn explain(gpu: &Gpu, event: &Event, started: &[Dispatched]) -> Failure {
    let (ended, running): (Vec<_>, Vec<_>) = started.iter().partition(|it| it.is_complete());
    let launches = &Vec::from_iter(running.iter().map(|it| &it.launch))[..];
    let (mut details, mut faulting_page) = (Vec::new(), None);
    let what = match event {
        Event::Memory(MemoryFault {
            cause: FaultCause::Hang,
            ..
        }) => {
            details.push("a GPU that drives a display may allow a kernel only some seconds; `dmesg` says more".to_owned());
            "the GPU hung and was reset".to_owned()
        }
        Event::Memory(fault) => {
            let page = DeviceAddress(host_size(fault.page));
            faulting_page = Some(page);
            details.push(match fault.cause {
                // Only the ends of a large copy's host side are checked beforehand.
                FaultCause::NotMapped | FaultCause::ReadOnly if is_being_copied(page.0) => {
                    Error::BadHostAddress { address: page.0 }.to_string()
                }
                FaultCause::NotMapped | FaultCause::Hang => {
                    whereabouts::describe(gpu, page, launches)
                }
                FaultCause::ReadOnly => "the page is read-only".to_owned(),
                FaultCause::HostOnly => "the page is open only to the host".to_owned(),
                FaultCause::NotExecutable => whereabouts::describe_jump(page),
                FaultCause::Ecc => {
                    "the GPU reports an ECC error: its memory may be faulty".to_owned()
                }
            });
            format!(
                "memory fault {} page {page}",
                if fault.imprecise { "near" } else { "at" }
            )
        }
        Event::Queue(error) => {
            details.extend(queue_remedy(gpu, error, launches));
            error.to_string()
        }
    };
    let place = match (launches, gpu.dispatcher.last_finished()) {
        ([], None) => "while no kernel of ours was running".to_owned(),
        ([], Some((kernel, geometry))) => {
            format!("while no kernel of ours was running; the last was {kernel} ({geometry})")
        }
        ([launch], _) => format!("in {}", name(launch)),
        _ => {
            details.splice(0..0, launches.iter().map(|launch| name(launch)));
            format!("in one of these {} kernels:", launches.len())
        }
    };
    let suspects = running.iter().chain(&ended).map(|it| &it.launch);
    let symptom = match event {
        Event::Memory(fault) if fault.cause == FaultCause::Hang => Symptom::Hang,
        _ => Symptom::Fault,
    };
    details.extend(notes(&Vec::from_iter(suspects), symptom));
    let device = gpu.info().ordinal;
    Failure {
        device,
        headline: format!("{what} on device {device}, {place}"),
        cause: what,
        is_ending: false,
        page: faulting_page,
        details,
    }
}

fn queue_remedy(gpu: &Gpu, error: &QueueError, launches: &[&Launch]) -> Option<String> {
    Some(match error {
        QueueError::NoScratch => {
            let usage = gpu.memory_usage();
            let sizes = launches.iter().map(|launch| launch.preferred_stacks().size);
            format!(
                "each thread needs {}, and this process has {} of {} in use; lower \
                 GCN_STACK_SIZE, GCN_HEAP_SIZE or GCN_MEMORY_CACHE",
                Bytes(sizes.max().unwrap_or(0)),
                Bytes(usage.live + usage.cached),
                Bytes(usage.total),
            )
        }
        QueueError::TooMuchLds => "lower GOMP_GCN_LOWLAT_POOL or -mgang-private-size".into(),
        QueueError::TooManyRegisters => "ask for fewer threads or workers".into(),
        _ => return None,
    })
}

fn name(launch: &Launch) -> String {
    format!("kernel {} ({})", launch.kernel.name(), launch.geometry)
}

fn notes(launches: &[&Launch], symptom: Symptom) -> Vec<String> {
    let mut notes = remedies::resource_notes(launches, symptom);
    let lacks_line = launches.iter().any(|it| it.kernel.name().lacks_line());
    notes.extend(lacks_line.then(|| LINE_HINT.to_owned()));
    notes
}
