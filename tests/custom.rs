//! Users' micro-kernels and packers give the bits of the built-in kernels, and wrong ones are refused.

mod common;

use std::assert_matches;
use std::ops::Range;

use common::matrices::{Matrix, number};
use fastrand::Rng;
use fsspmdm::gemm::{Descriptor, Gemm, Transpose};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Error, FsSpmdm, Kernel, Layout, MatMut, MicroKernel, Order, Precision};

const MR: usize = 3;
const NR: usize = 5;

/// With `FAULT` 1 it rounds twice, with 2 it writes past its tile, and with 3 it forgets an odd last step.
unsafe fn tile<const BY_ROWS: bool, const FAULT: u8>(
    k: usize,
    a: *const f64,
    b: *const f64,
    c: *mut f64,
    leading: usize,
) {
    // SAFETY: the library's side of the contract. The check's tile has a gap after each row.
    unsafe {
        for step in 0..if FAULT == 3 && k > 1 { k & !1 } else { k } {
            for (i, j) in (0..MR).flat_map(|i| (0..NR).map(move |j| (i, j))) {
                let sum = c.add(if BY_ROWS { i * leading + j } else { j * leading + i });
                let (a, b) = (*a.add(step * MR + i), *b.add(step * NR + j));
                *sum = if FAULT == 1 { a * b + *sum } else { a.mul_add(b, *sum) };
            }
        }
        if FAULT == 2 {
            *c.add(NR) = 0.0;
        }
    }
}

/// One of each orientation. None where the built-in kernels round twice.
fn kernels() -> Vec<MicroKernel<f64>> {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("fma") {
        return Vec::new();
    }
    // SAFETY: both keep the contract.
    unsafe {
        let by_rows = MicroKernel::new("by-rows", (MR, NR), Order::RowMajor, tile::<true, 0>).unwrap();
        let by_columns = MicroKernel::new("by-columns", (MR, NR), Order::ColumnMajor, tile::<false, 0>).unwrap();
        vec![by_rows, by_columns.blocks(4, 3)]
    }
}

fn random(rng: &mut Rng, len: usize) -> Vec<f64> {
    (0..len).map(|_| number(rng)).collect()
}

#[test]
fn a_handle_on_a_micro_kernel_has_the_interpreters_bits() {
    let rng = &mut Rng::with_seed(1);
    let matrices = [Matrix::random(rng, 17, 13, 1.0), Matrix::random(rng, 20, 9, 0.2), Matrix::triangular(rng, 6, 5)];
    for a in matrices.map(|matrix| matrix.operator()) {
        for (kernel, (n, beta)) in
            kernels().into_iter().flat_map(|kernel| [(1, 0.0), (5, 1.0), (53, -0.5)].map(|case| (kernel, case)))
        {
            for layout in [Layout::packed(n), Layout::any(8)] {
                let builder = FsSpmdm::<f64>::builder(&a, layout).beta(beta).micro_kernel(kernel.forced());
                let (op, (m, k)) = (builder.create().unwrap(), a.shape());
                let (b, mut c) = (random(rng, k * n), random(rng, m * n));
                let mut expected = c.clone();
                builder.interpret(n, &b, &mut expected).unwrap();
                op.execute(&b, &mut c).unwrap();
                assert_eq!((c, op.report().plan.kernel), (expected, Kernel::Custom), "{}", op.report());
            }
        }
    }
}

#[test]
fn a_micro_kernel_races_and_is_named_in_the_report_and_in_wisdom() {
    let Some(&kernel) = kernels().first() else { return };
    let (a, wisdom) = (Matrix::random(&mut Rng::with_seed(2), 12, 12, 1.0).operator(), Wisdom::new());
    let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(20)).wisdom(&wisdom);
    let op = builder.clone().micro_kernel(kernel).create().unwrap();
    let timed = |kind| {
        op.report()
            .candidates
            .iter()
            .any(|each| each.seconds().is_some() && (each.plan.kernel == Kernel::Custom) == kind)
    };
    assert!(timed(true) && timed(false), "{}", op.report());
    assert!(
        op.report().to_string().contains("micro-kernel by-rows") && wisdom.to_string().contains("micro-kernel=by-rows")
    );

    let reread = Wisdom::load_from(wisdom.to_string().as_bytes(), "the text").unwrap();
    assert!(builder.clone().wisdom(&reread).micro_kernel(kernel).create().unwrap().report().from_wisdom);
    assert!(!builder.wisdom(&reread).create().unwrap().report().from_wisdom);
}

