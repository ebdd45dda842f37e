//! Handles in the processes that solvers really are: long-lived, threaded, forked, trapping and restricted.
//!
//! Each test that changes its process runs again in a child of its own.

#![cfg(target_os = "linux")]

mod child;
mod common;

use std::assert_matches;

use common::matrices::Matrix;
use fastrand::Rng;
use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::{Builder, Effort, Error, FsSpmdm, Kernel, Layout, Operator, Plan, Target};

const N: usize = 21;

/// Runs `work` in a fresh process, as the only test there.
fn alone(work: impl FnOnce()) {
    if child::role().is_some() { work() } else { drop(child::run(&mut child::command("alone"))) }
}

fn structured() -> Operator {
    let rng = &mut Rng::with_seed(1);
    Matrix::triangular(rng, 3, 4).kronecker(&Matrix::mirrored(rng, 4, 3)).operator()
}

/// Whether a handle from these options agrees with the interpreter.
fn is_right(builder: &Builder<'_, f64>, op: &FsSpmdm<f64>) -> bool {
    let (m, k) = op.report().shape;
    let b = Matrix::random(&mut Rng::with_seed(2), k, N, 1.0).values;
    let (mut found, mut expected) = (vec![0.0; m * N], vec![0.0; m * N]);
    op.execute(&b, &mut found).unwrap();
    builder.interpret(N, &b, &mut expected).unwrap();
    found == expected
}

/// A line of Linux's account of this process.
fn status_bytes(name: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    1024 * status.split(name).nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap()
}

#[test]
fn a_hundred_thousand_cycles_leak_nothing() {
    alone(|| {
        let a = Operator::from_entries((2, 2), [(0, 0, 2.0), (1, 1, 3.0)]).unwrap();
        let cycles = |count: usize| {
            for cycle in 0..count {
                let effort = if cycle % 100 == 0 { Effort::Measure } else { Effort::Estimate };
                FsSpmdm::<f64>::builder(&a, Layout::packed(4)).effort(effort).create().unwrap().destroy();
            }
            ["VmSize:", "VmRSS:"].map(status_bytes)
        };
        let (before, after) = (cycles(1000), cycles(100_000));
        assert!(after[0] < before[0] + (1 << 20) && after[1] < before[1] + (1 << 20), "{before:?} {after:?}");
    });
}

fn mappings() -> usize {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}

fn scaling_by(value: u32) -> FsSpmdm<f64> {
    let a = Operator::from_entries((1, 1), [(0, 0, f64::from(value))]).unwrap();
    FsSpmdm::builder(&a, Layout::packed(1)).effort(Effort::Estimate).create().unwrap()
}

fn scales_by(op: &FsSpmdm<f64>, value: u32) -> bool {
    let mut c = [0.0];
    op.execute(&[2.0], &mut c).unwrap();
    (c[0], op.report().target) == (2.0 * f64::from(value), Target::detect())
}

/// The holes alone are more than the mappings that Linux allows a process by default.
#[test]
fn many_handles_share_few_mappings_and_give_their_memory_back() {
    alone(|| {
        let mappings_before = mappings();
        let mut handles: Vec<_> = (0..140_000).map(|value| (value, scaling_by(value))).collect();
        let resident = status_bytes("VmRSS:");
        // Holes would keep neighbouring mappings from merging.
        handles.retain(|handle| handle.0 % 2 == 0);
        assert!(mappings() < mappings_before + 3000, "{}", mappings());
        assert!(Target::detect() == Target::Portable || status_bytes("VmRSS:") < resident - 70_000 * 4000);

        handles.extend((140_000..150_000).map(|value| (value, scaling_by(value))));
        assert!(mappings() < mappings_before + 3000, "{}", mappings());
        assert!(handles.iter().all(|(value, op)| scales_by(op, *value)));
        assert!(std::thread::spawn(|| scales_by(&scaling_by(3), 3)).join().unwrap());
        let size = status_bytes("VmSize:");
        drop(handles);
        assert!(Target::detect() == Target::Portable || status_bytes("VmSize:") < size - 140_000 * 4000);
    });
}

#[test]
fn a_child_reuses_pages_without_touching_its_parents_code() {
    alone(|| {
        let mut handles: Vec<_> = (1..2000).map(|value| (value, scaling_by(value))).collect();
        assert!(holds_after_fork(|| {
            let before = mappings();
            handles.retain(|handle| handle.0 % 2 == 0);
            let a = structured();
            let options = FsSpmdm::builder(&a, Layout::packed(1)).effort(Effort::Estimate);
            let _others: Vec<FsSpmdm<f64>> = (0..300).map(|_| options.create().unwrap()).collect();
            mappings() < before + 50 && handles.iter().all(|(value, op)| scales_by(op, *value))
        }));
        assert!(handles.iter().all(|(value, op)| scales_by(op, *value)));
    });
}

