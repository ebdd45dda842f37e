//! What a call through the shared library named in `FSSPMDM_C_LIBRARY` adds to `execute`. `benches/native/run` runs it.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::ptr::{null, null_mut};
use std::time::Instant;

use fsspmdm::{FsSpmdm, Layout, Operator};

type Object = *mut c_void;
type FromDense = unsafe extern "C" fn(*mut Object, i64, i64, c_int, *const f64, i64) -> c_int;
type Create = unsafe extern "C" fn(*mut Object, Object, c_int, i64, *const c_void) -> c_int;
type Execute = unsafe extern "C" fn(Object, *const f64, *mut f64) -> c_int;

const N: usize = 4;

#[repr(align(64))]
struct Row([f64; N]);

fn nanoseconds(mut call: impl FnMut()) -> f64 {
    let started = Instant::now();
    (0..10_000).for_each(|_| call());
    started.elapsed().as_secs_f64() * 1e5
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(path) = std::env::var_os("FSSPMDM_C_LIBRARY") else {
        println!("skipped: run this through benches/native/run");
        return Ok(());
    };
    let op = FsSpmdm::<f64>::create(&Operator::from_entries((1, 1), [(0, 0, 2.0)])?, Layout::packed(N))?;
    let (b, mut c, mut a, mut handle) = (Row([1.0; N]), Row([0.0; N]), null_mut(), null_mut());
    let (mut in_rust, mut in_c) = (f64::MAX, f64::MAX);
    // SAFETY: the signatures are the header's, and the arrays have the sizes given.
    unsafe {
        let library = libloading::Library::new(path)?;
        assert_eq!(library.get::<FromDense>(b"fsspmdm_operator_from_dense_f64")?(&mut a, 1, 1, 0, &2.0, 1), 0);
        assert_eq!(library.get::<Create>(b"fsspmdm_create")?(&mut handle, a, 64, N as i64, null()), 0);
        let execute = *library.get::<Execute>(b"fsspmdm_execute_f64")?;
        for _ in 0..2000 {
            in_rust = in_rust.min(nanoseconds(|| black_box(&op).execute(&b.0, &mut c.0).unwrap()));
            in_c = in_c.min(nanoseconds(|| assert_eq!(execute(handle, b.0.as_ptr(), c.0.as_mut_ptr()), 0)));
        }
    }
    println!("1 x 1, n = {N}: Rust {in_rust:.2} ns, C {in_c:.2} ns; the C call adds {:.2} ns", in_c - in_rust);
    Ok(())
}
