//! Where the matrices of many products are.

use crate::matrix::storage::Storage;

/// A number of products, and the steps between their matrices. A plain count converts to it.
///
/// By default, each matrix starts where one more row (or column) of the one before would.
///
/// ```
/// use fsspmdm::gemm::{Batch, Descriptor, Gemm};
///
/// let gemm = Gemm::<f64>::dispatch(&Descriptor::new(1, 1, 2))?;
/// let mut c = [0.0; 2];
/// gemm.execute_batch(Batch::new(2).step_a(0), &[1.0, 2.0], &[3.0, 4.0, 5.0, 6.0], &mut c)?; // One A for both.
/// assert_eq!(c, [11.0, 17.0]);
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Batch {
    pub(crate) count: usize,
    steps: [Option<usize>; 3],
}

impl Batch {
    /// `count` products whose matrices follow each other.
    pub const fn new(count: usize) -> Self {
        Self { count, steps: [None; 3] }
    }

    /// Elements from one A to the next; 0 uses the same one throughout.
    pub const fn step_a(mut self, elements: usize) -> Self {
        self.steps[0] = Some(elements);
        self
    }

    /// Elements from one B to the next; 0 uses the same one throughout.
    pub const fn step_b(mut self, elements: usize) -> Self {
        self.steps[1] = Some(elements);
        self
    }

    /// Elements from one C to the next. Products run in order, so they may overlap. A reduction has only one C.
    pub const fn step_c(mut self, elements: usize) -> Self {
        self.steps[2] = Some(elements);
        self
    }

    /// Elements from one A, B and C to the next.
    #[inline]
    pub(crate) fn steps(&self, matrices: &[Storage; 3]) -> [usize; 3] {
        [0, 1, 2].map(|index| self.steps[index].unwrap_or_else(|| matrices[index].batch_step()))
    }
}

impl From<usize> for Batch {
    fn from(count: usize) -> Self {
        Self::new(count)
    }
}
