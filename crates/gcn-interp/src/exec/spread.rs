//! Preparing the sources that the loops of [`dense`](super::dense) do not read themselves.
//!
//! These are vectors with `abs` or `neg`, and scalars of 64 bits. Code for them in every
//! instruction's handler would make the interpreter much slower to build.

use super::host::{self, Vectorised};
use super::{Detail, Flow, Handler, Op, Wave};
use crate::operation::Signature;

pub struct Spreading {
    /// The words of each source that needs it, or else zero.
    dwords: [u8; 3],
    then: Handler,
}

/// Puts this step before the dense handler of a vector ALU op, if a source needs it.
pub fn with_spreading(mut op: Op, signature: &Signature) -> Op {
    let dwords = std::array::from_fn(|position| {
        let dwords = signature.source_dwords(position);
        dwords * u8::from(op.sources[position].needs_spreading(dwords))
    });
    if dwords != [0; 3] {
        let then = std::mem::replace(&mut op.handlers.dense, host::version::<Spreading>());
        op.detail = Some(Box::new(Detail::Spreading(Spreading { dwords, then })));
    }
    op
}

impl Vectorised for Spreading {
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        let Some(Detail::Spreading(Self { dwords, then })) = op.detail.as_deref() else {
            unreachable!("this handler comes with its detail");
        };
        for ((source, dwords), spare) in
            op.sources.iter().zip(dwords).zip(&mut wave.staging.sources)
        {
            match dwords {
                0 => {}
                1 => source.spread(wave.registers, &mut spare[..1]),
                _ => source.spread(wave.registers, spare),
            }
        }
        then(wave, op)
    }
}
