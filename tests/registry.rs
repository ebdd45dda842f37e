//! The kernel cache, user entries and statistics. The registry belongs to the process, so the tests take turns.

use std::assert_matches;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Mutex, MutexGuard, PoisonError};
use std::thread;

use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::registry::{self, Kind, SizeClass};
use fsspmdm::{Error, Precision, Target};

const THREADS: usize = 8;

fn fresh_registry() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    registry::shutdown();
    turn
}

/// The requests, compilations and hits that `work` causes.
fn counted(work: impl FnOnce()) -> [u64; 3] {
    let before = registry::statistics().total();
    work();
    let after = registry::statistics().total();
    [after.requests - before.requests, after.compilations - before.compilations, after.hits - before.hits]
}

fn race<R: Send>(work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let (start, work) = (&Barrier::new(THREADS), &work);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|index| scope.spawn(move || (start.wait(), work(index)).1)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn dot(k: usize) -> Gemm<f64> {
    Gemm::dispatch(&Descriptor::new(1, 1, k)).unwrap()
}

fn assert_works(gemm: &Gemm<f64>) {
    let (k, mut c) = (gemm.sizes().2, [f64::NAN]);
    gemm.execute(&vec![2.0; k], &vec![3.0; k], &mut c).unwrap();
    assert_eq!(c, [6.0 * k as f64]);
}

#[test]
fn racing_threads_compile_each_descriptor_once() {
    let _turn = fresh_registry();
    let counts = counted(|| _ = race(|_| (0..3).flat_map(|_| 1..=200).for_each(|k| assert_works(&dot(k)))));
    let requests = 3 * 200 * THREADS as u64;
    assert_eq!((counts, registry::statistics().kernels), ([requests, 200, requests - 200], 200));
}

#[test]
fn kernels_are_shared_by_meaning_and_never_across_types() {
    let _turn = fresh_registry();
    let plain = Descriptor::new(2, 3, 4);
    let counts = counted(|| {
        Gemm::<f64>::dispatch(&plain).unwrap();
        Gemm::<f64>::dispatch(&plain.leading_dimensions(4, 3, 3).accumulation(Precision::F64)).unwrap();
        assert!(Gemm::<f32>::dispatch(&plain).unwrap().to_string().starts_with("gemm f32"));
        Gemm::<f32>::dispatch(&plain.alpha(f64::NAN)).unwrap_err();
    });
    assert_eq!(counts, [3, 2, 1]);
}

#[test]
fn clearing_reaches_every_thread_and_spares_held_kernels() {
    let _turn = fresh_registry();
    let held = dot(5);
    thread::spawn(registry::clear).join().unwrap();
    assert_eq!(registry::statistics().kernels, 0);
    assert_eq!(counted(|| _ = dot(5)), [1, 1, 0]);
    registry::shutdown();
    thread::spawn(move || assert_works(&held.clone())).join().unwrap();
}

#[test]
fn kernels_survive_shutdowns_in_other_threads() {
    let (_turn, is_done) = (fresh_registry(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                registry::shutdown();
                thread::yield_now();
            }
        });
        let racers = scope.spawn(|| race(|_| (0..300).for_each(|round| assert_works(&dot(1 + round % 7))))).join();
        is_done.store(true, Ordering::Relaxed);
        racers.unwrap();
    });
}

#[test]
fn a_thread_may_dispatch_while_it_ends() {
    struct Last;
    impl Drop for Last {
        fn drop(&mut self) {
            assert_works(&dot(3));
        }
    }
    thread_local!(static LAST: Last = const { Last });
    let _turn = fresh_registry();
    assert_eq!(counted(|| _ = thread::spawn(|| (LAST.with(|_| ()), dot(3))).join().unwrap()), [2, 1, 1]);
}

#[test]
fn the_oldest_kernel_makes_room() {
    let _turn = fresh_registry();
    let oldest = dot(9);
    let filler = |index: usize| Gemm::<f64>::dispatch(&Descriptor::new(1, 1, index).target(Target::Portable)).unwrap();
    (10..).take(registry::MAX_KERNELS).for_each(|index| _ = filler(index));
    assert_eq!(registry::statistics().kernels, registry::MAX_KERNELS);
    assert_eq!(counted(|| _ = (filler(10), dot(9))), [2, 1, 1]);
    assert_works(&oldest);
}

#[test]
fn counts_go_by_precision_and_size() {
    let _turn = fresh_registry();
    let classes = [13, 14, 23, 24, 64, 65, usize::MAX].map(|side| SizeClass::of([side; 3]) as usize);
    assert_eq!(classes, [0, 1, 1, 2, 2, 3, 3]);
    let read = || registry::statistics().get(Kind::Gemm, Precision::F32, SizeClass::Large);
    let before = read();
    let gemms = [(); 3].map(|()| Gemm::<f32>::dispatch(&Descriptor::new(30, 30, 30)).unwrap());
    Gemm::<f64>::dispatch(&Descriptor::new(30, 30, 30)).unwrap();
    let after = read();
    assert_eq!((after.requests - before.requests, after.hits - before.hits), (3, 2));
    assert_eq!(after.code_bytes - before.code_bytes, gemms[0].code_bytes() as u64);
}

