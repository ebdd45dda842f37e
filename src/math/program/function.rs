//! What a step of a program computes from its terms. A product's program has only sums; a graph's has the others too.

use crate::base::scalar::Scalar;

/// A test of two numbers. With a NaN, only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
}

/// Outside a `Sum`, every term's coefficient is 1 or -1. The terms are called a, b, c and d here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Sum,
    /// It has no terms.
    Constant(f64),
    /// a·b.
    Product,
    /// a·b + c, rounded once.
    MultiplyAdd,
    /// a / b.
    Quotient,
    Root,
    Absolute,
    /// Of a and b; NaN if either is.
    Minimum,
    Maximum,
    /// c if the comparison of a with b holds, and otherwise d.
    Choice(Comparison),
}

impl Function {
    /// Numbers that are equal only for equal functions.
    pub fn as_words(self) -> [u64; 2] {
        match self {
            Self::Sum => [0, 0],
            Self::Constant(value) => [1, value.to_bits()],
            Self::Product => [2, 0],
            Self::MultiplyAdd => [3, 0],
            Self::Quotient => [4, 0],
            Self::Root => [5, 0],
            Self::Absolute => [6, 0],
            Self::Minimum => [7, 0],
            Self::Maximum => [8, 0],
            Self::Choice(comparison) => [9, comparison as u64],
        }
    }

    /// The value of any function but a sum. `fused` is false only on a CPU without FMA.
    #[inline(always)]
    pub fn apply<T: Scalar>(self, [a, b, c, d]: [T; 4], fused: bool) -> T {
        // For f32, a quotient or root that is rounded first to f64 still ends on the nearest f32.
        let (x, y): (f64, f64) = (a.into(), b.into());
        let choose = |holds: bool, yes: T, no: T| if holds { yes } else { no };
        match self {
            Self::Sum => unreachable!("a sum takes in its terms one by one"),
            Self::Constant(value) => T::from_f64(value),
            Self::Product => a * b,
            Self::MultiplyAdd if fused => a.fused(b, c),
            Self::MultiplyAdd => a * b + c,
            Self::Quotient => T::from_f64(x / y),
            Self::Root => T::from_f64(x.sqrt()),
            Self::Absolute => T::from_f64(x.abs()),
            Self::Minimum => choose(x < y || x.is_nan(), a, b),
            Self::Maximum => choose(x > y || x.is_nan(), a, b),
            Self::Choice(Comparison::Less) => choose(x < y, c, d),
            Self::Choice(Comparison::LessOrEqual) => choose(x <= y, c, d),
            Self::Choice(Comparison::Equal) => choose(x == y, c, d),
            Self::Choice(Comparison::NotEqual) => choose(x != y, c, d),
        }
    }
}
