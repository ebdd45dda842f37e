//! The functions on operators.

use std::ffi::{c_char, c_int};

use fsspmdm::{Error, MatRef, Operator, Scalar};

use crate::arguments::{self, check_pointer, flag, size, slice, store};
use crate::footprint::Footprint;
use crate::object::{self, Kind, Object};
use crate::status::{Result, Status, guard, invalid};

/// The fixed m x k matrix A. It holds a copy of the values, and serves handles of either precision.
pub struct OpaqueOperator(());

impl Object for Operator {
    const KIND: Kind = Kind::Operator;
    type Opaque = OpaqueOperator;
}

/// Checks the limits before any array is read.
fn shape(m: i64, k: i64) -> Result<(usize, usize)> {
    Ok((dimension("m", m)?, dimension("k", k)?))
}

fn dimension(what: &'static str, value: i64) -> Result<usize> {
    let found = size(what, value)?;
    if found > Operator::MAX_DIMENSION {
        return Err(Error::TooLarge { what, found: found as u128, limit: Operator::MAX_DIMENSION as u128 }.into());
    }
    Ok(found)
}

unsafe fn from_dense<T: Scalar>(
    shape: (usize, usize),
    order: c_int,
    values: *const T,
    lda: i64,
) -> Result<*mut OpaqueOperator> {
    let order = arguments::order(order)?;
    let footprint = Footprint::new("lda", shape, order, lda)?;
    check_pointer("values", values, footprint.extent)?;
    // SAFETY: the caller's promise, and the check.
    let matrix = unsafe { MatRef::from_raw_parts(values, shape, order, footprint.leading) }?;
    Ok(object::new(Operator::from_dense(matrix)?))
}

unsafe fn from_csr<T: Scalar>(
    (m, k): (usize, usize),
    row_starts: *const i32,
    columns: *const i32,
    values: *const T,
    base: c_int,
) -> Result<*mut OpaqueOperator> {
    flag("base", base)?;
    // SAFETY: the caller's promise.
    let starts = unsafe { slice("row_starts", row_starts, m + 1) }?;
    if starts[0] != base {
        return Err(invalid(format_args!("row_starts begins with {}, but indices count from {base}", starts[0])));
    }
    if let Some(pair) = starts.windows(2).find(|pair| pair[0] > pair[1]) {
        return Err(invalid(format_args!("row_starts falls from {} to {}", pair[0], pair[1])));
    }
    let offset = |index: i32| (index - base) as usize;
    let count = offset(starts[m]);
    // SAFETY: the caller's promise.
    let (columns, values) = unsafe { (slice("columns", columns, count)?, slice("values", values, count)?) };
    if let Some(column) = columns.iter().find(|&&column| column < base || offset(column) >= k) {
        return Err(invalid(format_args!("columns holds {column}, but A has {k} columns that count from {base}")));
    }
    let entries = (0..m).flat_map(|row| {
        (offset(starts[row])..offset(starts[row + 1])).map(move |at| (row, offset(columns[at]), values[at]))
    });
    Ok(object::new(Operator::from_entries((m, k), entries)?))
}

/// Takes the non-zero entries of a dense matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_dense_f64(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    order: c_int,
    values: *const f64,
    lda: i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_dense(shape(m, k)?, order, values, lda)) })
}

/// `fsspmdm_operator_from_dense_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_dense_f32(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    order: c_int,
    values: *const f32,
    lda: i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_dense(shape(m, k)?, order, values, lda)) })
}

/// Takes compressed sparse rows. `row_starts` has m + 1 elements; it and `columns` count from `base`, 0 or 1.
/// A row may be in any order, and repeated positions are summed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_csr_f64(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    row_starts: *const i32,
    columns: *const i32,
    values: *const f64,
    base: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_csr(shape(m, k)?, row_starts, columns, values, base)) })
}

/// `fsspmdm_operator_from_csr_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_csr_f32(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    row_starts: *const i32,
    columns: *const i32,
    values: *const f32,
    base: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_csr(shape(m, k)?, row_starts, columns, values, base)) })
}

/// Reads a Matrix Market file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_file(result: *mut *mut OpaqueOperator, path: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || Ok(object::new(Operator::from_matrix_market(arguments::path(path)?)?)))
    })
}

/// Gives the numbers of rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_shape(a: *const OpaqueOperator, m: *mut i64, k: *mut i64) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let shape = object::get::<Operator>(a)?.shape();
        store("m", m, shape.0 as i64)?;
        store("k", k, shape.1 as i64)
    })
}

/// Frees an operator. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_destroy(a: *mut OpaqueOperator) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy::<Operator>(a) })
}
