//! A table with an entry for each page of an object, of which few may ever be needed.

use std::sync::OnceLock;

/// Entries in a leaf. Leaves and entries are made when they are first asked for.
const LEAF: usize = 64;

type Leaf<T> = Box<[OnceLock<T>]>;

pub struct Table<T> {
    length: usize,
    leaves: Box<[OnceLock<Leaf<T>>]>,
}

impl<T> Table<T> {
    pub fn new(length: usize) -> Self {
        let leaves = (0..length.div_ceil(LEAF)).map(|_| OnceLock::new());
        Self {
            length,
            leaves: leaves.collect(),
        }
    }

    #[inline]
    pub fn get(&self, number: usize) -> Option<&T> {
        self.leaves[number / LEAF].get()?[number % LEAF].get()
    }

    #[inline]
    pub fn get_or_init(&self, number: usize, make: impl FnOnce() -> T) -> &T {
        let leaf = self.leaves[number / LEAF].get_or_init(|| {
            let length = LEAF.min(self.length - number / LEAF * LEAF);
            (0..length).map(|_| OnceLock::new()).collect()
        });
        leaf[number % LEAF].get_or_init(make)
    }

    /// The entries that have been made, with their numbers.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let leaves = self.leaves.iter().enumerate();
        let leaves = leaves.filter_map(|(position, leaf)| Some((position, leaf.get()?)));
        leaves.flat_map(|(position, leaf)| {
            let entries = (position * LEAF..).zip(leaf);
            entries.filter_map(|(number, entry)| Some((number, entry.get()?)))
        })
    }
}
