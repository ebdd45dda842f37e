//! fsspmdm behind LIBXSMM 2.0's fsspmdm interface, for programs such as PyFR that load that library by name.

mod complaint;
mod real;
mod settings;

use std::ffi::{c_int, c_ulonglong, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fsspmdm::{Effort, FsSpmdm, Layout, MatRef, Operator, Order, Scalar, Stores};

use complaint::complain;

/// What create returns.
pub struct Handle {
    product: Product,
    ldc: usize,
}

enum Product {
    Double(FsSpmdm<f64>),
    Single(FsSpmdm<f32>),
}

/// With NULL, candidates are not timed. The function itself is never called.
pub type Timer = Option<unsafe extern "C" fn() -> c_ulonglong>;

/// m, n, k, lda, ldb and ldc.
type Sizes = [c_int; 6];

/// Turns an error or a panic into NULL.
fn or_null(create: impl FnOnce() -> Result<Handle, Box<dyn std::error::Error>>) -> *mut Handle {
    match catch_unwind(AssertUnwindSafe(create)).unwrap_or_else(|_| Err("an internal error".into())) {
        Ok(handle) => Box::into_raw(Box::new(handle)),
        Err(cause) => {
            complain(format_args!("create returns NULL: {cause}"));
            std::ptr::null_mut()
        }
    }
}

/// LIBXSMM 1 has these two arguments the other way round, so that a flag arrives as A and half an address as the flag.
fn has_arguments_of_version_1(a: usize, c_is_nt: c_int) -> bool {
    const LARGEST_FLAG: u32 = 255;
    let is_flag = |value: c_int| value.unsigned_abs() <= LARGEST_FLAG;
    // The upper half of a word that holds an `int` is undefined. A real address may have a small lower half too.
    is_flag(a as c_int) && !is_flag(c_is_nt)
}

/// # Safety
/// `a` is NULL or a row-major matrix of the given sizes.
unsafe fn create<T: Scalar>(
    sizes: Sizes,
    [alpha, beta]: [T; 2],
    a: *const T,
    c_is_nt: c_int,
    timer: Timer,
    wrap: fn(FsSpmdm<T>) -> Product,
) -> *mut Handle {
    or_null(|| {
        for (name, size) in ["m", "n", "k", "lda", "ldb", "ldc"].into_iter().zip(sizes) {
            if size < 0 {
                return Err(format!("{name} is {size}").into());
            }
        }
        if has_arguments_of_version_1(a.addr(), c_is_nt) {
            return Err("the caller seems to be built for LIBXSMM 1.17, which passes c_is_nt before A; \
                        rebuild it for LIBXSMM 2.0"
                .into());
        }
        if a.is_null() || !a.is_aligned() {
            return Err("A is NULL or misaligned".into());
        }
        let [m, n, k, lda, ldb, ldc] = sizes.map(|size| size as usize);
        // SAFETY: the caller's promise.
        let a = Operator::from_dense(unsafe { MatRef::from_raw_parts(a, (m, k), Order::RowMajor, lda) }?)?;
        let builder = FsSpmdm::builder(&a, Layout::strided(n, ldb, ldc))
            .alpha(alpha)
            .beta(beta)
            .effort(if timer.is_some() { Effort::Measure } else { Effort::Estimate })
            .stores(if c_is_nt != 0 { Stores::NonTemporal } else { Stores::Cached });
        Ok(Handle { product: wrap(settings::apply(builder).create()?), ldc })
    })
}

/// # Safety
/// As for [`libxsmm_fsspmdm_execute`].
#[inline(always)]
unsafe fn execute<T: Scalar>(product: &FsSpmdm<T>, b: *const T, c: *mut T, ldc: &usize) {
    /// The interface has no status, and stale numbers must not pass for a result.
    #[cold]
    unsafe fn spoil<T: Scalar>(product: &FsSpmdm<T>, c: *mut T, ldc: usize, cause: fsspmdm::Error) {
        complain(format_args!("execute fills C with NaN: {cause}"));
        for row in 0..product.report().shape.0 {
            // SAFETY: a row of C.
            unsafe { std::slice::from_raw_parts_mut(c.add(row * ldc), product.report().n) }.fill(T::from_f64(f64::NAN));
        }
    }
    // SAFETY: the caller's promise.
    unsafe { product.execute_raw(b, c).unwrap_or_else(|cause| spoil(product, c, *ldc, cause)) }
}

/// Calibrates the clock, so that no create has to, and starts the real LIBXSMM if this library hides it.
#[unsafe(no_mangle)]
pub extern "C" fn libxsmm_init() {
    fsspmdm::calibrate_clock();
    if let Some(real) = real::find() {
        (real.init)();
    }
}

/// Ends the real LIBXSMM if this library hides it. Handles stay valid until they are destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn libxsmm_finalize() {
    if let Some(real) = real::found() {
        (real.finalize)();
    }
}

