//! What the plugin measures for `gcn-offload profile`.
//!
//! The plugin writes a file for each device into a temporary directory, so both sides are of one
//! release. But [`Kernel`], [`Item`] and [`Cost`] also appear in the report that users keep.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The variable that names that directory.
pub const DIRECTORY: &str = "GCN_PROFILE_DIRECTORY";

#[derive(Default, Serialize, Deserialize)]
pub struct Measurements {
    pub rank: Option<u32>,
    /// A device may still have been in use when these were last saved.
    pub is_partial: bool,
    /// Some was `async` or `nowait`.
    pub has_queued_work: bool,
    pub kernels: Tally<Kernel, Cost>,
    pub copies: Tally<(Item, Direction), Copies>,
    /// The times that an item's host data was given device memory once more, and the allocations.
    pub mapped_again: Tally<Item, Cost>,
    /// The times that it was given any for the first time. An item may stand for several arrays.
    pub mapped_first: Tally<Item, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// Where the file was when it was compiled.
    pub file: String,
    pub line: u32,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Kernel {
    pub device: usize,
    pub name: String,
    pub symbol: String,
    pub place: Option<Place>,
}

/// A construct, or a call of a routine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Construct {
    /// `target update`, `acc data` or `acc_copyin`, say.
    pub kind: String,
    /// The kind, and where it stands.
    pub name: String,
    pub place: Option<Place>,
}

/// Something that a construct moves.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub device: usize,
    pub construct: Option<Construct>,
    /// Its place, from 1, in the list that the compiler makes of the clauses.
    pub clause: Option<usize>,
    pub variable: Option<String>,
    pub firstprivate: bool,
    /// It stands for all the entries with this name, or with none, of a very long list.
    pub pooled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    ToDevice,
    ToHost,
    WithinDevice,
    BetweenDevices,
    Fill,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub count: u64,
    pub bytes: usize,
    pub seconds: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Copies {
    pub all: Cost,
    /// Those whose target held these bytes already, or had held them until it was unmapped.
    pub unchanged: Cost,
    /// What had last moved the bytes of the first of those.
    pub earlier: Option<Construct>,
    /// Whether any of those was a kernel's result.
    pub were_results: bool,
    /// Whether any of those found its data still mapped.
    pub were_mapped: bool,
    /// Others have moved the same bytes again, and so undone a change to their target. These
    /// constructs and clauses had moved them before.
    pub restored: BTreeSet<(Construct, Option<usize>)>,
}

impl Item {
    /// That of its construct.
    pub fn place(&self) -> Option<&Place> {
        self.construct.as_ref()?.place.as_ref()
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.bytes += other.bytes;
        self.seconds += other.seconds;
    }
}

impl AddAssign for Copies {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.unchanged += other.unchanged;
        self.earlier = self.earlier.take().or(other.earlier);
        self.were_results |= other.were_results;
        self.were_mapped |= other.were_mapped;
        self.restored.extend(other.restored);
    }
}

impl AddAssign for Measurements {
    fn add_assign(&mut self, other: Self) {
        self.is_partial |= other.is_partial;
        self.has_queued_work |= other.has_queued_work;
        self.kernels += other.kernels;
        self.copies += other.copies;
        self.mapped_again += other.mapped_again;
        self.mapped_first += other.mapped_first;
    }
}

/// A sum for each key. It is stored as a list of pairs, since JSON's keys are strings.
pub struct Tally<K, V>(pub BTreeMap<K, V>);

impl<K: Ord, V: AddAssign + Default> Tally<K, V> {
    pub fn add(&mut self, key: K, value: V) {
        *self.0.entry(key).or_default() += value;
    }
}

impl<K, V> Default for Tally<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V: AddAssign + Default> AddAssign for Tally<K, V> {
    fn add_assign(&mut self, other: Self) {
        for (key, value) in other.0 {
            self.add(key, value);
        }
    }
}

impl<K: Serialize, V: Serialize> Serialize for Tally<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&self.0)
    }
}

impl<'a, K: Deserialize<'a> + Ord, V: Deserialize<'a>> Deserialize<'a> for Tally<K, V> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<(K, V)>::deserialize(deserializer).map(|pairs| Self(pairs.into_iter().collect()))
    }
}
