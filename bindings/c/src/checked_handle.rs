//! A handle of any element type, and the checked calls on it.

use std::ffi::{CStr, c_int};

use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Builder, Complex, FsSpmdm, Layout, MatMut, MatRef, Operator, Order, Scalar, Stores, Summation};

use crate::arguments::{self, check_pointer, flag, size, slice, slice_mut};
use crate::element::HandleElement;
use crate::footprint::{Footprint, are_apart, check_apart, span};
use crate::message::{ReportTexts, Topic};
use crate::object::{self, Kind, Object};
use crate::options::{self, Options};
use crate::status::{FSSPMDM_OVERLAP, Result, Status, failure, guard, invalid};

/// C = alpha A B + beta C, compiled for one A.
pub struct OpaqueHandle(());

#[repr(C)]
pub(crate) struct CheckedHandle<T> {
    /// Of B and C; empty where each call brings its own.
    footprints: [Footprint; 2],
    handle: FsSpmdm<T>,
    /// `None` where each call brings its own.
    order: Option<Order>,
    /// How many values A stores.
    entries: usize,
    texts: ReportTexts,
}

impl<T: HandleElement> Object for CheckedHandle<T> {
    const KIND: Kind = T::KIND;
    type Opaque = OpaqueHandle;
}

/// Evaluates `$body` with `$Handle` as the type that `$handle` points to. Anything else is left for `$body` to refuse.
macro_rules! with_type_of {
    ($handle:expr, $Handle:ident => $body:expr) => {
        if object::is::<CheckedHandle<f32>>($handle) {
            type $Handle = CheckedHandle<f32>;
            $body
        } else if object::is::<CheckedHandle<ComplexF32>>($handle) {
            type $Handle = CheckedHandle<ComplexF32>;
            $body
        } else if object::is::<CheckedHandle<ComplexF64>>($handle) {
            type $Handle = CheckedHandle<ComplexF64>;
            $body
        } else {
            type $Handle = CheckedHandle<f64>;
            $body
        }
    };
}
pub(crate) use with_type_of;

fn footprints((m, k): (usize, usize), n: usize, order: Order, [ldb, ldc]: [i64; 2]) -> Result<[Footprint; 2]> {
    Ok([Footprint::new("ldb", (k, n), order, ldb)?, Footprint::new("ldc", (m, n), order, ldc)?])
}

#[inline(always)]
fn check_operands<T>(b: *const T, c: *const T, [of_b, of_c]: &[Footprint; 2]) -> Result {
    check_pointer("B", b, of_b.extent)?;
    check_pointer("C", c, of_c.extent)?;
    check_apart("B", b, of_b, c, of_c)
}

/// Applies the options that decide the result.
fn with_arithmetic<'a, T: HandleElement>(builder: Builder<'a, T>, options: &Options) -> Result<Builder<'a, T>> {
    let part = |name, value| T::Real::PRECISION.scalar(name, value).map(T::Real::from_f64);
    let alpha = Complex::new(part("alpha", options.alpha)?, part("alpha_imaginary", options.alpha_imaginary)?);
    let beta = Complex::new(part("beta", options.beta)?, part("beta_imaginary", options.beta_imaginary)?);
    let mut builder = builder.complex_alpha(alpha).complex_beta(beta);
    if flag("plain_summation", options.plain_summation)? {
        builder = builder.summation(Summation::Plain);
    }
    if flag("updatable", options.updatable)? {
        builder = builder.updatable();
    }
    if flag("accumulate_f64", options.accumulate_f64)? {
        builder = T::accumulate_in_f64(builder)?;
    }
    Ok(builder)
}

/// Applies the options that decide only the speed.
unsafe fn with_tuning<'a, T: HandleElement>(builder: Builder<'a, T>, options: &Options) -> Result<Builder<'a, T>> {
    let mut builder = builder.effort(options::effort(options.effort)?);
    if flag("non_temporal", options.non_temporal)? {
        builder = builder.stores(Stores::NonTemporal);
    }
    let nr = if options.only_nr == 0 { None } else { Some(size("only_nr", options.only_nr.into())?) };
    // SAFETY: the caller's promise.
    unsafe {
        if !options.wisdom.is_null() {
            builder = builder.wisdom(object::get::<Wisdom>(options.wisdom)?);
        }
        if let Some(target) = arguments::parsed("target", options.target)? {
            builder = builder.target(target);
        }
        if let Some(plan) = arguments::parsed("plan", options.plan)? {
            builder = builder.plan(plan);
        }
        if let Some(kernel) = arguments::parsed("only", options.only)? {
            builder = builder.only(kernel, nr);
        } else if nr.is_some() {
            return Err(invalid("only_nr is given, but only is not"));
        }
    }
    Ok(builder)
}

impl<T: HandleElement> CheckedHandle<T> {
    pub unsafe fn new(a: &Operator, n: usize, options: &Options) -> Result<Self> {
        let order = arguments::order(options.order)?;
        let is_any = flag("any_layout", options.any_layout)?;
        let (fixed_n, fixed_order) = if is_any { (0, None) } else { (n, Some(order)) };
        let footprints = footprints(a.shape(), fixed_n, order, [options.ldb, options.ldc])?;
        let [ldb, ldc] = footprints.map(|footprint| footprint.leading);
        let layout = match order {
            _ if is_any => Layout::any(n),
            Order::RowMajor => Layout::strided(n, ldb, ldc),
            Order::ColumnMajor => Layout::column_major(n, ldb, ldc),
        };
        // SAFETY: the caller's promise.
        let builder = unsafe { with_tuning(with_arithmetic(FsSpmdm::builder(a, layout), options)?, options) }?;
        let (handle, entries) = (builder.create()?, a.stored_entries());
        Ok(Self { footprints, handle, order: fixed_order, entries, texts: ReportTexts::default() })
    }

