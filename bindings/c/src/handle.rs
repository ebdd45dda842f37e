//! Creating handles, asking about them and destroying them.

use std::ffi::{c_char, c_int};

use fsspmdm::Operator;

use crate::arguments::{FSSPMDM_COMPLEX_F32, FSSPMDM_COMPLEX_F64, FSSPMDM_F32, FSSPMDM_F64, size, store};
use crate::checked_handle::{CheckedHandle, OpaqueHandle, with_type_of};
use crate::element::{ComplexF32, ComplexF64};
use crate::message::Topic;
use crate::object;
use crate::operator::{OpaqueOperator, store_shape};
use crate::options::{self, Options};
use crate::status::{Status, guard, invalid};

/// Compiles the product of `a` with a B of `n` columns, and keeps the fastest kernel. `options` may be NULL.
/// `precision` is that of B and C, which must be complex if A, alpha or beta is.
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
            Ok(match precision {
                FSSPMDM_F32 => object::new(CheckedHandle::<f32>::new(a, n, &options)?),
                FSSPMDM_F64 => object::new(CheckedHandle::<f64>::new(a, n, &options)?),
                FSSPMDM_COMPLEX_F32 => object::new(CheckedHandle::<ComplexF32>::new(a, n, &options)?),
                FSSPMDM_COMPLEX_F64 => object::new(CheckedHandle::<ComplexF64>::new(a, n, &options)?),
                _ => {
                    let expected = "FSSPMDM_F32, _F64, _COMPLEX_F32 or _COMPLEX_F64";
                    return Err(invalid(format_args!("precision is {precision}, but must be {expected}")));
                }
            })
        })
    })
}

/// Gives the numbers of rows and columns of the handle's A.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_shape(handle: *const OpaqueHandle, m: *mut i64, k: *mut i64) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { store_shape(with_type_of!(handle, Handle => object::get::<Handle>(handle)?.shape()), m, k) })
}

unsafe fn give_text(handle: *const OpaqueHandle, topic: Topic, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let kept = with_type_of!(handle, Handle => object::get::<Handle>(handle)?.text(topic));
        store("text", text, kept.as_ptr())
    })
}

/// Gives a table, in UTF-8, of the structure found and every candidate's time. It lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_report(handle: *const OpaqueHandle, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    unsafe { give_text(handle, Topic::Report, text) }
}

/// Gives the plan that was kept, as one line for the option `plan`. It lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_plan(handle: *const OpaqueHandle, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    unsafe { give_text(handle, Topic::Plan, text) }
}

/// Gives the name of the instruction set. It lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_target(handle: *const OpaqueHandle, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    unsafe { give_text(handle, Topic::Target, text) }
}

/// Frees a handle. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_destroy(handle: *mut OpaqueHandle) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { with_type_of!(handle, Handle => object::destroy::<Handle>(handle)) })
}
