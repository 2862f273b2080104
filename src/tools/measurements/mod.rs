//! Measures kernels, and copies by construct and object, for `gcn-offload profile`.

mod contents;
mod file;
mod packing;
mod watches;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gcn_profile::{Construct, Copies, Cost, Direction, Item, Kernel, Measurements, Place};
use gcn_runtime::SourceLine;
use parking_lot::Mutex;

use super::activity::{Activity, Route, untimed};
use super::subject::Subject;
use crate::device::Device;
use crate::mapping::{Action, Call, Object, Role, current};
use crate::observe::{self, Lifecycle, Mapping, Observer, Operation, Track, Watch};
use crate::settings;
use contents::{Contents, Effect, LEAST_SIZE, Sides};
use file::MeasurementsFile;
use packing::Packing;
use watches::{Copy, Timing, Work};

/// A program may map new addresses for ever. With this many, all are forgotten.
const MOST_MAPPED: usize = 1 << 16;
/// A deep copy has entries for each component of each element.
const LONGEST_LIST: usize = 256;

pub struct Measurer {
    device: &'static Device,
    file: Arc<MeasurementsFile>,
    contents: Contents,
    /// By the address of each call that is under way.
    packings: Mutex<BTreeMap<usize, Arc<Packing>>>,
    /// The address of a site, and that of host data that it has mapped.
    mapped: Mutex<BTreeSet<[usize; 2]>>,
}

fn place_of(line: Option<&SourceLine>) -> Option<Place> {
    line.map(|line| Place {
        file: line.path.clone(),
        line: line.number,
    })
}

fn construct_of(call: &Call) -> Construct {
    Construct {
        kind: call.name.to_owned(),
        name: call.to_string(),
        place: place_of(call.site.line()),
    }
}

/// `None` if it is pooled with others.
fn place_in_list(call: &Call, clause: Option<usize>) -> Option<usize> {
    let clause = clause.filter(|_| call.clauses.len() <= LONGEST_LIST);
    clause.map(|index| index + 1)
}

/// `effect` is `None` if the copy's bytes were not compared.
fn copies_of(all: Cost, effect: Option<Effect>) -> Copies {
    let mut copies = Copies {
        all,
        ..Copies::default()
    };
    match effect {
        Some(Effect::Repeated(last)) => {
            copies.unchanged = all;
            copies.earlier = Some(construct_of(&last.call));
            copies.were_results = last.is_result;
            copies.were_mapped = last.is_mapped();
        }
        Some(Effect::Restored(last)) => {
            let clause = place_in_list(&last.call, last.clause);
            copies.restored = [(construct_of(&last.call), clause)].into();
        }
        Some(Effect::New) | None => {}
    }
    copies
}

impl Measurer {
    pub fn if_wanted(device: &'static Device) -> Option<Self> {
        let directory = settings::get().profile_directory.as_ref()?;
        Some(Self {
            device,
            file: MeasurementsFile::new(directory, device.ordinal()),
            contents: Contents::default(),
            packings: Mutex::default(),
            mapped: Mutex::default(),
        })
    }

    fn update(&self, change: impl FnOnce(&mut Measurements)) {
        self.file.update(change);
    }

    fn item(&self, call: Option<&Call>, subject: Option<Subject>) -> Item {
        let (clause, variable) = subject.map(|it| (it.clause, it.name)).unwrap_or_default();
        let role = call.zip(clause).map(|(call, it)| call.clauses[it].role);
        let place = call.and_then(|call| place_in_list(call, clause));
        Item {
            device: self.device.number(),
            construct: call.map(construct_of),
            clause: place,
            variable,
            firstprivate: role == Some(Role::Private),
            pooled: clause.is_some() && place.is_none(),
        }
    }

    fn packing_of(&self, call: &Arc<Call>) -> Option<Arc<Packing>> {
        self.packings.lock().get(&call.key()).cloned()
    }

