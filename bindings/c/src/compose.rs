//! Operators made of others.

use fsspmdm::{Complex, Error, Operator};

use crate::arguments::{size, slice};
use crate::object;
use crate::operator::OpaqueOperator;
use crate::status::{Status, guard, invalid};

type Made = fsspmdm::Result<Operator>;

unsafe fn from_one(
    result: *mut *mut OpaqueOperator,
    a: *const OpaqueOperator,
    make: impl FnOnce(&Operator) -> Made,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || Ok(object::new(make(object::get::<Operator>(a)?)?))) })
}

/// `make` gets at least one operator.
unsafe fn from_list(
    result: *mut *mut OpaqueOperator,
    count: i64,
    operators: *const *mut OpaqueOperator,
    make: fn(Vec<&Operator>) -> Made,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || {
            let pointers = slice("operators", operators, size("count", count)?)?;
            if pointers.is_empty() {
                return Err(invalid("the list must have at least one operator"));
            }
            let (mut list, bytes) = (Vec::new(), size_of_val(pointers));
            list.try_reserve_exact(pointers.len()).map_err(|_| Error::OutOfMemory { what: "the list", bytes })?;
            for &pointer in pointers {
                list.push(object::get::<Operator>(pointer)?);
            }
            Ok(object::new(make(list)?))
        })
    })
}

fn product(list: Vec<&Operator>) -> Made {
    let mut product = list[0].clone();
    for factor in &list[1..] {
        let expected = (product.shape().1, factor.shape().1);
        if factor.shape() != expected {
            return Err(Error::Shape { what: "a factor of the product", expected, found: factor.shape() });
        }
        product = factor.then(&product)?;
    }
    Ok(product)
}

fn kron(list: Vec<&Operator>) -> Made {
    let mut product = list[0].clone();
    for factor in &list[1..] {
        product = product.kron(factor)?;
    }
    Ok(product)
}

/// Makes the identity with `m` rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_identity(result: *mut *mut OpaqueOperator, m: i64) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::create(result, || Ok(object::new(Operator::identity(size("m", m)?)?))) })
}

/// Makes the transpose. Like every operator that is made of others, it needs none of them afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_transpose(
    result: *mut *mut OpaqueOperator,
    a: *const OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_one(result, a, Operator::transposed) }
}

/// Makes the conjugate transpose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_adjoint(
    result: *mut *mut OpaqueOperator,
    a: *const OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_one(result, a, Operator::adjoint) }
}

/// Makes `a` times a number. A real `a` stays real if `imaginary` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_scale(
    result: *mut *mut OpaqueOperator,
    a: *const OpaqueOperator,
    real: f64,
    imaginary: f64,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        from_one(result, a, |a| if imaginary == 0.0 { a.scaled(real) } else { a.scaled(Complex::new(real, imaginary)) })
    }
}

/// Makes the product of `count` operators, from left to right, so the last is applied first. It is a chain of
/// factors, which is never multiplied out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_product(
    result: *mut *mut OpaqueOperator,
    count: i64,
    operators: *const *mut OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_list(result, count, operators, product) }
}

/// Makes the Kronecker product of `count` operators, as a chain. The last acts on the index that runs fastest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_kron(
    result: *mut *mut OpaqueOperator,
    count: i64,
    operators: *const *mut OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_list(result, count, operators, kron) }
}

/// Makes the sum of `count` operators of one shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_sum(
    result: *mut *mut OpaqueOperator,
    count: i64,
    operators: *const *mut OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_list(result, count, operators, |list| Operator::sum(list)) }
}

/// Puts `count` operators one above the other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_vstack(
    result: *mut *mut OpaqueOperator,
    count: i64,
    operators: *const *mut OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_list(result, count, operators, |list| Operator::vstack(list)) }
}

/// Puts `count` operators side by side.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_hstack(
    result: *mut *mut OpaqueOperator,
    count: i64,
    operators: *const *mut OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_list(result, count, operators, |list| Operator::hstack(list)) }
}

/// Puts `count` operators along the diagonal, with zeros elsewhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_operator_block_diagonal(
    result: *mut *mut OpaqueOperator,
    count: i64,
    operators: *const *mut OpaqueOperator,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { from_list(result, count, operators, |list| Operator::block_diagonal(list)) }
}
