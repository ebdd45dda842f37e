//! Large sparse matrices, beside the loop that a careful user would write.

use fastrand::Rng;
use fsspmdm::{FsSpmdm, Layout, Operator, Scalar};

use crate::common::race;
use crate::matrices::Matrix;
use crate::operators::{laplacian, scattered};

pub fn rank(rng: &mut Rng) {
    let cases = [
        ("laplacian", laplacian([(); 3].map(|()| rng.usize(90..110)))),
        ("scattered-100000", scattered(rng, 100_000, 16)),
        ("scattered-5000", scattered(rng, 5000, 30)),
    ];
    for (name, a) in cases {
        compare::<f64, 1>(name, &a, rng);
        compare::<f64, 8>(name, &a, rng);
        compare::<f32, 64>(name, &a, rng);
    }
}

fn compare<T: Scalar, const N: usize>(name: &str, a: &Operator, rng: &mut Rng) {
    let csr = a.factors().next().unwrap().map(|&value| T::from_f64(value));
    let b: Vec<T> = Matrix::random(rng, csr.cols(), N, 1.0).values.into_iter().map(T::from_f64).collect();
    let op = FsSpmdm::<T>::create(a, Layout::packed(N)).unwrap();
    let (mut ours, mut theirs) = (vec![T::default(); csr.rows() * N], vec![[T::default(); N]; csr.rows()]);
    let times = race(&mut [&mut || op.execute(&b, &mut ours).unwrap(), &mut || {
        csr_loop(csr.indptr().raw_storage(), csr.indices(), csr.data(), b.as_chunks().0, &mut theirs)
    }]);
    let differs = |(&x, &y): (&T, &T)| (x.into() - y.into()).abs() > 1e-4;
    assert!(!ours.iter().zip(theirs.as_flattened()).any(differs), "{name}: the results differ");
    let (ratio, report) = (times[1] / times[0], op.report());
    let calls = report.create_time.as_secs_f64() / times[1];
    println!("{name:17} {} N = {N:2}: {ratio:5.2}x, create takes {calls:4.0} loops ({})", T::PRECISION, report.plan);
}

/// N is known to the compiler, so a row of sums stays in registers. Set `-C target-cpu=native` to give it every vector.
fn csr_loop<T: Scalar, const N: usize>(starts: &[u32], columns: &[u32], values: &[T], b: &[[T; N]], c: &mut [[T; N]]) {
    for (ends, result) in starts.windows(2).zip(c) {
        let (entries, mut sums) = (ends[0] as usize..ends[1] as usize, [T::default(); N]);
        for (&column, &value) in columns[entries.clone()].iter().zip(&values[entries]) {
            for (sum, &term) in sums.iter_mut().zip(&b[column as usize]) {
                *sum = value * term + *sum;
            }
        }
        *result = sums;
    }
}
