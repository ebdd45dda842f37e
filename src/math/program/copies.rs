//! Takes out of a chain's program the sums that compute nothing: copies, zeros, and rows that no later factor reads.
//!
//! Composed operators are full of them, since shorter chains are padded with identities. The sums that remain keep their
//! terms in order, so only the sign of a zero can change.

use super::{Program, Sum, Term, Value};
use crate::base::error::Result;
use crate::system::room::try_filled;

const WHAT: &str = "the program";

/// For each sum, a value or its negative that equals it; `None` if it is zero.
struct Aliases<'p> {
    program: &'p Program,
    of_sums: Vec<Option<Term>>,
}

impl<'p> Aliases<'p> {
    fn new(program: &'p Program) -> Result<Self> {
        let mut aliases = Self { program, of_sums: try_filled(WHAT, None, program.len())? };
        for (index, sum) in program.sums().enumerate() {
            let itself = Term { source: (program.inputs + index) as Value, coefficient: 1.0 };
            let is_zero = aliases.terms(&sum).next().is_none();
            aliases.of_sums[index] = if is_zero { None } else { Some(aliases.copied(&sum).unwrap_or(itself)) };
        }
        Ok(aliases)
    }

    /// The terms of a sum, on sources that are neither copies nor zeros.
    fn terms(&self, sum: &Sum<'_>) -> impl Iterator<Item = Term> {
        sum.terms().filter_map(|term| {
            let Some(producer) = self.program.producer(term.source) else { return Some(term) };
            let alias = self.of_sums[producer]?;
            Some(Term { coefficient: alias.coefficient * term.coefficient, ..alias })
        })
    }

    /// The only term of a sum that is a value or its negative.
    fn copied(&self, sum: &Sum<'_>) -> Option<Term> {
        let mut terms = self.terms(sum);
        match (terms.next(), terms.next()) {
            (Some(only), None) if only.is_unit() => Some(only),
            _ => None,
        }
    }
}

impl Program {
    /// The same product, where every temporary does some arithmetic and is used.
    pub fn without_copies(self) -> Result<Self> {
        let aliases = Aliases::new(&self)?;
        let mut uses = try_filled(WHAT, 0u32, self.values())?;
        for (index, sum) in self.sums().enumerate().rev() {
            if sum.row.is_some() || uses[self.inputs + index] > 0 {
                for term in aliases.terms(&sum) {
                    uses[term.source as usize] += 1;
                }
            }
        }
        // A row of C that only copies a temporary, which nothing else reads, takes that temporary's place.
        let mut replaced = try_filled(WHAT, None, self.outputs)?;
        for sum in self.sums() {
            if let (Some(row), Some(copied)) = (sum.row, aliases.copied(&sum))
                && let Some(producer) = self.producer(copied.source)
                && uses[copied.source as usize] == 1
                && !self.reads_c(&sum)
            {
                replaced[row as usize] = Some((producer, copied.coefficient));
                uses[copied.source as usize] = 0;
            }
        }

        let mut program = self.emptied();
        program.reserve(self.len(), self.coefficients.len())?;
        let mut new_values = try_filled(WHAT, 0, self.len())?;
        for (index, sum) in self.sums().enumerate() {
            let (summed, sign) = match sum.row {
                Some(row) => replaced[row as usize].unwrap_or((index, 1.0)),
                None if uses[self.inputs + index] > 0 => (index, 1.0),
                None => continue,
            };
            let summed = self.sum(summed);
            let terms = aliases.terms(&summed).map(|term| Term {
                source: self.producer(term.source).map_or(term.source, |producer| new_values[producer]),
                coefficient: sign * term.coefficient,
            });
            new_values[index] = program.push(sum.row, terms);
        }
        Ok(program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::scalar::Precision;
    use crate::math::program::Scaling;
    use crate::matrix::operator::Operator;

    #[test]
    fn padding_leaves_no_sums_or_terms() -> Result<()> {
        let a = Operator::from_entries((2, 2), [(0, 0, 2.0), (0, 1, 3.0), (1, 0, 5.0), (1, 1, 7.0)])?;
        let cubed = a.then(&a)?.then(&a)?;
        // A transpose has its padding last.
        for padded in [Operator::vstack([&cubed, &a])?, Operator::hstack([&cubed, &a])?.transposed()?] {
            let plain = Program::plain(&padded, Scaling::new(Precision::F64, 1.0, 0.0)?, false)?;
            let program = plain.without_copies()?;
            assert_eq!((program.len(), program.coefficients().len()), (8, 16));
        }
        Ok(())
    }
}
