//! Sum factorisation: finds parts of rows that are multiples of each other, and computes each once.
//!
//! In a Kronecker product, however numbered, the columns fall into groups within which the rows are multiples of a
//! few patterns. The same holds for stacked and summed products, and with a single group for repeated rows.

use std::cmp::Reverse;

use super::block::{Block, Budget, Entry, Split, Tolerance, scramble, weights};

/// The group of each column.
pub(super) type Grouping = Vec<u32>;

const UNGROUPED: u32 = u32::MAX;
const MOST_ROWS_COMPARED: usize = 96;

/// Groupings that the block suggests. Two rows that share a factor have the same ratio all through each group.
pub(super) fn groupings(block: &Block, tolerance: &Tolerance, budget: &mut Budget) -> Vec<Grouping> {
    // The row whose small entries are largest gives the cleanest ratios.
    let quality = |row: &[Entry]| (row.len(), row.iter().map(|entry| entry.value.abs().to_bits()).min());
    let Some(pivot) = block.rows().max_by_key(|row| quality(row)) else { return Vec::new() };
    let mut pivot_values = vec![0.0; block.columns];
    for entry in pivot {
        pivot_values[entry.column as usize] = entry.value;
    }
    let closeness = (tolerance.relative * 64.0).min(8.0 * f64::from(f32::EPSILON));

    // Each grouping, and how many rows suggest it.
    let mut found: Vec<(Grouping, usize)> = Vec::new();
    let mut ratios: Vec<(f64, u32)> = Vec::new();
    let (rows, mut misses) = (block.height(), 0);
    for turn in 0..rows.min(MOST_ROWS_COMPARED) {
        let row = block.row(if rows <= MOST_ROWS_COMPARED { turn } else { scramble(turn as u64) as usize % rows });
        if budget.spend(6 * row.len()).is_none() || misses >= 32 && found.is_empty() {
            break;
        }
        let shared = row.iter().filter(|entry| entry.value != 0.0 && pivot_values[entry.column as usize] != 0.0);
        ratios.clear();
        ratios.extend(shared.map(|entry| (entry.value / pivot_values[entry.column as usize], entry.column)));
        ratios.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let classes = || ratios.chunk_by(|a, b| b.0 - a.0 <= closeness * a.0.abs());
        if 2 * classes().count() > ratios.len() || 2 * ratios.len() < pivot.len() {
            misses += 1;
            continue;
        }
        let mut grouping = vec![UNGROUPED; block.columns];
        for class in classes() {
            let name = class.iter().fold(UNGROUPED, |name, member| name.min(member.1));
            for member in class {
                grouping[member.1 as usize] = name;
            }
        }
        if let Some(known) = found.iter_mut().find(|known| known.0 == grouping) {
            known.1 += 1;
        } else if classes().count() > 1 {
            found.push((grouping, 1));
        }
    }
    found.sort_by_key(|known| Reverse(known.1));
    found.into_iter().take(3).map(|known| known.0).collect()
}

/// One row's entries in one group.
struct RowPart<'a> {
    row: u32,
    entries: &'a [(u32, Entry)],
    /// The same for all multiples of a pattern.
    fingerprint: f64,
    norm: f64,
}

impl<'a> RowPart<'a> {
    fn new(entries: &'a [(u32, Entry)], weights: &[f64]) -> Self {
        let (signed, norm) = entries.iter().fold((0.0, 0.0), |(signed, norm), (_, entry)| {
            (signed + weights[entry.column as usize] * entry.value, norm + entry.value.abs())
        });
        Self { row: entries[0].0, entries, fingerprint: f64::abs(signed) / norm, norm }
    }

    fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.entries.iter().map(|(_, entry)| entry.value)
    }

    fn columns(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().map(|(_, entry)| entry.column)
    }

    /// The multiple of `pattern`, whose largest entry is at `peak`, that this part is.
    fn multiple_of(&self, pattern: &[f64], peak: usize, tolerance: &Tolerance) -> Option<f64> {
        let scale = self.entries[peak].1.value / pattern[peak];
        let fits = self.entries.iter().zip(pattern).all(|((_, entry), unit)| tolerance.allows(entry, scale * unit));
        if fits { Some(scale) } else { None }
    }
}

