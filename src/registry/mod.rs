//! The kernel cache behind [`Gemm::dispatch`](crate::gemm::Gemm::dispatch), linked-in kernels, entries of your own, and
//! statistics.
//!
//! The registry starts on first use, and every function here may be called from any thread.
//!
//! ```
//! use fsspmdm::gemm::{Descriptor, Gemm};
//! use fsspmdm::registry;
//!
//! let gemm = Gemm::<f64>::dispatch(&Descriptor::new(1, 1, 1))?;
//! assert_eq!(registry::statistics().total().compilations, 1);
//! registry::shutdown();
//! gemm.execute(&[2.0], &[3.0], &mut [0.0])?; // Still valid.
//! # Ok::<(), fsspmdm::Error>(())
//! ```

mod counters;
mod entries;
mod kernels;
mod link;
mod statistics;

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::error::Result;
use crate::kernels::fallback::Fallback;
pub use crate::kernels::linked::LinkedEntry;
use crate::kernels::plan::Kernel;
use crate::system::fork::Lazy;
use crate::system::observe;
use crate::system::settings;
use crate::tuning::report::Report;
pub use entries::{Key, MAX_ENTRIES, lookup, register, release};
pub(crate) use kernels::dispatch;
pub use kernels::{MAX_KERNELS, clear};
pub use link::{link, link_c};
pub use statistics::{Counts, Kind, SizeClass, Statistics, statistics};

static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

/// Forgets every kernel and releases every entry. Whatever is still held stays valid, the statistics and linked-in
/// kernels are kept, and the next use starts the registry again.
pub fn shutdown() {
    entries::release_all();
    clear();
}

/// Counts a fixed-A handle that has just been created. Fails if `FSSPMDM_VERBOSE` is malformed.
pub(crate) fn count_create(report: &Report, code_bytes: usize) -> Result<()> {
    obey_verbose()?;
    let &Report { shape: (m, k), n, precision, .. } = report;
    let is_linked = report.plan.kernel == Kernel::Linked;
    counters::add(counters::row(Kind::Fixed, precision, SizeClass::of([m, n, k])), Counts::miss(is_linked, code_bytes));
    if let Some(why) = &report.fallback {
        let kind = if report.is_fused { "fused" } else { "fixed" };
        tell_of_fallback(&format_args!("{kind} {precision} m={m} n={n} k={k}"), is_linked, why);
    }
    Ok(())
}

fn tell_of_fallback(product: &dyn Display, is_linked: bool, why: &Fallback) {
    if IS_VERBOSE.load(Ordering::Relaxed) {
        let instead = if is_linked { "a linked-in kernel" } else { "the slower portable kernel, as none is linked in" };
        observe::say(format_args!("{product}: {why}; falling back to {instead}"));
    }
}

/// Has the statistics printed to standard error when the process exits, and a line for each [`Fallback`] until then,
/// as `FSSPMDM_VERBOSE=1` does.
pub fn print_statistics_at_exit() {
    IS_VERBOSE.store(true, Ordering::Relaxed);
    extern "C" fn print() {
        observe::say(format_args!("statistics\n{}", statistics()));
    }
    static ARRANGED: Lazy<()> = Lazy::new(|| crate::system::at_exit(print));
    *ARRANGED
}

fn obey_verbose() -> Result<()> {
    if settings::read_with("FSSPMDM_VERBOSE", "0 or 1", settings::switch)? == Some(true) {
        print_statistics_at_exit();
    }
    Ok(())
}
