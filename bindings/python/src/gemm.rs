//! Small dense products on stacks of matrices, whose values all arrive with the call.

use fsspmdm::fused::Blocks;
use fsspmdm::gemm::{Batch, Descriptor, Gemm, Transpose};
use fsspmdm::{Order, Precision, Scalar};
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;

use crate::array::{self, Array, Axes, Format, PerAxis};
use crate::axes::{self, Axis};
use crate::error::{OverlapError, raise};

/// The products of one call. Each triple is for A, B and C.
struct Stack {
    descriptor: Descriptor,
    starts: [*mut u8; 3],
    /// The kernel loops over this axis itself.
    batch: Axis<3>,
    outer: Vec<Axis<3>>,
    is_summed: bool,
}

// SAFETY: the addresses are only used by `run`, whose caller vouches for them.
unsafe impl Sync for Stack {}

/// out = alpha·a·b + beta·out for each matrix of the stacks, or with `is_summed` for the sum of those products.
/// `None` if the arrays cannot be used as they are.
#[pyfunction]
pub fn gemm_in_place<'py>(
    a: &Array<'py>,
    b: &Array<'py>,
    out: Option<&Array<'py>>,
    alpha: f64,
    beta: f64,
    is_summed: bool,
) -> PyResult<Option<Array<'py>>> {
    for (name, factor) in [("a", a), ("b", b)] {
        if out.map_or(Ok(false), |out| array::overlap(factor, out))? {
            return Err(OverlapError::new_err(format!("out shares memory with {name}")));
        }
    }
    let format = Format::of(a).filter(|format| !format.is_complex && Format::of(b) == Some(*format));
    let (Some(format), &[.., m, k], &[.., rows_of_b, n]) = (format, a.shape(), b.shape()) else { return Ok(None) };
    let Some(mut outer) = broadcast([a, b], format).filter(|_| k == rows_of_b) else { return Ok(None) };
    let mut shape: PerAxis<usize> = outer.iter().filter(|_| !is_summed).map(|axis| axis.count).collect();
    shape.extend([m, n]);
    let c = match out {
        Some(out) if array::can_hold(out, &shape, format) => out.clone(),
        Some(_) => return Ok(None),
        // SAFETY: with a beta of 0 the products write every entry; if they fail, C is dropped.
        None => unsafe { array::allocate(b, &shape, Axes::AsInC, false)? },
    };
    if shape.contains(&0) {
        return Ok(Some(c));
    }
    if !is_summed {
        for (index, axis) in outer.iter_mut().enumerate() {
            axis.steps[2] = format.step(&c, index);
        }
    }
    axes::join(&mut outer);
    let is_rising = outer.last().is_some_and(|axis| axis.steps.iter().all(|&step| step >= 0));
    let batch = if is_rising { outer.remove(outer.len() - 1) } else { Axis::SINGLE };
    let Some(descriptor) = describe([a, b, &c], format).filter(|_| !is_summed || outer.is_empty()) else {
        return Ok(None);
    };
    let descriptor = descriptor.alpha(alpha).beta(if out.is_some() { beta } else { 0.0 });
    let stack = Stack { descriptor, starts: [a, b, &c].map(array::start), batch, outer, is_summed };
    // SAFETY: our references keep the arrays alive, and C has been checked.
    let outcome = a.py().detach(|| unsafe {
        match format.precision {
            Precision::F32 => stack.run::<f32>(),
            Precision::F64 => stack.run::<f64>(),
        }
    });
    outcome.map_err(raise)?;
    Ok(Some(c))
}

/// The leading axes, with no steps for C yet. `None` if they do not broadcast.
fn broadcast(factors: [&Array<'_>; 2], format: Format) -> Option<Vec<Axis<3>>> {
    let dimensions = factors[0].ndim().max(factors[1].ndim());
    let mut axes = vec![Axis::SINGLE; dimensions - 2];
    for (at, factor) in factors.into_iter().enumerate() {
        for (index, axis) in axes[dimensions - factor.ndim()..].iter_mut().enumerate() {
            let count = factor.shape()[index];
            if count != 1 {
                if axis.count != 1 && axis.count != count {
                    return None;
                }
                (axis.count, axis.steps[at]) = (count, format.step(factor, index));
            }
        }
    }
    Some(axes)
}

/// `None` unless the last two axes of A, B and C are each row-major or column-major.
fn describe(arrays: [&Array<'_>; 3], format: Format) -> Option<Descriptor> {
    let mut storages = [(Order::RowMajor, 0); 3];
    for (storage, array) in storages.iter_mut().zip(arrays) {
        let (rows, columns) = (array.ndim() - 2, array.ndim() - 1);
        let shape = [1, array.shape()[rows], array.shape()[columns]];
        if array.is_empty() {
            *storage = (Order::RowMajor, shape[2]);
            continue;
        }
        let strides = [0, format.step(array, rows), format.step(array, columns)];
        // SAFETY: bytes need no alignment, and none is read.
        *storage =
            unsafe { Blocks::from_raw_strides(array::start(array).cast_const(), shape, strides) }.ok()?.storage();
    }
    let (&[.., m, k], &[.., n]) = (arrays[0].shape(), arrays[1].shape()) else { return None };
    let [a, b, c] = storages;
    let transpose = |order| if order == c.0 { Transpose::No } else { Transpose::Yes };
    Some(
        Descriptor::new(m, n, k)
            .order(c.0)
            .transposes(transpose(a.0), transpose(b.0))
            .leading_dimensions(a.1, b.1, c.1),
    )
}

impl Stack {
    /// # Safety
    /// The arrays hold `T`s and are alive. C is writable, and shares no entry with A, B or itself.
    unsafe fn run<T: Scalar>(&self) -> fsspmdm::Result<()> {
        let gemm = Gemm::<T>::dispatch(&self.descriptor)?;
        let [step_a, step_b, step_c] = self.batch.steps.map(isize::unsigned_abs);
        let batch = Batch::new(self.batch.count).step_a(step_a).step_b(step_b).step_c(step_c);
        // SAFETY: the caller's promise.
        axes::for_each(&self.outer, self.starts.map(|start| start.cast::<T>()), &mut |[a, b, c]| unsafe {
            if self.is_summed {
                gemm.execute_reduce_raw(batch, a, b, c)
            } else {
                gemm.execute_batch_raw(batch, a, b, c)
            }
        })
    }
}
