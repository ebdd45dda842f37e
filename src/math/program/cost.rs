//! Operation counts, and the cost model that chooses among programs.

use std::fmt;

use super::{Function, Program, Sum};

/// An addition's cost in products. Many cores have adders beside their multipliers, so it is less than one.
/// It is the same on every machine, because the program must be.
pub(crate) const ADDITION_COST: f64 = 0.5;

/// The arithmetic done for each column of C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operations {
    /// Multiplications, fused with an addition or not. In a fused kernel, divisions and roots count here too.
    pub products: usize,
    /// Additions and subtractions on their own, and a fused kernel's other pointwise operations.
    pub additions: usize,
}

impl Operations {
    /// Floating-point operations: two for a product, as in a core's peak, and one for an addition.
    pub fn flops(self) -> usize {
        2 * self.products + self.additions
    }

    pub(crate) fn cost(self) -> f64 {
        self.products as f64 + ADDITION_COST * self.additions as f64
    }

    pub(crate) fn total(self) -> usize {
        self.products + self.additions
    }
}

impl std::ops::AddAssign for Operations {
    fn add_assign(&mut self, more: Self) {
        self.products += more.products;
        self.additions += more.additions;
    }
}

impl fmt::Display for Operations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} products + {} additions", self.products, self.additions)
    }
}

/// Bounds the code of a sparse kernel, in operations for all vectors of a strip.
const MOST_UNROLLED: usize = 60_000;

impl Program {
    /// Whether it may have an instruction for each operation, on so many vectors side by side.
    pub fn is_unrollable(&self, vectors: usize) -> bool {
        (self.coefficients().len() + self.len()) * vectors <= MOST_UNROLLED && self.inputs <= 1 << 20
    }

    pub fn operations(&self) -> Operations {
        let mut count = Operations::default();
        for (index, sum) in self.sums().enumerate() {
            match self.function(index) {
                Function::Sum => count += self.operations_of(&sum),
                Function::Constant(_) => {}
                Function::Product | Function::MultiplyAdd | Function::Quotient | Function::Root => count.products += 1,
                Function::Absolute | Function::Minimum | Function::Maximum | Function::Choice(_) => {
                    count.additions += 1
                }
            }
        }
        count
    }

    fn operations_of(&self, sum: &Sum<'_>) -> Operations {
        let units = if self.variable { 0 } else { sum.terms().filter(|term| term.is_unit()).count() };
        let starts_free = units > 0 && !self.reads_c(sum) && sum.coefficients[0].abs() == 1.0;
        let scales_c = self.reads_c(sum) && self.beta.abs() != 1.0;
        Operations {
            products: sum.sources.len() - units + usize::from(scales_c),
            additions: units - usize::from(starts_free),
        }
    }
}
