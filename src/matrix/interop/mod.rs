//! Conversions from other crates' matrices. Each crate's file says only where its entries are.

use super::foreign::Parts;
use crate::base::error::Result;
use crate::base::scalar::Element;
use crate::matrix::operator::Operator;

/// Lets borrowed matrices be A, B or a `MatRef`. Each expression gives the [`Parts`] of a matrix that lives for `'a`.
macro_rules! readable {
    ($([$($generics:tt)*] |$matrix:ident: $type:ty| $parts:expr;)*) => {$(
        impl<'a, T, $($generics)*> TryFrom<$type> for crate::matrix::view::MatRef<'a, T> {
            type Error = crate::base::error::Error;

            #[inline]
            fn try_from($matrix: $type) -> crate::base::error::Result<Self> {
                let (start, shape, strides) = $parts;
                // SAFETY: the argument is a shared borrow of exactly these entries for `'a`.
                unsafe { Self::from_raw_strides(start, shape, strides) }
            }
        }

        impl<'a, T, $($generics)*> From<$type> for crate::matrix::view::Input<'a, T> {
            #[inline]
            fn from($matrix: $type) -> Self {
                let parts = $parts;
                // SAFETY: as above.
                Self::Foreign(unsafe { crate::matrix::foreign::Foreign::new(parts) })
            }
        }

        impl<'a, T: crate::base::scalar::Element, $($generics)*> TryFrom<$type> for crate::matrix::operator::Operator {
            type Error = crate::base::error::Error;

            fn try_from($matrix: $type) -> crate::base::error::Result<Self> {
                // SAFETY: the argument is a shared borrow of exactly these entries.
                unsafe { super::non_zeros($parts) }
            }
        }
    )*};
}

/// Lets mutably borrowed matrices be C or a `MatMut`. Each expression gives [`Parts`], as for `readable`.
macro_rules! writable {
    ($([$($generics:tt)*] |$matrix:ident: $type:ty| $parts:expr;)*) => {$(
        impl<'a, T, $($generics)*> TryFrom<$type> for crate::matrix::view::MatMut<'a, T> {
            type Error = crate::base::error::Error;

            #[inline]
            fn try_from($matrix: $type) -> crate::base::error::Result<Self> {
                let (start, shape, strides) = $parts;
                // SAFETY: the argument is an exclusive borrow of exactly these entries for `'a`, and is consumed.
                unsafe { Self::from_raw_strides(start, shape, strides) }
            }
        }

        impl<'a, T, $($generics)*> From<$type> for crate::matrix::view::Output<'a, T> {
            #[inline]
            fn from($matrix: $type) -> Self {
                let (start, shape, strides) = $parts;
                // SAFETY: as above.
                Self::Foreign(unsafe { crate::matrix::foreign::Foreign::new((start.cast_const(), shape, strides)) })
            }
        }
    )*};
}

#[cfg(feature = "faer")]
mod faer;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod ndarray;
mod sprs;

/// A is copied anyway, so it may have any strides.
///
/// # Safety
/// Every entry is readable.
unsafe fn non_zeros<T: Element>((start, shape, (down, across)): Parts<*const T>) -> Result<Operator> {
    // SAFETY: only positions inside the shape are asked for.
    let entry = |row: usize, column: usize| unsafe { *start.offset(row as isize * down + column as isize * across) };
    let entries = (0..shape.0).flat_map(|row| (0..shape.1).map(move |column| (row, column, entry(row, column))));
    Operator::from_entries(shape, entries.filter(|entry| entry.2 != T::default()))
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
