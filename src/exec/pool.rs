//! Shares work out on rayon's threads, where there are any.

use std::error::Error as _;
use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;

use super::float_mode::FloatMode;
use crate::error::Result;

/// Less work than this, in multiply-adds, is done sooner than another thread wakes.
const SMALLEST_TASK: usize = 1 << 19;

/// How many pieces so many multiply-adds are worth cutting into.
pub(super) fn tasks(work: usize) -> usize {
    let worthwhile = work / SMALLEST_TASK;
    let threads = if worthwhile >= 2 && has_threads() { rayon::current_num_threads() } else { 1 };
    // Spare tasks let a fast thread help a slow one, but narrow tasks run slower.
    if threads == 1 { 1 } else { (worthwhile / 8 / threads).clamp(1, 4).saturating_mul(threads).min(worthwhile) }
}

/// rayon panics if the system refuses its global pool, and in a forked child waits for threads that are gone.
fn has_threads() -> bool {
    static OWNER: LazyLock<Option<u32>> = LazyLock::new(|| match rayon::ThreadPoolBuilder::new().build_global() {
        // Without a cause, the error says that the pool exists already.
        Err(error) if error.source().is_some() => None,
        _ => Some(std::process::id()),
    });
    rayon::current_thread_index().is_some() || *OWNER == Some(std::process::id())
}

/// Runs every task in the caller's floating-point mode, and so with the bits that the caller would get.
pub(super) fn run(tasks: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let mode = FloatMode::current();
    (0..tasks).into_par_iter().try_for_each(|index| mode.apply(|| task(index)))
}

/// Part `part` of `0..count` cut into `parts`.
pub(super) fn share(count: usize, part: usize, parts: usize) -> Range<usize> {
    let boundary = |part: usize| (count as u128 * part as u128 / parts as u128) as usize;
    boundary(part)..boundary(part + 1)
}
