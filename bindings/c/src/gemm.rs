//! The functions on GEMM kernels.

use std::ffi::c_int;

use fsspmdm::gemm::{Batch, Descriptor, Gemm, Transpose};
use fsspmdm::{Precision, Scalar};

use crate::arguments::{self, check_pointer, flag, size};
use crate::footprint::{Footprint, are_apart, check_apart, span};
use crate::object::{self, Kind, Object};
use crate::options::{self, GemmOptions};
use crate::status::{Result, Status, guard};

/// C = alpha A B + beta C, compiled for small dense matrices that all arrive with each call.
pub struct OpaqueGemm(());

struct CheckedGemm<T> {
    gemm: Gemm<T>,
    /// Of A, B and C.
    footprints: [Footprint; 3],
}

impl<T: Scalar> Object for CheckedGemm<T> {
    const KIND: Kind = Kind::by_precision(T::PRECISION, Kind::GemmF32, Kind::GemmF64);
    type Opaque = OpaqueGemm;
}

impl<T: Scalar> CheckedGemm<T> {
    unsafe fn new([m, n, k]: [usize; 3], options: &GemmOptions) -> Result<Self> {
        let order = arguments::order(options.order)?;
        let (transpose_a, stored_a) = stored("transpose_a", options.transpose_a, (m, k))?;
        let (transpose_b, stored_b) = stored("transpose_b", options.transpose_b, (k, n))?;
        let footprints = [
            Footprint::new("lda", stored_a, order, options.lda)?,
            Footprint::new("ldb", stored_b, order, options.ldb)?,
            Footprint::new("ldc", (m, n), order, options.ldc)?,
        ];
        let [lda, ldb, ldc] = footprints.map(|footprint| footprint.leading);
        let accumulation =
            if flag("accumulate_f64", options.accumulate_f64)? { Precision::F64 } else { Precision::F32 };
        let mut descriptor = Descriptor::new(m, n, k)
            .order(order)
            .transposes(transpose_a, transpose_b)
            .leading_dimensions(lda, ldb, ldc)
            .alpha(options.alpha)
            .beta(options.beta)
            .accumulation(accumulation);
        // SAFETY: the caller's promise.
        if let Some(target) = unsafe { arguments::parsed("target", options.target) }? {
            descriptor = descriptor.target(target);
        }
        Ok(Self { gemm: Gemm::dispatch(&descriptor)?, footprints })
    }

    #[inline(always)]
    fn check_inputs_apart(&self, [a, b, c]: [*const T; 3]) -> Result {
        let [of_a, of_b, of_c] = &self.footprints;
        check_apart("A", a, of_a, c, of_c)?;
        check_apart("B", b, of_b, c, of_c)
    }

    #[inline(always)]
    unsafe fn execute(&self, a: *const T, b: *const T, c: *mut T) -> Result {
        check_pointers([a, b, c], self.footprints.each_ref().map(|matrix| matrix.extent))?;
        self.check_inputs_apart([a, b, c])?;
        // SAFETY: the caller's promise, and the checks.
        Ok(unsafe { self.gemm.execute_raw(a, b, c) }?)
    }

    /// Without a step for C, the products are summed.
    unsafe fn execute_many(
        &self,
        count: i64,
        (a, step_a): (*const T, i64),
        (b, step_b): (*const T, i64),
        (c, step_c): (*mut T, Option<i64>),
    ) -> Result {
        let is_sum = step_c.is_none();
        let count = size("count", count)?;
        let step_a = size("step_a", step_a)?;
        let step_b = size("step_b", step_b)?;
        let step_c = size("step_c", step_c.unwrap_or(0))?;

        let [of_a, of_b, of_c] = &self.footprints;
        let a_len = span(count, step_a, of_a.extent);
        let b_len = span(count, step_b, of_b.extent);
        let c_len = if is_sum { of_c.extent } else { span(count, step_c, of_c.extent) };
        check_pointers([a, b, c], [a_len, b_len, c_len])?;
        // Batches may interleave, as long as no product's C overlaps its own inputs.
        if !are_apart(a, a_len, c, c_len) || !are_apart(b, b_len, c, c_len) {
            for index in 0..count {
                let member = |first: *const T, step| first.wrapping_add(index.wrapping_mul(step));
                self.check_inputs_apart([member(a, step_a), member(b, step_b), member(c, step_c)])?;
            }
        }

        let batch = Batch::new(count).step_a(step_a).step_b(step_b).step_c(step_c);
        // SAFETY: the caller's promise, and the checks.
        unsafe {
            if is_sum {
                self.gemm.execute_reduce_raw(batch, a, b, c)?;
            } else {
                self.gemm.execute_batch_raw(batch, a, b, c)?;
            }
        }
        Ok(())
    }
}

