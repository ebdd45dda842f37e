//! Values that C holds by pointer. Each starts with a tag, so that one of the wrong kind is refused.

use fsspmdm::Precision;

use crate::arguments::store;
use crate::status::{FSSPMDM_WRONG_OBJECT, Failure, Result, failure};

/// The tags. They are unlike small numbers and addresses, which a mistaken pointer is likely to lead to.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Kind {
    Operator = 0xf55d_a701,
    HandleF32,
    HandleF64,
    GemmF32,
    GemmF64,
    Wisdom,
    FusedF32,
    FusedF64,
    HandleComplexF32,
    HandleComplexF64,
}

impl Kind {
    const NAMES: [(Self, &str); 10] = [
        (Self::Operator, "an operator"),
        (Self::HandleF32, "an f32 handle"),
        (Self::HandleF64, "an f64 handle"),
        (Self::GemmF32, "an f32 GEMM kernel"),
        (Self::GemmF64, "an f64 GEMM kernel"),
        (Self::Wisdom, "wisdom"),
        (Self::FusedF32, "an f32 fused kernel"),
        (Self::FusedF64, "an f64 fused kernel"),
        (Self::HandleComplexF32, "a complex f32 handle"),
        (Self::HandleComplexF64, "a complex f64 handle"),
    ];

    fn name_of(tag: u32) -> &'static str {
        for (kind, name) in Self::NAMES {
            if kind as u32 == tag {
                return name;
            }
        }
        "something else"
    }

    pub const fn by_precision(precision: Precision, single: Self, double: Self) -> Self {
        if matches!(precision, Precision::F32) { single } else { double }
    }
}

pub(crate) trait Object {
    /// No two types share one.
    const KIND: Kind;
    /// The name that C knows it by.
    type Opaque;
}

#[repr(C)]
struct Tagged<T> {
    tag: u32,
    value: T,
}

#[inline(always)]
unsafe fn tag<O>(pointer: *const O) -> Option<u32> {
    if pointer.is_null() {
        return None;
    }
    // SAFETY: every live object starts with a tag.
    Some(unsafe { pointer.cast::<u32>().read_unaligned() })
}

#[inline(always)]
pub(crate) unsafe fn is<T: Object>(pointer: *const T::Opaque) -> bool {
    // SAFETY: the caller's promise.
    unsafe { tag(pointer) == Some(T::KIND as u32) }
}

#[cold]
#[inline(never)]
fn mismatch(expected: Kind, found: Option<u32>) -> Failure {
    let expected = Kind::name_of(expected as u32);
    let found = found.map_or("NULL", Kind::name_of);
    failure(FSSPMDM_WRONG_OBJECT, format_args!("the call needs {expected}, but was given {found}"))
}

#[inline(always)]
unsafe fn checked<T: Object>(pointer: *const T::Opaque) -> Result<*mut Tagged<T>> {
    // SAFETY: the caller's promise.
    unsafe { if is::<T>(pointer) { Ok(pointer.cast_mut().cast()) } else { Err(mismatch(T::KIND, tag(pointer))) } }
}

#[inline(always)]
pub(crate) unsafe fn get<'a, T: Object>(pointer: *const T::Opaque) -> Result<&'a T> {
    // SAFETY: the object is live, and its tag proves its type.
    unsafe { Ok(&(*checked::<T>(pointer)?).value) }
}

pub(crate) unsafe fn get_mut<'a, T: Object>(pointer: *mut T::Opaque) -> Result<&'a mut T> {
    // SAFETY: as for `get`, and no other call uses the object.
    unsafe { Ok(&mut (*checked::<T>(pointer)?).value) }
}

pub(crate) fn new<T: Object>(value: T) -> *mut T::Opaque {
    Box::into_raw(Box::new(Tagged { tag: T::KIND as u32, value })).cast()
}

/// Stores what `make` returns, or NULL if it fails.
pub(crate) unsafe fn create<O>(result: *mut *mut O, make: impl FnOnce() -> Result<*mut O>) -> Result {
    // SAFETY: the caller's promise.
    unsafe {
        store("result", result, std::ptr::null_mut())?;
        store("result", result, make()?)
    }
}

pub(crate) unsafe fn destroy<T: Object>(pointer: *mut T::Opaque) -> Result {
    if !pointer.is_null() {
        // SAFETY: it came from `new`, and is not used again.
        drop(unsafe { Box::from_raw(checked::<T>(pointer)?) });
    }
    Ok(())
}

pub(crate) unsafe fn destroy_either<T: Object, U: Object<Opaque = T::Opaque>>(pointer: *mut T::Opaque) -> Result {
    // SAFETY: the caller's promise.
    unsafe { if is::<T>(pointer) { destroy::<T>(pointer) } else { destroy::<U>(pointer) } }
}
