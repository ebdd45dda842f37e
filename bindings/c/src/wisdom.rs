//! The functions on wisdom.

use std::ffi::c_char;

use fsspmdm::wisdom::Wisdom;

use crate::arguments;
use crate::object::{self, Kind, Object};
use crate::status::{Status, guard};

/// The plans that timed creates have chosen, with which later creates skip the timing.
pub struct OpaqueWisdom(());

impl Object for Wisdom {
    const KIND: Kind = Kind::Wisdom;
    type Opaque = OpaqueWisdom;
}

/// Makes wisdom with no entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_wisdom_create(result: *mut *mut OpaqueWisdom) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || Ok(object::new(Wisdom::new()))) })
}

/// Reads a wisdom file, which must exist.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_wisdom_load(result: *mut *mut OpaqueWisdom, path: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || Ok(object::new(Wisdom::load(arguments::path(path)?)?))) })
}

/// Adds the entries to a file, which is created if it is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_wisdom_save(wisdom: *const OpaqueWisdom, path: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { Ok(object::get::<Wisdom>(wisdom)?.save(arguments::path(path)?)?) })
}

/// Frees wisdom. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_wisdom_destroy(wisdom: *mut OpaqueWisdom) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy::<Wisdom>(wisdom) })
}
