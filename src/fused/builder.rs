//! The way from a graph and its options to a handle.

use std::marker::PhantomData;
use std::time::Instant;

use super::handle::{Fused, MOST_OPERANDS};
use crate::base::error::{Error, Result};
use crate::base::scalar::{Format, Scalar};
use crate::base::target::{Target, has_fma};
use crate::compile::core::Core;
use crate::explain::{Explanation, explain};
use crate::kernels::job::Job;
use crate::kernels::list;
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::kernels::space::Space;
use crate::math::graph::{self, Graph, GraphProgram};
use crate::math::program::{Summation, interpret};
use crate::matrix::preparation::Preparation;
use crate::matrix::signature::{Operand, Role, Signature};
use crate::matrix::storage::{Order, Storage};
use crate::registry;
use crate::runtime::compiled::Compiled;
use crate::runtime::engine::Engine;
use crate::system::float_mode::with_default_float_mode;
use crate::system::observe::{self, Event};
use crate::system::settings;
use crate::tuning::choose::Tuner;
use crate::tuning::effort::Effort;
use crate::tuning::report::Report;
use crate::tuning::stopwatch;
use crate::tuning::wisdom::{GraphQuestion, Lookup, Wisdom};

/// Unless the user says, a call is taken to work through this much memory: more than a core's own caches hold.
const USUAL_BYTES: usize = 4 << 20;

/// The options for a fused kernel, from [`Fused::builder`].
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `create` is called"]
pub struct FusedBuilder<'a, T> {
    pub(super) graph: &'a Graph,
    n: usize,
    blocks: Option<usize>,
    order: Order,
    /// The matrices that have an order and a leading dimension of their own.
    storages: Vec<(String, Order, usize)>,
    effort: Effort,
    summation: Option<Summation>,
    target: Option<Target>,
    plan: Option<Plan>,
    wisdom: Option<&'a Wisdom>,
    element: PhantomData<T>,
}

impl<T: Scalar> Fused<T> {
    /// Compiles a graph for row-major blocks of `n` columns with no gaps: times candidates and keeps the fastest.
    /// Blocks of 64 or 256 bytes to a row run fastest.
    #[track_caller]
    pub fn create(graph: &Graph, n: usize) -> Result<Self> {
        Self::builder(graph, n).create()
    }

    /// Like [`create`](Self::create), with other layouts and options.
    pub fn builder(graph: &Graph, n: usize) -> FusedBuilder<'_, T> {
        FusedBuilder {
            graph,
            n,
            blocks: None,
            order: Order::RowMajor,
            storages: Vec::new(),
            effort: Effort::default(),
            summation: None,
            target: None,
            plan: None,
            wisdom: None,
            element: PhantomData,
        }
    }
}

impl<'a, T: Scalar> FusedBuilder<'a, T> {
    /// The number of blocks in a typical call. It tells where the data will come from, and so what to time. If a call
    /// is far larger than the caches, results may be written past them. The default is as many as make 4 MB.
    pub fn blocks(self, count: usize) -> Self {
        Self { blocks: Some(count), ..self }
    }

    /// The storage order of every block. [`Order::ColumnMajor`] keeps each element's values together.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// The order of one argument or result, and the elements from one of its rows (or columns) to the next.
    pub fn storage(mut self, name: &str, order: Order, leading: usize) -> Self {
        self.storages.push((name.into(), order, leading));
        self
    }

    /// How hard to look for the fastest plan.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// How the matrices' sums are formed. The default is `FSSPMDM_SUMMATION`, or else [`Summation::Fast`].
    pub fn summation(self, summation: Summation) -> Self {
        Self { summation: Some(summation), ..self }
    }

    /// The instruction set to use. The default is `FSSPMDM_TARGET`, or else the best that this machine has.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Compiles this sparse or portable plan and times nothing. A plan that cannot run the graph makes create fail.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// As [`Builder::wisdom`](crate::Builder::wisdom).
    pub fn wisdom(self, wisdom: &'a Wisdom) -> Self {
        Self { wisdom: Some(wisdom), ..self }
    }

    /// Builds the handle.
    #[track_caller]
    pub fn create(&self) -> Result<Fused<T>> {
        let (started, target, n) = (Instant::now(), settings::target(self.target)?, self.n);
        if !target.is_supported() {
            return Err(Error::UnsupportedTarget(target));
        }
        observe::event(Event::Create, &format_args!("fused {} {target} n={n}", T::PRECISION))?;
        let (prefetch, summation) = (Prefetch::forced()?, Summation::chosen(self.summation)?);
        self.with_job(target, |job, space, mut report| {
            let kernel = match self.plan {
                Some(plan) => Compiled::new(job, plan)?,
                None => {
                    let question = GraphQuestion { graph: self.graph, summation, signature: job.signature, target };
                    let lookup = Lookup::for_graph(self.wisdom, &question);
                    let stopwatch = &stopwatch::on_ring::<MOST_OPERANDS>;
                    Tuner { job, space, effort: self.effort, prefetch, stopwatch }
                        .choose(lookup.as_ref(), &mut report)?
                }
            };
            report.keep(kernel.plan, kernel.code_bytes(), "this plan was asked for");
            let general = general_engine(job, space, kernel.plan)?;
            let matched = Engine::new(job, kernel, None)?;
            registry::count_create(&report, matched.code_bytes() + general.code_bytes())?;
            report.create_time = started.elapsed();
            let (parameters, signature) = (self.graph.parameters(), job.signature.clone());
            Ok(Fused { parameters, signature, matched, general, report, element: PhantomData })
        })
    }

