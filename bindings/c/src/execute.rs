//! The calls that compute a product. cbindgen does not expand macros, so each element type is written out.

use std::ffi::c_int;

use crate::checked_handle::{CheckedHandle, OpaqueHandle};
use crate::element::{ComplexF32, ComplexF64};
use crate::status::Status;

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

/// `fsspmdm_execute_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_complex_f64(
    handle: *const OpaqueHandle,
    b: *const ComplexF64,
    c: *mut ComplexF64,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute(b, c)) }
}

/// `fsspmdm_execute_f64` for `fsspmdm_complex_f32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_complex_f32(
    handle: *const OpaqueHandle,
    b: *const ComplexF32,
    c: *mut ComplexF32,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute(b, c)) }
}

/// Like `fsspmdm_execute_f64`, with the same bits, on several threads if that is worthwhile (see docs/tuning.md).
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

/// `fsspmdm_execute_parallel_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_parallel_complex_f64(
    handle: *const OpaqueHandle,
    b: *const ComplexF64,
    c: *mut ComplexF64,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_parallel(b, c)) }
}

/// `fsspmdm_execute_parallel_f64` for `fsspmdm_complex_f32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_parallel_complex_f32(
    handle: *const OpaqueHandle,
    b: *const ComplexF32,
    c: *mut ComplexF32,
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

/// `fsspmdm_execute_batch_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_batch_complex_f64(
    handle: *const OpaqueHandle,
    count: i64,
    b: *const ComplexF64,
    c: *mut ComplexF64,
    parallel: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_batch(count, b, c, parallel)) }
}

/// `fsspmdm_execute_batch_f64` for `fsspmdm_complex_f32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_batch_complex_f32(
    handle: *const OpaqueHandle,
    count: i64,
    b: *const ComplexF32,
    c: *mut ComplexF32,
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

/// `fsspmdm_execute_strided_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_strided_complex_f64(
    handle: *const OpaqueHandle,
    order: c_int,
    n: i64,
    b: *const ComplexF64,
    ldb: i64,
    c: *mut ComplexF64,
    ldc: i64,
    parallel: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_strided(order, n, (b, ldb), (c, ldc), parallel)) }
}

/// `fsspmdm_execute_strided_f64` for `fsspmdm_complex_f32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_execute_strided_complex_f32(
    handle: *const OpaqueHandle,
    order: c_int,
    n: i64,
    b: *const ComplexF32,
    ldb: i64,
    c: *mut ComplexF32,
    ldc: i64,
    parallel: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { CheckedHandle::with(handle, |handle| handle.execute_strided(order, n, (b, ldb), (c, ldc), parallel)) }
}
