//! B and C: row-major, with no gaps, starting on a cache line.

use std::ops::{Deref, DerefMut};

use anyhow::{Context, Result};
use fsspmdm::{Complex, Element};

const LINE_BYTES: usize = 64;

#[derive(Debug)]
pub struct Panel<T> {
    memory: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Element> Panel<T> {
    /// The memory for so many rows, over any number of panels.
    pub fn bytes(rows: usize, columns: usize) -> u128 {
        rows as u128 * columns as u128 * size_of::<T>() as u128
    }

    pub fn zeros(rows: usize, columns: usize) -> Result<Self> {
        let len = rows.saturating_mul(columns);
        let padded = len.saturating_add(LINE_BYTES / size_of::<T>());
        let mut memory = Vec::<T>::new();
        memory.try_reserve_exact(padded).with_context(|| format!("a {rows}×{columns} matrix"))?;
        memory.resize(padded, T::default());
        Ok(Self { start: memory.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>(), memory, len })
    }

    /// Values, or parts, from -1 to 1, the same in every run.
    pub fn random(rows: usize, columns: usize, seed: u64) -> Result<Self> {
        let (mut panel, mut random) = (Self::zeros(rows, columns)?, fastrand::Rng::with_seed(seed));
        let mut part = || 2.0 * random.f64() - 1.0;
        panel.fill_with(|| T::from_complex(Complex::new(part(), if T::IS_COMPLEX { part() } else { 0.0 })));
        Ok(panel)
    }
}

impl<T> Deref for Panel<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.memory[self.start..][..self.len]
    }
}

impl<T> DerefMut for Panel<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.memory[self.start..][..self.len]
    }
}
