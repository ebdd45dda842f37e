//! The files that `FSSPMDM_WISDOM` names. New entries go to the last, and the others are only read.
//!
//! They are only a cache, so their faults are printed, once, and no create fails for them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::journal::Journal;
use super::{Entries, Wisdom, file};
use crate::system::fork::Lock;
use crate::system::{observe, settings};

pub(super) struct NamedFiles {
    setting: PathBuf,
    pub read_only: Vec<Wisdom>,
    /// That of the last file, and all that this process has found.
    pub own: Wisdom,
    /// `None` if the list ends with no name, or its last file could not be loaded and so is left alone.
    saved_to: Option<(PathBuf, Journal)>,
}

impl NamedFiles {
    /// Reads the files once for as long as the variable keeps its value.
    pub fn current() -> Option<Arc<Self>> {
        static LOADED: Lock<Option<Arc<NamedFiles>>> = Lock::new(None);
        let setting = settings::path("FSSPMDM_WISDOM")?;
        let mut loaded = LOADED.lock();
        if loaded.as_ref().is_none_or(|loaded| loaded.setting != setting) {
            *loaded = Some(Arc::new(Self::load(setting)));
        }
        loaded.clone()
    }

    fn load(setting: PathBuf) -> Self {
        let mut paths = settings::files_in(&setting);
        let subject = if paths.len() == 1 { "FSSPMDM_WISDOM" } else { "a file of FSSPMDM_WISDOM" };
        // Absolute, so that a change of the working folder does not move it.
        let last = paths.pop().map(|path| std::path::absolute(&path).unwrap_or(path)).unwrap_or_default();
        let read_only = paths.iter().filter_map(|path| read_or_complain(path, subject)).collect();
        match read_or_complain(&last, subject) {
            Some(own) => Self { setting, read_only, own, saved_to: Some((last, Journal::default())) },
            None => Self { setting, read_only, own: Wisdom::new(), saved_to: None },
        }
    }

    pub fn save(&self, new: Entries) {
        static HAS_COMPLAINED: AtomicBool = AtomicBool::new(false);
        let Some((path, journal)) = &self.saved_to else { return };
        match journal.add(path, new) {
            Ok(with_other_processes) => self.own.entries().extend(with_other_processes),
            Err(_) if HAS_COMPLAINED.swap(true, Ordering::Relaxed) => {}
            Err(error) => observe::say(format_args!("FSSPMDM_WISDOM is not saved: {error}")),
        }
    }
}

/// `None` for an empty part of the list, and for a file that cannot be loaded.
fn read_or_complain(path: &Path, subject: &str) -> Option<Wisdom> {
    if path.as_os_str().is_empty() {
        return None;
    }
    match file::read_if_present(path) {
        Ok(entries) => Some(Wisdom(Lock::new(entries))),
        Err(error) => {
            observe::say(format_args!("{subject} is ignored: {error}"));
            None
        }
    }
}
