//! Decides, row by row, whether a rewritten program keeps the accuracy contract.
//!
//! Both programs are multiplied out in double-double arithmetic. See `docs/accuracy.md` for the rules.

use std::ops::Range;

use super::{Program, Term};
use crate::error::Result;
use crate::room::{ensure_room, try_filled, try_reserve, try_with_capacity};
use crate::scalar::Precision;

/// How far a row's absolute values, and its error in ε, may exceed the row's 1-norm.
const ROW_LIMIT: f64 = 16.0;
/// Bounds the check, in weights combined.
const MOST_WORK: usize = 1 << 24;
const WHAT: &str = "the accuracy check";

/// L in the entry-by-entry bound (L + K + 2)·ε·|A|·|B|.
pub(crate) fn amplification_limit(precision: Precision) -> f64 {
    match precision {
        Precision::F32 => 1024.0,
        Precision::F64 => 131072.0,
    }
}

/// What one row of B contributes to one sum.
#[derive(Clone, Copy, Default)]
struct Weight {
    column: u32,
    /// The coefficient is `high + low`.
    high: f64,
    low: f64,
    /// The same with every coefficient on the way made positive.
    magnitude: f64,
    /// Each path's magnitude times the roundings along it.
    rounding: f64,
}

/// The two halves of a number, whose products with other halves are exact (Dekker).
fn halves(value: f64) -> (f64, f64) {
    let spread = value * 134217729.0;
    let upper = spread - (spread - value);
    (upper, value - upper)
}

impl Weight {
    #[inline]
    fn add(&mut self, source: &Self, factor: f64, (factor_upper, factor_lower): (f64, f64), roundings: f64) {
        let product = factor * source.high;
        let (upper, lower) = halves(source.high);
        let product_error =
            ((factor_upper * upper - product) + factor_upper * lower + factor_lower * upper) + factor_lower * lower;
        let sum = self.high + product;
        let taken = sum - self.high;
        self.low += (self.high - (sum - taken)) + (product - taken) + product_error + factor * source.low;
        self.high = sum;
        self.magnitude += factor.abs() * source.magnitude;
        self.rounding += factor.abs() * (source.rounding + roundings * source.magnitude);
    }
}

/// Every sum of a program in terms of the rows of B.
struct Expansion {
    weights: Vec<Weight>,
    /// For each row of C, its weights.
    rows: Vec<Range<usize>>,
}

impl Expansion {
    /// `None` once more than [`MOST_WORK`] weights have been combined.
    fn new(program: &Program) -> Result<Option<Self>> {
        let (mut weights, mut rows) =
            (try_with_capacity(WHAT, program.inputs)?, try_filled(WHAT, 0..0, program.outputs)?);
        let mut starts = try_with_capacity(WHAT, program.values() + 1)?;
        weights.extend((0..program.inputs as u32).map(|column| Weight {
            column,
            high: 1.0,
            magnitude: 1.0,
            ..Weight::default()
        }));
        starts.extend(0..=program.inputs);
        let (mut places, mut work) = (try_filled(WHAT, 0, program.inputs)?, 0);
        for sum in program.sums() {
            let first = weights.len();
            for (position, term) in sum.terms().enumerate() {
                let sources = starts[term.source as usize]..starts[term.source as usize + 1];
                work += sources.len();
                if work > MOST_WORK {
                    return Ok(None);
                }
                try_reserve(WHAT, &mut weights, sources.len())?;
                let is_exact = position == 0 && term.is_unit() && !program.reads_c(&sum);
                let roundings = (sum.sources.len() - position - usize::from(is_exact)) as f64;
                let split = halves(term.coefficient);
                for source in sources {
                    let source: Weight = weights[source];
                    let place = &mut places[source.column as usize];
                    if *place < first {
                        *place = weights.len();
                        weights.push(Weight { column: source.column, ..Weight::default() });
                    }
                    weights[*place].add(&source, term.coefficient, split, roundings);
                }
            }
            if let Some(row) = sum.row {
                weights[first..].sort_unstable_by_key(|weight| weight.column);
                rows[row as usize] = first..weights.len();
            }
            starts.push(weights.len());
        }
        Ok(Some(Self { weights, rows }))
    }

    fn row(&self, row: usize) -> &[Weight] {
        &self.weights[self.rows[row].clone()]
    }
}

/// What becomes of one row of a rewritten program.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    /// It holds, with this factor in place of L + K + 2.
    Holds(f64),
    /// It should hold once these products are added.
    Mend(Vec<Term>),
    Fails,
}

/// Compares rewrites with the plain program.
pub(crate) struct Checker {
    plain: Expansion,
    epsilon: f64,
    entry_limit: f64,
}

impl Checker {
    /// `None` if multiplying the plain program out is too much work.
    pub fn new(plain: &Program) -> Result<Option<Self>> {
        let (epsilon, entry_limit) =
            (plain.precision.epsilon(), amplification_limit(plain.precision) + plain.inputs as f64 + 2.0);
        Ok(Expansion::new(plain)?.map(|plain| Self { plain, epsilon, entry_limit }))
    }

    /// A verdict for each row of C, or `None` past the work limit.
    pub fn check(&self, program: &Program) -> Result<Option<Vec<Verdict>>> {
        let Some(rewritten) = Expansion::new(program)? else { return Ok(None) };
        // For the verdicts, and for the program that is mended after them.
        ensure_room(WHAT, 64 * self.plain.weights.len() + 256 * program.values() + 64 * program.coefficients().len())?;
        Ok(Some((0..program.outputs).map(|row| self.check_row(self.plain.row(row), rewritten.row(row))).collect()))
    }

    /// Every comparison is written so that a NaN from overflow fails it.
    fn check_row(&self, wanted: &[Weight], found: &[Weight]) -> Verdict {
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
        let allowed = ROW_LIMIT * self.epsilon * norm;
        let mut error: f64 = errors.iter().map(|term| term.coefficient.abs()).sum();
        if error > allowed {
            errors.sort_by(|a, b| a.coefficient.abs().total_cmp(&b.coefficient.abs()));
            while let Some(largest) = errors.pop_if(|_| error > 0.99 * allowed) {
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
