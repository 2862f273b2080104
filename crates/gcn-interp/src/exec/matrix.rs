//! Matrix multiplications, in which every lane takes part whatever EXEC says.

use super::{Detail, Flow, Op, Wave};
use crate::WAVE_SIZE;
use crate::registers::Source;
use crate::table::Matrix;

/// The most elements of a result in one lane.
const MAX_ELEMENTS: usize = 32;

pub fn multiply(wave: &mut Wave, op: &Op) -> Flow {
    let Some(&Detail::Matrix(matrix, controls)) = op.detail.as_deref() else {
        unreachable!("lowering gives this instruction its matrix");
    };
    let (size, product) = (matrix.size, matrix.product);
    let dwords = product.result_dwords;
    let read = |position: usize, element: usize, lane: usize| {
        let mut source = op.sources[position];
        if source.is_vector() {
            source = Source::register(source.index() + element * usize::from(dwords) * WAVE_SIZE);
        }
        let value = match [product.factor_dwords, product.factor_dwords, dwords][position] {
            1 => source.narrow(wave.registers, lane).into(),
            _ => source.wide(wave.registers, lane),
        };
        // Only `f64` can be negated.
        value ^ u64::from(controls.neg >> position & 1) << 63
    };
    let left: [u64; WAVE_SIZE] = std::array::from_fn(|lane| read(0, 0, lane));
    let right: [u64; WAVE_SIZE] =
        std::array::from_fn(|lane| read(1, 0, second_factors_lane(controls.blgp, lane)));

    let mut results = [[0; WAVE_SIZE]; MAX_ELEMENTS];
    for block in 0..matrix.blocks {
        let shared = (block >> controls.cbsz << controls.cbsz) + usize::from(controls.abid);
        for (row, column) in (0..size * size).map(|index| (index / size, index % size)) {
            let (element, lane) = place(matrix, block, row, column);
            let terms = (0..matrix.depth()).map(|term| {
                let first_lane = |block| size * (block + matrix.blocks * term);
                (
                    left[first_lane(shared) + row],
                    right[first_lane(block) + column],
                )
            });
            let addend = read(2, element, lane);
            results[element][lane] =
                terms.fold(addend, |sum, (a, b)| (product.accumulate)(a, b, sum));
        }
    }
    for (element, lanes) in results.iter().enumerate().take(matrix.elements()) {
        let dest = usize::from(op.dest) + element * usize::from(dwords) * WAVE_SIZE;
        for (lane, &value) in lanes.iter().enumerate() {
            wave.set_lane(dest, lane, dwords, value);
        }
    }
    Flow::Next
}

/// Which of which lane's elements holds an entry of the result.
fn place(matrix: &Matrix, block: usize, row: usize, column: usize) -> (usize, usize) {
    let size = matrix.size;
    let rows_across = WAVE_SIZE / size;
    match (matrix.product.result_dwords, size) {
        (1, 4) => (row, size * block + column),
        // Four rows lie in consecutive registers, and the next four in the next lanes.
        (1, _) => {
            let quad = (block * size + row) / 4;
            (
                quad / rows_across * 4 + row % 4,
                quad % rows_across * size + column,
            )
        }
        (_, 4) => (0, 16 * row + size * block + column),
        _ => (row / rows_across, row % rows_across * size + column),
    }
}

fn second_factors_lane(pattern: u8, lane: usize) -> usize {
    match usize::from(pattern) {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % WAVE_SIZE,
        quarter => lane % 16 + 16 * (quarter - 4),
    }
}
