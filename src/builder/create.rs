//! The way from an operator and its options to a handle.

use std::marker::PhantomData;
use std::time::Instant;

use super::Builder;
use super::assemble::{Extras, assemble};
use crate::base::error::{Error, Result};
use crate::base::scalar::{Element, Scalar};
use crate::base::target::Target;
use crate::compile::core::Core;
use crate::explain::{Explanation, explain};
use crate::handle::FsSpmdm;
use crate::kernels::job::Job;
use crate::kernels::list;
use crate::kernels::plan::{Kernel, Plan, Prefetch};
use crate::kernels::space::Space;
use crate::math::algebra::{self, PieceOrder, Rewritten};
use crate::math::program::{ComplexScaling, Operations, Program, Summation};
use crate::matrix::signature::Signature;
use crate::registry;
use crate::runtime::compiled::Compiled;
use crate::system::float_mode::with_default_float_mode;
use crate::system::observe::{self, Event};
use crate::system::room::ensure_room;
use crate::system::settings;
use crate::tuning::choose::Tuner;
use crate::tuning::report::Report;
use crate::tuning::stopwatch;
use crate::tuning::wisdom::{Lookup, Question};

impl<'a, T: Element> Builder<'a, T> {
    /// Builds the handle.
    #[track_caller]
    pub fn create(&self) -> Result<FsSpmdm<T>> {
        let target = settings::target(self.target)?;
        if !target.is_supported() {
            return Err(Error::UnsupportedTarget(target));
        }
        let ((m, k), n) = (self.a.shape(), self.layout.resolve::<T>(self.a.shape())?.columns());
        observe::event(Event::Create, &format_args!("fsspmdm {} {target} m={m} n={n} k={k}", T::Real::PRECISION))?;
        ensure_room("a handle", 0)?;
        let prefetch = Prefetch::forced()?;
        let prefetch = if self.is_forced() { None } else { prefetch };
        let started = Instant::now();
        let lookup = with_default_float_mode(|| self.lookup(target))?;
        self.with_job(target, lookup.as_ref(), |job, space, mut report| {
            let tuner = Tuner { job, space, effort: self.effort, prefetch, stopwatch: &stopwatch::on_sample::<2> };
            let kernel = match self.forced_plan(space) {
                Some(plan) => Compiled::new(job, plan)?,
                None => tuner.choose(lookup.as_ref(), &mut report)?,
            };
            report.keep(kernel.plan, kernel.code_bytes(), "this plan was asked for");
            let is_free_to_choose = !self.is_forced() && self.only.is_none() && target != Target::Portable;
            let extras = Extras {
                may_stream: prefetch.is_none_or(|prefetch| prefetch == Prefetch::NextPanel),
                may_add_kinds: space.signature.favours_all_widths && is_free_to_choose,
            };
            let product = assemble(job, kernel, space, extras, &mut report)?;
            registry::count_create(&report, product.code_bytes())?;
            report.create_time = started.elapsed();
            let pattern = if self.updatable { Some((self.a.clone(), self.scaling()?.real())) } else { None };
            Ok(FsSpmdm { product: *product, report, pattern, element: PhantomData })
        })
    }

    /// Generates the code for the forced plan, or else the estimated one, without running it.
    /// The target need not be one that this machine supports.
    pub fn explain(&self) -> Result<Explanation> {
        let started = Instant::now();
        let target = settings::target(self.target)?;
        self.with_job(target, None, |job, space, report| explain(job, space, self.forced_plan(space), report, started))
    }

    fn is_forced(&self) -> bool {
        self.plan.is_some() || self.micro_kernel.is_some_and(|kernel| kernel.is_forced)
    }

    fn forced_plan(&self, space: &Space<'_>) -> Option<Plan> {
        match self.plan {
            None if self.is_forced() => Some(list::strategy(Kernel::Custom).usual(space, None)),
            plan => plan,
        }
    }