    /// `None` for an object that gets no such finding.
    fn is_mapped_again(&self, object: &Object) -> Option<bool> {
        let (clause, mut mapped) = (object.clause(), self.mapped.lock());
        if mapped.len() == MOST_MAPPED {
            mapped.clear();
        }
        let site = Arc::as_ptr(&object.call.site).addr();
        let counts = matches!(clause.role, Role::Data { .. })
            && object.call.action != Action::gcn_ext_associate
            && clause.size >= LEAST_SIZE;
        counts.then(|| !mapped.insert([site, clause.host]))
    }

    fn transfer(&self, operation: &Operation<'_>, route: Route, size: usize) -> Work {
        let call = current::call();
        let subject = Subject::of(self.device, call.as_deref(), operation);
        let is_raw = call.iter().all(|it| it.action == Action::gcn_ext_raw);
        let is_users = is_raw || subject.iter().any(|it| it.clause.is_some());
        let sides = match *operation {
            Operation::Copy {
                to,
                from,
                rectangle: None,
                ..
            } => observe::Place::host_and_device([to, from]),
            _ => None,
        };
        if let (Route::FromHost, false, Some((_, to))) = (route, is_users, sides)
            && let Some(packing) = call.as_ref().and_then(|call| self.packing_of(call))
        {
            let number = packing.begin_upload(to.0..to.0 + size);
            return Work::PackedUpload(packing, number);
        }
        let sides = sides.filter(|_| is_users && size >= LEAST_SIZE);
        let sides = sides.map(|(host, device)| Sides { device, host, size });
        Work::Copy(Copy {
            item: self.item(call.as_deref(), subject),
            direction: match route {
                Route::FromHost => Direction::ToDevice,
                Route::ToHost => Direction::ToHost,
                Route::Within => Direction::WithinDevice,
                Route::ToDevice(_) | Route::FromDevice(_) => Direction::BetweenDevices,
                Route::Fill => Direction::Fill,
            },
            size,
            compared: sides.zip(call),
        })
    }

    fn work_of(&self, operation: &Operation<'_>) -> Option<(Work, Track)> {
        let gpu = self.device.gpu();
        match *operation {
            Operation::Allocate { size } => {
                let packing = self.packing_of(&current::call()?)?;
                return Some((Work::Allocation(packing, size), Track::Caller));
            }
            Operation::Free { address } => {
                let block = address.0..address.0 + gpu.live_block_at(address)?.size;
                self.contents.before_free(gpu, block);
            }
            _ => {}
        }
        let (activity, track) = Activity::of(self.device, operation)?;
        if track != Track::Caller {
            self.update(|all| all.has_queued_work = true);
        }
        let work = match activity {
            Activity::Kernel(name, _) => Work::Kernel(Kernel {
                device: self.device.number(),
                name: name.label().to_owned(),
                symbol: name.symbol().to_owned(),
                place: place_of(name.line()),
            }),
            Activity::Transfer(route, size) => self.transfer(operation, route, size),
        };
        Some((work, track))
    }
}

impl Observer for Measurer {
    fn notice(&self, event: Lifecycle<'_>) {
        match event {
            Lifecycle::Initialized => self.file.save_as(true),
            Lifecycle::Finalized | Lifecycle::Failed(_) => {
                let unfinished = std::mem::take(&mut *self.packings.lock());
                drop(unfinished);
                self.file.save_as(false);
            }
            Lifecycle::Unloaded(_) => self.contents.forget(),
            Lifecycle::Loaded(_) => {}
        }
    }

    fn follow(&'static self, event: Mapping<'_>) {
        match event {
            Mapping::Began(call) => {
                let packing = Arc::new(Packing::new(self, Arc::clone(call)));
                (self.packings.lock()).insert(call.key(), packing);
            }
            Mapping::Mapped(object) => {
                if let Some(packing) = self.packing_of(&object.call) {
                    untimed(|| packing.add_object(object, self.is_mapped_again(object)));
                }
            }
            Mapping::Released(object, _) => self.contents.release(Sides::of(object)),
            Mapping::Ended(call) => {
                let packing = self.packings.lock().remove(&call.key());
                drop(packing);
            }
        }
    }

    fn begin(&'static self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let (work, track) = untimed(|| self.work_of(operation))?;
        Some(Box::new(Timing::new(self, work, track)))
    }
}
