//! Shares out what libgomp does for a whole construct at once: its blocks, and the uploads into
//! which it packs its small objects, pointers and table. The objects are known only afterwards.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use gcn_profile::{Cost, Direction};
use parking_lot::Mutex;

use super::contents::{Effect, LEAST_SIZE, Sides};
use super::{Measurer, copies_of};
use crate::mapping::{Call, Object, Role};
use crate::tools::subject::Subject;

/// It adds to the measurements when the call and all its queued uploads have let go of it.
pub struct Packing {
    measurer: &'static Measurer,
    call: Arc<Call>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    uploads: Vec<Upload>,
    /// The numbers of those that hold more than a pointer, by their targets, which lie apart.
    packed: BTreeMap<usize, usize>,
    allocation: Duration,
    allocated: usize,
    /// Each with whether the construct has mapped its data before.
    mapped: Vec<(Arc<Object>, bool)>,
}

struct Upload {
    target: Range<usize>,
    /// `None` until it has ended.
    time: Option<Duration>,
    objects: Vec<(Arc<Object>, Option<Effect>)>,
}

fn share(time: Duration, bytes: usize, whole: usize) -> Cost {
    Cost {
        count: 1,
        bytes,
        seconds: time.as_secs_f64() * bytes as f64 / whole.max(1) as f64,
    }
}

impl Packing {
    pub fn new(measurer: &'static Measurer, call: Arc<Call>) -> Self {
        let state = Mutex::default();
        Self {
            measurer,
            call,
            state,
        }
    }

    pub fn add_allocation(&self, size: usize, time: Duration) {
        let mut state = self.state.lock();
        state.allocated += size;
        state.allocation += time;
    }

    /// Returns its number.
    pub fn begin_upload(&self, target: Range<usize>) -> usize {
        let mut state = self.state.lock();
        let number = state.uploads.len();
        if target.len() > size_of::<usize>() {
            state.packed.insert(target.start, number);
        }
        state.uploads.push(Upload {
            target,
            time: None,
            objects: Vec::new(),
        });
        number
    }

    pub fn end_upload(&self, number: usize, time: Duration) {
        self.state.lock().uploads[number].time = Some(time);
    }

    pub fn add_object(&self, object: &Arc<Object>, is_mapped_again: Option<bool>) {
        let (clause, on_device) = (object.clause(), object.on_device());
        let mut state = self.state.lock();
        (state.mapped).extend(is_mapped_again.map(|it| (Arc::clone(object), it)));
        if !clause.is_filled() || clause.role == Role::Pointer {
            return;
        }
        let before = state.packed.range(..=on_device.start).next_back();
        let upload = before
            .map(|(_, &number)| number)
            .map(|it| &mut state.uploads[it]);
        let Some(upload) = upload.filter(|it| on_device.end <= it.target.end) else {
            return;
        };
        let (contents, gpu) = (&self.measurer.contents, self.measurer.device.gpu());
        let sides = Sides::of(object);
        // The block is new, so what it held before makes no difference.
        let compare = || {
            let last = contents.before_upload(gpu, sides, &self.call);
            contents.after_upload(gpu, (sides, &self.call), last)
        };
        let effect = (upload.time.is_some() && sides.size >= LEAST_SIZE).then(compare);
        upload.objects.push((Arc::clone(object), effect));
    }
}

impl Drop for Packing {
    fn drop(&mut self) {
        let (measurer, call) = (self.measurer, Some(&*self.call));
        let item_of = |object: &Object| measurer.item(call, Some(Subject::of_object(object)));
        let state = std::mem::take(self.state.get_mut());
        for upload in state.uploads {
            let (Some(time), whole) = (upload.time, upload.target.len()) else {
                continue;
            };
            let mut rest = whole;
            for (object, effect) in upload.objects {
                let cost = share(time, object.clause().size, whole);
                let key = (item_of(&object), Direction::ToDevice);
                measurer.update(|all| all.copies.add(key, copies_of(cost, effect)));
                rest = rest.saturating_sub(cost.bytes);
            }
            if rest > 0 {
                let key = (measurer.item(call, None), Direction::ToDevice);
                let copies = copies_of(share(time, rest, whole), None);
                measurer.update(|all| all.copies.add(key, copies));
            }
        }
        for (object, is_again) in state.mapped {
            let cost = share(state.allocation, object.clause().size, state.allocated);
            let item = item_of(&object);
            measurer.update(|all| match is_again {
                true => all.mapped_again.add(item, cost),
                false => all.mapped_first.add(item, 1),
            });
        }
    }
}
