//! A 6×16 micro-kernel for f32 in AVX2 intrinsics.

use std::arch::x86_64::{_mm256_fmadd_ps, _mm256_loadu_ps, _mm256_set1_ps, _mm256_setzero_ps, _mm256_storeu_ps};

use fsspmdm::{MicroKernel, Order};

const MR: usize = 6;
const LANES: usize = 8;
const NR: usize = 2 * LANES;

/// `None` on a CPU that cannot run it.
pub fn avx2() -> fsspmdm::Result<Option<MicroKernel<f32>>> {
    if !is_x86_feature_detected!("avx2") || !is_x86_feature_detected!("fma") {
        return Ok(None);
    }
    // SAFETY: the CPU has these instructions, and the function keeps the contract.
    let kernel = unsafe { MicroKernel::new("avx2-6x16", (MR, NR), Order::RowMajor, add_steps) }?;
    Ok(Some(kernel.blocks(144, 256)))
}

#[target_feature(enable = "avx2,fma")]
unsafe fn add_steps(k: usize, a: *const f32, b: *const f32, c: *mut f32, leading: usize) {
    let mut sums = [[_mm256_setzero_ps(); 2]; MR];
    // SAFETY: the library gives k steps of A and B, and a tile of C.
    unsafe {
        for (row, sums) in sums.iter_mut().enumerate() {
            *sums = [_mm256_loadu_ps(c.add(row * leading)), _mm256_loadu_ps(c.add(row * leading + LANES))];
        }
        for step in 0..k {
            let (left, right) = (_mm256_loadu_ps(b.add(step * NR)), _mm256_loadu_ps(b.add(step * NR + LANES)));
            for (row, sums) in sums.iter_mut().enumerate() {
                let factor = _mm256_set1_ps(*a.add(step * MR + row));
                *sums = [_mm256_fmadd_ps(factor, left, sums[0]), _mm256_fmadd_ps(factor, right, sums[1])];
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            _mm256_storeu_ps(c.add(row * leading), sums[0]);
            _mm256_storeu_ps(c.add(row * leading + LANES), sums[1]);
        }
    }
}
