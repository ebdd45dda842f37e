//! What create takes from wisdom, and what it must not.

use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Builder, Effort, FsSpmdm, Kernel, Layout, Operator, Scalar, Stores, Summation, Target, market};

const N: usize = 40;

/// Without generated code nothing is timed, and so nothing is recorded.
macro_rules! needs_generated_code {
    () => {
        if Target::detect() == Target::Portable {
            return;
        }
    };
}

fn small() -> Operator {
    Operator::from_entries((2, 3), [(0, 0, 1.5), (0, 2, -2.0), (1, 1, 0.25), (1, 2, 3.0)]).unwrap()
}

/// An operator that the algebra rewrites.
fn symmetric() -> Operator {
    market::read_operator_from(&include_bytes!("../data/tet-p3-faces.mtx")[..], "faces").unwrap().matrix
}

fn builder<T: Scalar>(a: &Operator) -> Builder<'_, T> {
    FsSpmdm::builder(a, Layout::packed(N))
}

fn parse(text: &str) -> Wisdom {
    Wisdom::load_from(text.as_bytes(), "the text").unwrap()
}

fn bits<T: Scalar>(op: &FsSpmdm<T>) -> Vec<u64> {
    let ((m, k), mut random) = (op.report().shape, fastrand::Rng::with_seed(1));
    let mut matrix = |rows| (0..rows * N).map(|_| T::from_f64(random.f64() - 0.5)).collect::<Vec<_>>();
    let (b, mut c) = (matrix(k), matrix(m));
    op.execute(&b, &mut c).unwrap();
    c.into_iter().map(|value| value.into().to_bits()).collect()
}

