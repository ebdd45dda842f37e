//! What the copies of complex B and C do to them, so that a real program is all that is left to run.

use num_complex::Complex;

/// What happens to one operand on its way to the kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Change {
    /// Multiplies every entry. Its parts are numbers of the operand's precision.
    pub factor: Option<Complex<f64>>,
    /// Whether each row is followed by i times that row.
    pub adds_rows_times_i: bool,
}

impl Change {
    pub const NONE: Self = Self { factor: None, adds_rows_times_i: false };

    /// The rows of the copy for each of the operand's.
    #[inline]
    pub fn rows_for_each(self) -> usize {
        if self.adds_rows_times_i { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Preparation {
    pub b: Change,
    /// It adds no rows.
    pub c: Change,
}

impl Preparation {
    /// For graphs, and wherever A, alpha and beta are real.
    pub const NONE: Self = Self { b: Change::NONE, c: Change::NONE };

    /// The change to an operand of the signature.
    #[inline]
    pub fn of(&self, operand: usize) -> Change {
        if operand == 0 { self.b } else { self.c }
    }
}
