//! The arithmetic of a product: which sums are formed, and in which order. No plan changes it.

mod accuracy;
mod complex;
mod copies;
mod cost;
mod function;
mod interpret;
mod partial_sums;
mod range;
mod scaling;
mod structure;
mod summation;
pub(crate) mod whole;

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::{Error, Result, within_limit};
use crate::base::scalar::Precision;
use crate::matrix::operator::Operator;
use crate::system::room::{try_reserve, try_with_capacity};
pub(crate) use accuracy::{Checker, Verdict, amplification_limit};
pub(crate) use complex::ComplexScaling;
pub(crate) use cost::ADDITION_COST;
pub use cost::Operations;
pub(crate) use function::{Comparison, Function};
pub(crate) use interpret::interpret;
pub(crate) use scaling::{NewValues, Scaling, Start};
pub use structure::Structure;
pub use summation::Summation;

/// A row of B if below [`Program::inputs`]; otherwise the result of sum `value - inputs`.
pub(crate) type Value = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    pub source: Value,
    pub coefficient: f64,
}

impl Term {
    /// Whether the term is a plain addition or subtraction.
    pub fn is_unit(&self) -> bool {
        self.coefficient.abs() == 1.0
    }
}

/// One sum. It starts from beta·C if it is a row of C, else from zero, and takes in each term with one rounding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sum<'a> {
    /// The row of C that it becomes. Other sums are temporaries, and only those are sources of later sums.
    pub row: Option<u32>,
    pub sources: &'a [Value],
    pub coefficients: &'a [f64],
    /// The position of its first term among all terms of the program.
    pub first_term: usize,
}

impl Sum<'_> {
    pub fn terms(&self) -> impl ExactSizeIterator<Item = Term> + Clone {
        self.sources.iter().zip(self.coefficients).map(|(&source, &coefficient)| Term { source, coefficient })
    }
}

/// Some sums of a graph's program that follow each other.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub first_sum: usize,
    /// A stage reads only from lower levels and, if it is pointwise, from earlier stages of its own level.
    pub level: u32,
    /// The product that it applies, sum for sum, as a program of its own. `None` for the pointwise steps of one row.
    pub product: Option<Arc<Program>>,
}

/// A list of sums, each over rows of B and earlier temporaries, with exactly one for each row of C.
///
/// In a graph's program, read inputs and outputs for the rows of B and C. Its sums may have other [`Function`]s too.
#[derive(Debug)]
pub(crate) struct Program {
    pub precision: Precision,
    pub inputs: usize,
    pub outputs: usize,
    pub beta: f64,
    /// Coefficients may be replaced later, so kernels assume nothing about them.
    pub variable: bool,
    starts: Vec<u32>,
    rows: Vec<u32>,
    sources: Vec<Value>,
    coefficients: Vec<f64>,
    /// These two are empty unless the program is a graph's.
    functions: Vec<Function>,
    stages: Vec<Stage>,
}

const TEMPORARY: u32 = u32::MAX;

impl Program {
    /// A program with no sums yet, for the same product as `self`.
    pub fn emptied(&self) -> Self {
        Self { beta: self.beta, variable: self.variable, ..Self::empty(self.precision, self.inputs, self.outputs) }
    }

    /// A program with no sums yet, and no beta.
    pub fn empty(precision: Precision, inputs: usize, outputs: usize) -> Self {
        let (rows, sources, coefficients, functions, stages) = Default::default();
        let starts = vec![0];
        Self {
            precision,
            inputs,
            outputs,
            beta: 0.0,
            variable: false,
            starts,
            rows,
            sources,
            coefficients,
            functions,
            stages,
        }
    }

    /// A itself: each factor's rows summed in column order. A variable program keeps stored zeros.
    pub fn plain(a: &Operator, scaling: Scaling, variable: bool) -> Result<Self> {
        let Scaling { precision, alpha, beta } = scaling;
        let (outputs, inputs) = a.shape();
        a.check_range(precision, a.factors().flat_map(|factor| factor.into_raw_storage().2).copied())?;
        within_limit("the number of entries in all factors", a.stored_entries(), Operator::MAX_ENTRIES)?;
        let rows: usize = a.factors().map(|factor| factor.rows()).sum();
        within_limit("the number of rows in all factors", rows, Operator::MAX_ROWS_IN_FACTORS)?;

        let folds = a.factors().last().is_some_and(|last| last.data().iter().all(|&v| scaling.folds(v)));
        if variable {
            let mut factors = a.factors();
            let matrix = factors.next().filter(|_| factors.len() == 0);
            scaling.check_values(a, matrix.ok_or(Error::Update("A is a product of factors"))?.data())?;
        }
        let spare = if folds { 0 } else { outputs };
        let mut program = Self { beta, variable, ..Self::empty(precision, inputs, outputs) };
        program.reserve(rows + spare, a.stored_entries() + spare)?;
        if alpha == 0.0 {
            (0..outputs as u32).for_each(|row| _ = program.push(Some(row), []));
            return Ok(program);
        }

        let mut first_source = 0;
        for (index, factor) in a.factors().enumerate() {
            let is_result = folds && index + 1 == a.factors().len();
            let scale = if is_result { alpha } else { 1.0 };
            let first_value = program.values() as Value;
            for (row, entries) in factor.outer_iterator().enumerate() {
                let terms = entries.iter().filter(|(_, value)| variable || **value != 0.0).map(|(column, value)| {
                    Term { source: first_source + column as Value, coefficient: precision.round(scale * value) }
                });
                program.push(is_result.then_some(row as u32), terms);
            }
            first_source = first_value;
        }
        for row in 0..spare as u32 {
            program.push(Some(row), [Term { source: first_source + row, coefficient: alpha }]);
        }
        Ok(program)
    }

