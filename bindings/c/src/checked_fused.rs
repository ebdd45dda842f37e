//! A fused kernel of either precision, and the checked calls on it.

use std::ffi::{CStr, c_int, c_void};

use fsspmdm::fused::{Blocks, BlocksMut, Fused, Graph, Parameter};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Error, Order, Scalar, Summation};

use crate::arguments::{self, check_pointer, flag, size, slice};
use crate::footprint::{are_apart, span};
use crate::message::{ReportTexts, Topic};
use crate::object::{self, Kind, Object};
use crate::options::{self, FusedOptions};
use crate::status::{FSSPMDM_OVERLAP, Result, Status, failure, guard, invalid};

const DECLARE_UPDATE: &str = "to work in place, declare the argument with `update`, and pass it only among the results";

/// Fixed matrices and the pointwise work between them, compiled as one kernel.
pub struct OpaqueFused(());

/// One argument or result of a fused kernel, with a shape and strides of its own.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct StridedBlocks {
    /// The first entry of the first block.
    pub start: *const c_void,
    /// The numbers of blocks, rows and columns.
    pub shape: [i64; 3],
    /// Elements from one block, one row and one column to the next. The last or the one before it must be 1.
    pub strides: [i64; 3],
}

/// An array as C passes it: its length and its start.
pub(crate) type Array<T> = (i64, *const T);

/// One matrix of a call, whose pointer has been checked.
struct Passed<'p, T> {
    name: &'p str,
    start: *const T,
    shape: [usize; 3],
    strides: [isize; 3],
    /// Elements from the first entry to the last.
    extent: usize,
}

impl<'p, T> Passed<'p, T> {
    fn new(parameter: &'p Parameter, blocks: StridedBlocks) -> Result<Self> {
        let (name, start) = (parameter.name.as_str(), blocks.start.cast());
        let mut passed = Self { name, start, shape: [0; 3], strides: [0; 3], extent: 1 };
        for axis in 0..3 {
            let (length, stride) = (blocks.shape[axis], blocks.strides[axis]);
            if length < 0 || stride < 0 {
                let cause =
                    format_args!("{name} has the shape {:?} and the strides {:?}", blocks.shape, blocks.strides);
                return Err(invalid(format_args!("{cause}, but none may be negative")));
            }
            let (length, stride) = (size(name, length)?, size(name, stride)?);
            (passed.shape[axis], passed.strides[axis]) = (length, stride as isize);
            passed.extent = span(length, stride, passed.extent);
        }
        check_pointer(name, start, passed.extent)?;
        Ok(passed)
    }

    fn overlaps(&self, start: *const T, extent: usize) -> bool {
        self.extent > 0 && extent > 0 && !are_apart(self.start, self.extent, start, extent)
    }

    fn refusal(&self, cause: Error) -> Error {
        Error::Parameter { name: self.name.into(), cause: Box::new(cause) }
    }
}

fn check_apart<T>(arguments: &[Passed<'_, T>], numbers: &[T], results: &[Passed<'_, T>]) -> Result {
    for (index, result) in results.iter().enumerate() {
        let refuse = |other: &str| Err(failure(FSSPMDM_OVERLAP, format_args!("{} overlaps {other}", result.name)));
        if let Some(argument) = arguments.iter().find(|other| result.overlaps(other.start, other.extent)) {
            return refuse(&format!("{}; {DECLARE_UPDATE}", argument.name));
        }
        if let Some(earlier) = results[..index].iter().find(|other| result.overlaps(other.start, other.extent)) {
            return refuse(earlier.name);
        }
        if result.overlaps(numbers.as_ptr(), numbers.len()) {
            return refuse("the numbers");
        }
    }
    Ok(())
}

/// The caller's array, which is read only if it has an item for each name.
unsafe fn counted<'a, I, N>(
    what: &'static str,
    (count, start): Array<I>,
    names: &[N],
    name: fn(&N) -> &str,
) -> Result<&'a [I]> {
    if usize::try_from(count) != Ok(names.len()) {
        let (expected, names) = (names.len(), names.iter().map(name).collect::<Vec<_>>().join(", "));
        return Err(invalid(format_args!(
            "the number of {what} is {count}, but the kernel takes {expected} ({names})"
        )));
    }
    // SAFETY: the caller's promise.
    unsafe { slice(what, start, names.len()) }
}

pub(crate) struct CheckedFused<T> {
    kernel: Fused<T>,
    order: Order,
    texts: ReportTexts,
}

impl<T: Scalar> Object for CheckedFused<T> {
    const KIND: Kind = Kind::by_precision(T::PRECISION, Kind::FusedF32, Kind::FusedF64);
    type Opaque = OpaqueFused;
}

