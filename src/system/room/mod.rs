//! Memory whose size follows the user's input. Rust aborts when an ordinary allocation is refused, so these ask first.

mod cgroup;

use crate::base::error::{Error, Result};

/// Refuses what a control group would grant now, and kill the process for later.
fn ensure_allowed(what: &'static str, bytes: usize) -> Result<()> {
    /// Reading the limits takes tens of microseconds, which is little beside filling this much.
    const WORTH_ASKING: usize = 16 << 20;
    let is_refused = cfg!(target_os = "linux") && bytes >= WORTH_ASKING && !cgroup::allows("/".as_ref(), bytes as u64);
    if is_refused { Err(Error::OutOfMemory { what, bytes }) } else { Ok(()) }
}

/// The bytes that Linux's control groups still allow without swapping, if they set a limit. For the command only.
pub fn room_in_control_groups() -> Option<u64> {
    cgroup::room_in_memory("/".as_ref())
}

/// An empty vector with room for `capacity` items, for sizes that follow the user's input.
pub(crate) fn try_with_capacity<T>(what: &'static str, capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::<T>::new();
    let bytes = capacity.saturating_mul(size_of::<T>());
    ensure_allowed(what, bytes)?;
    items.try_reserve_exact(capacity).map_err(|_| Error::OutOfMemory { what, bytes })?;
    prefer_large_pages(items.as_mut_ptr().cast(), bytes);
    Ok(items)
}

/// Large pages fill several times as fast, and a walk through them does not stop every 4 KB to look an address up.
pub(crate) fn prefer_large_pages(_start: *mut u8, _bytes: usize) {
    #[cfg(target_os = "linux")]
    if _bytes >= 4 << 20 {
        // SAFETY: the call only reads a setting.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        // Advice for only part of the allocator's mapping would split it, and growing it would then take a copy.
        let before = _start.addr() % page;
        // SAFETY: this advice changes no content, and the system refuses it for pages that are not mapped.
        unsafe { libc::madvise(_start.wrapping_sub(before).cast(), before + _bytes, libc::MADV_HUGEPAGE) };
    }
}

/// `vec![value; len]` that reports refused memory.
pub(crate) fn try_filled<T: Clone>(what: &'static str, value: T, len: usize) -> Result<Vec<T>> {
    let mut items = try_with_capacity(what, len)?;
    items.resize(len, value);
    Ok(items)
}

/// Room for `more` items at the end, growing as `push` does.
#[inline]
pub(crate) fn try_reserve<T>(what: &'static str, items: &mut Vec<T>, more: usize) -> Result<()> {
    if more <= items.capacity() - items.len() {
        return Ok(());
    }
    // Growing at least doubles the capacity, and the items so far are already counted.
    ensure_allowed(what, more.max(items.len()).saturating_mul(size_of::<T>()))?;
    let bytes = (items.len() + more).saturating_mul(size_of::<T>());
    items.try_reserve(more).map_err(|_| Error::OutOfMemory { what, bytes })?;
    prefer_large_pages(items.as_mut_ptr().cast(), items.capacity() * size_of::<T>());
    Ok(())
}

/// For work that makes many small allocations: checks that the system would grant all of them, without touching any.
pub(crate) fn ensure_room(what: &'static str, bytes: usize) -> Result<()> {
    // An allocator asks the system for more than it is asked for, up to a mebibyte at a time.
    let bytes = bytes.saturating_add(2 << 20);
    if cfg!(windows) {
        // Its mappings need the right to run generated code, which a process may have given up.
        return try_with_capacity::<u8>(what, bytes).map(|room| drop(std::hint::black_box(room)));
    }
    ensure_allowed(what, bytes)?;
    let mapping = memmap2::MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
    mapping.map(drop).map_err(|_| Error::OutOfMemory { what, bytes })
}
