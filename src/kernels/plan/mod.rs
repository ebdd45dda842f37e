//! Plans: how a program is scheduled, as plain data.

mod text;

use crate::base::error::Result;
use crate::compile::ir::Machine;
use crate::system::settings;

macro_rules! kernel_enum {
    ($($(#[$doc:meta])* $name:ident = $word:literal => $strategy:path,)*) => {
        /// The kind of kernel that a plan runs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kernel {
            $($(#[$doc])* $name,)*
        }

        impl Kernel {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}
with_kernel_kinds!(kernel_enum);

/// What a kernel prefetches while it works on one panel of columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Prefetch {
    /// Nothing.
    None,
    /// Rows shortly before their use: a few cache lines along those of B and C, or the rows that a looped, dense or
    /// fused kernel needs next.
    Ahead,
    /// The next panel of B and C, or of a fused kernel's arguments and results, in address order. For a looped or dense
    /// kernel, the rows that the next block of A is the first to use.
    NextPanel,
}

impl Prefetch {
    /// What `FSSPMDM_PREFETCH` forces.
    pub(crate) fn forced() -> Result<Option<Self>> {
        settings::read_with("FSSPMDM_PREFETCH", "none, ahead or next-panel", |text| text.replace('_', "-").parse().ok())
    }
}

/// How C, or a fused kernel's results, are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stores {
    /// Through the cache.
    Cached,
    /// Past the cache where they are aligned for it, followed by a fence.
    NonTemporal,
}

/// Whether a panel of B, or of each argument that a fused kernel only reads, is copied before use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Packing {
    /// Only if the kernel cannot work on it where it lies, as when it is column-major and has more than one column.
    None,
    /// Always, so that its rows do not collide in the cache or TLB.
    B,
}

/// A schedule for a product. Plans differ in speed, never in results.
///
/// From the outside in, a plan runs: panels of `nc` columns, each packed or not; blocks of `mc` rows of A; blocks of
/// `kc` columns of A; and a micro-kernel on `mr` rows and `nr` vectors of C. A block size of 0 means no blocking.
/// Plans print as, and parse from, one line of text.
///
/// ```
/// use fsspmdm::{Kernel, Plan};
///
/// let mut plan: Plan = "dense nc=64 kc=128 mr=4 nr=2".parse()?;
/// assert_eq!((plan.kernel, plan.kc), (Kernel::Dense, 128));
/// plan.mr = 3;
/// assert_eq!(plan.to_string(), "dense nc=64 kc=128 mr=3 nr=2");
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Plan {
    /// The kind of kernel.
    pub kernel: Kernel,
    /// Columns in a panel of B and C, or of a fused kernel's arguments and results.
    pub nc: usize,
    /// Whether each panel of B, or of a fused kernel's read-only arguments, is copied first.
    pub packing: Packing,
    /// `Looped`, `Dense` and `Sliced`: rows of A in a block. `Sparse`, for a fused kernel: pointwise rows in a block.
    pub mc: usize,
    /// `Looped` and `Dense`: columns of A in a block.
    pub kc: usize,
    /// `Looped` and `Dense`: rows of A are taken in an order that suits a cache of this many rows of B; 0 keeps theirs.
    pub reuse: usize,
    /// `Sparse`: about this many operations get a loop over the panel of their own, and so stay decoded.
    pub section: usize,
    /// `Sparse`, for a fused kernel: operations that repeat become loops, with about this many to a turn; 0 for none.
    pub repeat: usize,
    /// Rows that are summed side by side. `Sliced`: the fewest neighbours with the same columns that share their loads.
    pub mr: usize,
    /// Vectors of each row that are summed side by side.
    pub nr: usize,
    /// The vector length in bits; 0 for the target's longest.
    pub bits: usize,
    /// `Sparse`: the percentage of additions that are issued as multiply-adds by one, to use every pipe.
    pub fused_additions: usize,
    /// What is prefetched.
    pub prefetch: Prefetch,
    /// `Sparse`, for a fused kernel: the cache level, 1 or 2, that the next panel is fetched into; 0 goes by its size.
    pub cache: usize,
    /// How C, or a fused kernel's results, are written.
    pub stores: Stores,
}

impl Plan {
    /// The simplest plan of a kind: one row and one vector at a time, in panels of 256 columns.
    pub const fn new(kernel: Kernel) -> Self {
        Self {
            kernel,
            nc: 256,
            packing: Packing::None,
            mc: 0,
            kc: 0,
            reuse: 0,
            section: 0,
            repeat: 0,
            mr: 1,
            nr: 1,
            bits: 0,
            fused_additions: 0,
            prefetch: Prefetch::None,
            cache: 0,
            stores: Stores::Cached,
        }
    }

    pub(crate) const MAX_NC: usize = 1 << 16;

    pub(crate) fn vector_bytes(&self, machine: &Machine) -> usize {
        if self.bits == 0 { machine.vector_bytes.into() } else { self.bits / 8 }
    }
}
