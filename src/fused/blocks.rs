//! Borrowed batches of like matrices.

use std::marker::PhantomData;

use crate::base::error::{Error, Result};
use crate::matrix::storage::{Order, Storage, check_length};
use crate::matrix::view::{MatMut, MatRef};

const WHAT: &str = "the blocks";

/// Where the entries of a batch are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Batch {
    pub count: usize,
    /// Elements from one block to the next.
    pub step: usize,
    pub storage: Storage,
}

impl Batch {
    fn of_one(storage: Storage) -> Self {
        Self { count: 1, step: 0, storage }
    }

    fn in_slice<T>(len: usize, [count, rows, columns]: [usize; 3], order: Order) -> Result<Self> {
        let leading = if order == Order::RowMajor { columns } else { rows };
        let storage = Storage::new::<T>(WHAT, (rows, columns), order, leading)?;
        check_length(WHAT, len, storage.extent(), count, storage.batch_step())?;
        Ok(Self { count, step: storage.batch_step(), storage })
    }

    fn from_strides<T>(
        [count, rows, columns]: [usize; 3],
        [step, down, across]: [isize; 3],
        is_written: bool,
    ) -> Result<Self> {
        let storage = Storage::from_strides::<T>((rows, columns), (down, across))?;
        if count <= 1 || storage.extent() == 0 {
            return Ok(Self { count, ..Self::of_one(storage) });
        }
        let Ok(step) = usize::try_from(step) else { return Err(Error::BlockStep { found: step }) };
        check_length(WHAT, isize::MAX as usize / size_of::<T>().max(1), storage.extent(), count, step)?;
        // Blocks lie one after another, or side by side within each line.
        let length = if storage.order == Order::RowMajor { columns } else { rows };
        let are_apart = step >= storage.extent() || step >= length && (count - 1) * step + length <= storage.leading;
        if is_written && !are_apart {
            Err(Error::BlockStep { found: step as isize })
        } else {
            Ok(Self { count, step, storage })
        }
    }
}

/// A borrowed batch of matrices of one shape, as an argument of a [`Fused`](super::Fused) kernel. A [`MatRef`]
/// converts to a batch of one.
#[derive(Clone, Copy, Debug)]
pub struct Blocks<'a, T> {
    pub(super) start: *const T,
    pub(super) batch: Batch,
    borrow: PhantomData<&'a [T]>,
}

/// A mutably borrowed batch of matrices of one shape, as a result of a [`Fused`](super::Fused) kernel. A [`MatMut`]
/// converts to a batch of one.
#[derive(Debug)]
pub struct BlocksMut<'a, T> {
    pub(super) start: *mut T,
    pub(super) batch: Batch,
    borrow: PhantomData<&'a mut [T]>,
}

macro_rules! blocks {
    ($blocks:ident, $view:ident, $slice:ty, $pointer:ty, $as_pointer:ident, $send:ident, $is_written:literal, $access:literal) => {
        // SAFETY: the batch grants exactly what the slice reference that it stands for does.
        unsafe impl<T: $send> Send for $blocks<'_, T> {}
        // SAFETY: a shared batch only reads.
        unsafe impl<T: Sync> Sync for $blocks<'_, T> {}

        impl<'a, T> $blocks<'a, T> {
            /// Blocks with no gaps in or between them. `shape` is their number, their rows and their columns.
            pub fn new(values: $slice, shape: [usize; 3], order: Order) -> Result<Self> {
                let batch = Batch::in_slice::<T>(values.len(), shape, order)?;
                Ok(Self { start: values.$as_pointer(), batch, borrow: PhantomData })
            }

            /// Blocks in memory that no slice describes. `strides` has the elements from one block to the next, from
            /// one row to the next and from one column to the next. Each block must be row-major or column-major.
            ///
            /// # Safety
            #[doc = concat!("`start` is aligned for `T`, and for `'a` every entry is ", $access, ".")]
            pub unsafe fn from_raw_strides(start: $pointer, shape: [usize; 3], strides: [isize; 3]) -> Result<Self> {
                Ok(Self { start, batch: Batch::from_strides::<T>(shape, strides, $is_written)?, borrow: PhantomData })
            }

            /// Each block's order and leading dimension, as [`FusedBuilder::storage`](super::FusedBuilder::storage)
            /// takes them.
            pub fn storage(&self) -> (Order, usize) {
                (self.batch.storage.order, self.batch.storage.leading)
            }
        }

        impl<'a, T> From<$view<'a, T>> for $blocks<'a, T> {
            fn from(view: $view<'a, T>) -> Self {
                Self { start: view.start, batch: Batch::of_one(view.storage), borrow: PhantomData }
            }
        }
    };
}
blocks!(Blocks, MatRef, &'a [T], *const T, as_ptr, Sync, false, "initialised and not written");
blocks!(
    BlocksMut,
    MatMut,
    &'a mut [T],
    *mut T,
    as_mut_ptr,
    Send,
    true,
    "reached through this batch alone, and initialised if it is an argument that is updated"
);