    pub fn update(&mut self, a: &Operator) -> Result {
        Ok(self.handle.update(a)?)
    }

    pub unsafe fn update_real_values(&mut self, count: i64, values: *const T::Real) -> Result {
        if self.handle.report().has_complex_entries {
            return Err(invalid("the new values are real, but the handle was created with a complex A"));
        }
        // SAFETY: the caller's promise.
        Ok(self.handle.update_values(unsafe { self.new_values(count, values) }?)?)
    }

    pub unsafe fn update_complex_values(&mut self, count: i64, values: *const Complex<T::Real>) -> Result {
        // SAFETY: the caller's promise.
        Ok(self.handle.update_complex_values(unsafe { self.new_values(count, values) }?)?)
    }

    unsafe fn new_values<'a, V>(&self, count: i64, values: *const V) -> Result<&'a [V]> {
        if size("count", count)? != self.entries {
            return Err(invalid(format_args!("there are {count} new values, but A stores {}", self.entries)));
        }
        // SAFETY: the caller's promise.
        unsafe { slice("values", values, self.entries) }
    }

    pub fn shape(&self) -> (usize, usize) {
        self.handle.shape()
    }

    pub fn text(&self, topic: Topic) -> &CStr {
        self.texts.get(self.handle.report(), topic)
    }

    /// Runs the body of an exported function on a handle of this element type.
    #[inline(always)]
    pub unsafe fn with(handle: *const OpaqueHandle, body: impl FnOnce(&Self) -> Result) -> Status {
        // SAFETY: the caller's promise.
        guard(|| body(unsafe { object::get(handle) }?))
    }

    #[inline(always)]
    pub unsafe fn execute(&self, b: *const T, c: *mut T) -> Result {
        check_operands(b, c, &self.footprints)?;
        // SAFETY: the caller's promise, and the check.
        Ok(unsafe { self.handle.execute_raw(b, c) }?)
    }

    pub unsafe fn execute_parallel(&self, b: *const T, c: *mut T) -> Result {
        let order = self.order.ok_or(fsspmdm::Error::NeedsFixedLayout)?;
        // SAFETY: the caller's promise.
        unsafe { self.execute_views(order, self.handle.report().n, &self.footprints, b, c, true) }
    }

    pub unsafe fn execute_strided(
        &self,
        order: c_int,
        n: i64,
        (b, ldb): (*const T, i64),
        (c, ldc): (*mut T, i64),
        parallel: c_int,
    ) -> Result {
        let (order, n) = (arguments::order(order)?, size("n", n)?);
        let footprints = footprints(self.handle.report().shape, n, order, [ldb, ldc])?;
        // SAFETY: the caller's promise.
        unsafe { self.execute_views(order, n, &footprints, b, c, flag("parallel", parallel)?) }
    }

    unsafe fn execute_views(
        &self,
        order: Order,
        n: usize,
        footprints: &[Footprint; 2],
        b: *const T,
        c: *mut T,
        is_parallel: bool,
    ) -> Result {
        let (m, k) = self.handle.report().shape;
        let named = |name, error| match error {
            fsspmdm::Error::LeadingDimension { least, found, .. } => {
                invalid(format_args!("{name} is {found}, but must be at least {least}"))
            }
            error => error.into(),
        };
        // SAFETY: the caller's promise. Neither view is used unless the check that follows passes.
        let (b_view, c_view) = unsafe {
            (
                MatRef::from_raw_parts(b, (k, n), order, footprints[0].leading).map_err(|error| named("ldb", error))?,
                MatMut::from_raw_parts(c, (m, n), order, footprints[1].leading).map_err(|error| named("ldc", error))?,
            )
        };
        check_operands(b, c, footprints)?;
        if is_parallel {
            self.handle.par_execute(b_view, c_view)?;
        } else {
            self.handle.execute(b_view, c_view)?;
        }
        Ok(())
    }

    pub unsafe fn execute_batch(&self, count: i64, b: *const T, c: *mut T, parallel: c_int) -> Result {
        let (count, is_parallel) = (size("count", count)?, flag("parallel", parallel)?);
        let [b_len, c_len] = self.footprints.map(|matrix| span(count, matrix.step(), matrix.extent));
        check_pointer("B", b, b_len)?;
        check_pointer("C", c, c_len)?;
        if b_len > 0 && c_len > 0 && !are_apart(b, b_len, c, c_len) {
            return Err(failure(FSSPMDM_OVERLAP, "the batch of C overlaps the batch of B"));
        }
        // SAFETY: the caller's promise, and the check.
        let (b, c) = unsafe { (slice("B", b, b_len)?, slice_mut("C", c, c_len)?) };
        if is_parallel {
            self.handle.par_execute_batch(count, b, c)?;
        } else {
            self.handle.execute_batch(count, b, c)?;
        }
        Ok(())
    }
}
