//! Chooses the rows of the buffer for the values that pass between sections.
//!
//! Rows are used again once they have been read, which keeps the buffer in the first-level cache. A repeat must also
//! leave its values in a regular pattern, or the next one would need a shift for each access. So it stores them over the
//! rows that the same turn has read, if there are enough of those, and otherwise in one unbroken run of rows.

use std::collections::BTreeSet;

/// The most operations that a value waits in its register for the row that it replaces to be read.
const LONGEST_WAIT: usize = 24;

#[derive(Default)]
pub(super) struct Rows {
    free: BTreeSet<u32>,
    /// The most that have been needed at once.
    pub count: u32,
}

impl Rows {
    /// The first of `length` free rows that follow each other, which are now taken.
    pub fn take(&mut self, length: usize) -> u32 {
        let (mut first, mut found) = (self.count, 0);
        for &row in &self.free {
            (first, found) = if row == first + found { (first, found + 1) } else { (row, 1) };
            if found as usize >= length {
                break;
            }
        }
        // A run that is too short can still grow at the end of the buffer.
        if (found as usize) < length && first + found != self.count {
            first = self.count;
        }
        for row in first..first + length as u32 {
            self.free.remove(&row);
        }
        self.count = self.count.max(first + length as u32);
        first
    }

    pub fn release(&mut self, row: u32) {
        self.free.insert(row);
    }
}

/// A row, and the operation after which something happens to it.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub position: usize,
    pub row: u32,
}

/// For values that are computed at these rising `positions`, the stores that put them over rows whose last `reads`
/// are in the same turn; `None` unless there is such a row for each. The rows that are taken leave `reads`.
pub(super) fn in_place(positions: &[usize], reads: &mut Vec<Event>) -> Option<Vec<Event>> {
    let mut left = reads.clone();
    left.sort_by_key(|read| read.position);
    let mut stores = Vec::with_capacity(positions.len());
    for &position in positions {
        // The row that was read last, such as that of the partial sum which this value continues; or else the next.
        let index = left.partition_point(|read| read.position <= position).saturating_sub(1);
        if left.get(index)?.position > position + LONGEST_WAIT {
            return None;
        }
        let read = left.remove(index);
        stores.push(Event { position: position.max(read.position), row: read.row });
    }
    *reads = left;
    Some(stores)
}
