//! From C's numbers and pointers to Rust's types.

use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::str::FromStr;

use fsspmdm::{Error, Order, Precision};

use crate::status::{Result, invalid};

/// Precision: `float`.
pub const FSSPMDM_F32: c_int = 32;
/// Precision: `double`.
pub const FSSPMDM_F64: c_int = 64;
/// Precision, for a handle only: `fsspmdm_complex_f32`.
pub const FSSPMDM_COMPLEX_F32: c_int = 232;
/// Precision, for a handle only: `fsspmdm_complex_f64`.
pub const FSSPMDM_COMPLEX_F64: c_int = 264;
/// Order: the entries of a row are next to each other, as in C.
pub const FSSPMDM_ROW_MAJOR: c_int = 0;
/// Order: the entries of a column are next to each other, as in Fortran and BLAS.
pub const FSSPMDM_COLUMN_MAJOR: c_int = 1;

pub(crate) fn choice<T: Copy>(name: &str, value: c_int, choices: &[(c_int, T)], expected: &str) -> Result<T> {
    for &(number, meaning) in choices {
        if number == value {
            return Ok(meaning);
        }
    }
    Err(invalid(format_args!("{name} is {value}, but must be {expected}")))
}

pub(crate) fn precision(value: c_int) -> Result<Precision> {
    let choices = [(FSSPMDM_F32, Precision::F32), (FSSPMDM_F64, Precision::F64)];
    choice("precision", value, &choices, "FSSPMDM_F32 or FSSPMDM_F64")
}

pub(crate) fn order(value: c_int) -> Result<Order> {
    let choices = [(FSSPMDM_ROW_MAJOR, Order::RowMajor), (FSSPMDM_COLUMN_MAJOR, Order::ColumnMajor)];
    choice("order", value, &choices, "FSSPMDM_ROW_MAJOR or FSSPMDM_COLUMN_MAJOR")
}

pub(crate) fn flag(name: &str, value: c_int) -> Result<bool> {
    choice(name, value, &[(0, false), (1, true)], "0 or 1")
}

#[inline]
pub(crate) fn size(name: &str, value: i64) -> Result<usize> {
    usize::try_from(value).map_err(|_| invalid(format_args!("{name} is {value}, but must be from 0 to {}", isize::MAX)))
}

/// Refuses a pointer that cannot be the start of `len` elements.
#[inline(always)]
pub(crate) fn check_pointer<T>(name: &str, start: *const T, len: usize) -> Result {
    #[cold]
    #[inline(never)]
    fn refuse_unless_empty(name: &str, address: usize, alignment: usize, len: usize) -> Result {
        if !address.is_multiple_of(alignment) {
            Err(invalid(format_args!("{name} is not aligned to {alignment} bytes")))
        } else if len == 0 {
            Ok(())
        } else if address == 0 {
            Err(invalid(format_args!("{name} is NULL")))
        } else {
            Err(invalid(format_args!("{name} is larger than memory can be")))
        }
    }
    let is_usable = !start.is_null() && start.is_aligned() && len <= isize::MAX as usize / size_of::<T>();
    if is_usable { Ok(()) } else { refuse_unless_empty(name, start.addr(), align_of::<T>(), len) }
}

pub(crate) unsafe fn slice<'a, T>(name: &str, start: *const T, len: usize) -> Result<&'a [T]> {
    check_pointer(name, start, len)?;
    // SAFETY: the caller's promise, and the check.
    Ok(if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } })
}

pub(crate) unsafe fn slice_mut<'a, T>(name: &str, start: *mut T, len: usize) -> Result<&'a mut [T]> {
    check_pointer(name, start, len)?;
    // SAFETY: the caller's promise, and the check.
    Ok(if len == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start, len) } })
}

pub(crate) unsafe fn store<T>(name: &str, place: *mut T, value: T) -> Result {
    check_pointer(name, place, 1)?;
    // SAFETY: the caller's promise, and the check.
    unsafe { place.write(value) };
    Ok(())
}

pub(crate) unsafe fn text<'a>(name: &str, start: *const c_char) -> Result<&'a CStr> {
    check_pointer(name, start, 1)?;
    // SAFETY: the caller's promise, and the check.
    Ok(unsafe { CStr::from_ptr(start) })
}

/// An option that is given as text, or not at all with NULL.
pub(crate) unsafe fn parsed<T: FromStr<Err = Error>>(name: &str, start: *const c_char) -> Result<Option<T>> {
    if start.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    Ok(Some(unsafe { text(name, start) }?.to_string_lossy().parse()?))
}

pub(crate) unsafe fn path<'a>(start: *const c_char) -> Result<&'a Path> {
    // SAFETY: the caller's promise.
    let text = unsafe { text("path", start) }?;
    #[cfg(unix)]
    let text = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(text.to_bytes());
    #[cfg(not(unix))]
    let text = text.to_str().map_err(|_| invalid("path is not UTF-8"))?;
    Ok(Path::new(text))
}
