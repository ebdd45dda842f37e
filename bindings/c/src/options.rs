//! The structs of options. A later release adds fields only at the end, and tells the versions apart by `size`.

use std::ffi::c_int;

use crate::arguments::check_pointer;
use crate::status::{Result, invalid};
use crate::wisdom::OpaqueWisdom;

/// Effort: times the main candidates.
pub const FSSPMDM_MEASURE: c_int = 0;
/// Effort: times nothing.
pub const FSSPMDM_ESTIMATE: c_int = 1;
/// Effort: searches for up to two seconds.
pub const FSSPMDM_PATIENT: c_int = 2;

/// The options for a handle. Start from `fsspmdm_default_options()`: alpha is 1, and all that follows it is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Options {
    /// The size of this struct in the caller's header.
    pub size: usize,
    /// Scales A B. With 0, B is never read.
    pub alpha: f64,
    /// Scales what C holds. With 0, C is never read.
    pub beta: f64,
    /// Elements from one row (or column) of B to the next; 0 means no gaps.
    pub ldb: i64,
    /// The same for C.
    pub ldc: i64,
    /// Where plans are looked up and recorded; NULL means the file `FSSPMDM_WISDOM`, if that is set.
    pub wisdom: *const OpaqueWisdom,
    /// The order of B and C. Row-major is the faster.
    pub order: c_int,
    /// With 1, each `fsspmdm_execute_strided` brings its own n and layout, and create's n is only the typical one.
    pub any_layout: c_int,
    /// How hard to look for the fastest kernel. Results are the same bits at every effort.
    pub effort: c_int,
    /// With 1, each row is summed in column order.
    pub plain_summation: c_int,
    /// With 1, `fsspmdm_update` is allowed. Summation is then plain.
    pub updatable: c_int,
    /// With 1, C will not be read soon, and may be written past the cache.
    pub non_temporal: c_int,
}

/// The options for a GEMM kernel. Start from `fsspmdm_default_gemm_options()`: alpha is 1, and all that follows is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct GemmOptions {
    /// The size of this struct in the caller's header.
    pub size: usize,
    /// Scales A B. With 0, A and B are never read.
    pub alpha: f64,
    /// Scales what C holds. With 0, C is never read.
    pub beta: f64,
    /// Elements from one stored row (or column) of A to the next; 0 means no gaps.
    pub lda: i64,
    /// The same for B.
    pub ldb: i64,
    /// The same for C.
    pub ldc: i64,
    /// The order of A, B and C.
    pub order: c_int,
    /// With 1, A is stored k x m.
    pub transpose_a: c_int,
    /// With 1, B is stored n x k.
    pub transpose_b: c_int,
    /// With 1, an f32 kernel computes in f64, and rounds only as it stores C.
    pub accumulate_f64: c_int,
}

/// The two fields that both structs start with.
#[repr(C)]
struct Head {
    size: usize,
    alpha: f64,
}

/// The caller's options, or the defaults for NULL. `T` is one of the two structs.
pub(crate) unsafe fn read<T: Copy>(options: *const T) -> Result<T> {
    if options.is_null() {
        let mut defaults = std::mem::MaybeUninit::<T>::zeroed();
        // SAFETY: both structs start as `Head` does, and zero is valid in every field.
        return Ok(unsafe {
            defaults.as_mut_ptr().cast::<Head>().write(Head { size: size_of::<T>(), alpha: 1.0 });
            defaults.assume_init()
        });
    }
    check_pointer("options", options, 1)?;
    // SAFETY: every version of either struct starts with its size.
    let size = unsafe { options.cast::<usize>().read() };
    if size != size_of::<T>() {
        let cause = "the options did not start as the defaults, or are from a newer header than this library";
        return Err(invalid(format_args!("options.size is {size}, not {}: {cause}", size_of::<T>())));
    }
    // SAFETY: the caller's struct is this one.
    Ok(unsafe { options.read() })
}
