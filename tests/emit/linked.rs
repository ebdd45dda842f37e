//! Emitted kernels that are compiled, loaded and registered. Each test does that in a process of its own.

use std::ffi::c_void;
use std::fs;
use std::process::Command;

use fastrand::Rng;
use fsspmdm::emit::{Language, Options};
use fsspmdm::fused::{Fused, Graph};
use fsspmdm::gemm::{Descriptor, Gemm, Transpose};
use fsspmdm::registry::{self, LinkedEntry};
use fsspmdm::{
    Builder, Error, Fallback, FsSpmdm, Kernel, Layout, Operator, Order, Precision, Scalar, Summation, Target,
};
use libloading::Library;
use tempfile::TempDir;

use crate::cases::{N, run};
use crate::child;
use crate::common::is_same;
use crate::common::matrices::{Matrix, number};

/// Compiles kernels that are named `k0`, `k1` and so on into one library, and registers them.
fn link(language: Language, sources: &[String]) {
    let (folder, mut text) = (TempDir::new().unwrap(), sources.concat());
    let command = if language == Language::C {
        "cc -O3 -march=native -Wall -Wextra -Werror -shared -fPIC -x c source -o library -lm"
    } else {
        for index in 0..sources.len() {
            text += &format!("#[unsafe(no_mangle)] pub static K{index}: Linked = k{index}::LINKED;\n");
        }
        text +=
            "type Linked = (&'static str, unsafe extern \"C\" fn(isize, *const *mut std::ffi::c_void, *const isize));";
        "rustc --edition=2021 -O -Dwarnings --crate-type=cdylib source -o library"
    };
    fs::write(folder.path().join("source"), text).unwrap();
    let words: Vec<_> = command.split(' ').collect();
    run(folder.path(), Command::new(words[0]).args(&words[1..]));
    // SAFETY: the library has emitted kernels under these names, from this compiler, and is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(folder.path().join("library")).unwrap()));
        for index in 0..sources.len() {
            if language == Language::C {
                let linked = library.get::<extern "C" fn() -> *const c_void>(format!("k{index}_linked")).unwrap();
                registry::link_c(linked()).unwrap();
            } else {
                registry::link(**library.get::<*const (&str, LinkedEntry)>(format!("K{index}")).unwrap()).unwrap();
            }
        }
    }
}

fn named(language: Language, index: usize) -> Options {
    Options::new(language).name(&format!("k{index}"))
}

fn filled<T: Scalar>(count: usize) -> Vec<T> {
    let rng = &mut Rng::with_seed(count as u64);
    (0..count).map(|_| T::from_f64(number(rng))).collect()
}

fn are_same<T: Scalar>(found: &[T], wanted: &[T]) -> bool {
    found.iter().zip(wanted).all(|(&found, &wanted)| is_same(found, wanted))
}

/// Creates a handle, checks its results, and tells what ran.
fn kernel_of<T: Scalar>(builder: &Builder<'_, T>) -> (Kernel, Option<Fallback>) {
    let op = builder.create().unwrap();
    let ((m, k), n) = (op.report().shape, op.report().n);
    let (b, mut c, mut wanted) = (filled::<T>(k * n), filled::<T>(m * n), filled::<T>(m * n));
    op.execute(&b, &mut c).unwrap();
    builder.interpret(n, &b, &mut wanted).unwrap();
    assert!(are_same(&c, &wanted));
    (op.report().plan.kernel, op.report().fallback.clone())
}

fn mirrored(seed: u64) -> Operator {
    Matrix::mirrored(&mut Rng::with_seed(seed), 8, 6).operator()
}

fn only_the_same_product_is_taken(language: Language) {
    if child::role().is_none() {
        return assert_eq!(child::run(child::command("alone").env("FSSPMDM_TARGET", "portable")), "");
    }
    let (a, other) = (mirrored(1), mirrored(2));
    let builder = |a, n| FsSpmdm::<f64>::builder(a, Layout::packed(n));
    let graph = Graph::new();
    let (u, dt, w) = (graph.argument("u", 6), graph.number("dt"), graph.number("w"));
    graph.update(u, u - dt * (&a.transposed().unwrap() * (w * (&a * u))));
    let fused = Fused::<f32>::builder(&graph, N);
    let sources = [
        builder(&a, 1).emit(&named(language, 0).columns(N)),
        builder(&a, 1).beta(0.5).emit(&named(language, 1)),
        fused.emit(&named(language, 2)),
    ];
    link(language, &sources.map(Result::unwrap));

    let usual = builder(&a, N);
    let any_layout = FsSpmdm::builder(&a, Layout::any(5)).beta(0.5);
    for taken in [&usual, &builder(&a, 1).beta(0.5), &builder(&a, 2000).beta(0.5), &any_layout] {
        assert_eq!(kernel_of(taken).0, Kernel::Linked);
    }
    let changed = [
        builder(&other, N),
        builder(&a, N + 1),
        usual.clone().alpha(2.0),
        usual.clone().beta(1.0),
        usual.clone().summation(Summation::Plain),
        usual.clone().updatable(),
        usual.clone().only(Kernel::Portable, None),
    ];
    for builder in &changed {
        assert_eq!(kernel_of(builder).0, Kernel::Portable, "{builder:?}");
    }
    assert_eq!(kernel_of(&FsSpmdm::<f32>::builder(&a, Layout::packed(N))).0, Kernel::Portable);
    assert_eq!(kernel_of(&usual.target(Target::detect())).0.generates_code(), Target::detect() != Target::Portable);

    let (kernel, mut u, mut wanted) = (fused.create().unwrap(), filled::<f32>(6 * N), filled::<f32>(6 * N));
    kernel.execute(&[], &[0.25, 3.0], &mut [&mut u]).unwrap();
    fused.interpret(N, &[], &[0.25, 3.0], &mut [&mut wanted]).unwrap();
    assert!(are_same(&u, &wanted) && kernel.report().plan.kernel == Kernel::Linked);
    assert_eq!(registry::statistics().total().linked, 5);
    gemms_are_taken(language);
}

