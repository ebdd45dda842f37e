//! Tells the library of the emitted kernels that a program has linked in.

use std::ffi::{CStr, c_char, c_void};

use crate::base::error::{Error, Result};
use crate::kernels::linked::{self, LinkedEntry};

/// Registers a kernel that was [emitted](crate::emit) in Rust, as in `link(gradient::LINKED)`.
///
/// From then on, create and dispatch take it for just the product that it was emitted for, where no code can be
/// generated. It stays for as long as the process does. Registering it again does nothing.
///
/// # Safety
/// The argument is an emitted kernel's `LINKED`, and its code is never unloaded.
pub unsafe fn link((description, entry): (&str, LinkedEntry)) -> Result<()> {
    // SAFETY: the caller's promise.
    if unsafe { linked::add(description, entry) }? {
        // The product may have been dispatched to the portable kernel already.
        super::kernels::forget_portable();
    }
    Ok(())
}

/// [`link`] for a kernel that was emitted in C. It takes what the function `NAME_linked` returns.
///
/// # Safety
/// The pointer is null, or comes from that function of an emitted kernel whose code is never unloaded.
pub unsafe fn link_c(kernel: *const c_void) -> Result<()> {
    #[repr(C)]
    struct Emitted {
        description: *const c_char,
        entry: LinkedEntry,
    }
    // SAFETY: the caller's promise, and emitted C has this layout.
    unsafe {
        let kernel = kernel.cast::<Emitted>().as_ref().ok_or(Error::Registry("the kernel to link is null"))?;
        link((&CStr::from_ptr(kernel.description).to_string_lossy(), kernel.entry))
    }
}
