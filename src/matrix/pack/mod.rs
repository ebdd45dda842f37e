//! Copies panels between the user's layout and a buffer.

mod complex;
mod transpose;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use complex::copy_changed;
use transpose::{Plain, in_tiles};

use super::strided::Strided;
use crate::base::scalar::{Format, Precision, Scalar};

/// Copies a matrix whose rows or columns are contiguous into another such matrix, which may differ in precision if it
/// is real. A source with no step across has one number for each row, in the destination's format.
///
/// # Safety
/// Both are valid for `shape` elements of their formats, and they do not overlap.
pub(crate) unsafe fn copy(from: Strided, to: Strided, shape: (usize, usize), formats: [Format; 2]) {
    // SAFETY: the caller's promise.
    unsafe { copy_and_prefetch(from, to, shape, formats, None) }
}

/// A [`copy`] that, if it transposes, also prefetches as many bytes from `ahead` on.
pub(crate) unsafe fn copy_and_prefetch(
    from: Strided,
    to: Strided,
    shape: (usize, usize),
    formats: [Format; 2],
    ahead: Option<*const u8>,
) {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn with_avx2(
        from: Strided,
        to: Strided,
        shape: (usize, usize),
        formats: [Format; 2],
        ahead: Option<*const u8>,
    ) {
        // SAFETY: the caller's promise.
        unsafe { copy_inline(from, to, shape, formats, ahead) }
    }

    // SAFETY: the caller's promise, and the CPU has the feature.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            return with_avx2(from, to, shape, formats, ahead);
        }
        copy_inline(from, to, shape, formats, ahead);
    }
}

/// Copies bytes, past the cache where the CPU can. A fence must follow before they are read.
///
/// # Safety
/// Both are valid for so many bytes, and they do not overlap.
pub(crate) unsafe fn stream(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        x86::stream(from, to, bytes);
        #[cfg(not(target_arch = "x86_64"))]
        to.copy_from_nonoverlapping(from, bytes);
    }
}

#[inline(always)]
unsafe fn copy_inline(
    from: Strided,
    to: Strided,
    (rows, columns): (usize, usize),
    [source, destination]: [Format; 2],
    ahead: Option<*const u8>,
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
            (.., 4) => transpose_words::<u32>(from, to, shape, ahead),
            (.., 8) => transpose_words::<u64>(from, to, shape, ahead),
            _ => in_tiles::<Plain<[u64; 2], 2>>(from, to, shape, ahead),
        }
    }
}

#[inline(always)]
unsafe fn transpose_words<T>(from: Strided, to: Strided, shape: (usize, usize), ahead: Option<*const u8>) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        x86::transpose::<T>(from, to, shape, ahead);
        #[cfg(not(target_arch = "x86_64"))]
        in_tiles::<Plain<T, 4>>(from, to, shape, ahead);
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
