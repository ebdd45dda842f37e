//! Cuts C into the register tiles that a model of the core finds quickest.
//!
//! The model prices one tile of each height and width. For each width, [`partition`] finds the cheapest heights that add
//! up to C's rows, which prices a strip. It then finds the cheapest strips that add up to C's columns.

use crate::base::scalar::Precision;
use crate::compile::core::Core;
use crate::compile::strips::Vectors;
use crate::compile::vector::Vector;

/// The most vectors in a row of a tile.
const WIDEST: usize = 8;
/// Two multiply-adds start each cycle and take four, so this many sums keep a core busy.
const BUSY_SUMS: usize = 8;
pub(super) const LEADING_STEPS: usize = 4;

/// `count` consecutive pieces of one size.
#[derive(Clone, Copy)]
pub(super) struct EqualPieces {
    pub count: usize,
    pub size: usize,
}

/// `count` strips side by side, each cut into the same tiles.
pub(super) struct EqualStrips {
    pub count: usize,
    /// The bytes of a row that one strip covers.
    pub bytes: usize,
    pub vectors: Vec<Vector>,
    pub heights: Vec<EqualPieces>,
}

/// The cheapest way to make `total` from pieces of the given sizes and costs, the larger pieces last, and its cost.
fn partition(total: usize, pieces: &[(usize, f64)]) -> (Vec<EqualPieces>, f64) {
    /// All but this much goes to the piece that is cheapest for its size.
    const SEARCHED: usize = 32;
    let rate = |index: usize| pieces[index].1 / pieces[index].0 as f64;
    let bulk = (0..pieces.len()).min_by(|&x, &y| rate(x).total_cmp(&rate(y))).unwrap_or(0);
    let mut chosen: Vec<_> = pieces.iter().map(|&(size, _)| EqualPieces { count: 0, size }).collect();
    chosen[bulk].count = total.saturating_sub(SEARCHED) / chosen[bulk].size;
    let mut rest = total - chosen[bulk].count * chosen[bulk].size;

    // For each amount, its least cost and the last piece on the way there.
    let mut best = vec![(0.0, 0)];
    for amount in 1..=rest {
        let fitting = pieces.iter().enumerate().filter(|(_, piece)| piece.0 <= amount);
        let ways = fitting.map(|(index, &(size, cost))| (best[amount - size].0 + cost, index));
        best.push(ways.min_by(|x, y| x.0.total_cmp(&y.0)).unwrap_or((f64::INFINITY, 0)));
    }
    while rest > 0 {
        let taken = &mut chosen[best[rest].1];
        taken.count += 1;
        rest -= taken.size;
    }
    let cost = chosen.iter().zip(pieces).map(|(equal, piece)| equal.count as f64 * piece.1).sum();
    chosen.retain(|equal| equal.count > 0);
    (chosen, cost)
}

/// How many rows take the first [`LEADING_STEPS`] before the others do, if not all.
///
/// On some cores, stores starve while more than [`BUSY_SUMS`] sums are under way. A gentle start lets those of the tile
/// before through.
pub(super) fn leading_rows(rows: usize, width: usize, core: &Core) -> Option<usize> {
    if core.starves_stores && rows * width > BUSY_SUMS { Some(BUSY_SUMS / width) } else { None }
}

/// A core that starts two multiply-adds and two loads a cycle.
pub(super) struct Model {
    core: Core,
    vectors: Vectors,
    steps: f64,
    /// Whether the rows of B fall into so few sets of the first-level cache that a strip of them does not stay there.
    is_crowded: bool,
}

impl Model {
    /// For tiles that take `steps` steps, over `b_rows` rows of B that are `b_down` bytes apart.
    pub fn new(core: Core, precision: Precision, steps: usize, b_rows: usize, b_down: usize) -> Self {
        const WAY_BYTES: usize = 4096;
        const FREE_WAYS: usize = 6;
        let sets = WAY_BYTES >> b_down.trailing_zeros().clamp(6, WAY_BYTES.ilog2());
        let (bytes, may_mask) = (core.machine.vector_bytes.into(), core.machine.masks);
        let vectors = Vectors { precision, bytes, may_mask, may_idle: true, may_overlap: true };
        Self { core, vectors, steps: steps as f64, is_crowded: b_rows > FREE_WAYS * sets }
    }

    fn cycles(&self, rows: usize, width: usize) -> f64 {
        let (sums, loads) = (rows * width, rows + width);
        // Loads are never quite free, and the next tile starts while the last steps of this one wait for each other.
        let throughput = self.steps * (sums.max(loads) as f64 / 2.0 + loads as f64 / 50.0);
        let busy = throughput.max(4.0 * self.steps - 6.0);
        let extra = match leading_rows(rows, width, &self.core) {
            // More sums ride out late loads.
            _ if self.is_crowded || !self.core.starves_stores => busy / sums as f64,
            Some(_) => 0.5 * (sums - BUSY_SUMS) as f64,
            None => 0.0,
        };
        busy + extra + 1.0
    }

    /// The strips that cover `rows` rows of `row_bytes` soonest.
    pub fn strips(&self, rows: usize, row_bytes: usize) -> Vec<EqualStrips> {
        let (full, registers) = (self.vectors.bytes, usize::from(self.core.machine.registers));
        let vectors = row_bytes.div_ceil(full);
        let heights = |width: usize| {
            let fits = |&height: &usize| height * width + (height.min(width) + 1).max(3) <= registers;
            let tiles = (1..=rows).take_while(fits).map(|height| (height, self.cycles(height, width)));
            partition(rows, &tiles.collect::<Vec<_>>())
        };
        // From 2, so that an overlapping vector shares its tile with the one that it overlaps.
        let costs: Vec<_> = (vectors.min(2)..=vectors.min(WIDEST)).map(|width| (width, heights(width).1)).collect();

        let equal_strips = |count, bytes: usize| {
            let vectors = self.vectors.cover(bytes);
            EqualStrips { count, bytes, heights: heights(vectors.len()).0, vectors }
        };
        let (widths, _) = partition(vectors, &costs);
        let mut strips: Vec<_> = widths.iter().map(|width| equal_strips(width.count, width.size * full)).collect();
        // The very last strip ends with the row.
        let missing = vectors * full - row_bytes;
        if missing > 0
            && let Some(last) = strips.last_mut()
        {
            last.count -= 1;
            let ragged = equal_strips(1, last.bytes - missing);
            strips.push(ragged);
        }
        strips.retain(|equal| equal.count > 0);
        strips
    }
}
