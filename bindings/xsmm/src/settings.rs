//! LIBXSMM's environment variables, as options of create. LIBXSMM refuses no value, so none is refused here.

use fsspmdm::{Builder, Kernel, Scalar, Target};

pub fn apply<T: Scalar>(mut builder: Builder<'_, T>) -> Builder<'_, T> {
    if leading_number(&read("LIBXSMM_VERBOSE")) != 0 {
        fsspmdm::registry::print_statistics_at_exit();
    }
    builder = match leading_number(&read("LIBXSMM_FSSPMDM_HINT")) {
        0 => builder,
        hint @ 1..=3 => builder.only(Kernel::Sparse, Some(1 << (hint - 1))),
        _ => builder.only(Kernel::Dense, None),
    };
    if read("FSSPMDM_TARGET").is_empty()
        && let Some(target) = target(&read("LIBXSMM_TARGET"))
        && target.is_supported()
    {
        builder = builder.target(target);
    }
    builder
}

/// Empty if the variable is unset.
fn read(name: &str) -> String {
    std::env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_ascii_lowercase()
}

/// As C's `atoi`: the number that the text starts with, or 0.
fn leading_number(text: &str) -> i64 {
    let mut number: i64 = 0;
    for digit in text.strip_prefix(['+', '-']).unwrap_or(text).bytes().take_while(u8::is_ascii_digit) {
        number = number.saturating_mul(10).saturating_add(i64::from(digit - b'0'));
    }
    if text.starts_with('-') { -number } else { number }
}

/// `None` leaves the choice to detection.
fn target(name: &str) -> Option<Target> {
    // A number counts x86's extensions: SSE3, SSE4.2 and AVX, then these.
    const FIRST_AVX2: i64 = 4;
    const FIRST_AVX512: i64 = 39;
    match name {
        "0" | "generic" if cfg!(target_arch = "aarch64") => Some(Target::Neon),
        "0" | "generic" | "none" | "x86" | "x64" | "x86_64" | "sse" | "sse2" | "sse3" | "sse4" | "sse42" | "sse4_2"
        | "sse4.2" | "wsm" | "nhm" | "snb" | "avx" => Some(Target::Portable),
        "hsw" | "avx2" | "adl" | "srf" => Some(Target::Avx2),
        // LIBXSMM's names for AVX-512 and for Arm need no list: a machine that runs them has no better target.
        _ => match leading_number(name) {
            ..=0 => name.parse().ok(),
            1..FIRST_AVX2 => Some(Target::Portable),
            FIRST_AVX2..FIRST_AVX512 => Some(Target::Avx2),
            FIRST_AVX512.. => Some(Target::Avx512),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_mean_what_they_do_in_libxsmm() {
        for name in ["none", "x64", "sse2", "sse4.2", "snb", "1", "3", "portable"] {
            assert_eq!(target(name), Some(Target::Portable), "{name}");
        }
        for name in ["hsw", "srf", "4", "6"] {
            assert_eq!(target(name), Some(Target::Avx2), "{name}");
        }
        assert_eq!(target("99"), Some(Target::Avx512));
        for name in ["", "auto", "cpuid", "-1", "z80"] {
            assert_eq!(target(name), None, "{name}");
        }
        assert_eq!(["yes", "+2x", "-3", "99999999999999999999"].map(leading_number), [0, 2, -3, i64::MAX]);
    }
}
