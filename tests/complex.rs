//! Complex A, alpha and beta: their accuracy, their bits under every layout and plan, and their files.

#[path = "common/guarded.rs"]
mod guarded;

use std::assert_matches;

use fsspmdm::fused::{Fused, Graph};
use fsspmdm::market::{self, AnyDense, Cause};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{
    Builder, Complex, Effort, Element, Error, FsSpmdm, Kernel, Layout, MatMut, MatRef, Operator, Scalar, Summation,
    Target,
};
use guarded::{Edge, Guarded};

type Number = Complex<f64>;

/// Numbers that `f32` holds exactly. A third are real or imaginary.
fn numbers<T: Element>(random: &mut fastrand::Rng, count: usize) -> Vec<T> {
    let mut number = |_| {
        let [re, im] = [(); 2].map(|()| f64::from(random.f32() - 0.4));
        T::from_complex(
            [re.into(), Number::new(0.0, im)].get(random.usize(..6)).copied().unwrap_or(Number::new(re, im)),
        )
    };
    (0..count).map(&mut number).collect()
}

fn sparse<T: Element>(random: &mut fastrand::Rng, (m, k): (usize, usize), share: f64) -> Operator {
    let mut values = numbers::<T>(random, m * k);
    for value in values.iter_mut().filter(|_| random.f64() > share) {
        *value = T::default();
    }
    Operator::from_dense(MatRef::new(&values, m, k).unwrap()).unwrap()
}

/// A complex number in twice the precision, and for each part the sum of the sizes of the products in it.
#[derive(Clone, Copy)]
struct Exact {
    high: [f64; 2],
    low: [f64; 2],
    sizes: [f64; 2],
}

impl Exact {
    fn of(Number { re, im }: Number) -> Self {
        Self { high: [re, im], low: [0.0; 2], sizes: [re.abs(), im.abs()] }
    }

    fn add(&mut self, Number { re, im }: Number, other: Self) {
        for (part, from, factor) in [(0, 0, re), (0, 1, -im), (1, 1, re), (1, 0, im)] {
            let (old, product) = (self.high[part], factor * other.high[from]);
            self.high[part] += product;
            let taken = self.high[part] - old;
            self.low[part] += (old - (self.high[part] - taken)) + (product - taken);
            self.low[part] += factor.mul_add(other.high[from], -product) + factor * other.low[from];
            self.sizes[part] += factor.abs() * other.sizes[from];
        }
    }
}

struct Case<T: Scalar> {
    a: Operator,
    n: usize,
    alpha: Complex<T>,
    beta: Complex<T>,
    b: Vec<Complex<T>>,
    c: Vec<Complex<T>>,
}

