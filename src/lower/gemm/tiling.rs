//! Cuts C into register tiles.

use super::row::{Vector, cover};
use crate::ir::Machine;

/// `count` consecutive pieces of one size.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub count: usize,
    pub size: usize,
}

/// The fewest pieces of at most `most`, as even as can be, the larger ones last.
fn split(total: usize, most: usize) -> impl Iterator<Item = Run> + Clone {
    let pieces = total.div_ceil(most);
    let (size, larger) = (total / pieces, total % pieces);
    [Run { count: pieces - larger, size }, Run { count: larger, size: size + 1 }]
        .into_iter()
        .filter(|run| run.count > 0)
}

/// `count` like strips of columns side by side, each cut into the same rows.
pub(super) struct Band {
    pub count: usize,
    /// The bytes of a row that one strip covers.
    pub bytes: usize,
    pub vectors: Vec<Vector>,
    pub rows: Vec<Run>,
}

fn most_rows(width: usize, machine: &Machine) -> usize {
    (usize::from(machine.registers) - (width + 1).max(3)) / width
}

/// The time for one step of k on a tile, in eighths of a cycle, on a core that starts two multiply-adds and two loads
/// a cycle. A multiply-add takes four cycles; a tile that only just hides that, or its loads, loses a little.
fn cost(rows: usize, width: usize) -> usize {
    let (products, loads) = (rows * width, rows + width);
    4 * products.max(loads).max(8) + loads.min(8) / 2 + 10_usize.saturating_sub(products).min(2)
}

/// The bands that cover `rows` rows of `row_bytes` soonest.
pub(super) fn bands(rows: usize, row_bytes: usize, machine: &Machine) -> Vec<Band> {
    let full = usize::from(machine.vector_bytes);
    let vectors = row_bytes.div_ceil(full);
    let heights = |width| split(rows, most_rows(width, machine));
    let strip_cost = |width| heights(width).map(|run| run.count as u64 * cost(run.size, width) as u64).sum::<u64>();
    let total_cost =
        |&most: &usize| split(vectors, most).map(|run| run.count as u64 * strip_cost(run.size)).sum::<u64>();
    // From 2, so that an overlapping vector shares its tile with the one that it overlaps.
    let most = (2..usize::from(machine.registers) / 2).min_by_key(total_cost).unwrap_or(2);

    let band = |count, bytes: usize| {
        let vectors = cover(bytes, machine);
        Band { count, bytes, rows: heights(vectors.len()).collect(), vectors }
    };
    let mut bands: Vec<_> = split(vectors, most).map(|run| band(run.count, run.size * full)).collect();
    let missing = vectors * full - row_bytes;
    if let Some(last) = bands.last_mut().filter(|_| missing > 0) {
        last.count -= 1;
        let ragged = band(1, last.bytes - missing);
        bands.push(ragged);
    }
    bands.retain(|band| band.count > 0);
    bands
}
