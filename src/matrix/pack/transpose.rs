//! Copies contiguous rows to contiguous columns, in square tiles.

use super::by_element;
use crate::matrix::strided::Strided;
use crate::system::caches::LINE;

/// A way to transpose elements of one size.
pub(super) trait Tile {
    type Element;
    const SIDE: usize;

    /// # Safety
    /// Both matrices are valid for `SIDE` × `SIDE` elements, and the CPU has the instructions.
    unsafe fn transpose(from: Strided, to: Strided);

    fn prefetch(_line: *const u8) {}
}

/// One element at a time, which the compiler may vectorise.
pub(super) struct Plain<T, const SIDE: usize>(T);

impl<T, const SIDE: usize> Tile for Plain<T, SIDE> {
    type Element = T;
    const SIDE: usize = SIDE;

    #[inline(always)]
    unsafe fn transpose(from: Strided, to: Strided) {
        // SAFETY: the caller's promise.
        unsafe { by_element::<T>(from, to, (SIDE, SIDE)) }
    }
}

/// The last tiles overlap their neighbours. As many bytes as are copied are prefetched from `ahead` on.
///
/// # Safety
/// As for [`copy`](super::copy) and [`Tile::transpose`].
#[inline(always)]
pub(super) unsafe fn in_tiles<T: Tile>(
    from: Strided,
    to: Strided,
    (rows, columns): (usize, usize),
    mut ahead: Option<*const u8>,
) {
    let element = size_of::<T::Element>();
    let (from, to) = (Strided { across: element, ..from }, Strided { down: element, ..to });
    if rows < T::SIDE || columns < T::SIDE {
        // SAFETY: the caller's promise.
        return unsafe {
            if columns < rows {
                by_element::<T::Element>(from.flipped(), to.flipped(), (columns, rows))
            } else {
                by_element::<T::Element>(from, to, (rows, columns))
            }
        };
    }
    // The inner loop runs along the longer lines: the user's, which come from further away than the buffer's.
    let is_along_rows = from.down >= to.across;
    let (lines, length) = if is_along_rows { (rows, columns) } else { (columns, rows) };
    let bytes_ahead = T::SIDE * T::SIDE * element;
    for outer in 0..lines.div_ceil(T::SIDE) {
        for inner in 0..length.div_ceil(T::SIDE) {
            if let Some(next) = &mut ahead {
                for offset in (0..bytes_ahead).step_by(LINE) {
                    T::prefetch(next.wrapping_add(offset));
                }
                *next = next.wrapping_add(bytes_ahead);
            }
            let (line, along) = ((outer * T::SIDE).min(lines - T::SIDE), (inner * T::SIDE).min(length - T::SIDE));
            let (row, column) = if is_along_rows { (line, along) } else { (along, line) };
            // SAFETY: the tile lies inside both matrices.
            unsafe { T::transpose(from.at(row, column), to.at(row, column)) };
        }
    }
}
