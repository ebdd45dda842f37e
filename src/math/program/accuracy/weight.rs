//! One coefficient of a multiplied-out program, in double-double arithmetic.
//!
//! The `twofloat` crate does not serve here. Its products call `mul_add`, a library call unless the whole build assumes
//! FMA, and it renormalises after every step. That would slow this innermost loop and change the low parts, which end up
//! in mended rows and so in results.

/// What one row of B contributes to one sum.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    pub column: u32,
    /// The coefficient is `high + low`.
    pub high: f64,
    pub low: f64,
    /// The same with every coefficient on the way made positive.
    pub magnitude: f64,
    /// Each path's magnitude times the roundings along it.
    pub rounding: f64,
}

/// The two halves of a number, whose products with other halves are exact (Dekker).
#[inline]
pub(super) fn halves(value: f64) -> (f64, f64) {
    let spread = value * 134217729.0;
    let upper = spread - (spread - value);
    (upper, value - upper)
}

impl Weight {
    /// A row of B, in terms of itself.
    pub fn row_of_b(column: u32) -> Self {
        Self { column, high: 1.0, magnitude: 1.0, ..Self::default() }
    }

    /// Adds `factor` times `source`, which then passes through so many more `roundings`. The pair is the factor's
    /// [`halves`].
    #[inline]
    pub fn add(&mut self, source: &Self, factor: f64, (factor_upper, factor_lower): (f64, f64), roundings: f64) {
        let product = factor * source.high;
        let (upper, lower) = halves(source.high);
        let product_error =
            ((factor_upper * upper - product) + factor_upper * lower + factor_lower * upper) + factor_lower * lower;
        // What the sum loses is recovered exactly too (Knuth).
        let sum = self.high + product;
        let taken = sum - self.high;
        self.low += (self.high - (sum - taken)) + (product - taken) + product_error + factor * source.low;
        self.high = sum;
        self.magnitude += factor.abs() * source.magnitude;
        self.rounding += factor.abs() * (source.rounding + roundings * source.magnitude);
    }
}