/// The patterns as a first stage, and their multiples as a second; `None` if no pattern occurs twice.
pub(super) fn split(block: &Block, grouping: &[u32], tolerance: &Tolerance, budget: &mut Budget) -> Option<Split> {
    budget.spend(4 * block.entries.len())?;
    let group = |entry: &(u32, Entry)| grouping[entry.1.column as usize];
    let mut entries: Vec<_> = block.all().filter(|(_, entry)| entry.value != 0.0).collect();
    entries.sort_by_key(group);
    let weights = weights(block.columns);

    let (mut patterns, mut multiples, mut left) = (Block::new(block.columns), Vec::new(), Vec::new());
    for entries in entries.chunk_by(|a, b| group(a) == group(b)) {
        let mut parts: Vec<_> =
            entries.chunk_by(|a, b| a.0 == b.0).map(|entries| RowPart::new(entries, &weights)).collect();
        parts.sort_by(|a, b| a.fingerprint.total_cmp(&b.fingerprint));
        let closeness = tolerance.relative.min(8.0 * f64::from(f32::EPSILON));
        for alike in parts.chunk_by(|a, b| b.fingerprint - a.fingerprint <= closeness) {
            if let [single] = alike {
                left.push(single.entries);
                continue;
            }
            let mut rest: Vec<&RowPart<'_>> = alike.iter().collect();
            rest.sort_by(|a, b| b.norm.total_cmp(&a.norm));
            for _ in 0..3 {
                if rest.len() > 1 && rest[0].entries.len() > 1 {
                    share_pattern(&mut rest, tolerance, &mut patterns, &mut multiples, &mut left);
                }
            }
            left.extend(rest.iter().map(|part| part.entries));
        }
    }
    if patterns.height() == 0 {
        return None;
    }
    let remainder = Block::from_entries(block.shape(), left.iter().copied().flatten().copied());
    let multiples = Block::from_entries((block.height(), patterns.height()), multiples.iter().copied());
    Some(Split { stages: vec![patterns, multiples], remainder })
}

/// Takes one part, and those that are multiples of it, out of `parts`.
fn share_pattern<'a>(
    parts: &mut Vec<&RowPart<'a>>,
    tolerance: &Tolerance,
    patterns: &mut Block,
    multiples: &mut Vec<(u32, Entry)>,
    left: &mut Vec<&'a [(u32, Entry)]>,
) {
    // Whole numbers stay exact only as multiples of whole numbers.
    let first_whole = parts.iter().position(|part| tolerance.are_whole(part.values()));
    let leader = parts.remove(first_whole.unwrap_or(0));
    let by_size = |a: &(usize, f64), b: &(usize, f64)| a.1.abs().total_cmp(&b.1.abs());
    let (peak, largest) = leader.values().map(f64::abs).enumerate().max_by(by_size).unwrap_or_default();
    // Scaling by the largest entry does not depend on the numbering, so both stages keep their symmetries.
    let size = tolerance.divisor(leader.values(), largest);
    let pattern: Vec<f64> = leader.values().map(|value| value / size).collect();
    let mut members = vec![(leader, size)];
    parts.retain(|&part| {
        if part.columns().eq(leader.columns())
            && let Some(scale) = part.multiple_of(&pattern, peak, tolerance)
        {
            members.push((part, scale));
            return false;
        }
        true
    });
    if members.len() == 1 {
        left.push(leader.entries);
        return;
    }

    // The two stages multiply their amplifications, so they share the room for it. Mere copies need none.
    let is_copies = members.iter().all(|member| member.1.abs() == size);
    let rooms = (0..pattern.len()).map(|index| {
        let room = |member: &(&RowPart<'_>, f64)| member.0.entries[index].1.cap / member.0.entries[index].1.value.abs();
        members.iter().map(room).fold(f64::MAX, f64::min)
    });
    let second_room = if is_copies { 1.0 } else { rooms.clone().fold(f64::MAX, f64::min).sqrt() };
    let column = patterns.height() as u32;
    patterns.push_row(leader.entries.iter().zip(&pattern).zip(rooms).map(|(((_, entry), &unit), room)| {
        let value = if is_copies { entry.value } else { unit };
        Entry { column: entry.column, value, cap: value.abs() * room / second_room }
    }));
    for (part, scale) in members {
        let value = if is_copies { scale.signum() } else { scale };
        multiples.push((part.row, Entry { column, value, cap: value.abs() * second_room }));
    }
}
