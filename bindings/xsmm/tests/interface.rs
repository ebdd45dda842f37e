//! The drop-in library, called as a C program would.

use std::process::Command;
use std::ptr::{null, null_mut};

use fsspmdm_xsmm::*;

/// 2×3 with a leading dimension of 4.
const A: [f64; 8] = [1.0, 0.0, 2.0, f64::NAN, 0.0, -3.0, 0.0, f64::NAN];
const B: [f64; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

fn create(datatype: i32, [m, n, k, lda, ldb, ldc]: [i32; 6], a: *const f64) -> *mut Handle {
    // SAFETY: A is NULL, or at least as large as any sizes that are valid.
    unsafe {
        libxsmm_fsspmdm_create(datatype, m, n, k, lda, ldb, ldc, null(), null(), a.cast(), 0, Some(libxsmm_timer_tick))
    }
}

#[test]
fn null_scalars_mean_one() {
    libxsmm_init();
    let (handle, mut c) = (create(0, [2, 2, 3, 4, 2, 3], A.as_ptr()), [100.0; 5]);
    assert!(!handle.is_null());
    // SAFETY: the handle is live, and B and C have its layout.
    unsafe {
        libxsmm_fsspmdm_execute(handle, B.as_ptr().cast(), c.as_mut_ptr().cast());
        libxsmm_fsspmdm_destroy(handle);
    }
    libxsmm_finalize();
    assert_eq!(c, [111.0, 114.0, 100.0, 91.0, 88.0]);
}

#[test]
fn the_typed_variants() {
    let (mut double, mut single) = ([1.0; 4], [f32::NAN; 4]);
    // SAFETY: the matrices have the sizes given, and each handle is destroyed once.
    unsafe {
        let handle = libxsmm_dfsspmdm_create(2, 2, 3, 4, 2, 2, 2.0, 0.5, A.as_ptr(), 1, None);
        libxsmm_dfsspmdm_execute(handle, B.as_ptr(), double.as_mut_ptr());
        libxsmm_dfsspmdm_destroy(handle);
        let handle =
            libxsmm_sfsspmdm_create(2, 2, 3, 4, 2, 2, -1.0, 0.0, A.map(|value| value as f32).as_ptr(), 1, None);
        libxsmm_sfsspmdm_execute(handle, B.map(|value| value as f32).as_ptr(), single.as_mut_ptr());
        libxsmm_sfsspmdm_destroy(handle);
        libxsmm_fsspmdm_destroy(null_mut());
    }
    assert_eq!((double, single), ([22.5, 28.5, -17.5, -23.5], [-11.0, -14.0, 9.0, 12.0]));
}

#[test]
fn bad_arguments_return_null() {
    for sizes in [[-1, 2, 3, 4, 2, 2], [2, 2, 3, 2, 2, 2], [2, 2, 3, 4, 1, 2], [2, 2, 3, 4, 2, 1], [2, 2, 4, 4, 2, 2]] {
        assert!(create(0, sizes, A.as_ptr()).is_null(), "{sizes:?}");
    }
    assert!(create(7, [2, 2, 3, 4, 2, 2], A.as_ptr()).is_null());
    assert!(create(0, [2, 2, 3, 4, 2, 2], null()).is_null());
}

/// Whether a test passes with these variables set, and what it printed to standard error.
fn in_child(test: &str, settings: &[(&str, &str)]) -> (bool, String) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--exact", test]).envs(settings.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into())
}

fn with_settings(settings: &[(&str, &str)]) -> (bool, String) {
    in_child("null_scalars_mean_one", settings)
}

#[test]
fn hints_and_targets_choose_the_kernel() {
    assert_eq!(with_settings(&[("LIBXSMM_TARGET", "generic")]), (true, String::new()));
    if fsspmdm::Target::detect() != fsspmdm::Target::Portable {
        for (hint, kernel, other) in [
            ("1", "sparse", "dense"),
            ("2", "nr=2", "nr=1"),
            ("3", "nr=4", "nr=2"),
            ("4", "dense", "sparse"),
            ("-1", "dense", "sparse"),
        ] {
            let (is_right, trace) = with_settings(&[("LIBXSMM_FSSPMDM_HINT", hint), ("FSSPMDM_TRACE", "1")]);
            assert!(is_right && trace.contains(kernel) && !trace.contains(other), "{hint}: {trace}");
        }
    }
}

#[test]
fn no_value_of_a_libxsmm_variable_is_an_error() {
    for name in ["LIBXSMM_TARGET", "LIBXSMM_VERBOSE", "LIBXSMM_FSSPMDM_HINT"] {
        for value in ["auto", "yes", "0", "sse42", "skx", "aarch64", "rv64_mvl128"] {
            assert_eq!(with_settings(&[(name, value)]), (true, String::new()), "{name}={value}");
        }
    }
    for level in ["1", "-1", "2nd"] {
        let (is_right, statistics) = with_settings(&[("LIBXSMM_VERBOSE", level)]);
        assert!(is_right && statistics.contains("fixed f64"), "{statistics}");
    }
}

#[test]
fn a_refused_create_says_why() {
    let (is_right, message) = with_settings(&[("FSSPMDM_TARGET", "z80")]);
    assert!(!is_right && message.contains("FSSPMDM_TARGET is \"z80\""), "{message}");
    let (is_right, messages) = in_child("bad_arguments_return_null", &[]);
    assert!(is_right && messages.lines().count() == 7 && messages.contains("m is -1"), "{messages}");
}

#[test]
fn a_caller_of_version_1_gets_null() {
    // Its lower half, which is all that arrives, must not look like a flag.
    let address_of_a = 0x1234_5678;
    for c_is_nt in [0, 1].repeat(50) {
        let (flag, mut c) = (std::ptr::without_provenance(c_is_nt), [7.0; 4]);
        // SAFETY: neither call reads its matrices.
        unsafe {
            let handle = libxsmm_dfsspmdm_create(2, 2, 3, 4, 2, 2, 1.0, 0.0, flag, address_of_a, None);
            assert!(handle.is_null());
            libxsmm_dfsspmdm_execute(handle, B.as_ptr(), c.as_mut_ptr());
        }
        assert_eq!(c, [7.0; 4]);
    }
}

#[test]
fn a_caller_of_version_1_is_told_once() {
    let (is_right, messages) = in_child("a_caller_of_version_1_gets_null", &[]);
    let lines: Vec<_> = messages.lines().collect();
    assert!(is_right && lines.len() == 2, "{messages}");
    assert!(lines[0].contains("LIBXSMM 1.17") && lines[1].contains("the handle is NULL"), "{messages}");
}
