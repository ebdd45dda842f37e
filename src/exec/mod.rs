//! Runs kernels on the user's memory. Beside `view`, this is where the library's `unsafe` code lives.

mod body;
mod buffer;
mod chunks;
mod compiled;
mod engine;
#[cfg(all(windows, target_arch = "x86_64"))]
mod function_table;
pub(crate) mod gemm;
mod history;
mod looped;
mod mapped;
pub(crate) mod memory;
mod pack;
mod pool;
mod portable;
mod sample;
mod sparse;
mod system;

pub(crate) use compiled::Compiled;
pub(crate) use engine::{Engine, Threads};
pub(crate) use portable::has_fma;
pub(crate) use sample::Sample;

use crate::view::Storage;

/// Where a matrix is, with steps in bytes.
#[derive(Clone, Copy)]
struct Strided {
    start: *mut u8,
    down: usize,
    across: usize,
}

impl Strided {
    #[inline]
    fn new(start: *const u8, storage: &Storage, element_bytes: usize) -> Self {
        let (down, across) = storage.steps();
        Self { start: start.cast_mut(), down: down * element_bytes, across: across * element_bytes }
    }

    #[inline]
    fn flipped(self) -> Self {
        Self { down: self.across, across: self.down, ..self }
    }

    /// The matrix from this entry on.
    #[inline]
    fn at(self, row: usize, column: usize) -> Self {
        Self { start: self.start.wrapping_add(row * self.down + column * self.across), ..self }
    }
}

/// One product. B is readable and C is readable and writable for `columns` columns, and they do not overlap.
#[derive(Clone, Copy)]
struct Call {
    b: Strided,
    c: Strided,
    columns: usize,
    /// Where B and C of the following call are likely to be.
    next: Option<(*const u8, *const u8)>,
}

// SAFETY: threads that share a call only read B, and write parts of C that do not overlap.
unsafe impl Sync for Call {}

/// Has `report` run when the process exits normally.
pub(crate) fn at_exit(report: extern "C" fn()) {
    // SAFETY: this is the signature in C's standard library, and a safe function may run at any time.
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(report);
}
