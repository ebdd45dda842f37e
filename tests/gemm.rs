//! `Gemm` against a plain loop, bit for bit, on every target that this machine runs.

use std::assert_matches;

use fastrand::Rng;
use fsspmdm::gemm::{Batch, Descriptor, Gemm, Transpose};
use fsspmdm::{Error, Order, Precision, Prefetch, Scalar, Target};

#[derive(Clone, Copy, Debug)]
struct Case {
    sizes: [usize; 3],
    order: Order,
    transposes: [Transpose; 2],
    gaps: [usize; 3],
    alpha: f64,
    beta: f64,
    accumulation: Precision,
    prefetch: Prefetch,
    products: usize,
}

/// Where one matrix's entries are.
#[derive(Clone, Copy)]
struct Place {
    shape: [usize; 2],
    steps: [usize; 2],
    leading: usize,
    batch_step: usize,
}

impl Place {
    fn at(self, product: usize, row: usize, column: usize) -> usize {
        product * self.batch_step + row * self.steps[0] + column * self.steps[1]
    }

    /// `count` random matrices, ending at the last entry, with NaN in every gap.
    fn filled<T: Scalar>(self, count: usize, is_read: bool, rng: &mut Rng) -> Vec<T> {
        let ([rows, columns], mut values) = (self.shape, Vec::new());
        for (product, row) in (0..count).flat_map(|product| (0..rows).map(move |row| (product, row))) {
            for at in (0..columns).map(|column| self.at(product, row, column)) {
                values.resize(values.len().max(at + 1), T::from_f64(f64::NAN));
                values[at] = T::from_f64(if is_read { rng.f64() - 0.5 } else { f64::NAN });
            }
        }
        values
    }
}

fn has_fma() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

impl Case {
    fn plain(sizes: [usize; 3]) -> Self {
        Self {
            sizes,
            order: Order::RowMajor,
            transposes: [Transpose::No; 2],
            gaps: [0; 3],
            alpha: 1.0,
            beta: 1.0,
            accumulation: Precision::F32,
            prefetch: Prefetch::None,
            products: 2,
        }
    }

    fn random(sizes: [usize; 3], rng: &mut Rng) -> Self {
        Self {
            sizes,
            order: [Order::RowMajor, Order::ColumnMajor][rng.usize(..2)],
            transposes: [(); 2].map(|()| if rng.u8(..3) == 0 { Transpose::Yes } else { Transpose::No }),
            gaps: [(); 3].map(|()| [0, 0, 1, 7][rng.usize(..4)]),
            alpha: [1.0, 1.0, 1.0, -1.0, 0.3, 0.3, 0.0][rng.usize(..7)],
            beta: [0.0, 1.0, -0.7][rng.usize(..3)],
            accumulation: if rng.u8(..5) == 0 { Precision::F64 } else { Precision::F32 },
            prefetch: [Prefetch::None, Prefetch::None, Prefetch::Ahead, Prefetch::NextPanel][rng.usize(..4)],
            products: rng.usize(..4),
        }
    }

    fn places(&self) -> [Place; 3] {
        let [m, n, k] = self.sizes;
        [0, 1, 2].map(|index| {
            let shape = [[m, k], [k, n], [m, n]][index];
            let by_rows = (self.order == Order::RowMajor) != (self.transposes.get(index) == Some(&Transpose::Yes));
            let leading = shape[usize::from(by_rows)] + self.gaps[index];
            let steps = if by_rows { [leading, 1] } else { [1, leading] };
            Place { shape, steps, leading, batch_step: leading * shape[usize::from(!by_rows)] }
        })
    }

    fn descriptor(&self) -> Descriptor {
        let ([m, n, k], [lda, ldb, ldc]) = (self.sizes, self.places().map(|place| place.leading));
        let descriptor = Descriptor::new(m, n, k)
            .order(self.order)
            .transposes(self.transposes[0], self.transposes[1])
            .alpha(self.alpha)
            .beta(self.beta)
            .accumulation(self.accumulation)
            .prefetch(self.prefetch);
        if self.gaps == [0; 3] { descriptor } else { descriptor.leading_dimensions(lda, ldb, ldc) }
    }

