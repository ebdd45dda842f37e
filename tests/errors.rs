//! Bad input gets an error that names the cause, and leaves C untouched.

use fsspmdm::{Error, FsSpmdm, Kernel, Layout, MatMut, MatRef, Operator, Plan, Target};

fn two_by_three() -> Operator {
    Operator::from_dense(MatRef::new(&[1.0, 0.0, 2.0, 0.0, 3.0, 0.0], 2, 3).unwrap()).unwrap()
}

macro_rules! assert_refused {
    ($result:expr, $pattern:pat) => {
        let result = $result;
        assert!(matches!(result, Err($pattern)), "{result:?}");
    };
}

#[test]
fn values_that_are_not_finite() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert_refused!(
            Operator::from_dense(MatRef::new(&[1.0, 2.0, bad, 4.0], 2, 2).unwrap()),
            Error::NonFiniteEntry { row: 1, column: 0, .. }
        );
        let a = two_by_three();
        let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(4));
        assert_refused!(builder.clone().alpha(bad).create(), Error::NonFiniteScalar { name: "alpha", .. });
        assert_refused!(builder.beta(bad).create(), Error::NonFiniteScalar { name: "beta", .. });
    }
    assert_refused!(fsspmdm::Precision::F32.scalar("alpha", 1e-50), Error::VanishingScalar { name: "alpha", .. });
    assert_refused!(Operator::from_entries((1, 1), [(0, 0, f64::MAX), (0, 0, f64::MAX)]), Error::NonFiniteEntry { .. });
    let too_large_for_f32 = Operator::from_entries((1, 2), [(0, 1, 1e39)]).unwrap();
    assert_refused!(
        FsSpmdm::<f32>::create(&too_large_for_f32, Layout::packed(1)),
        Error::NonFiniteEntry { column: 1, .. }
    );
}

#[test]
fn operators_that_make_no_sense() {
    assert_refused!(Operator::from_entries((2, 2), [(2, 0, 1.0)]), Error::EntryOutOfBounds { row: 2, .. });
    assert_refused!(Operator::from_entries((usize::MAX, 1), [(0, 0, 1.0)]), Error::TooLarge { .. });
    assert_refused!(Operator::from_dense(MatRef::<f64>::new(&[], usize::MAX, 0).unwrap()), Error::TooLarge { .. });
    assert_refused!(two_by_three().then(&two_by_three()), Error::Shape { .. });
}

#[test]
fn entries_that_change_between_readings() {
    for later in [(0, 3), (1, 1), (0, 1), (1, 2)] {
        let readings = std::cell::Cell::new(0);
        let entries = [()].into_iter().flat_map(|()| {
            let (row, count) = if readings.replace(1) == 0 { (0, 2) } else { later };
            (0..count).map(move |column| (row, column, 1.0))
        });
        assert_refused!(Operator::from_entries((2, 4), entries), Error::UnsteadyEntries);
    }
}

#[test]
fn layouts_that_make_no_sense() {
    let create = |layout| FsSpmdm::<f64>::create(&two_by_three(), layout);
    assert_refused!(create(Layout::strided(4, 3, 4)), Error::LeadingDimension { what: "B", least: 4, found: 3 });
    assert_refused!(create(Layout::column_major(4, 3, 1)), Error::LeadingDimension { what: "C", least: 2, found: 1 });
    assert_refused!(create(Layout::packed(usize::MAX)), Error::TooLarge { .. });
    assert_refused!(create(Layout::strided(1, usize::MAX / 4, 1)), Error::TooLarge { .. });
}

#[test]
fn empty_products_of_any_size_are_no_error() {
    let empty = |shape| Operator::from_entries::<f64>(shape, []).unwrap();
    for n in [1 << 62, usize::MAX] {
        FsSpmdm::<f64>::create(&empty((0, 0)), Layout::column_major(n, 0, 0)).unwrap().execute(&[], &mut []).unwrap();
    }
    let a = empty((2, 0)).then(&Operator::from_entries((2, 2), [(0, 0, 2.0), (1, 1, 3.0)]).unwrap()).unwrap();
    let mut c = [7.0; 8];
    FsSpmdm::<f64>::create(&a, Layout::column_major(4, 0, 2)).unwrap().execute(&[], &mut c).unwrap();
    assert_eq!(c, [0.0; 8]);
}

