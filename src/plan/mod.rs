//! Plans: how a program is scheduled, as plain data.

mod candidates;
mod text;
mod variations;

use crate::error::{Error, Result};
use crate::ir::Machine;
pub(crate) use candidates::{CACHED_BYTES, Space};

/// The kind of kernel that a plan runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernel {
    /// One instruction for each operation, with A's pattern in the code.
    Sparse,
    /// Small loops over a compact copy of A; each row has its own columns.
    Looped,
    /// GEMM micro-kernels over rows that share their columns; other rows run as in `Looped`.
    Dense,
    /// Vectorised Rust, with no generated code.
    Portable,
}

/// What a [`Kernel::Sparse`] kernel prefetches while it works on one panel of columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Prefetch {
    /// Nothing.
    None,
    /// The rows of B and C, up to a few cache lines ahead of their use.
    Ahead,
    /// The whole of the next panel, in address order.
    NextPanel,
}

/// How C is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stores {
    /// Through the cache.
    Cached,
    /// Past the cache where C is aligned for it, followed by a fence.
    NonTemporal,
}

/// Whether a panel of B is copied before use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Packing {
    /// Only if it is column-major, and has more than one column.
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
    /// Columns of B and C in a panel.
    pub nc: usize,
    /// Whether each panel of B is copied first.
    pub packing: Packing,
    /// `Looped` and `Dense`: rows of A in a block.
    pub mc: usize,
    /// `Looped` and `Dense`: columns of A in a block.
    pub kc: usize,
    /// `Sparse`: about this many operations get a loop over the panel of their own, and so stay decoded.
    pub section: usize,
    /// Rows that are summed side by side.
    pub mr: usize,
    /// Vectors of each row that are summed side by side.
    pub nr: usize,
    /// The vector length in bits; 0 for the target's longest.
    pub bits: usize,
    /// `Sparse`: the percentage of additions that are issued as multiply-adds by one, to use every pipe.
    pub fused_additions: usize,
    /// `Sparse`: what is prefetched.
    pub prefetch: Prefetch,
    /// How C is written.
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
            section: 0,
            mr: 1,
            nr: 1,
            bits: 0,
            fused_additions: 0,
            prefetch: Prefetch::None,
            stores: Stores::Cached,
        }
    }

    pub(crate) const MAX_NC: usize = 1 << 16;

    pub(crate) fn vector_bytes(&self, machine: &Machine) -> usize {
        if self.bits == 0 { machine.vector_bytes.into() } else { self.bits / 8 }
    }

    /// Shorter vectors do without masks, which gives the timer that choice too.
    pub(crate) fn uses_masks(&self, machine: &Machine) -> bool {
        machine.masks && self.vector_bytes(machine) == usize::from(machine.vector_bytes)
    }

    /// Checks all that does not depend on the program. `machine` is `None` on the portable target.
    pub(crate) fn validate(&self, machine: Option<&Machine>) -> Result<()> {
        let require = |holds: bool, rule: &str| match holds {
            true => Ok(()),
            false => Err(Error::InvalidPlan(format!("{rule} in \"{self}\""))),
        };
        require((1..=Self::MAX_NC).contains(&self.nc), "nc must be from 1 to 65536")?;
        let Self { kernel, nc, packing, .. } = *self;
        if kernel == Kernel::Portable {
            return require(*self == Self { nc, packing, ..Self::new(kernel) }, "only nc and pack may be set");
        }
        let Some(machine) = machine else { return require(false, "the portable target runs no generated code") };
        require((1..=32).contains(&self.mr), "mr must be from 1 to 32")?;
        require((1..=16).contains(&self.nr), "nr must be from 1 to 16")?;
        let fits = self.bits.is_power_of_two() && (128..=8 * usize::from(machine.vector_bytes)).contains(&self.bits);
        require(self.bits == 0 || fits, "bits must be a vector length of the target")?;
        if kernel == Kernel::Sparse {
            require(self.mc == 0 && self.kc == 0, "mc and kc need a looped or dense kernel")?;
            require(self.section == 0 || self.section >= 8, "section must be 0 or at least 8")?;
            return require(self.fused_additions <= 100, "fuse must be at most 100");
        }
        let is_unset = self.section == 0 && self.fused_additions == 0 && self.prefetch == Prefetch::None;
        require(is_unset, "section, fuse and prefetch need a sparse kernel")?;
        require(self.mr <= self.most_rows(machine), "mr·nr sums do not fit the target's registers")
    }

    /// The largest `mr` for which a `Looped` or `Dense` micro-kernel fits the registers.
    pub(crate) fn most_rows(&self, machine: &Machine) -> usize {
        let operands = if self.kernel == Kernel::Dense { self.nr + 1 } else { 2 };
        usize::from(machine.registers).saturating_sub(operands) / self.nr
    }
}
