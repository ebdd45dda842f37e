//! How a handle expects B and C to be stored.

use crate::error::{Error, Result};
use crate::scalar::{Element, Format, Precision};
use crate::view::{Order, Storage};

/// The number of columns in B and C, and how they are stored. A handle is compiled and tuned for one layout.
///
/// ```
/// use fsspmdm::{FsSpmdm, Layout, Operator};
///
/// let a = Operator::from_entries((1, 2), [(0, 0, 1.0), (0, 1, -1.0)])?;
/// let difference = FsSpmdm::<f64>::create(&a, Layout::any(1000))?;
/// let mut c = [0.0; 3];
/// difference.execute(&[5.0, 6.0, 7.0, 1.0, 1.0, 1.0], &mut c)?;
/// assert_eq!(c, [4.0, 5.0, 6.0]);
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    n: usize,
    /// `None` where each call brings its own.
    order: Option<Order>,
    /// `None` where there are no gaps.
    leading: Option<(usize, usize)>,
}

impl Layout {
    /// Row-major B and C with `n` columns and no gaps.
    pub const fn packed(n: usize) -> Self {
        Self { n, order: Some(Order::RowMajor), leading: None }
    }

    /// Row-major B and C with `n` columns, whose rows start `ldb` and `ldc` elements apart.
    pub const fn strided(n: usize, ldb: usize, ldc: usize) -> Self {
        Self { leading: Some((ldb, ldc)), ..Self::packed(n) }
    }

    /// Column-major B and C with `n` columns that start `ldb` and `ldc` elements apart: K and M if there are no gaps.
    pub const fn column_major(n: usize, ldb: usize, ldc: usize) -> Self {
        Self { n, order: Some(Order::ColumnMajor), leading: Some((ldb, ldc)) }
    }

    /// Any N, order and leading dimensions, taken from each call's views. Slices count as row-major with no gaps.
    /// The handle is tuned for, and is fastest on, row-major matrices of `typical_n` columns with no gaps.
    pub const fn any(typical_n: usize) -> Self {
        Self { n: typical_n, order: None, leading: None }
    }

    /// The layout for an A with this shape.
    pub(crate) fn resolve<T: Element>(self, (m, k): (usize, usize)) -> Result<Operands> {
        let n = if self.order.is_some() { self.n } else { self.n.clamp(1, 1 << 20) };
        let (order, (ldb, ldc)) = (self.order.unwrap_or(Order::RowMajor), self.leading.unwrap_or((n, n)));
        Ok(Operands {
            b: Storage::new::<T>("B", (k, n), order, ldb)?,
            c: Storage::new::<T>("C", (m, n), order, ldc)?,
            is_fixed: self.order.is_some(),
            format: Format::of::<T>(),
        })
    }
}

/// The B and C that a handle is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operands {
    pub b: Storage,
    pub c: Storage,
    /// Otherwise they are only typical.
    pub is_fixed: bool,
    pub format: Format,
}

impl Operands {
    pub fn columns(&self) -> usize {
        self.b.columns
    }

    /// The format that kernels of this precision work in.
    pub fn computed_as(&self, precision: Precision) -> Format {
        Format { precision, ..self.format }
    }

    /// Whether kernels of this precision can work on B and C where they lie.
    pub fn are_in_place(&self, precision: Precision) -> bool {
        self.b.steps().1 == 1 && self.c.steps().1 == 1 && self.format.precision == precision
    }

    /// Whether a call has just these matrices, given that they have no gaps.
    #[inline]
    pub fn are_exactly(&self, b: Given, c: Given) -> bool {
        let is = |own: &Storage, given| match given {
            Given::Slice(len) => len == own.extent(),
            Given::View(view) => view == *own,
        };
        is(&self.b, b) && is(&self.c, c)
    }

    /// The storage of one call's B and C, each given as a view or as a slice's length.
    #[inline]
    pub fn admit<T>(&self, b: Given, c: Given) -> Result<(Storage, Storage)> {
        let n = match (b, c) {
            _ if self.is_fixed => self.columns(),
            (Given::View(view), _) | (_, Given::View(view)) => view.columns,
            (Given::Slice(b_len), Given::Slice(c_len)) => {
                b_len.checked_div(self.b.rows).or(c_len.checked_div(self.c.rows)).unwrap_or(0)
            }
        };
        Ok((self.admit_one::<T>("B", &self.b, n, b)?, self.admit_one::<T>("C", &self.c, n, c)?))
    }

    #[inline]
    fn admit_one<T>(&self, what: &'static str, own: &Storage, n: usize, given: Given) -> Result<Storage> {
        let expected = (own.rows, n);
        match given {
            Given::Slice(len) if self.is_fixed => own.fits_in(what, len).map(|()| *own),
            Given::Slice(len) if Some(len) == own.rows.checked_mul(n) => {
                Storage::new::<T>(what, expected, Order::RowMajor, n)
            }
            Given::Slice(found) => Err(Error::SliceLength { what, shape: expected, found }),
            Given::View(view) if (view.rows, view.columns) != expected => {
                Err(Error::Shape { what, expected, found: (view.rows, view.columns) })
            }
            Given::View(view) if self.is_fixed && view.steps() != own.steps() && view.extent() > 0 => {
                Err(Error::LayoutMismatch { what, expected: own.to_string(), found: view.to_string() })
            }
            Given::View(view) => Ok(view),
        }
    }
}

/// What a caller has passed for B or C.
#[derive(Clone, Copy)]
pub(crate) enum Given {
    Slice(usize),
    View(Storage),
}
