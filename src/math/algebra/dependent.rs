//! Computes rows that are combinations of other rows from those rows' results.
//!
//! Gaussian elimination picks a basis among the rows, and gives every other row as a combination of it. A block of rank
//! r then costs r full rows, and r terms for each other row. Rows whose combination cancels too much stay as they are.

use super::block::{Block, Budget, Entry, Split, Tolerance};
use crate::math::program::whole::HEADROOM;

/// How much larger than the row itself a combination's absolute values may be. Symmetries need room too.
const MOST_GROWTH: f64 = 8.0;

/// The basis rows as a first stage, and the combinations as a second. `None` if the block has full rank.
pub(super) fn split(block: &Block, tolerance: &Tolerance, budget: &mut Budget) -> Option<Split> {
    let (rows, columns) = block.shape();
    let most = rows.min(columns);
    budget.spend(rows * columns * most / 4)?;

    // Elimination with complete pivoting. Each row is `columns` residuals, then its coefficients on the basis rows.
    let width = columns + most;
    let mut work = vec![0.0; rows * width];
    for (row, entry) in block.all() {
        work[row as usize * width + entry.column as usize] = entry.value;
    }
    // A small row is as good a pivot as a large one, and would suffer more from being combined of others.
    let norms: Vec<f64> = block.rows().map(|row| row.iter().map(|entry| entry.value.abs()).sum()).collect();
    let (mut basis, mut others): (Vec<usize>, Vec<usize>) = (Vec::new(), (0..rows).collect());
    loop {
        let mut largest = (0.0, None);
        for (place, &row) in others.iter().enumerate() {
            for (column, residual) in work[row * width..][..columns].iter().enumerate() {
                if residual.abs() > tolerance.absolute && residual.abs() / norms[row] > largest.0 {
                    largest = (residual.abs() / norms[row], Some((place, column)));
                }
            }
        }
        let Some((place, column)) = largest.1 else { break };
        if basis.len() + 1 >= most {
            return None;
        }
        let pivot_row = others.remove(place);
        let mut pivot = work[pivot_row * width..][..=columns + basis.len()].to_vec();
        pivot[columns + basis.len()] = -1.0;
        basis.push(pivot_row);
        for &row in &others {
            let row = &mut work[row * width..][..width];
            let factor = row[column] / pivot[column];
            for (value, pivot) in row.iter_mut().zip(&pivot) {
                *value -= factor * pivot;
            }
        }
    }

    let mut second: Vec<_> =
        basis.iter().zip(0..).map(|(&row, place)| (row as u32, Entry::exact(place, 1.0))).collect();
    let mut remainder = Vec::new();
    for &row in &others {
        let coefficients = &mut work[row * width + columns..][..basis.len()];
        if tolerance.is_whole {
            // Elimination leaves noise on coefficients that should be exact. If they are not, the row is unsound.
            for value in coefficients.iter_mut() {
                *value = (*value * HEADROOM).round() / HEADROOM;
            }
        }
        let coefficients = (0..).zip(&*coefficients);
        let terms: Vec<_> = coefficients
            .filter(|term| term.1.abs() > 64.0 * tolerance.epsilon)
            .map(|(place, &value)| Entry::exact(place, value))
            .collect();
        if is_sound(block, &basis, &terms, row, tolerance) {
            second.extend(terms.iter().map(|&term| (row as u32, term)));
        } else {
            remainder.extend(block.row(row).iter().map(|&entry| (row as u32, entry)));
        }
    }
    let mut first = Block::new(columns);
    for &row in &basis {
        first.push_row(block.row(row).iter().map(|entry| Entry::exact(entry.column, entry.value)));
    }
    Some(Split {
        stages: vec![first, Block::from_entries((rows, basis.len()), second.iter().copied())],
        remainder: Block::from_entries(block.shape(), remainder.iter().copied()),
    })
}

/// Whether the combination gives the row, reads no column that the row does not, and cancels little.
fn is_sound(block: &Block, basis: &[usize], terms: &[Entry], row: usize, tolerance: &Tolerance) -> bool {
    let mut sums = vec![(0.0, 0.0); block.columns];
    for term in terms {
        for entry in block.row(basis[term.column as usize]) {
            let (sum, product) = (&mut sums[entry.column as usize], term.value * entry.value);
            *sum = (sum.0 + product, sum.1 + product.abs());
        }
    }
    let (mut norm, mut growth, mut error) = (0.0, 0.0, 0.0);
    for entry in block.row(row) {
        let (value, magnitude) = std::mem::take(&mut sums[entry.column as usize]);
        if magnitude > entry.cap || !tolerance.allows(entry, value) {
            return false;
        }
        norm += entry.value.abs();
        growth += magnitude;
        error += (value - entry.value).abs();
    }
    let is_accurate = growth <= MOST_GROWTH * norm && error <= 16.0 * tolerance.epsilon * norm;
    terms.len() < block.row(row).len() && is_accurate && sums.iter().all(|sum| sum.1 == 0.0)
}
