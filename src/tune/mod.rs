//! Chooses a plan: by estimate, or by timing candidates and climbing from the fastest.

mod report;
mod timer;

use std::str::FromStr;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::exec::{Compiled, Sample};
use crate::lower::Job;
use crate::plan::{Kernel, Plan, Space};
pub use report::{Candidate, Outcome, Report};
pub use timer::calibrate_clock;
use timer::{Contender, Timer};

/// How hard create looks for the fastest plan. Results are the same bits at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effort {
    /// Times nothing, and compiles the plan that is likely to be fastest.
    Estimate,
    /// Times the main candidates, and varies the fastest for up to 60 ms.
    #[default]
    Measure,
    /// Times more carefully, and varies the fastest for up to 2 s.
    Patient,
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "estimate" => Ok(Self::Estimate),
            "measure" => Ok(Self::Measure),
            "patient" => Ok(Self::Patient),
            _ => {
                Err(Error::Setting { name: "the effort", value: text.into(), expected: "estimate, measure or patient" })
            }
        }
    }
}

/// Larger programs are timed on some of their rows.
const SAMPLE_TERMS: usize = 400_000;
/// A variation has to gain this much, so that noise does not lead the search on.
const CLEAR_GAIN: f64 = 0.993;
/// Breaks near ties. Short code keeps its speed better among the caller's other kernels and at other addresses.
const COST_OF_DOUBLED_CODE: f64 = 0.01;
/// Variations seldom make up for more than this.
const CLOSE: f64 = 1.12;

/// The chosen kernel. Every plan that was considered is added to `candidates`.
pub(crate) fn choose(
    job: &Job<'_>,
    space: &Space<'_>,
    effort: Effort,
    candidates: &mut Vec<Candidate>,
) -> Result<Compiled> {
    let (seeds, left_out) = space.seeds();
    candidates.extend(left_out.into_iter().map(|(plan, why)| Candidate::not_built(plan, why.into())));
    let sampled = Job { sums: sampled_sums(job), is_candidate: true, ..job.clone() };
    let is_empty =
        job.operands.b.extent() == 0 || job.operands.c.extent() == 0 || job.program.coefficients().is_empty();
    let sample = match effort {
        Effort::Estimate => Err("the effort level asks for no timing".into()),
        _ if is_empty => Err("there is nothing to time".into()),
        _ if seeds[0].kernel == Kernel::Portable => Err("there is no other candidate".into()),
        _ => Sample::new(&sampled).map_err(|error| error.to_string()),
    };
    let winner = match sample {
        Ok(sample) => {
            let mut search = Search { job: &sampled, timer: Timer::new(sample, effort), candidates };
            search.run(space, seeds, effort).and_then(|kernel| {
                let (plan, has_all_rows) = (kernel.plan, sampled.sums == job.sums);
                let is_final = has_all_rows
                    && sampled.geometry(&plan) == job.geometry(&plan)
                    && job.narrow_columns(&plan).is_none();
                (!is_final).then(|| Compiled::new(job, plan).ok()).flatten().or(has_all_rows.then_some(kernel))
            })
        }
        Err(why) => first_that_compiles(job, seeds, &why, candidates),
    };
    if let Some(winner) = winner {
        return Ok(winner);
    }
    let portable = Compiled::new(job, space.portable())?;
    let outcome = Outcome::Untimed("no generated code could be used".into());
    candidates.push(Candidate { plan: portable.plan, code_bytes: 0, outcome });
    Ok(portable)
}

/// Rows from the middle of A, if it is too large to time whole.
fn sampled_sums(job: &Job<'_>) -> std::ops::Range<usize> {
    let program = job.program;
    let work = program.coefficients().len() + program.len();
    if work <= SAMPLE_TERMS || program.temporaries() > 0 {
        return job.sums.clone();
    }
    let count = (program.len() as u64 * SAMPLE_TERMS as u64 / work as u64).max(64).min(program.len() as u64) as usize;
    let first = (program.len() - count) / 2;
    first..first + count
}

