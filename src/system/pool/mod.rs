//! Shares work out on rayon's threads, where there are any.

#[cfg(target_os = "linux")]
mod affinity;
mod size;
mod threads;

/// Elsewhere, threads are left where the system puts them.
#[cfg(not(target_os = "linux"))]
mod affinity {
    pub struct Cpus;
    pub fn of_node() -> Cpus {
        Cpus
    }
    pub fn of_process() -> Cpus {
        Cpus
    }
    pub fn bind(_: &Cpus) {}
}

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::base::error::Result;
use crate::system::float_mode::FloatMode;
use threads::Pool;
pub(crate) use threads::note_process;

/// Less work than this, in multiply-adds, is done sooner than another thread wakes.
const SMALLEST_TASK: usize = 1 << 20;

/// How many pieces so many multiply-adds are worth cutting into.
pub(crate) fn tasks(work: usize) -> usize {
    let worthwhile = work / SMALLEST_TASK;
    let threads = if worthwhile >= 2 { Pool::get().map_or(1, Pool::threads) } else { 1 };
    // Spare tasks let a fast thread help a slow one, but narrow tasks run slower.
    if threads == 1 { 1 } else { (worthwhile / 4 / threads).clamp(1, 4).saturating_mul(threads).min(worthwhile) }
}

/// Runs every task in the caller's floating-point mode, and so with the bits that the caller would get.
///
/// A task fails only before it writes, for want of its thread's buffer. The caller must have its own, and takes over.
pub(crate) fn run(tasks: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let mode = FloatMode::current();
    let (next, failed) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || loop {
        let index = next.fetch_add(1, Relaxed);
        if index >= tasks {
            break;
        }
        if mode.apply(|| task(index)).is_err() {
            failed.lock().unwrap_or_else(PoisonError::into_inner).push(index);
        }
    };
    // The caller works too, since handing over and being woken again take as long as a small task.
    match Pool::get() {
        Some(pool) => pool.in_place_scope(|scope| {
            for _ in 1..tasks.min(pool.threads()) {
                scope.spawn(|_| work());
            }
            work();
        }),
        None => work(),
    }
    for index in failed.into_inner().unwrap_or_else(PoisonError::into_inner) {
        task(index)?;
    }
    Ok(())
}

/// Part `part` of `0..count` cut into `parts`.
pub(crate) fn share(count: usize, part: usize, parts: usize) -> Range<usize> {
    let boundary = |part: usize| (count as u128 * part as u128 / parts as u128) as usize;
    boundary(part)..boundary(part + 1)
}
