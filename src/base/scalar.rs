//! The element types: as traits where user data appears, and as values inside the compiler.

use std::fmt;
use std::ops::{Add, Mul};

use num_complex::Complex;

/// An element type, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// `f32`.
    F32,
    /// `f64`.
    F64,
}

impl Precision {
    /// The size of one element in bytes.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The type's machine epsilon.
    pub const fn epsilon(self) -> f64 {
        match self {
            Self::F32 => f32::EPSILON as f64,
            Self::F64 => f64::EPSILON,
        }
    }

    /// The nearest value that the type can hold.
    pub(crate) fn round(self, value: f64) -> f64 {
        match self {
            Self::F32 => f64::from(value as f32),
            Self::F64 => value,
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

mod sealed {
    /// Nothing but scalars, with no padding.
    pub trait Plain {}

    pub trait Sealed: Sized {
        fn fused(self, factor: Self, addend: Self) -> Self;
        fn numbers(values: &[Self]) -> Numbers<'_>;
    }

    /// A slice of either type, for code that is not generic.
    #[derive(Clone, Copy)]
    pub enum Numbers<'a> {
        F32(&'a [f32]),
        F64(&'a [f64]),
    }
}
pub(crate) use sealed::Numbers;

/// What a matrix may hold: a [`Scalar`], or a complex number made of two.
///
/// ```
/// use fsspmdm::{Complex, FsSpmdm, Layout, Operator};
///
/// let a = Operator::from_entries((1, 2), [(0, 0, Complex::new(2.0, 1.0)), (0, 1, Complex::I)])?;
/// let mut c = [Complex::<f64>::ZERO];
/// FsSpmdm::create(&a, Layout::packed(1))?.execute(&[Complex::ONE, Complex::I], &mut c)?;
/// assert_eq!(c, [Complex::new(1.0, 1.0)]);
/// # Ok::<(), fsspmdm::Error>(())
/// ```
pub trait Element: sealed::Plain + Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static {
    /// The type of its parts.
    type Real: Scalar;

    /// Whether it has two parts.
    const IS_COMPLEX: bool;

    /// The same number, exactly.
    fn to_complex(self) -> Complex<f64>;

    /// The nearest value of this type. A real type takes the real part.
    fn from_complex(value: Complex<f64>) -> Self;
}

impl<T: Scalar> sealed::Plain for Complex<T> {}

impl<T: Scalar> Element for Complex<T> {
    type Real = T;

    const IS_COMPLEX: bool = true;

    #[inline]
    fn to_complex(self) -> Complex<f64> {
        Complex::new(self.re.into(), self.im.into())
    }

    #[inline]
    fn from_complex(value: Complex<f64>) -> Self {
        Self::new(T::from_f64(value.re), T::from_f64(value.im))
    }
}

/// An [`Element`], as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Format {
    pub precision: Precision,
    /// 2 for a complex number, whose parts a kernel treats as two columns.
    pub parts: usize,
}

impl Format {
    pub fn of<T: Element>() -> Self {
        Self { precision: T::Real::PRECISION, parts: size_of::<T>() / size_of::<T::Real>() }
    }

    #[inline]
    pub fn bytes(self) -> usize {
        self.parts * self.precision.bytes()
    }
}

/// `f32` or `f64`.
pub trait Scalar:
    sealed::Sealed + Element<Real = Self> + Into<f64> + Add<Output = Self> + Mul<Output = Self> + fmt::LowerExp
{
    /// This type, as a value.
    const PRECISION: Precision;

    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;
}

macro_rules! scalar {
    ($type:ty, $precision:ident) => {
        impl sealed::Sealed for $type {
            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            fn numbers(values: &[Self]) -> Numbers<'_> {
                Numbers::$precision(values)
            }
        }

        impl sealed::Plain for $type {}

        impl Element for $type {
            type Real = Self;

            const IS_COMPLEX: bool = false;

            #[inline]
            fn to_complex(self) -> Complex<f64> {
                Complex::new(self.into(), 0.0)
            }

            #[inline]
            fn from_complex(value: Complex<f64>) -> Self {
                value.re as Self
            }
        }

        impl Scalar for $type {
            const PRECISION: Precision = Precision::$precision;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    };
}
scalar!(f32, F32);
scalar!(f64, F64);
