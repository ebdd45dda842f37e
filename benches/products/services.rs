//! Dense operators, threads, value updates, reading, and the cost of creating awkward and very large handles.

use std::time::Instant;

use fastrand::Rng;
use fsspmdm::{FsSpmdm, Layout, MatRef, Operator, Summation, market};

use crate::common::race;
use crate::elements::{Kind, Shape, operator};
use crate::matrices::Matrix;
use crate::operators::{laplacian, scattered};

pub fn dense(rng: &mut Rng) {
    let a = Matrix::random(rng, 1000, 1000, 1.0);
    let (operator, a) = (a.operator(), faer::Mat::from_fn(1000, 1000, |i, j| a.at(i, j)));
    for n in [8, 48, 1000] {
        let (b, op) =
            (Matrix::random(rng, 1000, n, 1.0), FsSpmdm::<f64>::create(&operator, Layout::packed(n)).unwrap());
        let (faer_b, mut faer_c, mut c) =
            (faer::Mat::from_fn(1000, n, |i, j| b.at(i, j)), faer::Mat::zeros(1000, n), vec![0.0; 1000 * n]);
        let times = race(&mut [&mut || op.execute(&b.values, &mut c).unwrap(), &mut || {
            faer::linalg::matmul::matmul(&mut faer_c, faer::Accum::Replace, &a, &faer_b, 1.0, faer::Par::Seq);
        }]);
        let report = op.report();
        println!(
            "1000×1000, N = {n:4}: {:.2}x faer, {:.1} GFLOP/s ({})",
            times[1] / times[0],
            report.gflops(times[0]),
            report.plan
        );
    }
}

pub fn threads(rng: &mut Rng) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let cases = [
        ("tet-p6-gradient", operator(Shape::Tet, 6, Kind::Gradient), 4000),
        ("dense-600", Matrix::random(rng, 600, 600, 1.0).operator(), 600),
        ("scattered-4000", scattered(rng, 4000, 200), 16),
    ];
    for (name, a, n) in cases {
        let (b, op) =
            (Matrix::random(rng, a.shape().1, n, 1.0).values, FsSpmdm::<f64>::create(&a, Layout::packed(n)).unwrap());
        let [mut alone, mut together] = [(); 2].map(|()| vec![0.0; a.shape().0 * n]);
        // Calls come in runs, as a solver's do, so that each core's cache holds its share.
        let mut on_one = || (0..20).for_each(|_| op.execute(&b, &mut alone).unwrap());
        let mut on_two = || (0..20).for_each(|_| op.par_execute(&b, &mut together).unwrap());
        let times = pool.install(|| race(&mut [&mut on_one, &mut on_two]));
        println!("{name}, N = {n}: {:.2}x on two threads", times[0] / times[1]);
    }
}

pub fn update(rng: &mut Rng) {
    let cases = [
        ("tet-p3-faces", operator(Shape::Tet, 3, Kind::Faces)),
        ("scattered-1000", scattered(rng, 1000, 30)),
        ("laplacian-216000", laplacian([60; 3])),
    ];
    for (name, a) in cases {
        let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(16)).updatable();
        let (mut op, values) = (builder.create().unwrap(), Matrix::random(rng, 1, a.stored_entries(), 1.0).values);
        let times = race(&mut [&mut || drop(builder.create().unwrap()), &mut || op.update_values(&values).unwrap()]);
        println!("{name}: an update is {:.0}x cheaper than create ({:.2} ms)", times[0] / times[1], 1e3 * times[0]);
    }
}

/// Matrices that could send the search for structure down endless paths.
pub fn search(rng: &mut Rng) {
    let (first_row, random) = (Matrix::random(rng, 1, 256, 1.0), Matrix::random(rng, 256, 256, 1.0));
    type Entry<'a> = &'a dyn Fn(usize, usize) -> f64;
    let kinds: [(&str, Entry<'_>); 5] = [
        ("identity", &|i, j| f64::from(i == j)),
        ("all ones", &|_, _| 1.0),
        ("circulant", &|i, j| first_row.at(0, (256 + j - i) % 256)),
        ("Hadamard", &|i, j| if (i & j).count_ones() % 2 == 0 { 1.0 } else { -1.0 }),
        ("random", &|i, j| random.at(i, j)),
    ];
    for (name, kind) in kinds {
        let a = Matrix::from_fn(256, 256, kind).shuffled(rng).operator();
        let [fast, plain] = [Summation::Fast, Summation::Plain]
            .map(|summation| FsSpmdm::<f64>::builder(&a, Layout::packed(40)).summation(summation).create().unwrap());
        let [with, without] = [&fast, &plain].map(|op| op.report().create_time.as_millis());
        println!(
            "256×256 {name}: created in {with} ms, or {without} ms with plain summation; {}",
            fast.report().operations
        );
    }
}

pub fn reader(rng: &mut Rng) {
    let (mut coordinate, mut array) = (Vec::new(), Vec::new());
    market::write_operator_to(&mut coordinate, "memory", &scattered(rng, 100_000, 10), "").unwrap();
    let dense = Matrix::random(rng, 1000, 1000, 1.0);
    market::write_dense_to(&mut array, "memory", MatRef::new(&dense.values, 1000, 1000).unwrap(), "").unwrap();
    let times = race(&mut [&mut || drop(market::read_operator_from(&coordinate[..], "memory").unwrap()), &mut || {
        drop(market::read_dense_from(&array[..], "memory").unwrap())
    }]);
    for ((name, text), time) in [("coordinate", &coordinate), ("array", &array)].into_iter().zip(times) {
        println!("a million entries in {name} format: {:.0} MB/s", 1e-6 * text.len() as f64 / time);
    }
}

/// A line of Linux's account of this process, in bytes.
fn memory(name: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes: f64 =
        status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()?;
    Some(1024.0 * kilobytes)
}

pub fn scale(_: &mut Rng) {
    let csr_bytes = |a: &Operator| (12 * a.stored_entries() + 4 * a.shape().0) as f64;
    for grid in [[100, 100, 100], [200, 200, 250]] {
        let a = laplacian(grid);
        // Resets the peak.
        let before = std::fs::write("/proc/self/clear_refs", "5").ok().and(memory("VmRSS:"));
        let start = Instant::now();
        let op = FsSpmdm::<f64>::create(&a, Layout::packed(8)).unwrap();
        print!("Laplacian with {} rows: created in {:.2} s", a.shape().0, start.elapsed().as_secs_f64());
        if let (Some(before), Some(peak), Some(after)) = (before, memory("VmHWM:"), memory("VmRSS:")) {
            print!(
                ", taking {:.1}x its CSR size at the peak and keeping {:.1}x",
                (peak - before) / csr_bytes(&a),
                (after - before) / csr_bytes(&a)
            );
        }
        println!(" ({})", op.report().plan);
    }
}
