//! Whole numbers stay exact, temporaries stay in range, and long rows stay accurate.

mod common;

use common::contract::{Contract, holds};
use common::matrices::Matrix;
use fastrand::Rng;
use fsspmdm::{Effort, FsSpmdm, Layout, Operator, Precision, Scalar, Summation};

fn whole(rng: &mut Rng, rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |_, _| f64::from(rng.i32(1..10)) * if rng.bool() { 1.0 } else { -1.0 })
}

/// The integer cosine transform of HEVC, for 16 points.
fn integer_cosines() -> Matrix {
    let cosines = [64.0, 90.0, 89.0, 87.0, 83.0, 80.0, 75.0, 70.0, 64.0, 57.0, 50.0, 43.0, 36.0, 25.0, 18.0, 9.0, 0.0];
    Matrix::from_fn(16, 16, |frequency, point| {
        let turn = frequency * (2 * point + 1) % 64;
        let angle = turn.min(64 - turn);
        if angle <= 16 { cosines[angle] } else { -cosines[32 - angle] }
    })
}

#[test]
fn structure_in_whole_numbers_is_used_and_stays_exact() {
    let rng = &mut Rng::with_seed(1);
    let blur = Matrix::from_fn(8, 8, |i, j| [6.0, 4.0, 1.0, 0.0][i.abs_diff(j).min(3)]);
    let moments = Matrix { rows: 3, columns: 3, values: vec![1.0, 1.0, 1.0, -1.0, 0.0, 1.0, 1.0, 0.0, 1.0] };
    let families = [
        ("times table", 0.25, Matrix::from_fn(10, 10, |i, j| ((i + 1) * (j + 1)) as f64)),
        ("blur", 0.85, blur.kronecker(&blur).map(|value| value / 256.0)),
        ("Kronecker", 0.45, whole(rng, 5, 4).kronecker(&whole(rng, 6, 5))),
        ("Hadamard", 0.4, Matrix::from_fn(32, 32, |i, j| if (i & j).count_ones() % 2 == 0 { 1.0 } else { -1.0 })),
        ("cosines", 0.6, integer_cosines()),
        ("moments", 0.5, moments.kronecker(&moments).kronecker(&moments)),
        ("mirrored", 0.7, Matrix::mirrored(rng, 20, 20).map(|value| (20.0 * value).round())),
    ];
    for (name, most_work, a) in families {
        let report = holds(&a.shuffled(rng).operator(), rng);
        let [work, plain] = [report.operations, report.plain_operations].map(|each| each.products + each.additions);
        assert!(work as f64 <= most_work * plain as f64, "{name}: {report}");
    }
}

#[test]
fn inexact_rewrites_of_whole_numbers_are_not_used() {
    for rng in &mut [2, 3, 4, 5].map(Rng::with_seed) {
        let first_row = whole(rng, 1, 27);
        holds(&Matrix::from_fn(27, 27, |i, j| first_row.at(0, (27 + j - i) % 27)).operator(), rng);
        holds(&whole(rng, 24, 3).times(&whole(rng, 3, 24)).operator(), rng);
        holds(&whole(rng, 30, 30).operator(), rng);
        holds(&Matrix::triangular(rng, 6, 5).map(|value| (9.0 * value).round()).operator(), rng);
    }
}

#[test]
fn temporaries_stay_in_range() {
    let rng = &mut Rng::with_seed(6);
    for _ in 0..30 {
        let mut powers = || {
            let points: Vec<f64> = (0..6).map(|_| rng.f64().powi(3)).collect();
            Matrix::from_fn(6, 6, |point, power| points[point].powi(power as i32))
        };
        let graded = powers().kronecker(&powers()).map(|value| if value > 1e-25 { (value as f32).into() } else { 0.0 });
        Contract::<f32>::new(&graded.operator(), 1.0, 0.0).check(rng, Summation::Fast);
    }
}

#[test]
fn values_between_factors_stay_in_range() {
    let scaled = |value: f64| Operator::from_entries((1, 1), [(0, 0, value)]).unwrap();
    let (up, down) = (scaled(2f64.powi(60)), scaled(2f64.powi(-60)));
    for (a, b) in [(up.then(&down).unwrap(), 1e30f32), (down.then(&up).unwrap(), 1e-30)] {
        for summation in [Summation::Fast, Summation::Plain] {
            let (op, mut c) = (FsSpmdm::builder(&a, Layout::packed(1)).summation(summation).create().unwrap(), [0.0]);
            op.execute(&[b], &mut c).unwrap();
            assert_eq!(c, [b]);
        }
    }
}

/// Rule 1 for one row of positive entries, on data that varies less and less about its mean.
fn long_row_holds<T: Scalar>(rng: &mut Rng, row: &[f64]) {
    let row: Vec<T> = row.iter().map(|&value| T::from_f64(value)).collect();
    let a = Operator::from_entries((1, row.len()), row.iter().enumerate().map(|(j, &value)| (0, j, value))).unwrap();
    let op = FsSpmdm::<T>::builder(&a, Layout::packed(1)).effort(Effort::Estimate).create().unwrap();
    let norm: f64 = row.iter().map(|&value| value.into()).sum();
    for spread in [1.0, 1e-2, 1e-5, 0.0] {
        let mean = 0.5 + rng.f64();
        let b: Vec<T> = row.iter().map(|_| T::from_f64(mean * (1.0 - spread * rng.f64()))).collect();
        let mut c = [T::default()];
        op.execute(&b, &mut c).unwrap();
        let (leading, rest) = common::contract::dot(row.iter().zip(&b).map(|(&a, &b)| (a.into(), b.into())));
        let allowed = (32.0 + (row.len() as f64).sqrt()) * T::PRECISION.epsilon() * norm * mean;
        assert!((c[0].into() - leading - rest).abs() <= allowed, "{} terms, spread {spread}", row.len());
    }
}

#[test]
fn long_rows_keep_rule_1() {
    let rng = &mut Rng::with_seed(7);
    for length in [300, 2000, 30_000, 200_000] {
        let mean = vec![1.0 / length as f64; length];
        let quadrature: Vec<f64> = (0..length).map(|j| [1.0, 4.0][j % 2] / 3.0).collect();
        let one_large: Vec<f64> = (0..length).map(|j| if j == 0 { 1.0 } else { 5e-8 * rng.f64() }).collect();
        let random: Vec<f64> = (0..length).map(|_| rng.f64()).collect();
        for row in [mean, quadrature, one_large, random] {
            long_row_holds::<f32>(rng, &row);
            long_row_holds::<f64>(rng, &row);
        }
    }
}

#[test]
fn the_interpreter_accumulates_as_the_handle_does() {
    let a = Operator::from_entries((1, 3), [(0, 0, 1.0), (0, 1, 1.0), (0, 2, -1.0)]).unwrap();
    let mut c = [0.0];
    let wide = FsSpmdm::<f32>::builder(&a, Layout::packed(1)).accumulation(Precision::F64);
    wide.interpret(1, &[1e9, 1.0, 1e9], &mut c).unwrap();
    assert_eq!(c, [1.0]);
}
