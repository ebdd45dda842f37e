//! The reference interpreter: slow, obvious, and the definition of what every kernel must return.

use super::Program;
use crate::base::scalar::Scalar;

/// Runs the program on one column of B and C. `fused` is false only to mirror a CPU without FMA.
pub(crate) fn interpret<T: Scalar>(program: &Program, b: &[T], c: &mut [T], fused: bool) {
    let mut values = b.to_vec();
    for sum in program.sums() {
        let mut total = match sum.row {
            Some(row) if program.beta != 0.0 => T::from_f64(program.beta) * c[row as usize],
            _ => T::default(),
        };
        for term in sum.terms() {
            let (coefficient, source) = (T::from_f64(term.coefficient), values[term.source as usize]);
            total = if fused { coefficient.fused(source, total) } else { coefficient * source + total };
        }
        if let Some(row) = sum.row {
            c[row as usize] = total;
        }
        values.push(total);
    }
}