fn gemms_are_taken(language: Language) {
    fn check<T: Scalar>(descriptor: Descriptor, is_linked: bool) {
        let gemms = [descriptor, descriptor.target(Target::detect())].map(|it| Gemm::<T>::dispatch(&it).unwrap());
        assert_eq!(gemms[0].is_linked(), is_linked, "{}", gemms[0]);
        let (a, b) = (filled::<T>(1000), filled::<T>(1001));
        let [found, wanted] = gemms.map(|gemm| {
            let mut c = filled::<T>(1002);
            gemm.execute(&a, &b, &mut c).unwrap();
            gemm.execute_batch(2, &a, &b, &mut c[200..]).unwrap();
            gemm.execute_reduce(3, &a, &b, &mut c[700..]).unwrap();
            c
        });
        assert!(are_same(&found, &wanted));
    }
    let plain = Descriptor::new(13, 11, 7).alpha(0.3).beta(1.0);
    let turned = Descriptor::new(9, 7, 5).order(Order::ColumnMajor).transposes(Transpose::Yes, Transpose::No);
    let turned = turned.leading_dimensions(6, 8, 10).accumulation(Precision::F64);
    check::<f64>(plain, false);
    let sources = [Gemm::<f64>::emit(&plain, &named(language, 0)), Gemm::<f32>::emit(&turned, &named(language, 1))];
    link(language, &sources.map(Result::unwrap));
    check::<f64>(plain, true);
    check::<f32>(turned, true);
    check::<f32>(plain, false);
    check::<f32>(turned.accumulation(Precision::F32), false);
    for other in
        [plain.beta(0.0), plain.alpha(1.0), plain.order(Order::ColumnMajor), plain.leading_dimensions(8, 11, 11)]
    {
        check::<f64>(other, false);
    }
}

#[test]
fn c_is_taken_only_for_the_same_product() {
    only_the_same_product_is_taken(Language::C);
}

#[test]
fn rust_is_taken_only_for_the_same_product() {
    only_the_same_product_is_taken(Language::Rust);
}

#[test]
fn what_was_not_emitted_is_refused() {
    extern "C" fn entry(_: isize, _: *const *mut c_void, _: *const isize) {}
    // SAFETY: neither is registered.
    let outcomes = unsafe { [registry::link(("fsspmdm-linked-0 fixed", entry)), registry::link_c(std::ptr::null())] };
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Registry(_)))));
}

#[cfg(target_os = "linux")]
#[test]
fn a_hardened_process_runs_linked_kernels_and_tells_of_the_others() {
    if child::role().is_none() {
        let said = child::run(child::command("hardened").env("FSSPMDM_VERBOSE", "1"));
        if said.contains("no PR_SET_MDWE") {
            return eprintln!("skipped: {said}");
        }
        let lines: Vec<_> = said.lines().filter(|line| line.contains("executable memory was refused")).collect();
        let ends = ["a linked-in kernel", "the slower portable kernel, as none is linked in"];
        assert_eq!(lines.len(), 4, "{said}");
        assert!(lines.iter().zip(ends.iter().cycle()).all(|(line, end)| line.ends_with(end)), "{said}");
        return assert!(lines[1].starts_with("fsspmdm: fixed f64 m=8 n=23 k=6: "), "{said}");
    }
    let ([a, other], gemm) = ([1, 2].map(mirrored), Descriptor::new(3, 4, 5));
    let builder = |a| FsSpmdm::<f64>::builder(a, Layout::packed(N));
    let sources = [builder(&a).emit(&named(Language::C, 0)), Gemm::<f64>::emit(&gemm, &named(Language::C, 1))];
    link(Language::C, &sources.map(Result::unwrap));
    let refuse = libc::PR_MDWE_REFUSE_EXEC_GAIN as usize;
    // SAFETY: it only narrows what this process may do.
    let outcome = unsafe { libc::prctl(libc::PR_SET_MDWE, refuse, 0usize, 0usize, 0usize) };
    if outcome != 0 || Target::detect() == Target::Portable {
        return eprintln!("no PR_SET_MDWE, which came with Linux 6.3, or no generated code to refuse");
    }

    std::assert_matches!(kernel_of(&builder(&a)), (Kernel::Linked, Some(Fallback::ExecutableMemory(_))));
    std::assert_matches!(kernel_of(&builder(&other)), (Kernel::Portable, Some(Fallback::ExecutableMemory(_))));
    let (linked, mut c) = (Gemm::<f64>::dispatch(&gemm).unwrap(), [0.0; 12]);
    linked.execute(&[2.0; 15], &[3.0; 20], &mut c).unwrap();
    assert!(linked.is_linked() && c == [30.0; 12] && !Gemm::<f32>::dispatch(&gemm).unwrap().is_linked());
    let total = registry::statistics().total();
    assert_eq!((total.requests, total.linked, total.compilations, total.code_bytes), (4, 2, 2, 0));
}
