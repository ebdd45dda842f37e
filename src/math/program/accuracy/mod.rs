//! Decides, row by row, whether a rewritten program keeps the accuracy contract.
//!
//! The plain and the rewritten program are both multiplied out, and their rows compared: the coefficients must agree,
//! and the paths to each must not be so large that their roundings matter. A row with a few coefficients slightly off
//! can be mended by adding the differences as terms. The numbered rules are those of `docs/accuracy.md`.

mod bounds;
mod expansion;
mod weight;

use super::whole::{self, HEADROOM};
use super::{Program, Term};
use crate::base::error::Result;
use crate::base::scalar::Precision;
use crate::system::room::ensure_room;
use bounds::Bounds;
use expansion::Expansion;
use weight::Weight;

/// How far a row's absolute values, and a short row's error in ε, may exceed the row's 1-norm.
const ROW_LIMIT: f64 = 16.0;
const WHAT: &str = "the accuracy check";

/// L in the entry-by-entry bound (L + K + 2)·ε·|A|·|B|.
pub(crate) fn amplification_limit(precision: Precision) -> f64 {
    match precision {
        Precision::F32 => 1024.0,
        Precision::F64 => 131072.0,
    }
}

/// What becomes of one row of a rewritten program.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    /// It holds, with this factor in place of L + K + 2.
    Holds(f64),
    /// It should hold once these products are added.
    Mend(Vec<Term>),
    /// It should hold if its terms are summed on their own, and beta·C is added last.
    SumFirst,
    Fails,
}

/// Compares rewrites with the plain program.
pub(crate) struct Checker {
    plain: Expansion,
    precision: Precision,
    epsilon: f64,
    entry_limit: f64,
    /// See [`Program::range_limit`].
    pub range_limit: f64,
    reads_c: bool,
}

impl Checker {
    /// `None` if multiplying the plain program out is too much work.
    pub fn new(plain: &Program) -> Result<Option<Self>> {
        let (precision, range_limit) = (plain.precision, plain.range_limit()?);
        let Some(expansion) = Expansion::new(plain, plain.coefficients().len())? else { return Ok(None) };
        Ok(Some(Self {
            plain: expansion,
            precision,
            epsilon: precision.epsilon(),
            entry_limit: amplification_limit(precision) + plain.inputs as f64 + 2.0,
            range_limit,
            reads_c: plain.beta != 0.0,
        }))
    }

    /// A verdict for each row of C, or `None` past the work limit.
    pub fn check(&self, program: &Program) -> Result<Option<Vec<Verdict>>> {
        let Some(rewritten) = Expansion::new(program, self.plain.weights.len())? else { return Ok(None) };
        // For the verdicts, and for the program that is mended after them.
        ensure_room(WHAT, 64 * self.plain.weights.len() + 256 * program.values() + 64 * program.coefficients().len())?;
        Ok(Some((0..program.outputs).map(|row| self.check_row(self.plain.row(row), rewritten.row(row))).collect()))
    }

    /// Every comparison is written so that a NaN from overflow fails it.
    fn check_row(&self, (wanted, plain): (&[Weight], &Bounds), (found, bounds): (&[Weight], &Bounds)) -> Verdict {
        // Rule 7. A rounding below the smallest normal number is off by at most ε/2 of that number.
        let is_in_range = bounds.peak <= self.range_limit && bounds.underflows * self.epsilon <= self.range_limit;
        if !is_in_range {
            return Verdict::Fails;
        }
        // Rule 6. In a product of factors, the plain program's own sums may count more units than the row does.
        let allowed_units = HEADROOM * plain.peak_units;
        let is_whole = allowed_units <= whole::most_units(self.precision);
        let verdict = self.check_errors(wanted, found, is_whole);
        if !is_whole || !matches!(verdict, Verdict::Holds(_)) {
            return verdict;
        }
        let stays_exact = bounds.peak_units <= allowed_units;
        if !stays_exact {
            return Verdict::Fails;
        }
        // beta·C may fill the significand, which leaves no digits for a finer unit.
        let is_finer = bounds.unit_of_terms < plain.unit_of_terms;
        if self.reads_c && is_finer { Verdict::SumFirst } else { verdict }
    }

    /// Rules 1 to 3. An `exact` row's coefficients may not be off at all.
    fn check_errors(&self, wanted: &[Weight], found: &[Weight], exact: bool) -> Verdict {
        let same_columns = wanted.iter().map(|weight| weight.column).eq(found.iter().map(|weight| weight.column));
        let norm: f64 = wanted.iter().map(|weight| weight.magnitude).sum();
        let magnitude: f64 = found.iter().map(|weight| weight.magnitude).sum();
        if !(same_columns && magnitude <= ROW_LIMIT * norm && (ROW_LIMIT * norm).is_finite()) {
            return Verdict::Fails;
        }

        let (mut corrections, mut errors, mut worst) = (Vec::new(), Vec::new(), 0.0f64);
        for (wanted, found) in wanted.iter().zip(found) {
            let missing = (wanted.high - found.high) + (wanted.low - found.low);
            let correction = Term { source: wanted.column, coefficient: missing };
            // A rounding costs ε/2, and one more went into alpha·A.
            let from_rounding = found.rounding / wanted.magnitude / 2.0 + 0.5;
            let factor = from_rounding + missing.abs() / wanted.magnitude / self.epsilon;
            if factor <= self.entry_limit {
                worst = worst.max(factor);
                errors.push(correction);
            } else if from_rounding <= self.entry_limit && missing.is_finite() {
                corrections.push(correction);
            } else {
                return Verdict::Fails;
            }
        }
        // Rule 1 allows 32 + √K. At least 16 of that is left to the roundings.
        let limit = ROW_LIMIT + (wanted.len() as f64).sqrt().min(ROW_LIMIT);
        let allowed = if exact { 0.0 } else { limit * self.epsilon * norm };
        let mut error: f64 = errors.iter().map(|term| term.coefficient.abs()).sum();
        if error > allowed {
            errors.sort_by(|a, b| a.coefficient.abs().total_cmp(&b.coefficient.abs()));
            while error > 0.99 * allowed
                && let Some(largest) = errors.pop_if(|term| term.coefficient != 0.0)
            {
                error -= largest.coefficient.abs();
                corrections.push(largest);
            }
        }
        match corrections.len() {
            0 => Verdict::Holds(worst),
            count if 2 * count <= wanted.len() => Verdict::Mend(corrections),
            _ => Verdict::Fails,
        }
    }
}
