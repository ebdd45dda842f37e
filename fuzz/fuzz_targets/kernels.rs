//! Random operators, layouts and forced plans against the reference interpreter, with B and C against guard pages.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;

use common::case::{Choices, check};
use fsspmdm::{Kernel, Target};
use num_complex::Complex;

libfuzzer_sys::fuzz_target!(|input: (u8, u32, &[u8])| {
    let (kind, seed, bytes) = input;
    let kernels = [
        Kernel::Sparse,
        Kernel::Sparse,
        Kernel::Sparse,
        Kernel::Sparse,
        Kernel::Dense,
        Kernel::Dense,
        Kernel::Looped,
        Kernel::Sliced,
        Kernel::Portable,
    ];
    let target = Target::detect();
    let kernel = if target == Target::Portable { Kernel::Portable } else { kernels[usize::from(kind) % kernels.len()] };
    let check = match kind {
        0..96 => check::<f64>,
        96..128 => check::<Complex<f64>>,
        128..224 => check::<f32>,
        224.. => check::<Complex<f32>>,
    };
    check(&mut Choices { bytes, rng: fastrand::Rng::with_seed(seed.into()) }, target, kernel);
});
