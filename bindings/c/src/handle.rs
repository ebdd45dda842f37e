//! The functions on handles. cbindgen does not expand macros, so each precision is written out.

use std::ffi::{c_char, c_int};

use fsspmdm::{Operator, Precision};

use crate::arguments::{self, size, store};
use crate::checked_handle::{CheckedHandle, OpaqueHandle};
use crate::object;
use crate::operator::OpaqueOperator;
use crate::options::{self, Options};
use crate::status::{Status, guard};

/// Compiles the product of `a` with a B of `n` columns, and keeps the fastest kernel. `options` may be NULL.
/// The handle needs neither `a` nor the options afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_create(
    result: *mut *mut OpaqueHandle,
    a: *const OpaqueOperator,
    precision: c_int,
    n: i64,
    options: *const Options,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || {
            let (a, n, options) = (object::get::<Operator>(a)?, size("n", n)?, options::read(options)?);
            Ok(match arguments::precision(precision)? {
                Precision::F32 => object::new(CheckedHandle::<f32>::new(a, n, &options)?),
                Precision::F64 => object::new(CheckedHandle::<f64>::new(a, n, &options)?),
            })
        })
    })
}

/// Computes the product on the calling thread. B is k x n and C is m x n, in the handle's layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_f64(handle: *const OpaqueHandle, b: *const f64, c: *mut f64) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute(b, c)) }
}

/// `fsspmdm_execute_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_f32(handle: *const OpaqueHandle, b: *const f32, c: *mut f32) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute(b, c)) }
}

/// Like `fsspmdm_execute_f64`, with the same bits, on every core (or `RAYON_NUM_THREADS`) if that is worthwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_parallel_f64(
    handle: *const OpaqueHandle,
    b: *const f64,
    c: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_parallel(b, c)) }
}

/// `fsspmdm_execute_parallel_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_parallel_f32(
    handle: *const OpaqueHandle,
    b: *const f32,
    c: *mut f32,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_parallel(b, c)) }
}

/// Computes `count` products whose matrices follow each other: each takes its leading dimension times its rows (or
/// columns, if column-major). The two batches must not interleave, and no other thread may use their gaps.
/// `parallel` is 0 or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_batch_f64(
    handle: *const OpaqueHandle,
    count: i64,
    b: *const f64,
    c: *mut f64,
    parallel: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_batch(count, b, c, parallel)) }
}

/// `fsspmdm_execute_batch_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_batch_f32(
    handle: *const OpaqueHandle,
    count: i64,
    b: *const f32,
    c: *mut f32,
    parallel: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_batch(count, b, c, parallel)) }
}

/// Computes the product in the given layout, which must be the handle's unless it has `any_layout`.
/// `parallel` is 0 or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_strided_f64(
    handle: *const OpaqueHandle,
    order: c_int,
    n: i64,
    b: *const f64,
    ldb: i64,
    c: *mut f64,
    ldc: i64,
    parallel: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_strided(order, n, (b, ldb), (c, ldc), parallel)) }
}

/// `fsspmdm_execute_strided_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_strided_f32(
    handle: *const OpaqueHandle,
    order: c_int,
    n: i64,
    b: *const f32,
    ldb: i64,
    c: *mut f32,
    ldc: i64,
    parallel: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_strided(order, n, (b, ldb), (c, ldc), parallel)) }
}

/// Replaces the A of an `updatable` handle by one with the same stored pattern, without compiling.
/// No other call may use the handle meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_update(handle: *mut OpaqueHandle, a: *const OpaqueOperator) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let a = object::get::<Operator>(a)?;
        if object::is::<CheckedHandle<f32>>(handle) {
            object::get_mut::<CheckedHandle<f32>>(handle)?.update(a)
        } else {
            object::get_mut::<CheckedHandle<f64>>(handle)?.update(a)
        }
    })
}

/// Gives a table, in UTF-8, of the structure found in A and every candidate's time. It lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_report(handle: *const OpaqueHandle, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let report = if object::is::<CheckedHandle<f32>>(handle) {
            object::get::<CheckedHandle<f32>>(handle)?.report()
        } else {
            object::get::<CheckedHandle<f64>>(handle)?.report()
        };
        store("text", text, report.as_ptr())
    })
}

/// Frees a handle. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_destroy(handle: *mut OpaqueHandle) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy_either::<CheckedHandle<f32>, CheckedHandle<f64>>(handle) })
}
