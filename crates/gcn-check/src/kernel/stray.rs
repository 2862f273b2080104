//! Accesses that miss every object: where they were meant to go, and why they did not.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use check_findings::Kind;
use gcn_interp::{Effect, Fate};

use super::access::Access;
use super::thread::Scrutiny;
use crate::event::Storage;
use crate::journal::{Report, error};
use crate::shadow::{AddressMap, Object, Zone};
use crate::wording::{Dialect, bytes};

/// No program has data below this address.
const NULL_REACH: u64 = 1 << 22;
/// How far into its array a pointer in a structure is taken to reach.
const POINTER_REACH: u64 = 1 << 20;
/// Pointers are looked for in structures of up to this size.
const LARGEST_STRUCTURE: u64 = 64 << 10;
/// Zeros in place of data may keep a loop going for ever, so in the end a fault is let through.
const MOST_LEFT_OUT: u64 = 1 << 24;

impl Access<'_> {
    /// Judges a lane that lies in no one area. Returns whether to let it go ahead.
    #[cold]
    pub fn stray(&self, lane: usize) -> bool {
        let start = self.vector.address(lane);
        let last = start.saturating_add(u64::from(self.vector.size) - 1);
        let is_possible = [start, last]
            .iter()
            .all(|&it| self.gpu.extent(it).is_some());
        let map = self.launch.checker.map.read();
        let mut is_harmful = false;
        let is_ours = |address| !matches!(map.at(address), None | Some(Zone::Opaque));
        if !is_possible && !is_ours(start) && self.is_hosts_or_null(start) {
            self.not_mapped(&map, lane);
        } else if is_ours(start) || !is_possible {
            match map.nearest(start) {
                Some(object) if self.is_elsewhere(object, start) => self.foreign(object, lane),
                Some(object) => is_harmful = self.beside(&map, object, lane),
                None if is_possible => {}
                None => self.not_mapped(&map, lane),
            }
        }
        is_possible && !is_harmful || self.launch.left_out.fetch_add(1, Relaxed) >= MOST_LEFT_OUT
    }

    fn is_hosts_or_null(&self, address: u64) -> bool {
        address < NULL_REACH || self.launch.checker.host.read(address, &mut [0])
    }

    fn is_elsewhere(&self, object: &Object, address: u64) -> bool {
        let is_inside = object.is_live() && object.mapping.device.contains(&address);
        is_inside && self.gpu.extent(address).is_none()
    }

    fn foreign(&self, object: &Object, lane: usize) {
        let address = self.vector.address(lane);
        self.note(
            error(Kind::NotMapped),
            (object, address, lane),
            (),
            |action| {
                let byte = object.byte(address);
                (
                    format!("{action} of {byte}, which lies on another device"),
                    None,
                    "run the region on that device, or copy the data to this one".to_owned(),
                )
            },
        );
    }

    /// Returns whether it is a store that would damage the heap's own records.
    fn beside(&self, map: &AddressMap, object: &Arc<Object>, lane: usize) -> bool {
        let (start, size) = (self.vector.address(lane), u64::from(self.vector.size));
        // The members of a structure may be mapped one by one, and be accessed together.
        let mut covered = 0;
        for member in map
            .objects_in(start..start.saturating_add(size))
            .filter(|it| it.is_live())
        {
            covered += member.end().min(start + size) - member.start().max(start);
            self.visit(member, None, 1 << lane);
        }
        let is_judged = match self.scrutiny {
            Scrutiny::Helper => !map.is_in_heap(start),
            scrutiny => scrutiny.is_judged(),
        };
        if !is_judged || covered == size || object.storage() == Storage::Static {
            return false;
        }
        self.report_miss(map, object, lane);
        covered == 0 && self.vector.effect == Effect::Store && map.is_in_heap(start)
    }

    fn report_miss(&self, map: &AddressMap, object: &Arc<Object>, lane: usize) {
        let (start, size) = (self.vector.address(lane), u64::from(self.vector.size));
        let is_inside = object.mapping.device.contains(&start);
        let place = (
            &**object,
            start.clamp(object.start(), object.end() - 1),
            lane,
        );
        let noun = object.noun(place.1);
        if !object.is_live() {
            self.launch.note_stray(self.pc);
            return self.note(error(Kind::UseAfterRelease), place, (), |action| {
                let fix = match object.call().filter(|call| call.is_openacc()) {
                    Some(_) if self.may_have_old_descriptor(map, object) => {
                        "release it as a section, with `delete(a(:))` for `delete(a)`: from GCC 14 \
                         on, the latter leaves the array's old descriptor on the device"
                    }
                    Some(_) => "release it only after its last use, and wait for queued work first",
                    None => "release it only after its last use",
                };
                (
                    format!("{action} of {noun} after its release"),
                    object.releaser(),
                    fix.to_owned(),
                )
            });
        }
        // An aligned load cannot fault, so a compiler may widen one and drop the rest.
        let may_be_widened =
            is_inside && self.vector.effect == Effect::Load && start.is_multiple_of(size.min(4));
        if may_be_widened && (self.scrutiny == Scrutiny::Helper || self.fate() != Fate::Used) {
            return;
        }
        self.launch.note_stray(self.pc);
        self.note(error(Kind::OutOfBounds), place, (), |action| {
            let whereabouts = match start.checked_sub(object.start()) {
                Some(offset) => format!(
                    "at byte {offset} of {noun}, which has {}",
                    bytes(object.size())
                ),
                None => format!(
                    "at {} before the start of {noun}",
                    bytes(object.start() - start)
                ),
            };
            let fix = match object.storage().mirrors_host() {
                true => "correct the index, or map a section that covers it",
                false => "correct the index, or the size",
            };
            (
                format!("{action} of {} {whereabouts}", bytes(size)),
                None,
                fix.to_owned(),
            )
        });
    }

    /// Whether a Fortran array has been mapped anew by the directive that had mapped `released`.
    fn may_have_old_descriptor(&self, map: &AddressMap, released: &Object) -> bool {
        let Some(call) = released.call().filter(|it| it.place.is_fortran()) else {
            return false;
        };
        let is_successor = |it: &Arc<Object>| {
            let is_alike = it.mapping.name == released.mapping.name && it.storage().mirrors_host();
            is_alike && it.is_live() && it.call().is_some_and(|it| it.place == call.place)
        };
        !self.launch.is_gcc_12 && map.objects().any(is_successor)
    }

    fn not_mapped(&self, map: &AddressMap, lane: usize) {
        let (address, call) = (self.vector.address(lane), self.launch.call());
        let dialect = Dialect::of(call.is_some_and(|it| it.is_openacc()));
        // The pointers that libgomp was given with no section, and found no mapping for.
        let clauses = call.iter().flat_map(|it| &it.clauses);
        let mut unmapped = clauses.filter(|it| {
            it.host.is_empty()
                && it.host.start != 0
                && map.mirrors_of(it.host.start).next().is_none()
        });
        // Later versions of libgomp leave the host's address in such a pointer.
        let pointer = match address < NULL_REACH {
            true => unmapped.next().filter(|_| unmapped.next().is_none()),
            false => unmapped
                .filter(|it| it.host.start <= address)
                .max_by_key(|it| it.host.start),
        };
        let identity = (self.cell.site(), self.launch.program.base);
        self.launch
            .checker
            .journal
            .note(error(Kind::NotMapped), identity, || {
                let access = self.party(lane);
                let holder = self.holder_of(map, address);
                let pointer = pointer.filter(|_| holder.is_none());
                let former = pointer.and_then(|it| map.last_mirror_of(it.host.start));
                let object = holder.map(|(object, _)| object).or(former);
                let name = pointer.and_then(|it| it.name.as_deref());
                let name = name.or(former.and_then(|it| it.mapping.name.as_deref()));
                let (target, fix) = match (holder, name) {
                    (Some((object, place)), _) if object.size() == size_of::<u64>() as u64 => (
                        format!("through {}, which holds a host address", object.noun(place)),
                        format!(
                            "map the data that it points to, with its bounds; {} is only for \
                             device addresses",
                            dialect.device_pointer
                        ),
                    ),
                    (Some((object, place)), _) => (
                        format!("through the host's pointer at {}", object.byte(place)),
                        format!(
                            "map what that member points to as well, with {}, or {} if it changes",
                            dialect.to, dialect.both
                        ),
                    ),
                    (None, _) if former.is_some() => (
                        format!(
                            "through {}, whose data is no longer mapped",
                            name.unwrap_or("a pointer")
                        ),
                        "release it only after its last use, or map it again".to_owned(),
                    ),
                    (None, _) if pointer.is_some() || self.is_hosts_or_null(address) => (
                        match (name, address < NULL_REACH) {
                            (Some(name), _) => format!("through {name}, whose data is not mapped"),
                            (None, true) => "through a null pointer".to_owned(),
                            (None, false) => format!("of the host's memory at {address:#x}"),
                        },
                        format!(
                            "map the data with its bounds, in {} or {}",
                            dialect.to, dialect.both
                        ),
                    ),
                    (None, _) => (
                        format!("of {address:#x}, where the device has no memory"),
                        "check the index, and that the pointer has a value".to_owned(),
                    ),
                };
                Report {
                    message: format!("{} {target}", access.action),
                    access,
                    other: former.and_then(|it| it.releaser()),
                    object: object.and_then(|it| it.describe(it.start())),
                    fix,
                }
            });
    }

    /// The mapped structure with the nearest pointer below a host `address`, and where that is.
    fn holder_of<'a>(&self, map: &'a AddressMap, address: u64) -> Option<(&'a Arc<Object>, u64)> {
        let is_structure = |it: &&Arc<Object>| {
            it.is_live() && it.size() <= LARGEST_STRUCTURE && it.call().is_some()
        };
        let structures = map
            .objects()
            .filter(is_structure)
            .filter(|it| it.storage() != Storage::Internal);
        let places = structures.flat_map(|it| {
            let words = it.start().next_multiple_of(8)..it.end().saturating_sub(7);
            words.step_by(8).map(move |place| (it, place))
        });
        let distances = places.filter_map(|(object, place)| {
            let pointer = self.gpu.load(place).map(u64::from_le_bytes)?;
            let distance = address
                .checked_sub(pointer)
                .filter(|_| pointer >= NULL_REACH)?;
            (distance < POINTER_REACH).then_some((distance, (object, place)))
        });
        distances
            .min_by_key(|(distance, _)| *distance)
            .map(|(_, holder)| holder)
    }
}
