//! Large sparse operators: every form of slice, and the plans that only size brings out, give the interpreter's bits.

use fastrand::Rng;
use fsspmdm::{Builder, Effort, FsSpmdm, Kernel, Layout, Operator, Plan, Prefetch, Scalar, Stores, Target};

const COLUMNS: usize = 70_000;

/// Stretches of stencils, dense blocks, ragged rows and empty ones. `scale` gives the same pattern other values.
fn mixed(seed: u64, scale: f64) -> Operator {
    let (mut rng, mut entries, mut first_row) = (Rng::with_seed(seed), Vec::new(), 0);
    for stretch in 0..60 {
        let (rows, has_equal_rows) = (rng.usize(1..100), rng.bool());
        let reach = if rng.bool() { 500 } else { COLUMNS - rows };
        let shared: Vec<usize> = (0..rng.usize(1..9)).map(|_| rng.usize(..reach)).collect();
        for row in 0..rows {
            let columns: Vec<usize> = match stretch % 3 {
                0 => shared.iter().map(|column| column + row).collect(),
                1 => shared.clone(),
                _ => (0..rng.usize(..12)).map(|_| rng.usize(..reach)).collect(),
            };
            for column in columns {
                let value = if has_equal_rows { 0.3 } else { rng.f64() + 0.1 };
                entries.push((first_row + row, column, scale * value));
            }
        }
        first_row += rows;
    }
    Operator::from_entries((first_row, COLUMNS), entries).unwrap()
}

fn random<T: Scalar>(len: usize) -> Vec<T> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| T::from_f64(rng.f64() - 0.5)).collect()
}

fn check<T: Scalar>(builder: &Builder<'_, T>, op: &FsSpmdm<T>, n: usize) {
    let ((m, k), plan) = (op.shape(), op.report().plan);
    let (b, mut expected) = (random::<T>(k * n), random::<T>(m * n));
    builder.interpret(n, &b, &mut expected).unwrap();
    // One of these starts is aligned for non-temporal stores, and the other is not.
    let mut memory = vec![T::default(); m * n + 32];
    let aligned = memory.as_ptr().align_offset(64);
    for (start, is_parallel) in [(aligned, false), (aligned, true), (aligned + 1, false)] {
        let c = &mut memory[start..][..m * n];
        c.copy_from_slice(&random::<T>(m * n));
        if is_parallel { op.par_execute(&b, &mut *c) } else { op.execute(&b, &mut *c) }.unwrap();
        assert!(*c == expected, "{plan}, N = {n}");
    }
}

#[test]
fn every_form_of_slice_keeps_the_bits() {
    for (seed, (beta, n)) in (0..).zip([(0.0, 1), (1.0, 1), (-0.5, 1), (0.5, 3)]) {
        let (a, plan) = (mixed(seed, 1.0), "sliced nc=1 mc=1000 mr=3".parse::<Plan>().unwrap());
        let double = FsSpmdm::<f64>::builder(&a, Layout::packed(n)).beta(beta).plan(plan);
        check(&double, &double.create().unwrap(), n);
        let single = FsSpmdm::<f32>::builder(&a, Layout::any(n)).beta(beta as f32).plan(plan);
        check(&single, &single.create().unwrap(), n);
    }
}

#[test]
fn values_that_were_equal_can_be_updated_apart() {
    let (a, plan) = (mixed(5, 1.0), Plan::new(Kernel::Sliced));
    let zeros = mixed(5, 0.0);
    let mut op = FsSpmdm::<f64>::builder(&zeros, Layout::packed(1)).updatable().plan(plan).create().unwrap();
    op.update(&a).unwrap();
    check(&FsSpmdm::builder(&a, Layout::packed(1)).updatable(), &op, 1);
}

