//! Decides, row by row, whether a rewritten program keeps the accuracy contract.
//!
//! Both programs are multiplied out in double-double arithmetic. See `docs/accuracy.md` for the rules.

use std::ops::Range;

use super::whole::{self, HEADROOM};
use super::{Program, Term};
use crate::base::error::Result;
use crate::base::scalar::Precision;
use crate::system::room::{ensure_room, try_filled, try_reserve, try_with_capacity};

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

/// Bounds on one value and the sums on the way to it, where B holds whole numbers of at most 1.
#[derive(Clone, Copy, Default)]
struct Bounds {
    /// The value is at most this large,
    norm: f64,
    /// and a multiple of this.
    unit: f64,
    /// Its running total is always a multiple of this.
    unit_of_terms: f64,
    /// The most that any total on the way can be.
    peak: f64,
    /// The same, with each total counted in its own unit.
    peak_units: f64,
    /// The roundings on the way, each times the factor between it and this value.
    underflows: f64,
}

impl Bounds {
    const ROW_OF_B: Self =
        Self { norm: 1.0, unit: 1.0, unit_of_terms: 1.0, peak: 1.0, peak_units: 1.0, underflows: 0.0 };

    /// For a sum with these terms and weights. `earlier` has the bounds of its sources.
    fn of(terms: impl Iterator<Item = Term>, weights: &[Weight], earlier: &[Self]) -> Self {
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

/// Every sum of a program in terms of the rows of B.
struct Expansion {
    weights: Vec<Weight>,
    /// For each row of C, its weights and bounds.
    rows: Vec<(Range<usize>, Bounds)>,
}

impl Expansion {
    /// `None` once more than [`MOST_WORK`] weights have been combined.
    fn new(program: &Program) -> Result<Option<Self>> {
        let (mut weights, mut rows) =
            (try_with_capacity(WHAT, program.inputs)?, try_filled(WHAT, Default::default(), program.outputs)?);
        let mut bounds = try_with_capacity(WHAT, program.values())?;
        bounds.resize(program.inputs, Bounds::ROW_OF_B);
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
            let own = Bounds::of(sum.terms(), &weights[first..], &bounds);
            bounds.push(own);
            if let Some(row) = sum.row {
                weights[first..].sort_unstable_by_key(|weight| weight.column);
                rows[row as usize] = (first..weights.len(), own);
            }
            starts.push(weights.len());
        }
        Ok(Some(Self { weights, rows }))
    }

    fn row(&self, row: usize) -> (&[Weight], &Bounds) {
        let (weights, bounds) = &self.rows[row];
        (&self.weights[weights.clone()], bounds)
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
        let (epsilon, entry_limit) =
            (plain.precision.epsilon(), amplification_limit(plain.precision) + plain.inputs as f64 + 2.0);
        let (precision, range_limit, reads_c) = (plain.precision, plain.range_limit()?, plain.beta != 0.0);
        Ok(Expansion::new(plain)?.map(|plain| Self { plain, precision, epsilon, entry_limit, range_limit, reads_c }))
    }

    /// A verdict for each row of C, or `None` past the work limit.
    pub fn check(&self, program: &Program) -> Result<Option<Vec<Verdict>>> {
        let Some(rewritten) = Expansion::new(program)? else { return Ok(None) };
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
        let allowed = if exact { 0.0 } else { ROW_LIMIT * self.epsilon * norm };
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
