//! Comparisons. A `v_cmp_` serves as `v_cmpx_` too, which writes EXEC.

// The negated predicates differ from their opposites when an operand is NaN.
#![allow(clippy::neg_cmp_op_on_partial_ord, clippy::double_comparisons)]

use crate::float::{Half, is_in_class};

/// Defines each row's predicate for every type, under the names in that order.
macro_rules! comparisons {
    ($kind:ident $types:tt |$a:ident, $b:ident| $($names:tt $test:expr;)*) => {
        $(comparisons!(@row $kind $types $names $a $b $test);)*
    };
    (@row $kind:ident [$($ty:ty),*] [$($name:ident)*] $a:ident $b:ident $test:expr) => {
        operations! { $kind; $($name |#[allow(unused)] $a: $ty, #[allow(unused)] $b: $ty| $test;)* }
    };
}

comparisons! { vector [Half, f32, f64] |a, b|
    [v_cmp_f_f16 v_cmp_f_f32 v_cmp_f_f64]       false;
    [v_cmp_lt_f16 v_cmp_lt_f32 v_cmp_lt_f64]    a < b;
    [v_cmp_eq_f16 v_cmp_eq_f32 v_cmp_eq_f64]    a == b;
    [v_cmp_le_f16 v_cmp_le_f32 v_cmp_le_f64]    a <= b;
    [v_cmp_gt_f16 v_cmp_gt_f32 v_cmp_gt_f64]    a > b;
    [v_cmp_lg_f16 v_cmp_lg_f32 v_cmp_lg_f64]    (a < b) | (a > b);
    [v_cmp_ge_f16 v_cmp_ge_f32 v_cmp_ge_f64]    a >= b;
    [v_cmp_o_f16 v_cmp_o_f32 v_cmp_o_f64]       a.partial_cmp(&b).is_some();
    [v_cmp_u_f16 v_cmp_u_f32 v_cmp_u_f64]       a.partial_cmp(&b).is_none();
    [v_cmp_nge_f16 v_cmp_nge_f32 v_cmp_nge_f64] !(a >= b);
    [v_cmp_nlg_f16 v_cmp_nlg_f32 v_cmp_nlg_f64] !((a < b) | (a > b));
    [v_cmp_ngt_f16 v_cmp_ngt_f32 v_cmp_ngt_f64] !(a > b);
    [v_cmp_nle_f16 v_cmp_nle_f32 v_cmp_nle_f64] !(a <= b);
    [v_cmp_neq_f16 v_cmp_neq_f32 v_cmp_neq_f64] a != b;
    [v_cmp_nlt_f16 v_cmp_nlt_f32 v_cmp_nlt_f64] !(a < b);
    [v_cmp_tru_f16 v_cmp_tru_f32 v_cmp_tru_f64] true;
}

comparisons! { vector [i16, u16, i32, u32, i64, u64] |a, b|
    [v_cmp_f_i16 v_cmp_f_u16 v_cmp_f_i32 v_cmp_f_u32 v_cmp_f_i64 v_cmp_f_u64]       false;
    [v_cmp_lt_i16 v_cmp_lt_u16 v_cmp_lt_i32 v_cmp_lt_u32 v_cmp_lt_i64 v_cmp_lt_u64] a < b;
    [v_cmp_eq_i16 v_cmp_eq_u16 v_cmp_eq_i32 v_cmp_eq_u32 v_cmp_eq_i64 v_cmp_eq_u64] a == b;
    [v_cmp_le_i16 v_cmp_le_u16 v_cmp_le_i32 v_cmp_le_u32 v_cmp_le_i64 v_cmp_le_u64] a <= b;
    [v_cmp_gt_i16 v_cmp_gt_u16 v_cmp_gt_i32 v_cmp_gt_u32 v_cmp_gt_i64 v_cmp_gt_u64] a > b;
    [v_cmp_ne_i16 v_cmp_ne_u16 v_cmp_ne_i32 v_cmp_ne_u32 v_cmp_ne_i64 v_cmp_ne_u64] a != b;
    [v_cmp_ge_i16 v_cmp_ge_u16 v_cmp_ge_i32 v_cmp_ge_u32 v_cmp_ge_i64 v_cmp_ge_u64] a >= b;
    [v_cmp_t_i16 v_cmp_t_u16 v_cmp_t_i32 v_cmp_t_u32 v_cmp_t_i64 v_cmp_t_u64]       true;
}

comparisons! { scalar [Half, f32] |a, b|
    [s_cmp_lt_f16 s_cmp_lt_f32]   a < b;
    [s_cmp_eq_f16 s_cmp_eq_f32]   a == b;
    [s_cmp_le_f16 s_cmp_le_f32]   a <= b;
    [s_cmp_gt_f16 s_cmp_gt_f32]   a > b;
    [s_cmp_lg_f16 s_cmp_lg_f32]   (a < b) | (a > b);
    [s_cmp_ge_f16 s_cmp_ge_f32]   a >= b;
    [s_cmp_o_f16 s_cmp_o_f32]     a.partial_cmp(&b).is_some();
    [s_cmp_u_f16 s_cmp_u_f32]     a.partial_cmp(&b).is_none();
    [s_cmp_nge_f16 s_cmp_nge_f32] !(a >= b);
    [s_cmp_nlg_f16 s_cmp_nlg_f32] !((a < b) | (a > b));
    [s_cmp_ngt_f16 s_cmp_ngt_f32] !(a > b);
    [s_cmp_nle_f16 s_cmp_nle_f32] !(a <= b);
    [s_cmp_neq_f16 s_cmp_neq_f32] a != b;
    [s_cmp_nlt_f16 s_cmp_nlt_f32] !(a < b);
}

operations! { vector;
    v_cmp_class_f32 |a: f32, classes: u32| is_in_class(a, f32::MIN_POSITIVE, classes);
    v_cmp_class_f64 |a: f64, classes: u32| is_in_class(a, f64::MIN_POSITIVE, classes);
    v_cmp_class_f16 |Half(a), classes: u16| is_in_class(a, Half::MIN_NORMAL, classes.into());
}
