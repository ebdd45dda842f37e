//! The registry: the user's values as bytes under bytes, linked-in kernels, and statistics.

use std::ffi::{c_int, c_void};

use fsspmdm::{Error, registry};

use crate::arguments::{check_pointer, choice, slice, store};
use crate::status::{FSSPMDM_NOT_FOUND, Failure, Result, Status, failure, guard, invalid};

/// Statistic: creates and dispatches that succeeded. It is the sum of the next three.
pub const FSSPMDM_REQUESTS: c_int = 0;
/// Statistic: requests that built a kernel, portable ones included.
pub const FSSPMDM_COMPILATIONS: c_int = 1;
/// Statistic: dispatches that found their kernel in the cache.
pub const FSSPMDM_HITS: c_int = 2;
/// Statistic: requests that took a linked-in kernel instead of building one.
pub const FSSPMDM_LINKED: c_int = 3;
/// Statistic: the size of all the code generated.
pub const FSSPMDM_CODE_BYTES: c_int = 4;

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

/// Registers a kernel from `fsspmdm emit --lang c`, given its function `NAME_linked`. Create and dispatch then take it
/// for just that product, where no code can be generated. The caller promises that the kernel is never unloaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_link(kernel: Option<unsafe extern "C" fn() -> *const c_void>) -> Status {
    guard(|| {
        let kernel = kernel.ok_or_else(|| invalid("kernel is NULL"))?;
        // SAFETY: the caller's promise.
        Ok(unsafe { registry::link_c(kernel()) }?)
    })
}

/// Gives one of the counts of all threads since the process started.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_statistic(which: c_int, count: *mut i64) -> Status {
    guard(|| {
        let total = registry::statistics().total();
        let counts = [
            (FSSPMDM_REQUESTS, total.requests),
            (FSSPMDM_COMPILATIONS, total.compilations),
            (FSSPMDM_HITS, total.hits),
            (FSSPMDM_LINKED, total.linked),
            (FSSPMDM_CODE_BYTES, total.code_bytes),
        ];
        let expected = "FSSPMDM_REQUESTS, _COMPILATIONS, _HITS, _LINKED or _CODE_BYTES";
        // SAFETY: the caller's promise.
        unsafe { store("count", count, choice("the statistic", which, &counts, expected)? as i64) }
    })
}

/// Empties the registry and the cache of GEMM kernels. Objects and linked-in kernels stay valid,
/// and the library stays usable.
#[unsafe(no_mangle)]
pub extern "C" fn fsspmdm_shutdown() -> Status {
    guard(|| {
        registry::shutdown();
        Ok(())
    })
}
