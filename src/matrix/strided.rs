//! Where a matrix is, as kernels and copies see it.

use super::storage::Storage;

/// A matrix's first entry, and the bytes from one row to the next and from one column to the next.
#[derive(Clone, Copy)]
pub(crate) struct Strided {
    pub start: *mut u8,
    pub down: usize,
    pub across: usize,
}

impl Strided {
    pub const NOWHERE: Self = Self { start: std::ptr::null_mut(), down: 0, across: 0 };

    #[inline]
    pub fn new(start: *const u8, storage: &Storage, element_bytes: usize) -> Self {
        let (down, across) = storage.steps();
        Self { start: start.cast_mut(), down: down * element_bytes, across: across * element_bytes }
    }

    #[inline]
    pub fn flipped(self) -> Self {
        Self { down: self.across, across: self.down, ..self }
    }

    /// The matrix from this entry on.
    #[inline]
    pub fn at(self, row: usize, column: usize) -> Self {
        self.moved(row * self.down + column * self.across)
    }

    /// A matrix like this one, so many bytes on.
    #[inline]
    pub fn moved(self, bytes: usize) -> Self {
        Self { start: self.start.wrapping_add(bytes), ..self }
    }
}
