//! The kernel for one row-major panel, of any kind.

use std::ops::Range;

use super::looped::Looped;
use super::portable::Portable;
use super::sparse::Sparse;
use crate::lower::sparse::Args;

/// Small, since create passes kernels by value through many frames of a stack that may be short.
pub(super) enum Body {
    Sparse(Sparse),
    Looped(Box<Looped>),
    Portable(Box<Portable>),
}

impl Body {
    pub fn buffer_bytes(&self) -> usize {
        match self {
            Self::Sparse(body) => body.buffer_bytes,
            Self::Looped(body) => body.buffer_bytes(),
            Self::Portable(body) => body.buffer_bytes(),
        }
    }

    pub fn code_bytes(&self) -> usize {
        match self {
            Self::Sparse(body) => body.code.bytes(),
            Self::Looped(body) => body.code.bytes(),
            Self::Portable(_) => 0,
        }
    }

    /// The number of groups of rows that can be computed apart.
    pub fn blocks(&self) -> usize {
        match self {
            Self::Looped(body) if body.table.buffer_rows == 0 => body.table.blocks.len(),
            _ => 1,
        }
    }

    /// Replaces the coefficients of a variable program.
    pub fn update(&mut self, coefficient: impl Fn(usize) -> f64) {
        match self {
            Self::Sparse(body) => body.constants.update(coefficient),
            Self::Looped(body) => body.table.values.update(coefficient),
            Self::Portable(body) => body.program.update(coefficient),
        }
    }

    /// Computes some of the [`blocks`](Self::blocks) of a panel.
    ///
    /// # Safety
    /// The panel has the geometry that the body was made for, its B and C are valid and apart, its buffer has
    /// [`buffer_bytes`](Self::buffer_bytes), and C is aligned if the plan has non-temporal stores.
    #[inline]
    pub unsafe fn run(&self, panel: &Args, blocks: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Sparse(body) => body.run(panel),
                Self::Looped(body) => body.run(panel, blocks),
                Self::Portable(body) => body.run(panel),
            }
        }
    }
}
