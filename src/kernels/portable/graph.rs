//! Runs a graph's program on chunks of columns, with every value in the buffer.

use std::ops::Range;

use crate::base::scalar::{Precision, Scalar};
use crate::base::target::has_fma;
use crate::compile::mapped::Mapped;
use crate::compile::panel::Panel;
use crate::kernels::strategy::Body;
use crate::math::program::{Function, NewValues, Program};
use crate::matrix::signature::{Row, Signature};

/// Columns at a time.
const WIDTH: usize = 16;

pub(super) struct GraphBody {
    pub program: Program,
    pub signature: Signature,
}

impl Body for GraphBody {
    fn buffer_bytes(&self) -> usize {
        self.program.values() * WIDTH * self.program.precision.bytes()
    }

    fn update(&mut self, _: NewValues<'_>) {}

    unsafe fn run(&self, _: &Mapped, panel: &Panel, _: Range<usize>) {
        #[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "fma"))]
        unsafe fn fused<T: Scalar>(body: &GraphBody, panel: &Panel) {
            // SAFETY: the caller's promise.
            unsafe { body.all_columns::<T, true>(panel) }
        }
        // SAFETY: the caller's promise; the type is the program's, and the CPU has the feature.
        unsafe {
            match (self.program.precision, has_fma()) {
                (Precision::F32, true) => fused::<f32>(self, panel),
                (Precision::F64, true) => fused::<f64>(self, panel),
                (Precision::F32, false) => self.all_columns::<f32, false>(panel),
                (Precision::F64, false) => self.all_columns::<f64, false>(panel),
            }
        }
    }
}

impl GraphBody {
    #[inline(always)]
    unsafe fn all_columns<T: Scalar, const FUSED: bool>(&self, panel: &Panel) {
        let program = &self.program;
        // SAFETY: the buffer is this large, aligned and initialised.
        let values = unsafe { std::slice::from_raw_parts_mut(panel.buffer.cast::<[T; WIDTH]>(), program.values()) };
        for first in (0..panel.columns).step_by(WIDTH) {
            let width = WIDTH.min(panel.columns - first);
            let start = |Row { operand, row }: Row| {
                let place = panel.places[operand];
                place.start.wrapping_add(row as usize * place.stride).cast::<T>().wrapping_add(first)
            };
            // All inputs are read before any output is written, since an output may replace one.
            for (input, value) in (0..).zip(&mut values[..program.inputs]) {
                let row = start(self.signature.input(input));
                // SAFETY: entries of an input. Spare lanes repeat the last, so they raise no exception of their own.
                *value = std::array::from_fn(|lane| unsafe { row.add(lane.min(width - 1)).read() });
            }
            for (index, sum) in program.sums().enumerate() {
                let value = step::<T, FUSED>(program, index, values);
                values[program.inputs + index] = value;
                if let Some(output) = sum.row {
                    // SAFETY: these columns of an output.
                    unsafe { start(self.signature.output(output)).copy_from_nonoverlapping(value.as_ptr(), width) };
                }
            }
        }
    }
}

#[inline(always)]
fn step<T: Scalar, const FUSED: bool>(program: &Program, index: usize, values: &[[T; WIDTH]]) -> [T; WIDTH] {
    let (sum, function) = (program.sum(index), program.function(index));
    let mut total = [T::default(); WIDTH];
    if function == Function::Sum {
        for term in sum.terms() {
            let (factor, source) = (T::from_f64(term.coefficient), &values[term.source as usize]);
            for lane in 0..WIDTH {
                total[lane] = Function::MultiplyAdd.apply([factor, source[lane], total[lane], factor], FUSED);
            }
        }
        return total;
    }
    let mut terms = [total; 4];
    for (signed, term) in terms.iter_mut().zip(sum.terms()) {
        *signed = values[term.source as usize].map(|value| T::from_f64(term.coefficient) * value);
    }
    for (lane, total) in total.iter_mut().enumerate() {
        *total = function.apply([terms[0][lane], terms[1][lane], terms[2][lane], terms[3][lane]], FUSED);
    }
    total
}
