//! Builds compressed sparse rows from entries in any order.

use super::Operator;
use crate::error::{Error, Result, try_filled, within_limit};
use crate::scalar::Precision;

pub(crate) type Csr = sprs::CsMatI<f64, u32>;

/// Every stored `(row, column, value)`, row by row.
pub(super) fn entries(matrix: &Csr) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    (0..matrix.rows()).flat_map(move |row| {
        matrix.indptr().outer_inds_sz(row).map(move |at| (row, matrix.indices()[at] as usize, matrix.data()[at]))
    })
}

/// A counting sort by row. Unlike sprs's triplet conversion, it reports refused memory and copies nothing twice.
pub(super) fn assemble(
    shape: (usize, usize),
    entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
) -> Result<Csr> {
    within_limit("A's number of rows", shape.0, Operator::MAX_DIMENSION)?;
    within_limit("A's number of columns", shape.1, Operator::MAX_DIMENSION)?;
    let inside = |row, column| {
        if row < shape.0 && column < shape.1 { Ok(()) } else { Err(Error::EntryOutOfBounds { row, column, shape }) }
    };

    let mut starts = try_filled("A", 0u32, shape.0 + 1)?;
    let mut count = 0;
    entries.clone().try_for_each(|(row, column, _)| {
        inside(row, column)?;
        starts[row + 1] += 1;
        count += 1;
        within_limit("A's number of entries", count, Operator::MAX_ENTRIES)
    })?;

    // `starts[row + 1]` is the row's next free place, so that it ends up as the next row's start.
    let mut total = 0;
    for start in &mut starts[1..] {
        total += std::mem::replace(start, total);
    }
    let (mut columns, mut values) = (try_filled("A", 0u32, count)?, try_filled("A", 0.0, count)?);
    entries.for_each(|(row, column, value)| {
        let at = starts[row + 1] as usize;
        (columns[at], values[at]) = (column as u32, value);
        starts[row + 1] += 1;
    });

    sort_and_merge_rows(&mut starts, &mut columns, &mut values);
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        let row = starts.partition_point(|&start| start as usize <= at) - 1;
        let (column, value) = (columns[at] as usize, values[at]);
        return Err(Error::NonFiniteEntry { row, column, value, precision: Precision::F64 });
    }
    Ok(Csr::new(shape, starts, columns, values))
}

fn sort_and_merge_rows(starts: &mut [u32], columns: &mut Vec<u32>, values: &mut Vec<f64>) {
    let (mut read, mut written) = (0, 0);
    let mut unsorted = Vec::new();
    for end in &mut starts[1..] {
        let row = read..*end as usize;
        if !columns[row.clone()].is_sorted() {
            unsorted.clear();
            unsorted.extend(row.clone().map(|at| (columns[at], values[at])));
            unsorted.sort_by_key(|entry| entry.0);
            for (at, &entry) in row.clone().zip(&unsorted) {
                (columns[at], values[at]) = entry;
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
}
