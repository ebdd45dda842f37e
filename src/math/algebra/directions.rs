//! Finds symmetries that mix rows, as those of a simplex mix the directions of a gradient.
//!
//! Rotating a triangle takes ∂r to ∂s − ∂r, which is no row of the block. With such differences added as rows, the
//! symmetries are permutations again. The added rows are found by their norms, which equal those of their images. Of all
//! rows, some whole orbits are then chosen that the block's own follow from by additions. They are about as many as the
//! block has, and have the full symmetry.

use super::automorphism::{self, Group};
use super::block::{Block, Budget, Entry, Split, Tolerance};

/// Three rows that add up to zero with these signs.
type Relation = [(usize, f64); 3];
/// A row in terms of the chosen ones: their places, with coefficients.
type Combination = Vec<(u32, f64)>;

/// The symmetric rows as a first stage, and the additions as a second. A row with a missing entry cannot come from rows
/// that have it, and is left in the remainder.
pub(super) fn split(block: &Block, tolerance: &Tolerance, budget: &mut Budget) -> Option<Split> {
    let (rows, columns) = block.shape();
    let can_be_combined = |row: &[Entry]| {
        let mean = row.iter().map(|entry| entry.value.abs()).sum::<f64>() / columns as f64;
        row.len() == columns && row.iter().all(|entry| entry.cap >= 6.0 * mean)
    };
    if 3 * block.rows().filter(|row| can_be_combined(row)).count() < 2 * rows {
        return None;
    }
    budget.spend(rows * rows * (columns + 16) / 16)?;
    let mut values = vec![vec![0.0; columns]; rows];
    for (row, entry) in block.all() {
        values[row as usize][entry.column as usize] = entry.value;
    }
    let relations = add_differences(&mut values, tolerance, budget)?;
    let mut extended = Block::new(columns);
    for row in &values {
        extended.push_row((0..).zip(row).map(|(column, &value)| Entry::exact(column, value)));
    }
    let group = automorphism::symmetries(&extended, tolerance, budget)?;
    let (chosen, combinations) = choose_orbits(orbits(&group, values.len()), &relations, values.len(), budget)?;

    let (mut additions, mut remainder) = (Block::new(chosen.len()), Block::new(columns));
    for (row, combination) in block.rows().zip(&combinations) {
        let (terms, left): (&[_], &[_]) = if can_be_combined(row) { (combination, &[]) } else { (&[], row) };
        additions.push_row(terms.iter().map(|&(place, coefficient)| Entry::exact(place, coefficient)));
        remainder.push_row(left.iter().copied());
    }
    // A single entry that kept to its own cap would spoil the symmetry. The accuracy check has the last word.
    let cap = block.entries.iter().fold(0.0, |largest, entry| entry.cap.max(largest));
    let mut symmetric = Block::new(columns);
    for &row in &chosen {
        symmetric.push_row((0..).zip(mean_of_images(&values, row, &group)).map(|(column, value)| Entry {
            column,
            value,
            cap,
        }));
    }
    Some(Split { stages: vec![symmetric, additions], remainder })
}

/// Appends each sum or difference of two rows that has the norms of some row. `None` unless most rows take part.
fn add_differences(rows: &mut Vec<Vec<f64>>, tolerance: &Tolerance, budget: &mut Budget) -> Option<Vec<Relation>> {
    let absolute_sum = |row: &[f64]| row.iter().map(|value| value.abs()).sum::<f64>();
    let mut norms: Vec<(f64, f64)> = rows.iter().map(|row| (dot(row, row), absolute_sum(row))).collect();
    let squares: Vec<f64> = norms.iter().map(|norms| norms.0).collect();
    norms.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let slack = 2.0 * tolerance.absolute * (rows[0].len() as f64).sqrt();

    let (count, mut relations) = (rows.len(), Vec::new());
    for first in 0..count {
        for second in 0..first {
            let product = dot(&rows[first], &rows[second]);
            for sign in [1.0, -1.0] {
                let square = squares[first] + squares[second] + 2.0 * sign * product;
                let square_slack = slack * (squares[first] + squares[second]).sqrt();
                let from = norms.partition_point(|known| known.0 < square - square_slack);
                let alike = norms[from..].iter().take_while(|known| known.0 <= square + square_slack).count();
                if alike == 0 {
                    continue;
                }
                // All rows are alike where their squares underflow.
                budget.spend(alike / 8)?;
                let sum: Vec<f64> = rows[first].iter().zip(&rows[second]).map(|(a, b)| a + sign * b).collect();
                let size = absolute_sum(&sum);
                if norms[from..from + alike].iter().any(|known| (known.1 - size).abs() <= slack) {
                    relations.push([(first, 1.0), (second, sign), (rows.len(), -1.0)]);
                    rows.push(sum);
                }
            }
        }
        if relations.len() > 2 * count {
            return None;
        }
    }
    if 3 * relations.len() >= count { Some(relations) } else { None }
}