#[test]
fn entries_go_by_key_and_by_type() {
    let _turn = fresh_registry();
    registry::register(&(13, 5, 7), dot(7)).unwrap();
    registry::register(&(13, 5, 7), 1_u8).unwrap();
    registry::register(&b"key\0"[..], 2_u8).unwrap();
    assert_matches!(registry::register(&b"key\0".to_vec(), 3_u8), Err(Error::Registry(_)));
    assert_eq!(registry::lookup::<u8>(&b"key\0"[..]).as_deref(), Some(&2));
    assert_eq!((registry::lookup::<u8>(&b"key"[..]), registry::lookup::<u16>(&(13, 5, 7))), (None, None));

    registry::clear();
    let held = registry::lookup::<Gemm<f64>>(&(13, 5, 7)).unwrap();
    assert_eq!(registry::release::<u8>(&(13, 5, 7)).as_deref(), Some(&1));
    assert_eq!((registry::release::<u8>(&(13, 5, 7)), registry::statistics().entries), (None, 2));
    registry::shutdown();
    assert_eq!((Arc::strong_count(&held), registry::statistics().entries), (1, 0));
    assert_works(&held);
}

#[test]
fn one_of_many_threads_registers_a_key() {
    let _turn = fresh_registry();
    let seen =
        race(|index| (registry::register("shared", index).is_ok(), *registry::lookup::<usize>("shared").unwrap()));
    let winner = seen[0].1;
    assert_eq!(seen, (0..THREADS).map(|index| (index == winner, winner)).collect::<Vec<_>>());
    assert_eq!(race(|_| registry::release::<usize>("shared")).into_iter().flatten().count(), 1);
}

#[test]
fn a_value_may_use_the_registry_as_it_is_dropped() {
    struct Reentrant;
    impl Drop for Reentrant {
        fn drop(&mut self) {
            registry::release::<u8>("other");
        }
    }
    let _turn = fresh_registry();
    registry::register("other", 0_u8).unwrap();
    (0..2).for_each(|key| _ = registry::register(&key, Reentrant).unwrap());
    assert!(registry::register(&0, Reentrant).is_err());
    registry::release::<Reentrant>(&0);
    assert_eq!(registry::statistics().entries, 1);
    registry::shutdown();
}

#[test]
fn entries_are_bounded() {
    let _turn = fresh_registry();
    (0..registry::MAX_ENTRIES).for_each(|key| _ = registry::register(&key, ()).unwrap());
    assert_matches!(registry::register("one more", ()), Err(Error::Registry(_)));
    registry::release::<()>(&0_usize).unwrap();
    registry::register("one more", ()).unwrap();
}

#[test]
#[ignore = "runs in the child processes of `settings_are_obeyed_or_reported`"]
fn child() {
    for _ in 0..3 {
        println!("{:?}", Gemm::<f64>::dispatch(&Descriptor::new(2, 3, 4)).map_err(|error| error.to_string()));
    }
}

/// Runs an ignored test in a process of its own, and returns its standard output and error.
fn run_child(test: &str, settings: &[(&str, &str)]) -> [String; 2] {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--ignored", "--exact", test, "--nocapture"]).envs(settings.to_vec()).output().unwrap();
    let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && texts[0].contains("1 passed"), "{texts:?}");
    texts
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "runs in the child process of `the_portable_path_runs_where_executable_memory_is_refused`"]
fn hardened_child() {
    let (refuse, unused) = (libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN), 0 as libc::c_ulong);
    // SAFETY: this only forbids the process to make more of its own memory executable. It needs Linux 6.3.
    if unsafe { libc::prctl(libc::PR_SET_MDWE, refuse, unused, unused, unused) } == 0 {
        assert_eq!((dot(33).target(), dot(33).code_bytes()), (Target::Portable, 0));
    }
    assert_works(&dot(33));
}

#[cfg(target_os = "linux")]
#[test]
fn the_portable_path_runs_where_executable_memory_is_refused() {
    run_child("hardened_child", &[]);
}

#[test]
fn settings_are_obeyed_or_reported() {
    let run = |name, value| run_child("child", &[(name, value)]);
    let [_, table] = run("FSSPMDM_VERBOSE", "1");
    let words: Vec<_> = table.split_whitespace().collect();
    assert!(words.join(" ").contains("gemm f64 <= 13^3 3 1 2 "), "{table}");
    assert_eq!(run("FSSPMDM_VERBOSE", "0")[1], "");
    assert!(run("FSSPMDM_TARGET", "portable")[0].contains("gemm f64 portable"));
    assert!(run("FSSPMDM_PREFETCH", "ahead")[0].contains("prefetch=ahead"));
    let [_, trace] = run("FSSPMDM_TRACE", "1");
    assert_eq!(trace.lines().filter(|line| line.contains("dispatch") && line.contains("registry.rs")).count(), 3);
    for name in ["FSSPMDM_VERBOSE", "FSSPMDM_TARGET", "FSSPMDM_PREFETCH"] {
        assert_eq!(run(name, "loud")[0].matches(&format!("Err(\"{name} is")).count(), 3);
    }
}
