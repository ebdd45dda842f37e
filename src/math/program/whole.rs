//! Whole numbers, and whole numbers over a power of two: the values that arithmetic can keep exact.

use crate::base::scalar::Precision;

/// Rule 6 leaves this factor of the significand to the sums on the way to a row.
pub(crate) const HEADROOM: f64 = 16.0;

/// The largest power of two that divides `value`; infinity for zero, which every number divides.
#[inline]
pub(crate) fn unit(value: f64) -> f64 {
    let (size, bits) = (value.abs(), value.abs().to_bits());
    if size == 0.0 {
        return f64::INFINITY;
    }
    let is_power_of_two = bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    // Otherwise the lowest bit that is set lies in the significand.
    if is_power_of_two { size } else { size - f64::from_bits(bits & (bits - 1)) }
}

/// The most units that a sum may count before the type has to round it.
pub(crate) fn most_units(precision: Precision) -> f64 {
    2.0 / precision.epsilon()
}

/// Whether a row has so few digits that its product with some whole numbers is promised to be exact.
pub(crate) fn is_whole(row: impl Iterator<Item = f64>, precision: Precision) -> bool {
    let (mut norm, mut row_unit) = (0.0, f64::INFINITY);
    for value in row {
        norm += value.abs();
        row_unit = row_unit.min(unit(value));
        if HEADROOM * (norm / row_unit) > most_units(precision) {
            return false;
        }
    }
    true
}

/// The largest number that divides all the values. The remainder of two floats is exact, so Euclid's method is too.
pub(crate) fn common_divisor(values: impl Iterator<Item = f64>) -> f64 {
    let mut divisor = 0.0;
    for value in values {
        let mut other = value.abs();
        while other != 0.0 {
            (divisor, other) = (other, divisor % other);
        }
    }
    divisor
}

/// The largest power of two that is at most `size`, which must be normal.
pub(crate) fn power_of_two_below(size: f64) -> f64 {
    f64::from_bits(size.to_bits() & f64::INFINITY.to_bits())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_and_divisors() {
        assert_eq!([12.0, -0.375, 8.0, 5e-324].map(unit), [4.0, 0.125, 8.0, 5e-324]);
        assert_eq!(common_divisor([1.5, -3.75, 0.0].into_iter()), 0.75);
        assert!(is_whole([1.0, 4.0, 6.0 / 256.0].into_iter(), Precision::F32));
        assert!(!is_whole([0.1, 0.2].into_iter(), Precision::F64));
    }
}
