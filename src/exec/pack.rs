//! Copies panels between the user's layout and a buffer.

use super::Strided;
use crate::scalar::Precision;

/// Copies a matrix whose rows or columns are contiguous into another such matrix.
///
/// # Safety
/// Both are valid for `rows` × `columns` elements, and they do not overlap.
pub(super) unsafe fn copy(from: Strided, to: Strided, (rows, columns): (usize, usize), precision: Precision) {
    let element = precision.bytes();
    let flipped = |matrix: Strided| Strided { down: matrix.across, across: matrix.down, ..matrix };
    // SAFETY: every access is to an entry of one of the two matrices.
    unsafe {
        if from.across == element && to.across == element {
            for row in 0..rows {
                std::ptr::copy_nonoverlapping(from.at(row, 0).start, to.at(row, 0).start, columns * element);
            }
        } else if from.across == element {
            transpose(from, to, (rows, columns), precision);
        } else {
            transpose(flipped(from), flipped(to), (columns, rows), precision);
        }
    }
}

/// From contiguous rows to contiguous columns.
unsafe fn transpose(from: Strided, to: Strided, shape: (usize, usize), precision: Precision) {
    // SAFETY: as for `copy`, and the CPU has the features.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            return avx2::transpose(from, to, shape, precision);
        }
        match precision {
            Precision::F32 => in_tiles::<u32, 4>(from, to, shape, |from, to| by_element::<u32>(from, to, 0..4, 0..4)),
            Precision::F64 => in_tiles::<u64, 4>(from, to, shape, |from, to| by_element::<u64>(from, to, 0..4, 0..4)),
        }
    }
}

#[inline(always)]
unsafe fn by_element<T>(from: Strided, to: Strided, rows: std::ops::Range<usize>, columns: std::ops::Range<usize>) {
    for row in rows {
        for column in columns.clone() {
            // SAFETY: the caller passes entries of both matrices.
            unsafe { to.at(row, column).start.cast::<T>().write(from.at(row, column).start.cast::<T>().read()) };
        }
    }
}

/// Covers the matrix with square tiles. The last ones overlap their neighbours, so there is no ragged edge.
#[inline(always)]
unsafe fn in_tiles<T, const SIDE: usize>(
    from: Strided,
    to: Strided,
    (rows, columns): (usize, usize),
    tile: impl Fn(Strided, Strided),
) {
    let (from, to) = (Strided { across: size_of::<T>(), ..from }, Strided { down: size_of::<T>(), ..to });
    if rows < SIDE || columns < SIDE {
        // SAFETY: as for `copy`.
        return unsafe { by_element::<T>(from, to, 0..rows, 0..columns) };
    }
    let starts = |count: usize| (0..count.div_ceil(SIDE)).map(move |tile| (tile * SIDE).min(count - SIDE));
    // The inner loop runs along the longer lines: the user's, which come from further away than the buffer's.
    if from.down >= to.across {
        starts(rows).for_each(|row| starts(columns).for_each(|column| tile(from.at(row, column), to.at(row, column))));
    } else {
        starts(columns).for_each(|column| starts(rows).for_each(|row| tile(from.at(row, column), to.at(row, column))));
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Precision, Strided, in_tiles};

    #[target_feature(enable = "avx2")]
    pub(super) unsafe fn transpose(from: Strided, to: Strided, shape: (usize, usize), precision: Precision) {
        // SAFETY: `in_tiles` passes whole 4 × 4 tiles, and each load or store stays in one line of a tile.
        unsafe {
            match precision {
                Precision::F32 => in_tiles::<u32, 4>(from, to, shape, |from, to| {
                    let [mut a, mut b, mut c, mut d] =
                        [0, 1, 2, 3].map(|row| _mm_loadu_ps(from.at(row, 0).start.cast()));
                    _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
                    for (column, line) in [a, b, c, d].into_iter().enumerate() {
                        _mm_storeu_ps(to.at(0, column).start.cast(), line);
                    }
                }),
                Precision::F64 => in_tiles::<u64, 4>(from, to, shape, |from, to| {
                    for column in [0, 2] {
                        let pair = |row| from.at(row, column).start.cast::<f64>().cast_const();
                        let (even, odd) =
                            (_mm256_loadu2_m128d(pair(2), pair(0)), _mm256_loadu2_m128d(pair(3), pair(1)));
                        _mm256_storeu_pd(to.at(0, column).start.cast(), _mm256_unpacklo_pd(even, odd));
                        _mm256_storeu_pd(to.at(0, column + 1).start.cast(), _mm256_unpackhi_pd(even, odd));
                    }
                }),
            }
        }
    }
}
