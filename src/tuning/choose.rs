//! The policy of create: what is timed, on how much of the program, and what is fallen back on.

use std::ops::Range;

use super::effort::Effort;
use super::report::{Candidate, Outcome, Report};
use super::search::Search;
use super::stopwatch::MakeStopwatch;
use super::wisdom::Lookup;
use crate::base::error::Result;
use crate::base::target::Target;
use crate::kernels::fallback::Fallback;
use crate::kernels::job::Job;
use crate::kernels::list::{self, Seeds};
use crate::kernels::plan::{Kernel, Plan, Prefetch};
use crate::kernels::space::Space;
use crate::runtime::compiled::Compiled;

/// Larger programs are timed on some of their rows.
const SAMPLE_TERMS: usize = 400_000;
/// Larger last-level caches are shared by many cores.
const MOST_SAMPLE_BYTES: usize = 128 << 20;

pub(crate) struct Tuner<'a> {
    pub job: &'a Job<'a>,
    pub space: &'a Space<'a>,
    pub effort: Effort,
    /// What the kept kernel must prefetch, if its kind can.
    pub prefetch: Option<Prefetch>,
    pub stopwatch: MakeStopwatch<'a>,
}

impl Tuner<'_> {
    /// The kernel to keep. What was tried is added to the report.
    pub fn choose(&self, lookup: Option<&Lookup<'_>>, report: &mut Report) -> Result<Box<Compiled>> {
        let kernel = self.recall_or_find(lookup, report)?;
        match self.prefetch.map(|prefetch| Plan { prefetch, ..kernel.plan }) {
            Some(plan) if plan != kernel.plan && list::validate(&plan, self.space.machine().as_ref()).is_ok() => {
                Compiled::new(self.job, plan)
            }
            _ => Ok(kernel),
        }
    }

    /// The kernel for a plan from wisdom, or else for the one that is found, which wisdom then learns.
    fn recall_or_find(&self, lookup: Option<&Lookup<'_>>, report: &mut Report) -> Result<Box<Compiled>> {
        let Some(lookup) = lookup else { return self.find_or_fall_back(report) };
        for plan in lookup.plans(self.effort) {
            // A plan that no longer fits the product is passed over.
            if let Ok(kernel) = Compiled::new(self.job, plan) {
                report.from_wisdom = true;
                report.keep(plan, kernel.code_bytes(), "it came from wisdom");
                lookup.record(None);
                return Ok(kernel);
            }
        }
        let kernel = self.find_or_fall_back(report)?;
        if report.candidates.iter().any(|candidate| candidate.plan == kernel.plan && candidate.seconds().is_some()) {
            lookup.record(Some((kernel.plan, self.effort)));
        }
        Ok(kernel)
    }

    /// The kernel that is found. Where no code can be generated, it is a linked-in one if there is one for this
    /// program, and at last the portable one.
    fn find_or_fall_back(&self, report: &mut Report) -> Result<Box<Compiled>> {
        let asked_for = self.space.only.map(|only| only.0);
        let found = match self.find(&mut report.candidates) {
            Some(kernel) if kernel.plan.kernel.generates_code() || asked_for == Some(kernel.plan.kernel) => {
                return Ok(kernel);
            }
            found => found,
        };
        let linked = Compiled::new(self.job, list::strategy(Kernel::Linked).usual(self.space, None)).ok();
        let obstacle = || Fallback::of_system(self.job.target);
        let kernel = match (found, linked) {
            // A kind in plain Rust can win on its merits.
            (Some(kernel), linked)
                if kernel.plan.kernel != Kernel::Portable && (linked.is_none() || obstacle().is_none()) =>
            {
                return Ok(kernel);
            }
            (_, Some(kernel)) | (Some(kernel), None) => kernel,
            (None, None) => Compiled::new(self.job, list::portable(self.space))?,
        };
        report.fallback = obstacle();
        if report.fallback.is_none() && self.job.target != Target::Portable {
            report.fallback = Some(Fallback::NoCandidate);
        }
        report.keep(kernel.plan, 0, "no generated code could be used");
        Ok(kernel)
    }

    /// The fastest kernel; or the likeliest, if none can be timed; or `None`, if none compiles.
    fn find(&self, candidates: &mut Vec<Candidate>) -> Option<Box<Compiled>> {
        let Seeds { plans: seeds, left_out } = list::seeds(self.space);
        candidates.extend(left_out.into_iter().map(|(plan, why)| Candidate::not_built(plan, why)));
        let sampled = Job { sums: self.sampled_sums(), is_candidate: true, ..self.job.clone() };
        let stopwatch = match self.reason_not_to_time(&seeds) {
            Some(why) => Err(why.to_owned()),
            None => (self.stopwatch)(&sampled).map_err(|error| error.to_string()),
        };
        match stopwatch {
            Ok(stopwatch) => {
                let winner = Search::new(&sampled, self.effort, stopwatch, candidates).run(self.space, seeds);
                winner.and_then(|winner| self.finish(winner, &sampled))
            }
            Err(why) => self.first_that_compiles(seeds, &why, candidates),
        }
    }

    fn reason_not_to_time(&self, seeds: &[Plan]) -> Option<&'static str> {
        let has_empty_operand = self.job.signature.operands.iter().any(|operand| operand.storage.extent() == 0);
        if self.effort == Effort::Estimate {
            Some("the effort level asks for no timing")
        } else if has_empty_operand || self.job.program.coefficients().is_empty() {
            Some("there is nothing to time")
        } else if self.effort == Effort::Measure
            && list::strategy(seeds[0].kernel).is_certain(self.space)
            && self.job.micro_kernel.is_none()
        {
            Some("no other kind of kernel comes close on such a product")
        } else if seeds[0] == list::portable(self.space) || seeds[0].kernel == Kernel::Linked {
            Some("there is no other candidate")
        } else {
            None
        }
    }

    /// Rows from the middle of A, if it is too large to time whole.
    fn sampled_sums(&self) -> Range<usize> {
        let program = self.job.program;
        let work = program.coefficients().len() + program.len();
        // Without generated code the portable kernel is in the race, and it always runs every sum.
        let must_run_whole = program.temporaries() > 0 || self.job.signature.is_graph() || self.space.core.is_none();
        if work <= SAMPLE_TERMS || must_run_whole {
            return self.job.sums.clone();
        }
        let mut share = SAMPLE_TERMS as f64 / work as f64;
        if self.space.comes_from_memory() {
            // A sample that fits the caches would favour the wrong plans.
            let wanted_bytes = (2 * self.space.caches().last).min(MOST_SAMPLE_BYTES);
            share = share.max(wanted_bytes as f64 / self.space.bytes_with_entries() as f64);
        }
        let count = ((share * program.len() as f64) as usize).max(64).min(program.len());
        let first = (program.len() - count) / 2;
        first..first + count
    }

    /// The kernel to keep for a winner, which as a candidate may lack rows, or code for other ranges of columns.
    fn finish(&self, winner: Box<Compiled>, sampled: &Job<'_>) -> Option<Box<Compiled>> {
        let (plan, has_all_rows) = (winner.plan, sampled.sums == self.job.sums);
        if has_all_rows && sampled.staging(&plan) == self.job.staging(&plan) {
            return Some(winner);
        }
        match Compiled::new(self.job, plan) {
            Ok(kernel) => Some(kernel),
            // It is right as it is, only slower on some calls.
            Err(_) if has_all_rows => Some(winner),
            Err(_) => None,
        }
    }

    fn first_that_compiles(
        &self,
        seeds: Vec<Plan>,
        why: &str,
        candidates: &mut Vec<Candidate>,
    ) -> Option<Box<Compiled>> {
        let mut winner = None;
        for plan in seeds {
            if winner.is_some() {
                candidates.push(Candidate::not_built(plan, "estimated to be slower"));
                continue;
            }
            match Compiled::new(self.job, plan) {
                Ok(kernel) => {
                    let outcome = Outcome::Untimed(why.into());
                    candidates.push(Candidate { plan, code_bytes: kernel.code_bytes(), outcome });
                    winner = Some(kernel);
                }
                Err(error) => candidates.push(Candidate::refused(plan, &error)),
            }
        }
        winner
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::base::scalar::Precision;
    use crate::compile::core::Core;
    use crate::kernels::plan::Stores;
    use crate::math::program::{Program, Scaling};
    use crate::matrix::layout::Layout;
    use crate::matrix::operator::Operator;
    use crate::tuning::stopwatch::Stopwatch;

    /// Gives each plan the time that a test has chosen. Every seventh measurement is disturbed, but no plan twice:
    /// in a race of seven, it would be the same plan in every round.
    struct Scripted {
        microseconds: fn(&Plan) -> f64,
        measurements: usize,
        disturbed: Vec<Plan>,
    }

    impl Stopwatch for Scripted {
        fn time(&mut self, kernel: &Compiled, runs: usize) -> Result<f64> {
            self.measurements += 1;
            let mut disturbance = 1.0;
            if self.measurements.is_multiple_of(7) && !self.disturbed.contains(&kernel.plan) {
                disturbance = 5.0;
                self.disturbed.push(kernel.plan);
            }
            Ok(1e-6 * (self.microseconds)(&kernel.plan) * runs as f64 * disturbance)
        }

        fn columns_for(&self, _: &Compiled) -> usize {
            64
        }

        fn elapsed(&self) -> Duration {
            Duration::ZERO
        }
    }

    /// `None` on a machine that generates no code.
    fn kept(microseconds: fn(&Plan) -> f64) -> Option<Plan> {
        let entries = (0..400).map(|at| (at / 20, at % 20, 1.5 + at as f64));
        let a = Operator::from_entries((20, 20), entries).unwrap();
        let program = &Program::plain(&a, Scaling::new(Precision::F64, 1.0, 0.0).unwrap(), false).unwrap();
        let (signature, target) = (&Layout::packed(64).resolve::<f64>(a.shape()).unwrap(), Target::detect());
        let (operations, core) = (program.operations(), Some(Core::of(target)?));
        let tuner = Tuner {
            job: &Job::new(program, signature, target),
            space: &Space {
                program,
                operations,
                signature,
                core,
                stores: Stores::Cached,
                only: None,
                micro_kernel: None,
            },
            effort: Effort::Measure,
            prefetch: None,
            stopwatch: &|_| Ok(Box::new(Scripted { microseconds, measurements: 0, disturbed: Vec::new() })),
        };
        Some(tuner.find(&mut Vec::new()).unwrap().plan)
    }

    #[test]
    fn the_fastest_kind_is_kept() {
        let Some(looped) = kept(|plan| if plan.kernel == Kernel::Looped { 1.0 } else { 1.2 }) else { return };
        assert_eq!(looped.kernel, Kernel::Looped);
        assert_eq!(kept(|plan| if plan.kernel == Kernel::Dense { 1.0 } else { 1.2 }).unwrap().kernel, Kernel::Dense);
    }

    #[test]
    fn the_search_climbs_from_the_fastest_seed() {
        let fewer_rows_are_faster = |plan: &Plan| match (plan.kernel, plan.nr) {
            (Kernel::Sparse, 2) => 1.0 + plan.mr as f64,
            _ => 100.0,
        };
        let Some(plan) = kept(fewer_rows_are_faster) else { return };
        assert!(plan.kernel == Kernel::Sparse && plan.nr == 2 && plan.mr <= 3, "{plan}");
    }
}