/// The text with the value of each line of a kind replaced, given its key and old value.
fn edited(text: &str, kind: &str, edit: impl Fn(&str, &str) -> String) -> String {
    let line = |line: &str| match line.strip_prefix(kind).and_then(|entry| entry.split_once(": ")) {
        Some((key, value)) => format!("{kind}{key}: {}\n", edit(key.trim(), value)),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

/// The text with other sums, and a checksum to match.
fn resealed(text: &str, edit: impl Fn(&str) -> String) -> String {
    edited(text, "sums", |key, sealed| {
        let sums = edit(sealed.split_once(' ').unwrap().1);
        let seal = blake2b_simd::Params::new().hash_length(16).hash(format!("{key}:{sums}").as_bytes());
        format!("{} {sums}", seal.to_hex())
    })
}

fn recalls_the_same_handle<T: Scalar>(builder: Builder<'_, T>) {
    let wisdom = Wisdom::new();
    let timed = builder.clone().wisdom(&wisdom).create().unwrap();
    assert!(!timed.report().from_wisdom && timed.report().seconds().is_some());
    let loaded = parse(&wisdom.to_string());
    let recalled = builder.clone().wisdom(&loaded).create().unwrap();
    let (old, new) = (timed.report(), recalled.report());
    assert!(new.from_wisdom && new.seconds().is_none() && new.candidates.len() == 1);
    assert!(new.to_string().contains("Created from wisdom"));
    assert_eq!((new.plan, new.streaming_plan), (old.plan, old.streaming_plan));
    assert_eq!((new.operations, new.structure, new.error_bound), (old.operations, old.structure, old.error_bound));
    assert_eq!(bits(&recalled), bits(&builder.effort(Effort::Estimate).create().unwrap()));
}

#[test]
fn a_second_create_times_nothing_and_gives_the_same_bits() {
    needs_generated_code!();
    let chain = symmetric().then(&symmetric().transposed().unwrap()).unwrap();
    for a in [small(), symmetric(), chain] {
        recalls_the_same_handle(builder::<f64>(&a));
        recalls_the_same_handle(builder::<f32>(&a).alpha(0.3).beta(-2.0));
        recalls_the_same_handle(builder::<f64>(&a).summation(Summation::Plain));
    }
}

#[test]
fn every_option_has_its_own_entry() {
    needs_generated_code!();
    let (a, wisdom) = (small(), Wisdom::new());
    let changed = |entry| Operator::from_entries((2, 3), [(0, 0, 1.5), (0, 2, -2.0), (1, 1, 0.25), entry]).unwrap();
    let (other_value, other_place) = (changed((1, 2, 3f64.next_up())), changed((1, 0, 3.0)));
    let layouts = [Layout::packed(N + 1), Layout::strided(N, N, N + 1), Layout::column_major(N, N, N), Layout::any(N)];
    let mut builders = vec![
        builder(&a),
        builder(&other_value),
        builder(&other_place),
        builder(&a).alpha(2.0),
        builder(&a).beta(1.0),
        builder(&a).summation(Summation::Plain),
        builder(&a).updatable(),
        builder(&a).stores(Stores::NonTemporal),
        builder(&a).only(Kernel::Dense, None),
        builder(&a).only(Kernel::Dense, Some(1)),
    ];
    builders.extend(layouts.map(|layout| FsSpmdm::<f64>::builder(&a, layout)));
    for is_known in [false, true] {
        for builder in &builders {
            assert_eq!(builder.clone().wisdom(&wisdom).create().unwrap().report().from_wisdom, is_known, "{builder:?}");
        }
        assert_eq!(builder::<f32>(&a).wisdom(&wisdom).create().unwrap().report().from_wisdom, is_known);
    }
    assert_eq!(wisdom.len(), builders.len() + 1);
    assert!(builder::<f64>(&other_value).updatable().wisdom(&wisdom).create().unwrap().report().from_wisdom);
    let elsewhere = parse(&wisdom.to_string().replace("cpu=", "cpu=another-"));
    assert!(!builder::<f64>(&a).wisdom(&elsewhere).create().unwrap().report().from_wisdom);
}

#[test]
fn a_plan_serves_its_own_effort_and_less() {
    needs_generated_code!();
    let (a, wisdom) = (small(), Wisdom::new());
    let create = |effort| builder::<f64>(&a).effort(effort).wisdom(&wisdom).create().unwrap().report().clone();
    assert!(!create(Effort::Estimate).from_wisdom && wisdom.is_empty());
    assert!(!create(Effort::Measure).from_wisdom && create(Effort::Estimate).from_wisdom);
    let patient = create(Effort::Patient);
    assert!(!patient.from_wisdom && create(Effort::Patient).from_wisdom);
    assert_eq!(create(Effort::Measure).plan, patient.plan);
    let forced = builder::<f64>(&a).plan("portable".parse().unwrap()).wisdom(&wisdom).create().unwrap();
    assert_eq!((forced.report().plan.kernel, forced.report().from_wisdom), (Kernel::Portable, false));
}

#[test]
fn threads_share_one_wisdom() {
    needs_generated_code!();
    let (a, wisdom) = (&small(), &Wisdom::new());
    std::thread::scope(|scope| {
        for thread in 0..6 {
            scope.spawn(move || {
                for n in [8, 9 + thread] {
                    FsSpmdm::<f64>::builder(a, Layout::packed(n)).wisdom(wisdom).create().unwrap();
                }
            });
        }
    });
    assert_eq!(wisdom.len(), 7);
}

#[test]
fn a_plan_that_does_not_fit_is_replaced() {
    needs_generated_code!();
    let entries = (0..4096).map(|at| (at / 64, at % 64, 1.5 + at as f64));
    let (a, wisdom) = (Operator::from_entries((64, 64), entries).unwrap(), Wisdom::new());
    let builder = builder::<f64>(&a).summation(Summation::Plain);
    let expected = bits(&builder.clone().wisdom(&wisdom).create().unwrap());
    let too_long = "sparse mr=1 nr=16";
    assert!(builder.clone().plan(too_long.parse().unwrap()).create().is_err());
    let stale = parse(&edited(&wisdom.to_string(), "plan", |_, _| too_long.into()));
    for is_known in [false, true] {
        let op = builder.clone().wisdom(&stale).create().unwrap();
        assert_eq!((op.report().from_wisdom, bits(&op)), (is_known, expected.clone()));
    }
}

#[test]
fn no_plan_changes_a_result() {
    needs_generated_code!();
    [Summation::Fast, Summation::Plain].into_iter().for_each(odd_plans_give_the_same_bits);
}

fn odd_plans_give_the_same_bits(summation: Summation) {
    let (a, wisdom) = (symmetric(), Wisdom::new());
    let builder = builder::<f64>(&a).beta(1.0).summation(summation);
    let expected = bits(&builder.clone().wisdom(&wisdom).create().unwrap());
    let huge = ["sparse section", "dense kc", "dense mc", "looped kc", "looped mc", "looped reuse"]
        .map(|f| format!("{f}={}", usize::MAX));
    let odd = ["portable nc=1", "sparse nc=3 section=8 mr=32 nr=7", "dense kc=1 mc=1", "looped nc=65536"];
    for plan in odd.into_iter().chain(huge.iter().map(String::as_str)) {
        let odd = parse(&edited(&wisdom.to_string(), "plan", |_, _| plan.into()));
        assert_eq!(bits(&builder.clone().wisdom(&odd).create().unwrap()), expected, "{plan}");
    }
}

#[test]
fn sums_that_are_wrong_or_from_another_build_are_found_again() {
    needs_generated_code!();
    let (a, wisdom) = (symmetric(), Wisdom::new());
    let expected = bits(&builder::<f64>(&a).wisdom(&wisdom).create().unwrap());
    let text = wisdom.to_string();
    let marked = parse(&resealed(&text, |sums| sums.replacen(" 0;", " 77;", 1)));
    assert_eq!(builder::<f64>(&a).wisdom(&marked).create().unwrap().report().structure.rejected_rows, 77);

    let edits: [fn(&str) -> String; 10] = [
        |_| "build=0 plain".into(),
        |sums| sums.replace("build=", "build=0"),
        |sums| sums.replacen(" -", " ", 1),
        |sums| sums.replacen("*0", "*1", 1),
        |sums| sums.replacen("*0", "*99999", 1),
        |sums| sums.replacen(";t ", ";t 99999 ", 1),
        |sums| sums.replacen(";t ", ";99999 ", 1),
        |sums| sums.replacen(";0 ", ";1 ", 1),
        |sums| sums.replacen(';', ";inf ", 1),
        |sums| sums.rsplit_once(';').unwrap().0.into(),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        let wrong = parse(&resealed(&text, edit));
        assert_ne!(wrong.to_string(), text, "edit {index}");
        let op = builder::<f64>(&a).wisdom(&wrong).create().unwrap();
        assert!(op.report().from_wisdom && bits(&op) == expected, "edit {index}");
        assert_eq!(wrong.to_string(), text, "edit {index}");
    }
}

#[test]
fn version_1_opens_whole_and_its_keys_still_match() {
    let text = include_str!("fixtures/version-1.wisdom").replace('\r', "");
    assert_eq!(parse(&text).to_string(), text);

    needs_generated_code!();
    let (a, own) = (small(), Wisdom::new());
    builder::<f64>(&a).wisdom(&own).create().unwrap();
    let own = own.to_string();
    let machine = &own[own.find("target=").unwrap()..own.find(" effort=").unwrap()];
    let wisdom = parse(&text.replace("target=avx2 cpu=amd-epyc-25-1", machine));
    let double = |layout| FsSpmdm::<f64>::builder(&a, layout).wisdom(&wisdom);
    let column_major = double(Layout::column_major(9, 3, 2)).stores(Stores::NonTemporal).only(Kernel::Dense, Some(2));
    for (builder, plan) in [
        (double(Layout::packed(40)), "sparse nc=40 section=64 mr=2 nr=3"),
        (double(Layout::any(1000)).updatable(), "portable nc=128"),
        (column_major, "dense nc=16 mc=64 kc=2 mr=2 nr=2"),
    ] {
        assert_eq!(builder.create().unwrap().report().plan, plan.parse().unwrap());
    }
    let single = FsSpmdm::<f32>::builder(&a, Layout::strided(80, 96, 128)).alpha(-0.5).beta(1.0);
    let single = single.summation(Summation::Plain).effort(Effort::Patient).wisdom(&wisdom).create().unwrap();
    assert_eq!(single.report().plan, "looped nc=32 mr=2 nr=2".parse().unwrap());
}
