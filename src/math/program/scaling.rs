//! alpha and beta, and the values that they can be applied to.

use crate::base::error::{Error, Result};
use crate::base::scalar::{Numbers, Precision, Scalar};
use crate::matrix::operator::Operator;
use crate::system::float_mode::with_default_float_mode;

/// The scalars of C = alpha·A·B + beta·C, and the type that it is computed in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    pub precision: Precision,
    pub alpha: f64,
    pub beta: f64,
}

/// How beta·C enters a sum. Every kind of kernel, GEMM included, takes its cases from here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// It does not, and C is never read.
    Zero,
    /// As C holds it.
    Stored,
    /// With a multiplication by beta.
    Scaled,
}

impl Start {
    #[inline]
    pub fn of(beta: f64) -> Self {
        match beta {
            0.0 => Self::Zero,
            1.0 => Self::Stored,
            _ => Self::Scaled,
        }
    }
}

/// New coefficients for a variable program: alpha, and A's stored values, one for each term.
#[derive(Clone, Copy)]
pub(crate) struct NewValues<'a> {
    pub alpha: f64,
    pub values: Numbers<'a>,
}

impl NewValues<'_> {
    #[inline]
    pub fn coefficient(&self, term: usize) -> f64 {
        match self.values {
            Numbers::F32(values) => self.alpha * f64::from(values[term]),
            Numbers::F64(values) => self.alpha * values[term],
        }
    }
}

impl Precision {
    /// Rounds alpha or beta, which `name` names in errors, to this type. A value that would become infinite or zero is
    /// refused, since that changes the product and not only its last digit.
    ///
    /// ```
    /// use fsspmdm::Precision;
    ///
    /// assert_eq!(Precision::F32.scalar("alpha", 0.1)?, f64::from(0.1f32));
    /// assert!(Precision::F32.scalar("alpha", 1e-50).is_err());
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn scalar(self, name: &'static str, value: f64) -> Result<f64> {
        with_default_float_mode(|| match self.round(value) {
            rounded if !rounded.is_finite() => Err(Error::NonFiniteScalar { name, value: rounded }),
            rounded if rounded == 0.0 && value != 0.0 => Err(Error::VanishingScalar { name, value, precision: self }),
            rounded => Ok(rounded),
        })
    }
}

impl Scaling {
    pub fn new(precision: Precision, alpha: f64, beta: f64) -> Result<Self> {
        Ok(Self { precision, alpha: precision.scalar("alpha", alpha)?, beta: precision.scalar("beta", beta)? })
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

    /// Checks new values for the stored entries of `a`. A complex entry takes two: its real and imaginary parts.
    pub fn check_values<V: Scalar>(&self, a: &Operator, values: &[V]) -> Result<()> {
        let parts = if a.is_complex() { 2 } else { 1 };
        if values.len() != parts * a.stored_entries() {
            return Err(Error::Shape {
                what: "the list of values",
                expected: (a.stored_entries(), parts),
                found: (values.len(), 1),
            });
        }
        let scaling = if self.alpha == 0.0 { &Self { alpha: 1.0, ..*self } } else { self };
        if values.iter().fold(true, |all, &value| all & scaling.folds(value.into())) {
            return Ok(());
        }
        for part in 0..parts {
            a.check_range(self.precision, values.iter().skip(part).step_by(parts).map(|&value| value.into()))?;
        }
        Err(Error::Update("alpha times one of the values is outside the type's normal range"))
    }
}
