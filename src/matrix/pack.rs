//! Copies panels between the user's layout and a buffer.

use super::strided::Strided;
use crate::base::scalar::{Format, Precision, Scalar};

/// Copies a matrix whose rows or columns are contiguous into another such matrix, which may differ in precision if it
/// is real. A source with no step across has one number for each row, in the destination's format.
///
/// # Safety
/// Both are valid for `shape` elements of their formats, and they do not overlap.
pub(crate) unsafe fn copy(from: Strided, to: Strided, shape: (usize, usize), formats: [Format; 2]) {
    // SAFETY: the caller's promise, and the CPU has the feature.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            return avx2::copy(from, to, shape, formats);
        }
        let (narrow, wide) =
            (|from, to| by_element::<u32>(from, to, (4, 4)), |from, to| by_element::<u64>(from, to, (4, 4)));
        copy_with(from, to, shape, formats, narrow, wide);
    }
}

/// `narrow` and `wide` transpose 4 × 4 elements of 4 and of 8 bytes.
#[inline(always)]
unsafe fn copy_with(
    from: Strided,
    to: Strided,
    (rows, columns): (usize, usize),
    [source, destination]: [Format; 2],
    narrow: impl Fn(Strided, Strided),
    wide: impl Fn(Strided, Strided),
) {
    if from.across == 0 {
        // SAFETY: every access is to an entry of one of the two matrices.
        return unsafe {
            match source.precision {
                Precision::F32 => by_element::<u32>(from, to, (rows, columns)),
                Precision::F64 => by_element::<u64>(from, to, (rows, columns)),
            }
        };
    }
    let (from, to, shape) = if from.across == source.bytes() {
        (from, to, (rows, columns))
    } else {
        (from.flipped(), to.flipped(), (columns, rows))
    };
    // SAFETY: every access is to an entry of one of the two matrices.
    unsafe {
        match (source.precision, destination.precision, source.bytes()) {
            (Precision::F32, Precision::F64, _) => convert::<f32, f64>(from, to, shape),
            (Precision::F64, Precision::F32, _) => convert::<f64, f32>(from, to, shape),
            (.., element) if to.across == element => match shape.1 * element {
                ..8 => in_chunks::<4>(from, to, shape.0, 4 * shape.1),
                bytes @ ..16 => in_chunks::<8>(from, to, shape.0, bytes),
                bytes @ ..32 => in_chunks::<16>(from, to, shape.0, bytes),
                bytes @ ..64 => in_chunks::<32>(from, to, shape.0, bytes),
                bytes => in_chunks::<64>(from, to, shape.0, bytes),
            },
            (.., 4) => in_tiles::<u32, 4>(from, to, shape, narrow),
            (.., 8) => in_tiles::<u64, 4>(from, to, shape, wide),
            _ => in_tiles::<[u64; 2], 2>(from, to, shape, |from, to| by_element::<[u64; 2]>(from, to, (2, 2))),
        }
    }
}

/// Rows of no bytes, or at least `CHUNK`. They are too short for a call to `memcpy` to pay.
#[inline(always)]
unsafe fn in_chunks<const CHUNK: usize>(from: Strided, to: Strided, rows: usize, row_bytes: usize) {
    for row in 0..rows {
        for offset in (0..row_bytes.div_ceil(CHUNK)).map(|chunk| (chunk * CHUNK).min(row_bytes - CHUNK)) {
            // SAFETY: the chunk lies inside the row.
            unsafe {
                to.at(row, 0).start.add(offset).copy_from_nonoverlapping(from.at(row, 0).start.add(offset), CHUNK)
            };
        }
    }
}

/// From contiguous rows.
#[inline(always)]
unsafe fn convert<From: Scalar, To: Scalar>(from: Strided, to: Strided, (rows, columns): (usize, usize)) {
    let each = |to: Strided| {
        for row in 0..rows {
            let (source, destination) = (from.at(row, 0).start.cast::<From>(), to.at(row, 0).start.cast::<To>());
            for column in 0..columns {
                // SAFETY: the caller passes entries of both matrices.
                unsafe {
                    destination.byte_add(column * to.across).write(To::from_f64(source.add(column).read().into()))
                };
            }
        }
    };
    // With the step known, the loop is vectorised.
    if to.across == size_of::<To>() { each(Strided { across: size_of::<To>(), ..to }) } else { each(to) }
}

#[inline(always)]
unsafe fn by_element<T>(from: Strided, to: Strided, (rows, columns): (usize, usize)) {
    for row in 0..rows {
        for column in 0..columns {
            // SAFETY: the caller passes entries of both matrices. A complex number is aligned only as its parts are.
            unsafe {
                to.at(row, column)
                    .start
                    .cast::<T>()
                    .write_unaligned(from.at(row, column).start.cast::<T>().read_unaligned())
            };
        }
    }
}

/// From contiguous rows to contiguous columns, in square tiles. The last ones  overlap their neighbours.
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
        return unsafe {
            if columns < rows {
                by_element::<T>(from.flipped(), to.flipped(), (columns, rows))
            } else {
                by_element::<T>(from, to, (rows, columns))
            }
        };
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

    use super::{Format, Strided, copy_with};

    #[target_feature(enable = "avx2")]
    pub(super) unsafe fn copy(from: Strided, to: Strided, shape: (usize, usize), formats: [Format; 2]) {
        // SAFETY: the closures get whole 4 × 4 tiles, and each load or store stays in one line of a tile.
        unsafe {
            let narrow = |from: Strided, to: Strided| {
                let [mut a, mut b, mut c, mut d] = [0, 1, 2, 3].map(|row| _mm_loadu_ps(from.at(row, 0).start.cast()));
                _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
                for (column, line) in [a, b, c, d].into_iter().enumerate() {
                    _mm_storeu_ps(to.at(0, column).start.cast(), line);
                }
            };
            let wide = |from: Strided, to: Strided| {
                for column in [0, 2] {
                    let pair = |row| from.at(row, column).start.cast::<f64>().cast_const();
                    let (even, odd) = (_mm256_loadu2_m128d(pair(2), pair(0)), _mm256_loadu2_m128d(pair(3), pair(1)));
                    _mm256_storeu_pd(to.at(0, column).start.cast(), _mm256_unpacklo_pd(even, odd));
                    _mm256_storeu_pd(to.at(0, column + 1).start.cast(), _mm256_unpackhi_pd(even, odd));
                }
            };
            copy_with(from, to, shape, formats, narrow, wide);
        }
    }
}
