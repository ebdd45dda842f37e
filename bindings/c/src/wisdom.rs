//! The functions on wisdom.

use std::ffi::c_char;

use fsspmdm::wisdom::Wisdom;

use crate::arguments::{self, check_pointer, store};
use crate::message::c_text;
use crate::object::{self, Kind, Object};
use crate::status::{Status, guard, invalid};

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

/// Reads the text of a wisdom file, such as one rank may send to the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_wisdom_from_text(result: *mut *mut OpaqueWisdom, text: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || {
            Ok(object::new(Wisdom::load_from(arguments::text("text", text)?.to_bytes(), "the text")?))
        })
    })
}

/// Sets `size` to the bytes that the text of a file takes with its NUL, and writes them to `text`, which has room for
/// `capacity`. With a capacity of 0, it only sets `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_wisdom_to_text(
    wisdom: *const OpaqueWisdom,
    text: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> Status {
    // SAFETY: the caller's promise, and the checks.
    guard(|| unsafe {
        check_pointer("text", text, capacity)?;
        let own = c_text(object::get::<Wisdom>(wisdom)?);
        let needed = own.count_bytes() + 1;
        store("size", size, needed)?;
        if capacity >= needed {
            own.as_ptr().copy_to_nonoverlapping(text, needed);
        } else if capacity > 0 {
            return Err(invalid(format_args!("the text takes {needed} bytes, but the capacity is {capacity}")));
        }
        Ok(())
    })
}

/// Frees wisdom. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_wisdom_destroy(wisdom: *mut OpaqueWisdom) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy::<Wisdom>(wisdom) })
}
