//! Random operators, layouts and forced plans against the reference interpreter, with B and C against guard pages.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;

use common::case::{Choices, check};
use fsspmdm::{Kernel, Target};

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
        Kernel::Portable,
    ];
    let target = Target::detect();
    let kernel = if target == Target::Portable { Kernel::Portable } else { kernels[usize::from(kind) % kernels.len()] };
    let check = if kind < 128 { check::<f64> } else { check::<f32> };
    check(&mut Choices { bytes, rng: fastrand::Rng::with_seed(seed.into()) }, target, kernel);
});
