//! The sparse matrices that the search takes apart, with what accuracy allows for each entry.
//!
//! A rewrite turns a [`Block`] into a [`Split`], a product of cheaper stages plus a remainder. An entry is then reached
//! along several paths through the stages, which may cancel. Its cap limits their total size, and so the rounding error.

use std::hash::{Hash, Hasher};

use super::Caution;
use crate::base::scalar::Precision;
use crate::math::program::{ADDITION_COST, amplification_limit, whole};

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub column: u32,
    /// May be zero, where terms cancel. Unlike a missing entry, a rewrite may still pass through it.
    pub value: f64,
    /// The most that the absolute values of all paths through this entry may add up to.
    pub cap: f64,
}

impl Entry {
    /// An entry that no rewrite may amplify.
    pub fn exact(column: u32, value: f64) -> Self {
        Self { column, value, cap: value.abs() }
    }

    fn bits(&self) -> (u32, u64, u64) {
        (self.column, self.value.to_bits(), self.cap.to_bits())
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Entry {}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

/// Rows of entries in column order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Block {
    pub columns: usize,
    starts: Vec<u32>,
    pub entries: Vec<Entry>,
}

impl Block {
    pub fn new(columns: usize) -> Self {
        Self { columns, starts: vec![0], entries: Vec::new() }
    }

    pub fn push_row(&mut self, entries: impl IntoIterator<Item = Entry>) {
        let start = self.entries.len();
        self.entries.extend(entries);
        self.entries[start..].sort_unstable_by_key(|entry| entry.column);
        self.starts.push(self.entries.len() as u32);
    }

    /// From `(row, entry)` in any order.
    pub fn from_entries((rows, columns): (usize, usize), entries: impl Iterator<Item = (u32, Entry)> + Clone) -> Self {
        let mut starts = vec![0u32; rows + 1];
        // A counting sort. `starts[row + 1]` is first the row's length, then its next free place, and at last its end.
        // `for_each` runs nested iterators as nested loops, which `for` does not.
        entries.clone().for_each(|(row, _)| starts[row as usize + 1] += 1);
        let mut total = 0;
        for start in &mut starts[1..] {
            (*start, total) = (total, total + *start);
        }
        let mut sorted = vec![Entry::exact(0, 0.0); total as usize];
        entries.for_each(|(row, entry)| {
            sorted[starts[row as usize + 1] as usize] = entry;
            starts[row as usize + 1] += 1;
        });
        for row in starts.windows(2) {
            sorted[row[0] as usize..row[1] as usize].sort_unstable_by_key(|entry| entry.column);
        }
        Self { columns, starts, entries: sorted }
    }

    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.height(), self.columns)
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Entry] {
        &self.entries[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Entry]> + Clone {
        (0..self.height()).map(|row| self.row(row))
    }

    /// Every `(row, entry)`.
    pub fn all(&self) -> impl Iterator<Item = (u32, Entry)> + Clone {
        self.rows().enumerate().flat_map(|(row, entries)| entries.iter().map(move |&entry| (row as u32, entry)))
    }

    pub fn transposed(&self) -> Self {
        Self::from_entries(
            (self.columns, self.height()),
            self.all().map(|(row, entry)| (entry.column, Entry { column: row, ..entry })),
        )
    }

    pub fn density(&self) -> f64 {
        self.entries.len() as f64 / (self.height() as f64 * self.columns as f64)
    }

    pub fn largest(&self) -> f64 {
        self.entries.iter().fold(0.0, |largest, entry| largest.max(entry.value.abs()))
    }

    /// The cost of applying it as it stands. `starting_share` is the share of its rows that start a sum, and so get one
    /// ±1 term for nothing.
    pub fn cost(&self, starting_share: f64) -> f64 {
        let row_cost = |row: &[Entry]| {
            let terms = row.iter().filter(|entry| entry.value != 0.0).count() as f64;
            let units = row.iter().filter(|entry| entry.value.abs() == 1.0).count() as f64;
            terms - units + ADDITION_COST * (units - units.min(1.0) * starting_share)
        };
        self.rows().map(row_cost).sum()
    }
}

