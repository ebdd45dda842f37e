//! Pages of code on Windows. The contracts are those in `unix.rs`.

use std::{io, ptr};

use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::*;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// The same on x64 and on Arm.
pub fn page_bytes() -> usize {
    4096
}

pub fn reserve(bytes: usize) -> io::Result<*mut u8> {
    // SAFETY: new pages alias nothing.
    let start = unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE, PAGE_NOACCESS) };
    if start.is_null() { Err(io::Error::last_os_error()) } else { Ok(start.cast()) }
}

pub unsafe fn write_code(start: *mut u8, code: &[u8]) -> io::Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        if VirtualAlloc(start.cast(), code.len(), MEM_COMMIT, PAGE_READWRITE).is_null() {
            return Err(io::Error::last_os_error());
        }
        ptr::copy_nonoverlapping(code.as_ptr(), start, code.len());
        if VirtualProtect(start.cast(), code.len(), PAGE_EXECUTE_READ, &mut 0) == 0 {
            return Err(io::Error::last_os_error());
        }
        FlushInstructionCache(GetCurrentProcess(), start.cast(), code.len());
    }
    Ok(())
}

pub unsafe fn discard(start: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(start.cast(), bytes, MEM_DECOMMIT) };
}

pub unsafe fn release(start: *mut u8, _bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(start.cast(), 0, MEM_RELEASE) };
}

#[cfg(target_arch = "aarch64")]
pub fn synchronize_cores() {
    // SAFETY: the call only interrupts the cores that run this process.
    unsafe { windows_sys::Win32::System::Threading::FlushProcessWriteBuffers() };
}
