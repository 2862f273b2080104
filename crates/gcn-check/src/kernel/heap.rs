//! The blocks of device `malloc`, as its calls and returns show them.

use std::sync::Arc;

use check_findings::{Kind, Party};
use gcn_interp::{Effect, WaveState};

use super::abi;
use super::launch::Launch;
use super::request::Request;
use super::thread::Thread;
use crate::event::Storage;
use crate::journal::{Report, error};
use crate::program::Site;
use crate::shadow::{Cell, Object, Releaser};

fn caller(launch: &Launch, (team, wave): (u32, WaveState<'_>), thread: &Thread) -> Cell {
    let site = launch.program.number(Site {
        pc: thread.current().users_call,
        effect: Effect::Store,
    });
    Cell::new(team, wave.index, 0, site, false)
}

/// The thread is entering a function, which may be the allocator.
pub fn begin(launch: &Launch, place: (u32, WaveState<'_>), thread: &Thread) {
    let Some(Request {
        new,
        old: Some(old),
    }) = thread.request()
    else {
        return;
    };
    let caller = launch.accessor(caller(launch, place, thread));
    if !old.is_live() {
        let identity = thread.current().users_call;
        launch
            .checker
            .journal
            .note(error(Kind::UseAfterRelease), identity, || Report {
                message: "a block of the device heap is freed twice".to_owned(),
                access: Party {
                    action: "free".to_owned(),
                    ..caller.party()
                },
                other: old.releaser(),
                object: old.describe(old.start()),
                fix: "free it once, on one thread".to_owned(),
            });
    } else if new.is_none() {
        let _ = old.released.set(Releaser::Kernel(caller));
    }
}

/// The thread is about to return from its current call.
pub fn end(launch: &Launch, place: (u32, WaveState<'_>), thread: &Thread) {
    let call = thread.current();
    let Some(Request {
        new: Some((size, is_filled)),
        old,
    }) = thread.request()
    else {
        return;
    };
    let result = abi::result(place.1, launch.is_gcc_12);
    let Some(start) = result.filter(|&start| start != 0) else {
        return;
    };
    let release = |object: &Arc<Object>| {
        object
            .released
            .get_or_init(|| Releaser::Kernel(launch.accessor(caller(launch, place, thread))));
    };
    old.iter().for_each(release);
    let storage = if call.allocates_for_user {
        Storage::Heap
    } else {
        Storage::LibraryHeap
    };
    let mut map = launch.checker.map.write();
    // Anything else is the work of an allocator that is not newlib's.
    if map.is_in_heap(start) {
        // Even an empty block has to be told from the one that was freed there.
        let range = start..start.saturating_add((*size).max(1));
        // Another thread's `realloc` may have given these up, and have yet to return.
        map.objects_in(range.clone()).for_each(release);
        map.add_object(Object::on_device(
            range,
            storage,
            *is_filled,
            (&launch.program, call.users_call),
        ));
    }
}
