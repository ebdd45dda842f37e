//! Other crates' matrices as A, B and C. All values are small integers, so every product is exact.

use std::assert_matches;

use fsspmdm::{Effort, Error, FsSpmdm, Layout, MatMut, MatRef, Operator};
use ndarray::{ArcArray2, Array1, Array2, ArrayRef2, ArrayView2, ShapeBuilder, array, s};

const M: usize = 4;
const K: usize = 3;
const N: usize = 11;

fn a_entry(row: usize, column: usize) -> f64 {
    [[2.0, 0.0, -1.0], [0.0, 0.0, 0.0], [0.0, 3.0, 0.0], [5.0, 7.0, 4.0]][row][column]
}

fn b_entry(row: usize, column: usize) -> f64 {
    (17 * row + column * column) as f64
}

fn c_entry(row: usize, column: usize) -> f64 {
    (0..K).map(|inner| a_entry(row, inner) * b_entry(inner, column)).sum()
}

fn a_entries() -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    (0..M * K).map(|at| (at / K, at % K, a_entry(at / K, at % K))).filter(|entry| entry.2 != 0.0)
}

fn operator() -> Operator {
    Operator::from_entries((M, K), a_entries()).unwrap()
}

fn handle(layout: Layout) -> FsSpmdm<f64> {
    FsSpmdm::builder(&operator(), layout).effort(Effort::Estimate).create().unwrap()
}

fn filled(shape: impl ShapeBuilder<Dim = ndarray::Ix2>, entry: fn(usize, usize) -> f64) -> Array2<f64> {
    Array2::from_shape_fn(shape, |(row, column)| entry(row, column))
}

#[track_caller]
fn refused_strides(outcome: fsspmdm::Result<()>) -> (&'static str, (isize, isize)) {
    match outcome {
        Err(Error::Strides { what, found }) => (what, found),
        other => panic!("expected refused strides, found {other:?}"),
    }
}

#[test]
fn sprs_matrices_in_both_orders_are_operators() {
    let mut triplets = sprs::TriMat::new((M, K));
    a_entries().for_each(|(row, column, value)| triplets.add_triplet(row, column, value));
    let (csr, csc) = (triplets.to_csr::<usize>(), triplets.to_csc::<u32>());
    assert_eq!(Operator::try_from(&csr).unwrap(), operator());
    assert_eq!(Operator::try_from(&csc).unwrap(), operator());
    let last_rows = filled((2, K), |row, column| a_entry(row + 2, column));
    assert_eq!(Operator::try_from(&csr.slice_outer(2..)).unwrap(), Operator::try_from(&last_rows).unwrap());
}

#[test]
fn ndarray_matrices_with_any_strides_are_operators() {
    assert_eq!(Operator::try_from(&filled((M, K).f(), a_entry).mapv(|value| value as f32)).unwrap(), operator());
    let spread = filled((M, 2 * K), |row, column| a_entry(M - 1 - row, column / 2));
    assert_eq!(Operator::try_from(spread.slice(s![..;-1, ..;2])).unwrap(), operator());
    let outcome = Operator::try_from(&array![[1.0, f64::NAN]]);
    assert_matches!(outcome, Err(Error::NonFiniteEntry { row: 0, column: 1, .. }));
}

#[test]
fn ndarray_matrices_work_in_every_pair_of_orders() {
    let op = handle(Layout::any(N));
    for (b_is_fortran, c_is_fortran) in [(false, false), (false, true), (true, false), (true, true)] {
        let (b, mut c) = (filled((K, N).set_f(b_is_fortran), b_entry), Array2::ones((M, N).set_f(c_is_fortran)));
        op.execute(&b, &mut c).unwrap();
        assert_eq!(c, filled((M, N), c_entry));
        c.fill(1.0);
        op.par_execute(b.view(), c.view_mut()).unwrap();
        assert_eq!(c, filled((M, N), c_entry));
    }
}

#[test]
fn a_fixed_layout_takes_only_arrays_stored_that_way() {
    let (op, mut c) = (handle(Layout::packed(N)), Array2::zeros((M, N)));
    let apply = |b: &ArrayRef2<f64>, c: &mut ArrayRef2<f64>| op.execute(b, c);
    apply(&filled((K, N), b_entry), &mut c).unwrap();
    assert_eq!(c, filled((M, N), c_entry));
    assert_matches!(apply(&filled((K, N).f(), b_entry), &mut c), Err(Error::LayoutMismatch { what: "B", .. }));
    assert_matches!(apply(&filled((N, K), b_entry), &mut c), Err(Error::Shape { what: "B", .. }));
}

#[test]
fn interleaved_parts_of_one_array_are_b_and_c() {
    let mut whole = filled((M, 2 * N + 1), b_entry);
    let mut expected = whole.clone();
    expected.slice_mut(s![.., N..2 * N]).assign(&filled((M, N), c_entry));
    let (b, c) = whole.multi_slice_mut((s![..K, ..N], s![.., N..2 * N]));
    handle(Layout::any(N)).execute(&b, c).unwrap();
    assert_eq!(whole, expected);
}

#[test]
fn a_shared_array_is_unshared_before_it_is_written() {
    let original = ArcArray2::<f64>::zeros((M, 4 * N));
    let mut c = original.clone().slice_move(s![.., ..N]);
    handle(Layout::any(N)).execute(&filled((K, N), b_entry), &mut c).unwrap();
    assert_eq!(c, filled((M, N), c_entry));
    assert_eq!(original, Array2::<f64>::zeros((M, 4 * N)));
}

