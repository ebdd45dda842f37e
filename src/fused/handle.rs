//! The handle of a fused kernel, and the checks on a call of it.

use std::fmt;
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::blocks::{Batch, Blocks, BlocksMut};
use super::parameters::{Parameter, Parameters};
use crate::base::error::{Error, Result};
use crate::base::scalar::Scalar;
use crate::matrix::signature::Signature;
use crate::matrix::storage::check_length;
use crate::matrix::strided::Strided;
use crate::runtime::compiled::Call;
use crate::runtime::engine::{Engine, Threads};
use crate::tuning::report::Report;

/// At least the operands of any graph: its matrices, and one for its numbers.
pub(super) const MOST_OPERANDS: usize = crate::math::graph::Graph::MAX_MATRICES + 1;

/// A [`Graph`](super::Graph), compiled. It is `Send + Sync`, and any number of threads may execute at once.
///
/// It is fastest on the layout that it was created for. Any other number of columns, order or strides gives the same
/// bits, through copies. A call that is refused leaves its results untouched.
pub struct Fused<T> {
    pub(super) parameters: Parameters,
    pub(super) signature: Signature,
    /// For the layout of the signature.
    pub(super) matched: Engine,
    /// For every other layout.
    pub(super) general: Engine,
    pub(super) report: Report,
    pub(super) element: PhantomData<T>,
}

/// One matrix of a call.
struct Passed<'p> {
    parameter: &'p Parameter,
    start: *const u8,
    batch: Batch,
    is_written: bool,
}

impl<T: Scalar> Fused<T> {
    /// Runs the kernel on the calling thread. Each slice holds the same number of blocks in the handle's layout, one
    /// after another. [`parameters`](Self::parameters) gives the order: an argument that is updated is among the results.
    pub fn execute(&self, arguments: &[&[T]], numbers: &[T], results: &mut [&mut [T]]) -> Result<()> {
        self.on_slices(arguments, numbers, results, Threads::Caller)
    }

    /// Like [`execute`](Self::execute), with the same bits, on the current rayon pool.
    pub fn par_execute(&self, arguments: &[&[T]], numbers: &[T], results: &mut [&mut [T]]) -> Result<()> {
        self.on_slices(arguments, numbers, results, Threads::Pool)
    }

