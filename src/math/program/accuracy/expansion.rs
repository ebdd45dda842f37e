//! Multiplies a program out, so that each sum becomes a row of the matrix that it really applies.
//!
//! A row of B has one weight, on itself. A sum's weights are those of its sources, scaled and added column by column.

use std::ops::Range;

use super::WHAT;
use super::bounds::Bounds;
use super::weight::{Weight, halves};
use crate::base::error::Result;
use crate::math::program::Program;
use crate::system::room::{try_filled, try_reserve, try_with_capacity};

/// Bounds the check, in weights combined, beside what the size of A calls for.
const MOST_WORK: usize = 1 << 24;

/// Every sum of a program in terms of the rows of B.
pub(super) struct Expansion {
    pub weights: Vec<Weight>,
    /// For each row of C, its weights and bounds.
    rows: Vec<(Range<usize>, Bounds)>,
}

impl Expansion {
    /// `None` once too many weights have been combined for an A with so many entries.
    pub fn new(program: &Program, entries: usize) -> Result<Option<Self>> {
        let mut weights = try_with_capacity(WHAT, program.inputs)?;
        weights.extend((0..program.inputs as u32).map(Weight::row_of_b));
        let mut rows = try_filled(WHAT, Default::default(), program.outputs)?;
        let mut bounds = try_with_capacity(WHAT, program.values())?;
        bounds.resize(program.inputs, Bounds::ROW_OF_B);
        // Where each value's weights start.
        let mut starts = try_with_capacity(WHAT, program.values() + 1)?;
        starts.extend(0..=program.inputs);
        // Where each column's latest weight is. One before `first` belongs to an earlier sum.
        let mut places = try_filled(WHAT, 0, program.inputs)?;
        let mut work = 0;
        for sum in program.sums() {
            let first = weights.len();
            for (position, term) in sum.terms().enumerate() {
                let sources = starts[term.source as usize]..starts[term.source as usize + 1];
                work += sources.len();
                if work > MOST_WORK + 16 * entries {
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

    pub fn row(&self, row: usize) -> (&[Weight], &Bounds) {
        let (weights, bounds) = &self.rows[row];
        (&self.weights[weights.clone()], bounds)
    }
}