#[test]
fn a_vector_gets_the_sliced_kernel_and_a_c_beyond_the_caches_is_streamed() {
    if Target::detect() == Target::Portable {
        return;
    }
    let entries = (0..150_000).flat_map(|row| [(row, row, 2.0), (row, (row * 7919) % 150_000, -1.0)]);
    let a = Operator::from_entries((150_000, 150_000), entries).unwrap();
    let vector = FsSpmdm::<f64>::builder(&a, Layout::packed(1));
    let op = vector.create().unwrap();
    assert_eq!((op.report().plan.kernel, op.report().target), (Kernel::Sliced, Target::detect()));
    check(&vector, &op, 1);

    let plan = "looped nc=8 mc=256 mr=4 nr=1 prefetch=ahead stores=non-temporal".parse().unwrap();
    let block = FsSpmdm::<f64>::builder(&a, Layout::packed(8)).plan(plan);
    check(&block, &block.create().unwrap(), 8);

    let tall = Operator::from_entries((5_000_000, 5_000_000), [(0, 0, 1.0)]).unwrap();
    let estimated = FsSpmdm::<f64>::builder(&tall, Layout::packed(8)).effort(Effort::Estimate).create().unwrap();
    let plan = estimated.report().plan;
    assert_eq!((plan.prefetch, plan.stores), (Prefetch::NextPanel, Stores::NonTemporal));

    let far_entries = (0..400_000).map(|row| (row, 4_999_999 - row, 1.0));
    let unbanded = Operator::from_entries((5_000_000, 5_000_000), far_entries).unwrap();
    let estimated = FsSpmdm::<f64>::builder(&unbanded, Layout::packed(8)).effort(Effort::Estimate).create().unwrap();
    let plan = estimated.report().plan;
    assert_eq!((plan.prefetch, plan.stores), (Prefetch::Ahead, Stores::NonTemporal));
}

#[test]
fn a_stencil_with_odd_rows_among_its_own_is_right_however_it_is_prefetched() {
    if Target::detect() == Target::Portable {
        return;
    }
    let centre = |row: usize| if row.is_multiple_of(7) { 0.5 + row as f64 } else { 2.5 };
    let taps = |row: usize| [(row, row, -1.25), (row, row + 1, centre(row)), (row, row + 9, 0.75)];
    let entries = (0..700).flat_map(|row| taps(row).into_iter().take(1 + row % 5));
    let a = Operator::from_entries((700, 709), entries).unwrap();
    for words in ["prefetch=next-panel", "prefetch=next-panel stores=non-temporal", "prefetch=ahead kc=300"] {
        let plan = format!("looped nc=8 mc=64 mr=4 nr=2 {words}").parse().unwrap();
        let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(8)).plan(plan);
        check(&builder, &builder.create().unwrap(), 8);
    }
}

#[test]
fn a_handle_for_any_layout_is_right_at_widths_that_it_was_not_tuned_for() {
    let entries = (0..60_000).flat_map(|row| [(row, row, 2.5), (row, (row * 7919 + 1) % 60_000, -1.0)]);
    let a = Operator::from_entries((60_000, 60_000), entries).unwrap();
    for typical_n in [1, 40] {
        let builder = FsSpmdm::<f64>::builder(&a, Layout::any(typical_n)).effort(Effort::Estimate).updatable();
        let mut op = builder.create().unwrap();
        op.update_values(&vec![0.0; a.stored_entries()]).unwrap();
        op.update(&a).unwrap();
        for n in [1, 3, 9] {
            check(&builder, &op, n);
        }
    }
}

#[test]
fn a_pruned_layer_runs_as_straight_code_and_in_an_order_that_reuses_b() {
    if Target::detect() == Target::Portable {
        return;
    }
    let mut rng = Rng::with_seed(3);
    let entries: Vec<_> = (0..70_000).map(|_| (rng.usize(..700), rng.usize(..900), rng.f64() - 0.5)).collect();
    let a = Operator::from_entries((700, 900), entries).unwrap();
    for plan in ["sparse nc=32 pack=b section=1500 mr=12 nr=1", "looped nc=32 mc=256 reuse=150 mr=1 nr=2"] {
        let builder = FsSpmdm::<f32>::builder(&a, Layout::packed(35)).plan(plan.parse().unwrap());
        check(&builder, &builder.create().unwrap(), 35);
    }
}
