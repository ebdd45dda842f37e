//! What a small product is, as the user states it and as it is compiled.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::base::error::{Error, Result};
use crate::base::scalar::{Precision, Scalar};
use crate::base::target::Target;
use crate::kernels::linked;
use crate::kernels::plan::Prefetch;
use crate::matrix::storage::{Order, Storage};
use crate::system::settings;

/// Whether a factor is stored as it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transpose {
    /// A is stored m × k, or B is stored k × n.
    No,
    /// A is stored k × m, or B is stored n × k.
    Yes,
}

/// All that a [`Gemm`](crate::gemm::Gemm) is compiled for, but its type.
///
/// ```
/// use fsspmdm::Order;
/// use fsspmdm::gemm::{Descriptor, Gemm, Transpose};
///
/// // As dgemm("T", "N", 1, 1, 2, 3.0, a, 2, b, 2, 1.0, c, 1).
/// let descriptor = Descriptor::new(1, 1, 2)
///     .order(Order::ColumnMajor)
///     .transposes(Transpose::Yes, Transpose::No)
///     .leading_dimensions(2, 2, 1)
///     .alpha(3.0)
///     .beta(1.0);
/// let mut c = [1.0];
/// Gemm::<f64>::dispatch(&descriptor)?.execute(&[1.0, 2.0], &[3.0, 4.0], &mut c)?;
/// assert_eq!(c, [34.0]);
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Descriptor {
    sizes: [usize; 3],
    leading: Option<[usize; 3]>,
    alpha: Bits,
    beta: Bits,
    order: Order,
    transposes: [Transpose; 2],
    accumulation: Precision,
    prefetch: Prefetch,
    target: Option<Target>,
}

/// A number that is compared by its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Bits(u64);

