//! The element types of B and C, behind one interface for tests.

use fsspmdm::{Builder, Element, Precision, Scalar};
use num_complex::Complex;

pub trait Tested: Element {
    /// The real numbers in one element.
    const PARTS: usize = size_of::<Self>() / size_of::<Self::Real>();

    /// The element made of the first [`Self::PARTS`] numbers.
    fn from_parts(parts: &[Self::Real]) -> Self;

    /// The same bits in every part, as [`is_same`](super::is_same) sees it.
    fn is_same(self, other: Self) -> bool;

    /// Asks for sums in `accumulation`, if the type has a choice.
    fn accumulating(builder: Builder<'_, Self>, _accumulation: Precision) -> Builder<'_, Self> {
        builder
    }

    /// The element whose every part is `value`.
    fn splat(value: f64) -> Self {
        Self::from_parts(&[Self::Real::from_f64(value); 2])
    }
}

impl Tested for f32 {
    fn from_parts(parts: &[Self]) -> Self {
        parts[0]
    }

    fn is_same(self, other: Self) -> bool {
        super::is_same(self, other)
    }

    fn accumulating(builder: Builder<'_, Self>, accumulation: Precision) -> Builder<'_, Self> {
        builder.accumulation(accumulation)
    }
}

impl Tested for f64 {
    fn from_parts(parts: &[Self]) -> Self {
        parts[0]
    }

    fn is_same(self, other: Self) -> bool {
        super::is_same(self, other)
    }
}

impl<T: Scalar> Tested for Complex<T> {
    fn from_parts(parts: &[T]) -> Self {
        Self::new(parts[0], parts[1])
    }

    fn is_same(self, other: Self) -> bool {
        super::is_same(self.re, other.re) && super::is_same(self.im, other.im)
    }
}
