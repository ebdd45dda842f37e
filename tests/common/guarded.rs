//! Slices that touch a page which may be neither read nor written.

use std::marker::PhantomData;

use memmap2::{MmapMut, MmapOptions};

/// A multiple of every system's page size.
const GUARD: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub enum Edge {
    Start,
    End,
}

pub struct Guarded<T> {
    memory: MmapMut,
    offset: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<T: fsspmdm::Element> Guarded<T> {
    /// Zeros, whose pages cost nothing until they are touched.
    pub fn new(len: usize, edge: Edge) -> Self {
        let (bytes, room) = (len * size_of::<T>(), (len * size_of::<T>()).next_multiple_of(GUARD));
        let memory = MmapOptions::new().len(room + 2 * GUARD).no_reserve_swap().map_anon().unwrap();
        #[cfg(unix)]
        for guard in [0, GUARD + room] {
            // SAFETY: whole pages of the mapping, which no slice covers.
            assert_eq!(unsafe { libc::mprotect(memory.as_ptr().add(guard).cast_mut().cast(), GUARD, 0) }, 0);
        }
        let offset = GUARD + if matches!(edge, Edge::End) { room - bytes } else { 0 };
        Self { memory, offset, len, element: PhantomData }
    }

    pub fn values(&mut self) -> &mut [T] {
        // SAFETY: an aligned range between the guards, and any bits are an element.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().add(self.offset).cast(), self.len) }
    }
}