fn first_that_compiles(
    job: &Job<'_>,
    seeds: Vec<Plan>,
    why: &str,
    candidates: &mut Vec<Candidate>,
) -> Option<Compiled> {
    let mut winner = None;
    for plan in seeds {
        candidates.push(match winner.is_none().then(|| Compiled::new(job, plan)) {
            None => Candidate::not_built(plan, "estimated to be slower".into()),
            Some(Err(error)) => Candidate::refused(plan, &error),
            Some(Ok(kernel)) => Candidate {
                plan,
                code_bytes: winner.insert(kernel).code_bytes(),
                outcome: Outcome::Untimed(why.into()),
            },
        });
    }
    winner
}

struct Search<'a> {
    job: &'a Job<'a>,
    timer: Timer,
    candidates: &'a mut Vec<Candidate>,
}

impl Search<'_> {
    fn run(&mut self, space: &Space<'_>, seeds: Vec<Plan>, effort: Effort) -> Option<Compiled> {
        let budget = if effort == Effort::Patient { Duration::from_secs(2) } else { Duration::from_millis(60) };
        let mut leaders = self.contest(Vec::new(), seeds, 4 * budget);
        for _ in 0..if effort == Effort::Patient { 4 } else { space.passes() } {
            for axis in 0..Space::AXES {
                let mut plans: Vec<Plan> = Vec::new();
                for plan in leaders.iter().flat_map(|leader| space.variations(leader.kernel.plan, axis)) {
                    let is_new = !plans.contains(&plan) && self.candidates.iter().all(|known| known.plan != plan);
                    plans.extend(is_new.then_some(plan));
                }
                if !plans.is_empty() && self.timer.elapsed() < budget {
                    leaders = self.contest(leaders, plans, budget);
                }
            }
        }
        leaders.into_iter().next().map(|best| best.kernel)
    }

    /// Times the plans beside the leaders so far. Keeps the fastest, and then a close one of another kind or width.
    fn contest(&mut self, leaders: Vec<Contender>, plans: Vec<Plan>, deadline: Duration) -> Vec<Contender> {
        let holder = leaders.first().map(|leader| leader.kernel.plan);
        let mut field = leaders;
        for plan in plans {
            if self.timer.elapsed() > deadline && !field.is_empty() {
                self.candidates.push(Candidate::not_built(plan, "the time budget was spent".into()));
                continue;
            }
            match Compiled::new(self.job, plan).and_then(|kernel| self.timer.warm_up(kernel)) {
                Ok(contender) => field.push(contender),
                Err(error) => self.candidates.push(Candidate::refused(plan, &error)),
            }
        }
        self.timer.race(&mut field);

        let scale = self.job.operands.columns() as f64 * self.job.program.len() as f64 / self.job.sums.len() as f64;
        for Contender { kernel, seconds_per_column, .. } in &field {
            self.candidates.retain(|known| known.plan != kernel.plan);
            let outcome = Outcome::Timed(seconds_per_column * scale);
            self.candidates.push(Candidate { plan: kernel.plan, code_bytes: kernel.code_bytes(), outcome });
        }
        let score = |Contender { kernel, seconds_per_column, .. }: &Contender| {
            let bulk =
                1.0 + COST_OF_DOUBLED_CODE * (kernel.code_bytes().clamp(1 << 10, 1 << 15) as f64 / 1024.0).log2();
            seconds_per_column * bulk * if Some(kernel.plan) == holder { CLEAR_GAIN } else { 1.0 }
        };
        field.sort_by(|a, b| score(a).total_cmp(&score(b)));
        let mut ranked = field.into_iter();
        let Some(best) = ranked.next() else { return Vec::new() };
        let kind = |contender: &Contender| (contender.kernel.plan.kernel, contender.kernel.plan.nr);
        let runner_up =
            ranked.find(|other| kind(other) != kind(&best)).filter(|other| score(other) < CLOSE * score(&best));
        [best].into_iter().chain(runner_up).collect()
    }
}

impl Candidate {
    fn not_built(plan: Plan, why: String) -> Self {
        Self { plan, code_bytes: 0, outcome: Outcome::NotBuilt(why) }
    }

    fn refused(plan: Plan, error: &Error) -> Self {
        Self::not_built(plan, if let Error::InvalidPlan(why) = error { why.clone() } else { error.to_string() })
    }
}
