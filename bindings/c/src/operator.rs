//! Operators from arrays and files, and questions about them.

use std::ffi::{c_char, c_int};

use fsspmdm::{Element, Error, MatRef, Operator, market};

use crate::arguments::{self, check_pointer, flag, size, slice, store};
use crate::element::{ComplexF32, ComplexF64};
use crate::footprint::Footprint;
use crate::object::{self, Kind, Object};
use crate::status::{Result, Status, guard, invalid};

/// The fixed m x k matrix A, real or complex. It holds a copy of the values, and serves handles of either precision.
pub struct OpaqueOperator(());

impl Object for Operator {
    const KIND: Kind = Kind::Operator;
    type Opaque = OpaqueOperator;
}

/// Checks the limits before any array is read.
fn shape(m: i64, k: i64) -> Result<(usize, usize)> {
    Ok((limited("m", m, Operator::MAX_DIMENSION)?, limited("k", k, Operator::MAX_DIMENSION)?))
}

fn limited(what: &'static str, value: i64, limit: usize) -> Result<usize> {
    let found = size(what, value)?;
    if found > limit {
        return Err(Error::TooLarge { what, found: found as u128, limit: limit as u128 }.into());
    }
    Ok(found)
}

fn check_indices(name: &str, indices: &[i32], extent: usize, base: c_int) -> Result {
    match indices.iter().find(|&&index| index < base || (index - base) as usize >= extent) {
        Some(index) => {
            Err(invalid(format_args!("{name} holds {index}, but A has {extent} {name} that count from {base}")))
        }
        None => Ok(()),
    }
}

pub(crate) unsafe fn store_shape((rows, columns): (usize, usize), m: *mut i64, k: *mut i64) -> Result {
    // SAFETY: the caller's promise.
    unsafe {
        store("m", m, rows as i64)?;
        store("k", k, columns as i64)
    }
}

unsafe fn from_dense<T: Element>(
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

unsafe fn from_csr<T: Element>(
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
    check_indices("columns", columns, k, base)?;
    let entries = (0..m).flat_map(|row| {
        (offset(starts[row])..offset(starts[row + 1])).map(move |at| (row, offset(columns[at]), values[at]))
    });
    Ok(object::new(Operator::from_entries((m, k), entries)?))
}

unsafe fn from_coo<T: Element>(
    (m, k): (usize, usize),
    count: i64,
    rows: *const i32,
    columns: *const i32,
    values: *const T,
    base: c_int,
) -> Result<*mut OpaqueOperator> {
    flag("base", base)?;
    let count = limited("count", count, Operator::MAX_ENTRIES)?;
    // SAFETY: the caller's promise.
    let (rows, columns, values) =
        unsafe { (slice("rows", rows, count)?, slice("columns", columns, count)?, slice("values", values, count)?) };
    check_indices("rows", rows, m, base)?;
    check_indices("columns", columns, k, base)?;
    let entries = (0..count).map(|at| ((rows[at] - base) as usize, (columns[at] - base) as usize, values[at]));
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

/// `fsspmdm_operator_from_dense_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_dense_complex_f64(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    order: c_int,
    values: *const ComplexF64,
    lda: i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_dense(shape(m, k)?, order, values, lda)) })
}

/// `fsspmdm_operator_from_dense_f64` for `fsspmdm_complex_f32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_dense_complex_f32(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    order: c_int,
    values: *const ComplexF32,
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

/// `fsspmdm_operator_from_csr_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_csr_complex_f64(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    row_starts: *const i32,
    columns: *const i32,
    values: *const ComplexF64,
    base: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_csr(shape(m, k)?, row_starts, columns, values, base)) })
}

/// `fsspmdm_operator_from_csr_f64` for `fsspmdm_complex_f32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_csr_complex_f32(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    row_starts: *const i32,
    columns: *const i32,
    values: *const ComplexF32,
    base: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_csr(shape(m, k)?, row_starts, columns, values, base)) })
}

/// Takes `count` entries in any order, whose rows and columns count from `base`, 0 or 1. Repeated positions are summed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_coo_f64(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    count: i64,
    rows: *const i32,
    columns: *const i32,
    values: *const f64,
    base: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_coo(shape(m, k)?, count, rows, columns, values, base)) })
}

/// `fsspmdm_operator_from_coo_f64` for `fsspmdm_complex_f64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_coo_complex_f64(
    result: *mut *mut OpaqueOperator,
    m: i64,
    k: i64,
    count: i64,
    rows: *const i32,
    columns: *const i32,
    values: *const ComplexF64,
    base: c_int,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || from_coo(shape(m, k)?, count, rows, columns, values, base)) })
}

/// Reads a Matrix Market file, real or complex.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_from_file(result: *mut *mut OpaqueOperator, path: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || Ok(object::new(Operator::from_matrix_market(arguments::path(path)?)?)))
    })
}

/// Writes a Matrix Market file, compressed if `path` ends in .gz or .bz2. A chain of several factors is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_save(a: *const OpaqueOperator, path: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { Ok(market::write_operator(arguments::path(path)?, object::get::<Operator>(a)?, "")?) })
}

/// Gives the numbers of rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_shape(a: *const OpaqueOperator, m: *mut i64, k: *mut i64) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { store_shape(object::get::<Operator>(a)?.shape(), m, k) })
}

/// Gives the number of stored entries; for a chain, of all its factors together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_entries(a: *const OpaqueOperator, count: *mut i64) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { store("count", count, object::get::<Operator>(a)?.stored_entries() as i64) })
}

/// Gives 1 if any of the operator was made from complex numbers, so that it needs a complex handle, and otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_is_complex(a: *const OpaqueOperator, is_complex: *mut c_int) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { store("is_complex", is_complex, object::get::<Operator>(a)?.is_complex().into()) })
}

/// Frees an operator. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_destroy(a: *mut OpaqueOperator) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy::<Operator>(a) })
}