#[test]
fn vectors_are_single_columns() {
    let (b, mut c) = (filled((K, N), b_entry), Array1::zeros(M));
    handle(Layout::any(1)).execute(b.column(5), &mut c).unwrap();
    assert_eq!(c, filled((M, N), c_entry).column(5));
}

#[test]
fn reversed_broadcast_overlapping_and_scattered_views_are_refused() {
    let (op, wide, mut c) = (handle(Layout::any(N)), filled((K, 2 * N), b_entry), Array2::ones((M, N)));
    let row = wide.slice(s![0, ..N]);
    let windows = ArrayView2::from_shape((K, N).strides((1, 1)), wide.as_slice().unwrap()).unwrap();
    let views = [wide.slice(s![..;-1, ..N]), wide.slice(s![.., ..N;-1]), wide.slice(s![.., ..;2]), windows];
    for b in views.into_iter().chain(row.broadcast((K, N))) {
        assert_eq!(refused_strides(op.execute(b, &mut c)), ("B", (b.strides()[0], b.strides()[1])));
    }
    let outcome = op.execute(wide.slice(s![.., ..N]), c.slice_mut(s![..;-1, ..]));
    assert_eq!(refused_strides(outcome), ("C", (-(N as isize), 1)));
    assert_eq!(c, Array2::<f64>::ones((M, N)));
}

#[test]
fn strides_are_accepted_exactly_when_the_entries_lie_in_rising_lines() {
    let values: Vec<f64> = (0..64).map(f64::from).collect();
    for (rows, columns) in (0..16).map(|at| (at / 4, at % 4)) {
        for (down, across) in (0..81).map(|at| (at / 9 - 4, at % 9 - 4)) {
            // SAFETY: every entry is within 16 elements of the middle.
            let view = unsafe { MatRef::from_raw_strides(values.as_ptr().add(32), (rows, columns), (down, across)) };
            let in_lines = |lines, length, between, within| {
                (length == 1 || within == 1) && (lines == 1 || between >= length as isize)
            };
            let is_valid =
                rows * columns == 0 || in_lines(rows, columns, down, across) || in_lines(columns, rows, across, down);
            assert_eq!(view.is_ok(), is_valid, "{rows}×{columns} with strides ({down}, {across})");
            let Ok(view) = view else { continue };
            for (row, column) in (0..rows * columns).map(|at| (at / columns, at % columns)) {
                assert_eq!(view.get(row, column), Some((32 + row as isize * down + column as isize * across) as f64));
            }
        }
    }
}

#[test]
fn arrays_convert_to_views() {
    let mut b = filled((K, N).f(), b_entry);
    assert_eq!(MatRef::try_from(&b).unwrap().get(2, 5), Some(b_entry(2, 5)));
    assert_eq!(MatMut::try_from(&mut b).unwrap().shape(), (K, N));
}

#[cfg(feature = "nalgebra")]
#[test]
fn nalgebra_matrices_are_a_b_and_c() {
    use nalgebra::{DMatrix, DVector, SMatrix};

    assert_eq!(Operator::try_from(&SMatrix::<f64, M, K>::from_fn(a_entry)).unwrap(), operator());
    let (op, b, expected) = (handle(Layout::any(N)), DMatrix::from_fn(K, N, b_entry), DMatrix::from_fn(M, N, c_entry));
    let mut c = SMatrix::<f64, M, N>::zeros();
    op.execute(&b, &mut c).unwrap();
    assert_eq!(c, expected);

    let mut tall = DMatrix::zeros(2 * M, N);
    op.execute(b.columns(0, N), tall.rows_mut(1, M)).unwrap();
    assert_eq!((tall.rows(1, M), tall.sum()), (expected.rows(0, M), expected.sum()));
    assert_eq!(refused_strides(op.execute(&b, tall.rows_with_step_mut(0, M, 1))), ("C", (2, 2 * M as isize)));

    let mut column = DVector::zeros(M);
    op.execute(b.column(3), &mut column).unwrap();
    assert_eq!(column, expected.column(3));
}

#[cfg(feature = "faer")]
#[test]
fn faer_matrices_are_a_b_and_c() {
    use faer::sparse::{SparseColMat, SparseRowMat, Triplet};
    use faer::{Col, Mat};

    let triplets: Vec<_> = a_entries().map(|(row, column, value)| Triplet::new(row, column, value)).collect();
    let csc = SparseColMat::try_new_from_triplets(M, K, &triplets).unwrap();
    let csr = SparseRowMat::try_new_from_triplets(M, K, &triplets).unwrap();
    let dense = Mat::from_fn(M, K, a_entry);
    for a in
        [(&csc).try_into(), csc.as_ref().try_into(), (&csr).try_into(), csr.as_ref().try_into(), (&dense).try_into()]
    {
        assert_eq!(operator(), a.unwrap());
    }

    let (op, b, expected) = (handle(Layout::any(N)), Mat::from_fn(K, N, b_entry), Mat::from_fn(M, N, c_entry));
    let (mut c, mut flipped, mut column) = (Mat::zeros(M, N), Mat::zeros(N, M), Col::zeros(M));
    op.execute(&b, &mut c).unwrap();
    op.execute(b.as_ref(), flipped.as_mut().transpose_mut()).unwrap();
    op.execute(b.col(3), &mut column).unwrap();
    assert!(c == expected && flipped.transpose() == expected && column == expected.col(3));
    assert_eq!(refused_strides(op.execute(b.reverse_rows(), c.as_mut())), ("B", (-1, b.col_stride())));
}
