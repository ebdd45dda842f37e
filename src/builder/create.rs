//! The way from an operator and its options to a handle.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::Builder;
use super::assemble::assemble;
use crate::algebra::{self, Rewritten};
use crate::error::{Error, Result};
use crate::exec::Compiled;
use crate::explain::{Explanation, explain};
use crate::float_mode::with_default_float_mode;
use crate::handle::FsSpmdm;

use crate::lower::Job;
use crate::observe::{self, Event};
use crate::plan::{Kernel, Plan, Prefetch, Space};
use crate::program::{Operations, Program, Scaling, Summation};
use crate::room::ensure_room;
use crate::scalar::{Element, Scalar};
use crate::target::Target;
use crate::tune::{self, Report};
use crate::wisdom::{Lookup, Question};
use crate::{isa, registry, settings};

impl<'a, T: Element> Builder<'a, T> {
    /// Builds the handle.
    #[track_caller]
    pub fn create(&self) -> Result<FsSpmdm<T>> {
        let target = self.chosen_target()?;
        if !target.is_supported() {
            return Err(Error::UnsupportedTarget(target));
        }
        let ((m, k), n) = (self.a.shape(), self.layout.resolve::<T>(self.a.shape())?.columns());
        observe::event(Event::Create, &format_args!("fsspmdm {} {target} m={m} n={n} k={k}", T::Real::PRECISION))?;
        ensure_room("a handle", 0)?;
        let prefetch = settings::prefetch()?.filter(|_| self.plan.is_none());
        let started = Instant::now();
        let lookup = self.lookup(target)?;
        self.with_job(target, lookup.as_ref(), |job, space, mut report| {
            let mut kernel = match self.plan {
                Some(plan) => Compiled::new(job, plan)?,
                None => self.choose(job, space, lookup.as_ref(), &mut report)?,
            };
            if with_prefetch(kernel.plan, prefetch) != kernel.plan {
                kernel = Compiled::new(job, with_prefetch(kernel.plan, prefetch))?;
            }
            report.keep(kernel.plan, kernel.code_bytes(), "this plan was asked for");
            let may_stream = prefetch.is_none_or(|prefetch| prefetch == Prefetch::NextPanel);
            let engine = assemble(job, kernel, may_stream.then_some(space), &mut report)?;
            registry::count_create(T::Real::PRECISION, [m, n, k], engine.code_bytes())?;
            report.create_time = started.elapsed();
            let pattern = self.updatable.then_some((self.a.clone(), self.scaling()?));
            Ok(FsSpmdm { engine, report, pattern, element: PhantomData })
        })
    }

    /// Generates the code for the forced plan, or else the estimated one, without running it.
    /// The target need not be one that this machine supports.
    pub fn explain(&self) -> Result<Explanation> {
        let started = Instant::now();
        self.with_job(self.chosen_target()?, None, |job, space, mut report| {
            report.plan = self.plan.unwrap_or_else(|| space.seeds().0[0]);
            let mut explanation = explain(job, report)?;
            explanation.report.keep(explanation.report.plan, explanation.code.len(), "it was only explained");
            explanation.report.create_time = started.elapsed();
            Ok(explanation)
        })
    }