/// A block as a product of stages, plus a remainder of the same shape as the block.
pub(super) struct Split {
    /// In the order in which they are applied.
    pub stages: Vec<Block>,
    pub remainder: Block,
}

impl Split {
    pub fn transposed(self) -> Self {
        Self {
            stages: self.stages.iter().rev().map(Block::transposed).collect(),
            remainder: self.remainder.transposed(),
        }
    }

    /// The cost if nothing more were found in its parts.
    pub fn cost(&self, starting_share: f64) -> f64 {
        let mut cost = 0.0;
        for (index, stage) in self.stages.iter().enumerate() {
            // Earlier stages compute temporaries, which all start a sum.
            cost += stage.cost(if index + 1 == self.stages.len() { starting_share } else { 1.0 });
        }
        cost + self.remainder.cost(0.0)
    }
}

/// How far apart two numbers in one block may be and still count as equal. The accuracy check has the last word.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub epsilon: f64,
    pub absolute: f64,
    pub relative: f64,
    /// The block holds whole numbers, so a rewrite may only use coefficients that are exact.
    pub is_whole: bool,
}

impl Tolerance {
    pub fn new(block: &Block, precision: Precision, caution: Caution) -> Self {
        // Operators are computed in f64, with noise; in f32 little more than the last rounding is left of it.
        let noise = match (precision, caution) {
            (Precision::F64, Caution::Noise) => 8.0,
            (Precision::F64, _) => 128.0,
            (Precision::F32, Caution::Noise) => 1.0,
            (Precision::F32, _) => 3.0,
        };
        let epsilon = precision.epsilon();
        Self {
            epsilon,
            absolute: noise * epsilon * block.largest(),
            relative: amplification_limit(precision) / 2.0 * epsilon,
            is_whole: block.rows().all(|row| whole::is_whole(row.iter().map(|entry| entry.value), precision)),
        }
    }

    /// Whether some of the block's values are whole. Among other values, only short ones count: in f64 a few values
    /// often end in zeros by chance.
    pub fn are_whole(&self, values: impl Iterator<Item = f64>) -> bool {
        self.is_whole || whole::is_whole(values, Precision::F32)
    }

    /// What to divide `values` by: `wanted`, which is one of them, or the nearest number that leaves them exact.
    pub fn divisor(&self, values: impl Iterator<Item = f64> + Clone, wanted: f64) -> f64 {
        if !self.are_whole(values.clone()) {
            return wanted;
        }
        let common = whole::common_divisor(values.clone());
        let divides_exactly = |value: &f64| whole::unit(value / common) == (value / common).abs();
        if divides_exactly(&wanted) {
            return wanted;
        }
        // Dividing by one of the values turns a product into an addition.
        let largest = values.filter(divides_exactly).map(f64::abs).reduce(f64::max);
        largest.unwrap_or(common * whole::power_of_two_below(wanted.abs() / common))
    }

    #[inline]
    pub fn allows(&self, entry: &Entry, approximation: f64) -> bool {
        let error = (entry.value - approximation).abs();
        error <= self.absolute && error <= (self.relative * entry.value.abs()).max(self.epsilon * entry.cap)
    }
}

/// A well-mixed number that depends on `seed` alone (the SplitMix64 finaliser).
#[inline]
pub(super) fn scramble(seed: u64) -> u64 {
    let mixed = seed.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ mixed >> 31
}

/// Numbers from 1 to 2 with no pattern. Rows with the same weighted sum are very likely the same.
pub(super) fn weights(columns: usize) -> Vec<f64> {
    (0..columns as u64).map(|column| 1.0 + (scramble(column) >> 11) as f64 / (1u64 << 53) as f64).collect()
}

/// The search's allowance, in entries visited. It counts work and not time, so every machine finds the same program.
pub(super) struct Budget(pub usize);

impl Budget {
    /// Takes `work` from the allowance, if that much is left.
    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.0 = self.0.checked_sub(work)?;
        Some(())
    }
}
