//! The vectors that the portable kernel works on.
//!
//! The compiler turns short arrays into the vectors that every CPU of an architecture has. It does not reliably choose
//! wider ones, so those of x86 are named.

use crate::base::scalar::Scalar;

/// Every method needs a CPU that has the type's instructions. A vector is nothing but its elements.
pub(super) trait Vector: Copy {
    type Element: Scalar;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Element>();

    unsafe fn splat(value: Self::Element) -> Self;
    unsafe fn plus(self, other: Self) -> Self;
    unsafe fn minus(self, other: Self) -> Self;
    unsafe fn times(self, factor: Self) -> Self;
    /// `self·factor + addend`.
    unsafe fn multiply_add(self, factor: Self, addend: Self) -> Self;
}

/// `FUSED` is false only on a CPU without FMA.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Array<T, const LANES: usize, const FUSED: bool>([T; LANES]);

impl<T: Scalar, const LANES: usize, const FUSED: bool> Vector for Array<T, LANES, FUSED> {
    type Element = T;

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    unsafe fn plus(mut self, other: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] = self.0[lane] + other.0[lane];
        }
        self
    }

    #[inline(always)]
    unsafe fn minus(self, other: Self) -> Self {
        // SAFETY: arrays need no instructions of their own. The compiler makes a subtraction of this.
        unsafe { self.plus(other.times(Self::splat(T::from_f64(-1.0)))) }
    }

    #[inline(always)]
    unsafe fn times(mut self, factor: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] = self.0[lane] * factor.0[lane];
        }
        self
    }

    #[inline(always)]
    unsafe fn multiply_add(mut self, factor: Self, addend: Self) -> Self {
        for lane in 0..LANES {
            let (a, b, c) = (self.0[lane], factor.0[lane], addend.0[lane]);
            self.0[lane] = if FUSED { a.fused(b, c) } else { a * b + c };
        }
        self
    }
}

/// An element type, with its vectors of each length.
pub(super) trait Vectors: Scalar {
    type Bits128<const FUSED: bool>: Vector<Element = Self>;
    #[cfg(target_arch = "x86_64")]
    type Bits256: Vector<Element = Self>;
    #[cfg(target_arch = "x86_64")]
    type Bits512: Vector<Element = Self>;
}

impl Vectors for f32 {
    type Bits128<const FUSED: bool> = Array<f32, 4, FUSED>;
    #[cfg(target_arch = "x86_64")]
    type Bits256 = std::arch::x86_64::__m256;
    #[cfg(target_arch = "x86_64")]
    type Bits512 = std::arch::x86_64::__m512;
}

impl Vectors for f64 {
    type Bits128<const FUSED: bool> = Array<f64, 2, FUSED>;
    #[cfg(target_arch = "x86_64")]
    type Bits256 = std::arch::x86_64::__m256d;
    #[cfg(target_arch = "x86_64")]
    type Bits512 = std::arch::x86_64::__m512d;
}

macro_rules! x86_vector {
    ($vector:ident, $element:ty, $splat:ident, $plus:ident, $minus:ident, $times:ident, $multiply_add:ident) => {
        #[cfg(target_arch = "x86_64")]
        impl Vector for std::arch::x86_64::$vector {
            type Element = $element;

            #[inline(always)]
            unsafe fn splat(value: $element) -> Self {
                // SAFETY: the caller's promise.
                unsafe { std::arch::x86_64::$splat(value) }
            }

            #[inline(always)]
            unsafe fn plus(self, other: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { std::arch::x86_64::$plus(self, other) }
            }

            #[inline(always)]
            unsafe fn minus(self, other: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { std::arch::x86_64::$minus(self, other) }
            }

            #[inline(always)]
            unsafe fn times(self, factor: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { std::arch::x86_64::$times(self, factor) }
            }

            #[inline(always)]
            unsafe fn multiply_add(self, factor: Self, addend: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { std::arch::x86_64::$multiply_add(self, factor, addend) }
            }
        }
    };
}
x86_vector!(__m256, f32, _mm256_set1_ps, _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps, _mm256_fmadd_ps);
x86_vector!(__m256d, f64, _mm256_set1_pd, _mm256_add_pd, _mm256_sub_pd, _mm256_mul_pd, _mm256_fmadd_pd);
x86_vector!(__m512, f32, _mm512_set1_ps, _mm512_add_ps, _mm512_sub_ps, _mm512_mul_ps, _mm512_fmadd_ps);
x86_vector!(__m512d, f64, _mm512_set1_pd, _mm512_add_pd, _mm512_sub_pd, _mm512_mul_pd, _mm512_fmadd_pd);
