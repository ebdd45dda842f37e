//! Instruction sets, and which of them this machine runs.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result};

/// An instruction set to compile for.
///
/// ```
/// use fsspmdm::Target;
///
/// assert!(Target::detect().is_supported());
/// assert_eq!("AVX2".parse::<Target>()?, Target::Avx2);
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// No generated code: vectorised Rust that runs anywhere.
    Portable,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX-512 F, VL, DQ and BW.
    Avx512,
    /// AArch64.
    Neon,
}

impl Target {
    /// Every target, the better of two that one machine runs coming later.
    pub const ALL: [Self; 4] = [Self::Portable, Self::Avx2, Self::Avx512, Self::Neon];

    /// The best target that this CPU and operating system support.
    pub fn detect() -> Self {
        Self::ALL.into_iter().rfind(|target| target.is_supported()).unwrap_or(Self::Portable)
    }

    /// Whether this CPU has the instructions, and the operating system saves their registers.
    pub fn is_supported(self) -> bool {
        // The standard library's detection checks XCR0 as well as CPUID.
        #[cfg(target_arch = "x86_64")]
        use std::arch::is_x86_feature_detected as has;
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2") && has!("fma"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_supported() && has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw")
            }
            #[cfg(target_arch = "aarch64")]
            Self::Neon => std::arch::is_aarch64_feature_detected!("neon"),
            _ => false,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|target| target.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            Error::Setting { name: "the target", value: text.into(), expected: "portable, avx2, avx512 or neon" }
        })
    }
}

/// Whether this CPU has a fused multiply-add. Without one, results are accurate but not the same bits.
pub(crate) fn has_fma() -> bool {
    cfg_select! {
        any(target_arch = "x86", target_arch = "x86_64") => std::arch::is_x86_feature_detected!("fma"),
        _ => true,
    }
}
