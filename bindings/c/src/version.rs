//! The version of the header, and of the library.

#![allow(dead_code, reason = "the constants are for the header")]

use std::ffi::{c_char, c_int};

// cbindgen takes only literals, so a test compares these with Cargo's.

/// The first number of this header's version.
pub const FSSPMDM_VERSION_MAJOR: c_int = 0;
/// The second.
pub const FSSPMDM_VERSION_MINOR: c_int = 1;
/// The third.
pub const FSSPMDM_VERSION_PATCH: c_int = 0;

/// The version of the library that is running, such as "1.2.3". It may be later than the header's.
#[unsafe(no_mangle)]
pub extern "C" fn fsspmdm_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_has_the_version_of_the_package() {
        let header = [FSSPMDM_VERSION_MAJOR, FSSPMDM_VERSION_MINOR, FSSPMDM_VERSION_PATCH].map(|part| part.to_string());
        assert_eq!(
            header,
            [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")]
        );
    }
}
