//! The kernel for one row-major panel, of any kind.

use std::ops::Range;

use super::looped::Looped;
use super::memory::Code;
use super::portable::Portable;
use super::sparse::Sparse;
use crate::error::{Error, Result};
use crate::ir::Function;
use crate::isa::{self, Abi};
use crate::lower::Job;
use crate::lower::sparse::Args;

/// The signature of all generated code.
pub(super) type Entry = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *const u8);

/// Functions for this machine in one mapping.
pub(super) struct Mapped {
    code: Code,
    offsets: Vec<usize>,
}

impl Mapped {
    pub fn new(functions: &[Function<'_>], job: &Job<'_>) -> Result<Self> {
        let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
        for function in functions {
            offsets.push(bytes.len());
            bytes.append(&mut isa::encode(function, job.target, Abi::HOST));
            bytes.resize(bytes.len().next_multiple_of(64), 0);
        }
        bytes.resize(bytes.len().max(64), 0);
        Ok(Self { code: Code::map(&bytes).map_err(Error::ExecutableMemory)?, offsets })
    }

    #[inline]
    pub fn entry(&self, function: usize) -> Entry {
        // SAFETY: a function with this signature was encoded at the offset.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.code.entry().add(self.offsets[function])) }
    }
}

pub(super) enum Body {
    Sparse(Sparse),
    Looped(Looped),
    Portable(Portable),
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
            Self::Sparse(Sparse { code, .. }) | Self::Looped(Looped { code, .. }) => code.code.bytes().len(),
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
