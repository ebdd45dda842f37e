//! Finds rows that have a symmetry of their own, which the other rows lack.
//!
//! Stacked derivatives are like that: each direction is symmetric under other reflections, and all are dense. Two rows
//! with the same absolute values show how a symmetry moves the columns, and that shows which other rows it serves.

use super::block::{Block, Budget, Entry, Tolerance, weights};
use super::cut::{self, Piece};

/// As many as a cube has rotations.
const MOST_TRIED: usize = 24;

/// The smallest such set of rows, and the rest.
pub(super) fn cut(block: &Block, tolerance: &Tolerance, budget: &mut Budget) -> Option<Vec<Piece<Block>>> {
    let slack = 2.0 * tolerance.absolute * (block.columns as f64).sqrt();
    let full_rows = block.rows().filter(|row| row.len() == block.columns);
    let mut norms: Vec<(f64, &[Entry])> =
        full_rows.map(|row| (row.iter().map(|entry| entry.value.abs()).sum(), row)).collect();
    norms.sort_by(|a, b| a.0.total_cmp(&b.0));
    // Rows with most twins are fixed by no symmetry, so their values tell all columns apart.
    let twins = norms.chunk_by(|a, b| b.0 - a.0 <= slack).max_by_key(|twins| twins.len())?;
    budget.spend(twins.len().min(MOST_TRIED) * block.entries.len())?;

    let by_size = |row: &[Entry]| {
        let mut entries = row.to_vec();
        entries.sort_by(|a, b| a.value.abs().total_cmp(&b.value.abs()));
        entries
    };
    let fingerprint = |row: &[Entry], weights: &[f64]| {
        row.iter().map(|entry| weights[entry.column as usize] * entry.value).sum::<f64>().abs()
    };
    let (first, weights) = (by_size(twins[0].1), weights(block.columns));
    let mut known: Vec<f64> = block.rows().map(|row| fingerprint(row, &weights)).collect();
    known.sort_by(f64::total_cmp);
    let is_known = |found: f64| {
        known.get(known.partition_point(|&known| known < found - slack)).is_some_and(|&known| known <= found + slack)
    };

    let mut smallest: Option<[Vec<u32>; 2]> = None;
    for twin in twins[1..].iter().take(MOST_TRIED) {
        let mut moved = vec![0.0; block.columns];
        for (from, to) in first.iter().zip(by_size(twin.1)) {
            moved[from.column as usize] = weights[to.column as usize] * (from.value * to.value).signum();
        }
        // The symmetry serves a row if it takes it to a row of the block.
        let (served, rest): (Vec<u32>, Vec<u32>) =
            (0..block.height() as u32).partition(|&row| is_known(fingerprint(block.row(row as usize), &moved)));
        let is_useful = served.len().min(rest.len()) >= (block.height() / 8).max(4);
        if is_useful && smallest.as_ref().is_none_or(|[fewest, _]| served.len() < fewest.len()) {
            smallest = Some([served, rest]);
        }
    }
    Some(cut::pieces(block, smallest?.into()))
}
