//! The user's values, as bytes under bytes.

use std::ffi::c_void;

use fsspmdm::{Error, registry};

use crate::arguments::{check_pointer, slice};
use crate::status::{FSSPMDM_NOT_FOUND, Failure, Result, Status, failure, guard, invalid};

/// A type of its own keeps these entries apart from Rust's. The bytes may include a struct's padding.
struct Value(Vec<std::mem::MaybeUninit<u8>>);

fn not_found() -> Failure {
    failure(FSSPMDM_NOT_FOUND, "nothing is registered under the key")
}

unsafe fn register(key: &[u8], value: *const c_void, bytes: usize) -> Result {
    // SAFETY: the caller's promise.
    let value = unsafe { slice("value", value.cast(), bytes) }?;
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { what: "the value", bytes })?;
    copy.extend_from_slice(value);
    registry::register(key, Value(copy))?;
    Ok(())
}

unsafe fn lookup(key: &[u8], value: *mut c_void, bytes: usize) -> Result {
    check_pointer("value", value.cast::<u8>(), bytes)?;
    let found = registry::lookup::<Value>(key).ok_or_else(not_found)?;
    if found.0.len() != bytes {
        return Err(invalid(format_args!("the registered value has {} bytes, not {bytes}", found.0.len())));
    }
    // SAFETY: the caller's promise, and the checks.
    unsafe { found.0.as_ptr().copy_to_nonoverlapping(value.cast(), bytes) };
    Ok(())
}

/// Stores a copy of `value` under a copy of `key`. Every byte of the key counts, so clear a struct's padding.
/// Objects that the value points to stay the caller's to destroy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_register(
    key: *const c_void,
    key_size: usize,
    value: *const c_void,
    value_size: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { register(slice("key", key.cast(), key_size)?, value, value_size) })
}

/// Copies out the value under `key`, which must have `value_size` bytes, or returns `FSSPMDM_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_lookup(
    key: *const c_void,
    key_size: usize,
    value: *mut c_void,
    value_size: usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { lookup(slice("key", key.cast(), key_size)?, value, value_size) })
}

/// Removes the value under `key`, or returns `FSSPMDM_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_release(key: *const c_void, key_size: usize) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let key: &[u8] = slice("key", key.cast(), key_size)?;
        match registry::release::<Value>(key) {
            Some(_) => Ok(()),
            None => Err(not_found()),
        }
    })
}

/// Empties the registry and the cache of GEMM kernels. Objects stay valid, and the library stays usable.
#[unsafe(no_mangle)]
pub extern "C" fn fsspmdm_shutdown() -> Status {
    guard(|| {
        registry::shutdown();
        Ok(())
    })
}
