//! One create's use of wisdom: the builder's, or else that in the files of `FSSPMDM_WISDOM`.

use std::cell::RefCell;
use std::sync::Arc;

use super::named_files::NamedFiles;
use super::{Entries, GraphQuestion, Question, Wisdom, sums};
use crate::base::error::Result;
use crate::kernels::plan::Plan;
use crate::math::algebra::{self, PieceOrder, Rewritten};
use crate::math::program::Program;
use crate::system::room::ensure_room;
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
    Environment(Arc<NamedFiles>),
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
            None => NamedFiles::current().map(Source::Environment),
        };
        source.map(|source| {
            let (sums_key, plan_key) = keys();
            Self { source, sums_key, plan_key, new_sums: RefCell::new(None) }
        })
    }

    /// Everything that is asked, in order.
    fn all_wisdom(&self) -> impl Iterator<Item = &Wisdom> {
        let read_only = match &self.source {
            Source::Given(_) => &[][..],
            Source::Environment(files) => &files.read_only,
        };
        read_only.iter().chain([self.own_wisdom()])
    }

    /// Where new entries go.
    fn own_wisdom(&self) -> &Wisdom {
        match &self.source {
            Source::Given(wisdom) => wisdom,
            Source::Environment(files) => &files.own,
        }
    }

    fn plan_key(&self, effort: Effort) -> String {
        format!("{} effort={}", self.plan_key, if effort == Effort::Patient { "patient" } else { "measure" })
    }

    /// What [`algebra::rewrite`] returns, without the search if its result is known.
    pub fn rewrite(&self, plain: Program, factor_rows: &[usize]) -> Result<Rewritten> {
        // Sums from another build cannot be replaced in a file that is only read, so they must not hide later ones.
        for wisdom in self.all_wisdom() {
            let known = wisdom.entries().sums.get(&self.sums_key).cloned().unwrap_or_default();
            if sums::is_plain(&known) {
                return Ok(Rewritten::unchanged(plain, factor_rows));
            }
            ensure_room("the sums from wisdom", 32 * known.len() + plain.values())?;
            if let Some(found) = sums::read(&known, &plain) {
                return Ok(found);
            }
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
        efforts.flat_map(|effort| {
            let key = self.plan_key(effort);
            self.all_wisdom().filter_map(move |wisdom| wisdom.entries().plans.get(&key).copied())
        })
    }

    /// Records the plan that timing has chosen, if any, and the sums if they had to be searched for.
    pub fn record(&self, timed: Option<(Plan, Effort)>) {
        let mut new = Entries::default();
        new.plans.extend(timed.map(|(plan, effort)| (self.plan_key(effort), plan)));
        new.sums.extend(self.new_sums.take().map(|sums| (self.sums_key.clone(), sums.into())));
        if new.is_empty() {
            return;
        }
        self.own_wisdom().entries().extend(new.clone());
        if let Source::Environment(files) = &self.source {
            files.save(new);
        }
    }
}
