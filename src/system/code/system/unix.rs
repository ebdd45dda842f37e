//! Pages of code on Linux, macOS and the BSDs.

use std::ffi::c_int;
use std::{io, ptr};

const WRITABLE: c_int = libc::PROT_READ | libc::PROT_WRITE;
const EXECUTABLE: c_int = libc::PROT_READ | libc::PROT_EXEC;
/// On Apple silicon the mapping allows both, and each thread sees it as either writable or executable.
const SWITCHES_BY_THREAD: bool = cfg!(all(target_os = "macos", target_arch = "aarch64"));

/// Without the flag, the hardened runtime grants the mapping and then kills the process that runs it.
#[cfg(target_os = "macos")]
const FOR_CODE: c_int = libc::MAP_JIT;
#[cfg(not(target_os = "macos"))]
const FOR_CODE: c_int = 0;

pub fn page_bytes() -> usize {
    // SAFETY: this only reads a number that every system has.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// A private mapping of whole pages, which take memory only once they are written.
pub fn reserve(bytes: usize) -> io::Result<*mut u8> {
    let protection = if SWITCHES_BY_THREAD { WRITABLE | EXECUTABLE } else { WRITABLE };
    // SAFETY: a new anonymous mapping aliases nothing, and nobody else knows of it yet.
    unsafe {
        let start =
            libc::mmap(ptr::null_mut(), bytes, protection, libc::MAP_PRIVATE | libc::MAP_ANON | FOR_CODE, -1, 0);
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        #[cfg(target_os = "linux")]
        {
            // Huge pages would fill the holes that destroyed kernels leave.
            libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);
            // Linux splits a mapping while part of it is writable. It joins the parts again only if they share their
            // bookkeeping, which the first write sets up.
            start.cast::<u8>().write_volatile(0);
        }
        if !SWITCHES_BY_THREAD && let Err(error) = protect(start.cast(), bytes, EXECUTABLE) {
            release(start.cast(), bytes);
            return Err(error);
        }
        Ok(start.cast())
    }
}

unsafe fn protect(start: *mut u8, bytes: usize, protection: c_int) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    if unsafe { libc::mprotect(start.cast(), bytes, protection) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Copies `code` to `start` and leaves it executable.
///
/// # Safety
/// `start` is the first of enough reserved pages, which nobody else uses.
#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
pub unsafe fn write_code(start: *mut u8, code: &[u8]) -> io::Result<()> {
    let bytes = code.len().next_multiple_of(page_bytes());
    // SAFETY: the caller's promise.
    unsafe {
        protect(start, bytes, WRITABLE)?;
        // Cheaper than a fault for each page, which is what older systems fall back on.
        #[cfg(target_os = "linux")]
        libc::madvise(start.cast(), bytes, libc::MADV_POPULATE_WRITE);
        ptr::copy_nonoverlapping(code.as_ptr(), start, code.len());
        protect(start, bytes, EXECUTABLE)
    }
}

#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
pub unsafe fn write_code(start: *mut u8, code: &[u8]) -> io::Result<()> {
    // SAFETY: the caller's promise, and this thread runs no generated code while it may write.
    unsafe {
        libc::pthread_jit_write_protect_np(0);
        ptr::copy_nonoverlapping(code.as_ptr(), start, code.len());
        libc::pthread_jit_write_protect_np(1);
    }
    Ok(())
}

/// Frees the memory of pages, and leaves their mapping in one piece.
///
/// # Safety
/// They are reserved, and nobody uses them.
pub unsafe fn discard(start: *mut u8, bytes: usize) {
    #[cfg(target_os = "macos")]
    let advice = libc::MADV_FREE;
    #[cfg(not(target_os = "macos"))]
    let advice = libc::MADV_DONTNEED;
    // SAFETY: the caller's promise. Locked pages are refused, and merely keep their memory until they are used again.
    unsafe { libc::madvise(start.cast(), bytes, advice) };
}

/// # Safety
/// This is a whole mapping from [`reserve`], which nobody uses.
pub unsafe fn release(start: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start.cast(), bytes) };
}

/// Makes every thread of the process drop the instructions that it has fetched, where the system has a call for that.
#[cfg(target_arch = "aarch64")]
pub fn synchronize_cores() {
    #[cfg(target_os = "linux")]
    {
        // SAFETY: the call takes no pointers.
        let succeeds = |command: c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 };
        // The call is refused until the process has registered for it.
        if !succeeds(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)
            && succeeds(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE)
        {
            succeeds(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
        }
    }
}
