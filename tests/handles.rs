//! What handles offer beside one product: reports, updates, threads, batches and transposes.

mod common;

use common::matrices::Matrix;
use common::targets;
use fastrand::Rng;
use fsspmdm::{Builder, Effort, FsSpmdm, Kernel, Layout, Operator, Outcome, Stores, Summation, Target};

fn interpreted(builder: &Builder<'_, f64>, b: &Matrix, rows: usize) -> Vec<f64> {
    let mut c = vec![1.0; rows * b.columns];
    builder.interpret(b.columns, &b.values, &mut c).unwrap();
    c
}

fn laplacian(side: usize) -> Operator {
    let neighbours = move |row: usize| {
        [row.wrapping_sub(side), row.wrapping_sub(1), row, row + 1, row + side].map(|column| (row, column))
    };
    let entries = (0..side * side).flat_map(neighbours).filter(|entry| entry.1 < side * side);
    Operator::from_entries((side * side, side * side), entries.map(|(i, j)| (i, j, if i == j { 4.1 } else { -0.9 })))
        .unwrap()
}

#[test]
fn the_report_lists_sparse_at_two_widths_and_dense() {
    let a = Matrix::random(&mut Rng::with_seed(1), 20, 20, 0.3).operator();
    let op = FsSpmdm::<f64>::create(&a, Layout::packed(32)).unwrap();
    let report = op.report();
    if report.target == Target::Portable {
        return assert_eq!(report.plan.kernel, Kernel::Portable);
    }
    for (kernel, nr) in [(Kernel::Sparse, Some(1)), (Kernel::Sparse, Some(2)), (Kernel::Dense, None)] {
        let mut plans = report.candidates.iter().map(|candidate| candidate.plan);
        assert!(plans.any(|plan| plan.kernel == kernel && nr.is_none_or(|nr| nr == plan.nr)), "{report}");
    }
    assert!(
        report.seconds().is_some_and(|seconds| seconds > 0.0)
            && report.to_string().contains(&format!("* {}", report.plan))
    );

    let estimated = FsSpmdm::<f64>::builder(&a, Layout::packed(32)).effort(Effort::Estimate).create().unwrap();
    assert!(estimated.report().candidates.iter().all(|candidate| candidate.seconds().is_none()));
}

#[test]
fn a_dense_operator_gets_the_dense_kernel() {
    let a = Matrix::random(&mut Rng::with_seed(2), 300, 300, 1.0).operator();
    let op = FsSpmdm::<f64>::builder(&a, Layout::packed(48)).effort(Effort::Estimate).create().unwrap();
    assert_eq!(
        op.report().plan.kernel,
        if Target::detect() == Target::Portable { Kernel::Portable } else { Kernel::Dense }
    );
}

#[test]
fn a_large_sparse_operator_gets_little_code_and_is_never_made_dense() {
    let (a, b) = (laplacian(400), Matrix::random(&mut Rng::with_seed(3), 160_000, 3, 1.0));
    let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(3));
    let (op, mut c) = (builder.create().unwrap(), vec![1.0; 480_000]);
    op.execute(&b.values, &mut c).unwrap();
    assert!(c == interpreted(&builder, &b, 160_000));
    for candidate in &op.report().candidates {
        let is_left_out = matches!(candidate.outcome, Outcome::NotBuilt(_));
        assert!(candidate.code_bytes < 1 << 16 && (candidate.plan.kernel != Kernel::Dense || is_left_out));
    }
}

#[test]
fn updated_values_give_what_a_new_handle_would() {
    let rng = &mut Rng::with_seed(4);
    let (pattern, b) = (Matrix::random(rng, 13, 11, 0.4), Matrix::random(rng, 11, 41, 1.0));
    let first = pattern.map(|value| if value == 0.0 { 0.0 } else { 1.0 }).operator();
    for (target, kernel) in targets()
        .into_iter()
        .flat_map(|target| [Kernel::Sparse, Kernel::Looped, Kernel::Dense].map(|kernel| (target, kernel)))
    {
        let options =
            |a| FsSpmdm::<f64>::builder(a, Layout::packed(41)).alpha(-0.3).beta(2.0).target(target).only(kernel, None);
        let (mut op, next) = (options(&first).updatable().create().unwrap(), pattern.operator());
        op.update(&next).unwrap();
        let plain = FsSpmdm::builder(&next, Layout::packed(41)).alpha(-0.3).beta(2.0).summation(Summation::Plain);
        let mut c = vec![1.0; 2 * 13 * 41];
        op.execute_batch(2, &b.values.repeat(2), &mut c).unwrap();
        assert_eq!(c, interpreted(&plain, &b, 13).repeat(2), "{target} {kernel}");
    }
}