impl Bits {
    const fn of(value: f64) -> Self {
        Self(value.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl Hash for Descriptor {
    /// Every dispatch hashes, so the fields are mixed side by side rather than one after another.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let fold = |[a, b, c]: [usize; 3]| a as u64 ^ (b as u64).rotate_left(21) ^ (c as u64).rotate_left(42);
        let scalars = self.alpha.0 ^ self.beta.0.rotate_left(32);
        state.write_u64(fold(self.sizes) ^ self.leading.map_or(0, fold).rotate_left(10) ^ scalars.swap_bytes());
    }
}

impl Descriptor {
    /// C = A·B, where C is m × n and the sums have k terms. All three matrices are row-major, with no gaps.
    #[inline]
    pub const fn new(m: usize, n: usize, k: usize) -> Self {
        Self {
            sizes: [m, n, k],
            leading: None,
            alpha: Bits::of(1.0),
            beta: Bits::of(0.0),
            order: Order::RowMajor,
            transposes: [Transpose::No; 2],
            accumulation: Precision::F32,
            prefetch: Prefetch::None,
            target: None,
        }
    }

    /// Elements from one stored row (or column, if column-major) of A, B and C to the next.
    #[inline]
    pub const fn leading_dimensions(self, lda: usize, ldb: usize, ldc: usize) -> Self {
        Self { leading: Some([lda, ldb, ldc]), ..self }
    }

    /// The storage order of all three matrices. BLAS, LIBXSMM and Fortran use [`Order::ColumnMajor`].
    #[inline]
    pub const fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Whether A and B are stored transposed.
    #[inline]
    pub const fn transposes(self, a: Transpose, b: Transpose) -> Self {
        Self { transposes: [a, b], ..self }
    }

    /// The factor of A·B; 1 by default. With 0, A and B are never read.
    #[inline]
    pub const fn alpha(self, alpha: f64) -> Self {
        Self { alpha: Bits::of(alpha), ..self }
    }

    /// The factor of the old C; 0 by default. With 0, C is never read.
    #[inline]
    pub const fn beta(self, beta: f64) -> Self {
        Self { beta: Bits::of(beta), ..self }
    }

    /// The least precision of the arithmetic. With [`Precision::F64`], a `Gemm<f32>` rounds to f32 only as it stores C.
    #[inline]
    pub const fn accumulation(self, accumulation: Precision) -> Self {
        Self { accumulation, ..self }
    }

    /// What to prefetch, unless `FSSPMDM_PREFETCH` overrides it: nothing (the default), this product's B and C
    /// ([`Prefetch::Ahead`]), or the matrices of the next product in a batch or in memory ([`Prefetch::NextPanel`]).
    #[inline]
    pub const fn prefetch(self, prefetch: Prefetch) -> Self {
        Self { prefetch, ..self }
    }

    /// The instruction set to use. The default is `FSSPMDM_TARGET`, or else the best that this machine has.
    #[inline]
    pub const fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// m, n and k.
    pub(crate) fn sizes(&self) -> [usize; 3] {
        self.sizes
    }

    /// Checks the descriptor, and fills in what it leaves to defaults and to the environment.
    pub(crate) fn resolve<T: Scalar>(&self) -> Result<Problem> {
        let [m, n, k] = self.sizes;
        let storage = |index: usize, what, (rows, columns)| {
            let is_transposed = self.transposes.get(index) == Some(&Transpose::Yes);
            let is_row_major = (self.order == Order::RowMajor) != is_transposed;
            let (order, packed) = if is_row_major { (Order::RowMajor, columns) } else { (Order::ColumnMajor, rows) };
            Storage::new::<T>(what, (rows, columns), order, self.leading.map_or(packed, |leading| leading[index]))
        };
        let matrices = [storage(0, "A", (m, k))?, storage(1, "B", (k, n))?, storage(2, "C", (m, n))?];
        let accumulation = if T::PRECISION == Precision::F64 { Precision::F64 } else { self.accumulation };
        let alpha = Bits::of(accumulation.scalar("alpha", self.alpha.get())?);
        let beta = Bits::of(accumulation.scalar("beta", self.beta.get())?);
        let target = settings::target(self.target)?;
        if !target.is_supported() {
            return Err(Error::UnsupportedTarget(target));
        }
        let prefetch = Prefetch::forced()?.unwrap_or(self.prefetch);
        Ok(Problem { precision: T::PRECISION, accumulation, matrices, alpha, beta, prefetch, target })
    }
}

/// A valid descriptor with nothing left open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    pub precision: Precision,
    pub accumulation: Precision,
    /// A, B and C as they are used: a transpose is a change of order.
    pub matrices: [Storage; 3],
    pub alpha: Bits,
    pub beta: Bits,
    pub prefetch: Prefetch,
    pub target: Target,
}

impl Problem {
    /// m, n and k.
    pub fn sizes(&self) -> [usize; 3] {
        let [a, _, c] = &self.matrices;
        [c.rows, c.columns, a.columns]
    }

    /// One line with all that decides what is read and written, and nothing of how.
    pub fn arithmetic(&self) -> String {
        Self { target: Target::Portable, prefetch: Prefetch::None, ..*self }.to_string().replacen(" portable", "", 1)
    }

    /// What an emitted kernel for it is found by.
    pub fn description(&self) -> String {
        linked::describe(self.arithmetic())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { precision, accumulation, matrices: [a, b, c], alpha, beta, prefetch, target } = self;
        let [m, n, k] = self.sizes();
        let order = if c.order == Order::RowMajor { "row" } else { "column" };
        let [first, second] = [a, b].map(|factor| if factor.order == c.order { 'n' } else { 't' });
        write!(f, "gemm {precision} {target} {order}-major {first}{second} m={m} n={n} k={k} ")?;
        write!(f, "lda={} ldb={} ldc={} alpha={alpha:?} beta={beta:?}", a.leading, b.leading, c.leading)?;
        if accumulation != precision {
            write!(f, " accumulation={accumulation}")?;
        }
        if *prefetch != Prefetch::None {
            write!(f, " prefetch={prefetch}")?;
        }
        Ok(())
    }
}