    fn reserve(&mut self, sums: usize, terms: usize) -> Result<()> {
        try_reserve("the program", &mut self.starts, sums)?;
        try_reserve("the program", &mut self.rows, sums)?;
        try_reserve("the program", &mut self.sources, terms)?;
        try_reserve("the program", &mut self.coefficients, terms)
    }

    pub fn try_clone(&self) -> Result<Self> {
        fn copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
            let mut copy = try_with_capacity("the program", items.len())?;
            copy.extend_from_slice(items);
            Ok(copy)
        }
        let (starts, rows, sources) = (copy(&self.starts)?, copy(&self.rows)?, copy(&self.sources)?);
        let (coefficients, functions) = (copy(&self.coefficients)?, copy(&self.functions)?);
        Ok(Self { starts, rows, sources, coefficients, functions, stages: self.stages.clone(), ..*self })
    }

    pub fn push(&mut self, row: Option<u32>, terms: impl IntoIterator<Item = Term>) -> Value {
        for term in terms {
            self.sources.push(term.source);
            self.coefficients.push(term.coefficient);
        }
        self.starts.push(self.sources.len() as u32);
        self.rows.push(row.unwrap_or(TEMPORARY));
        self.values() as Value - 1
    }

    /// Like [`push`](Self::push), for a graph's program.
    pub fn push_step(&mut self, function: Function, row: Option<u32>, terms: impl IntoIterator<Item = Term>) -> Value {
        self.functions.push(function);
        self.push(row, terms)
    }

    /// The steps from here on are a new stage.
    pub fn begin_stage(&mut self, level: u32, product: Option<Arc<Self>>) {
        self.stages.push(Stage { first_sum: self.len(), level, product });
    }

    /// Each stage of a graph's program, with its sums.
    pub fn stages(&self) -> impl Iterator<Item = (&Stage, Range<usize>)> {
        let ends = self.stages.iter().skip(1).map(|next| next.first_sum).chain([self.len()]);
        self.stages.iter().zip(ends).map(|(stage, end)| (stage, stage.first_sum..end))
    }

    #[inline]
    pub fn function(&self, index: usize) -> Function {
        self.functions.get(index).copied().unwrap_or(Function::Sum)
    }

    /// The number of sums.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The number of rows of B and sums together.
    pub fn values(&self) -> usize {
        self.inputs + self.len()
    }

    pub fn temporaries(&self) -> usize {
        self.len() - self.outputs
    }

    /// Every term's coefficient, sum by sum.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    #[inline(always)]
    pub fn sum(&self, index: usize) -> Sum<'_> {
        let terms = self.starts[index] as usize..self.starts[index + 1] as usize;
        Sum {
            row: Some(self.rows[index]).filter(|&row| row != TEMPORARY),
            first_term: terms.start,
            sources: &self.sources[terms.clone()],
            coefficients: &self.coefficients[terms],
        }
    }

    pub fn sums(&self) -> impl DoubleEndedIterator<Item = Sum<'_>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.sum(index))
    }

    /// The number of terms in some sums that follow each other.
    pub fn terms_in(&self, sums: &Range<usize>) -> usize {
        (self.starts[sums.end] - self.starts[sums.start]) as usize
    }

    /// The index of the sum that computes a value; `None` for a row of B.
    #[inline]
    pub fn producer(&self, value: Value) -> Option<usize> {
        (value as usize).checked_sub(self.inputs)
    }

    /// What a sum starts from.
    #[inline]
    pub fn start(&self, sum: &Sum<'_>) -> Start {
        if sum.row.is_some() { Start::of(self.beta) } else { Start::Zero }
    }

    /// Whether a sum starts from what C holds.
    #[inline]
    pub fn reads_c(&self, sum: &Sum<'_>) -> bool {
        self.start(sum) != Start::Zero
    }

    /// Whether a sum leaves its row of C as it is.
    pub fn is_idle(&self, sum: &Sum<'_>) -> bool {
        sum.sources.is_empty() && self.start(sum) == Start::Stored
    }

    /// With alpha = 0, a program reads no row of B.
    pub fn reads_inputs(&self) -> bool {
        !self.coefficients.is_empty() || self.temporaries() > 0
    }
}