impl<T: Scalar> Case<T> {
    fn new(seed: u64) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (m, k, n) = (random.usize(1..30), random.usize(1..30), [1, 2, 3, 8, 21, 150][random.usize(..6)]);
        let a = match seed % 5 {
            0 => sparse::<f64>(random, (m, k), 0.5),
            1 => sparse::<Number>(random, (7, k), 0.5).then(&sparse::<Number>(random, (m, 7), 0.5)).unwrap(),
            2 => sparse::<Number>(random, (m, k), 1.0),
            _ => sparse::<Number>(random, (m, k), 0.2),
        };
        let [alpha, beta] =
            [(); 2].map(|()| if random.u8(..6) == 0 { Complex::default() } else { numbers(random, 1)[0] });
        let mut b: Vec<Complex<T>> = numbers(random, k * n);
        for row in b.chunks_mut(n) {
            let scale = f64::from(2u8).powi(random.i32(-30..30));
            row.iter_mut().for_each(|value| *value = Element::from_complex(value.to_complex() * scale));
        }
        Self { a, n, alpha, beta, b, c: numbers(random, m * n) }
    }

    fn builder(&self, layout: Layout) -> Builder<'_, Complex<T>> {
        FsSpmdm::builder(&self.a, layout).complex_alpha(self.alpha).complex_beta(self.beta).effort(Effort::Estimate)
    }

    fn result(&self, op: &FsSpmdm<Complex<T>>) -> Vec<Complex<T>> {
        let mut c = self.c.clone();
        op.execute(&self.b, &mut c).unwrap();
        c
    }

    fn exact(&self) -> Vec<Exact> {
        let (n, mut values) = (self.n, self.b.iter().map(|value| Exact::of(value.to_complex())).collect::<Vec<_>>());
        for factor in self.a.each_factor() {
            let mut next = vec![Exact::of(Number::ZERO); factor.shape().0 * n];
            for (row, column, entry) in factor.entries() {
                (0..n).for_each(|j| next[row * n + j].add(entry, values[column * n + j]));
            }
            values = next;
        }
        let mut result = vec![Exact::of(Number::ZERO); self.c.len()];
        for ((sum, product), old) in result.iter_mut().zip(values).zip(&self.c) {
            sum.add(self.alpha.to_complex(), product);
            sum.add(self.beta.to_complex(), Exact::of(old.to_complex()));
        }
        result
    }

    fn check_accuracy(&self) {
        for summation in [Summation::Fast, Summation::Plain] {
            let op = self.builder(Layout::packed(self.n)).summation(summation).create().unwrap();
            assert_eq!(op.shape(), self.a.shape());
            let bound = op.report().error_bound * T::PRECISION.epsilon();
            for (found, exact) in self.result(&op).into_iter().zip(self.exact()) {
                for (part, found) in [found.to_complex().re, found.to_complex().im].into_iter().enumerate() {
                    let error = ((found - exact.high[part]) - exact.low[part]).abs();
                    assert!(error <= bound * exact.sizes[part], "{error:e} with {}", op.report());
                }
            }
        }
    }

    fn check_bits(&self) {
        let ((m, k), n) = (self.a.shape(), self.n);
        let expected = self.result(&self.builder(Layout::packed(n)).target(Target::Portable).create().unwrap());
        let transposed = |values: &[Complex<T>], rows: usize| -> Vec<_> {
            (0..rows * n).map(|at| values[at % rows * n + at / rows]).collect()
        };
        for kernel in [Kernel::Sparse, Kernel::Looped, Kernel::Dense, Kernel::Sliced, Kernel::Portable] {
            let create = |layout| self.builder(layout).only(kernel, None).create().unwrap();
            let (packed, any) = (create(Layout::packed(n)), create(Layout::any(5)));
            assert_eq!((self.result(&packed), self.result(&any)), (expected.clone(), expected.clone()), "{kernel}");

            let mut batch = self.c.repeat(3);
            packed.par_execute_batch(3, &self.b.repeat(3), &mut batch).unwrap();
            assert_eq!(batch, expected.repeat(3), "{kernel}");

            for op in [&any, &create(Layout::column_major(n, k, m))] {
                let (b, mut c) = (transposed(&self.b, k), transposed(&self.c, m));
                let b = MatRef::column_major(&b, k, n, k).unwrap();
                op.execute(b, MatMut::column_major(&mut c, m, n, m).unwrap()).unwrap();
                assert_eq!(c, transposed(&expected, m), "{kernel}");
            }

            let mut c = self.c.clone();
            create(Layout::strided(1, n, n)).execute(&self.b, &mut c).unwrap();
            for (at, value) in c.into_iter().enumerate() {
                assert_eq!(value, if at % n == 0 { expected[at] } else { self.c[at] }, "{kernel}");
            }
        }
    }
}

#[test]
fn each_part_is_within_its_bound() {
    for seed in 0..50 {
        Case::<f64>::new(seed).check_accuracy();
        Case::<f32>::new(seed + 100).check_accuracy();
    }
}

#[test]
fn bits_do_not_depend_on_plan_or_layout() {
    for seed in 0..15 {
        Case::<f64>::new(seed).check_bits();
        Case::<f32>::new(seed + 100).check_bits();
    }
}

#[test]
fn timed_plans_and_threads_give_the_same_bits() {
    let random = &mut fastrand::Rng::with_seed(1);
    for (n, beta) in [(1, Number::ZERO), (4, Number::I), (300, Number::ONE)] {
        let (a, alpha) = (sparse::<Number>(random, (600, 200), 0.2), Number::new(3.0, -0.3));
        let case = Case { a, n, alpha, beta, b: numbers(random, 200 * n), c: numbers(random, 600 * n) };
        let mut c = case.c.clone();
        let op = case.builder(Layout::any(n)).effort(Effort::Measure).create().unwrap();
        op.par_execute(&case.b, &mut c).unwrap();
        assert_eq!(c, case.result(&case.builder(Layout::packed(n)).create().unwrap()));
        // This handle has other kernels for narrow calls.
        assert_eq!(c, case.result(&case.builder(Layout::any(1000)).create().unwrap()));
    }
}

#[test]
fn nothing_outside_b_and_c_is_touched() {
    for seed in 0..20 {
        let case = Case::<f32>::new(seed);
        let op = case.builder(Layout::any(case.n)).create().unwrap();
        for edge in [Edge::Start, Edge::End] {
            let (mut b, mut c) = (Guarded::new(case.b.len(), edge), Guarded::new(case.c.len(), edge));
            b.values().copy_from_slice(&case.b);
            c.values().copy_from_slice(&case.c);
            op.execute(&*b.values(), c.values()).unwrap();
            assert_eq!(c.values(), case.result(&op));
        }
    }
}

fn times(builder: Builder<'_, Number>, b: &[Number], mut c: Vec<Number>) -> Vec<Number> {
    builder.create().unwrap().execute(b, &mut c).unwrap();
    c
}

