//! Rust's operators on the values of a graph.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{IntoRows, Pointwise, Rows};
use crate::matrix::operator::Operator;

macro_rules! arithmetic {
    ($($trait:ident $method:ident $operation:ident),*) => {$(
        impl<'g, Other: IntoRows<'g>> $trait<Other> for Rows<'g> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.binary(Pointwise::$operation, other)
            }
        }

        impl<'g> $trait<Rows<'g>> for f64 {
            type Output = Rows<'g>;

            fn $method(self, other: Rows<'g>) -> Rows<'g> {
                self.into_rows(other.graph()).binary(Pointwise::$operation, other)
            }
        }
    )*};
}
arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

impl Neg for Rows<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Pointwise::Negate)
    }
}

/// The matrix product.
impl<'g> Mul<Rows<'g>> for &Operator {
    type Output = Rows<'g>;

    fn mul(self, value: Rows<'g>) -> Rows<'g> {
        value.times(self)
    }
}
