//! Every kind of kernel, forced, on every target of this machine, equals the reference interpreter bit for bit.
//! It needs no files, so that it also runs on emulated machines.

mod common;

use common::case::{Choices, check, check_on_threads};
use common::guarded::{Edge, Guarded};
use common::matrices::Matrix;
use common::{is_emulated, is_same, seeds, targets};
use fastrand::Rng;
use fsspmdm::{FsSpmdm, Kernel, Layout, Outcome, Scalar, Target};
use num_complex::Complex;

fn choices(seed: u64) -> Choices<'static> {
    Choices { bytes: &[], rng: Rng::with_seed(seed) }
}

fn has_kernel(target: Target, kernel: Kernel) -> bool {
    !matches!(kernel, Kernel::Linked | Kernel::Custom) && (target != Target::Portable) == kernel.generates_code()
}

fn random_cases(kernel: Kernel, count: u64) {
    let mut targets = targets();
    // Code for other machines is only generated and proved, which gains nothing from an emulator.
    if !is_emulated() {
        targets.extend(Target::ALL.into_iter().filter(|target| !target.is_supported()));
    }
    for target in targets.into_iter().filter(|&target| has_kernel(target, kernel)) {
        for seed in seeds(count) {
            check::<f64>(&mut choices(4 * seed), target, kernel);
            check::<f32>(&mut choices(4 * seed + 1), target, kernel);
        }
        for seed in seeds(count / 5) {
            check::<Complex<f64>>(&mut choices(4 * seed + 2), target, kernel);
            check::<Complex<f32>>(&mut choices(4 * seed + 3), target, kernel);
        }
    }
}

#[test]
fn sparse_kernels() {
    random_cases(Kernel::Sparse, 600);
}

#[test]
fn looped_kernels() {
    random_cases(Kernel::Looped, 200);
}

#[test]
fn dense_kernels() {
    random_cases(Kernel::Dense, 300);
}

#[test]
fn sliced_kernels() {
    random_cases(Kernel::Sliced, 400);
}

#[test]
fn the_portable_path() {
    random_cases(Kernel::Portable, 200);
}

#[test]
fn every_kind_on_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let checks = [check_on_threads::<f32>, check_on_threads::<f64>, check_on_threads::<Complex<f32>>];
    for target in targets() {
        for (index, &kernel) in (0..).zip(Kernel::ALL) {
            if !has_kernel(target, kernel) {
                continue;
            }
            for (seed, check) in seeds(12).zip(checks.iter().cycle()) {
                pool.install(|| check(&mut choices(4 * seed + index), target, kernel));
            }
        }
    }
}

fn filled<T: Scalar>(rng: &mut Rng, len: usize) -> Vec<T> {
    Matrix::random(rng, len, 1, 1.0).values.into_iter().map(T::from_f64).collect()
}

#[test]
fn every_candidate_of_a_timed_create_gives_the_same_bits() {
    let rng = &mut Rng::with_seed(1);
    let a = Matrix::mirrored(rng, 14, 10).above(&Matrix::random(rng, 5, 10, 0.3)).operator();
    for (target, n) in targets().into_iter().flat_map(|target| [(target, 40), (target, 301)]) {
        let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(n)).beta(0.5).target(target);
        let (b, old) = (filled(rng, 10 * n), filled(rng, 19 * n));
        let mut expected = old.clone();
        builder.interpret(n, &b, &mut expected).unwrap();
        let report = builder.create().unwrap().report().clone();
        assert_eq!(report.target, target);
        let built = report.candidates.iter().filter(|candidate| !matches!(candidate.outcome, Outcome::NotBuilt(_)));
        for plan in built.map(|candidate| candidate.plan).chain(report.streaming_plan) {
            let mut c = old.clone();
            builder.clone().plan(plan).create().unwrap().execute(&b, &mut c).unwrap();
            assert_eq!(c, expected, "{target} {plan}");
        }
    }
}

/// Ties the targets to each other, since no one machine runs them all.
#[test]
fn targets_with_fma_give_these_very_bits() {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("fma") {
        return;
    }
    let rng = &mut Rng::with_seed(2);
    let a = Matrix::random(rng, 12, 9, 0.6);
    let (b, n) = (filled::<f64>(rng, 9 * 13), 13);
    let in_column_order = |at: usize| (0..9).fold(0.0, |sum, j| a.at(at / n, j).mul_add(b[j * n + at % n], sum));
    let structured = Matrix::triangular(rng, 4, 3).kronecker(&Matrix::mirrored(rng, 4, 3)).shuffled(rng).operator();
    let structured_b = filled::<f64>(rng, 27 * n);
    for target in targets() {
        let (a, mut c) = (a.operator(), vec![0.0; 12 * n]);
        let plain = FsSpmdm::builder(&a, Layout::packed(n)).summation(fsspmdm::Summation::Plain).target(target);
        plain.create().unwrap().execute(&b, &mut c).unwrap();
        assert_eq!(c, (0..12 * n).map(in_column_order).collect::<Vec<_>>(), "{target}");

        let mut c = vec![0.0; 48 * n];
        FsSpmdm::builder(&structured, Layout::packed(n))
            .target(target)
            .create()
            .unwrap()
            .execute(&structured_b, &mut c)
            .unwrap();
        // It changes when the algebra does, but never with the machine.
        let digest = c.iter().fold(0u64, |digest, value| digest.rotate_left(7) ^ value.to_bits());
        assert_eq!(digest, 8100817712384240889, "{target}");
    }
}

#[test]
fn rows_may_be_more_than_four_gibibytes_apart() {
    let (rng, n, leading) = (&mut Rng::with_seed(3), 19, (1 << 28) + 3);
    let a = Matrix::random(rng, 4, 4, 0.9).operator();
    let packed = filled::<f64>(rng, 4 * n);
    let (mut b, mut c) = (Guarded::new(3 * leading + n, Edge::End), Guarded::new(3 * leading + n, Edge::End));
    b.values().chunks_mut(leading).zip(packed.chunks(n)).for_each(|(row, values)| row[..n].copy_from_slice(values));
    for target in targets() {
        for &kernel in Kernel::ALL {
            let builder = FsSpmdm::builder(&a, Layout::strided(n, leading, leading)).target(target).only(kernel, None);
            let mut expected = vec![0.0; 4 * n];
            builder.interpret(n, &packed, &mut expected).unwrap();
            c.values().chunks_mut(leading).for_each(|row| row[..n].fill(f64::NAN));
            builder.create().unwrap().execute(&*b.values(), c.values()).unwrap();
            let found = c.values().chunks(leading).flat_map(|row| &row[..n]);
            assert!(found.zip(expected).all(|(found, wanted)| is_same(*found, wanted)), "{target} {kernel}");
        }
    }
}
