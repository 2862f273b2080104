//! A test of two scalars for equality and the branch on it, as one op. Most loops end so.

use super::{Flow, Handler, Op, Wave, scalar};
use crate::registers::{SCC, scalars, scalars_mut};

/// The operands are the first two sources, and the branch's distance is the third.
pub fn handler(is_wide: bool, scc_if_equal: bool, taken_if: bool) -> Handler {
    macro_rules! with_width {
        ($wide:literal) => {
            match (scc_if_equal, taken_if) {
                (false, false) => execute::<$wide, false, false>,
                (false, true) => execute::<$wide, false, true>,
                (true, false) => execute::<$wide, true, false>,
                (true, true) => execute::<$wide, true, true>,
            }
        };
    }
    if is_wide {
        with_width!(true)
    } else {
        with_width!(false)
    }
}

fn execute<const WIDE: bool, const SCC_IF_EQUAL: bool, const TAKEN_IF: bool>(
    wave: &mut Wave,
    op: &Op,
) -> Flow {
    let [a, b] = [0, 1].map(|position| match WIDE {
        true => op.sources[position].scalar_pair(scalars(wave.registers)),
        false => op.sources[position]
            .scalar_word(scalars(wave.registers), 0)
            .into(),
    });
    let scc = (a == b) == SCC_IF_EQUAL;
    scalars_mut(wave.registers)[SCC] = scc.into();
    scalar::branch_by(&op.sources[2], scc == TAKEN_IF, wave, op)
}
