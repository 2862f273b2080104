//! The matrix cores' multiplications, by the sizes in their names.

/// Adds to each of `blocks` square matrices the product of two others.
pub struct Matrix {
    /// The rows and the columns of a result.
    pub size: usize,
    pub blocks: usize,
    /// The words in an element: `f32` or `f64`.
    pub dwords: u8,
}

impl Matrix {
    /// The terms of each sum. Every lane holds one element of each factor.
    pub fn depth(&self) -> usize {
        crate::WAVE_SIZE / (self.size * self.blocks)
    }

    /// The elements of the result that each lane holds.
    pub fn elements(&self) -> usize {
        self.size * self.size * self.blocks / crate::WAVE_SIZE
    }
}

operations! { matrix;
    v_mfma_f32_32x32x1f32 Matrix { size: 32, blocks: 2, dwords: 1 };
    v_mfma_f32_16x16x1f32 Matrix { size: 16, blocks: 4, dwords: 1 };
    v_mfma_f32_4x4x1f32   Matrix { size: 4, blocks: 16, dwords: 1 };
    v_mfma_f32_32x32x2f32 Matrix { size: 32, blocks: 1, dwords: 1 };
    v_mfma_f32_16x16x4f32 Matrix { size: 16, blocks: 1, dwords: 1 };
    v_mfma_f64_16x16x4f64 Matrix { size: 16, blocks: 1, dwords: 2 };
    v_mfma_f64_4x4x4f64   Matrix { size: 4, blocks: 4, dwords: 2 };
}
