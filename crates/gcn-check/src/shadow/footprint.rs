//! What one running launch has done in a page.

use std::cell::OnceCell;
use std::sync::Arc;

use super::cell::Cell;
use super::cells::Cells;
use super::summary::{Mark, Summary};

pub struct Footprint {
    pub launch: u64,
    /// It is empty once there are `cells`.
    pub summary: Summary,
    pub cells: Option<Arc<Cells>>,
    /// From the first read on: what the host has in this page, if that is not what it had sent.
    pub changed_host: OnceCell<Option<Box<[u8]>>>,
}

impl Footprint {
    pub fn new(launch: u64) -> Self {
        Self {
            launch,
            summary: Summary::default(),
            cells: None,
            changed_host: OnceCell::new(),
        }
    }

    /// Turns the summary into cells, unless that has been done.
    pub fn detail(&mut self, start: u64, page_length: usize) -> &Arc<Cells> {
        self.cells.get_or_insert_with(|| {
            let summary = std::mem::take(&mut self.summary);
            Arc::new(Cells::new(start, page_length, &summary))
        })
    }

    pub fn first_write(&self) -> Option<Cell> {
        match &self.cells {
            Some(cells) => cells.first_write(),
            None => Some(self.summary.0.iter().find(|it| it.writes)?.cell),
        }
    }

    pub fn has_written(&self, byte: usize) -> bool {
        match &self.cells {
            Some(cells) => cells.writes.get(byte / 4).0 != 0,
            None => (self.summary.0.iter()).any(|it| it.writes && it.overlaps(&(byte..byte + 1))),
        }
    }

    pub fn into_marks(self) -> Vec<Mark> {
        self.cells.map_or(self.summary.0, |it| it.marks())
    }
}
