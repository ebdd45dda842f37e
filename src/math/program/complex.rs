//! Complex alpha and beta, split into the real ones of a program and the factors of the copies of B and C.
//!
//! A complex beta multiplies C before the program adds to it. A complex alpha is a power of two, which the program
//! takes, times a number of about size 1, which multiplies B and so leaves it in range. Neither touches A, whose zero
//! parts stay zero.

use num_complex::Complex;

use super::Scaling;
use super::whole::power_of_two_below;
use crate::base::error::Result;
use crate::base::scalar::Precision;
use crate::matrix::preparation::{Change, Preparation};
use crate::system::float_mode::with_default_float_mode;

/// The scalars as the user gave them, and the type that their parts are computed in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ComplexScaling {
    pub precision: Precision,
    pub alpha: Complex<f64>,
    pub beta: Complex<f64>,
}

impl ComplexScaling {
    pub fn new(precision: Precision, alpha: Complex<f64>, beta: Complex<f64>) -> Result<Self> {
        let (re, im) = (Scaling::new(precision, alpha.re, beta.re)?, Scaling::new(precision, alpha.im, beta.im)?);
        Ok(Self { precision, alpha: Complex::new(re.alpha, im.alpha), beta: Complex::new(re.beta, im.beta) })
    }

    /// The program's scalars.
    pub fn real(&self) -> Scaling {
        let Self { precision, alpha, beta } = *self;
        with_default_float_mode(|| {
            let size = alpha.re.abs().max(alpha.im.abs()).max(f64::MIN_POSITIVE);
            Scaling {
                precision,
                alpha: if alpha.im == 0.0 { alpha.re } else { power_of_two_below(size) },
                beta: if beta.im == 0.0 { beta.re } else { 1.0 },
            }
        })
    }

    /// What is left for the copies to do. `uses_real_form` says whether the program reads i·B as well as B.
    pub fn preparation(&self, uses_real_form: bool) -> Preparation {
        let Self { alpha, beta, .. } = *self;
        with_default_float_mode(|| {
            let factor = if alpha.im == 0.0 { None } else { Some(alpha / self.real().alpha) };
            Preparation {
                b: Change { factor, adds_rows_times_i: uses_real_form },
                c: Change { factor: if beta.im == 0.0 { None } else { Some(beta) }, ..Change::NONE },
            }
        })
    }
}
