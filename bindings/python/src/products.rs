//! The products that one operator compiles as its calls need them: one for each type and class of widths.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fsspmdm::emit;
use fsspmdm::{Builder, Complex, Element, FsSpmdm, Layout, Operator, Precision, Report, Scalar};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::Format;
use crate::call::Call;
use crate::error::raise;
use crate::options::{Tuning, tuned};
use crate::report::warn_of_fallback;

/// The widest B of each of [`Layout::CLASSES`] but the last. The best kernel differs little within a class.
const CLASS_LIMITS: [usize; 4] = [1, 4, 16, 128];
/// Without `n`, an A with more rows than this is first compiled for vectors, and any other for [`USUAL_N`] columns.
const MOST_ROWS_FOR_USUAL_N: usize = 10_000;
const USUAL_N: usize = 1000;
/// With fewer entries than this for each row and column, such an A is read again sooner than B and C are transposed.
const MOST_ENTRIES_FOR_VECTORS: usize = 8;

/// A stack of so many matrices of at most this size gains by a product for just its width, which loops by itself.
const LEAST_BATCH: usize = 16;
const MOST_BATCHED_BYTES: usize = 1 << 16;
/// Stacks of further widths run matrix by matrix, so that ever new widths do not compile for ever.
const MOST_BATCH_WIDTHS: usize = 8;

/// The options that only a product has, by name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    alpha: Complex<f64>,
    pub beta: Complex<f64>,
    n: Option<usize>,
    updatable: bool,
}

pub enum Typed {
    F32(FsSpmdm<f32>),
    F64(FsSpmdm<f64>),
    ComplexF32(FsSpmdm<Complex<f32>>),
    ComplexF64(FsSpmdm<Complex<f64>>),
}

/// Evaluates an expression on the product in a [`Typed`].
macro_rules! with_product {
    ($typed:expr, $product:ident => $body:expr) => {
        match $typed {
            Typed::F32($product) => $body,
            Typed::F64($product) => $body,
            Typed::ComplexF32($product) => $body,
            Typed::ComplexF64($product) => $body,
        }
    };
}

/// The calls that a product serves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// All of them, since the user gave `n` or a plan.
    Every,
    Class(usize),
    /// Packed stacks with so many columns.
    Batch(usize),
}

struct Kept {
    format: Format,
    purpose: Purpose,
    product: Arc<Typed>,
}

struct State {
    a: Operator,
    /// The values of the latest update, unless `a` has them. A complex one takes two.
    newer_values: Option<Vec<f64>>,
    updates: u64,
    /// The one that the latest call ran on comes first.
    kept: Vec<Kept>,
}

pub struct Products {
    pub options: Options,
    tuning: Tuning,
    /// The type of the first product, which is the only one that a plan is for.
    pub own_format: Format,
    /// Whether column-major matrices run one column at a time.
    pub prefers_vectors: bool,
    /// It is locked only under the GIL, so a forked child finds it free.
    state: Mutex<State>,
}