impl<T: Scalar> CheckedFused<T> {
    pub unsafe fn new(graph: &Graph, order: Order, n: usize, options: &FusedOptions) -> Result<Self> {
        let mut builder = Fused::builder(graph, n).order(order).effort(options::effort(options.effort)?);
        if options.blocks != 0 {
            builder = builder.blocks(size("options.blocks", options.blocks)?);
        }
        if flag("plain_summation", options.plain_summation)? {
            builder = builder.summation(Summation::Plain);
        }
        if !options.wisdom.is_null() {
            // SAFETY: the caller's promise.
            builder = builder.wisdom(unsafe { object::get::<Wisdom>(options.wisdom) }?);
        }
        // SAFETY: the caller's promise.
        let (target, plan) =
            unsafe { (arguments::parsed("target", options.target)?, arguments::parsed("plan", options.plan)?) };
        if let Some(target) = target {
            builder = builder.target(target);
        }
        if let Some(plan) = plan {
            builder = builder.plan(plan);
        }
        Ok(Self { kernel: builder.create()?, order, texts: ReportTexts::default() })
    }

    pub fn text(&self, topic: Topic) -> &CStr {
        self.texts.get(self.kernel.report(), topic)
    }

    /// Runs the body of an exported function on a kernel of this precision.
    pub unsafe fn with(kernel: *const OpaqueFused, body: impl FnOnce(&Self) -> Result) -> Status {
        // SAFETY: the caller's promise.
        guard(|| body(unsafe { object::get(kernel) }?))
    }

    /// Every matrix has so many blocks in the kernel's layout.
    pub unsafe fn execute(
        &self,
        blocks: i64,
        arguments: Array<*const T>,
        numbers: Array<T>,
        (result_count, results): Array<*mut T>,
        parallel: c_int,
    ) -> Result {
        size("blocks", blocks)?;
        let n = self.kernel.report().n as i64;
        let describe = |parameter: &Parameter, start: *const T| {
            let rows = parameter.rows as i64;
            let (down, across) = if self.order == Order::RowMajor { (n, 1) } else { (1, rows) };
            StridedBlocks { start: start.cast(), shape: [blocks, rows, n], strides: [rows * n, down, across] }
        };
        // SAFETY: the caller's promise.
        unsafe { self.run(arguments, numbers, (result_count, results.cast()), parallel, describe) }
    }

    pub unsafe fn execute_strided(
        &self,
        arguments: Array<StridedBlocks>,
        numbers: Array<T>,
        results: Array<StridedBlocks>,
        parallel: c_int,
    ) -> Result {
        // SAFETY: the caller's promise.
        unsafe { self.run(arguments, numbers, results, parallel, |_, blocks| blocks) }
    }

    unsafe fn run<I: Copy>(
        &self,
        arguments: Array<I>,
        numbers: Array<T>,
        results: Array<I>,
        parallel: c_int,
        describe: impl Fn(&Parameter, I) -> StridedBlocks,
    ) -> Result {
        let (parameters, is_parallel) = (self.kernel.parameters(), flag("parallel", parallel)?);
        let matrices = |what, items, parameters| -> Result<Vec<Passed<'_, T>>> {
            // SAFETY: the caller's promise.
            let items = unsafe { counted(what, items, parameters, |parameter: &Parameter| &parameter.name) }?;
            let pairs = parameters.iter().zip(items);
            pairs.map(|(parameter, &item)| Passed::new(parameter, describe(parameter, item))).collect()
        };
        let arguments = matrices("arguments that are not updated", arguments, &parameters.arguments)?;
        let results = matrices("results and updated arguments", results, &parameters.results)?;
        // SAFETY: the caller's promise.
        let numbers = unsafe { counted("numbers", numbers, &parameters.numbers, String::as_str) }?;
        check_apart(&arguments, numbers, &results)?;

        let (mut read, mut written) = (Vec::with_capacity(arguments.len()), Vec::with_capacity(results.len()));
        for matrix in &arguments {
            // SAFETY: the caller's promise, and the checks.
            let blocks = unsafe { Blocks::from_raw_strides(matrix.start, matrix.shape, matrix.strides) };
            read.push(blocks.map_err(|cause| matrix.refusal(cause))?);
        }
        for matrix in &results {
            // SAFETY: the caller's promise, and the checks.
            let blocks = unsafe { BlocksMut::from_raw_strides(matrix.start.cast_mut(), matrix.shape, matrix.strides) };
            written.push(blocks.map_err(|cause| matrix.refusal(cause))?);
        }
        if is_parallel {
            self.kernel.par_execute_views(&read, numbers, &mut written)?;
        } else {
            self.kernel.execute_views(&read, numbers, &mut written)?;
        }
        Ok(())
    }
}