    /// Like [`execute`](Self::execute), on matrices that know their shape and strides. All have the same number of
    /// columns and of blocks, except that an argument with one block serves them all.
    pub fn execute_views(
        &self,
        arguments: &[Blocks<'_, T>],
        numbers: &[T],
        results: &mut [BlocksMut<'_, T>],
    ) -> Result<()> {
        self.on_views(arguments, numbers, results, Threads::Caller)
    }

    /// Like [`execute_views`](Self::execute_views), with the same bits, on the current rayon pool.
    pub fn par_execute_views(
        &self,
        arguments: &[Blocks<'_, T>],
        numbers: &[T],
        results: &mut [BlocksMut<'_, T>],
    ) -> Result<()> {
        self.on_views(arguments, numbers, results, Threads::Pool)
    }

    /// What a call passes, and in which order.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Every candidate with its time for one block, the structure found in the matrices, and what was kept.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Frees the handle and its code, as dropping it does.
    pub fn destroy(self) {}

    fn on_slices(&self, arguments: &[&[T]], numbers: &[T], results: &mut [&mut [T]], threads: Threads) -> Result<()> {
        self.parameters.check_counts([arguments.len(), numbers.len(), results.len()])?;
        let read = arguments.iter().map(|values| (values.as_ptr(), values.len(), false));
        let written = results.iter_mut().map(|values| (values.as_mut_ptr().cast_const(), values.len(), true));
        let mut passed = SmallVec::<Passed<'_>, 8>::new();
        for (parameter, (start, len, is_written)) in self.parameters.matrices().zip(read.chain(written)) {
            let storage = self.signature.operands[parameter.operand].storage;
            let step = storage.batch_step();
            let count = len.div_ceil(step.max(1));
            check_length("a whole number of blocks", len, storage.extent(), count, step)
                .map_err(|cause| parameter.refusal(cause))?;
            passed.push(Passed { parameter, start: start.cast(), batch: Batch { count, step, storage }, is_written });
        }
        // Unlike a view, a slice of one block is more likely a mistake than meant for all blocks.
        let count = passed[passed.len() - 1].batch.count;
        if let Some(other) = passed.iter().find(|other| other.batch.count != count) {
            return Err(other.parameter.refusal(Error::BlockCount { expected: count, found: other.batch.count }));
        }
        // SAFETY: the slices hold their blocks, and the borrows keep the results apart from all else.
        unsafe { self.run(&passed, numbers, threads) }
    }

    fn on_views(
        &self,
        arguments: &[Blocks<'_, T>],
        numbers: &[T],
        results: &mut [BlocksMut<'_, T>],
        threads: Threads,
    ) -> Result<()> {
        self.parameters.check_counts([arguments.len(), numbers.len(), results.len()])?;
        let read = arguments.iter().map(|blocks| (blocks.start, blocks.batch, false));
        let written = results.iter().map(|blocks| (blocks.start.cast_const(), blocks.batch, true));
        let mut passed = SmallVec::<Passed<'_>, 8>::new();
        for (parameter, (start, batch, is_written)) in self.parameters.matrices().zip(read.chain(written)) {
            passed.push(Passed { parameter, start: start.cast(), batch, is_written });
        }
        // SAFETY: the views are valid, and the borrows keep the results apart from all else.
        unsafe { self.run(&passed, numbers, threads) }
    }

    /// # Safety
    /// There is a valid batch for each parameter, the results last, and no result overlaps anything else.
    unsafe fn run(&self, passed: &[Passed<'_>], numbers: &[T], threads: Threads) -> Result<()> {
        let Batch { count, storage: last, .. } = passed[passed.len() - 1].batch;
        let mut is_matched = last.columns == self.signature.columns();
        for Passed { parameter, batch, is_written, .. } in passed {
            let (expected, found) = ((parameter.rows, last.columns), (batch.storage.rows, batch.storage.columns));
            if found != expected {
                return Err(parameter.refusal(Error::Shape { what: "each block", expected, found }));
            }
            if batch.count != count && (*is_written || batch.count != 1) {
                return Err(parameter.refusal(Error::BlockCount { expected: count, found: batch.count }));
            }
            is_matched &= batch.storage.steps() == self.signature.operands[parameter.operand].storage.steps();
        }
        let engine = if is_matched { &self.matched } else { &self.general };
        // SAFETY: the caller's promise, and the shapes are the signature's. Small calls have less to copy.
        unsafe {
            match self.signature.operands.len() {
                ..=4 => self.run_on::<4>(engine, passed, numbers, threads),
                _ => self.run_on::<MOST_OPERANDS>(engine, passed, numbers, threads),
            }
        }
    }

    unsafe fn run_on<const N: usize>(
        &self,
        engine: &Engine,
        passed: &[Passed<'_>],
        numbers: &[T],
        threads: Threads,
    ) -> Result<()> {
        let (Batch { count, storage, .. }, element) = (passed[passed.len() - 1].batch, size_of::<T>());
        let mut call = Call { matrices: [Strided::NOWHERE; N], columns: storage.columns, steps: None };
        let mut steps = [0; N];
        for Passed { parameter, start, batch, .. } in passed {
            call.matrices[parameter.operand] = Strided::new(*start, &batch.storage, element);
            steps[parameter.operand] = if batch.count > 1 { batch.step * element } else { 0 };
        }
        if let Some(operand) = self.parameters.numbers_operand {
            call.matrices[operand] = Strided { start: numbers.as_ptr().cast_mut().cast(), down: element, across: 0 };
        }
        // SAFETY: the caller's promise.
        unsafe { engine.run_batch(&Call { steps: Some(steps), ..call }, count, threads) }
    }
}

impl Parameter {
    pub(super) fn refusal(&self, cause: Error) -> Error {
        Error::Parameter { name: self.name.clone(), cause: Box::new(cause) }
    }
}

impl Parameters {
    /// The arguments, and then the results.
    pub(super) fn matrices(&self) -> impl Iterator<Item = &Parameter> {
        self.arguments.iter().chain(&self.results)
    }

    /// Refuses a call unless it has so many arguments, numbers and results.
    pub(super) fn check_counts(&self, found: [usize; 3]) -> Result<()> {
        let expected = [self.arguments.len(), self.numbers.len(), self.results.len()];
        for (index, what) in ["arguments", "numbers", "results"].into_iter().enumerate() {
            if found[index] != expected[index] {
                return Err(Error::ParameterCount { what, expected: expected[index], found: found[index] });
            }
        }
        Ok(())
    }
}

impl<T> fmt::Debug for Fused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fused")
            .field("parameters", &self.parameters)
            .field("plan", &self.report.plan)
            .finish_non_exhaustive()
    }
}
