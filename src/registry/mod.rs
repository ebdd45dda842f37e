//! The kernel cache behind [`Gemm::dispatch`](crate::gemm::Gemm::dispatch), entries of your own, and statistics.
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
mod statistics;

use crate::base::error::Result;
use crate::base::scalar::Precision;
use crate::system::fork::Lazy;
use crate::system::observe;
use crate::system::settings;
pub use entries::{Key, MAX_ENTRIES, lookup, register, release};
pub(crate) use kernels::dispatch;
pub use kernels::{MAX_KERNELS, clear};
pub use statistics::{Counts, Kind, SizeClass, Statistics, statistics};

/// Forgets every kernel and releases every entry. Whatever is still held stays valid, the statistics are kept, and
/// the next use starts the registry again.
pub fn shutdown() {
    entries::release_all();
    clear();
}

/// Counts a fixed-A handle of these m, n and k that has just been created. Fails if `FSSPMDM_VERBOSE` is malformed.
pub(crate) fn count_create(precision: Precision, sizes: [usize; 3], code_bytes: usize) -> Result<()> {
    obey_verbose()?;
    counters::add(counters::row(Kind::Fixed, precision, SizeClass::of(sizes)), Counts::compilation(code_bytes));
    Ok(())
}

/// Has the statistics printed to standard error when the process exits, as `FSSPMDM_VERBOSE=1` does.
pub fn print_statistics_at_exit() {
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