#[test]
fn zero_parts_are_never_multiplied() {
    let entries = [(0, 0, Number::new(2.0, 0.0)), (1, 0, Number::new(0.0, 3.0)), (2, 1, Number::new(2.0, 3.0))];
    let a = Operator::from_entries((3, 2), entries).unwrap();
    let builder = FsSpmdm::builder(&a, Layout::packed(1));
    assert_eq!(builder.create().unwrap().report().plain_operations.products, 8);

    let (huge, nan) = (f64::INFINITY, Number::new(f64::NAN, f64::NAN));
    let expected = [Number::new(huge, 2.0), Number::new(-3.0, huge), Number::new(2.0, 3.0)];
    assert_eq!(times(builder.clone(), &[Number::new(huge, 1.0), Number::ONE], vec![nan; 3]), expected);
    let turned = builder.clone().complex_alpha(-Number::I);
    assert_eq!(times(turned, &[Number::new(-1.0, huge), Number::I], vec![nan; 3]), expected);
    assert_eq!(times(builder.alpha(0.0).complex_beta(Number::I), &[nan; 2], vec![Number::I; 3]), [-Number::ONE; 3]);
}

#[test]
fn a_huge_alpha_does_not_overflow_b() {
    let (big, small) = (2f64.powi(800), 2f64.powi(-800));
    let a = Operator::from_entries((1, 1), [(0, 0, Number::new(0.0, small))]).unwrap();
    let builder = FsSpmdm::builder(&a, Layout::packed(1)).complex_alpha(Number::new(big, big));
    assert_eq!(times(builder, &[big.into()], vec![Number::ZERO]), [Number::new(-big, big)]);
}

#[test]
fn the_adjoint_of_a_chain_conjugates_every_factor() {
    let a = Operator::from_entries((2, 1), [(0, 0, Number::new(1.0, 2.0)), (1, 0, Number::I)]).unwrap();
    let adjoint = a.kron(&a).unwrap().scaled(Number::I).unwrap().adjoint().unwrap();
    let b = [Number::ONE, Number::ZERO, Number::ZERO, Number::from(10.0)];
    assert_eq!(times(FsSpmdm::builder(&adjoint, Layout::packed(1)), &b, vec![Number::ZERO]), [Number::new(-4.0, 13.0)]);
}

#[test]
fn values_can_be_replaced() {
    let of = |values: [Number; 2]| Operator::from_entries((1, 2), [(0, 0, values[0]), (0, 1, values[1])]).unwrap();
    let (zeros, values) = (of([Number::ZERO; 2]), [Number::new(1.0, 2.0), Number::new(3.0, -5.0)]);
    let builder = FsSpmdm::<Number>::builder(&zeros, Layout::any(2)).complex_alpha(Number::new(0.0, 4.0));
    let mut op = builder.updatable().create().unwrap();
    let result = |op: &FsSpmdm<Number>| {
        let mut c = [Number::ZERO];
        op.execute(&[Number::ONE, Number::I], &mut c).unwrap();
        c[0]
    };
    op.update(&of(values)).unwrap();
    assert_eq!(result(&op), Number::new(-20.0, 24.0));
    op.update_complex_values(&values.map(|value| -value)).unwrap();
    assert_eq!(result(&op), Number::new(20.0, -24.0));
    assert_matches!(op.update_values(&[1.0, 2.0]), Err(Error::Shape { .. }));
    assert_matches!(op.update_values(&[0.0, 0.0, 0.0, f64::NAN]), Err(Error::NonFiniteEntry { column: 1, .. }));

    let real = Operator::from_entries((1, 2), [(0, 0, 1.0), (0, 1, 1.0)]).unwrap();
    op.update(&real).unwrap();
    assert_eq!(result(&op), Number::new(-4.0, 4.0));
    let mut op = FsSpmdm::<Number>::builder(&real, Layout::packed(1)).updatable().create().unwrap();
    assert_matches!(op.update(&zeros), Err(Error::Update(_)));
    assert_matches!(op.update_complex_values(&[Number::I]), Err(Error::Update(_)));
}

#[test]
fn real_handles_and_fused_kernels_refuse_complex_numbers() {
    let real = Operator::identity(2).unwrap();
    let complex = real.scaled(Number::I).unwrap();
    let builder = |a| FsSpmdm::<f64>::builder(a, Layout::packed(1));
    assert_matches!(builder(&complex).create(), Err(Error::Complex { what: "A", .. }));
    assert_matches!(builder(&real).complex_alpha(Number::I).explain(), Err(Error::Complex { what: "alpha", .. }));
    assert_matches!(builder(&real).complex_beta(Number::I).create(), Err(Error::Complex { what: "beta", .. }));

    let huge = real.scaled(Number::new(0.0, 1e300)).unwrap();
    assert_matches!(FsSpmdm::<Complex<f32>>::create(&huge, Layout::packed(1)), Err(Error::NonFiniteEntry { .. }));

    let graph = Graph::new();
    graph.result("y", &complex * graph.argument("x", 2));
    assert_matches!(Fused::<f64>::builder(&graph, 8).create(), Err(Error::InvalidGraph(_)));
}

