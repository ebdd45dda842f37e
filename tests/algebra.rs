//! The search finds planted structure whatever the numbering, and what it finds keeps the accuracy contract.

mod common;

use common::contract::{Contract, holds};
use common::matrices::{Matrix, number};
use fastrand::Rng;
use fsspmdm::{Effort, FsSpmdm, Layout, Operator, Report, Summation};

fn share_of_work(report: &Report) -> f64 {
    let work = |operations: fsspmdm::Operations| (operations.products + operations.additions) as f64;
    work(report.operations) / work(report.plain_operations)
}

/// Checks the contract on shuffled matrices from several seeds, and that little enough work is left.
fn planted(most_work: f64, plant: impl Fn(&mut Rng) -> Matrix, is_found: impl Fn(&Report) -> bool) {
    for rng in &mut [1, 2, 3, 4].map(Rng::with_seed) {
        let report = holds(&plant(rng).shuffled(rng).operator(), rng);
        assert!(share_of_work(&report) <= most_work && is_found(&report), "{report}");
    }
}

#[test]
fn twofold_symmetry() {
    planted(0.62, |rng| Matrix::mirrored(rng, 24, 20), |report| report.structure.twofold_symmetries == 1);
    planted(0.65, |rng| Matrix::mirrored(rng, 23, 17), |report| report.structure.twofold_symmetries == 1);
}

#[test]
fn symmetry_within_symmetry() {
    let twice = |rng: &mut Rng| {
        let cells = Matrix::random(rng, 6, 24, 1.0);
        Matrix::from_fn(24, 24, |i, j| cells.at(i / 4, j / 4 * 4 + ((i ^ j) % 4)))
    };
    planted(0.45, twice, |report| report.structure.twofold_symmetries >= 3);
}

#[test]
fn threefold_symmetry() {
    planted(0.5, |rng| Matrix::triangular(rng, 10, 9), |report| report.structure.threefold_symmetries >= 1);
}

#[test]
fn symmetry_in_a_piece() {
    let beside = |rng: &mut Rng| {
        let (symmetric, other) = (Matrix::mirrored(rng, 20, 20), Matrix::random(rng, 10, 10, 1.0));
        Matrix::from_fn(30, 28, |i, j| match (i, j) {
            (..20, ..20) => symmetric.at(i, j),
            (20.., 18..) => other.at(i - 20, j - 18),
            _ => 0.0,
        })
    };
    planted(0.72, beside, |report| report.structure.twofold_symmetries >= 1);
}

#[test]
fn dense_blocks_with_different_symmetries() {
    let stacked = |rng: &mut Rng| Matrix::mirrored(rng, 24, 24).above(&Matrix::mirrored(rng, 24, 24).shuffled(rng));
    planted(0.62, stacked, |report| report.structure.twofold_symmetries == 2);
}

#[test]
fn kronecker_products() {
    let factor = |rng: &mut Rng| Matrix::random(rng, 5, 4, 1.0);
    let is_found = |report: &Report| report.structure.factorisations >= 1;
    planted(0.17, |rng| factor(rng).kronecker(&factor(rng)).kronecker(&factor(rng)), is_found);
    let large = |rng: &mut Rng| Matrix::random(rng, 7, 6, 1.0);
    planted(0.35, |rng| large(rng).kronecker(&large(rng)).above(&large(rng).kronecker(&large(rng))), is_found);
}

#[test]
fn summed_kronecker_products() {
    let laplacian = |rng: &mut Rng| {
        let (identity, full) =
            (Matrix::from_fn(5, 5, |i, j| f64::from(i == j)), |rng: &mut Rng| Matrix::random(rng, 5, 5, 1.0));
        let first = full(rng).kronecker(&full(rng)).kronecker(&identity);
        let second = identity.kronecker(&full(rng)).kronecker(&full(rng));
        Matrix::from_fn(125, 250, |i, j| if j < 125 { first.at(i, j) } else { second.at(i, j - 125) })
    };
    planted(0.45, laplacian, |report| report.structure.factorisations >= 2);
}

#[test]
fn repeated_rows() {
    let thrice = |rng: &mut Rng| {
        let rows = Matrix::random(rng, 8, 16, 1.0);
        rows.above(&rows).above(&rows.map(|value| 3.0 * value))
    };
    planted(0.45, thrice, |report| report.structure.repeats >= 1);
}

