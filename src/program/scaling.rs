//! alpha and beta, and the values that they can be applied to.

use crate::error::{Error, Result};
use crate::operator::Operator;
use crate::scalar::{Precision, Scalar};

/// The scalars of C = alpha·A·B + beta·C, and the type that it is computed in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    pub precision: Precision,
    pub alpha: f64,
    pub beta: f64,
}

impl Scaling {
    pub fn new(precision: Precision, alpha: f64, beta: f64) -> Result<Self> {
        match [("alpha", alpha), ("beta", beta)].into_iter().find(|scalar| !scalar.1.is_finite()) {
            Some((name, value)) => Err(Error::NonFiniteScalar { name, value }),
            None => Ok(Self { precision, alpha, beta }),
        }
    }

    /// Whether alpha·value can be one coefficient: scaling must not push it out of the type's normal range.
    #[inline]
    pub fn folds(&self, value: f64) -> bool {
        let (smallest, largest) = match self.precision {
            Precision::F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Precision::F64 => (f64::MIN_POSITIVE, f64::MAX),
        };
        let size = (self.alpha * value).abs();
        (size <= largest) & (size >= smallest.min(value.abs()))
    }

    /// Checks new values for the stored entries of `a`.
    pub fn check_values<V: Scalar>(&self, a: &Operator, values: &[V]) -> Result<()> {
        if values.len() != a.stored_entries() {
            return Err(Error::Shape {
                what: "the list of values",
                expected: (a.stored_entries(), 1),
                found: (values.len(), 1),
            });
        }
        let scaling = if self.alpha == 0.0 { &Self { alpha: 1.0, ..*self } } else { self };
        if values.iter().fold(true, |all, &value| all & scaling.folds(value.into())) {
            return Ok(());
        }
        a.check_range(self.precision, values.iter().map(|&value| value.into()))?;
        Err(Error::Update("alpha times one of the values is outside the type's normal range"))
    }
}
