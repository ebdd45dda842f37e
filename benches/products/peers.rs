//! The same product by other libraries.

use std::ffi::{c_int, c_void};

use faer::sparse::linalg::matmul::{dense_sparse_matmul, sparse_dense_matmul};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Accum, Par};
use fsspmdm::{Operator, Precision, Scalar};
use libloading::Library;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

use crate::matrices::Matrix;

pub trait Real: Scalar + faer::traits::RealField + sprs::MulAcc + std::ops::MulAssign {}
impl Real for f32 {}
impl Real for f64 {}

/// The shape of a product, with each matrix's steps from row to row and from column to column.
#[derive(Clone, Copy)]
pub struct Problem {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub b_steps: (usize, usize),
    pub c_steps: (usize, usize),
    pub beta: f64,
}

pub type Product<'a, T> = Box<dyn Fn(&[T], &mut [T]) + 'a>;

fn entries<T: Real>(a: &Operator) -> impl Iterator<Item = (usize, usize, T)> {
    let matrix = a.factors().next().unwrap();
    matrix.iter_rbr().map(|(&value, (row, column))| (row as usize, column as usize, T::from_f64(value)))
}

impl Problem {
    /// Applies beta, for libraries that can only add to C.
    fn scale<T: Real>(&self, c: &mut [T]) {
        let (length, step) = if self.c_steps.1 == 1 { (self.n, self.c_steps.0) } else { (self.m, self.c_steps.1) };
        let (length, step) = if length == step { (c.len(), c.len()) } else { (length, step) };
        for line in c.chunks_mut(step).map(|line| &mut line[..length]) {
            match self.beta {
                0.0 => line.fill(T::default()),
                1.0 => return,
                beta => line.iter_mut().for_each(|value| *value *= <T as Scalar>::from_f64(beta)),
            }
        }
    }

    pub fn sprs<T: Real>(self, a: &Operator) -> Product<'static, T> {
        let a = a.factors().next().unwrap().map(|&value| <T as Scalar>::from_f64(value));
        Box::new(move |b, c| {
            self.scale(c);
            if self.n == 1 && self.b_steps.0 == 1 {
                return sprs::prod::mul_acc_mat_vec_csr(a.view(), &b[..self.k], &mut c[..self.m]);
            }
            let b = ArrayView2::from_shape((self.k, self.n).strides(self.b_steps), b).unwrap();
            let c = ArrayViewMut2::from_shape((self.m, self.n).strides(self.c_steps), c).unwrap();
            match self.b_steps.1 {
                1 => sprs::prod::csr_mulacc_dense_rowmaj(a.view(), b, c),
                _ => sprs::prod::csr_mulacc_dense_colmaj(a.view(), b, c),
            }
        })
    }

    /// As A·B, or as Bᵀ·Aᵀ: which is faster depends on the layout.
    pub fn faer<T: Real>(self, a: &Operator, is_transposed: bool) -> Product<'static, T> {
        let flip = |pair: (usize, usize)| if is_transposed { (pair.1, pair.0) } else { pair };
        let triplet = |(i, j, value)| Triplet::new(flip((i, j)).0 as u32, flip((i, j)).1 as u32, value);
        let (rows, columns) = flip((self.m, self.k));
        let a =
            SparseColMat::<u32, T>::try_new_from_triplets(rows, columns, &entries(a).map(triplet).collect::<Vec<_>>())
                .unwrap();
        let (Self { m, n, k, b_steps, c_steps, .. }, one) = (self, <T as Scalar>::from_f64(1.0));
        Box::new(move |b, c| {
            self.scale(c);
            let (b, c) = match b_steps.1 {
                1 => (
                    faer::MatRef::from_column_major_slice_with_stride(b, n, k, b_steps.0).transpose(),
                    faer::MatMut::from_column_major_slice_with_stride_mut(c, n, m, c_steps.0).transpose_mut(),
                ),
                _ => (
                    faer::MatRef::from_column_major_slice_with_stride(b, k, n, b_steps.1),
                    faer::MatMut::from_column_major_slice_with_stride_mut(c, m, n, c_steps.1),
                ),
            };
            match is_transposed {
                true => dense_sparse_matmul(c.transpose_mut(), Accum::Add, b.transpose(), a.as_ref(), one, Par::Seq),
                false => sparse_dense_matmul(c, Accum::Add, a.as_ref(), b, one, Par::Seq),
            }
        })
    }
}

type Pointer = *const c_void;
type Create = unsafe extern "C" fn(
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    Pointer,
    Pointer,
    Pointer,
    c_int,
    Pointer,
) -> Pointer;

/// A library with LIBXSMM's fsspmdm interface.
pub struct Xsmm(Library);

impl Xsmm {
    /// The library that a variable names, if it is set.
    pub fn named_by(variable: &str) -> Option<Self> {
        // SAFETY: whoever runs the benchmark vouches for the library and its interface.
        unsafe {
            let library = Library::new(std::env::var_os(variable)?).expect(variable);
            library.get::<unsafe extern "C" fn()>("libxsmm_init").expect(variable)();
            Some(Self(library))
        }
    }

    /// `None` if the interface or the library cannot take the problem. The handle lasts as long as the process.
    pub fn product<T: Real>(&self, a: &Operator, problem: Problem) -> Option<Product<'static, T>> {
        let Problem { m, n, k, b_steps: (ldb, 1), c_steps: (ldc, 1), beta } = problem else { return None };
        // A is passed dense, and LIBXSMM takes minutes on larger ones.
        (m * k <= 100_000).then_some(())?;
        let dense: Vec<T> = Matrix::of(a).values.into_iter().map(Scalar::from_f64).collect();
        let scalars = [1.0, beta].map(<T as Scalar>::from_f64);
        let [m, n, k, ldb, ldc] = [m, n, k, ldb, ldc].map(|size| size as c_int);
        // SAFETY: the interface's own signatures, on matrices of the sizes given.
        unsafe {
            let timer = *self.0.get::<Pointer>("libxsmm_timer_tick").ok()?;
            let [alpha, beta, a] = [&scalars[..], &scalars[1..], &dense].map(|values| values.as_ptr().cast());
            let datatype = c_int::from(T::PRECISION == Precision::F32);
            let handle = self.0.get::<Create>("libxsmm_fsspmdm_create").ok()?(
                datatype, m, n, k, k, ldb, ldc, alpha, beta, a, 0, timer,
            );
            let execute =
                *self.0.get::<unsafe extern "C" fn(Pointer, *const T, *mut T)>("libxsmm_fsspmdm_execute").ok()?;
            (!handle.is_null()).then_some(Box::new(move |b, c| execute(handle, b.as_ptr(), c.as_mut_ptr())))
        }
    }
}
