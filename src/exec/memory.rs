//! Executable memory that is never writable and executable at once.

use std::io;

/// Machine code in pages of its own, which are unmapped on drop.
#[derive(Debug)]
pub(crate) struct Code(pages::Pages);

impl Code {
    /// Copies `bytes` to the start of fresh pages and makes them executable, unless the operating system refuses.
    pub fn map(bytes: &[u8]) -> io::Result<Self> {
        if bytes.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "there is no code to map"));
        }
        let code = Self(pages::executable_copy(bytes)?);
        dynasmrt::cache_control::prepare_for_execution(code.bytes());
        Ok(code)
    }

    pub fn entry(&self) -> *const u8 {
        self.0.as_ptr()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(not(any(windows, all(target_os = "macos", target_arch = "aarch64"))))]
mod pages {
    use std::io;

    pub type Pages = memmap2::Mmap;

    pub fn executable_copy(bytes: &[u8]) -> io::Result<Pages> {
        // Populating up front is cheaper than a fault for each page.
        let mut writable = memmap2::MmapOptions::new().len(bytes.len()).populate().map_anon()?;
        writable.copy_from_slice(bytes);
        let pages = writable.make_exec()?;
        dynasmrt::cache_control::synchronize_icache(&pages);
        Ok(pages)
    }
}

/// On Windows, memmap2's anonymous pages start out both writable and executable.
#[cfg(windows)]
mod pages {
    use std::{io, ptr};

    use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
    use windows_sys::Win32::System::Memory::*;
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    pub use super::mapping::Mapping as Pages;

    pub fn executable_copy(bytes: &[u8]) -> io::Result<Pages> {
        // SAFETY: new pages alias nothing, and hold `bytes.len()` bytes.
        unsafe {
            let start = VirtualAlloc(ptr::null(), bytes.len(), MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
            if start.is_null() {
                return Err(io::Error::last_os_error());
            }
            let pages = Pages { start: start.cast(), len: bytes.len() };
            ptr::copy_nonoverlapping(bytes.as_ptr(), pages.start, pages.len);
            if VirtualProtect(start, pages.len, PAGE_EXECUTE_READ, &mut 0) == 0 {
                return Err(io::Error::last_os_error());
            }
            FlushInstructionCache(GetCurrentProcess(), start, pages.len);
            Ok(pages)
        }
    }

    impl Drop for Pages {
        fn drop(&mut self) {
            // SAFETY: this is the whole allocation, and no borrow of it outlives `self`.
            unsafe { VirtualFree(self.start.cast(), 0, MEM_RELEASE) };
        }
    }
}

/// Pages that are readable and unchanging until they are dropped.
#[cfg(any(windows, all(target_os = "macos", target_arch = "aarch64")))]
mod mapping {
    #[derive(Debug)]
    pub struct Mapping {
        pub start: *mut u8,
        pub len: usize,
    }

    // SAFETY: the mapping has one owner and belongs to no thread.
    unsafe impl Send for Mapping {}
    // SAFETY: the mapping is never written after construction.
    unsafe impl Sync for Mapping {}

    impl std::ops::Deref for Mapping {
        type Target = [u8];

        fn deref(&self) -> &[u8] {
            // SAFETY: the type's own promise.
            unsafe { std::slice::from_raw_parts(self.start, self.len) }
        }
    }
}

/// Apple silicon wants `MAP_JIT` pages, which each thread sees as either writable or executable.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod pages {
    use std::{io, ptr};

    pub use super::mapping::Mapping as Pages;

    pub fn executable_copy(bytes: &[u8]) -> io::Result<Pages> {
        let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
        // SAFETY: a new anonymous mapping aliases nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), bytes.len(), protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let pages = Pages { start: start.cast(), len: bytes.len() };
        // SAFETY: the mapping holds `bytes.len()` bytes, and this thread runs no generated code while it may write.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            ptr::copy_nonoverlapping(bytes.as_ptr(), pages.start, pages.len);
            libc::pthread_jit_write_protect_np(1);
        }
        // On this platform, the call is `sys_icache_invalidate`.
        dynasmrt::cache_control::synchronize_icache(&pages);
        Ok(pages)
    }

    impl Drop for Pages {
        fn drop(&mut self) {
            // SAFETY: this is the whole mapping, and no borrow of it outlives `self`.
            unsafe { libc::munmap(self.start.cast(), self.len) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_can_be_read_from_another_thread() {
        let bytes: Vec<u8> = (0..10_000).map(|at| at as u8).collect();
        let code = Code::map(&bytes).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| assert_eq!(code.bytes(), bytes));
        });
    }

    #[test]
    fn empty_code_is_an_error() {
        assert_eq!(Code::map(&[]).unwrap_err().kind(), io::ErrorKind::InvalidInput);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn mapped_code_is_not_writable() {
        let code = Code::map(&[0; 4]).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let permissions = maps.lines().find_map(|line| {
            let (range, rest) = line.split_once(' ')?;
            let (start, end) = range.split_once('-')?;
            let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).unwrap());
            (start..end).contains(&code.entry().addr()).then(|| &rest[..2])
        });
        assert_eq!(permissions, Some("r-"));
    }
}
