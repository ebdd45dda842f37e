//! Borrowed dense matrices.

use std::fmt;
use std::marker::PhantomData;

use crate::error::{Error, Result};

/// Which entries of a dense matrix are next to each other in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Those of a row, as in C and NumPy.
    RowMajor,
    /// Those of a column, as in Fortran.
    ColumnMajor,
}

/// Where the entries of a dense matrix are. Rows (or columns) never overlap, and the extent fits in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Storage {
    pub rows: usize,
    pub columns: usize,
    pub order: Order,
    pub leading: usize,
}

impl Storage {
    #[inline]
    pub fn new<T>(what: &'static str, (rows, columns): (usize, usize), order: Order, leading: usize) -> Result<Self> {
        let storage = Self { rows, columns, order, leading };
        let (lines, length) = storage.lines();
        if leading < length {
            return Err(Error::LeadingDimension { what, least: length, found: leading });
        }
        let extent = lines.saturating_sub(1) as u128 * leading as u128 + length as u128;
        let limit = (isize::MAX as usize / size_of::<T>().max(1)) as u128;
        if extent > limit {
            return Err(Error::TooLarge { what: "the number of elements that a matrix spans", found: extent, limit });
        }
        Ok(storage)
    }

    /// From the steps down and across, as other libraries describe a matrix. A step that is never taken is ignored.
    #[inline]
    fn from_strides<T>((rows, columns): (usize, usize), strides: (isize, isize)) -> Result<Self> {
        let is_empty = rows == 0 || columns == 0;
        let stored_as = |order, (lines, length): (usize, usize), (between, within): (isize, isize)| {
            let leading = if is_empty || lines == 1 { length } else { usize::try_from(between).ok()? };
            let is_contiguous = is_empty || length == 1 || within == 1;
            Self::new::<T>("the view", (rows, columns), order, leading).ok().filter(|_| is_contiguous)
        };
        stored_as(Order::RowMajor, (rows, columns), strides)
            .or_else(|| stored_as(Order::ColumnMajor, (columns, rows), (strides.1, strides.0)))
            .ok_or(Error::Strides { what: "the view", found: strides })
    }

    /// The number of contiguous lines, and the length of each.
    #[inline]
    fn lines(&self) -> (usize, usize) {
        match self.order {
            Order::RowMajor => (self.rows, self.columns),
            Order::ColumnMajor => (self.columns, self.rows),
        }
    }

    /// Elements from the first entry to the last.
    #[inline]
    pub fn extent(&self) -> usize {
        match self.lines() {
            (0, _) | (_, 0) => 0,
            (lines, length) => (lines - 1) * self.leading + length,
        }
    }

    /// Elements from one row to the next, and from one column to the next. A step that is never taken counts as 1.
    #[inline]
    pub fn steps(&self) -> (usize, usize) {
        let (down, across) = match self.order {
            Order::RowMajor => (self.leading, 1),
            Order::ColumnMajor => (1, self.leading),
        };
        (if self.rows > 1 { down } else { 1 }, if self.columns > 1 { across } else { 1 })
    }

    #[inline]
    pub fn fits_in(&self, what: &'static str, found: usize) -> Result<()> {
        let needed = self.extent();
        if found < needed { Err(Error::ShortSlice { what, needed, found }) } else { Ok(()) }
    }

    /// Elements from one matrix to the next in a slice of `found` elements, which must hold `count` of them.
    pub fn batch_step(&self, what: &'static str, count: usize, found: usize) -> Result<usize> {
        let step = if count > 1 && self.extent() > 0 { self.lines().0.saturating_mul(self.leading) } else { 0 };
        let needed = count.checked_sub(1).map_or(0, |others| others.saturating_mul(step).saturating_add(self.extent()));
        if found < needed { Err(Error::ShortSlice { what, needed, found }) } else { Ok(step) }
    }

    fn transposed(self) -> Self {
        let order = if self.order == Order::RowMajor { Order::ColumnMajor } else { Order::RowMajor };
        Self { rows: self.columns, columns: self.rows, order, leading: self.leading }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.order == Order::RowMajor { "row" } else { "column" };
        write!(f, "{order}-major with leading dimension {}", self.leading)
    }
}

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
            /// Unless they describe a row-major or column-major matrix, the error is [`Error::Strides`].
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
        // SAFETY: the position is one of the entries, which are all readable.
        (row < self.storage.rows && column < self.storage.columns)
            .then(|| unsafe { *self.start.add(row * down + column * across) })
    }
}

/// B as `execute` takes it. Slices, vectors, arrays and views convert to it on their own, and so do the matrices
/// of ndarray, faer and nalgebra.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a, T> {
    /// Elements in the handle's layout.
    Slice(&'a [T]),
    /// A matrix that knows its shape.
    View(MatRef<'a, T>),
    /// Another crate's matrix with these strides, which the call refuses with [`Error::Strides`].
    BadStrides((isize, isize)),
}

/// C as `execute` takes it. Slices, vectors, arrays and views convert to it on their own, and so do the matrices
/// of ndarray, faer and nalgebra.
#[derive(Debug)]
pub enum Output<'a, T> {
    /// Elements in the handle's layout.
    Slice(&'a mut [T]),
    /// A matrix that knows its shape.
    View(MatMut<'a, T>),
    /// Another crate's matrix with these strides, which the call refuses with [`Error::Strides`].
    BadStrides((isize, isize)),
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
