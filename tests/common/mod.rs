//! What several test programs, and the differential fuzzer, share.

// Each program uses only a part.
#![allow(dead_code)]

pub mod case;
pub mod contract;
pub mod element;
pub mod graph_case;
pub mod graphs;
pub mod guarded;
pub mod matrices;

use std::ops::Range;

use fsspmdm::Target;

/// `.ci/cross` sets `FSSPMDM_EMULATED` under Bochs and QEMU, where tests run up to a hundred times slower.
pub fn is_emulated() -> bool {
    std::env::var_os("FSSPMDM_EMULATED").is_some()
}

/// The seeds of a random test with `count` cases. An emulator runs only the first quarter.
pub fn seeds(count: u64) -> Range<u64> {
    0..if is_emulated() { count.div_ceil(4) } else { count }
}

/// Every target that this machine runs, but in an emulator only the one that it is there for, and the portable one.
/// `FSSPMDM_EXPECT_TARGET` keeps an emulated run from passing on the wrong one.
pub fn targets() -> Vec<Target> {
    if let Ok(expected) = std::env::var("FSSPMDM_EXPECT_TARGET") {
        assert_eq!(Target::detect().to_string(), expected);
    }
    let mut targets: Vec<_> = Target::ALL.into_iter().filter(|target| target.is_supported()).collect();
    if is_emulated() {
        targets.retain(|&target| target == Target::detect() || target == Target::Portable);
    }
    targets
}

/// The same bits, but for the sign of a zero and the payload of a NaN.
pub fn is_same<T: Into<f64>>(a: T, b: T) -> bool {
    let (a, b) = (a.into(), b.into());
    a == b || a.is_nan() && b.is_nan()
}
