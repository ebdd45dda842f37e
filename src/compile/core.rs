//! What the planners know about a core beyond its instruction set. Every such threshold stands here, with its reason.
//!
//! These numbers only steer which plans are tried and how code is laid out. No result depends on them.

use super::ir::Machine;
use super::isa;
use crate::base::target::Target;
use crate::system::caches::Caches;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Core {
    pub machine: Machine,
    pub caches: Caches,
    /// Strips of three or more vectors often win. They need registers for their sums, and loads to keep them fed.
    pub likes_wide_strips: bool,
    /// The operations in a section whose rows collide in the cache; 0 if such strips are better left whole.
    pub colliding_section: usize,
    /// Stores wait while more than eight sums are under way, so a GEMM tile should start gently.
    pub starves_stores: bool,
}

impl Core {
    /// This machine's core if it runs the target, and otherwise a typical one. `None` for the portable target.
    pub fn of(target: Target) -> Option<Self> {
        let machine = isa::machine(target)?;
        let caches = if target.is_supported() { Caches::of_this_machine() } else { Caches::TYPICAL };
        let (likes_wide_strips, colliding_section, starves_stores) = match target {
            Target::Avx512 => (true, 0, false),
            // A strip of four vectors is only one cache line. The section is not measured, and so left to the timer.
            Target::Neon => (true, 100, false),
            _ => (false, 100, target.is_supported() && is_zen_3_or_earlier()),
        };
        Some(Self { machine, caches, likes_wide_strips, colliding_section, starves_stores })
    }
}

impl Caches {
    /// A block of this size stays in the first-level cache beside all that streams past it.
    pub(crate) fn near_bytes(&self) -> usize {
        (self.first / 2).max(24 << 10).min(self.first * 3 / 4)
    }

    /// The same for the second-level cache, which a GEMM shares among two factors and its sums.
    pub(crate) fn middle_bytes(&self) -> usize {
        (self.second / 4).max(256 << 10)
    }

    /// Data of this size is sure to come from beyond the second-level cache.
    pub(crate) fn far_bytes(&self) -> usize {
        (2 * self.second).max(6 << 20)
    }
}

/// Zen 4, which shares Zen 3's family number, is the first with AVX-512.
fn is_zen_3_or_earlier() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        static IS_AMD: crate::system::fork::Lazy<bool> = crate::system::fork::Lazy::new(|| {
            raw_cpuid::CpuId::new().get_vendor_info().is_some_and(|vendor| vendor.as_str() == "AuthenticAMD")
        });
        *IS_AMD && !Target::Avx512.is_supported()
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}