#[test]
fn refused_calls_leave_c_untouched() {
    let (b, mut c) = ([1.0; 24], [7.0; 16]);
    let fixed = FsSpmdm::<f64>::create(&two_by_three(), Layout::packed(4)).unwrap();
    assert_refused!(fixed.execute(&b[..11], &mut c), Error::ShortSlice { what: "B", needed: 12, found: 11 });
    assert_refused!(fixed.par_execute(&b, &mut c[..7]), Error::ShortSlice { what: "C", needed: 8, found: 7 });
    assert_refused!(fixed.execute(MatRef::new(&b, 4, 3).unwrap(), &mut c), Error::Shape { what: "B", .. });
    assert_refused!(
        fixed.execute(&b, MatMut::strided(&mut c, 2, 4, 5).unwrap()),
        Error::LayoutMismatch { what: "C", .. }
    );
    assert_refused!(fixed.execute_batch(3, &b, &mut c), Error::ShortSlice { .. });
    assert_refused!(fixed.execute_batch(usize::MAX, &b, &mut c), Error::ShortSlice { .. });

    let open = FsSpmdm::<f64>::create(&two_by_three(), Layout::any(4)).unwrap();
    assert_refused!(open.execute(&b[..23], &mut c), Error::SliceLength { what: "B", .. });
    assert_refused!(open.execute(&b, &mut c[..14]), Error::SliceLength { what: "C", .. });
    assert_refused!(open.execute_batch(1, &b, &mut c), Error::NeedsFixedLayout);
    assert_eq!(c, [7.0; 16]);
}

#[test]
fn plans_that_cannot_run() {
    let a = two_by_three();
    for text in [
        "sparse nc=0",
        "sparse mr=0",
        "sparse nr=99",
        "sparse kc=4",
        "dense mr=30 nr=8",
        "looped section=9",
        "sparse bits=100",
        "portable mr=2",
    ] {
        let plan: Plan = text.parse().unwrap();
        assert_refused!(FsSpmdm::<f64>::builder(&a, Layout::packed(4)).plan(plan).create(), Error::InvalidPlan(_));
    }
    for text in ["", "fast", "sparse nr", "sparse nr=-1", "sparse colour=red", "sparse stores=maybe"] {
        assert_refused!(text.parse::<Plan>(), Error::InvalidPlan(_));
    }
    let without_code = FsSpmdm::<f64>::builder(&a, Layout::packed(4)).target(Target::Portable);
    assert_refused!(without_code.plan(Plan::new(Kernel::Sparse)).create(), Error::InvalidPlan(_));
}

#[test]
fn a_target_that_the_cpu_lacks_can_be_explained_but_not_run() {
    let a = two_by_three();
    for target in Target::ALL.into_iter().filter(|target| !target.is_supported()) {
        let builder = FsSpmdm::<f64>::builder(&a, Layout::packed(4)).target(target);
        assert_refused!(builder.create(), Error::UnsupportedTarget(_));
        assert!(builder.explain().unwrap().instructions.arithmetic >= 2);
    }
}

#[test]
fn updates_that_do_not_fit() {
    let a = two_by_three();
    assert_refused!(FsSpmdm::<f64>::create(&a, Layout::packed(1)).unwrap().update(&a), Error::Update(_));
    let mut op = FsSpmdm::<f64>::builder(&a, Layout::packed(1)).updatable().create().unwrap();
    assert_refused!(
        op.update(&Operator::from_entries((2, 3), [(0, 0, 1.0), (0, 1, 1.0), (1, 1, 1.0)]).unwrap()),
        Error::Update(_)
    );
    assert_refused!(op.update_values(&[1.0, 2.0]), Error::Shape { .. });
    assert_refused!(op.update_values(&[9.0, 9.0, f64::NAN]), Error::NonFiniteEntry { row: 1, column: 1, .. });
    let mut c = [0.0; 2];
    op.execute(&[1.0; 3], &mut c).unwrap();
    assert_eq!(c, [3.0, 3.0]);
}
