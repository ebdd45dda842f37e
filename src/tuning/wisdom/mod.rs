//! Tuning results that outlive a process. `docs/settings.md` describes the file.
//!
//! ```
//! use fsspmdm::wisdom::Wisdom;
//! use fsspmdm::{FsSpmdm, Layout, Operator};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("solver.wisdom");
//! let a = Operator::from_entries((2, 2), [(0, 0, 2.0), (1, 0, 1.0), (1, 1, 3.0)])?;
//! let wisdom = Wisdom::new();
//! let timed = FsSpmdm::<f64>::builder(&a, Layout::packed(40)).wisdom(&wisdom).create()?;
//! wisdom.save(&path)?;
//!
//! let wisdom = Wisdom::load(&path)?;
//! let recalled = FsSpmdm::<f64>::builder(&a, Layout::packed(40)).wisdom(&wisdom).create()?;
//! assert_eq!(recalled.report().plan, timed.report().plan);
//! assert_eq!(recalled.report().seconds(), None);
//! # Ok::<(), fsspmdm::Error>(())
//! ```

mod entries;
mod file;
mod journal;
mod key;
mod lookup;
mod named_files;
mod sums;

use std::fmt;
use std::io::Read;
use std::path::Path;

use crate::base::error::Result;
use crate::system::fork::{Guard, Lock};
use entries::Entries;
pub(crate) use key::{GraphQuestion, Question};
pub(crate) use lookup::Lookup;

/// The largest wisdom file that is read or written.
pub const MAX_FILE_BYTES: usize = 1 << 26;

/// The plans that timed creates have chosen, by operator, layout, options and CPU.
///
/// Give it to [`Builder::wisdom`](crate::Builder::wisdom). Any number of threads may share one. It prints as the text
/// of its file.
#[derive(Default)]
pub struct Wisdom(Lock<Entries>);

impl Wisdom {
    /// Wisdom with no entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file, which must exist.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::read(path.as_ref()).map(|entries| Self(Lock::new(entries)))
    }

    /// Reads the text of a file from anywhere, such as a message from another rank. Errors call it `name`.
    pub fn load_from(input: impl Read, name: &str) -> Result<Self> {
        file::read_from(input, name).map(|entries| Self(Lock::new(entries)))
    }

    /// Adds these entries to the file, which is created if it is missing, and keeps the others in it.
    ///
    /// The file changes all at once, and processes that save at the same time take turns. A file that cannot be
    /// loaded gives an error and stays as it is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let entries = self.entries().clone();
        let _turn = file::take_turn(path.as_ref())?;
        file::rewrite(path.as_ref(), entries).map(drop)
    }

    /// The number of plans.
    pub fn len(&self) -> usize {
        self.entries().plans.len()
    }

    /// Whether there are no plans.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn entries(&self) -> Guard<'_, Entries> {
        self.0.lock()
    }
}

impl fmt::Display for Wisdom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.entries().clone();
        entries.fmt(f)
    }
}

impl fmt::Debug for Wisdom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wisdom").field("plans", &self.len()).finish()
    }
}
