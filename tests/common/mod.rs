//! What several test programs, and the differential fuzzer, share.

// Each program uses only a part.
#![allow(dead_code)]

pub mod case;
pub mod contract;
pub mod guarded;
pub mod matrices;

/// Every target that this machine runs. `FSSPMDM_EXPECT_TARGET` keeps an emulated run from passing on the wrong one.
pub fn targets() -> Vec<fsspmdm::Target> {
    if let Ok(expected) = std::env::var("FSSPMDM_EXPECT_TARGET") {
        assert_eq!(fsspmdm::Target::detect().to_string(), expected);
    }
    fsspmdm::Target::ALL.into_iter().filter(|target| target.is_supported()).collect()
}

/// The same bits, but for the sign of a zero and the payload of a NaN.
pub fn is_same<T: Into<f64>>(a: T, b: T) -> bool {
    let (a, b) = (a.into(), b.into());
    a == b || a.is_nan() && b.is_nan()
}