#[test]
fn kernels_keep_running_while_their_neighbours_come_and_go() {
    std::thread::scope(|scope| {
        for value in 2..6 {
            scope.spawn(move || {
                let kept = scaling_by(value);
                for other in 0..2000 {
                    assert!(scales_by(&scaling_by(other), other) && (0..100).all(|_| scales_by(&kept, value)));
                }
            });
        }
    });
}

/// An overflow ends the process, so it has one of its own.
#[test]
fn create_fits_in_64_kb_of_stack() {
    let work = || {
        let rng = &mut Rng::with_seed(6);
        let hadamard =
            (0..256 * 256).map(|at: usize| (at / 256, at % 256, (-1f64).powi(((at / 256) & at).count_ones() as i32)));
        let ones_and_twos = (0..15 * 15).map(|at| (at / 15, at % 15, if at % 16 == 0 { 2.0 } else { 1.0 }));
        let operators = [
            structured(),
            Operator::from_entries((256, 256), hadamard).unwrap(),
            Operator::from_entries((15, 15), ones_and_twos).unwrap(),
            // Its sums and differences all live at once, so some candidates spill tens of kilobytes.
            Matrix::mirrored(rng, 8, 1600).operator(),
            Matrix::mirrored(rng, 150, 160).operator(),
            Matrix::random(rng, 300, 300, 0.05).operator(),
        ];
        for a in &operators {
            for layout in [Layout::packed(N), Layout::any(N)] {
                let options = FsSpmdm::builder(a, layout);
                assert!(is_right(&options, &options.create().unwrap()));
            }
        }
        for size in [1, 23, 200] {
            let gemm = Gemm::<f64>::dispatch(&Descriptor::new(size, size, size)).unwrap();
            let (ones, mut c) = (vec![1.0; size * size], vec![0.0; size * size]);
            gemm.execute(&ones, &ones, &mut c).unwrap();
            assert_eq!(c, vec![size as f64; size * size]);
        }
    };
    alone(|| std::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap());
}

#[test]
fn many_threads_with_small_stacks() {
    let (a, large) = (structured(), Matrix::mirrored(&mut Rng::with_seed(3), 150, 160).operator());
    let shared_options = FsSpmdm::builder(&a, Layout::packed(N));
    let shared = shared_options.create().unwrap();
    std::thread::scope(|scope| {
        for a in [&a, &large].repeat(4) {
            let work = || {
                let options = FsSpmdm::builder(a, Layout::packed(N));
                assert!(is_right(&options, &options.create().unwrap()) && is_right(&shared_options, &shared));
            };
            std::thread::Builder::new().stack_size(128 << 10).spawn_scoped(scope, work).unwrap();
        }
    });
}

#[test]
fn execute_after_fork() {
    alone(|| {
        let a = structured();
        let options = FsSpmdm::builder(&a, Layout::packed(N));
        let op = options.create().unwrap();
        assert!(holds_after_fork(|| is_right(&options, &op) && is_right(&options, &options.create().unwrap())));
    });
}

fn holds_after_fork(check: impl FnOnce() -> bool) -> bool {
    let mut status = -1;
    // SAFETY: the other threads are idle, and the child leaves without unwinding.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(i32::from(!check()))
            }
            child => libc::waitpid(child, &mut status, 0) == child && status == 0,
        }
    }
}

/// A product large enough for threads, computed with them and without.
fn agrees_in_parallel(value: f64) -> bool {
    let op = FsSpmdm::<f64>::builder(&structured(), Layout::any(80_000)).effort(Effort::Estimate).create().unwrap();
    let (m, k) = op.report().shape;
    let (b, mut alone, mut together) = (vec![value; k * 80_000], vec![1.0; m * 80_000], vec![1.0; m * 80_000]);
    op.execute(&b, &mut alone).unwrap();
    op.par_execute(&b, &mut together).unwrap();
    alone.into_iter().map(f64::to_bits).eq(together.into_iter().map(f64::to_bits))
}

#[test]
fn a_forked_child_does_not_wait_for_its_parents_threads() {
    alone(|| {
        // First with a pool that the program has started by itself.
        rayon::join(|| FsSpmdm::<f64>::create(&structured(), Layout::packed(1)).unwrap().destroy(), || ());
        assert!(holds_after_fork(|| agrees_in_parallel(1.0)));
        assert!(agrees_in_parallel(1.0) && holds_after_fork(|| agrees_in_parallel(1.0)));
    });
}

#[test]
fn where_threads_are_refused_the_caller_does_the_work() {
    if child::role().is_none() {
        // No system has room for stacks this large.
        return drop(child::run(child::command("alone").env("RUST_MIN_STACK", (1u64 << 62).to_string())));
    }
    assert!(agrees_in_parallel(1.0) && agrees_in_parallel(2.0));
}

