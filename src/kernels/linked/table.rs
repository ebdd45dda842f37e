//! The kernels that the program has linked in, by their descriptions.

use std::collections::BTreeMap;
use std::ffi::c_void;

use super::description::PREFIX;
use crate::base::error::{Error, Result};
use crate::system::fork::Lock;

/// The way into an emitted kernel, whatever its operands.
///
/// It takes the columns, and each operand's first entry and elements from row to row. For a small GEMM, it takes the
/// number of products to add up, and the first entries of A, B and C with the elements from product to product.
pub type LinkedEntry = unsafe extern "C" fn(isize, *const *mut c_void, *const isize);

static KERNELS: Lock<BTreeMap<String, LinkedEntry>> = Lock::new(BTreeMap::new());

/// Returns whether the description is new. If it is not, the earlier kernel stays.
///
/// # Safety
/// The two were emitted together, and the entry stays loaded.
pub(crate) unsafe fn add(description: &str, entry: LinkedEntry) -> Result<bool> {
    if !description.starts_with(PREFIX) {
        return Err(Error::Registry("the kernel's description is not one that this release emits; emit it again"));
    }
    let mut kernels = KERNELS.lock();
    let is_new = !kernels.contains_key(description);
    kernels.entry(description.into()).or_insert(entry);
    Ok(is_new)
}

pub(crate) fn find(description: &str) -> Option<LinkedEntry> {
    KERNELS.lock().get(description).copied()
}

pub(super) fn is_empty() -> bool {
    KERNELS.lock().is_empty()
}
