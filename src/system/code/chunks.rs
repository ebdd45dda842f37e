//! Hands out runs of pages from large mappings, since a system allows a process only so many mappings.
//!
//! Kernels never share a page, so writing one disturbs no other. The mappings are private, so a fork copies them.

use std::collections::BTreeMap;
use std::{io, ptr};

use super::system;
use crate::system::fork::Lock;

/// A bit for each page of a chunk.
type PageSet = u128;
const CHUNK_PAGES: usize = PageSet::BITS as usize;
const WHOLE_CHUNK: PageSet = PageSet::MAX;

/// The free pages of each chunk that has any, by its address.
static FREE: Lock<BTreeMap<usize, PageSet>> = Lock::new(BTreeMap::new());

/// Neighbouring pages with one owner. A run longer than a chunk is a mapping of its own.
#[derive(Debug)]
pub(super) struct Pages {
    address: usize,
    /// Counted from the start of the mapping.
    first: usize,
    count: usize,
}

impl Pages {
    /// Room for `bytes`, which is not 0.
    pub fn take(bytes: usize) -> io::Result<Self> {
        let count = bytes.div_ceil(system::page_bytes());
        if count > CHUNK_PAGES {
            return Ok(Self { address: reserve(count)?, first: 0, count });
        }
        if let Some(pages) = Self::from_known_chunk(count) {
            return Ok(pages);
        }
        let pages = Self { address: reserve(CHUNK_PAGES)?, first: 0, count };
        if count < CHUNK_PAGES {
            FREE.lock().insert(pages.address, !pages.set());
        }
        Ok(pages)
    }

    fn from_known_chunk(count: usize) -> Option<Self> {
        let mut chunks = FREE.lock();
        let (&chunk, free, first) = chunks.iter_mut().find_map(|(chunk, free)| {
            let first = first_run(*free, count)?;
            Some((chunk, free, first))
        })?;
        let pages = Self { address: chunk + first * system::page_bytes(), first, count };
        *free &= !pages.set();
        if *free == 0 {
            chunks.remove(&chunk);
        }
        Some(pages)
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    fn set(&self) -> PageSet {
        WHOLE_CHUNK >> (CHUNK_PAGES - self.count) << self.first
    }

    /// Marks the pages as free. Returns whether their chunk is now unused and forgotten.
    fn return_to(&self, chunk: usize) -> bool {
        let mut chunks = FREE.lock();
        let free = chunks.remove(&chunk).unwrap_or(0) | self.set();
        // One empty chunk stays, or each of the tuner's candidates might map and unmap one.
        let is_surplus = free == WHOLE_CHUNK && chunks.values().any(|&other| other == WHOLE_CHUNK);
        if !is_surplus {
            chunks.insert(chunk, free);
        }
        is_surplus
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let page_bytes = system::page_bytes();
        let mapping = self.start().wrapping_sub(self.first * page_bytes);
        // SAFETY: the pages are this owner's until they are returned, and a mapping is released only when nobody has
        // or can take a page of it.
        unsafe {
            if self.count > CHUNK_PAGES {
                return system::release(mapping, self.count * page_bytes);
            }
            system::discard(self.start(), self.count * page_bytes);
            if self.return_to(mapping.addr()) {
                system::release(mapping, CHUNK_PAGES * page_bytes);
            }
        }
    }
}

fn reserve(pages: usize) -> io::Result<usize> {
    Ok(system::reserve(pages * system::page_bytes())?.expose_provenance())
}

/// Where the first `count` neighbours in `pages` start.
fn first_run(pages: PageSet, count: usize) -> Option<usize> {
    let (mut starts, mut length) = (pages, 1);
    while length < count && starts != 0 {
        let step = length.min(count - length);
        starts &= starts >> step;
        length += step;
    }
    if starts == 0 { None } else { Some(starts.trailing_zeros() as usize) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_run_that_is_long_enough_is_found() {
        let found = [1, 2, 3, 4, 5, 6].map(|count| first_run(0b1111_1011_0100, count));
        assert_eq!(found, [Some(2), Some(4), Some(7), Some(7), Some(7), None]);
        assert_eq!([WHOLE_CHUNK, WHOLE_CHUNK << 1].map(|pages| first_run(pages, CHUNK_PAGES)), [Some(0), None]);
    }
}
