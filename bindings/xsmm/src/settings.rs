//! LIBXSMM's environment variables, as options of create.

use fsspmdm::{Builder, Error, Kernel, Result, Scalar, Target};

fn read(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_ascii_lowercase();
    (!value.is_empty()).then_some(value)
}

/// LIBXSMM's levels are whole numbers.
fn verbosity() -> Result<i64> {
    let refusal = |value| Error::Setting { name: "LIBXSMM_VERBOSE", value, expected: "a whole number" };
    read("LIBXSMM_VERBOSE").map_or(Ok(0), |value| value.parse().map_err(|_| refusal(value)))
}

/// A malformed setting counts as on, so that the complaint about it is seen.
pub fn is_verbose() -> bool {
    let is_off = |value: String| ["0", "off", "no", "false"].contains(&value.as_str());
    !matches!(verbosity(), Ok(0)) || !read("FSSPMDM_VERBOSE").is_none_or(is_off)
}

pub fn apply<T: Scalar>(mut builder: Builder<'_, T>) -> Result<Builder<'_, T>> {
    if verbosity()? != 0 {
        fsspmdm::registry::print_statistics_at_exit();
    }
    if let Some((kernel, width)) = read("LIBXSMM_FSSPMDM_HINT").map(hinted_kernel).transpose()?.flatten() {
        builder = builder.only(kernel, width);
    }
    if let Some(name) = read("LIBXSMM_TARGET").filter(|_| read("FSSPMDM_TARGET").is_none()) {
        builder = builder.target(target(name)?);
    }
    Ok(builder)
}

fn hinted_kernel(value: String) -> Result<Option<(Kernel, Option<usize>)>> {
    match value.parse::<i64>() {
        Ok(0) => Ok(None),
        Ok(hint @ 1..=3) => Ok(Some((Kernel::Sparse, Some(1 << (hint - 1))))),
        Ok(_) => Ok(Some((Kernel::Dense, None))),
        Err(_) => Err(Error::Setting { name: "LIBXSMM_FSSPMDM_HINT", value, expected: "a whole number" }),
    }
}

fn target(value: String) -> Result<Target> {
    const NAMES: [(Target, &[&str]); 4] = [
        (
            Target::Portable,
            &["0", "generic", "none", "x86", "x86_64", "sse", "sse3", "sse4", "wsm", "nhm", "snb", "avx"],
        ),
        (Target::Avx2, &["hsw", "avx2", "adl", "srf"]),
        (Target::Avx512, &["skx", "skl", "avx3", "avx512", "clx", "cpx", "spr", "amx", "gnr", "dmr"]),
        (
            Target::Neon,
            &["aarch64", "arm", "arm64", "arm_v81", "arm_v82", "appl_m1", "appl_m4", "neov1", "neov2", "a64fx"],
        ),
    ];
    let named = NAMES
        .iter()
        .find(|(_, names)| names.contains(&value.as_str()) || value.starts_with("sve") && names[0] == "aarch64");
    let expected = "a LIBXSMM target such as generic, hsw, skx or aarch64";
    named.map(|named| named.0).or_else(|| value.parse().ok()).ok_or(Error::Setting {
        name: "LIBXSMM_TARGET",
        value,
        expected,
    })
}