    /// The wisdom for this product, unless the plan is forced.
    fn lookup(&self, target: Target) -> Result<Option<Lookup<'a>>> {
        if self.plan.is_some() {
            return Ok(None);
        }
        let Self { a, updatable, stores, only, .. } = *self;
        let (scaling, summation) = (self.scaling()?, self.chosen_summation()?);
        let operands = self.layout.resolve::<T>(a.shape())?;
        Ok(Lookup::new(self.wisdom, &Question { a, scaling, summation, updatable, operands, stores, only, target }))
    }

    /// The kernel for a plan from wisdom, or else the tuner's. A plan that no longer fits the product is passed over.
    fn choose(
        &self,
        job: &Job<'_>,
        space: &Space<'_>,
        lookup: Option<&Lookup<'_>>,
        report: &mut Report,
    ) -> Result<Compiled> {
        let Some(lookup) = lookup else { return tune::choose(job, space, self.effort, &mut report.candidates) };
        if let Some(kernel) = lookup.plans(self.effort).find_map(|plan| Compiled::new(job, plan).ok()) {
            report.from_wisdom = true;
            report.keep(kernel.plan, kernel.code_bytes(), "it came from wisdom");
            lookup.record(None);
            return Ok(kernel);
        }
        let kernel = tune::choose(job, space, self.effort, &mut report.candidates)?;
        if report.candidates.iter().any(|candidate| candidate.plan == kernel.plan && candidate.seconds().is_some()) {
            lookup.record(Some((kernel.plan, self.effort)));
        }
        Ok(kernel)
    }

    fn chosen_summation(&self) -> Result<Summation> {
        self.summation.map_or_else(|| settings::read("FSSPMDM_SUMMATION").map(Option::unwrap_or_default), Ok)
    }

    fn scaling(&self) -> Result<Scaling> {
        Scaling::new(self.accumulation, self.alpha.into(), self.beta.into())
    }

    fn chosen_target(&self) -> Result<Target> {
        self.target.map_or_else(|| Ok(settings::read("FSSPMDM_TARGET")?.unwrap_or_else(Target::detect)), Ok)
    }

    /// The program, and the operations of the plain one.
    pub(super) fn program(&self) -> Result<(Rewritten, Operations)> {
        self.program_from(None)
    }

    fn program_from(&self, lookup: Option<&Lookup<'_>>) -> Result<(Rewritten, Operations)> {
        let is_plain = self.chosen_summation()? == Summation::Plain || self.updatable;
        let plain = Program::plain(self.a, self.scaling()?, self.updatable)?;
        let operations = plain.operations();
        let factor_rows: Vec<_> = self.a.factors().map(|factor| factor.rows()).collect();
        let rewritten = match lookup {
            _ if is_plain => algebra::in_range(plain, &factor_rows)?,
            Some(lookup) => lookup.rewrite(plain, &factor_rows)?,
            None => algebra::rewrite(plain, &factor_rows)?,
        };
        Ok((rewritten, operations))
    }

    /// Finds the program, and hands `finish` the job, its plans, and a report with no plan kept yet.
    fn with_job<R>(
        &self,
        target: Target,
        lookup: Option<&Lookup<'_>>,
        finish: impl FnOnce(&Job<'_>, &Space<'_>, Report) -> Result<R>,
    ) -> Result<R> {
        let operands = self.layout.resolve::<T>(self.a.shape())?;
        if self.only.is_some_and(|only| only.1.is_some_and(|nr| !(1..=4).contains(&nr))) {
            return Err(Error::InvalidPlan("the only width to consider must be from 1 to 4 vectors".into()));
        }
        with_default_float_mode(|| {
            let (Rewritten { program, structure, error_bound }, plain_operations) = self.program_from(lookup)?;
            let (program, operations, machine) = (&program, program.operations(), isa::machine(target));
            // Wider sums leave little more than the last rounding.
            let narrowing = program.precision.epsilon() / T::Real::PRECISION.epsilon();
            let error_bound = if narrowing < 1.0 { 0.5 + narrowing * error_bound } else { error_bound };
            let space = Space { program, operations, operands, machine, stores: self.stores, only: self.only };
            let report = Report {
                shape: self.a.shape(),
                entries: self.a.stored_entries(),
                n: operands.columns(),
                precision: T::Real::PRECISION,
                target,
                plain_operations,
                operations,
                structure,
                error_bound,
                candidates: Vec::new(),
                plan: space.portable(),
                from_wisdom: false,
                streaming_plan: None,
                create_time: Duration::ZERO,
            };
            finish(&Job { program, operands, target, sums: 0..program.len(), is_candidate: false }, &space, report)
        })
    }
}

/// The plan with a forced strategy, if its kernel prefetches at all.
fn with_prefetch(plan: Plan, forced: Option<Prefetch>) -> Plan {
    forced.filter(|_| plan.kernel == Kernel::Sparse).map_or(plan, |prefetch| Plan { prefetch, ..plan })
}
