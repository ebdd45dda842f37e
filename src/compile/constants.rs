//! The numbers that a kernel reads beside B and C.

use crate::base::error::Result;
use crate::base::scalar::Precision;
use crate::math::program::NewValues;
use crate::system::caches::{CacheLine, LINE};
use crate::system::room::try_with_capacity;

/// Numbers of one precision, aligned to a cache line and padded to a whole one.
pub(crate) struct Constants {
    precision: Precision,
    lines: Vec<CacheLine>,
    len: usize,
    /// For a variable program, the term that each number is the coefficient of.
    terms: Option<Vec<u32>>,
}

const NO_TERM: u32 = u32::MAX;

impl Constants {
    pub fn with_capacity(precision: Precision, capacity: usize, variable: bool) -> Result<Self> {
        let lines = try_with_capacity("the kernel's copy of A", (capacity * precision.bytes()).div_ceil(64))?;
        let terms = if variable { Some(try_with_capacity("the kernel's copy of A", capacity)?) } else { None };
        Ok(Self { precision, lines, len: 0, terms })
    }

    pub fn shrink_to_fit(&mut self) {
        self.lines.shrink_to_fit();
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// What may be read, the padding included.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    /// Appends a number. It follows later updates if it is the coefficient of a `term`.
    #[inline]
    pub fn push(&mut self, value: f64, term: Option<usize>) {
        if self.len * self.precision.bytes() == self.lines.len() * 64 {
            self.lines.push(CacheLine([0; 64]));
        }
        write(&mut self.lines, self.precision, self.len, value);
        self.len += 1;
        if let Some(terms) = &mut self.terms {
            terms.push(term.map_or(NO_TERM, |term| term as u32));
        }
    }

    /// Puts integers after the numbers and their padding. No number may be pushed afterwards.
    pub fn append_offsets(&mut self, offsets: &[u32]) {
        for offsets in offsets.chunks(LINE / size_of::<u32>()) {
            let mut line = CacheLine([0; LINE]);
            for (bytes, offset) in line.0.chunks_mut(size_of::<u32>()).zip(offsets) {
                bytes.copy_from_slice(&offset.to_le_bytes());
            }
            self.lines.push(line);
        }
    }

    /// Replaces every term's coefficient.
    pub fn update(&mut self, values: NewValues<'_>) {
        for (index, &term) in self.terms.iter().flatten().enumerate() {
            if term != NO_TERM {
                write(&mut self.lines, self.precision, index, values.coefficient(term as usize));
            }
        }
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.lines.as_ptr().cast()
    }
}

#[inline]
fn write(lines: &mut [CacheLine], precision: Precision, index: usize, value: f64) {
    match precision {
        Precision::F32 => lines[index / 16].0[index % 16 * 4..][..4].copy_from_slice(&(value as f32).to_le_bytes()),
        Precision::F64 => lines[index / 8].0[index % 8 * 8..][..8].copy_from_slice(&value.to_le_bytes()),
    }
}