/// In four partial sums, which run side by side.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left_fours, left_rest), (right_fours, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (left, right) in left_fours.iter().zip(right_fours) {
        for lane in 0..4 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f64>() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// A row without the noise by which it differs from its images. Later splits would take that for asymmetry.
fn mean_of_images(rows: &[Vec<f64>], row: usize, group: &Group) -> Vec<f64> {
    let mut deviations = vec![0.0; rows[row].len()];
    for element in &group.elements {
        let image = element.0[row];
        for (column, &moved) in element.0[rows.len()..].iter().enumerate() {
            let value = rows[image as usize / 2][moved as usize / 2 - rows.len()];
            deviations[column] += if (image ^ moved) & 1 == 0 { value } else { -value } - rows[row][column];
        }
    }
    rows[row].iter().zip(deviations).map(|(value, sum)| value + sum / (group.elements.len() + 1) as f64).collect()
}

/// The sets of rows that the group moves among themselves.
fn orbits(group: &Group, rows: usize) -> Vec<Vec<usize>> {
    let (mut orbits, mut is_seen) = (Vec::new(), vec![false; rows]);
    for row in 0..rows {
        let images = group.elements.iter().map(|element| element.0[row] as usize / 2);
        let mut orbit: Vec<usize> = images.chain([row]).collect();
        orbit.retain(|&member| !std::mem::replace(&mut is_seen[member], true));
        if !orbit.is_empty() {
            orbits.push(orbit);
        }
    }
    orbits
}

/// Takes orbits until every row follows from them, always the one that gives most rows. Returns the rows that were
/// taken, and every row's combination.
fn choose_orbits(
    mut orbits: Vec<Vec<usize>>,
    relations: &[Relation],
    rows: usize,
    budget: &mut Budget,
) -> Option<(Vec<usize>, Vec<Combination>)> {
    // Of two that give as many, the shorter comes first.
    orbits.sort_by_key(Vec::len);
    let (mut chosen, mut combinations) = (Vec::new(), vec![Combination::new(); rows]);
    loop {
        budget.spend(orbits.len() * (relations.len() + rows) / 4)?;
        let mut is_known: Vec<bool> = combinations.iter().map(|combination| !combination.is_empty()).collect();
        let gain = |orbit: &&Vec<usize>| {
            let mut is_known = is_known.clone();
            orbit.iter().for_each(|&row| is_known[row] = true);
            derive(relations, &mut is_known, |_, _| {});
            std::cmp::Reverse(is_known.iter().filter(|&&is_known| is_known).count())
        };
        let Some(orbit) = orbits.iter().filter(|orbit| orbit.iter().any(|&row| !is_known[row])).min_by_key(gain) else {
            return Some((chosen, combinations));
        };
        for &row in orbit {
            (combinations[row], is_known[row]) = (vec![(chosen.len() as u32, 1.0)], true);
            chosen.push(row);
        }
        derive(relations, &mut is_known, |row, [first, second]| {
            combinations[row] = combine([(&combinations[first.0], first.1), (&combinations[second.0], second.1)]);
        });
    }
}

/// Marks every row that follows from known ones, and tells `found` which two it is made of, with which signs.
fn derive(relations: &[Relation], is_known: &mut [bool], mut found: impl FnMut(usize, [(usize, f64); 2])) {
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &[a, b, c] in relations {
            for [(row, sign), first, second] in [[a, b, c], [b, c, a], [c, a, b]] {
                if !is_known[row] && is_known[first.0] && is_known[second.0] {
                    found(row, [first, second].map(|(source, its_sign)| (source, -sign * its_sign)));
                    (is_known[row], has_grown) = (true, true);
                }
            }
        }
    }
}

fn combine(parts: [(&Combination, f64); 2]) -> Combination {
    let mut sum = Combination::new();
    for (combination, sign) in parts {
        for &(place, coefficient) in combination {
            match sum.iter_mut().find(|term| term.0 == place) {
                Some(term) => term.1 += sign * coefficient,
                None => sum.push((place, sign * coefficient)),
            }
        }
    }
    sum.retain(|term| term.1 != 0.0);
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choosing_among_many_orbits_keeps_to_the_budget() {
        let rows = 90;
        let relations: Vec<Relation> =
            (0..rows).step_by(3).map(|row| [(row, 1.0), (row + 1, 1.0), (row + 2, -1.0)]).collect();
        let choose =
            |work| choose_orbits((0..rows).map(|row| vec![row]).collect(), &relations, rows, &mut Budget(work));
        assert_eq!(choose(usize::MAX).map(|(chosen, _)| chosen.len()), Some(60));
        assert!(choose(rows * rows).is_none());
    }
}