#[test]
fn dependent_rows() {
    let low_rank = |rng: &mut Rng| {
        Matrix::random(rng, 30, 3, 1.0).map(f64::abs).times(&Matrix::random(rng, 3, 30, 1.0).map(f64::abs))
    };
    planted(0.4, low_rank, |report| report.structure.dependencies >= 1);
}

#[test]
fn shared_sums() {
    let often_in_one_ratio = |rng: &mut Rng| {
        let (values, is_tied) = (Matrix::random(rng, 30, 12, 1.0), Matrix::random(rng, 30, 6, 0.6));
        let is_tied = |i, j| j % 2 == 1 && is_tied.at(i, j / 2) != 0.0;
        Matrix::from_fn(30, 12, |i, j| if is_tied(i, j) { 0.7 * values.at(i, j - 1) } else { values.at(i, j) })
    };
    planted(0.8, often_in_one_ratio, |report| report.structure.shared_sums == 6);
}

#[test]
fn unit_coefficients() {
    let signs =
        |rng: &mut Rng| Matrix::random(rng, 30, 12, 0.7).map(|value| if value == 0.0 { 0.0 } else { value.signum() });
    planted(0.8, signs, |report| report.operations.products == 0);
}

#[test]
fn noise_inside_the_tolerance_costs_nothing_and_noise_outside_it_costs_no_accuracy() {
    let rng = &mut Rng::with_seed(5);
    let exact = Matrix::mirrored(rng, 24, 20).shuffled(rng);
    for epsilons in [2.0, 8.0, 14.0, 18.0, 40.0, 120.0, 140.0, 1e3, 1e5, 3e8, 1e9, 1e10] {
        let noisy = exact.map(|value| value * (1.0 + epsilons * f64::EPSILON * number(rng).signum()));
        let report = holds(&noisy.operator(), rng);
        assert!(epsilons > 14.0 || share_of_work(&report) < 0.62, "{epsilons}: {report}");
    }
}

#[test]
fn entries_that_break_a_symmetry_go_to_a_remainder() {
    let rng = &mut Rng::with_seed(6);
    let mut a = Matrix::mirrored(rng, 24, 20);
    // Pairing these with their neighbours would amplify them far past the contract.
    for at in [3, 50, 101] {
        (a.values[at], a.values[479 - at]) = (1e-9, 1e-9);
    }
    let report = holds(&a.shuffled(rng).operator(), rng);
    assert!(share_of_work(&report) < 0.66, "{report}");
}

#[test]
fn entries_of_every_size() {
    for rng in &mut [7, 8, 9, 10].map(Rng::with_seed) {
        let spread = |matrix: Matrix| matrix.map(|value| value.signum() * 1e-7f64.powf(value.abs()));
        holds(&spread(Matrix::mirrored(rng, 12, 14)).operator(), rng);
        holds(&spread(Matrix::triangular(rng, 5, 5)).operator(), rng);
        holds(&spread(Matrix::mirrored(rng, 4, 4)).kronecker(&spread(Matrix::mirrored(rng, 5, 3))).operator(), rng);
    }
}

#[test]
fn a_product_of_factors_is_never_multiplied_out() {
    let rng = &mut Rng::with_seed(11);
    // Few bits, so that the product that the result is compared with is exact.
    let mut factor =
        |rows, columns| Matrix::random(rng, rows, columns, 1.0).map(|value| (value * 1024.0).round()).operator();
    let report = holds(&factor(4, 40).then(&factor(50, 4)).unwrap(), &mut Rng::with_seed(12));
    assert!(report.operations.products <= 4 * 40 + 50 * 4, "{report}");
}

#[test]
fn real_operators() {
    let rng = &mut Rng::with_seed(13);
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "mtx") {
            let a = Operator::from_matrix_market(&path).unwrap();
            let (report, shuffled) = (holds(&a, rng), holds(&Matrix::of(&a).shuffled(rng).operator(), rng));
            assert!(report.operations.products < report.plain_operations.products, "{report}");
            assert!(share_of_work(&shuffled) < 1.1 * share_of_work(&report), "{report}\n{shuffled}");
            let plain = Contract::<f64>::new(&a, 1.0, 1.0).check(rng, Summation::Plain);
            assert_eq!(plain.operations, plain.plain_operations);
        }
    }
}

