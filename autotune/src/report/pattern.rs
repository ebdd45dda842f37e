//! A's sparsity picture, as one SVG path. A shape for each entry would make a page of many operators too large.

use std::fmt::Write;

use fsspmdm::{Complex, Operator};

/// The most cells along either side.
const MOST_CELLS: usize = 200;

pub struct Pattern {
    pub rows: usize,
    pub columns: usize,
    /// A cell covers this many rows and columns of A, and is filled if any of them has a non-zero.
    pub block: (usize, usize),
    /// Runs of filled cells, as strokes one cell thick.
    pub path: String,
}

impl Pattern {
    pub fn new(a: &Operator) -> Self {
        let (m, k) = a.shape();
        let block = (m.div_ceil(MOST_CELLS).max(1), k.div_ceil(MOST_CELLS).max(1));
        let (rows, columns) = (m.div_ceil(block.0).max(1), k.div_ceil(block.1).max(1));
        let mut cells = vec![false; rows * columns];
        for (row, column, _) in a.entries().filter(|entry| entry.2 != Complex::ZERO) {
            cells[row / block.0 * columns + column / block.1] = true;
        }
        let mut path = String::new();
        for (row, cells) in cells.chunks(columns).enumerate().filter(|row| row.1.contains(&true)) {
            _ = write!(path, "M0 {row}.5");
            let end = cells.iter().rposition(|&is_filled| is_filled).unwrap_or(0);
            for run in cells[..=end].chunk_by(bool::eq) {
                _ = if run[0] { write!(path, "h{}", run.len()) } else { write!(path, "m{} 0", run.len()) };
            }
        }
        Self { rows, columns, block, path }
    }
}

/// The picture's width and height in pixels: A's proportions, unless a side would be too thin to see.
pub fn size((m, k): (usize, usize)) -> (usize, usize) {
    let side = |length: usize| (MOST_CELLS * length / m.max(k).max(1)).max(16);
    (side(k), side(m))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_non_zeros_become_strokes() {
        let a = Operator::from_entries((3, 5), [(0, 0, 1.0), (0, 1, 1.0), (0, 3, 1.0), (1, 0, 0.0), (2, 4, 1.0)]);
        assert_eq!(Pattern::new(&a.unwrap()).path, "M0 0.5h2m1 0h1M0 2.5m4 0h1");
        let large = Pattern::new(&Operator::from_entries((2, 100_000), [(1, 99_999, 1.0)]).unwrap());
        assert_eq!((large.block, &*large.path), ((1, 500), "M0 1.5m199 0h1"));
    }
}
