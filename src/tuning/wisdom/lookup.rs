//! One create's use of wisdom: the builder's, or else that in the file `FSSPMDM_WISDOM`.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::journal::Journal;
use super::{Entries, GraphQuestion, Question, Wisdom, file, sums};
use crate::base::error::Result;
use crate::kernels::plan::Plan;
use crate::math::algebra::{self, PieceOrder, Rewritten};
use crate::math::program::Program;
use crate::system::fork::Lock;
use crate::system::observe;
use crate::system::room::ensure_room;
use crate::system::settings;
use crate::tuning::effort::Effort;

pub(crate) struct Lookup<'a> {
    source: Source<'a>,
    sums_key: String,
    plan_key: String,
    /// What the search found, if it had to run.
    new_sums: RefCell<Option<String>>,
}

enum Source<'a> {
    Given(&'a Wisdom),
    Environment(Arc<NamedFile>),
}

struct NamedFile {
    setting: PathBuf,
    /// Absolute, so that a change of the working folder does not move it.
    path: PathBuf,
    wisdom: Wisdom,
    /// `None` if the file could not be loaded, and so is left alone.
    journal: Option<Journal>,
}

// The file is only a cache, so its faults are printed, once, and no create fails for them.
impl NamedFile {
    /// Reads the file once for as long as the variable keeps its value.
    fn current() -> Option<Arc<Self>> {
        static LOADED: Lock<Option<Arc<NamedFile>>> = Lock::new(None);
        let setting = settings::path("FSSPMDM_WISDOM")?;
        let mut loaded = LOADED.lock();
        if loaded.as_ref().is_none_or(|loaded| loaded.setting != setting) {
            *loaded = Some(Arc::new(Self::load(setting)));
        }
        loaded.clone()
    }

    fn load(setting: PathBuf) -> Self {
        let path = std::path::absolute(&setting).unwrap_or_else(|_| setting.clone());
        let (entries, journal) = match file::read_if_present(&path) {
            Ok(entries) => (entries, Some(Journal::default())),
            Err(error) => {
                observe::say(format_args!("FSSPMDM_WISDOM is ignored: {error}"));
                (Entries::default(), None)
            }
        };
        Self { setting, path, wisdom: Wisdom(Lock::new(entries)), journal }
    }

    fn save(&self, new: Entries) {
        static HAS_COMPLAINED: AtomicBool = AtomicBool::new(false);
        let Some(journal) = &self.journal else { return };
        match journal.add(&self.path, new) {
            Ok(with_other_processes) => self.wisdom.entries().extend(with_other_processes),
            Err(_) if HAS_COMPLAINED.swap(true, Ordering::Relaxed) => {}
            Err(error) => observe::say(format_args!("FSSPMDM_WISDOM is not saved: {error}")),
        }
    }
}

impl<'a> Lookup<'a> {
    /// `None` if there is no wisdom to ask.
    pub fn new(given: Option<&'a Wisdom>, question: &Question<'_>) -> Option<Self> {
        Self::with_keys(given, || question.keys())
    }

    /// The same for a graph, of which only the plan is stored.
    pub fn for_graph(given: Option<&'a Wisdom>, question: &GraphQuestion<'_>) -> Option<Self> {
        Self::with_keys(given, || (String::new(), question.key()))
    }

    fn with_keys(given: Option<&'a Wisdom>, keys: impl FnOnce() -> (String, String)) -> Option<Self> {
        let source = match given {
            Some(wisdom) => Some(Source::Given(wisdom)),
            None => NamedFile::current().map(Source::Environment),
        };
        source.map(|source| {
            let (sums_key, plan_key) = keys();
            Self { source, sums_key, plan_key, new_sums: RefCell::new(None) }
        })
    }

    fn wisdom(&self) -> &Wisdom {
        match &self.source {
            Source::Given(wisdom) => wisdom,
            Source::Environment(file) => &file.wisdom,
        }
    }

    fn plan_key(&self, effort: Effort) -> String {
        format!("{} effort={}", self.plan_key, if effort == Effort::Patient { "patient" } else { "measure" })
    }

    /// What [`algebra::rewrite`] returns, without the search if its result is known.
    pub fn rewrite(&self, plain: Program, factor_rows: &[usize]) -> Result<Rewritten> {
        let known = self.wisdom().entries().sums.get(&self.sums_key).cloned().unwrap_or_default();
        if sums::is_plain(&known) {
            return Ok(Rewritten::unchanged(plain, factor_rows));
        }
        ensure_room("the sums from wisdom", 32 * known.len() + plain.values())?;
        if let Some(found) = sums::read(&known, &plain) {
            return Ok(found);
        }
        let fingerprint = sums::fingerprint(&plain);
        let found = algebra::rewrite(plain, factor_rows, PieceOrder::Local)?;
        self.new_sums.replace(sums::write(&found, fingerprint));
        Ok(found)
    }

    /// The plans that were found with at least this effort, the best first.
    pub fn plans(&self, effort: Effort) -> impl Iterator<Item = Plan> {
        let efforts =
            [Effort::Patient, Effort::Measure].into_iter().take(if effort == Effort::Patient { 1 } else { 2 });
        efforts.filter_map(|effort| self.wisdom().entries().plans.get(&self.plan_key(effort)).copied())
    }

    /// Records the plan that timing has chosen, if any, and the sums if they had to be searched for.
    pub fn record(&self, timed: Option<(Plan, Effort)>) {
        let mut new = Entries::default();
        new.plans.extend(timed.map(|(plan, effort)| (self.plan_key(effort), plan)));
        new.sums.extend(self.new_sums.take().map(|sums| (self.sums_key.clone(), sums.into())));
        if new.is_empty() {
            return;
        }
        self.wisdom().entries().extend(new.clone());
        if let Source::Environment(file) = &self.source {
            file.save(new);
        }
    }
}
