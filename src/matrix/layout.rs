//! How a handle expects B and C to be stored.

use super::preparation::Preparation;
use super::signature::{Operand, Role, Signature};
use super::storage::{Order, Storage};
use crate::base::error::Result;
use crate::base::scalar::{Element, Format};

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
    favours_all_widths: bool,
}

impl Layout {
    /// A layout for each class of widths: contiguous vectors, up to 4, 16 and 128 columns, and more. Python looks these
    /// up in wisdom, and the command prepares them.
    #[doc(hidden)]
    pub const CLASSES: [Self; 5] =
        [Self::packed(1), Self::about(4), Self::about(8), Self::about(48), Self::about(1000)];

    /// Row-major B and C with `n` columns and no gaps.
    pub const fn packed(n: usize) -> Self {
        Self { n, order: Some(Order::RowMajor), leading: None, favours_all_widths: false }
    }

    /// Row-major B and C with `n` columns, whose rows start `ldb` and `ldc` elements apart.
    pub const fn strided(n: usize, ldb: usize, ldc: usize) -> Self {
        Self { leading: Some((ldb, ldc)), ..Self::packed(n) }
    }

    /// Column-major B and C with `n` columns that start `ldb` and `ldc` elements apart: K and M if there are no gaps.
    pub const fn column_major(n: usize, ldb: usize, ldc: usize) -> Self {
        Self { order: Some(Order::ColumnMajor), ..Self::strided(n, ldb, ldc) }
    }

    /// Any N, order and leading dimensions, taken from each call's views. Slices count as row-major with no gaps.
    /// The handle is tuned for, and is fastest on, row-major matrices of `typical_n` columns with no gaps.
    pub const fn any(typical_n: usize) -> Self {
        Self { favours_all_widths: true, ..Self::about(typical_n) }
    }

    /// Like [`any`](Self::any), where only calls of about `typical_n` columns need to be fast. For a large A, the handle
    /// then holds one copy of it, and not one for each class of widths.
    pub const fn about(typical_n: usize) -> Self {
        Self { order: None, ..Self::packed(typical_n) }
    }

    /// The signature of a product with an A of this shape.
    pub(crate) fn resolve<T: Element>(self, (m, k): (usize, usize)) -> Result<Signature> {
        let n = if self.order.is_some() { self.n } else { self.n.clamp(1, 1 << 20) };
        let (order, (ldb, ldc)) = (self.order.unwrap_or(Order::RowMajor), self.leading.unwrap_or((n, n)));
        let b = Operand { role: Role::Input, storage: Storage::new::<T>("B", (k, n), order, ldb)? };
        let c = Operand { role: Role::Output, storage: Storage::new::<T>("C", (m, n), order, ldc)? };
        Ok(Signature {
            operands: vec![b, c],
            is_fixed: self.order.is_some(),
            favours_all_widths: self.favours_all_widths,
            format: Format::of::<T>(),
            preparation: Preparation::NONE,
            graph_blocks: None,
        })
    }
}