/// A count that grows with time. Beside the real LIBXSMM it is that library's, which alone can turn it into seconds.
#[unsafe(no_mangle)]
pub extern "C" fn libxsmm_timer_tick() -> c_ulonglong {
    match real::found() {
        Some(real) => (real.timer_tick)(),
        None => fsspmdm::calibrate_clock(),
    }
}

/// Compiles C = alpha·A·B + beta·C, in f64 for `datatype` 0 and in f32 for 1. Returns NULL for bad arguments.
///
/// # Safety
/// `alpha` and `beta` are NULL, which means 1, or point at one number each. `a` is NULL or points at `m` rows of `k`
/// numbers, `lda` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn libxsmm_fsspmdm_create(
    datatype: c_int,
    m: c_int,
    n: c_int,
    k: c_int,
    lda: c_int,
    ldb: c_int,
    ldc: c_int,
    alpha: *const c_void,
    beta: *const c_void,
    a: *const c_void,
    c_is_nt: c_int,
    timer: Timer,
) -> *mut Handle {
    unsafe fn or_one<T: Scalar>(scalar: *const c_void) -> T {
        // SAFETY: the caller's promise.
        if scalar.is_null() { T::from_f64(1.0) } else { unsafe { scalar.cast::<T>().read_unaligned() } }
    }
    let sizes = [m, n, k, lda, ldb, ldc];
    // SAFETY: the caller's promise.
    unsafe {
        match datatype {
            0 => create(sizes, [or_one(alpha), or_one(beta)], a.cast(), c_is_nt, timer, Product::Double),
            1 => create(sizes, [or_one(alpha), or_one(beta)], a.cast(), c_is_nt, timer, Product::Single),
            _ => or_null(|| Err(format!("the datatype is {datatype}, not 0 (f64) or 1 (f32)").into())),
        }
    }
}

/// Computes the product. Any number of threads may share a handle.
///
/// # Safety
/// `handle` is NULL or live. `b` and `c` are matrices of its type and layout that do not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn libxsmm_fsspmdm_execute(handle: *const Handle, b: *const c_void, c: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe {
        match handle.as_ref() {
            Some(Handle { product: Product::Double(product), ldc }) => execute(product, b.cast(), c.cast(), ldc),
            Some(Handle { product: Product::Single(product), ldc }) => execute(product, b.cast(), c.cast(), ldc),
            None => complain_of_null_handle(),
        }
    }
}

#[cold]
#[inline(never)]
fn complain_of_null_handle() {
    complain(format_args!("execute leaves C as it was: the handle is NULL"));
}

/// Frees a handle.
///
/// # Safety
/// `handle` is NULL or live, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn libxsmm_fsspmdm_destroy(handle: *mut Handle) {
    if !handle.is_null() {
        // SAFETY: it came from `Box::into_raw`.
        drop(unsafe { Box::from_raw(handle) });
    }
}

macro_rules! typed_interface {
    ($type:ty, $variant:ident, $create:ident, $execute:ident, $destroy:ident) => {
        /// [`libxsmm_fsspmdm_create`] for one type, with alpha and beta by value.
        ///
        /// # Safety
        /// As for that function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $create(
            m: c_int,
            n: c_int,
            k: c_int,
            lda: c_int,
            ldb: c_int,
            ldc: c_int,
            alpha: $type,
            beta: $type,
            a: *const $type,
            c_is_nt: c_int,
            timer: Timer,
        ) -> *mut Handle {
            // SAFETY: the caller's promise.
            unsafe { create([m, n, k, lda, ldb, ldc], [alpha, beta], a, c_is_nt, timer, Product::$variant) }
        }

        /// [`libxsmm_fsspmdm_execute`] for one type.
        ///
        /// # Safety
        /// As for that function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $execute(handle: *const Handle, b: *const $type, c: *mut $type) {
            // SAFETY: the caller's promise.
            unsafe { libxsmm_fsspmdm_execute(handle, b.cast(), c.cast()) }
        }

        /// [`libxsmm_fsspmdm_destroy`] for one type.
        ///
        /// # Safety
        /// As for that function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $destroy(handle: *mut Handle) {
            // SAFETY: the caller's promise.
            unsafe { libxsmm_fsspmdm_destroy(handle) }
        }
    };
}
typed_interface!(f64, Double, libxsmm_dfsspmdm_create, libxsmm_dfsspmdm_execute, libxsmm_dfsspmdm_destroy);
typed_interface!(f32, Single, libxsmm_sfsspmdm_create, libxsmm_sfsspmdm_execute, libxsmm_sfsspmdm_destroy);
