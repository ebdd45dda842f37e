//! Shared subexpressions: finds two columns that several rows use in the same ratio, and sums them once.
//!
//! The rows 2x + 6y and 5x + 15y become 2t and 5t, with t = x + 3y. All pairs of entries are sorted by their columns and
//! ratio, and the commonest are taken first. An entry joins only one pair; the search comes back for pairs of pairs.

use std::cmp::Reverse;

use super::block::{Block, Budget, Entry, Split, Tolerance};

/// Entries are paired only with this many that follow them, which keeps the work linear.
const REACH: usize = 24;

/// What a kernel pays for a shared sum beside its operation. Where the columns do not stay in registers, the sum's
/// sources are loaded once more, and it is stored until its users come round.
pub(super) fn spill_cost(columns: usize) -> f64 {
    const COLUMNS_IN_REGISTERS: usize = 24;
    if columns > COLUMNS_IN_REGISTERS { 1.0 } else { 0.0 }
}

/// Two entries of one row, as indices into [`Block::entries`].
type Pair = (u32, u32);

/// Every pair, sorted by a key that is the same for pairs with the same two columns and ratio.
fn sorted_pairs(block: &Block, tolerance: &Tolerance) -> Vec<((u64, u64), Pair)> {
    // Ratios are rounded to a few hundred ε; the rare pair that straddles a step is merely missed.
    let step = (256.0 * tolerance.epsilon / f64::EPSILON) as u64;
    let mut pairs = Vec::new();
    let mut start = 0;
    for row in block.rows() {
        let used = || (start..).zip(row).filter(|(_, entry)| entry.value != 0.0);
        for (skipped, (first, left)) in used().enumerate() {
            for (second, right) in used().skip(skipped + 1).take(REACH) {
                let rounded = (right.value / left.value).to_bits().wrapping_add(step / 2) & !(step - 1);
                let columns = u64::from(left.column) << 32 | u64::from(right.column);
                pairs.push(((columns, rounded), (first, second)));
            }
        }
        start += row.len() as u32;
    }
    pairs.sort_unstable();
    pairs
}

/// A first stage that passes the columns on and appends the shared sums, and the block in terms of those.
pub(super) fn split(block: &Block, tolerance: &Tolerance, budget: &mut Budget) -> Option<Split> {
    budget.spend(block.rows().map(|row| 6 * row.len() * row.len().min(2 * REACH) / 2).sum())?;
    let entries = &block.entries;
    let ratio = |(first, second): Pair| entries[second as usize].value / entries[first as usize].value;
    let pairs = sorted_pairs(block, tolerance);
    let mut shared: Vec<_> = pairs.chunk_by(|a, b| a.0 == b.0).filter(|uses| uses.len() > 1).collect();
    shared.sort_by_key(|uses| Reverse(uses.len()));

    let mut first_stage = Block::new(block.columns);
    for column in 0..block.columns as u32 {
        first_stage.push_row([Entry::exact(column, 1.0)]);
    }
    let mut rewritten: Vec<_> = block.all().map(Some).collect();
    let mut is_taken = vec![false; entries.len()];
    for uses in shared {
        let values = |(first, second): Pair| [first, second].map(|index| entries[index as usize].value);
        // Whole numbers stay exact only as multiples of whole numbers.
        let first_whole = uses.iter().find(|pair| tolerance.are_whole(values(pair.1).into_iter()));
        let (model, column) = (first_whole.unwrap_or(&uses[0]).1, first_stage.height() as u32);
        let fits = |&(first, second): &Pair| {
            let is_close = (ratio((first, second)) / ratio(model) - 1.0).abs() <= 4.0 * tolerance.epsilon;
            is_close && !is_taken[first as usize] && !is_taken[second as usize]
        };
        let users: Vec<_> = uses.iter().map(|pair| pair.1).filter(fits).collect();
        // The first user only pays for the sum.
        if users.len() as f64 - 1.0 <= spill_cost(block.columns) {
            continue;
        }
        let column_of = |index: u32| entries[index as usize].column;
        let values = values(model);
        let divisor = tolerance.divisor(values.into_iter(), values[0]);
        let [left, right] = values.map(|value| value / divisor);
        first_stage.push_row([Entry::exact(column_of(model.0), left), Entry::exact(column_of(model.1), right)]);
        for (first, second) in users.into_iter().map(|(first, second)| (first as usize, second as usize)) {
            (is_taken[first], is_taken[second], rewritten[second]) = (true, true, None);
            rewritten[first] = rewritten[first].map(|(row, entry)| (row, Entry::exact(column, entry.value / left)));
        }
    }
    if first_stage.height() == block.columns {
        return None;
    }
    let second_stage = Block::from_entries((block.height(), first_stage.height()), rewritten.iter().flatten().copied());
    let remainder = Block::from_entries(block.shape(), std::iter::empty());
    Some(Split { stages: vec![first_stage, second_stage], remainder })
}