    /// The wisdom for this product, unless the plan is forced.
    fn lookup(&self, target: Target) -> Result<Option<Lookup<'a>>> {
        if self.is_forced() {
            return Ok(None);
        }
        let Self { a, updatable, stores, only, .. } = *self;
        let (scaling, summation) = (self.scaling()?, Summation::chosen(self.summation)?);
        let signature = &self.signature()?;
        let micro_kernel = self.micro_kernel.map(|kernel| kernel.name);
        let question = Question { a, scaling, summation, updatable, signature, stores, only, micro_kernel, target };
        Ok(Lookup::new(self.wisdom, &question))
    }

    fn scaling(&self) -> Result<ComplexScaling> {
        let scaling = ComplexScaling::new(self.accumulation, self.alpha.to_complex(), self.beta.to_complex())?;
        let inputs = [("A", self.a.is_complex()), ("alpha", scaling.alpha.im != 0.0), ("beta", scaling.beta.im != 0.0)];
        for (what, is_complex) in inputs {
            if is_complex && !T::IS_COMPLEX {
                return Err(Error::Complex { what, needs: "the handle's B and C are real" });
            }
        }
        Ok(scaling)
    }

    /// Whether the program is that of A's real form. An updatable A may get imaginary parts later.
    fn uses_real_form(&self) -> bool {
        if self.updatable { self.a.is_complex() } else { self.a.has_imaginary_values() }
    }

    fn signature(&self) -> Result<Signature> {
        let signature = self.layout.resolve::<T>(self.a.shape())?;
        // It must agree with the program on which imaginary parts are zero, even if the caller flushes denormals.
        with_default_float_mode(|| {
            Ok(Signature { preparation: self.scaling()?.preparation(self.uses_real_form()), ..signature })
        })
    }

    /// The program, and the operations of the plain one.
    pub(super) fn program(&self) -> Result<(Rewritten, Operations)> {
        self.program_from(None)
    }

    fn program_from(&self, lookup: Option<&Lookup<'_>>) -> Result<(Rewritten, Operations)> {
        let is_plain = Summation::chosen(self.summation)? == Summation::Plain || self.updatable;
        let scaling = self.scaling()?.real();
        let a =
            if self.uses_real_form() { self.a.real_form(scaling.precision, self.updatable)? } else { self.a.clone() };
        let plain = Program::plain(&a, scaling, self.updatable)?;
        let operations = plain.operations();
        let factor_rows: Vec<_> = a.factors().map(|factor| factor.rows()).collect();
        drop(a);
        let mut rewritten = match lookup {
            _ if is_plain => algebra::in_range(plain, &factor_rows)?,
            Some(lookup) => lookup.rewrite(plain, &factor_rows)?,
            None => algebra::rewrite(plain, &factor_rows, PieceOrder::Local)?,
        };
        if factor_rows.len() > 1 {
            rewritten.program = rewritten.program.without_copies()?;
        }
        Ok((rewritten, operations))
    }

    /// Finds the program, and hands `finish` the job, its plans, and a report with no plan kept yet.
    fn with_job<R>(
        &self,
        target: Target,
        lookup: Option<&Lookup<'_>>,
        finish: impl FnOnce(&Job<'_>, &Space<'_>, Report) -> Result<R>,
    ) -> Result<R> {
        let signature = &self.signature()?;
        if self.only.is_some_and(|only| only.1.is_some_and(|nr| !(1..=4).contains(&nr))) {
            return Err(Error::InvalidPlan("the only width to consider must be from 1 to 4 vectors".into()));
        }
        with_default_float_mode(|| {
            let (Rewritten { program, structure, error_bound }, plain_operations) = self.program_from(lookup)?;
            let (program, operations, core) = (&program, program.operations(), Core::of(target));
            // Wider sums leave little more than the last rounding.
            let narrowing = program.precision.epsilon() / T::Real::PRECISION.epsilon();
            let error_bound = if narrowing < 1.0 { 0.5 + narrowing * error_bound } else { error_bound };
            let (stores, only, micro_kernel) = (self.stores, self.only, self.micro_kernel.as_ref());
            let space = Space { program, operations, signature, core, stores, only, micro_kernel };
            let entries = self.a.stored_entries();
            let report = Report { entries, plain_operations, structure, error_bound, ..Report::new(&space, target) };
            let report = if T::IS_COMPLEX { report.for_complex(self.a, signature.preparation) } else { report };
            finish(&Job { micro_kernel, ..Job::new(program, signature, target) }, &space, report)
        })
    }
}
