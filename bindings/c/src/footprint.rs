//! The memory that a matrix occupies, which bare pointers do not tell.

use fsspmdm::Order;

use crate::arguments::size;
use crate::status::{FSSPMDM_OVERLAP, Result, failure};

/// `lines` runs of `length` elements, which start `leading` elements apart.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    /// Elements from the first entry to the last.
    pub extent: usize,
    pub leading: usize,
    lines: usize,
    length: usize,
}

impl Footprint {
    /// A leading dimension of 0 means no gaps.
    pub fn new(name: &str, (rows, columns): (usize, usize), order: Order, leading: i64) -> Result<Self> {
        let (lines, length) = if order == Order::RowMajor { (rows, columns) } else { (columns, rows) };
        let leading = if leading == 0 { length } else { size(name, leading)? };
        Ok(Self { extent: span(lines, leading, length), leading, lines, length })
    }

    /// Elements from one matrix to the next, if they follow each other.
    pub fn step(&self) -> usize {
        self.lines.saturating_mul(self.leading)
    }

    /// The addresses at which each line starts and ends.
    fn lines_at<T>(&self, start: *const T) -> impl Iterator<Item = (usize, usize)> {
        let address = move |offset| start.wrapping_add(offset).addr();
        (0..self.lines).map(move |line| (address(line * self.leading), address(line * self.leading + self.length)))
    }
}

/// Elements from the first to the last of `count` runs of `length` elements, `step` apart.
pub(crate) fn span(count: usize, step: usize, length: usize) -> usize {
    if count == 0 || length == 0 { 0 } else { (count - 1).saturating_mul(step).saturating_add(length) }
}

/// Whether two runs of elements have nothing in common. An empty run inside the other may count as common.
#[inline(always)]
pub(crate) fn are_apart<T>(first: *const T, first_len: usize, second: *const T, second_len: usize) -> bool {
    first.wrapping_add(first_len) <= second || second.wrapping_add(second_len) <= first
}

/// Refuses a C that shares an entry with an input. Separate blocks of one array are fine.
#[inline(always)]
pub(crate) fn check_apart<T>(name: &str, input: *const T, own: &Footprint, c: *const T, of_c: &Footprint) -> Result {
    if are_apart(input, own.extent, c, of_c.extent) { Ok(()) } else { check_lines(name, input, own, c, of_c) }
}

#[cold]
#[inline(never)]
fn check_lines<T>(name: &str, input: *const T, own: &Footprint, c: *const T, of_c: &Footprint) -> Result {
    if own.extent == 0 || of_c.extent == 0 {
        return Ok(());
    }
    let mut written = of_c.lines_at(c).peekable();
    for (start, end) in own.lines_at(input) {
        // Both lists ascend, so a line of C that ends before this line is before the later ones too.
        while written.peek().is_some_and(|&(_, written_end)| written_end <= start) {
            written.next();
        }
        if written.peek().is_some_and(|&(written_start, _)| written_start < end) {
            return Err(failure(FSSPMDM_OVERLAP, format_args!("C overlaps {name}")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_matrices_that_share_an_entry_are_refused() {
        let memory = [0.0f64; 32];
        let mut matrices = Vec::new();
        for code in 0..4 * 4 * 3 * 8 {
            let (rows, columns, gap, start) = (code % 4, code / 4 % 4, code / 16 % 3, code / 48);
            let footprint = Footprint::new("ld", (rows, columns), Order::RowMajor, (columns + gap) as i64);
            let entries = (0..rows * columns).map(|at| 1u32 << (start + at + at / columns * gap));
            matrices.push((&raw const memory[start], footprint.ok().unwrap(), entries.sum::<u32>()));
        }
        for (b, of_b, read) in &matrices {
            for (c, of_c, written) in &matrices {
                assert_eq!(check_apart("B", *b, of_b, *c, of_c).is_ok(), read & written == 0, "{read:b} {written:b}");
            }
        }
    }
}
