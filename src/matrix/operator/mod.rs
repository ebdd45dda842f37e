//! The fixed matrix A.

mod compose;
mod csr;
mod factor;
mod real_form;

use std::sync::Arc;

use num_complex::Complex;
use sprs::{CsMatViewI, SpIndex};

use crate::base::error::{Error, Result};
use crate::base::scalar::{Element, Precision};
use crate::matrix::view::MatRef;
pub(crate) use csr::Csr;
use factor::Factor;

/// The fixed matrix A, real or complex, in compressed sparse rows, or a product of such matrices. Cloning it is cheap.
///
/// ```
/// use fsspmdm::{MatRef, Operator};
///
/// let a = Operator::from_dense(MatRef::new(&[1.0, 0.0, 2.0, 0.0, 3.0, 0.0], 2, 3)?)?;
/// assert_eq!((a.shape(), a.stored_entries()), ((2, 3), 3));
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Operator {
    /// In the order in which they are applied; never empty.
    factors: Vec<Arc<Factor>>,
}

impl Operator {
    /// The most rows or columns that A may have.
    pub const MAX_DIMENSION: usize = 1 << 27;
    /// The most entries that A may store.
    pub const MAX_ENTRIES: usize = 1 << 30;
    /// The most rows that the factors of A may have together.
    pub(crate) const MAX_ROWS_IN_FACTORS: usize = 4 * Self::MAX_DIMENSION;

    /// The non-zero entries of a dense matrix.
    pub fn from_dense<T: Element>(a: MatRef<'_, T>) -> Result<Self> {
        let (rows, columns) = a.shape();
        let entries = (0..rows).flat_map(move |row| {
            (0..columns).filter_map(move |column| {
                a.get(row, column).filter(|value| *value != T::default()).map(|value| (row, column, value))
            })
        });
        Self::from_entries(a.shape(), entries)
    }

    /// A sprs matrix, in either storage order.
    pub fn from_sprs<T: Element, I: SpIndex, P: SpIndex>(a: CsMatViewI<'_, T, I, P>) -> Result<Self> {
        let entries = (0..a.outer_dims()).flat_map(|outer| {
            a.indptr().outer_inds_sz(outer).map(move |at| {
                let (inner, value) = (a.indices()[at].index(), a.data()[at]);
                if a.is_csr() { (outer, inner, value) } else { (inner, outer, value) }
            })
        });
        Self::from_entries(a.shape(), entries)
    }

    /// Entries as `(row, column, value)`, counted from 0, in any order. Repeated positions are summed.
    pub fn from_entries<T: Element>(
        shape: (usize, usize),
        entries: impl IntoIterator<Item = (usize, usize, T), IntoIter: Clone>,
    ) -> Result<Self> {
        let entries = entries.into_iter().map(|(row, column, value)| (row, column, value.to_complex()));
        Ok(Self { factors: vec![Arc::new(Factor::new(shape, entries, T::IS_COMPLEX)?)] })
    }

    /// The operator that applies `self` and then `next`: the product `next`·`self`, which is never multiplied out.
    ///
    /// ```
    /// use fsspmdm::Operator;
    ///
    /// let spread = Operator::from_entries((3, 1), [(0, 0, 1.0), (2, 0, 2.0)])?;
    /// let gather = Operator::from_entries((2, 3), [(0, 0, 1.0), (1, 2, 1.0)])?;
    /// assert_eq!(spread.then(&gather)?.shape(), (2, 1));
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn then(&self, next: &Self) -> Result<Self> {
        let expected = (next.shape().0, self.shape().0);
        if next.shape() != expected {
            return Err(Error::Shape { what: "the next factor", expected, found: next.shape() });
        }
        Ok(Self { factors: [&self.factors[..], &next.factors[..]].concat() })
    }

    /// Aᵀ.
    pub fn transposed(&self) -> Result<Self> {
        self.transposed_with(|value| value)
    }

    /// Aᴴ, the conjugate transpose. For a real operator, it is Aᵀ.
    ///
    /// ```
    /// use fsspmdm::{Complex, Operator};
    ///
    /// let a = Operator::from_entries((1, 2), [(0, 1, Complex::new(1.0, 2.0))])?;
    /// assert_eq!(a.adjoint()?, Operator::from_entries((2, 1), [(1, 0, Complex::new(1.0, -2.0))])?);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn adjoint(&self) -> Result<Self> {
        self.transposed_with(|value| value.conj())
    }

    fn transposed_with(&self, change: impl Fn(Complex<f64>) -> Complex<f64>) -> Result<Self> {
        let transpose = |factor: &Arc<Factor>| {
            let entries = factor.entries().map(|(row, column, value)| (column, row, change(value)));
            Factor::new((factor.real.cols(), factor.real.rows()), entries, factor.is_complex()).map(Arc::new)
        };
        Ok(Self { factors: self.factors.iter().rev().map(transpose).collect::<Result<_>>()? })
    }

    /// The numbers of rows and columns: M and K.
    pub fn shape(&self) -> (usize, usize) {
        (self.factors[self.factors.len() - 1].real.rows(), self.factors[0].real.cols())
    }

    /// The number of stored entries, over all factors.
    pub fn stored_entries(&self) -> usize {
        self.factors.iter().map(|factor| factor.real.nnz()).sum()
    }

    /// Whether any of it was made from complex numbers, whatever their values. It then needs a complex handle.
    pub fn is_complex(&self) -> bool {
        self.factors.iter().any(|factor| factor.is_complex())
    }

    /// The matrices whose product this is, in the order in which they are applied. There is one unless
    /// [`then`](Self::then) or [`kron`](Self::kron) was used. A complex factor has its real parts here, and the rest in
    /// [`imaginary_parts`](Self::imaginary_parts).
    pub fn factors(&self) -> impl ExactSizeIterator<Item = CsMatViewI<'_, f64, u32>> + Clone {
        self.factors.iter().map(|factor| factor.real.view())
    }

    /// For each of the [`factors`](Self::factors), the imaginary parts of its stored entries, or `None` if it is real.
    pub fn imaginary_parts(&self) -> impl ExactSizeIterator<Item = Option<&[f64]>> + Clone {
        self.factors.iter().map(|factor| factor.imaginary.as_deref())
    }

    /// Every stored `(row, column, value)` of every factor, row by row. A real value has an imaginary part of zero.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, Complex<f64>)> + Clone {
        self.factors.iter().flat_map(|factor| factor.entries())
    }

    /// Each factor as an operator of its own, in the order in which they are applied.
    pub fn each_factor(&self) -> impl ExactSizeIterator<Item = Self> {
        self.factors.iter().map(|factor| Self { factors: vec![factor.clone()] })
    }

    /// The matrix of a real operator that has one factor.
    pub(crate) fn only_factor(&self) -> &Csr {
        &self.factors[0].real
    }

    /// Refuses values for the stored entries, factor by factor, that are not finite in the type.
    pub(crate) fn check_range(&self, precision: Precision, values: impl Iterator<Item = f64>) -> Result<()> {
        let Some((index, value)) = values.enumerate().find(|(_, value)| !precision.round(*value).is_finite()) else {
            return Ok(());
        };
        let (row, column, _) = self.entries().nth(index).unwrap_or_default();
        Err(Error::NonFiniteEntry { row, column, value, precision })
    }

    pub(crate) fn has_pattern_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|a| a.factors.iter().map(|factor| csr::pattern(&factor.real)));
        own.eq(others)
    }
}