#[test]
fn a_small_product_on_a_micro_kernel_has_the_built_in_bits() {
    let rng = &mut Rng::with_seed(3);
    for kernel in kernels() {
        for case in 0..24 {
            let [m, n, k] =
                [30, if case == 0 { 500 } else { 30 }, 12].map(|most| rng.usize(usize::from(case > 3)..most));
            let order = if rng.bool() { Order::RowMajor } else { Order::ColumnMajor };
            let [first, second] = [(); 2].map(|()| if rng.bool() { Transpose::Yes } else { Transpose::No });
            let descriptor =
                Descriptor::new(m, n, k).order(order).transposes(first, second).alpha(1.5).beta(f64::from(case % 3));
            let custom = Gemm::with_micro_kernel(&descriptor, kernel.forced()).unwrap();
            assert!(custom.to_string().ends_with(custom.micro_kernel().unwrap()));

            let (a, b, old) = (random(rng, 2 * m * k), random(rng, 2 * k * n), random(rng, m * n));
            let others = [Gemm::dispatch(&descriptor).unwrap(), Gemm::with_micro_kernel(&descriptor, kernel).unwrap()];
            let result = |gemm: &Gemm<f64>| {
                let mut c = old.clone();
                gemm.execute(&a, &b, &mut c).unwrap();
                gemm.execute_reduce(2, &a, &b, &mut c).unwrap();
                c
            };
            assert!(others.iter().all(|other| result(other) == result(&custom)), "{custom}");
        }
    }
}

#[test]
fn wrong_micro_kernels_are_refused_with_the_cause() {
    let why = |name, shape, function| {
        // SAFETY: the faults stay inside the check's memory, and no kernel is made.
        unsafe { MicroKernel::<f64>::new(name, shape, Order::RowMajor, function) }.unwrap_err().to_string()
    };
    assert!(why("twice", (MR, NR), tile::<true, 1>).contains("one fused multiply-add"));
    assert!(why("beyond", (MR, NR), tile::<true, 2>).contains("outside its tile"));
    assert!(why("even", (MR, NR), tile::<true, 3>).contains("after 3 steps"));
    assert!(why("two words", (MR, NR), tile::<true, 0>).contains("a name is"));
    assert!(why("flat", (0, NR), tile::<true, 0>).contains("0×5"));

    unsafe fn single(k: usize, a: *const f32, b: *const f32, c: *mut f32, _: usize) {
        // SAFETY: the library's side of the contract.
        (0..k).for_each(|step| unsafe { *c = (*a.add(step)).mul_add(*b.add(step), *c) });
    }
    // SAFETY: it keeps the contract.
    let kernel = unsafe { MicroKernel::new("single", (1, 1), Order::RowMajor, single) }.unwrap().forced();
    let a = Matrix::random(&mut Rng::with_seed(4), 2, 2, 1.0).operator();
    let widened = FsSpmdm::<f32>::builder(&a, Layout::packed(2)).accumulation(Precision::F64).micro_kernel(kernel);
    assert_matches!(widened.create(), Err(Error::MicroKernel { .. }));
    let descriptor = Descriptor::new(2, 2, 2).accumulation(Precision::F64);
    assert_matches!(Gemm::with_micro_kernel(&descriptor, kernel), Err(Error::MicroKernel { .. }));
}

#[test]
fn a_packer_is_not_called_for_a_c_without_rows() {
    let a = Matrix::random(&mut Rng::with_seed(6), 0, 3, 1.0).operator();
    let (op, c) = (FsSpmdm::<f64>::create(&a, Layout::any(8)).unwrap(), MatMut::new(&mut [], 0, 1 << 30).unwrap());
    op.execute_with_packer(|_, _| panic!("no column of B is needed"), c).unwrap();
}

#[test]
fn a_packer_stands_in_for_b() {
    let (rng, (m, k, n)) = (&mut Rng::with_seed(5), (7, 6, 1100));
    let (matrix, b) = (Matrix::random(rng, m, k, 0.6), random(rng, k * n));
    let pack = |columns: Range<usize>, panel: &mut [f64]| {
        for (row, entries) in panel.chunks_mut(columns.len()).enumerate() {
            entries.copy_from_slice(&b[row * n..][columns.clone()]);
        }
    };
    let (a, mut expected) = (matrix.operator(), vec![0.0; m * n]);
    for layout in [Layout::packed(n), Layout::about(64)] {
        let (op, mut c) = (FsSpmdm::<f64>::create(&a, layout).unwrap(), vec![f64::NAN; m * n]);
        op.execute(&b, &mut expected).unwrap();
        op.execute_with_packer(pack, &mut c).unwrap();
        assert_eq!(c, expected);
        assert!(op.execute_with_packer(pack, &mut c[1..]).is_err());
    }
    let mut by_columns = vec![0.0; (m + 1) * n];
    let view = MatMut::column_major(&mut by_columns, m, n, m + 1).unwrap();
    FsSpmdm::<f64>::create(&a, Layout::any(64)).unwrap().execute_with_packer(pack, view).unwrap();
    assert!((0..m * n).all(|at| by_columns[at % n * (m + 1) + at / n] == expected[at]));

    let (gemm, mut c) = (Gemm::<f64>::dispatch(&Descriptor::new(m, n, k)).unwrap(), vec![0.0; m * n]);
    gemm.execute(&matrix.values, &b, &mut expected).unwrap();
    gemm.execute_with_packer(&matrix.values, pack, &mut c).unwrap();
    assert_eq!(c, expected);
    let transposed = Descriptor::new(m, n, k).transposes(Transpose::No, Transpose::Yes);
    let refusal = Gemm::<f64>::dispatch(&transposed).unwrap().execute_with_packer(&matrix.values, pack, &mut c);
    assert_matches!(refusal, Err(Error::LayoutMismatch { .. }));
}
