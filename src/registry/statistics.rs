//! What has been asked for and compiled, as users see it.

use std::fmt;

use super::counters::{self, ROWS};
use super::{entries, kernels};
use crate::base::scalar::Precision;

/// What was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A [`Gemm`](crate::gemm::Gemm).
    Gemm,
    /// A handle for a fixed A. Each is compiled anew.
    Fixed,
}

/// A class of products, by m·n·k.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SizeClass {
    /// Up to 13³.
    Small,
    /// Up to 23³.
    Medium,
    /// Up to 64³.
    Large,
    /// Any more.
    Huge,
}

impl SizeClass {
    /// Every class, in rising order.
    pub const ALL: [Self; 4] = [Self::Small, Self::Medium, Self::Large, Self::Huge];
    const SIDES: [usize; 3] = [13, 23, 64];

    /// The class of a product with these m, n and k.
    pub fn of(sizes: [usize; 3]) -> Self {
        let volume = sizes.into_iter().fold(1, usize::saturating_mul);
        Self::ALL[Self::SIDES.partition_point(|side| side.pow(3) < volume)]
    }
}

/// Counts of successful requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Hits, compilations and linked kernels together.
    pub requests: u64,
    /// Requests that built a kernel, portable ones included.
    pub compilations: u64,
    /// Requests that found their kernel.
    pub hits: u64,
    /// Requests that took a [linked-in](super::link) kernel instead of building one. A later dispatch of it is a hit.
    pub linked: u64,
    /// The size of all the code generated, whether or not it is still in use.
    pub code_bytes: u64,
}

impl Counts {
    pub(super) const fn hits(hits: u64) -> Self {
        Self { requests: hits, compilations: 0, hits, linked: 0, code_bytes: 0 }
    }

    /// One request that did not find its kernel in the registry.
    pub(super) fn miss(is_linked: bool, code_bytes: usize) -> Self {
        let linked = u64::from(is_linked);
        Self { requests: 1, compilations: 1 - linked, hits: 0, linked, code_bytes: code_bytes as u64 }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            requests: self.requests + other.requests,
            compilations: self.compilations + other.compilations,
            hits: self.hits + other.hits,
            linked: self.linked + other.linked,
            code_bytes: self.code_bytes + other.code_bytes,
        }
    }
}

/// The counts of all threads since the process started. They print as a table, with no newline at the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statistics {
    rows: [Counts; ROWS],
    /// The kernels in the registry now.
    pub kernels: usize,
    /// The user entries in the registry now.
    pub entries: usize,
}

/// The statistics so far.
///
/// ```
/// use fsspmdm::Precision;
/// use fsspmdm::gemm::{Descriptor, Gemm};
/// use fsspmdm::registry::{self, Kind, SizeClass};
///
/// for _ in 0..3 {
///     Gemm::<f32>::dispatch(&Descriptor::new(16, 16, 16))?;
/// }
/// let counts = registry::statistics().get(Kind::Gemm, Precision::F32, SizeClass::Medium);
/// assert_eq!((counts.requests, counts.compilations, counts.hits), (3, 1, 2));
/// # Ok::<(), fsspmdm::Error>(())
/// ```
pub fn statistics() -> Statistics {
    Statistics { rows: counters::read(), kernels: kernels::len(), entries: entries::len() }
}

impl Statistics {
    /// The counts for one kind, element type and size class.
    pub fn get(&self, kind: Kind, precision: Precision, class: SizeClass) -> Counts {
        self.rows[counters::row(kind, precision, class)]
    }

    /// All the counts together.
    pub fn total(&self) -> Counts {
        self.rows.into_iter().fold(Counts::default(), Counts::plus)
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |f: &mut fmt::Formatter<'_>, label: &str, counts: Counts| {
            let Counts { requests, compilations, hits, linked, code_bytes } = counts;
            writeln!(f, "{label:<20} {requests:>12} {compilations:>12} {hits:>12} {code_bytes:>12} {linked:>12}")
        };
        writeln!(f, "kind  type m*n*k         requests compilations         hits   code bytes       linked")?;
        for (kind, name) in [(Kind::Gemm, "gemm"), (Kind::Fixed, "fixed")] {
            for precision in [Precision::F64, Precision::F32] {
                for class in SizeClass::ALL.into_iter().filter(|&class| self.get(kind, precision, class).requests > 0) {
                    let [.., largest] = SizeClass::SIDES;
                    let (sign, side) =
                        SizeClass::SIDES.get(class as usize).map_or((">", largest), |&side| ("<=", side));
                    line(f, &format!("{name:<5} {precision:<4} {sign} {side}^3"), self.get(kind, precision, class))?;
                }
            }
        }
        line(f, "total", self.total())?;
        write!(f, "in the registry: {} kernels, {} user entries", self.kernels, self.entries)
    }
}
