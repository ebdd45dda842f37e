//! The structs of options. A later release adds fields only at the end, and tells the versions apart by `size`.
//! A new field's default is 0, and it must leave no padding at the end, which `size` would count as a later field.

use std::ffi::{c_char, c_int};
use std::mem::{offset_of, zeroed};

use fsspmdm::Effort;

use crate::arguments::{check_pointer, choice};
use crate::status::{Result, invalid};
use crate::wisdom::OpaqueWisdom;

/// Effort: times the main candidates.
pub const FSSPMDM_MEASURE: c_int = 0;
/// Effort: times nothing.
pub const FSSPMDM_ESTIMATE: c_int = 1;
/// Effort: searches for up to two seconds.
pub const FSSPMDM_PATIENT: c_int = 2;

pub(crate) fn effort(value: c_int) -> Result<Effort> {
    let efforts =
        [(FSSPMDM_MEASURE, Effort::Measure), (FSSPMDM_ESTIMATE, Effort::Estimate), (FSSPMDM_PATIENT, Effort::Patient)];
    choice("effort", value, &efforts, "FSSPMDM_MEASURE, _ESTIMATE or _PATIENT")
}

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
    /// With 1, `fsspmdm_update` and `fsspmdm_update_values` are allowed. Summation is then plain.
    pub updatable: c_int,
    /// With 1, C will not be read soon, and may be written past the cache.
    pub non_temporal: c_int,
    /// The imaginary part of alpha, which needs a complex handle unless it is 0.
    pub alpha_imaginary: f64,
    /// The same for beta.
    pub beta_imaginary: f64,
    /// The instruction set: "portable", "avx2", "avx512" or "neon". NULL means `FSSPMDM_TARGET`, or else the best.
    pub target: *const c_char,
    /// A plan, as `fsspmdm_plan` gives it, which is compiled with no timing. NULL lets create choose.
    pub plan: *const c_char,
    /// The one kind of kernel to consider, as a plan's first word names it. NULL means every kind.
    pub only: *const c_char,
    /// With `only`, the one number of vectors at a time to consider; 0 means any.
    pub only_nr: c_int,
    /// With 1, a real f32 handle computes in f64, and rounds only as it stores C. A complex f32 handle refuses it.
    pub accumulate_f64: c_int,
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
    /// The instruction set: "portable", "avx2", "avx512" or "neon". NULL means `FSSPMDM_TARGET`, or else the best.
    pub target: *const c_char,
}

/// The options for a fused kernel. Start from `fsspmdm_default_fused_options()`: all that follows the size is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FusedOptions {
    /// The size of this struct in the caller's header.
    pub size: usize,
    /// The number of blocks in a typical call, which tells what to time; 0 means as many as make 4 MB.
    pub blocks: i64,
    /// Where plans are looked up and recorded; NULL means the file `FSSPMDM_WISDOM`, if that is set.
    pub wisdom: *const OpaqueWisdom,
    /// How hard to look for the fastest kernel. Results are the same bits at every effort.
    pub effort: c_int,
    /// With 1, each row of a matrix is summed in column order.
    pub plain_summation: c_int,
    /// The instruction set: "portable", "avx2", "avx512" or "neon". NULL means `FSSPMDM_TARGET`, or else the best.
    pub target: *const c_char,
    /// A plan, as `fsspmdm_fused_plan` gives it, which is compiled with no timing. NULL lets create choose.
    pub plan: *const c_char,
}

/// A struct of options, of which a caller may have an older and shorter version.
///
/// # Safety
/// It starts with its size as a `usize`, and any bytes are valid in each field.
pub(crate) unsafe trait Growing: Copy {
    const DEFAULTS: Self;
    /// Where a shorter version may end: at the start of any field whose default is 0.
    const SHORTER_SIZES: &[usize];
}

macro_rules! growing {
    ($type:ty { $($field:ident),* } $(, $scale:ident = 1)?) => {
        // SAFETY: the struct is `repr(C)`, starts with `size`, and holds only numbers and raw pointers.
        unsafe impl Growing for $type {
            // SAFETY: zero is valid in every field.
            const DEFAULTS: Self = Self { size: size_of::<Self>(), $($scale: 1.0,)? $($field: unsafe { zeroed() }),* };
            const SHORTER_SIZES: &[usize] = &[$(offset_of!(Self, $field)),*];
        }
    };
}
growing!(
    Options {
        beta,
        ldb,
        ldc,
        wisdom,
        order,
        any_layout,
        effort,
        plain_summation,
        updatable,
        non_temporal,
        alpha_imaginary,
        beta_imaginary,
        target,
        plan,
        only,
        only_nr,
        accumulate_f64
    },
    alpha = 1
);
growing!(GemmOptions { beta, lda, ldb, ldc, order, transpose_a, transpose_b, accumulate_f64, target }, alpha = 1);
growing!(FusedOptions { blocks, wisdom, effort, plain_summation, target, plan });

/// The caller's options, with the defaults for the fields that its struct lacks, or for all of them with NULL.
pub(crate) unsafe fn read<T: Growing>(given: *const T) -> Result<T> {
    let mut options = T::DEFAULTS;
    if given.is_null() {
        return Ok(options);
    }
    check_pointer("options", given, 1)?;
    // SAFETY: every version of the struct starts with its size.
    let size = unsafe { given.cast::<usize>().read() };
    if size != size_of::<T>() && !T::SHORTER_SIZES.contains(&size) {
        let cause = "the options did not start as the defaults, or are from a newer header than this library";
        return Err(invalid(format_args!("options.size is {size}, not {}: {cause}", size_of::<T>())));
    }
    // SAFETY: the caller's struct has `size` bytes, which are the first fields of this one.
    unsafe { given.cast::<u8>().copy_to_nonoverlapping((&raw mut options).cast(), size) };
    Ok(options)
}
