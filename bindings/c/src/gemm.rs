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

struct Kernel<T> {
    gemm: Gemm<T>,
    /// Of A, B and C.
    footprints: [Footprint; 3],
}

impl<T: Scalar> Object for Kernel<T> {
    const KIND: Kind = Kind::by_precision(T::PRECISION, Kind::GemmF32, Kind::GemmF64);
    type Opaque = OpaqueGemm;
}

impl<T: Scalar> Kernel<T> {
    fn new([m, n, k]: [usize; 3], options: &GemmOptions) -> Result<Self> {
        let order = arguments::order(options.order)?;
        let flips = [flag("transpose_a", options.transpose_a)?, flag("transpose_b", options.transpose_b)?];
        let footprints = [
            Footprint::new("lda", if flips[0] { (k, m) } else { (m, k) }, order, options.lda)?,
            Footprint::new("ldb", if flips[1] { (n, k) } else { (k, n) }, order, options.ldb)?,
            Footprint::new("ldc", (m, n), order, options.ldc)?,
        ];
        let [lda, ldb, ldc] = footprints.map(|footprint| footprint.leading);
        let [first, second] = flips.map(|flip| if flip { Transpose::Yes } else { Transpose::No });
        let descriptor = Descriptor::new(m, n, k)
            .order(order)
            .transposes(first, second)
            .leading_dimensions(lda, ldb, ldc)
            .alpha(options.alpha)
            .beta(options.beta)
            .accumulation(if flag("accumulate_f64", options.accumulate_f64)? {
                Precision::F64
            } else {
                Precision::F32
            });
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
        let (count, starts) = (size("count", count)?, [a, b, c]);
        let steps = [size("step_a", step_a)?, size("step_b", step_b)?, size("step_c", step_c.unwrap_or(0))?];
        let counts = [count, count, if step_c.is_some() { count } else { 1 }];
        let spans = [0, 1, 2].map(|at| span(counts[at], steps[at], self.footprints[at].extent));
        check_pointers(starts, spans)?;
        if !(are_apart(a, spans[0], c, spans[2]) && are_apart(b, spans[1], c, spans[2])) {
            let member = |index: usize| [0, 1, 2].map(|at| starts[at].wrapping_add(index.wrapping_mul(steps[at])));
            (0..count).try_for_each(|index| self.check_inputs_apart(member(index)))?;
        }
        let batch = Batch::new(count).step_a(steps[0]).step_b(steps[1]).step_c(steps[2]);
        // SAFETY: the caller's promise, and the checks.
        Ok(unsafe {
            if step_c.is_some() {
                self.gemm.execute_batch_raw(batch, a, b, c)
            } else {
                self.gemm.execute_reduce_raw(batch, a, b, c)
            }
        }?)
    }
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
                Precision::F32 => object::new(Kernel::<f32>::new(sizes, &options)?),
                Precision::F64 => object::new(Kernel::<f64>::new(sizes, &options)?),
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
    guard(|| unsafe { object::get::<Kernel<f64>>(gemm)?.execute(a, b, c) })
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
    guard(|| unsafe { object::get::<Kernel<f32>>(gemm)?.execute(a, b, c) })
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
        object::get::<Kernel<f64>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, Some(step_c)))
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
        object::get::<Kernel<f32>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, Some(step_c)))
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
    guard(|| unsafe { object::get::<Kernel<f64>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, None)) })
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
    guard(|| unsafe { object::get::<Kernel<f32>>(gemm)?.execute_many(count, (a, step_a), (b, step_b), (c, None)) })
}

/// Frees what dispatch gave; the code stays in the cache. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_gemm_destroy(gemm: *mut OpaqueGemm) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy_either::<Kernel<f32>, Kernel<f64>>(gemm) })
}