    /// Generates the code for the forced plan, or else the estimated one, without running it.
    /// The target need not be one that this machine supports.
    pub fn explain(&self) -> Result<Explanation> {
        let started = Instant::now();
        self.with_job(settings::target(self.target)?, |job, space, report| {
            explain(job, space, self.plan, report, started)
        })
    }

    /// Computes slowly what every handle with these options must, bit for bit. Every matrix is row-major, with `n`
    /// columns and no gaps.
    #[doc(hidden)]
    pub fn interpret(&self, n: usize, arguments: &[&[T]], numbers: &[T], results: &mut [&mut [T]]) -> Result<()> {
        let program = with_default_float_mode(|| self.program())?.program;
        let parameters = self.graph.parameters();
        parameters.check_counts([arguments.len(), numbers.len(), results.len()])?;
        let operands = parameters.operands();
        let mut matrices = vec![numbers.iter().flat_map(|&number| vec![number; n]).collect::<Vec<_>>(); operands.len()];
        for (parameter, values) in
            parameters.matrices().zip(arguments.iter().copied().chain(results.iter().map(|r| &**r)))
        {
            if parameter.rows.checked_mul(n) != Some(values.len()) {
                let cause = Error::SliceLength { what: "the slice", shape: (parameter.rows, n), found: values.len() };
                return Err(parameter.refusal(cause));
            }
            matrices[parameter.operand] = values.to_vec();
        }
        for column in 0..n {
            let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
            for (matrix, (_, role, _)) in matrices.iter_mut().zip(&operands) {
                if role.has_inputs() {
                    inputs.extend(matrix.iter().skip(column).step_by(n).copied());
                }
                if role.has_outputs() {
                    outputs.extend(matrix.iter_mut().skip(column).step_by(n));
                }
            }
            let mut values = vec![T::default(); outputs.len()];
            interpret(&program, &inputs, &mut values, has_fma());
            for (entry, value) in outputs.into_iter().zip(values) {
                *entry = value;
            }
        }
        for (parameter, values) in parameters.results.iter().zip(results) {
            values.copy_from_slice(&matrices[parameter.operand]);
        }
        Ok(())
    }

    pub(super) fn program(&self) -> Result<GraphProgram> {
        graph::program(self.graph, T::PRECISION, Summation::chosen(self.summation)?)
    }

    pub(super) fn signature(&self) -> Result<Signature> {
        let parameters = self.graph.parameters();
        for (name, ..) in &self.storages {
            if parameters.matrices().all(|parameter| parameter.name != *name) {
                return Err(Error::InvalidGraph(format!("it has no argument or result named {name:?}")));
            }
        }
        let (mut operands, mut block_bytes) = (Vec::new(), 0usize);
        for (name, role, rows) in parameters.operands() {
            let (order, leading) = match self.storages.iter().rfind(|own| own.0 == name) {
                Some(&(_, order, leading)) => (order, leading),
                None if self.order == Order::ColumnMajor && role != Role::Numbers => (self.order, rows),
                None => (Order::RowMajor, self.n),
            };
            let storage = Storage::new::<T>("each block", (rows, self.n), order, leading)
                .map_err(|cause| Error::Parameter { name: name.into(), cause: Box::new(cause) })?;
            block_bytes = block_bytes.saturating_add(rows * self.n * size_of::<T>());
            operands.push(Operand { role, storage });
        }
        let blocks = self.blocks.unwrap_or(USUAL_BYTES / block_bytes.max(1)).max(1);
        Ok(Signature {
            operands,
            is_fixed: true,
            favours_all_widths: false,
            format: Format::of::<T>(),
            preparation: Preparation::NONE,
            graph_blocks: Some(blocks),
        })
    }

    /// Finds the program, and hands `finish` the job, its plans, and a report with no plan kept yet.
    fn with_job<R>(&self, target: Target, finish: impl FnOnce(&Job<'_>, &Space<'_>, Report) -> Result<R>) -> Result<R> {
        self.graph.check()?;
        let signature = &self.signature()?;
        with_default_float_mode(|| {
            let GraphProgram { ref program, structure, error_bound, plain_operations, entries } = self.program()?;
            let (operations, core) = (program.operations(), Core::of(target));
            let space = Space {
                program,
                operations,
                signature,
                core,
                stores: Stores::NonTemporal,
                only: None,
                micro_kernel: None,
            };
            let report = Report { entries, plain_operations, structure, error_bound, ..Report::new(&space, target) };
            finish(&Job::new(program, signature, target), &space, report)
        })
    }
}

/// The kernel for calls in any other layout: the kept plan's kind, on copies of every operand.
fn general_engine(job: &Job<'_>, space: &Space<'_>, kept: Plan) -> Result<Engine> {
    let signature = &Signature { is_fixed: false, ..job.signature.clone() };
    let (job, space) = (&Job { signature, ..job.clone() }, &Space { signature, ..*space });
    let kernel = Compiled::new(job, list::strategy(kept.kernel).usual(space, Some(1)))
        .or_else(|_| Compiled::new(job, list::portable(space)))?;
    Engine::new(job, kernel, None)
}
