//! Each way of calling, on mixed operators, ranked by its gap to the fastest peer.

use std::cell::RefCell;

use fastrand::Rng;
use fsspmdm::{FsSpmdm, Layout, Operator, Target};

use crate::common::{geometric_mean, race};
use crate::matrices::number;
use crate::operators;
use crate::peers::{Problem, Product, Real, Xsmm};

#[derive(Clone, Copy, PartialEq)]
enum Twist {
    None,
    Stride(usize),
    Misaligned,
    Single,
    Beta(f64),
    ColumnMajor,
    AnyLayout,
    Batch(usize),
    Threads,
    Portable,
    Shuffled,
    DropIn,
}

const WORKLOADS: [(&str, usize, Twist); 23] = [
    ("N = 1", 1, Twist::None),
    ("N = 3", 3, Twist::None),
    ("N = 8", 8, Twist::None),
    ("N = 40", 40, Twist::None),
    ("N = 43", 43, Twist::None),
    ("N = 1000", 1000, Twist::None),
    ("N = 40, stride 45", 40, Twist::Stride(45)),
    ("N = 40, stride 512", 40, Twist::Stride(512)),
    ("N = 512", 512, Twist::None),
    ("N = 40, misaligned", 40, Twist::Misaligned),
    ("N = 1000, misaligned", 1000, Twist::Misaligned),
    ("N = 80, f32", 80, Twist::Single),
    ("N = 40, beta = 0.5", 40, Twist::Beta(0.5)),
    ("N = 2, column-major", 2, Twist::ColumnMajor),
    ("N = 8, column-major", 8, Twist::ColumnMajor),
    ("N = 200, column-major", 200, Twist::ColumnMajor),
    ("N = 1, any layout", 1, Twist::AnyLayout),
    ("N = 40, any layout", 40, Twist::AnyLayout),
    ("N = 40, batches of 40 MB", 40, Twist::Batch(40 << 20)),
    ("N = 1000, threads", 1000, Twist::Threads),
    ("N = 40, portable", 40, Twist::Portable),
    ("N = 40, shuffled", 40, Twist::Shuffled),
    ("N = 40, drop-in", 40, Twist::DropIn),
];

/// Others' times over ours, and ours over a copy's.
struct Ratios {
    crates: f64,
    libxsmm: Option<f64>,
    copies: f64,
}

struct Libraries {
    libxsmm: Option<Xsmm>,
    drop_in: Option<Xsmm>,
}

fn ours<T: Real>(a: &Operator, problem: Problem, twist: Twist, count: usize) -> Product<'static, T> {
    let Problem { m, n, k, b_steps, c_steps, beta } = problem;
    let layout = match twist {
        Twist::ColumnMajor => Layout::column_major(n, k, m),
        Twist::AnyLayout => Layout::any(n),
        _ => Layout::strided(n, b_steps.0, c_steps.0),
    };
    let target = if twist == Twist::Portable { Target::Portable } else { Target::detect() };
    let op = FsSpmdm::builder(a, layout).beta(fsspmdm::Scalar::from_f64(beta)).target(target).create().unwrap();
    match twist {
        Twist::Batch(_) => Box::new(move |b, c| op.execute_batch(count, b, c).unwrap()),
        Twist::Threads => Box::new(move |b, c| op.par_execute(b, c).unwrap()),
        _ => Box::new(move |b, c| op.execute(b, c).unwrap()),
    }
}

/// Reads B and writes C once: what the memory system allows.
fn copy<T: Real>(problem: Problem) -> Product<'static, T> {
    Box::new(move |b, c| {
        let Problem { m, n, k, .. } = problem;
        let (b, c, both) = (&b[..k * n], &mut c[..m * n], m.min(k) * n);
        for chunk in b.chunks(both) {
            std::hint::black_box(&mut *c)[..chunk.len()].copy_from_slice(chunk);
        }
        c[both..].fill(T::default());
    })
}

