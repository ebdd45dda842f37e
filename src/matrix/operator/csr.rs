//! Builds compressed sparse rows from entries in any order.

use super::Operator;
use crate::base::error::{Error, Result, within_limit};
use crate::base::scalar::Precision;
use crate::system::room::{try_filled, try_reserve, try_with_capacity};

pub(crate) type Csr = sprs::CsMatI<f64, u32>;

/// Every stored `(row, column, value)`, row by row.
pub(super) fn entries(matrix: &Csr) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    (0..matrix.rows()).flat_map(move |row| {
        matrix.indptr().outer_inds_sz(row).map(move |at| (row, matrix.indices()[at] as usize, matrix.data()[at]))
    })
}

/// The shape, the rows' starts and the entries' columns.
pub(super) fn pattern(matrix: &Csr) -> ((usize, usize), &[u32], &[u32]) {
    (matrix.shape(), matrix.indptr().into_raw_storage(), matrix.indices())
}

/// A counting sort by row. Unlike sprs's triplet conversion, it reports refused memory and copies nothing twice.
pub(super) fn assemble(
    shape: (usize, usize),
    mut entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
) -> Result<Csr> {
    within_limit("A's number of rows", shape.0, Operator::MAX_DIMENSION)?;
    within_limit("A's number of columns", shape.1, Operator::MAX_DIMENSION)?;
    let inside = |row, column| {
        if row < shape.0 && column < shape.1 { Ok(()) } else { Err(Error::EntryOutOfBounds { row, column, shape }) }
    };

    let mut starts = try_filled("A", 0u32, shape.0 + 1)?;
    let mut count = 0;
    // `try_for_each` runs nested iterators as nested loops, which `for` does not.
    entries.clone().try_for_each(|(row, column, _)| {
        inside(row, column)?;
        starts[row + 1] += 1;
        count += 1;
        within_limit("A's number of entries", count, Operator::MAX_ENTRIES)
    })?;

    for row in 1..starts.len() {
        starts[row] += starts[row - 1];
    }
    let (mut columns, mut values) = (try_filled("A", 0u32, count)?, try_filled("A", 0.0, count)?);
    let mut next = try_with_capacity("A", shape.0)?;
    next.extend_from_slice(&starts[..shape.0]);
    entries.try_for_each(|(row, column, value)| {
        inside(row, column)?;
        if next[row] >= starts[row + 1] {
            return Err(Error::UnsteadyEntries);
        }
        let at = next[row] as usize;
        (columns[at], values[at]) = (column as u32, value);
        next[row] += 1;
        Ok(())
    })?;
    if next != starts[1..] {
        return Err(Error::UnsteadyEntries);
    }

    sort_and_merge_rows(&mut starts, &mut columns, &mut values)?;
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        let row = starts.partition_point(|&start| start as usize <= at) - 1;
        let (column, value) = (columns[at] as usize, values[at]);
        return Err(Error::NonFiniteEntry { row, column, value, precision: Precision::F64 });
    }
    Ok(Csr::new(shape, starts, columns, values))
}

fn sort_and_merge_rows(starts: &mut [u32], columns: &mut Vec<u32>, values: &mut Vec<f64>) -> Result<()> {
    let (mut read, mut written) = (0, 0);
    let mut unsorted = Vec::new();
    for end in &mut starts[1..] {
        let row = read..*end as usize;
        if !columns[row.clone()].is_sorted() {
            unsorted.clear();
            try_reserve("A", &mut unsorted, row.len())?;
            unsorted.extend(row.clone().map(|at| (columns[at], at as u32, values[at])));
            // A stable sort would allocate.
            unsorted.sort_unstable_by_key(|entry| (entry.0, entry.1));
            for (at, &entry) in row.clone().zip(&unsorted) {
                (columns[at], _, values[at]) = entry;
            }
        }
        let first = written;
        for at in row.clone() {
            if written > first && columns[written - 1] == columns[at] {
                values[written - 1] += values[at];
            } else {
                (columns[written], values[written]) = (columns[at], values[at]);
                written += 1;
            }
        }
        (read, *end) = (row.end, written as u32);
    }
    columns.truncate(written);
    values.truncate(written);
    Ok(())
}
