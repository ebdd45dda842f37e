//! LIBXSMM 2.0's GEMM interface, loaded at run time.

use std::ffi::{OsStr, c_int, c_uint, c_void};
use std::ptr;

use fsspmdm::{Precision, Scalar};
use libloading::Library;

const BETA_IS_ZERO: c_uint = 4;

/// `libxsmm_gemm_shape`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    sizes: [c_int; 3],
    leading: [c_int; 3],
    types: [c_int; 4],
}

impl Shape {
    /// Column-major matrices with no gaps.
    pub fn new<T: Scalar>([m, n, k]: [usize; 3]) -> Self {
        let [m, n, k] = [m, n, k].map(|size| size as c_int);
        Self { sizes: [m, n, k], leading: [m, k, m], types: [c_int::from(T::PRECISION == Precision::F32); 4] }
    }
}

/// `libxsmm_gemm_param`.
#[repr(C)]
pub struct Arguments {
    operation: [*const c_void; 4],
    matrices: [[*const c_void; 6]; 3],
}

impl Arguments {
    pub fn new<T>(a: *const T, b: *const T, c: *mut T) -> Self {
        let mut matrices = [[ptr::null(); 6]; 3];
        (matrices[0][0], matrices[1][0], matrices[2][0]) = (a.cast(), b.cast(), c.cast_const().cast());
        Self { operation: [ptr::null(); 4], matrices }
    }
}

pub type Kernel = unsafe extern "C" fn(*const Arguments);

pub struct Libxsmm {
    dispatch: extern "C" fn(Shape, c_uint, c_uint) -> Option<Kernel>,
    _library: Library,
}

impl Libxsmm {
    pub fn load(path: &OsStr) -> Result<Self, libloading::Error> {
        // SAFETY: the user names LIBXSMM 2.0, whose header gives this signature. The library outlives the pointer.
        unsafe {
            let library = Library::new(path)?;
            Ok(Self { dispatch: *library.get(b"libxsmm_dispatch_gemm")?, _library: library })
        }
    }

    /// beta is 0 or 1.
    #[inline]
    pub fn dispatch(&self, shape: Shape, beta: f64) -> Kernel {
        (self.dispatch)(shape, if beta == 0.0 { BETA_IS_ZERO } else { 0 }, 0).expect("LIBXSMM has a kernel")
    }
}
