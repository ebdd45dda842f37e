//! Loops that find what one core can do at most: multiply-adds alone, and moving B and C alone.

use std::hint::black_box;
use std::slice;

use fsspmdm::{Element, Precision, Scalar, Target};

use crate::race::{Runner, runner};

/// Steps of every chain in one call: enough for the call's own cost not to matter.
const STEPS: usize = 2000;

/// Defines a function that runs enough independent chains of multiply-adds to fill every pipe, and returns the
/// floating-point operations that it did.
macro_rules! chains {
    ($name:ident, $features:literal, $chains:literal, $element:ty, $splat:ident, $fma:ident) => {
        #[target_feature(enable = $features)]
        fn $name() -> usize {
            // Each of the three operands is 0.5 or tends to a small number, whichever the instruction adds.
            let half = black_box($splat(0.5));
            let mut sums = black_box([half; $chains]);
            for _ in 0..STEPS {
                for sum in &mut sums {
                    *sum = $fma(*sum, half, half);
                }
            }
            2 * STEPS * size_of_val(&black_box(sums)) / size_of::<$element>()
        }
    };
}

/// Defines the function that is [`move_panels`] with a target's vectors.
#[cfg(target_arch = "x86_64")]
macro_rules! mover {
    ($name:ident, $features:literal) => {
        #[target_feature(enable = $features)]
        fn $name<T: Scalar>(b: &[T], c: &mut [T]) {
            move_panels(b, c)
        }
    };
}

/// A runner that does only multiply-adds, and its operations for each call. `None` if the target has no FMA.
pub fn multiply_adds<'a, T: Element>(target: Target) -> Option<(Runner<'a, T>, usize)> {
    #[cfg(target_arch = "aarch64")]
    use std::arch::aarch64::*;
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::*;

    let [single, double]: [unsafe fn() -> usize; 2] = match target {
        _ if !target.is_supported() => None,
        #[cfg(target_arch = "x86_64")]
        Target::Avx2 => {
            chains!(single, "avx2,fma", 12, f32, _mm256_set1_ps, _mm256_fmadd_ps);
            chains!(double, "avx2,fma", 12, f64, _mm256_set1_pd, _mm256_fmadd_pd);
            Some([single, double])
        }
        #[cfg(target_arch = "x86_64")]
        Target::Avx512 => {
            chains!(single, "avx512f", 16, f32, _mm512_set1_ps, _mm512_fmadd_ps);
            chains!(double, "avx512f", 16, f64, _mm512_set1_pd, _mm512_fmadd_pd);
            Some([single, double])
        }
        #[cfg(target_arch = "aarch64")]
        Target::Neon => {
            chains!(single, "neon", 24, f32, vdupq_n_f32, vfmaq_f32);
            chains!(double, "neon", 24, f64, vdupq_n_f64, vfmaq_f64);
            Some([single, double])
        }
        _ => None,
    }?;
    let chains = if T::Real::PRECISION == Precision::F32 { single } else { double };
    // SAFETY: the CPU supports the target, and so the features that the function was compiled for.
    let call = move || unsafe { chains() };
    Some((runner(move |_, _| _ = call()), call()))
}

/// A runner that reads all of B and writes all of C once, and does next to nothing else.
pub fn traffic<'a, T: Element>(target: Target) -> Runner<'a, T> {
    #[cfg(target_arch = "x86_64")]
    mover!(with_avx2, "avx2");
    #[cfg(target_arch = "x86_64")]
    mover!(with_avx512, "avx512f");
    let mover: unsafe fn(&[T::Real], &mut [T::Real]) = match target {
        #[cfg(target_arch = "x86_64")]
        Target::Avx2 if target.is_supported() => with_avx2,
        #[cfg(target_arch = "x86_64")]
        Target::Avx512 if target.is_supported() => with_avx512,
        _ => move_panels,
    };
    let parts = size_of::<T>() / size_of::<T::Real>();
    // SAFETY: an element is an array of its parts, and the CPU has the features that the function was compiled for.
    runner(move |b: &[T], c: &mut [T]| unsafe {
        let b = slice::from_raw_parts(b.as_ptr().cast(), parts * b.len());
        mover(b, slice::from_raw_parts_mut(c.as_mut_ptr().cast(), parts * c.len()))
    })
}

/// Up to three elements at the end of each are left out.
#[inline(always)]
fn move_panels<T: Scalar>(b: &[T], c: &mut [T]) {
    let (b, c) = move_chunks::<T, 32>(b, c);
    move_chunks::<T, 4>(b, c);
}

/// Returns what is left over. The additions keep every load alive, and the loops from becoming calls to `memcpy`.
#[inline(always)]
fn move_chunks<'b, 'c, T: Scalar, const LEN: usize>(b: &'b [T], c: &'c mut [T]) -> (&'b [T], &'c mut [T]) {
    let ((b, b_rest), (c, c_rest)) = (b.as_chunks::<LEN>(), c.as_chunks_mut::<LEN>());
    let mut sums = [T::default(); LEN];
    let add = |sums: &mut [T; LEN], from: &[T; LEN]| {
        for at in 0..LEN {
            sums[at] = sums[at] + from[at];
        }
    };
    let (b_alone, b) = b.split_at(b.len().saturating_sub(c.len()));
    for from in b_alone {
        add(&mut sums, from);
    }
    for (from, to) in b.iter().zip(&mut *c) {
        add(&mut sums, from);
        *to = sums;
    }
    c[b.len()..].fill(sums);
    (b_rest, c_rest)
}
