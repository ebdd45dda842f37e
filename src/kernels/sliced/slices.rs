//! Groups a block of rows into slices.
//!
//! Neighbouring rows whose sources move along with them, or stay the same, go first: they need no index for each entry.
//! The others are sorted by length, and taken eight at a time as far as the shortest of the eight goes. What that leaves of
//! the longer ones is grouped again, and goes on from the stored sums.

use crate::base::error::Result;
use crate::kernels::levels::Levels;
use crate::math::program::{Program, Value};

/// How the lanes of a step find their sources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sources {
    /// Each is the row after its neighbour's, so one load has them all.
    Diagonal,
    /// All have the same, as in a dense block.
    Shared,
    /// Each has a 16-bit index.
    Near,
    /// Each has a 32-bit index.
    Far,
}

/// The lanes that slices of each kind may have, the most first. `body` has a loop for each.
const DIAGONAL_LANES: [usize; 5] = [32, 16, 8, 4, 2];
const SHARED_LANES: [usize; 5] = [16, 8, 6, 4, 3];
const INDEXED_LANES: [usize; 3] = [8, 4, 1];

/// Shorter runs of diagonals are faster among the sorted rows.
const SHORTEST_RUN: usize = 8;

/// Consecutive terms of one sum.
#[derive(Clone, Copy)]
pub(super) struct Part<'p> {
    pub sum: u32,
    /// Of its destination.
    pub row: u32,
    pub first_term: usize,
    /// Whether it goes on from what an earlier part has stored.
    pub is_continued: bool,
    pub sources: &'p [Value],
    pub coefficients: &'p [f64],
}

impl<'p> Part<'p> {
    pub fn whole(program: &'p Program, levels: &Levels<'_>, index: usize) -> Self {
        let (sum, row) = (program.sum(index), levels.destination_row(index));
        Self {
            sum: index as u32,
            row,
            first_term: sum.first_term,
            is_continued: false,
            sources: sum.sources,
            coefficients: sum.coefficients,
        }
    }

    pub fn source_rows(&self, levels: &Levels<'_>) -> impl Iterator<Item = u32> {
        self.sources.iter().map(|&source| levels.source_row(source))
    }

    /// Each source's row less its own, wrapping.
    pub fn diagonals(&self, levels: &Levels<'_>) -> impl Iterator<Item = u32> {
        self.source_rows(levels).map(|source| source.wrapping_sub(self.row))
    }

    pub fn has_values_of(&self, other: &Self) -> bool {
        self.coefficients == other.coefficients
    }

    /// Takes its first terms off.
    fn take(&mut self, terms: usize) -> Self {
        let taken = Self { sources: &self.sources[..terms], coefficients: &self.coefficients[..terms], ..*self };
        (self.sources, self.coefficients) = (&self.sources[terms..], &self.coefficients[terms..]);
        self.first_term += terms;
        self.is_continued = true;
        taken
    }
}

/// Hands `add` slices of equally long parts, in an order that keeps each sum's. `rows` are whole sums of one level.
/// Rows share their sources only if at least `fewest_sharing` can.
pub(super) fn in_slices<'p>(
    rows: &[Part<'p>],
    levels: &Levels<'_>,
    fewest_sharing: usize,
    mut add: impl FnMut(&[Part<'p>], Sources) -> Result<()>,
) -> Result<()> {
    let follows = |a: &Part<'_>, b: &Part<'_>| a.row + 1 == b.row && a.sources.len() == b.sources.len();
    let runs = rows.chunk_by(|a, b| follows(a, b) && a.diagonals(levels).eq(b.diagonals(levels)));
    let rest = take_runs(runs, SHORTEST_RUN, &DIAGONAL_LANES, |slice| add(slice, Sources::Diagonal))?;
    let runs = rest.chunk_by(|a, b| follows(a, b) && a.sources == b.sources);
    let mut rest = take_runs(runs, fewest_sharing, &SHARED_LANES, |slice| add(slice, Sources::Shared))?;

    // The lanes of a slice all start alike, so the first round takes up every sum.
    let mut add_indexed =
        |slice: &[Part<'p>]| add(slice, if is_near(slice, levels) { Sources::Near } else { Sources::Far });
    while !rest.is_empty() {
        rest.sort_by_key(|part| std::cmp::Reverse(part.sources.len()));
        let mut waiting = &mut rest[..];
        for lanes in INDEXED_LANES {
            while let Some(parts) = waiting.split_off_mut(..lanes) {
                let steps = parts[lanes - 1].sources.len();
                add_indexed(&parts.iter_mut().map(|part| part.take(steps)).collect::<smallvec::SmallVec<_, 8>>())?;
            }
        }
        rest.retain(|part| !part.sources.is_empty());
    }
    Ok(())
}

/// Cuts the runs of at least `shortest` rows into slices, and returns the rows that are left.
fn take_runs<'r, 'p: 'r>(
    runs: impl Iterator<Item = &'r [Part<'p>]>,
    shortest: usize,
    allowed_lanes: &[usize],
    mut add: impl FnMut(&[Part<'p>]) -> Result<()>,
) -> Result<Vec<Part<'p>>> {
    let (mut long, mut rest) = (Vec::new(), Vec::new());
    for run in runs {
        if run.len() >= shortest { long.push(run) } else { rest.extend_from_slice(run) }
    }
    // Slices of one shape follow each other, and so make long passes.
    long.sort_by_key(|run| run[0].sources.len());
    for &lanes in allowed_lanes {
        for run in &mut long {
            while let Some(slice) = run.split_off(..lanes) {
                add(slice)?;
            }
        }
    }
    rest.extend(long.into_iter().flatten());
    Ok(rest)
}

fn is_near(slice: &[Part<'_>], levels: &Levels<'_>) -> bool {
    let rows = slice.iter().flat_map(|part| part.source_rows(levels));
    let (lowest, highest) = rows.fold((u32::MAX, 0), |(lowest, highest), row| (row.min(lowest), row.max(highest)));
    highest.saturating_sub(lowest) <= u16::MAX.into()
}
