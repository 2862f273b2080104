//! The matrix cores' multiplications, by the sizes in their names.

use crate::float::Half;
use crate::integer::{dot_signed, halves};

/// Adds to each of `blocks` square matrices the product of two others.
pub struct Matrix {
    /// The rows and the columns of a result.
    pub size: usize,
    pub blocks: usize,
    pub product: Product,
}

/// What one lane holds of each factor, and how two such parts add to an element of the result.
#[derive(Clone, Copy)]
pub struct Product {
    pub factor_dwords: u8,
    pub result_dwords: u8,
    /// Takes the parts of the two factors and the sum so far, as bits.
    pub accumulate: fn(u64, u64, u64) -> u64,
}

impl Matrix {
    /// The lanes that hold one row of the first factor, or one column of the second.
    pub fn depth(&self) -> usize {
        crate::WAVE_SIZE / (self.size * self.blocks)
    }

    /// The elements of the result that each lane holds.
    pub fn elements(&self) -> usize {
        self.size * self.size * self.blocks / crate::WAVE_SIZE
    }
}

operations! { matrix;
    v_mfma_f32_32x32x1f32      Matrix { size: 32, blocks: 2, product: F32 };
    v_mfma_f32_16x16x1f32      Matrix { size: 16, blocks: 4, product: F32 };
    v_mfma_f32_4x4x1f32        Matrix { size: 4, blocks: 16, product: F32 };
    v_mfma_f32_32x32x2f32      Matrix { size: 32, blocks: 1, product: F32 };
    v_mfma_f32_16x16x4f32      Matrix { size: 16, blocks: 1, product: F32 };
    v_mfma_f64_16x16x4f64      Matrix { size: 16, blocks: 1, product: F64 };
    v_mfma_f64_4x4x4f64        Matrix { size: 4, blocks: 4, product: F64 };
    v_mfma_f32_32x32x4f16      Matrix { size: 32, blocks: 2, product: F16X4 };
    v_mfma_f32_16x16x4f16      Matrix { size: 16, blocks: 4, product: F16X4 };
    v_mfma_f32_4x4x4f16        Matrix { size: 4, blocks: 16, product: F16X4 };
    v_mfma_f32_32x32x8f16      Matrix { size: 32, blocks: 1, product: F16X4 };
    v_mfma_f32_16x16x16f16     Matrix { size: 16, blocks: 1, product: F16X4 };
    v_mfma_f32_32x32x2bf16     Matrix { size: 32, blocks: 2, product: BF16X2 };
    v_mfma_f32_16x16x2bf16     Matrix { size: 16, blocks: 4, product: BF16X2 };
    v_mfma_f32_4x4x2bf16       Matrix { size: 4, blocks: 16, product: BF16X2 };
    v_mfma_f32_32x32x4bf16     Matrix { size: 32, blocks: 1, product: BF16X2 };
    v_mfma_f32_16x16x8bf16     Matrix { size: 16, blocks: 1, product: BF16X2 };
    v_mfma_f32_32x32x4bf16_1k  Matrix { size: 32, blocks: 2, product: BF16X4 };
    v_mfma_f32_16x16x4bf16_1k  Matrix { size: 16, blocks: 4, product: BF16X4 };
    v_mfma_f32_4x4x4bf16_1k    Matrix { size: 4, blocks: 16, product: BF16X4 };
    v_mfma_f32_32x32x8bf16_1k  Matrix { size: 32, blocks: 1, product: BF16X4 };
    v_mfma_f32_16x16x16bf16_1k Matrix { size: 16, blocks: 1, product: BF16X4 };
    v_mfma_i32_32x32x4i8       Matrix { size: 32, blocks: 2, product: I8X4 };
    v_mfma_i32_16x16x4i8       Matrix { size: 16, blocks: 4, product: I8X4 };
    v_mfma_i32_4x4x4i8         Matrix { size: 4, blocks: 16, product: I8X4 };
    v_mfma_i32_32x32x8i8       Matrix { size: 32, blocks: 1, product: I8X4 };
    v_mfma_i32_16x16x16i8      Matrix { size: 16, blocks: 1, product: I8X4 };
    v_mfma_i32_32x32x16_i8     Matrix { size: 32, blocks: 1, product: I8X8 };
    v_mfma_i32_16x16x32_i8     Matrix { size: 16, blocks: 1, product: I8X8 };
}

const F32: Product = product(1, |a, b, sum| {
    let [a, b, sum] = [a, b, sum].map(|bits| f32::from_bits(bits as u32));
    a.mul_add(b, sum).to_bits().into()
});
const F64: Product = Product {
    result_dwords: 2,
    ..product(2, |a, b, sum| {
        let [a, b, sum] = [a, b, sum].map(f64::from_bits);
        a.mul_add(b, sum).to_bits()
    })
};
const F16X4: Product = product(2, |a, b, sum| {
    dot(a, b, 4, sum, |bits| Half::from_bits(bits).0)
});
const BF16X2: Product = product(1, |a, b, sum| dot(a, b, 2, sum, bfloat));
const BF16X4: Product = product(2, |a, b, sum| dot(a, b, 4, sum, bfloat));
const I8X4: Product = product(1, dot_bytes);
const I8X8: Product = product(2, dot_bytes);

const fn product(factor_dwords: u8, accumulate: fn(u64, u64, u64) -> u64) -> Product {
    Product {
        factor_dwords,
        result_dwords: 1,
        accumulate,
    }
}

/// Adds `count` products of 16-bit floats to an `f32`, and rounds once.
fn dot(a: u64, b: u64, count: u32, sum: u64, value: fn(u16) -> f64) -> u64 {
    let term = |index: u32| value((a >> (16 * index)) as u16) * value((b >> (16 * index)) as u16);
    let sum = f64::from(f32::from_bits(sum as u32)) + (0..count).map(term).sum::<f64>();
    (sum as f32).to_bits().into()
}

fn bfloat(bits: u16) -> f64 {
    f32::from_bits(u32::from(bits) << 16).into()
}

fn dot_bytes(a: u64, b: u64, sum: u64) -> u64 {
    let words = halves(a).into_iter().zip(halves(b));
    words
        .fold(sum as u32, |sum, (a, b)| dot_signed(a, b, 8, sum))
        .into()
}
