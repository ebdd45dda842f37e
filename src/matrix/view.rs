//! Borrowed dense matrices.

use std::marker::PhantomData;

use super::foreign::Foreign;
use super::signature::Given;
use super::storage::{Order, Storage};
use crate::base::error::Result;

/// A borrowed dense matrix.
///
/// ```
/// let values = [1.0, 2.0, 0.0, 3.0, 4.0, 0.0];
/// let view = fsspmdm::MatRef::strided(&values, 2, 2, 3)?;
/// assert_eq!(view.get(1, 0), Some(3.0));
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MatRef<'a, T> {
    // A pointer, not a slice: the gaps between rows may belong to someone else.
    pub(crate) start: *const T,
    pub(crate) storage: Storage,
    borrow: PhantomData<&'a [T]>,
}

/// A mutably borrowed dense matrix.
///
/// ```
/// let mut values = [0.0; 6];
/// let view = fsspmdm::MatMut::column_major(&mut values, 2, 3, 2)?;
/// assert_eq!(view.shape(), (2, 3));
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Debug)]
pub struct MatMut<'a, T> {
    pub(crate) start: *mut T,
    pub(crate) storage: Storage,
    borrow: PhantomData<&'a mut [T]>,
}

macro_rules! view {
    ($view:ident, $slice:ty, $pointer:ty, $as_pointer:ident, $send:ident, $access:literal) => {
        // SAFETY: the view grants exactly what the slice reference that it stands for does.
        unsafe impl<T: $send> Send for $view<'_, T> {}
        // SAFETY: a shared view only reads.
        unsafe impl<T: Sync> Sync for $view<'_, T> {}

        impl<'a, T> $view<'a, T> {
            /// A row-major matrix with no gaps.
            #[inline]
            pub fn new(values: $slice, rows: usize, columns: usize) -> Result<Self> {
                Self::strided(values, rows, columns, columns)
            }

            /// A row-major matrix whose rows start `leading` elements apart.
            #[inline]
            pub fn strided(values: $slice, rows: usize, columns: usize, leading: usize) -> Result<Self> {
                let storage = Storage::new::<T>("the view", (rows, columns), Order::RowMajor, leading)?;
                storage.fits_in("the view", values.len())?;
                Ok(Self { start: values.$as_pointer(), storage, borrow: PhantomData })
            }

            /// A column-major matrix whose columns start `leading` elements apart.
            #[inline]
            pub fn column_major(values: $slice, rows: usize, columns: usize, leading: usize) -> Result<Self> {
                Ok(Self::strided(values, columns, rows, leading)?.transposed())
            }

            /// A matrix in memory that no slice describes.
            ///
            /// # Safety
            #[doc = concat!("`start` is aligned for `T`, and for `'a` every entry is ", $access, ".")]
            #[inline]
            pub unsafe fn from_raw_parts(
                start: $pointer,
                shape: (usize, usize),
                order: Order,
                leading: usize,
            ) -> Result<Self> {
                Ok(Self { start, storage: Storage::new::<T>("the view", shape, order, leading)?, borrow: PhantomData })
            }

            /// Like [`from_raw_parts`](Self::from_raw_parts), from the elements between rows and between columns.
            /// Unless they describe a row-major or column-major matrix, the error is [`Error::Strides`](crate::Error::Strides).
            ///
            /// # Safety
            /// As for [`from_raw_parts`](Self::from_raw_parts).
            #[inline]
            pub unsafe fn from_raw_strides(
                start: $pointer,
                shape: (usize, usize),
                strides: (isize, isize),
            ) -> Result<Self> {
                Ok(Self { start, storage: Storage::from_strides::<T>(shape, strides)?, borrow: PhantomData })
            }

            /// The numbers of rows and columns.
            pub fn shape(&self) -> (usize, usize) {
                (self.storage.rows, self.storage.columns)
            }

            /// The same memory with rows and columns exchanged.
            pub fn transposed(self) -> Self {
                Self { storage: self.storage.transposed(), ..self }
            }
        }
    };
}
view!(MatRef, &'a [T], *const T, as_ptr, Sync, "initialised and not written");
view!(
    MatMut,
    &'a mut [T],
    *mut T,
    as_mut_ptr,
    Send,
    "reached through this view alone, and initialised if beta is not 0"
);

impl<T: Copy> MatRef<'_, T> {
    /// One entry, or `None` outside the matrix.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> Option<T> {
        let (down, across) = self.storage.steps();
        if row >= self.storage.rows || column >= self.storage.columns {
            return None;
        }
        // SAFETY: the position is one of the entries, which are all readable.
        Some(unsafe { *self.start.add(row * down + column * across) })
    }
}