impl Products {
    pub fn new(a: Operator, precision: Precision, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (tuning, options) = (Tuning::of(options)?, options.extract::<Options>()?);
        let is_complex = a.is_complex() || options.alpha.im != 0.0 || options.beta.im != 0.0;
        for (name, scalar) in [("alpha", options.alpha), ("beta", options.beta)] {
            rounded::<f64>(name, scalar).map_err(raise)?;
        }
        let (m, k) = a.shape();
        let is_large_and_sparse = m > MOST_ROWS_FOR_USUAL_N && a.stored_entries() < MOST_ENTRIES_FOR_VECTORS * (m + k);
        let prefers_vectors = is_large_and_sparse && tuning.plan.is_none() && options.n.is_none_or(|n| n == 1);
        let state = Mutex::new(State { a, newer_values: None, updates: 0, kept: Vec::new() });
        Ok(Self { options, tuning, own_format: Format { precision, is_complex }, prefers_vectors, state })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A, with its latest values.
    pub fn operator(&self) -> PyResult<Operator> {
        let mut state = self.state();
        if let Some(values) = &state.newer_values {
            state.a = with_values(&state.a, values).map_err(raise)?;
            state.newer_values = None;
        }
        Ok(state.a.clone())
    }

    /// # Safety
    /// As for [`Call::run`].
    pub unsafe fn run(&self, py: Python<'_>, call: &Call, parallel: bool) -> PyResult<()> {
        let is_batch = self.runs_as_batch(call, parallel);
        // The first class takes only contiguous vectors.
        let n = if call.is_packed() { call.columns() } else { call.columns().max(2) };
        let purpose = if is_batch { Purpose::Batch(n) } else { self.purpose(n) };
        let typed = self.find_or_create(py, call.format, purpose, n)?;
        // SAFETY: the caller's promise, and the product was made for this call's format.
        py.detach(|| with_product!(&*typed, product => unsafe { call.run(product, is_batch, parallel) })).map_err(raise)
    }

    fn runs_as_batch(&self, call: &Call, parallel: bool) -> bool {
        if call.batch() < LEAST_BATCH || call.matrix_bytes() > MOST_BATCHED_BYTES && !parallel {
            return false;
        }
        if self.tuning.plan.is_some() {
            return false;
        }
        let state = self.state();
        let mut batches = state.kept.iter().filter(|kept| matches!(kept.purpose, Purpose::Batch(_)));
        batches.clone().count() < MOST_BATCH_WIDTHS
            || batches.any(|kept| kept.format == call.format && kept.purpose == Purpose::Batch(call.columns()))
    }

    fn purpose(&self, n: usize) -> Purpose {
        if self.options.n.is_some() || self.tuning.plan.is_some() {
            Purpose::Every
        } else {
            Purpose::Class(CLASS_LIMITS.partition_point(|&limit| limit < n))
        }
    }

    /// The report of the product that the latest call ran on. If there is none yet, the likeliest is compiled.
    pub fn report(&self, py: Python<'_>) -> PyResult<Report> {
        let latest = self.state().kept.first().map(|kept| kept.product.clone());
        let typed = match latest {
            Some(typed) => typed,
            None => {
                let is_large = self.state().a.shape().0 > MOST_ROWS_FOR_USUAL_N;
                let n = if is_large { 1 } else { USUAL_N };
                self.find_or_create(py, self.own_format, self.purpose(n), n)?
            }
        };
        Ok(with_product!(&*typed, product => product.report().clone()))
    }

    /// `n` is the width of the call that asks.
    #[inline]
    fn find_or_create(&self, py: Python<'_>, format: Format, purpose: Purpose, n: usize) -> PyResult<Arc<Typed>> {
        let found = self.state().find(format, purpose);
        match found {
            Some(product) => Ok(product),
            None => self.create_and_keep(py, format, purpose, n),
        }
    }

    #[cold]
    fn create_and_keep(&self, py: Python<'_>, format: Format, purpose: Purpose, n: usize) -> PyResult<Arc<Typed>> {
        // No lock is held while compiling, so neither other threads nor a forked child wait for this one.
        let updates = self.state().updates;
        let (a, layout) = (self.operator()?, self.layout(purpose, n));
        let product = Arc::new(py.detach(|| self.create(&a, format, layout)).map_err(raise)?);
        with_product!(&*product, product => warn_of_fallback(py, product.report()))?;
        let mut state = self.state();
        if state.updates == updates && state.find(format, purpose).is_none() {
            state.kept.insert(0, Kept { format, purpose, product: product.clone() });
        }
        Ok(product)
    }

    fn layout(&self, purpose: Purpose, n: usize) -> Layout {
        let has_wisdom =
            self.tuning.wisdom.is_some() || std::env::var_os("FSSPMDM_WISDOM").is_some_and(|files| !files.is_empty());
        match purpose {
            Purpose::Every => self.options.n.map_or(Layout::about(USUAL_N), Layout::any),
            // Wisdom is for one width, and should be found whichever of the class comes first.
            Purpose::Class(class) if class == 0 || has_wisdom => Layout::CLASSES[class],
            Purpose::Class(_) => Layout::about(n),
            Purpose::Batch(n) => Layout::packed(n),
        }
    }

    fn create(&self, a: &Operator, format: Format, layout: Layout) -> fsspmdm::Result<Typed> {
        match (format.precision, format.is_complex) {
            (Precision::F32, false) => self.builder(a, layout)?.create().map(Typed::F32),
            (Precision::F64, false) => self.builder(a, layout)?.create().map(Typed::F64),
            (Precision::F32, true) => self.builder(a, layout)?.create().map(Typed::ComplexF32),
            (Precision::F64, true) => self.builder(a, layout)?.create().map(Typed::ComplexF64),
        }
    }

    fn builder<'a, T: Element>(&'a self, a: &'a Operator, layout: Layout) -> fsspmdm::Result<Builder<'a, T>> {
        let is_own = self.own_format == Format { precision: T::Real::PRECISION, is_complex: T::IS_COMPLEX };
        let builder = tuned!(FsSpmdm::builder(a, layout), self.tuning, self.tuning.plan.filter(|_| is_own))
            .complex_alpha(rounded("alpha", self.options.alpha)?)
            .complex_beta(rounded("beta", self.options.beta)?);
        Ok(if self.options.updatable { builder.updatable() } else { builder })
    }

    /// The source of a real product in the operator's own precision.
    pub fn emit(&self, py: Python<'_>, options: &emit::Options) -> PyResult<String> {
        let (a, layout) = (self.operator()?, Layout::any(1));
        let source = py.detach(|| match self.own_format.precision {
            Precision::F32 => self.builder::<f32>(&a, layout)?.emit(options),
            Precision::F64 => self.builder::<f64>(&a, layout)?.emit(options),
        });
        source.map_err(raise)
    }

    /// Gives every product new values for A's stored entries. A complex one takes two.
    ///
    /// A product that another thread is running keeps the old ones, and is compiled again when it is next needed.
    /// If `is_settled`, another operator has taken the values already, so the same goes for one that refuses them.
    pub fn update(&self, values: &[f64], is_settled: bool) -> PyResult<()> {
        let state = &mut *self.state();
        // Whatever can fail comes before the first change. The room of the last update is used again, since new pages
        // cost more than the copy.
        let mut single = Vec::new();
        let fresh = if state.newer_values.is_none() { Some(converted::<f64>(values)?) } else { None };
        state.kept.retain(|kept| Arc::strong_count(&kept.product) == 1);
        if state.kept.is_empty() && !is_settled {
            // No product is left to refuse them.
            with_values(&state.a, values).map_err(raise)?;
        }
        if state.kept.iter().any(|kept| kept.format.precision == Precision::F32) {
            single = converted::<f32>(values)?;
        }
        // Whatever values float32 takes, float64 does too. So if any product refuses them, the first does.
        for precision in [Precision::F32, Precision::F64] {
            let mut products = state.kept.iter_mut().filter(|kept| kept.format.precision == precision);
            let outcome =
                products.try_for_each(|kept| match Arc::get_mut(&mut kept.product).expect("it is not shared") {
                    Typed::F32(product) => product.update_values(&single),
                    Typed::ComplexF32(product) => product.update_values(&single),
                    Typed::F64(product) => product.update_values(values),
                    Typed::ComplexF64(product) => product.update_values(values),
                });
            match outcome {
                Err(_) if is_settled => state.kept.retain(|kept| kept.format.precision != precision),
                outcome => outcome.map_err(raise)?,
            }
        }
        match &mut state.newer_values {
            Some(older) => values.clone_into(older),
            none => *none = fresh,
        }
        state.updates += 1;
        Ok(())
    }
}

impl State {
    /// Makes the product the latest, if there is one.
    fn find(&mut self, format: Format, purpose: Purpose) -> Option<Arc<Typed>> {
        let index = self.kept.iter().position(|kept| kept.format == format && kept.purpose == purpose)?;
        if index > 0 {
            self.kept.swap(0, index);
        }
        Some(self.kept[0].product.clone())
    }
}

fn rounded<T: Scalar>(name: &'static str, Complex { re, im }: Complex<f64>) -> fsspmdm::Result<Complex<T>> {
    Ok(Complex::new(T::from_f64(T::PRECISION.scalar(name, re)?), T::from_f64(T::PRECISION.scalar(name, im)?)))
}

fn converted<T: Scalar>(values: &[f64]) -> PyResult<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(values.len()).map_err(|_| PyMemoryError::new_err("no room for the new values"))?;
    copy.extend(values.iter().map(|&value| T::from_f64(value)));
    Ok(copy)
}

fn with_values(a: &Operator, values: &[f64]) -> fsspmdm::Result<Operator> {
    let places = a.entries().map(|(row, column, _)| (row, column));
    if a.is_complex() {
        let values = values.as_chunks().0.iter().map(|&[re, im]| Complex::new(re, im));
        Operator::from_entries(a.shape(), places.zip(values).map(|((row, column), value)| (row, column, value)))
    } else {
        Operator::from_entries(a.shape(), places.zip(values).map(|((row, column), &value)| (row, column, value)))
    }
}
