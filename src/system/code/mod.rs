//! Executable memory that is never writable and executable at once.

mod chunks;
mod system;

use std::io;

use chunks::Pages;

/// Machine code in pages of its own, which are given back on drop.
#[derive(Debug)]
pub(crate) struct Code {
    pages: Pages,
    len: usize,
}

impl Code {
    /// Copies `bytes` to the start of unused pages and lets every thread run them, unless the operating system refuses.
    pub fn map(bytes: &[u8]) -> io::Result<Self> {
        if bytes.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "there is no code to map"));
        }
        let pages = Pages::take(bytes.len())?;
        // SAFETY: the pages hold that many bytes, and nobody else has them.
        unsafe { system::write_code(pages.start(), bytes)? };
        let code = Self { pages, len: bytes.len() };
        dynasmrt::cache_control::synchronize_icache(code.bytes());
        dynasmrt::cache_control::prepare_for_execution(code.bytes());
        // Another core may still hold instructions that it fetched from an earlier kernel at this address.
        #[cfg(target_arch = "aarch64")]
        system::synchronize_cores();
        Ok(code)
    }

    pub fn entry(&self) -> *const u8 {
        self.pages.start()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `map` wrote these bytes, and they stay as they are until the pages are dropped.
        unsafe { std::slice::from_raw_parts(self.entry(), self.len) }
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
    fn neighbours_of_every_size_keep_their_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut live = Vec::new();
        for round in 0..600 {
            let most = 1 << rng.u32(1..21);
            let bytes = vec![round as u8; rng.usize(1..most)];
            live.push((Code::map(&bytes).unwrap(), bytes));
            if live.len() > 50 {
                let (code, bytes) = live.swap_remove(rng.usize(..live.len()));
                assert!(code.bytes() == bytes);
            }
        }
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
