//! Each thread's buffer for packed panels and temporaries. Growing it is the only allocation that execute makes.

use std::cell::Cell;

use crate::base::error::Result;
use crate::system::caches::CacheLine;
use crate::system::room::try_filled;

thread_local! {
    static BUFFER: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) };
}

/// Lends `work` at least `bytes` of initialised memory, aligned to a cache line.
#[inline]
pub(crate) fn with_buffer(bytes: usize, work: impl FnOnce(*mut u8)) -> Result<()> {
    // A thread that is shutting down has lost its buffer, and uses a new one.
    let mut lines = if bytes == 0 { Vec::new() } else { BUFFER.try_with(Cell::take).unwrap_or_default() };
    if lines.len() * size_of::<CacheLine>() < bytes {
        drop(lines);
        lines = try_filled("this thread's buffer", CacheLine([0; 64]), bytes.div_ceil(size_of::<CacheLine>()))?;
    }
    work(lines.as_mut_ptr().cast());
    if bytes > 0 {
        _ = BUFFER.try_with(|buffer| buffer.set(lines));
    }
    Ok(())
}
