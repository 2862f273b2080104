//! The step that fetches a DPP instruction's first source from other lanes.

use multiversion::multiversion;

use super::dense::merge;
use super::{Detail, Flow, Op, Wave, row, row_mut};
use crate::WAVE_SIZE;
use crate::integer::set_bits;
use crate::modifiers::Dpp;
use crate::registers::{EXEC, Row, SAVED_MASK};

/// A [`Dpp`], worked out for every lane.
pub struct Permutation {
    sources: [u8; WAVE_SIZE],
    has_source: u64,
    enabled: u64,
    bound_control: bool,
    fetches_inactive: bool,
    dwords: u8,
}

impl Permutation {
    pub fn new(dpp: Dpp, dwords: u8) -> Self {
        let sources: [_; WAVE_SIZE] = std::array::from_fn(|lane| dpp.pattern.source(lane));
        Self {
            sources: sources.map(|source| source.unwrap_or_default() as u8),
            has_source: (0..)
                .zip(sources)
                .map(|(lane, source)| u64::from(source.is_some()) << lane)
                .sum(),
            enabled: dpp.enabled_lanes(),
            bound_control: dpp.bound_control,
            fetches_inactive: dpp.fetches_inactive,
            dwords,
        }
    }
}

/// Also narrows EXEC to the lanes that take part, and saves it for a later step to restore.
pub fn permute(wave: &mut Wave, op: &Op) -> Flow {
    let Some(Detail::Permutation(permutation)) = op.detail.as_deref() else {
        unreachable!("lowering gives this step a permutation");
    };
    let exec = wave.exec();
    let mut served = permutation.has_source;
    if permutation.fetches_inactive {
        served &= exec;
    } else if exec != u64::MAX {
        served = set_bits(served & exec)
            .map(|lane| (exec >> permutation.sources[lane] & 1) << lane)
            .sum();
    }
    for offset in (0..permutation.dwords).map(|dword| usize::from(dword) * WAVE_SIZE) {
        let from = row(wave.registers, op.sources[0].index() + offset);
        let moved = shuffle(from, &permutation.sources, served);
        *row_mut(wave.registers, usize::from(op.dest) + offset) = moved;
    }
    wave.set_pair(SAVED_MASK, exec);
    wave.set_pair(
        EXEC,
        permutation.enabled
            & if permutation.bound_control {
                exec
            } else {
                served
            },
    );
    Flow::Next
}

/// Lanes outside `mask` get zero.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn shuffle(from: &Row, sources: &[u8; WAVE_SIZE], mask: u64) -> Row {
    let (mut moved, mut result) = ([0; WAVE_SIZE], [0; WAVE_SIZE]);
    for (word, &source) in moved.iter_mut().zip(sources) {
        *word = from[usize::from(source) % WAVE_SIZE];
    }
    merge(&mut result, &moved, mask);
    result
}
