//! Another crate's dense matrix on its way into a call, which checks its strides.

use std::marker::PhantomData;

use super::storage::Storage;
use crate::base::error::{Error, Result};

/// A dense matrix's first entry, its shape, and the elements from row to row and from column to column.
pub(super) type Parts<P> = (P, (usize, usize), (isize, isize));

/// A matrix with any strides, borrowed as `B`, which is `&T` or `&mut T`.
#[derive(Clone, Copy, Debug)]
pub struct Foreign<B> {
    parts: Parts<*mut ()>,
    borrow: PhantomData<B>,
}

// SAFETY: it grants exactly what the reference that it stands for does.
unsafe impl<B: Send> Send for Foreign<B> {}
// SAFETY: as above.
unsafe impl<B: Sync> Sync for Foreign<B> {}

impl<B: std::ops::Deref<Target: Sized>> Foreign<B> {
    /// # Safety
    /// Every entry is borrowed as `B` says.
    #[inline]
    pub(super) unsafe fn new((start, shape, strides): Parts<*const B::Target>) -> Self {
        Self { parts: (start.cast_mut().cast(), shape, strides), borrow: PhantomData }
    }

    /// Its first entry and its storage, if it is row-major or column-major. `what` names it in the error.
    #[inline]
    pub(super) fn checked(self, what: &'static str) -> Result<(*mut B::Target, Storage)> {
        let (start, shape, strides) = self.parts;
        match Storage::from_strides::<B::Target>(shape, strides) {
            Ok(storage) => Ok((start.cast(), storage)),
            Err(_) => Err(Error::Strides { what, found: strides }),
        }
    }
}
