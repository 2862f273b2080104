//! Vector comparisons. Each row serves `v_cmp_` and `v_cmpx_`, which also writes EXEC.

// The negated predicates differ from their opposites when an operand is NaN.
#![allow(clippy::neg_cmp_op_on_partial_ord, clippy::double_comparisons)]

use super::{Alu, Row, Table, Targets};
use crate::float::{Half, is_in_class};

macro_rules! comparisons {
    ($ty:ty, $suffix:literal, $first_opcode:literal, float) => {
        comparisons!($ty, $suffix, $first_opcode, |a, b|
            f   0x0 false;
            lt  0x1 a < b;
            eq  0x2 a == b;
            le  0x3 a <= b;
            gt  0x4 a > b;
            lg  0x5 (a < b) | (a > b);
            ge  0x6 a >= b;
            o   0x7 a.partial_cmp(&b).is_some();
            u   0x8 a.partial_cmp(&b).is_none();
            nge 0x9 !(a >= b);
            nlg 0xa !((a < b) | (a > b));
            ngt 0xb !(a > b);
            nle 0xc !(a <= b);
            neq 0xd a != b;
            nlt 0xe !(a < b);
            tru 0xf true;
        )
    };
    ($ty:ty, $suffix:literal, $first_opcode:literal, integer) => {
        comparisons!($ty, $suffix, $first_opcode, |a, b|
            f  0x0 false;
            lt 0x1 a < b;
            eq 0x2 a == b;
            le 0x3 a <= b;
            gt 0x4 a > b;
            ne 0x5 a != b;
            ge 0x6 a >= b;
            t  0x7 true;
        )
    };
    ($ty:ty, $suffix:literal, $first_opcode:literal, |$a:ident, $b:ident| $($name:ident $index:literal $test:expr;)*) => {
        &[$(Row {
            name: concat!(stringify!($name), "_", $suffix),
            opcode: $first_opcode | $index,
            targets: Targets::ALL,
            action: vector!(|#[allow(unused)] $a: $ty, #[allow(unused)] $b: $ty| $test),
        }),*]
    };
}

pub static VOPC: [Table<Alu>; 10] = [
    table! { vector;
        class_f32 0x10 |a: f32, classes: u32| is_in_class(a, f32::MIN_POSITIVE, classes);
        class_f64 0x12 |a: f64, classes: u32| is_in_class(a, f64::MIN_POSITIVE, classes);
        class_f16 0x14 |Half(a), classes: u32| is_in_class(a, Half::MIN_NORMAL, classes);
    },
    comparisons!(Half, "f16", 0x20, float),
    comparisons!(f32, "f32", 0x40, float),
    comparisons!(f64, "f64", 0x60, float),
    comparisons!(i16, "i16", 0xa0, integer),
    comparisons!(u16, "u16", 0xa8, integer),
    comparisons!(i32, "i32", 0xc0, integer),
    comparisons!(u32, "u32", 0xc8, integer),
    comparisons!(i64, "i64", 0xe0, integer),
    comparisons!(u64, "u64", 0xe8, integer),
];

/// The opcode bit that turns `v_cmp_` into `v_cmpx_`.
pub fn writes_exec_bit(opcode: u32) -> u32 {
    if opcode < 0x20 { 0x01 } else { 0x10 }
}
