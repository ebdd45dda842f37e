//! Events, names for perf, dumps, and the settings that ask for them.

mod child;

use std::sync::{Arc, Mutex};
use std::{fmt, fs};

use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::{Builder, Effort, Error, FsSpmdm, Kernel, Layout, Operator, Prefetch, Target};
use tracing::field::Field;
use tracing::{Event, Metadata, Subscriber, span};

fn operator(value: f64) -> Operator {
    Operator::from_entries((2, 3), [(0, 0, value), (0, 2, -2.0), (1, 1, 0.25)]).unwrap()
}

fn estimated(a: &Operator, n: usize) -> Builder<'_, f64> {
    FsSpmdm::builder(a, Layout::packed(n)).effort(Effort::Estimate)
}

fn has_generated_code() -> bool {
    Target::detect() != Target::Portable
}

/// Keeps each event as a line of its fields.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<String>>>);

impl Subscriber for Recorder {
    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().target().to_owned();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| line += &format!(" {field}={value:?}"));
        self.0.lock().unwrap().push(line);
    }
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[test]
fn a_subscriber_gets_events_with_thread_and_caller() {
    if child::role().is_none() {
        assert_eq!(child::run(&mut child::command("quiet")), "");
        return assert!(child::run(child::command("printing").env("FSSPMDM_TRACE", "1")).contains("create thread=1"));
    }
    // The library has started, and has left the place of the global subscriber free.
    let (a, recorder) = (operator(1.5), Recorder::default());
    estimated(&a, 8).create().unwrap();
    tracing::subscriber::set_global_default(recorder.clone()).unwrap();
    let (_op, line) = (FsSpmdm::<f32>::create(&a, Layout::packed(8)).unwrap(), line!());

    let (events, whence) = (recorder.0.lock().unwrap(), format!("thread=1 caller={}:{line}:", file!()));
    assert!(events[0].contains("f32") && events[0].contains("m=2 n=8 k=3 event=\"create\""), "{events:?}");
    assert!(events[1..].iter().all(|event| event.contains("event=\"compile\"")));
    assert!(events.iter().all(|event| event.starts_with("fsspmdm ") && event.contains(&whence)), "{events:?}");
    assert_eq!(events.len() > 1, has_generated_code());
}

#[test]
fn every_dispatch_is_traced_and_only_the_first_compiles() {
    if child::role().is_some() {
        return (0..3).for_each(|_| drop(Gemm::<f64>::dispatch(&Descriptor::new(13, 5, 7)).unwrap()));
    }
    let trace = child::run(child::command("traced").env("FSSPMDM_TRACE", "1"));
    let kinds: Vec<_> = trace.lines().map(|line| line.split(' ').nth(1).unwrap()).collect();
    let expected = ["dispatch", "compile", "dispatch", "dispatch"].into_iter();
    assert_eq!(kinds, Vec::from_iter(expected.filter(|&kind| kind != "compile" || has_generated_code())));
    assert!(trace.lines().all(|line| line.contains(&format!("caller={}:", file!()))), "{trace}");
}

#[inline(never)]
fn create_below(frames: usize, n: usize) {
    if frames == 0 {
        estimated(&operator(1.5), n).create().unwrap();
    } else {
        create_below(frames - 1, n);
    }
    std::hint::black_box(frames);
}

#[test]
fn the_trace_is_filtered_by_kind_thread_and_depth() {
    if child::role().is_some() {
        create_below(0, 1);
        create_below(100, 2);
        return std::thread::Builder::new().name("Worker".into()).spawn(|| create_below(0, 3)).unwrap().join().unwrap();
    }
    let trace = |filter: &str| child::run(child::command("traced").env("FSSPMDM_TRACE", filter));
    let widths = |filter: &str| {
        let text = trace(filter);
        let creates = text.lines().filter(|line| line.starts_with("fsspmdm: create"));
        creates.map(|line| &line.split_once(" n=").unwrap().1[..1]).collect::<String>()
    };
    for (filter, expected) in [
        ("1", "123"),
        ("off", ""),
        ("compile", ""),
        ("thread=1", "12"),
        ("thread=2", "3"),
        ("Create, thread = Worker", "3"),
        ("depth=99", "13"),
        ("thread=1,thread=2,depth=100-200", "2"),
    ] {
        assert_eq!(widths(filter), expected, "{filter}");
    }
    assert_eq!(trace("compile").contains("compile thread=2"), has_generated_code());
    assert!(!trace("create").contains("compile"));
}

