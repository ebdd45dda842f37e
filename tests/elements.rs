//! Complex B and C, and f32 storage with f64 sums, equal the real kernels that they are made of.

mod common;

use common::matrices::Matrix;
use common::targets;
use fastrand::Rng;
use fsspmdm::{Builder, Element, FsSpmdm, Kernel, Layout, MatMut, MatRef, Operator, Precision, Scalar};
use num_complex::Complex;

const SHAPE: (usize, usize) = (14, 9);

fn random<T: Scalar>(rng: &mut Rng, len: usize) -> Vec<T> {
    Matrix::random(rng, len, 1, 1.0).values.into_iter().map(T::from_f64).collect()
}

fn transposed<T: Copy>(values: &[T], columns: usize) -> Vec<T> {
    (0..columns).flat_map(|column| values.iter().copied().skip(column).step_by(columns)).collect()
}

/// Runs every kernel in every layout on row-major `b` and `old`.
fn check<'a, T: Element + PartialEq>(
    options: impl Fn(Layout) -> Builder<'a, T>,
    n: usize,
    [b, old, expected]: [&[T]; 3],
) {
    let (m, k) = SHAPE;
    for (target, kernel) in
        targets().into_iter().flat_map(|target| [Kernel::Sparse, Kernel::Dense].map(|kernel| (target, kernel)))
    {
        let create = |layout| {
            options(layout).target(target).only(kernel, None).effort(fsspmdm::Effort::Estimate).create().unwrap()
        };
        for layout in [Layout::packed(n), Layout::any(5)] {
            let mut c = old.to_vec();
            create(layout).execute(b, &mut c).unwrap();
            assert_eq!(c, expected, "{target} {kernel} {layout:?}");
        }
        for layout in [Layout::column_major(n, k, m), Layout::any(5)] {
            let (b, mut c) = (transposed(b, n), transposed(old, n));
            create(layout)
                .execute(MatRef::column_major(&b, k, n, k).unwrap(), MatMut::column_major(&mut c, m, n, m).unwrap())
                .unwrap();
            assert_eq!(c, transposed(expected, n), "{target} {kernel} {layout:?}");
        }
    }
    let mut c = old.to_vec();
    options(Layout::packed(n)).create().unwrap().execute(b, &mut c).unwrap();
    assert_eq!(c, expected);
}

fn operator(rng: &mut Rng) -> Operator {
    Matrix::mirrored(rng, SHAPE.0, SHAPE.1).operator()
}

fn complex<T: Scalar>() {
    let rng = &mut Rng::with_seed(1);
    let (a, beta) = (operator(rng), T::from_f64(0.5));
    for n in [1, 2, 7, 16, 331] {
        let (b, old) = (random::<T>(rng, 2 * SHAPE.1 * n), random::<T>(rng, 2 * SHAPE.0 * n));
        let mut expected = old.clone();
        FsSpmdm::<T>::builder(&a, Layout::packed(2 * n)).beta(beta).interpret(2 * n, &b, &mut expected).unwrap();
        let paired = [b, old, expected]
            .map(|parts| parts.chunks(2).map(|pair| Complex::new(pair[0], pair[1])).collect::<Vec<_>>());
        check(|layout| FsSpmdm::<Complex<T>>::builder(&a, layout).beta(beta), n, paired.each_ref().map(Vec::as_slice));
    }
}

#[test]
fn complex_numbers() {
    complex::<f32>();
    complex::<f64>();
}

#[test]
fn single_storage_with_double_sums() {
    let rng = &mut Rng::with_seed(2);
    let a = operator(rng);
    for n in [1, 3, 8, 21, 333] {
        let (b, old) = (random::<f32>(rng, SHAPE.1 * n), random::<f32>(rng, SHAPE.0 * n));
        let [wide_b, mut wide] = [&b, &old].map(|values| values.iter().copied().map(f64::from).collect::<Vec<_>>());
        FsSpmdm::<f64>::builder(&a, Layout::packed(n)).beta(0.5).interpret(n, &wide_b, &mut wide).unwrap();
        let expected: Vec<f32> = wide.into_iter().map(|value| value as f32).collect();
        check(
            |layout| FsSpmdm::<f32>::builder(&a, layout).beta(0.5).accumulation(Precision::F64),
            n,
            [&b, &old, &expected],
        );
    }
}