    /// The arithmetic that the manual promises, with these products summed into C number `into`.
    fn reference<T: Scalar>(&self, products: std::ops::Range<usize>, into: usize, a: &[T], b: &[T], c: &mut [T]) {
        let is_wide = T::PRECISION == Precision::F64 || self.accumulation == Precision::F64;
        let round = |value: f64| if is_wide { value } else { f64::from(value as f32) };
        let fused = has_fma();
        let fma = |x: f64, y: f64, z: f64| match (fused, is_wide) {
            (false, _) => round(round(x * y) + z),
            (true, true) => x.mul_add(y, z),
            (true, false) => (x as f32).mul_add(y as f32, z as f32).into(),
        };
        let ([m, n, k], [in_a, in_b, in_c]) = (self.sizes, self.places());
        for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
            let mut sum = 0.0;
            for product in products.clone().filter(|_| self.alpha != 0.0) {
                for term in 0..k {
                    sum = fma(a[in_a.at(product, row, term)].into(), b[in_b.at(product, term, column)].into(), sum);
                }
            }
            let entry = &mut c[in_c.at(into, row, column)];
            let old = if self.beta == 0.0 { 0.0 } else { (*entry).into() };
            *entry = T::from_f64(fma(round(self.beta), old, round(round(self.alpha) * sum)));
        }
    }

    /// Checks the three calls. `place` may move a matrix to where an overrun would be noticed.
    fn check_in<T: Scalar, M: AsMut<[T]>>(&self, rng: &mut Rng, place: impl Fn(&[T]) -> M) {
        let ([in_a, in_b, in_c], count) = (self.places(), self.products);
        let [a, b] = [in_a, in_b].map(|factor| factor.filled::<T>(count.max(1), self.alpha != 0.0, rng));
        let c = in_c.filled::<T>(count.max(1), self.beta != 0.0, rng);
        let [mut one, mut each, mut reduced] = [(); 3].map(|()| c.clone());
        self.reference(0..1, 0, &a, &b, &mut one);
        (0..count).for_each(|product| self.reference(product..product + 1, product, &a, &b, &mut each));
        self.reference(0..count, 0, &a, &b, &mut reduced);

        let (mut a, mut b) = (place(&a), place(&b));
        let (a, b) = (&*a.as_mut(), &*b.as_mut());
        for target in Target::ALL.into_iter().filter(|target| target.is_supported()) {
            let gemm = Gemm::<T>::dispatch(&self.descriptor().target(target)).unwrap();
            assert_eq!(gemm.target(), target);
            let check = |call: &str, expected: &[T], run: &dyn Fn(&mut [T]) -> Result<(), Error>| {
                let mut found = place(&c);
                run(found.as_mut()).unwrap();
                let is_same = |x: f64, y: f64| x == y || x.is_nan() && y.is_nan();
                let wrong = found.as_mut().iter().zip(expected).position(|(&x, &y)| !is_same(x.into(), y.into()));
                assert_eq!(wrong, None, "{call} of {gemm}: {self:?}");
            };
            check("execute", &one, &|c| gemm.execute(a, b, c));
            check("batch", &each, &|c| gemm.execute_batch(count, a, b, c));
            check("reduce", &reduced, &|c| gemm.execute_reduce(count, a, b, c));
        }
    }

    fn check(&self, rng: &mut Rng) {
        self.check_in(rng, <[f32]>::to_vec);
        self.check_in(rng, <[f64]>::to_vec);
    }
}

#[test]
fn the_default_target_is_the_best_one() {
    let gemm = Gemm::<f64>::dispatch(&Descriptor::new(4, 5, 6)).unwrap();
    let named = ["FSSPMDM_TARGET", "FSSPMDM_EXPECT_TARGET"].into_iter().find_map(|name| std::env::var(name).ok());
    assert_eq!(gemm.target(), named.map_or_else(Target::detect, |name| name.parse().unwrap()));
    assert_eq!((gemm.sizes(), gemm.code_bytes() > 0), ((4, 5, 6), gemm.target() != Target::Portable));
}

#[test]
fn every_width_matches_the_reference() {
    let mut rng = Rng::with_seed(1);
    for n in 1..=70 {
        Case::plain([rng.usize(1..34), n, rng.usize(1..4)]).check(&mut rng);
    }
}

#[test]
fn every_depth_matches_the_reference() {
    let mut rng = Rng::with_seed(2);
    for k in 1..=70 {
        Case::plain([rng.usize(1..8), rng.usize(1..10), k]).check(&mut rng);
    }
}

#[test]
fn random_descriptors_match_the_reference() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..250 {
        let sizes = [(); 3].map(|()| [3, 9, 20, 45][rng.usize(..4)]).map(|most| rng.usize(..=most));
        Case::random(sizes, &mut rng).check(&mut rng);
    }
}

#[test]
fn long_sides_match_the_reference() {
    let mut rng = Rng::with_seed(4);
    for sizes in [[301, 3, 2], [2, 331, 3], [3, 2, 299], [149, 101, 2], [2, 99, 131]] {
        for _ in 0..4 {
            Case::random(sizes, &mut rng).check(&mut rng);
        }
    }
    // Both factors outgrow the cache.
    Case { products: 1, ..Case::plain([3, 5, 12_000]) }.check_in(&mut rng, <[f64]>::to_vec);
}

#[test]
fn code_stays_small_at_any_size() {
    for (m, n, k) in [(1 << 13, 1 << 13, 1 << 13), (1 << 22, 3, 3), (3, 1 << 22, 3), (3, 3, 1 << 22), (63, 61, 59)] {
        let gemm = Gemm::<f32>::dispatch(&Descriptor::new(m, n, k)).unwrap();
        assert!(gemm.code_bytes() < 128 * 1024, "{gemm}: {} bytes", gemm.code_bytes());
    }
}