fn measure<T: Real>(rng: &mut Rng, a: &Operator, n: usize, twist: Twist, libraries: &Libraries) -> Option<Ratios> {
    let ((m, k), stride) = (a.shape(), if let Twist::Stride(stride) = twist { stride } else { n });
    let (b_steps, c_steps) = if twist == Twist::ColumnMajor { ((1, k), (1, m)) } else { ((stride, 1), (stride, 1)) };
    let problem = Problem { m, n, k, b_steps, c_steps, beta: if let Twist::Beta(beta) = twist { beta } else { 0.0 } };
    let count = if let Twist::Batch(bytes) = twist { bytes.div_ceil((m + k) * n * size_of::<T>()) } else { 1 };
    let each = |product: Product<'static, T>| -> Product<'static, T> {
        let all = move |b: &[T], c: &mut [T]| {
            b.chunks(k * stride).zip(c.chunks_mut(m * stride)).for_each(|(b, c)| product(b, c))
        };
        Box::new(all)
    };
    let own = match twist {
        Twist::DropIn => libraries.drop_in.as_ref()?.product(a, problem)?,
        _ => ours(a, problem, twist, count),
    };
    let others = [copy(problem), problem.sprs(a), problem.faer(a, false), problem.faer(a, true)].into_iter();
    let others = others.chain(libraries.libxsmm.as_ref().and_then(|library| library.product(a, problem)));
    let products: Vec<_> =
        [own].into_iter().chain(others.map(|product| if count > 1 { each(product) } else { product })).collect();

    let mut memory = [k, m].map(|rows| {
        (0..count * rows * stride + 32).map(|_| fsspmdm::Scalar::from_f64(number(rng))).collect::<Vec<T>>()
    });
    let [b, c] = memory.each_mut().map(|values| {
        let (start, len) =
            (values.as_ptr().align_offset(64) + usize::from(twist == Twist::Misaligned), values.len() - 32);
        &mut values[start..][..len]
    });
    let (mut found, mut expected) = (c.to_vec(), c.to_vec());
    products[0](b, &mut found);
    products[2](b, &mut expected);
    let differs = |(found, expected): (T, T)| (found.into() - expected.into()).abs() > 1e5 * T::PRECISION.epsilon();
    assert!(!found.into_iter().zip(expected).any(differs), "the result differs from sprs's");

    let (b, c) = (&*b, &RefCell::new(c));
    let mut calls: Vec<_> = products.iter().map(|product| move || product(b, &mut c.borrow_mut())).collect();
    let times = race(&mut calls.iter_mut().map(|call| call as &mut dyn FnMut()).collect::<Vec<_>>());
    let crates = times[2..5].iter().copied().fold(f64::MAX, f64::min) / times[0];
    Some(Ratios { crates, libxsmm: times.get(5).map(|time| time / times[0]), copies: times[0] / times[1] })
}

/// The geometric mean, and the lowest with its operator.
fn summary<'a>(ratios: impl Iterator<Item = (&'a str, f64)> + Clone) -> (f64, String) {
    let Some((name, lowest)) = ratios.clone().min_by(|a, b| a.1.total_cmp(&b.1)) else { return (f64::MAX, "-".into()) };
    let mean = geometric_mean(&ratios.map(|ratio| ratio.1).collect::<Vec<_>>());
    (lowest, format!("{mean:5.2}x, {lowest:5.2}x on {name}"))
}

pub fn rank(rng: &mut Rng) {
    let libraries = Libraries { libxsmm: Xsmm::named_by("BENCH_LIBXSMM"), drop_in: Xsmm::named_by("BENCH_DROP_IN") };
    let [plain, shuffled] = [false, true].map(|is_shuffled| operators::mixed(&mut rng.clone(), is_shuffled));
    let (only, is_verbose) =
        (std::env::var("BENCH_ONLY").unwrap_or_default(), std::env::args().any(|argument| argument == "-v"));
    let mut lines = Vec::new();
    for (title, n, twist) in WORKLOADS.into_iter().filter(|workload| workload.0.contains(&only)) {
        let measure = if twist == Twist::Single { measure::<f32> } else { measure::<f64> };
        let operators = (if twist == Twist::Shuffled { &shuffled } else { &plain }).iter();
        let small_enough = operators.filter(|(_, a)| a.stored_entries() * n <= 30_000_000);
        let results: Vec<_> =
            small_enough.filter_map(|(name, a)| Some((&name[..], measure(rng, a, n, twist, &libraries)?))).collect();
        for (name, Ratios { crates, libxsmm, copies }) in results.iter().filter(|_| is_verbose) {
            println!(
                "  {title:26} {name:20} {crates:6.2}x crates {:5.2}x LIBXSMM {copies:5.1}x copy",
                libxsmm.unwrap_or(f64::NAN)
            );
        }
        let crates = summary(results.iter().map(|(name, ratios)| (*name, ratios.crates)));
        let libxsmm = summary(results.iter().filter_map(|(name, ratios)| Some((*name, ratios.libxsmm?))));
        let copies = geometric_mean(&results.iter().map(|result| result.1.copies).collect::<Vec<_>>());
        let line = format!("{title:26} {:38} {:38} {copies:4.1}x", crates.1, libxsmm.1);
        lines.extend((!results.is_empty()).then_some((crates.0.min(libxsmm.0), line)));
    }
    lines.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!("{:26} {:38} {:38} a copy's time", "worst first", "sprs and faer: mean, lowest", "LIBXSMM: mean, lowest");
    lines.iter().for_each(|line| println!("{}", line.1));
}
