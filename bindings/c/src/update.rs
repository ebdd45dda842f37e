//! New values of A for a handle.

use fsspmdm::{Complex, Operator, Scalar};

use crate::checked_handle::{CheckedHandle, OpaqueHandle, with_type_of};
use crate::element::{ComplexF32, ComplexF64, HandleElement};
use crate::object;
use crate::operator::OpaqueOperator;
use crate::status::{Result, Status, guard};

/// A complex handle may have a real A too.
unsafe fn update_real_values<T>(handle: *mut OpaqueHandle, count: i64, values: *const T) -> Result
where
    T: Scalar + HandleElement,
    Complex<T>: HandleElement<Real = T>,
{
    // SAFETY: the caller's promise.
    unsafe {
        if object::is::<CheckedHandle<Complex<T>>>(handle) {
            object::get_mut::<CheckedHandle<Complex<T>>>(handle)?.update_real_values(count, values)
        } else {
            object::get_mut::<CheckedHandle<T>>(handle)?.update_real_values(count, values)
        }
    }
}

/// Replaces the A of an `updatable` handle by one with the same stored pattern, without compiling.
/// No other call may use the handle meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_update(handle: *mut OpaqueHandle, a: *const OpaqueOperator) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let a = object::get::<Operator>(a)?;
        with_type_of!(handle, Handle => object::get_mut::<Handle>(handle)?.update(a))
    })
}

/// Like `fsspmdm_update`, from the `count` stored values alone: row by row, and each row by rising column, whatever
/// order A was given in. They have the handle's precision, and are complex just if its A is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_update_values_f64(
    handle: *mut OpaqueHandle,
    count: i64,
    values: *const f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { update_real_values(handle, count, values) })
}

/// `fsspmdm_update_values_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_update_values_f32(
    handle: *mut OpaqueHandle,
    count: i64,
    values: *const f32,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { update_real_values(handle, count, values) })
}

/// `fsspmdm_update_values_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_update_values_complex_f64(
    handle: *mut OpaqueHandle,
    count: i64,
    values: *const ComplexF64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::get_mut::<CheckedHandle<ComplexF64>>(handle)?.update_complex_values(count, values) })
}

/// `fsspmdm_update_values_f64` for `fsspmdm_complex_f32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_update_values_complex_f32(
    handle: *mut OpaqueHandle,
    count: i64,
    values: *const ComplexF32,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::get_mut::<CheckedHandle<ComplexF32>>(handle)?.update_complex_values(count, values) })
}