/// B as `execute` takes it. Slices, vectors, arrays and views convert to it on their own, and so do the matrices
/// of ndarray, faer and nalgebra.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Input<'a, T> {
    /// Elements in the handle's layout.
    Slice(&'a [T]),
    /// A matrix that knows its shape.
    View(MatRef<'a, T>),
    /// Another crate's matrix, from its `From` conversion. The call checks its strides.
    #[doc(hidden)]
    Foreign(Foreign<&'a T>),
}

/// C as `execute` takes it. Slices, vectors, arrays and views convert to it on their own, and so do the matrices
/// of ndarray, faer and nalgebra.
#[derive(Debug)]
#[non_exhaustive]
pub enum Output<'a, T> {
    /// Elements in the handle's layout.
    Slice(&'a mut [T]),
    /// A matrix that knows its shape.
    View(MatMut<'a, T>),
    /// Another crate's matrix, from its `From` conversion. The call checks its strides.
    #[doc(hidden)]
    Foreign(Foreign<&'a mut T>),
}

impl<T> Input<'_, T> {
    /// Its first entry, and what is known of its storage. `what` names it in errors.
    #[inline]
    pub(crate) fn given(self, what: &'static str) -> Result<(*const T, Given)> {
        match self {
            Self::Slice(values) => Ok((values.as_ptr(), Given::Slice(values.len()))),
            Self::View(view) => Ok((view.start, Given::View(view.storage))),
            Self::Foreign(matrix) => {
                let (start, storage) = matrix.checked(what)?;
                Ok((start.cast_const(), Given::View(storage)))
            }
        }
    }
}

impl<T> Output<'_, T> {
    /// As [`Input::given`].
    #[inline]
    pub(crate) fn given(self, what: &'static str) -> Result<(*mut T, Given)> {
        match self {
            Self::Slice(values) => Ok((values.as_mut_ptr(), Given::Slice(values.len()))),
            Self::View(view) => Ok((view.start, Given::View(view.storage))),
            Self::Foreign(matrix) => {
                let (start, storage) = matrix.checked(what)?;
                Ok((start, Given::View(storage)))
            }
        }
    }
}

macro_rules! from_slices {
    ($([$($generics:tt)*] $container:ty),*) => {$(
        impl<'a, T, $($generics)*> From<&'a $container> for Input<'a, T> {
            fn from(values: &'a $container) -> Self {
                Self::Slice(&values[..])
            }
        }

        impl<'a, T, $($generics)*> From<&'a mut $container> for Output<'a, T> {
            fn from(values: &'a mut $container) -> Self {
                Self::Slice(&mut values[..])
            }
        }
    )*};
}
from_slices!([] [T], [] Vec<T>, [] Box<[T]>, [const N: usize] [T; N]);

impl<'a, T> From<MatRef<'a, T>> for Input<'a, T> {
    fn from(view: MatRef<'a, T>) -> Self {
        Self::View(view)
    }
}

impl<'a, T: Copy> From<&MatRef<'a, T>> for Input<'a, T> {
    fn from(view: &MatRef<'a, T>) -> Self {
        Self::View(*view)
    }
}

impl<'a, T> From<MatMut<'a, T>> for Output<'a, T> {
    fn from(view: MatMut<'a, T>) -> Self {
        Self::View(view)
    }
}

impl<'a, T> From<&'a mut MatMut<'_, T>> for Output<'a, T> {
    fn from(view: &'a mut MatMut<'_, T>) -> Self {
        Self::View(MatMut { start: view.start, storage: view.storage, borrow: PhantomData })
    }
}
