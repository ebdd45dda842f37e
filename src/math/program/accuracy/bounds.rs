//! How large, and how finely divided, the values of a program can be. The rules on range and whole numbers need both.

use super::weight::Weight;
use crate::base::scalar::Precision;
use crate::math::program::{Term, whole};

/// Bounds on one value and the sums on the way to it, where B holds whole numbers of at most 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    /// The value is at most this large,
    norm: f64,
    /// and a multiple of this.
    unit: f64,
    /// Its running total is always a multiple of this.
    pub unit_of_terms: f64,
    /// The most that any total on the way can be.
    pub peak: f64,
    /// The same, with each total counted in its own unit.
    pub peak_units: f64,
    /// The roundings on the way, each times the factor between it and this value.
    pub underflows: f64,
}

impl Bounds {
    pub const ROW_OF_B: Self =
        Self { norm: 1.0, unit: 1.0, unit_of_terms: 1.0, peak: 1.0, peak_units: 1.0, underflows: 0.0 };

    /// For a sum with these terms and weights. `earlier` has the bounds of its sources.
    pub fn of(terms: impl Iterator<Item = Term>, weights: &[Weight], earlier: &[Self]) -> Self {
        let mut own = Self { unit: f64::INFINITY, unit_of_terms: f64::INFINITY, ..Self::default() };
        let mut total = 0.0;
        for Term { source, coefficient } in terms {
            let source = &earlier[source as usize];
            total += coefficient.abs() * source.norm;
            own.unit_of_terms = own.unit_of_terms.min(whole::unit(coefficient) * source.unit);
            own.peak = own.peak.max(source.peak);
            own.peak_units = own.peak_units.max(source.peak_units);
            own.underflows += 1.0 + coefficient.abs() * source.underflows;
        }
        own.peak = own.peak.max(total);
        own.peak_units = own.peak_units.max(total / own.unit_of_terms);
        let is_exact = own.peak_units <= whole::most_units(Precision::F64);
        if is_exact {
            // Terms may cancel, in size and in their last digits.
            own.norm = weights.iter().map(|weight| weight.high.abs()).sum();
            own.unit = weights.iter().map(|weight| whole::unit(weight.high)).fold(f64::INFINITY, f64::min);
        } else {
            (own.norm, own.unit) = (total, own.unit_of_terms);
        }
        own
    }
}