#[test]
fn stored_zeros_of_an_updatable_handle_are_structure() {
    let a = Operator::from_entries((2, 2), [(0, 0, 0.0), (0, 1, 1.0), (1, 1, 1.0)]).unwrap();
    let (builder, mut c) = (FsSpmdm::<f64>::builder(&a, Layout::packed(1)), [0.0; 2]);
    builder.create().unwrap().execute(&[f64::NAN, 2.0], &mut c).unwrap();
    assert_eq!(c, [2.0, 2.0]);
    builder.updatable().create().unwrap().execute(&[f64::NAN, 2.0], &mut c).unwrap();
    assert!(c[0].is_nan() && c[1] == 2.0);
}

#[test]
fn threads_give_the_same_bits() {
    let rng = &mut Rng::with_seed(5);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let cases = [
        (Matrix::mirrored(rng, 30, 28).operator(), 10_007),
        (Matrix::mirrored(rng, 30, 28).operator(), 8192),
        (laplacian(290), 2),
        (laplacian(85), 70),
        (Matrix::random(rng, 1000, 300, 0.9).operator(), 9),
    ];
    for (a, n) in &cases {
        let ((m, k), n) = (a.shape(), *n);
        let b = Matrix::random(rng, k, n, 1.0);
        for offset in 0..8 {
            let op = FsSpmdm::<f64>::builder(a, Layout::packed(n))
                .stores(Stores::NonTemporal)
                .effort(Effort::Estimate)
                .create()
                .unwrap();
            let (mut alone, mut together) = (vec![1.0; m * n], vec![1.0; m * n + offset]);
            op.execute(&b.values, &mut alone).unwrap();
            pool.install(|| op.par_execute(&b.values, &mut together[offset..])).unwrap();
            assert!(alone == together[offset..], "{:?} {offset}", a.shape());
        }
        for layout in [Layout::packed(n), Layout::any(n), Layout::column_major(n, k, m)] {
            let op = FsSpmdm::<f64>::builder(a, layout).beta(0.5).effort(Effort::Estimate).create().unwrap();
            let (mut alone, mut together) = (vec![1.0; m * n], vec![1.0; m * n]);
            op.execute(&b.values, &mut alone).unwrap();
            pool.install(|| op.par_execute(&b.values, &mut together)).unwrap();
            assert!(alone == together, "{:?} {layout:?}", a.shape());
        }
    }
}

#[test]
fn batches_and_walks_through_memory_equal_single_calls() {
    let rng = &mut Rng::with_seed(6);
    let (a, count) = (Matrix::mirrored(rng, 36, 20).operator(), 400);
    let b = Matrix::random(rng, 20 * count, 40, 1.0);
    for stores in [Stores::Cached, Stores::NonTemporal] {
        let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(40)).stores(stores);
        let panel =
            |values: &[f64]| interpreted(&builder, &Matrix { rows: 20, columns: 40, values: values.to_vec() }, 36);
        let (op, expected) = (builder.create().unwrap(), b.values.chunks(800).flat_map(panel).collect::<Vec<_>>());
        // One of these offsets is aligned for non-temporal stores.
        for offset in 0..8 {
            let mut results = [(); 3].map(|()| vec![0.0; offset + count * 1440]);
            let [walked, batched, shared] = results.each_mut().map(|c| &mut c[offset..]);
            b.values.chunks(800).zip(walked.chunks_mut(1440)).for_each(|(b, c)| op.execute(b, c).unwrap());
            op.execute_batch(count, &b.values, batched).unwrap();
            op.par_execute_batch(count, &b.values, shared).unwrap();
            assert!(results.iter().all(|c| c[offset..] == expected), "{stores:?} {offset}");
        }
    }
}

#[test]
fn the_transpose_of_a_product() {
    let rng = &mut Rng::with_seed(7);
    let [first, next] = [(4, 3), (5, 4)]
        .map(|(rows, columns)| Matrix::random(rng, rows, columns, 0.8).map(|value| (8.0 * value).round()));
    let a = first.operator().then(&next.operator()).unwrap().transposed().unwrap();
    let (identity, mut c) = (Matrix::from_fn(5, 5, |i, j| f64::from(i == j)), vec![0.0; 15]);
    FsSpmdm::<f64>::create(&a, Layout::packed(5)).unwrap().execute(&identity.values, &mut c).unwrap();
    assert_eq!(c, Matrix::from_fn(3, 5, |i, j| next.times(&first).at(j, i)).values);
}

#[test]
fn alpha_does_not_push_entries_out_of_range() {
    for (alpha, entry, b) in [(1e30f32, 1e30, 1e-30f32), (1e-30, 1e-30, 1e30)] {
        let (a, mut c) = (Operator::from_entries((1, 1), [(0, 0, entry)]).unwrap(), [0.0]);
        FsSpmdm::builder(&a, Layout::packed(1)).alpha(alpha).create().unwrap().execute(&[b], &mut c).unwrap();
        approx::assert_relative_eq!(c[0] / alpha, 1.0, max_relative = 1e-6);
    }
}
