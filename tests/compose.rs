//! Composed operators equal the dense matrices that they stand for, and do no needless work.

use std::assert_matches;

use fsspmdm::fused::{Fused, Graph};
use fsspmdm::{Complex, Effort, Error, FsSpmdm, Layout, MatRef, Operations, Operator, Summation, Target};

type Number = Complex<f64>;

/// An operator beside its dense matrix, and the entries of that which some path through the factors reaches.
struct Pair {
    a: Operator,
    dense: Vec<Vec<Number>>,
    reached: Vec<Vec<bool>>,
}

impl Pair {
    fn new(a: Operator, entry: impl Fn(usize, usize) -> (Number, bool)) -> Self {
        let (m, k) = a.shape();
        let (dense, reached) = (0..m).map(|row| (0..k).map(|column| entry(row, column)).unzip()).unzip();
        Self { a, dense, reached }
    }

    fn at(&self, row: usize, column: usize) -> (Number, bool) {
        (self.dense[row][column], self.reached[row][column])
    }
}

const NOTHING: (Number, bool) = (Number::ZERO, false);

/// Whole numbers with no negative parts, which cannot cancel as they are added.
fn leaf(random: &mut fastrand::Rng, (m, k): (usize, usize), is_complex: bool) -> Pair {
    if m == k && random.u8(..4) == 0 {
        let entry = |row, column| if row == column { (Number::ONE, true) } else { NOTHING };
        return Pair::new(Operator::identity(m).unwrap(), entry);
    }
    let is_complex = is_complex && random.bool();
    let mut part = |is_used: bool| if is_used { f64::from(random.u8(..3)) } else { 0.0 };
    let values: Vec<_> = (0..m * k).map(|_| Number::new(part(true), part(is_complex))).collect();
    let real: Vec<_> = values.iter().map(|value| value.re).collect();
    let a = if is_complex {
        Operator::from_dense(MatRef::new(&values, m, k).unwrap())
    } else {
        Operator::from_dense(MatRef::new(&real, m, k).unwrap())
    };
    Pair::new(a.unwrap(), |row, column| (values[row * k + column], values[row * k + column] != Number::ZERO))
}

fn composed(random: &mut fastrand::Rng, (m, k): (usize, usize), depth: usize, is_complex: bool) -> Pair {
    if depth == 0 || random.u8(..8) == 0 {
        return leaf(random, (m, k), is_complex);
    }
    let (kind, top, left, middle) = (random.u8(..8), random.usize(..=m), random.usize(..=k), random.usize(1..5));
    let mut divisor = |size: usize| random.choice((1..=size).filter(|d| size.is_multiple_of(*d)).collect::<Vec<_>>());
    let (p, q) = (divisor(m).unwrap_or(1), divisor(k).unwrap_or(1));
    let mut part = |shape| composed(random, shape, depth - 1, is_complex);
    match kind {
        0 => {
            let (x, y) = (part((m / p, k / q)), part((p, q)));
            Pair::new(x.a.kron(&y.a).unwrap(), |i, j| {
                let (outer, inner) = (x.at(i / p, j / q), y.at(i % p, j % q));
                (outer.0 * inner.0, outer.1 && inner.1)
            })
        }
        1 => {
            let (x, y) = (part((top, k)), part((m - top, k)));
            let entry = |i, j| if i < top { x.at(i, j) } else { y.at(i - top, j) };
            Pair::new(Operator::vstack([&x.a, &y.a]).unwrap(), entry)
        }
        2 => {
            let (x, y) = (part((m, left)), part((m, k - left)));
            let entry = |i, j| if j < left { x.at(i, j) } else { y.at(i, j - left) };
            Pair::new(Operator::hstack([&x.a, &y.a]).unwrap(), entry)
        }
        3 => {
            let (x, y) = (part((top, left)), part((m - top, k - left)));
            Pair::new(Operator::block_diagonal([&x.a, &y.a]).unwrap(), |i, j| match (i < top, j < left) {
                (true, true) => x.at(i, j),
                (false, false) => y.at(i - top, j - left),
                _ => NOTHING,
            })
        }
        4 => {
            let (x, y) = (part((m, k)), part((m, k)));
            let entry = |i, j| (x.at(i, j).0 + y.at(i, j).0, x.at(i, j).1 || y.at(i, j).1);
            Pair::new(Operator::sum([&x.a, &y.a]).unwrap(), entry)
        }
        5 => {
            let x = part((m, k));
            Pair::new(x.a.scaled(3.0).unwrap(), |i, j| (x.at(i, j).0 * 3.0, x.at(i, j).1))
        }
        6 => {
            let x = part((k, m));
            Pair::new(x.a.transposed().unwrap(), |i, j| x.at(j, i))
        }
        _ => {
            let (x, y) = (part((middle, k)), part((m, middle)));
            Pair::new(x.a.then(&y.a).unwrap(), |i, j| {
                let is_reached = (0..middle).any(|l| y.at(i, l).1 && x.at(l, j).1);
                ((0..middle).map(|l| y.at(i, l).0 * x.at(l, j).0).sum(), is_reached)
            })
        }
    }
}