#[test]
fn wisdom_tells_imaginary_parts_apart() {
    let (wisdom, a) = (Wisdom::new(), sparse::<Number>(&mut fastrand::Rng::with_seed(2), (9, 9), 1.0));
    let conjugate = a.adjoint().unwrap().transposed().unwrap();
    let real = Operator::from_sprs(a.factors().next().unwrap()).unwrap();
    let (one, other) = (Number::ONE, Number::new(1.0, 1.0));
    let products = [(&a, one, one), (&conjugate, one, one), (&real, one, one), (&a, other, one), (&a, one, other)];
    for is_known in [false, true] {
        for (a, alpha, beta) in products {
            let builder = FsSpmdm::<Number>::builder(a, Layout::packed(8)).complex_alpha(alpha).complex_beta(beta);
            let op = builder.wisdom(&wisdom).create().unwrap();
            assert_eq!(op.report().from_wisdom, is_known && op.report().target != Target::Portable);
        }
    }
}

fn dense(text: &str) -> fsspmdm::Result<Vec<(f64, f64)>> {
    let text = format!("%%MatrixMarket matrix {text}");
    let AnyDense::Complex(matrix) = market::read_any_dense_from(text.as_bytes(), "test")?.matrix else {
        panic!("the file is complex")
    };
    let a = market::read_operator_from(text.as_bytes(), "test")?.matrix;
    assert_eq!(a, Operator::from_dense(matrix.view()?)?);
    Ok(matrix.values.iter().map(|value| (value.re, value.im)).collect())
}

#[test]
fn files_of_every_symmetry_are_read() {
    let (zero, five) = ((0.0, 0.0), (5.0, 0.0));
    for (text, expected) in [
        ("coordinate complex general\n2 2 2\n1 2 1 2\n1 2 1 1\n", [zero, (2.0, 3.0), zero, zero]),
        ("coordinate complex symmetric\n2 2 1\n2 1 1 2\n", [zero, (1.0, 2.0), (1.0, 2.0), zero]),
        ("coordinate complex skew-symmetric\n2 2 1\n2 1 1 2\n", [zero, (-1.0, -2.0), (1.0, 2.0), zero]),
        ("coordinate complex hermitian\n2 2 2\n1 1 5 0\n1 2 (1.5,2)\n", [five, (1.5, 2.0), (1.5, -2.0), zero]),
        ("array complex hermitian\n2 2\n5 0\n1;2\n0 0\n", [five, (1.0, -2.0), (1.0, 2.0), zero]),
        ("array complex general\n2 2\n5 0\n0 1\n0 0\n1D1,2\n", [five, zero, (0.0, 1.0), (10.0, 2.0)]),
    ] {
        assert_eq!(dense(text).unwrap(), expected, "{text}");
    }
    let cause = |text| match dense(text) {
        Err(Error::Market { line: 3, cause, .. }) => cause,
        other => panic!("{other:?}"),
    };
    assert_matches!(cause("coordinate complex hermitian\n1 1 1\n1 1 1 2\n"), Cause::HermitianDiagonal);
    assert_matches!(cause("coordinate complex skew-symmetric\n1 1 1\n1 1 0 2\n"), Cause::SkewDiagonal);
    assert_matches!(cause("coordinate complex general\n1 1 1\n1 1 1\n"), Cause::FieldCount { .. });
    assert_matches!(cause("coordinate complex general\n1 1 1\n1 1 1 nan\n"), Cause::NotFinite(_));
}

#[test]
fn written_files_read_back() {
    let (random, mut text) = (&mut fastrand::Rng::with_seed(3), Vec::new());
    let a = sparse::<Number>(random, (5, 7), 0.5).scaled(0.1).unwrap();
    market::write_operator_to(&mut text, "test", &a, "").unwrap();
    assert_eq!(market::read_operator_from(&text[..], "test").unwrap().matrix, a);

    let (values, mut text) = (numbers::<Number>(random, 6), Vec::new());
    market::write_dense_to(&mut text, "test", MatRef::new(&values, 2, 3).unwrap(), "").unwrap();
    let read = market::read_any_dense_from(&text[..], "test").unwrap().matrix;
    assert_eq!(read, AnyDense::Complex(market::Dense { shape: (2, 3), values }));
    let refused = market::read_dense_from(&text[..], "test");
    assert_matches!(refused, Err(Error::Market { line: 1, cause: Cause::UnsupportedValues(_), .. }));
}
