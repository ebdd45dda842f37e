//! Cuts a row into vectors, and those into strips: the vectors that a kernel works on side by side.
//!
//! The tail of a row, which does not fill a vector, is handled here alone, for every kind of kernel.

use smallvec::SmallVec;

use super::ir::Span;
use super::vector::Vector;
use crate::base::scalar::Precision;

/// Rows this short get code without masks. A masked vector reaches over several of them, which splits cache lines and
/// holds up the loads after it.
pub(crate) const NARROW_BYTES: usize = 16;

/// How many columns a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Columns {
    Fixed(usize),
    /// Given with each call, up to this many.
    UpTo(usize),
}

impl Columns {
    pub fn most(self) -> usize {
        let (Self::Fixed(most) | Self::UpTo(most)) = self;
        most
    }
}

/// The vectors that a kernel may use.
#[derive(Clone, Copy)]
pub(crate) struct Vectors {
    pub precision: Precision,
    /// The size of a whole one.
    pub bytes: usize,
    pub may_mask: bool,
    /// Whether arithmetic may run on lanes that hold no column, as it does for two f32 in the shortest register.
    pub may_idle: bool,
    /// Computing some columns twice is harmless, because all of C is read before any of it is written.
    pub may_overlap: bool,
}

impl Vectors {
    /// The fewest vectors that cover `row_bytes` and nothing beyond.
    pub fn cover(&self, row_bytes: usize) -> Vec<Vector> {
        let tail = row_bytes % self.bytes;
        let (mut offset, size) = (row_bytes - tail, tail.next_power_of_two());
        let mut vectors: Vec<_> = (0..offset).step_by(self.bytes).map(|at| Vector::new(self.bytes, at)).collect();
        let is_ragged = tail.count_ones() > 1;
        if is_ragged && self.may_overlap && size <= row_bytes {
            vectors.push(Vector::new(size, row_bytes - size));
        } else if is_ragged && self.may_mask {
            vectors.push(Vector::masked(size, offset));
        } else if is_ragged && self.may_overlap {
            vectors.push(Vector { shared: (size - tail) as i32, ..Vector::new(size, offset) });
        } else {
            for size in self.narrower_sizes() {
                while offset + size <= row_bytes {
                    vectors.push(Vector::new(size, offset));
                    offset += size;
                }
            }
        }
        vectors
    }

    /// From half a vector down to one element.
    fn narrower_sizes(&self) -> impl Iterator<Item = usize> {
        let sizes = (self.precision.bytes().ilog2()..self.bytes.ilog2()).rev().map(|power| 1 << power);
        sizes.filter(|&size| self.may_idle || size >= 16 || size == self.precision.bytes())
    }

    /// Strips of at most `width` vectors that cover the columns when each in turn runs as often as it fits.
    pub fn strips(&self, columns: Columns, width: usize) -> Vec<Strip> {
        let strip = |vectors: &[Vector]| Strip::new(vectors, self.precision);
        let whole = |width: usize| strip(&self.cover(width * self.bytes));
        let single = |size: usize| strip(&[Vector::new(size, 0)]);
        let row_bytes = columns.most() * self.precision.bytes();
        let mut strips = Vec::new();
        match columns {
            Columns::Fixed(_) => {
                if row_bytes >= width * self.bytes {
                    strips.push(whole(width));
                }
                strips.extend(self.cover(row_bytes % (width * self.bytes)).chunks(width).map(strip));
                strips.dedup();
            }
            Columns::UpTo(_) if row_bytes <= NARROW_BYTES || row_bytes < self.bytes => {
                let sizes = [self.bytes].into_iter().chain(self.narrower_sizes());
                strips.extend(sizes.filter(|&size| size <= row_bytes.max(NARROW_BYTES)).map(single));
            }
            Columns::UpTo(_) => {
                strips.extend([width, (width / 2).max(1), 1].map(whole));
                strips.dedup();
                if self.may_mask {
                    strips.push(strip(&[Vector::masked(self.bytes, 0)]));
                } else {
                    strips.extend(self.narrower_sizes().map(single));
                }
            }
        }
        strips
    }
}

/// Vectors that follow each other in a row. Only the last may be masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Strip {
    /// With offsets from the strip's own start.
    pub vectors: SmallVec<Vector, 4>,
    /// The fewest columns that it can work on: all of its lanes, but at least one of a masked vector.
    pub least_columns: usize,
    /// The columns that its unmasked vectors cover.
    pub whole_columns: usize,
}

impl Strip {
    fn new(vectors: &[Vector], precision: Precision) -> Self {
        let mut strip = Self { vectors: SmallVec::new(), least_columns: 0, whole_columns: 0 };
        for &vector in vectors {
            strip.vectors.push(Vector { offset: vector.offset - vectors[0].offset, ..vector });
            let Span { bytes, masked } = vector.span;
            if !masked {
                strip.whole_columns += usize::from(bytes) / precision.bytes();
            }
            strip.least_columns = strip.whole_columns + usize::from(masked);
        }
        strip
    }

    pub fn is_masked(&self) -> bool {
        self.least_columns != self.whole_columns
    }

    /// How often it fits when `left` columns remain, and how many remain then. A masked strip takes them all.
    #[inline]
    pub fn fits(&self, left: usize) -> (usize, usize) {
        if left < self.least_columns {
            (0, left)
        } else if self.is_masked() {
            (1, 0)
        } else {
            (left / self.whole_columns, left % self.whole_columns)
        }
    }
}
