//! Where the entries of a dense matrix are, and how much memory one matrix or a batch of them spans.

use std::fmt;

use crate::base::error::{Error, Result};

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
    pub fn from_strides<T>((rows, columns): (usize, usize), strides: (isize, isize)) -> Result<Self> {
        let is_empty = rows == 0 || columns == 0;
        let stored_as = |order, (lines, length): (usize, usize), (between, within): (isize, isize)| {
            let leading = if is_empty || lines == 1 { length } else { usize::try_from(between).ok()? };
            let is_contiguous = is_empty || length == 1 || within == 1;
            if is_contiguous { Self::new::<T>("the view", (rows, columns), order, leading).ok() } else { None }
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

    /// Whether it is column-major, with gaps that are no longer than its columns.
    pub fn has_close_columns(&self) -> bool {
        self.order == Order::ColumnMajor && self.leading <= 2 * self.rows
    }

    #[inline]
    pub fn fits_in(&self, what: &'static str, found: usize) -> Result<()> {
        check_length(what, found, self.extent(), 1, 0)
    }

    /// Elements from one matrix to the next in a batch, where each starts as one more line of the last would.
    #[inline]
    pub fn batch_step(&self) -> usize {
        self.lines().0.saturating_mul(self.leading)
    }

    pub fn transposed(self) -> Self {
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

/// Refuses a slice of `found` elements unless it holds `count` matrices of `extent` elements, `step` apart.
#[inline]
pub(crate) fn check_length(what: &'static str, found: usize, extent: usize, count: usize, step: usize) -> Result<()> {
    let needed = if count == 0 || extent == 0 { 0 } else { (count - 1).saturating_mul(step).saturating_add(extent) };
    if found < needed { Err(Error::ShortSlice { what, needed, found }) } else { Ok(()) }
}
