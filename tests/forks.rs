//! Forks while other threads are in the library, and the threads that hosts and their children get.

#![cfg(target_os = "linux")]

mod child;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{fs, thread};

use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::{Effort, FsSpmdm, Layout, Operator, registry};

fn holds_in_child(check: impl FnOnce() -> bool + std::panic::UnwindSafe) -> bool {
    let mut status = -1;
    // SAFETY: the child leaves without unwinding, and the alarm ends one that hangs.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(i32::from(!std::panic::catch_unwind(check).unwrap_or(false)))
            }
            child => libc::waitpid(child, &mut status, 0) == child && status == 0,
        }
    }
}

fn dispatches(round: usize) -> bool {
    Gemm::<f64>::dispatch(&Descriptor::new(1 + round % 23, 1 + round / 23 % 19, 1 + round / 437 % 17)).is_ok()
}

fn registers(round: usize) -> bool {
    let key = (std::process::id(), round);
    registry::register(&key, round).is_ok() && registry::release::<usize>(&key).is_some()
}

fn creates(round: usize) -> bool {
    let a = Operator::from_entries((1, 1), [(0, 0, round as f64)]).unwrap();
    let mut c = [0.0];
    FsSpmdm::<f64>::create(&a, Layout::packed(1)).unwrap().execute(&[2.0], &mut c).unwrap();
    c == [2.0 * round as f64]
}

#[test]
fn a_child_can_do_what_another_thread_was_doing() {
    let Some(role) = child::role() else {
        let folder = tempfile::tempdir().unwrap();
        for role in ["0", "1", "2"] {
            assert_eq!(child::run(child::command(role).env("FSSPMDM_WISDOM", folder.path().join("w"))), "");
        }
        return;
    };
    let work = [dispatches, registers, creates][role.parse::<usize>().unwrap()];
    let (round, is_over) = (AtomicUsize::new(1), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                assert!(work(round.load(Relaxed)));
                round.fetch_add(1, Relaxed);
            }
        });
        let all_hold = (0..100).all(|_| holds_in_child(|| work(round.load(Relaxed))));
        is_over.store(true, Relaxed);
        assert!(all_hold);
    });
}

fn large_product() -> FsSpmdm<f64> {
    let a = Operator::from_entries((16, 16), (0..256).map(|at| (at / 16, at % 16, 1.0))).unwrap();
    let builder = FsSpmdm::builder(&a, Layout::any(100_000)).summation(fsspmdm::Summation::Plain);
    builder.effort(Effort::Estimate).create().unwrap()
}

fn runs_in_parallel(op: &FsSpmdm<f64>) -> bool {
    let (b, mut c) = (vec![1.0; 1_600_000], vec![0.0; 1_600_000]);
    op.par_execute(&b, &mut c).is_ok() && c.iter().all(|&sum| sum == 16.0)
}

#[test]
fn the_child_of_a_process_that_only_created_gets_threads() {
    if child::role().is_none() {
        return drop(child::run(child::command("alone").env("RAYON_NUM_THREADS", "3")));
    }
    let threads = || fs::read_dir("/proc/self/task").unwrap().count();
    let op = std::panic::AssertUnwindSafe(large_product());
    assert!(holds_in_child(move || runs_in_parallel(&op) && threads() > 3));
}

#[test]
fn the_pool_is_sized_for_its_host() {
    if let Some(expected) = child::role() {
        if expected == "7" {
            rayon::ThreadPoolBuilder::new().num_threads(7).build_global().unwrap();
        }
        assert!(runs_in_parallel(&large_product()));
        return assert_eq!(rayon::current_num_threads().to_string(), expected);
    }
    let every_cpu = thread::available_parallelism().unwrap().to_string();
    for (expected, settings) in [
        ("7", "OMP_NUM_THREADS=5"),
        ("3", "RAYON_NUM_THREADS=3 OMP_NUM_THREADS=5"),
        ("5", "OMP_NUM_THREADS=5,2 MPI_LOCALNRANKS=4096"),
        ("1", "OMPI_COMM_WORLD_LOCAL_SIZE=4096"),
        ("1", "SLURM_STEP_TASKS_PER_NODE=4096(x2),1"),
        (&every_cpu, "OMP_NUM_THREADS=many MPI_LOCALNRANKS=0"),
    ] {
        let mut command = child::command(expected);
        command.env_remove("RAYON_NUM_THREADS").env_remove("OMP_NUM_THREADS");
        child::run(command.envs(settings.split(' ').filter_map(|setting| setting.split_once('='))));
    }
}

/// The CPUs that the calling thread may run on.
fn own_cpus() -> String {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    status.split("Cpus_allowed_list:").nth(1).unwrap().split_whitespace().next().unwrap().into()
}

#[test]
fn a_bound_caller_does_not_confine_the_pool() {
    let Some(every_cpu) = child::role() else {
        child::run(&mut child::command(&own_cpus()));
        // Where GCC's runtime is installed, it binds the first thread as it loads, and so every thread here.
        child::run(child::command(&own_cpus()).env("LD_PRELOAD", "libgomp.so.1").env("OMP_PROC_BIND", "true"));
        return;
    };
    let caller = thread::spawn(move || {
        // SAFETY: zeros are an empty set, and the size is its own.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        let one_cpu = own_cpus();
        assert!(runs_in_parallel(&large_product()));
        assert_eq!(own_cpus(), one_cpu);
        assert!(rayon::broadcast(|_| own_cpus()).iter().all(|cpus| *cpus == every_cpu));
    });
    caller.join().unwrap();
}