#[test]
fn a_malformed_setting_fails_every_create() {
    if let Some(name) = child::role() {
        for _ in 0..2 {
            let error = estimated(&operator(1.5), 8).create().unwrap_err();
            assert!(matches!(error, Error::Setting { .. } | Error::Io { .. }) && error.to_string().starts_with(&name));
        }
        return;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let filters = ["2", "thread", "thread=0", "depth=deep", "depth=9-3", "colour=red", "thread=1 depth=3"];
    let others = [
        ("FSSPMDM_PERF", "maybe"),
        ("FSSPMDM_VERBOSE", "loud"),
        ("FSSPMDM_PREFETCH", "far"),
        ("FSSPMDM_TARGET", "z80"),
        ("FSSPMDM_SUMMATION", "kahan"),
        ("FSSPMDM_DUMP", file.path().to_str().unwrap()),
    ];
    for (name, value) in filters.map(|filter| ("FSSPMDM_TRACE", filter)).into_iter().chain(others) {
        child::run(child::command(name).env(name, value));
    }
}

#[test]
fn a_prefetch_strategy_can_be_forced() {
    let Some(strategy) = child::role() else {
        for strategy in ["none", "Ahead", "next-panel"].into_iter().filter(|_| has_generated_code()) {
            child::run(child::command(strategy).env("FSSPMDM_PREFETCH", strategy));
        }
        return;
    };
    let (a, strategy, n) = (operator(1.5), strategy.parse::<Prefetch>().unwrap(), 200);
    for layout in [Layout::packed(n), Layout::any(n), Layout::column_major(n, 3, 2)] {
        let op = FsSpmdm::<f64>::builder(&a, layout).only(Kernel::Sparse, None).create().unwrap();
        assert!(op.report().streaming_plan.iter().chain([&op.report().plan]).all(|plan| plan.prefetch == strategy));
        let mut c = vec![0.0; 2 * n];
        op.execute(&vec![4.0; 3 * n], &mut c).unwrap();
        c.sort_by(f64::total_cmp);
        assert_eq!(c, [vec![-2.0; n], vec![1.0; n]].concat());
    }
    let forced = estimated(&a, n).plan("sparse".parse().unwrap()).create().unwrap();
    assert_eq!(forced.report().plan.prefetch, Prefetch::None);
}

#[test]
fn kernels_are_dumped_under_their_descriptors() {
    let operators = [operator(1.5), operator(1.0)];
    let builders = operators.each_ref().map(|a| estimated(a, 8).plan("sparse nr=2".parse().unwrap()));
    if child::role().is_some() {
        return builders.iter().for_each(|builder| drop(builder.create().unwrap()));
    }
    if !has_generated_code() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    child::run(child::command("dumping").env("FSSPMDM_DUMP", folder.path().join("new")));
    let files: Vec<_> = fs::read_dir(folder.path().join("new")).unwrap().map(|entry| entry.unwrap()).collect();
    let stem = format!("fsspmdm_f64_{}_m2_n8_k3_sparse_mr1_nr2_", Target::detect());
    assert!(files.len() == 2 && files.iter().all(|file| file.file_name().to_str().unwrap().starts_with(&stem)));
    for code in builders.map(|builder| builder.explain().unwrap().code) {
        assert!(files.iter().any(|file| fs::read(file.path()).unwrap().starts_with(&code)));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn perf_gets_one_name_for_each_address() {
    if child::role().is_none() {
        return assert!(
            !has_generated_code() || child::run(child::command("named").env("FSSPMDM_PERF", "1")).is_empty()
        );
    }
    let (a, path) = (operator(1.5), format!("/tmp/perf-{}.map", std::process::id()));
    fs::write(&path, "10 10 another compiler's code\n").unwrap();
    let op = FsSpmdm::<f64>::create(&a, Layout::packed(40)).unwrap();
    (1..9).for_each(|n| drop(estimated(&a, n).create().unwrap()));
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();

    let hex = |word| usize::from_str_radix(word, 16).unwrap();
    let lines = map.lines().map(|line| line.splitn(3, ' ').collect::<Vec<_>>());
    let mut symbols: Vec<_> = lines.map(|words| (hex(words[0]), hex(words[1]), words[2])).collect();
    symbols.retain(|symbol| symbol.1 > 0);
    symbols.sort();
    assert_eq!(symbols[0], (16, 16, "another compiler's code"));
    assert!(symbols.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0), "{map}");
    let kept = format!("fsspmdm f64 {} m=2 n=40 k=3 {}", Target::detect(), op.report().plan);
    assert!(symbols.iter().any(|symbol| symbol.2 == kept), "{map}");
}

#[cfg(target_os = "linux")]
#[test]
fn the_perf_map_is_never_written_through_a_link() {
    let Some(kind) = child::role() else {
        for kind in ["symbolic", "dangling", "hard"].into_iter().filter(|_| has_generated_code()) {
            let complaints = child::run(child::command(kind).env("FSSPMDM_PERF", "1"));
            assert!(complaints.contains("/tmp/perf-") && complaints.lines().count() == 1, "{complaints}");
        }
        return;
    };
    let (folder, map) = (tempfile::tempdir_in("/tmp").unwrap(), format!("/tmp/perf-{}.map", std::process::id()));
    let (notes, absent) = (folder.path().join("notes"), folder.path().join("absent"));
    fs::write(&notes, "precious").unwrap();
    match kind.as_str() {
        "symbolic" => std::os::unix::fs::symlink(&notes, &map).unwrap(),
        "dangling" => std::os::unix::fs::symlink(&absent, &map).unwrap(),
        _ => fs::hard_link(&notes, &map).unwrap(),
    }
    let created = FsSpmdm::<f64>::create(&operator(1.5), Layout::packed(40));
    fs::remove_file(map).unwrap();
    assert!(created.is_ok() && !absent.exists());
    assert_eq!(fs::read_to_string(notes).unwrap(), "precious");
}