/// With no limit on its work, the search would not finish on these.
#[test]
fn matrices_with_huge_symmetry_groups() {
    let rng = &mut Rng::with_seed(14);
    let first_row = Matrix::random(rng, 1, 128, 1.0);
    let kinds: [&dyn Fn(usize, usize) -> f64; 4] =
        [&|i, j| f64::from(i == j), &|_, _| 1.0, &|i, j| first_row.at(0, (128 + j - i) % 128), &|i, j| {
            if (i & j).count_ones() % 2 == 0 { 1.0 } else { -1.0 }
        }];
    for kind in kinds {
        let a = Matrix::from_fn(128, 128, kind).shuffled(rng).operator();
        Contract::<f64>::new(&a, 1.0, 0.0).check(rng, Summation::Fast);
    }
}

#[test]
fn the_program_depends_on_nothing_but_the_operator() {
    let rng = &mut Rng::with_seed(15);
    let a = Matrix::triangular(rng, 6, 5).shuffled(rng).operator();
    let found = |layout, effort| {
        let op = FsSpmdm::<f64>::builder(&a, layout).effort(effort).create().unwrap();
        (op.report().operations, op.report().structure, op.report().error_bound)
    };
    assert_eq!(found(Layout::packed(1), Effort::Estimate), found(Layout::any(500), Effort::Measure));
}

#[test]
fn a_large_sparse_matrix_passes_the_probe_if_its_rows_are_related() {
    let many_elements = |rng: &mut Rng| {
        let blocks: Vec<_> = (0..40).map(|_| Matrix::mirrored(rng, 12, 12)).collect();
        Matrix::from_fn(480, 480, |i, j| if i / 12 == j / 12 { blocks[i / 12].at(i % 12, j % 12) } else { 0.0 })
    };
    planted(0.7, many_elements, |report| report.structure.twofold_symmetries == 40);
}

#[test]
fn a_gradient_has_the_symmetries_of_its_simplex() {
    const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    // Node 6o + g is the point o with its three barycentric coordinates in the order g.
    let gradient = |rng: &mut Rng| {
        let weights = Matrix::random(rng, 4 * 3, 24, 1.0);
        let towards = |vertex: usize, node: usize, other: usize| {
            let own = ORDERS[node % 6];
            let seen = |vertex: usize| own.iter().position(|&each| each == vertex).unwrap();
            let relative = ORDERS.iter().position(|order| *order == ORDERS[other % 6].map(seen)).unwrap();
            weights.at(node / 6 * 3 + seen(vertex), other / 6 * 6 + relative)
        };
        Matrix::from_fn(48, 24, |i, j| towards(1 + i / 24, i % 24, j) - towards(0, i % 24, j))
    };
    let is_found = |report: &Report| report.structure.direction_changes == 1 && report.operations.products < 380;
    planted(0.5, gradient, is_found);
    planted(0.5, |rng| Matrix::of(&gradient(rng).operator().transposed().unwrap()), is_found);
}

#[test]
fn a_large_kronecker_product_takes_no_more_than_sum_factorisation() {
    let rng = &mut Rng::with_seed(21);
    let (rows, columns) = (11, 10);
    let factor = Matrix::random(rng, rows, columns, 1.0);
    let a = factor.kronecker(&factor).kronecker(&factor).shuffled(rng);
    let operator = a.operator();
    let op = FsSpmdm::<f64>::builder(&operator, Layout::packed(1)).effort(Effort::Estimate).create().unwrap();
    assert!(op.report().operations.products <= rows * columns * (rows * rows + rows * columns + columns * columns));

    let (b, mut c) = (Matrix::random(rng, a.columns, 1, 1.0), vec![0.0; a.rows]);
    op.execute(&b.values, &mut c).unwrap();
    approx::assert_abs_diff_eq!(&c[..], &a.times(&b).values[..], epsilon = 1e-11);
}

#[test]
fn printed_digits_cost_a_few_corrections() {
    let rng = &mut Rng::with_seed(22);
    let exact = Matrix::triangular(rng, 8, 8);
    let all_digits = holds(&exact.operator(), rng).operations.products;
    for digits in 6..=15 {
        let print = |value: f64| format!("{value:.*e}", digits - 1).parse::<f64>().unwrap();
        let mut a = exact.map(print);
        for at in [7, 200, 413] {
            let last_digit = 10f64.powi(-(digits as i32));
            // Only noise of about the last digit's size can change that digit.
            a.values[at] = print(a.values[at] + if digits >= 11 { last_digit } else { 0.0 });
        }
        let report = holds(&a.shuffled(rng).operator(), rng);
        assert!(report.operations.products <= all_digits + 6, "{digits} digits: {report}");
    }
}