#[test]
fn wide_accumulation_keeps_what_f32_would_lose() {
    let (a, b) = ([1e8, 1.0, -1e8], [1.0; 3]);
    for (accumulation, expected) in [(Precision::F32, 0.0), (Precision::F64, 1.0)] {
        let [along_k, along_batch] =
            [3, 1].map(|k| Gemm::<f32>::dispatch(&Descriptor::new(1, 1, k).accumulation(accumulation)).unwrap());
        let mut c = [f32::NAN; 2];
        along_k.execute(&a, &b, &mut c).unwrap();
        along_batch.execute_reduce(3, &a, &b, &mut c[1..]).unwrap();
        assert_eq!(c, [expected; 2]);
    }
}

#[test]
fn batches_take_any_steps() {
    for (order, accumulation) in [(Order::RowMajor, Precision::F32), (Order::ColumnMajor, Precision::F64)] {
        let descriptor = Descriptor::new(1, 1, 1).beta(1.0).order(order).accumulation(accumulation);
        let gemm = Gemm::<f32>::dispatch(&descriptor).unwrap();
        let (batch, a, b) = (Batch::new(2).step_a(0).step_b(2), [2.0], [3.0, f32::NAN, 5.0]);
        let mut c = [1.0; 4];
        gemm.execute_batch(batch.step_c(3), &a, &b, &mut c).unwrap();
        gemm.execute_batch(batch.step_c(0), &a, &b, &mut c[1..]).unwrap();
        gemm.execute_reduce(batch.step_c(usize::MAX), &a, &b, &mut c[2..]).unwrap();
        assert_eq!(c, [7.0, 17.0, 17.0, 11.0]);
    }
}

#[test]
fn bad_descriptors_are_refused_by_cause() {
    let (plain, refuse) = (Descriptor::new(2, 3, 4), |descriptor| Gemm::<f32>::dispatch(&descriptor).unwrap_err());
    let error = refuse(plain.leading_dimensions(4, 2, 3));
    assert!(matches!(error, Error::LeadingDimension { what: "B", least: 3, found: 2 }), "{error}");
    let error = refuse(plain.order(Order::ColumnMajor).leading_dimensions(2, 3, 2));
    assert!(matches!(error, Error::LeadingDimension { what: "B", least: 4, found: 3 }), "{error}");
    assert_matches!(refuse(plain.alpha(f64::NAN)), Error::NonFiniteScalar { name: "alpha", .. });
    assert_matches!(refuse(plain.alpha(1e-300)), Error::VanishingScalar { name: "alpha", .. });
    assert_matches!(refuse(plain.beta(1e300)), Error::NonFiniteScalar { name: "beta", .. });
    assert_matches!(refuse(Descriptor::new(usize::MAX, 2, 2)), Error::TooLarge { .. });
    assert_matches!(refuse(plain.leading_dimensions(usize::MAX, 3, 3)), Error::TooLarge { .. });
    let absent = Target::ALL.into_iter().find(|target| !target.is_supported()).unwrap();
    assert_matches!(refuse(plain.target(absent)), Error::UnsupportedTarget(_));
}

#[test]
fn extreme_but_valid_descriptors_work() {
    for (m, n, k) in [(0, 0, usize::MAX >> 4), (usize::MAX >> 4, 0, 0), (0, usize::MAX >> 4, 0)] {
        let gemm = Gemm::<f64>::dispatch(&Descriptor::new(m, n, k)).unwrap();
        gemm.execute_batch(usize::MAX, &[], &[], &mut []).unwrap();
        gemm.execute_reduce(usize::MAX, &[], &[], &mut []).unwrap();
    }
    let one_row = Descriptor::new(1, 2, 1).leading_dimensions(usize::MAX, usize::MAX, usize::MAX);
    let mut c = [0.0; 2];
    Gemm::<f64>::dispatch(&one_row).unwrap().execute(&[2.0], &[3.0, 4.0], &mut c).unwrap();
    assert_eq!(c, [6.0, 8.0]);
}

#[test]
fn short_slices_are_refused_and_leave_c_alone() {
    let gemm = Gemm::<f64>::dispatch(&Descriptor::new(2, 2, 2)).unwrap();
    let (ones, mut c) = ([1.0; 8], [7.0; 7]);
    for (result, matrix, least) in [
        (gemm.execute(&ones[..3], &ones, &mut c), "A", 4),
        (gemm.execute(&ones, &ones[..3], &mut c), "B", 4),
        (gemm.execute(&ones, &ones, &mut c[..3]), "C", 4),
        (gemm.execute_batch(2, &ones, &ones, &mut c), "C", 8),
        (gemm.execute_reduce(2, &ones, &ones[1..], &mut c), "B", 8),
        (gemm.execute_reduce(0, &[], &[], &mut c[..3]), "C", 4),
        (gemm.execute_reduce(usize::MAX, &ones, &ones, &mut c), "A", usize::MAX),
    ] {
        assert_matches!(result, Err(Error::ShortSlice { what, needed, .. }) if (what, needed) == (matrix, least));
    }
    assert_eq!(c, [7.0; 7]);
}

#[cfg(unix)]
#[path = "gemm/guarded.rs"]
mod guarded;
