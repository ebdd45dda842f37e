//! The reference interpreter: slow, obvious, and the definition of what every kernel must return.

use super::{Function, Program};
use crate::base::scalar::Scalar;

/// Runs the program on one column of its inputs and outputs. `fused` is false only to mirror a CPU without FMA.
pub(crate) fn interpret<T: Scalar>(program: &Program, inputs: &[T], outputs: &mut [T], fused: bool) {
    let mut values = inputs.to_vec();
    for (index, sum) in program.sums().enumerate() {
        let terms = sum.terms().map(|term| (T::from_f64(term.coefficient), values[term.source as usize]));
        let mut total = match sum.row {
            Some(row) if program.reads_c(&sum) => T::from_f64(program.beta) * outputs[row as usize],
            _ => T::default(),
        };
        if program.function(index) == Function::Sum {
            for (coefficient, source) in terms {
                total = if fused { coefficient.fused(source, total) } else { coefficient * source + total };
            }
        } else {
            let mut signed = [T::default(); 4];
            for (slot, (sign, source)) in signed.iter_mut().zip(terms) {
                *slot = sign * source;
            }
            total = program.function(index).apply(signed, fused);
        }
        if let Some(row) = sum.row {
            outputs[row as usize] = total;
        }
        values.push(total);
    }
}