#[test]
fn handles_give_the_dense_matrix_and_keep_its_zeros() {
    for seed in 0..150 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (m, k) = (random.usize(1..13), random.usize(1..13));
        let Pair { a, dense, reached } = composed(random, (m, k), 3, seed % 2 == 0);
        // The identity, and beside it a diagonal of NaN.
        let mut b = vec![Number::ZERO; 2 * k * k];
        for j in 0..k {
            (b[2 * k * j + j], b[2 * k * j + k + j]) = (Number::ONE, Number::new(f64::NAN, f64::NAN));
        }
        for (summation, beta) in [(Summation::Fast, 0.0), (Summation::Plain, 0.0), (Summation::Plain, 2.0)] {
            let builder = FsSpmdm::builder(&a, Layout::packed(2 * k)).effort(Effort::Estimate);
            let mut c = vec![Number::ONE; 2 * m * k];
            builder.summation(summation).beta(beta).create().unwrap().execute(&b, &mut c).unwrap();
            for (i, row) in c.chunks(2 * k).enumerate() {
                assert!(row[..k].iter().map(|value| value - beta).eq(dense[i].iter().copied()), "seed {seed}");
                assert!(row[k..].iter().map(|value| value.re.is_nan()).eq(reached[i].iter().copied()), "seed {seed}");
            }
        }
    }
}

#[test]
fn fused_kernels_take_them() {
    for seed in 0..40 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (m, k) = (random.usize(1..13), random.usize(1..13));
        let Pair { a, dense, .. } = composed(random, (m, k), 3, false);
        let graph = Graph::new();
        graph.result("y", &a * graph.argument("x", k));
        let kernel = Fused::<f64>::builder(&graph, k).effort(Effort::Estimate).create().unwrap();
        let identity: Vec<_> = (0..k * k).map(|at| f64::from(at / k == at % k)).collect();
        let mut y = vec![f64::NAN; m * k];
        kernel.execute(&[&identity], &[], &mut [&mut y]).unwrap();
        assert!(y.into_iter().eq(dense.concat().iter().map(|value| value.re)), "seed {seed}");
    }
}

fn generic(m: usize, k: usize) -> Operator {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> = (0..m * k).map(|_| 0.1 + random.f64() / 2.0).collect();
    Operator::from_dense(MatRef::new(&values, m, k).unwrap()).unwrap()
}

fn operations(a: &Operator, summation: Summation) -> Operations {
    let builder = FsSpmdm::<f64>::builder(a, Layout::packed(1)).summation(summation).effort(Effort::Estimate);
    builder.create().unwrap().report().operations
}

#[test]
fn tensor_products_cost_no_more_than_sum_factorisation() {
    for (m, k) in [(3, 2), (4, 6), (10, 8)] {
        let j = generic(m, k);
        for cube in [j.kron(&j).unwrap().kron(&j).unwrap(), j.kron(&j.kron(&j).unwrap()).unwrap()] {
            for summation in [Summation::Fast, Summation::Plain] {
                assert!(operations(&cube, summation).products <= m * k * (k * k + m * k + m * m));
            }
        }
    }
    // The operand that shrinks goes first, whichever side it is on.
    let (tall, wide) = (generic(9, 2), generic(2, 9));
    assert_eq!([tall.kron(&wide), wide.kron(&tall)].map(|a| a.unwrap().stored_entries()), [72, 72]);
}

#[test]
fn single_factors_stay_single_and_padding_is_free() {
    let (d, i) = (generic(3, 3), Operator::identity(3).unwrap());
    let (along, square) = (i.kron(&d).unwrap().kron(&i).unwrap(), d.kron(&d).unwrap().kron(&d).unwrap());
    let pair = [&along, &along];
    for a in [Operator::sum(pair), Operator::vstack(pair), Operator::hstack(pair), along.scaled(2.0), i.kron(&i)] {
        assert_eq!(a.unwrap().factors().len(), 1);
    }
    let found = operations(&Operator::sum([&along, &square]).unwrap(), Summation::Plain);
    assert_eq!((found.products, found.additions), (4 * 81, 0));

    // A transposed stack has its padding last.
    let stack = Operator::hstack([&along, &square]).unwrap().transposed().unwrap();
    let [composed, by_hand] = [true, false].map(|is_composed| {
        let graph = Graph::new();
        let x = graph.argument("x", 27);
        let parts = [&along, &square].map(|a| &a.transposed().unwrap() * x);
        graph.result("y", if is_composed { &stack * x } else { graph.concatenate(parts) });
        let builder = Fused::<f64>::builder(&graph, 8).summation(Summation::Plain).target(Target::Avx2);
        builder.explain().unwrap().instructions
    });
    assert!(composed.stores <= by_hand.stores, "{composed} against {by_hand}");
}

#[test]
fn mistakes_and_sizes_past_the_limits_are_refused() {
    let (a, b) = (generic(2, 3), generic(3, 2));
    for mismatch in [Operator::sum([&a, &b]), Operator::vstack([&a, &b]), Operator::hstack([&a, &b])] {
        assert_matches!(mismatch, Err(Error::Shape { .. }));
    }
    assert_matches!(Operator::sum([]), Err(Error::NoOperators));
    assert_matches!(a.scaled(f64::NAN), Err(Error::NonFiniteScalar { .. }));
    assert_matches!(a.scaled(f64::MAX).unwrap().scaled(1e3), Err(Error::NonFiniteEntry { .. }));

    let (long, full) = (Operator::identity(1 << 15).unwrap(), generic(200, 200));
    let many = std::iter::repeat_n(&full, 1 << 15);
    for huge in [Operator::identity(usize::MAX), long.kron(&long), long.kron(&full), Operator::sum(many)] {
        assert_matches!(huge, Err(Error::TooLarge { .. }));
    }
}
