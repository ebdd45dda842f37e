//! Tells from a few rows whether a large, sparse matrix is worth searching.
//!
//! Every rewrite that pays in such a matrix relates a row to another one with mostly the same columns: part of one is a
//! multiple of the other, or the two have the same values in another order. The probe looks for the closest such
//! relatives of some rows, in one pass over the entries.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::block::scramble;
use crate::base::error::Result;
use crate::math::program::{Program, Sum};
use crate::system::room::try_filled;

/// One for each bit of a `u16`.
const PROBED_ROWS: usize = 16;
/// Rows with fewer columns in common gain too little from each other.
const FEWEST_SHARED: usize = 4;
/// Coarser than any rewrite's tolerance, so that none is missed.
const CLOSENESS: f64 = 1e-6;

/// The share of a typical row's entries, among these sums, that it has in common with its relatives.
pub(super) fn related_share(program: &Program, sums: Range<usize>) -> Result<f64> {
    let probed = probed_rows(program, &sums);
    // For each source, which of the probed rows read it.
    let mut readers = try_filled("the search for structure", 0u16, program.values())?;
    for (bit, &index) in probed.iter().enumerate() {
        for &source in program.sum(index).sources {
            readers[source as usize] |= 1 << bit;
        }
    }

    // For each entry of each probed row, the best likeness of a row that has its column too.
    let mut likenesses: Vec<Vec<f64>> =
        probed.iter().map(|&index| vec![0.0; program.sum(index).sources.len()]).collect();
    let mut comparison = Comparison::default();
    for other in sums {
        let (candidate, mut met, mut met_twice) = (program.sum(other), 0, 0);
        for &source in candidate.sources {
            met_twice |= met & readers[source as usize];
            met |= readers[source as usize];
        }
        while met_twice != 0 {
            let bit = met_twice.trailing_zeros() as usize;
            met_twice &= met_twice - 1;
            let shared = candidate.sources.iter().filter(|&&source| readers[source as usize] >> bit & 1 == 1).count();
            if other != probed[bit] && shared >= FEWEST_SHARED.max(likenesses[bit].len() / 4) {
                comparison.run(&program.sum(probed[bit]), &candidate, &mut likenesses[bit]);
            }
        }
    }
    let shares = likenesses.iter().map(|row| row.iter().sum::<f64>() / row.len() as f64);
    Ok(shares.sum::<f64>() / probed.len().max(1) as f64)
}

/// The rows that hold some entries spread over the whole, so that long rows count as much as they cost.
fn probed_rows(program: &Program, sums: &Range<usize>) -> Vec<usize> {
    let (mut rows, mut passed) = (Vec::new(), 0);
    let stretch = (program.terms_in(sums) / PROBED_ROWS).max(1);
    for index in sums.clone() {
        passed += program.sum(index).sources.len();
        while rows.len() < PROBED_ROWS && rows.len() * stretch + scramble(rows.len() as u64) as usize % stretch < passed
        {
            rows.push(index);
        }
    }
    rows
}

/// Compares two rows. It keeps its lists only so as not to allocate them each time.
#[derive(Default)]
struct Comparison {
    positions: Vec<usize>,
    ratios: FxHashSet<u64>,
}

impl Comparison {
    /// Raises the likenesses of the row's entries in the columns that the other row has too.
    fn run(&mut self, row: &Sum<'_>, other: &Sum<'_>, likenesses: &mut [f64]) {
        self.positions.clear();
        self.ratios.clear();
        let (mut norm, mut other_norm, mut has_same_sizes) = (0.0, 0.0, true);
        let is_close = |a: f64, b: f64| (a - b).abs() <= CLOSENESS * a;
        let (mut here, mut there) = (0, 0);
        while here < row.sources.len() && there < other.sources.len() {
            let (source, other_source) = (row.sources[here], other.sources[there]);
            if source == other_source {
                let (value, other_value) = (row.coefficients[here], other.coefficients[there]);
                self.positions.push(here);
                // Rounded to 20 bits. The rare pair that straddles a step is merely missed.
                self.ratios.insert((other_value / value).to_bits().wrapping_add(1 << 31) >> 32);
                (norm, other_norm) = (norm + value.abs(), other_norm + other_value.abs());
                has_same_sizes &= is_close(value.abs(), other_value.abs());
            }
            here += usize::from(source <= other_source);
            there += usize::from(other_source <= source);
        }
        let is_reordered = is_close(norm, other_norm) && !has_same_sizes;
        // Otherwise each group of equal ratios leaves one product.
        let likeness = if is_reordered { 1.0 } else { 1.0 - self.ratios.len() as f64 / self.positions.len() as f64 };
        for &position in &self.positions {
            likenesses[position] = likenesses[position].max(likeness);
        }
    }
}
