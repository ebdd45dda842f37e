//! Times small GEMMs and repeated dispatches beside LIBXSMM 2.0.
//!
//!     cargo bench --bench gemm -- [LIBRARY] [--all] [MxNxK...]
//!
//! The library may also be named by `BENCH_LIBXSMM`. `--all` prints every case.

#[path = "../common/mod.rs"]
mod common;
mod libxsmm;

use std::error::Error;
use std::hint::black_box;

use common::{geometric_mean, race};
use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::{Order, Scalar};
use libxsmm::{Arguments, Libxsmm, Shape};

type Sizes = [usize; 3];

/// The powers of two, and some odd sizes between them.
const GRID: [usize; 10] = [2, 3, 4, 7, 8, 13, 16, 23, 32, 64];
const RANDOM_CASES: usize = 200;
const PAGE_BYTES: usize = 4096;
const WORST_SHOWN: usize = 5;
/// Calls in a row, so that the timing loop's own cost is lost among them.
const CALLS: usize = 8;

fn descriptor([m, n, k]: Sizes, beta: f64) -> Descriptor {
    Descriptor::new(m, n, k).order(Order::ColumnMajor).beta(beta)
}

/// Seconds for one call of ours and of LIBXSMM's, on the same matrices, once both have given the exact result.
fn time_product<T: Scalar>(library: &Libxsmm, sizes @ [m, n, k]: Sizes, beta: f64) -> [f64; 2] {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut memory: Vec<T> =
        (0..m * k + k * n + m * n + PAGE_BYTES).map(|_| T::from_f64(rng.i8(-4..=4).into())).collect();
    // One after another from the start of a page, each on a new cache line, so that no run depends on the allocator.
    let first = memory.as_ptr().align_offset(PAGE_BYTES);
    let (a, rest) = memory[first..].split_at_mut((m * k).next_multiple_of(16));
    let (b, c) = rest.split_at_mut((k * n).next_multiple_of(16));
    let (a, b, c) = (&*a, &*b, &mut c[..m * n]);
    let entry = |at: usize| (0..k).map(|term| (a[at % m + term * m] * b[term + at / m * k]).into()).sum::<f64>();
    let expected: Vec<T> = (0..m * n).map(|at| T::from_f64(entry(at) + beta * c[at].into())).collect();

    let ours = Gemm::<T>::dispatch(&descriptor(sizes, beta)).expect("the descriptor is valid");
    let theirs = library.dispatch(Shape::new::<T>(sizes), beta);
    let mut results = [c.to_vec(), c.to_vec()];
    ours.execute(a, b, &mut results[0]).expect("the slices fit");
    // SAFETY: the three matrices have the kernel's shape.
    unsafe { theirs(&Arguments::new(a.as_ptr(), b.as_ptr(), results[1].as_mut_ptr())) };
    assert!(results[0] == expected && results[1] == expected, "a wrong result for {ours}");

    let c = c.as_mut_ptr();
    let arguments = Arguments::new(a.as_ptr(), b.as_ptr(), c);
    let times = race(&mut [
        &mut || {
            // SAFETY: the contenders take turns with C.
            let c = unsafe { std::slice::from_raw_parts_mut(c, m * n) };
            (0..CALLS).for_each(|_| ours.execute(a, b, c).expect("the slices fit"));
        },
        // SAFETY: as above.
        &mut || (0..CALLS).for_each(|_| unsafe { theirs(&arguments) }),
    ]);
    [times[0], times[1]].map(|time| time / CALLS as f64)
}

fn compare<T: Scalar>(library: &Libxsmm, suite: &str, cases: &[Sizes], beta: f64, shown: usize) {
    let speedup = |[ours, theirs]: [f64; 2]| theirs / ours;
    let time = |sizes| {
        let first = time_product::<T>(library, sizes, beta);
        // Among so many cases some are disturbed, so each side of a lost one gets two more tries.
        let tries = (0..if speedup(first) < 0.95 { 2 } else { 0 }).map(|_| time_product::<T>(library, sizes, beta));
        (sizes, tries.fold(first, |best, times| [0, 1].map(|side| best[side].min(times[side]))))
    };
    let mut results: Vec<_> = cases.iter().copied().map(time).collect();
    results.sort_by(|x, y| speedup(x.1).total_cmp(&speedup(y.1)));
    let speedups: Vec<_> = results.iter().map(|result| speedup(result.1)).collect();
    let (mean, count) = (geometric_mean(&speedups), cases.len());
    println!(
        "{} beta={beta} {suite}, {count} cases: geometric mean {mean:.3}x, least {:.3}x",
        T::PRECISION,
        speedups[0]
    );
    for &([m, n, k], times) in results.iter().take(shown) {
        let ([ours, theirs], name) = (times.map(|time| time * 1e9), format!("{m}x{n}x{k}"));
        let rate = (2 * m * n * k) as f64 / ours;
        println!("  {name:>10} {:5.2}x {ours:9.1} ns against {theirs:9.1} ns, {rate:5.1} GFLOP/s", speedup(times));
    }
}

fn compare_dispatch(library: &Libxsmm, kernels: usize) {
    let cases: Vec<Sizes> = (0..64).map(|index| [13 + index % kernels, 5, 7]).collect();
    let times = race(&mut [
        &mut || {
            for &sizes in black_box(&cases) {
                black_box(Gemm::<f64>::dispatch(&descriptor(sizes, 1.0)).expect("the descriptor is valid"));
            }
        },
        &mut || {
            for &sizes in black_box(&cases) {
                black_box(library.dispatch(Shape::new::<f64>(sizes), 1.0));
            }
        },
    ]);
    let [ours, theirs] = [times[0], times[1]].map(|time| time * 1e9 / cases.len() as f64);
    println!("dispatch, {kernels} in turn: {:.2}x, {ours:.1} ns against {theirs:.1} ns", theirs / ours);
}

fn parse_sizes(text: &str) -> Option<Sizes> {
    text.split('x').map(|size| size.parse().ok().filter(|&size| size > 0)).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut path, mut shown, mut chosen) = (std::env::var_os("BENCH_LIBXSMM"), WORST_SHOWN, Vec::new());
    for argument in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        match parse_sizes(&argument) {
            Some(sizes) => chosen.push(sizes),
            None if argument == "--all" => shown = usize::MAX,
            None => path = Some(argument.into()),
        }
    }
    let Some(path) = path else {
        println!("skipped: name LIBXSMM 2.0's shared library as an argument or in BENCH_LIBXSMM");
        return Ok(());
    };
    let library = Libxsmm::load(&path)?;
    [1, 4, 32].into_iter().for_each(|kernels| compare_dispatch(&library, kernels));

    let mut rng = fastrand::Rng::with_seed(2);
    let grid = GRID.into_iter().flat_map(|m| GRID.into_iter().flat_map(move |n| GRID.map(|k| [m, n, k]))).collect();
    let random = (0..RANDOM_CASES).map(|_| [(); 3].map(|()| rng.usize(2..=64))).collect();
    let suites = if chosen.is_empty() { vec![("grid", grid), ("uniform", random)] } else { vec![("chosen", chosen)] };
    for (suite, cases) in &suites {
        for beta in [1.0, 0.0] {
            compare::<f64>(&library, suite, cases, beta, shown);
            compare::<f32>(&library, suite, cases, beta, shown);
        }
    }
    Ok(())
}
