//! Small queued copies that are neighbours in their stream and on the device, made as one transfer.

use std::ops::Range;
use std::sync::Arc;

use gcn_runtime::DeviceAddress;

use super::construct::ConstructBlock;
use super::download::Download;
use super::fill;
use crate::copy::{Transfer, is_worth_merging};
use crate::device::Device;
use crate::error::Result;
use crate::observe::{Observation, Outcome};

/// A larger upload goes alone, so a gap of this size has no room for one.
pub const LARGEST_PIECE: usize = 4096;
const MOST_PIECES: usize = 256;

/// The first copy is charged with the time of the whole transfer.
fn observed(observations: Vec<Observation>, transfer: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut transfer = Some(transfer);
    for mut observation in observations {
        observation.tell(|watch| watch.starting(None));
        transfer.take().map_or(Ok(()), |transfer| transfer())?;
        observation.end(&Outcome::Done);
    }
    Ok(())
}

/// Uploads into one new block.
pub struct Uploads {
    pub device: &'static Device,
    pub block: ConstructBlock,
    /// Later pieces may overwrite earlier ones.
    pieces: Vec<(usize, Vec<u8>)>,
    observations: Vec<Observation>,
}

impl Uploads {
    pub fn new(device: &'static Device, block: ConstructBlock) -> Self {
        Self {
            device,
            block,
            pieces: Vec::new(),
            observations: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.pieces.len()
    }

    pub fn has_room(&self) -> bool {
        self.count() < MOST_PIECES
    }

    pub fn is_watched(&self) -> bool {
        self.observations.iter().any(Observation::is_watched)
    }

    pub fn push(&mut self, to: DeviceAddress, bytes: Vec<u8>, observation: Observation) {
        self.pieces.push((to.0, bytes));
        self.observations.push(observation);
    }

    /// The entries, if the pieces make up the table that lies at `range` and nothing else.
    pub fn as_table(&self, range: &Range<usize>) -> Option<Arc<[usize]>> {
        match &runs(&self.pieces, 0)[..] {
            [only] if only == range => fill::entries_of(&assemble(&self.pieces, range)),
            _ => None,
        }
    }

    /// For pieces that reach the device by another way.
    pub fn dismiss(self) -> Result<()> {
        observed(self.observations, || Ok(()))
    }

    /// If `is_all` that the block is to hold, the gaps between the pieces may be overwritten, and
    /// the launch that follows can be left to wait for them.
    pub fn send(self, is_all: bool) -> Result<()> {
        observed(self.observations, || {
            for run in runs(&self.pieces, if is_all { LARGEST_PIECE } else { 0 }) {
                let bytes = assemble(&self.pieces, &run);
                let (gpu, to, from) = (self.device.gpu(), DeviceAddress(run.start), &bytes[..]);
                match is_all {
                    true => gpu.upload_soon(to, from.into())?,
                    false => Transfer::ToDevice {
                        to,
                        from: from.into(),
                    }
                    .execute(gpu)?,
                }
            }
            Ok(())
        })
    }
}

/// The fewest ranges that cover the pieces, with no wider gap in any than `gap`.
fn runs(pieces: &[(usize, Vec<u8>)], gap: usize) -> Vec<Range<usize>> {
    let mut runs = Vec::from_iter(pieces.iter().map(|(to, bytes)| *to..to + bytes.len()));
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let joins = next.start <= run.end + gap;
        if joins {
            run.end = run.end.max(next.end);
        }
        joins
    });
    runs
}

fn assemble(pieces: &[(usize, Vec<u8>)], run: &Range<usize>) -> Vec<u8> {
    let mut all = vec![0; run.len()];
    for (to, bytes) in pieces.iter().filter(|(to, _)| run.contains(to)) {
        all[to - run.start..][..bytes.len()].copy_from_slice(bytes);
    }
    all
}

/// Downloads from one block.
pub struct Downloads {
    device: &'static Device,
    span: Range<usize>,
    downloads: Vec<(Download, Observation)>,
}

impl Downloads {
    pub fn new(device: &'static Device, first: Download, observation: Observation) -> Self {
        Self {
            device,
            span: first.source(),
            downloads: vec![(first, observation)],
        }
    }

    pub fn admits(&self, next: &Download) -> bool {
        let (span, source) = (&self.span, next.source());
        let is_in_one_block = || {
            let block = self.device.gpu().live_block_at(DeviceAddress(span.start));
            let block = block.map_or(0..0, |it| it.address.0..it.address.0 + it.size);
            // A device pointer may stand on the host's side.
            let (last, _) = &self.downloads[self.downloads.len() - 1];
            block.contains(&source.start)
                && span.end.max(source.end) <= block.end
                && !block.contains(&last.target().start)
        };
        self.downloads.len() < MOST_PIECES && is_worth_merging(span, &source) && is_in_one_block()
    }

    pub fn push(&mut self, download: Download, observation: Observation) {
        let source = download.source();
        self.span = self.span.start.min(source.start)..self.span.end.max(source.end);
        self.downloads.push((download, observation));
    }

    pub fn fetch(self) -> Result<()> {
        let (gpu, span, is_alone) = (self.device.gpu(), self.span, self.downloads.len() == 1);
        let mut all = Vec::new();
        for (download, mut observation) in self.downloads {
            observation.tell(|watch| watch.starting(None));
            if is_alone {
                download.execute(gpu)?;
            } else {
                if all.is_empty() {
                    all.resize(span.len(), 0);
                    gpu.download(&mut all[..], DeviceAddress(span.start))?;
                }
                let source = download.source();
                download.deliver(gpu, &all[source.start - span.start..][..source.len()])?;
            }
            observation.end(&Outcome::Done);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_join_across_no_wider_gaps_than_allowed_and_later_ones_win() {
        let pieces = [(8, vec![1; 4]), (0, vec![2; 4]), (10, vec![3; 4])];
        assert_eq!(runs(&pieces, 3), [0..4, 8..14]);
        assert_eq!(runs(&pieces, 4).len(), 1);
        let all = assemble(&pieces, &(0..14));
        assert_eq!(all, [2, 2, 2, 2, 0, 0, 0, 0, 1, 1, 3, 3, 3, 3]);
    }
}