#[test]
fn rows_of_b_that_a_never_reads_cost_no_memory() {
    alone(|| {
        let a = Operator::from_entries((1, 500_000), [(0, 7, 2.0), (0, 499_999, 3.0)]).unwrap();
        for layout in [Layout::any(1024), Layout::packed(1024)] {
            assert_eq!(FsSpmdm::<f64>::create(&a, layout).unwrap().report().entries, 2);
        }
        assert!(status_bytes("VmHWM:") < 200 << 20);
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_caller_who_traps_exceptions_and_flushes_denormals() {
    use fsspmdm::Complex;

    /// Invalid operations, division by zero and overflow trap; denormals are zero.
    const STRICT: u32 = 0x1F80 & !0x0680 | 0x8040;
    fn swap_mode(new: u32) -> u32 {
        let mut old = 0u32;
        // SAFETY: the pointers are to locals, and the modes are valid.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
        old
    }

    alone(|| {
        let extreme = Matrix::mirrored(&mut Rng::with_seed(4), 8, 8)
            .map(|value| value.signum() * 1e300f64.powf(2.0 * value.abs() - 1.2));
        let tiny = Operator::from_entries((1, 2), [(0, 0, 1e-310), (0, 1, 1.0)]).unwrap();
        for (a, layout) in
            [structured(), extreme.operator(), tiny].iter().flat_map(|a| [(a, Layout::packed(N)), (a, Layout::any(N))])
        {
            let (b, mut c) = (vec![1.0; a.shape().1 * N], vec![1.0; a.shape().0 * N]);
            let options = FsSpmdm::<f64>::builder(a, layout).beta(0.5);
            let usual = swap_mode(STRICT);
            let op = options.create().unwrap();
            op.execute(&b, &mut c).unwrap();
            assert_eq!(swap_mode(usual) & !0x3F, STRICT);
            assert!(is_right(&options, &op));
        }
        // An imaginary part that the caller's mode takes for zero still makes A complex.
        let entries = [(0, 0, Complex::new(1.0, 1e-310)), (0, 1, Complex::new(2.0, 0.0))];
        let (a, mut c) = (Operator::from_entries((1, 2), entries).unwrap(), [Complex::ZERO]);
        let usual = swap_mode(STRICT);
        let op = FsSpmdm::<Complex<f64>>::builder(&a, Layout::packed(1)).target(Target::Portable).create();
        swap_mode(usual);
        op.unwrap().execute(&[Complex::new(1.0, 0.0), Complex::new(3.0, 0.0)], &mut c).unwrap();
        assert_eq!(c, [Complex::new(7.0, 1e-310)]);
        // The first call starts the threads in the usual mode.
        assert!(agrees_in_parallel(1e-310));
        let usual = swap_mode(STRICT);
        let agrees = agrees_in_parallel(1e-310);
        swap_mode(usual);
        assert!(agrees);
    });
}

#[test]
fn without_executable_memory_the_portable_path_runs() {
    alone(|| {
        refuse_executable_memory();
        let a = structured();
        let options = FsSpmdm::builder(&a, Layout::packed(N));
        let op = options.create().unwrap();
        assert!(is_right(&options, &op) && op.report().target == Target::Portable);
        if Target::detect() != Target::Portable {
            assert!(op.report().to_string().contains("executable memory was refused"), "{}", op.report());
            assert_matches!(options.plan(Plan::new(Kernel::Sparse)).create(), Err(Error::ExecutableMemory(_)));
        }
    });
}

/// Makes this thread's `mprotect` fail for executable pages, as SELinux and systemd can.
fn refuse_executable_memory() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k: u32, skip_if_false| libc::sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(libc::seccomp_data, args) as u32 + 16, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the kernel copies the filter, which only narrows what this process may do.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const program), 0);
    }
}

#[test]
fn under_a_memory_cap_create_works_or_says_why_not() {
    fn cap(bytes: u64) {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the limit is a local, and only the soft limit of this process changes.
        let outcome = unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) };
        assert_eq!(outcome, 0);
    }

    alone(|| {
        let rng = &mut Rng::with_seed(5);
        let banded = (0..900_000).map(|at| (at / 3, (at / 3 + at % 3) % 300_000, 0.5));
        let long_row = (0..400_000).rev().map(|column| (0, column, 0.5));
        let operators = [
            structured(),
            Matrix::mirrored(rng, 120, 120).operator(),
            Matrix::mirrored(rng, 500, 500).operator(),
            Operator::from_entries((300_000, 300_000), banded).unwrap(),
        ];
        let mut outcomes = [0; 2];
        for spare in (0..22).map(|step| (1.45f64.powi(step) * 1e5) as u64) {
            for a in operators.iter().map(Some).chain([None]) {
                cap(status_bytes("VmData:") + spare);
                let outcome = match a {
                    Some(a) => FsSpmdm::<f64>::create(a, Layout::packed(N)).map(drop),
                    None => Operator::from_entries((1, 400_000), long_row.clone()).map(drop),
                };
                cap(libc::RLIM_INFINITY);
                assert!(matches!(outcome, Ok(()) | Err(Error::OutOfMemory { .. })), "{outcome:?}");
                outcomes[usize::from(outcome.is_ok())] += 1;
            }
        }
        assert!(outcomes[0] > 0 && outcomes[1] > 0, "{outcomes:?}");
    });
}
