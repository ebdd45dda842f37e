//! Climbs towards the fastest plan.
//!
//! The seeds race first. The winner and a close rival of another kind or width become the leaders. Then, one axis at a
//! time, the leaders' variations race against them, until the axes or the time budget run out.

use std::time::Duration;

use super::effort::Effort;
use super::report::{Candidate, Outcome};
use super::stopwatch::Stopwatch;
use super::timer::{Contender, Timer};
use crate::kernels::job::Job;
use crate::kernels::list;
use crate::kernels::plan::Plan;
use crate::kernels::space::Space;
use crate::runtime::compiled::Compiled;

const LEAST_TIME_FOR_SEEDS: Duration = Duration::from_millis(240);
/// A variation has to gain this much, so that noise does not lead the search on.
const CLEAR_GAIN: f64 = 0.993;
/// Breaks near ties. Short code keeps its speed better among the caller's other kernels and at other addresses.
const COST_OF_DOUBLED_CODE: f64 = 0.01;
/// Variations seldom make up for more than this.
const CLOSE: f64 = 1.12;

pub(super) struct Search<'a> {
    job: &'a Job<'a>,
    effort: Effort,
    timer: Timer,
    candidates: &'a mut Vec<Candidate>,
}

impl<'a> Search<'a> {
    /// Every plan that it considers is added to `candidates`.
    pub fn new(
        job: &'a Job<'a>,
        effort: Effort,
        stopwatch: Box<dyn Stopwatch>,
        candidates: &'a mut Vec<Candidate>,
    ) -> Self {
        Self { job, effort, timer: Timer::new(stopwatch, effort), candidates }
    }

    /// The fastest kernel found, unless no plan compiles.
    pub fn run(&mut self, space: &Space<'_>, seeds: Vec<Plan>) -> Option<Box<Compiled>> {
        // The axes interact most where the operands come from far away.
        let (budget, sweeps) = match self.effort {
            Effort::Patient => (Duration::from_secs(2), 4),
            // A graph is a solver's whole step, and each of its candidates takes longer to compile.
            _ if space.signature.is_graph() => (Duration::from_millis(250), 2),
            // Its few candidates are slow to build and to time, and differ by a factor of two.
            _ if space.comes_from_memory() => (Duration::from_millis(400), 1),
            _ => (Duration::from_millis(60), if space.is_wide() { 2 } else { 1 }),
        };
        let mut leaders = self.contest(Vec::new(), seeds, budget.max(LEAST_TIME_FOR_SEEDS));
        for _ in 0..sweeps {
            for axis in 0..list::most_axes(space) {
                let plans = self.new_variations(space, &leaders, axis);
                if !plans.is_empty() && self.timer.stopwatch.elapsed() < budget {
                    leaders = self.contest(leaders, plans, budget);
                }
            }
        }
        leaders.into_iter().next().map(|best| best.kernel)
    }

    fn new_variations(&self, space: &Space<'_>, leaders: &[Contender], axis: usize) -> Vec<Plan> {
        let mut plans = Vec::new();
        for leader in leaders {
            for plan in list::variations(space, leader.kernel.plan, axis) {
                if !plans.contains(&plan) && self.candidates.iter().all(|known| known.plan != plan) {
                    plans.push(plan);
                }
            }
        }
        plans
    }

    /// Times the plans beside the leaders so far, and returns the new leaders.
    fn contest(&mut self, leaders: Vec<Contender>, plans: Vec<Plan>, deadline: Duration) -> Vec<Contender> {
        let holder = leaders.first().map(|leader| leader.kernel.plan);
        let mut field = leaders;
        for plan in plans {
            // However slow one kind is to compile, every other has its turn.
            let has_had_turn = field.iter().any(|contender| contender.kernel.plan.kernel == plan.kernel);
            if self.timer.stopwatch.elapsed() > deadline && has_had_turn {
                self.candidates.push(Candidate::not_built(plan, "the time budget was spent"));
                continue;
            }
            match Compiled::new(self.job, plan).and_then(|kernel| self.timer.warm_up(kernel)) {
                Ok(contender) => field.push(contender),
                Err(error) => self.candidates.push(Candidate::refused(plan, &error)),
            }
        }
        self.timer.race(&mut field);
        self.record(&field);
        leaders_of(field, holder)
    }

    /// Notes each time, scaled up from the sample to a whole call.
    fn record(&mut self, field: &[Contender]) {
        let scale = self.job.signature.columns() as f64 * self.job.program.len() as f64 / self.job.sums.len() as f64;
        for Contender { kernel, seconds_per_column, .. } in field {
            self.candidates.retain(|known| known.plan != kernel.plan);
            let outcome = Outcome::Timed(seconds_per_column * scale);
            self.candidates.push(Candidate { plan: kernel.plan, code_bytes: kernel.code_bytes(), outcome });
        }
    }
}

/// The best of the field, and then a close one of another kind or width. `holder` has led until now.
fn leaders_of(mut field: Vec<Contender>, holder: Option<Plan>) -> Vec<Contender> {
    let score = |Contender { kernel, seconds_per_column, .. }: &Contender| {
        let doublings = (kernel.code_bytes().clamp(1 << 10, 1 << 15) as f64 / 1024.0).log2();
        let advantage = if Some(kernel.plan) == holder { CLEAR_GAIN } else { 1.0 };
        seconds_per_column * (1.0 + COST_OF_DOUBLED_CODE * doublings) * advantage
    };
    field.sort_by(|a, b| score(a).total_cmp(&score(b)));
    let mut ranked = field.into_iter();
    let Some(best) = ranked.next() else { return Vec::new() };
    let family = |contender: &Contender| (contender.kernel.plan.kernel, contender.kernel.plan.nr);
    match ranked.find(|other| family(other) != family(&best)) {
        Some(rival) if score(&rival) < CLOSE * score(&best) => vec![best, rival],
        _ => vec![best],
    }
}