/// What a transpose option says, and the shape in which the matrix is then stored.
fn stored(name: &str, option: c_int, (rows, columns): (usize, usize)) -> Result<(Transpose, (usize, usize))> {
    if flag(name, option)? { Ok((Transpose::Yes, (columns, rows))) } else { Ok((Transpose::No, (rows, columns))) }
}

#[inline(always)]
fn check_pointers<T>([a, b, c]: [*const T; 3], spans: [usize; 3]) -> Result {
    check_pointer("A", a, spans[0])?;
    check_pointer("B", b, spans[1])?;
    check_pointer("C", c, spans[2])
}

/// Gives the kernel for an m x n C and sums of k terms: compiled the first time, and then found in a cache.
/// `options` may be NULL. Destroy each result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_dispatch(
    result: *mut *mut OpaqueGemm,
    precision: c_int,
    m: i64,
    n: i64,
    k: i64,
    options: *const GemmOptions,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || {
            let (sizes, options) = ([size("m", m)?, size("n", n)?, size("k", k)?], options::read(options)?);
            Ok(match arguments::precision(precision)? {
                Precision::F32 => object::new(CheckedGemm::<f32>::new(sizes, &options)?),
                Precision::F64 => object::new(CheckedGemm::<f64>::new(sizes, &options)?),
            })
        })
    })
}

/// Computes one product.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_execute_f64(
    gemm: *const OpaqueGemm,
    a: *const f64,
    b: *const f64,
    c: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::get::<CheckedGemm<f64>>(gemm)?.execute(a, b, c) })
}

/// `fsspmdm_gemm_execute_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_execute_f32(
    gemm: *const OpaqueGemm,
    a: *const f32,
    b: *const f32,
    c: *mut f32,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::get::<CheckedGemm<f32>>(gemm)?.execute(a, b, c) })
}

/// Computes `count` products in order. A step is the elements from one matrix to the next; 0 uses the same one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_execute_batch_f64(
    gemm: *const OpaqueGemm,
    count: i64,
    a: *const f64,
    step_a: i64,
    b: *const f64,
    step_b: i64,
    c: *mut f64,
    step_c: i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::get::<CheckedGemm<f64>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, Some(step_c)))
    })
}

/// `fsspmdm_gemm_execute_batch_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_execute_batch_f32(
    gemm: *const OpaqueGemm,
    count: i64,
    a: *const f32,
    step_a: i64,
    b: *const f32,
    step_b: i64,
    c: *mut f32,
    step_c: i64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::get::<CheckedGemm<f32>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, Some(step_c)))
    })
}

/// Computes C = alpha (A1 B1 + A2 B2 + ...) + beta C over `count` pairs, with steps as in a batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_execute_reduce_f64(
    gemm: *const OpaqueGemm,
    count: i64,
    a: *const f64,
    step_a: i64,
    b: *const f64,
    step_b: i64,
    c: *mut f64,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::get::<CheckedGemm<f64>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, None)) })
}

/// `fsspmdm_gemm_execute_reduce_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_execute_reduce_f32(
    gemm: *const OpaqueGemm,
    count: i64,
    a: *const f32,
    step_a: i64,
    b: *const f32,
    step_b: i64,
    c: *mut f32,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::get::<CheckedGemm<f32>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, None)) })
}

/// Frees what dispatch gave; the code stays in the cache. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_destroy(gemm: *mut OpaqueGemm) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy_either::<CheckedGemm<f32>, CheckedGemm<f64>>(gemm) })
}
