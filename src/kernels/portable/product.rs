//! Runs a product's program on chunks of columns that the compiler vectorises.

use std::ops::Range;

use crate::base::scalar::{Precision, Scalar};
use crate::base::target::has_fma;
use crate::compile::mapped::Mapped;
use crate::compile::panel::Panel;
use crate::kernels::strategy::Body;
use crate::math::program::{NewValues, Program};

/// Bytes of a row at a time: as many independent sums as leave a few of 16 registers free.
const CHUNK_BYTES: usize = 384;

pub(super) struct ProductBody {
    pub program: Program,
}

impl Body for ProductBody {
    fn buffer_bytes(&self) -> usize {
        let rows = if self.program.temporaries() == 0 { 0 } else { self.program.len() };
        rows * CHUNK_BYTES
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.program.update(values);
    }

    unsafe fn run(&self, _: &Mapped, panel: &Panel, _: Range<usize>) {
        // SAFETY: the caller's promise, and the type is the program's.
        unsafe {
            match self.program.precision {
                Precision::F32 => dispatch::<f32>(&self.program, panel),
                Precision::F64 => dispatch::<f64>(&self.program, panel),
            }
        }
    }
}

unsafe fn dispatch<T: Scalar>(program: &Program, panel: &Panel) {
    #[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "fma"))]
    unsafe fn fused<T: Scalar>(program: &Program, panel: &Panel) {
        // SAFETY: the caller's promise.
        unsafe { all_columns::<T, true>(program, panel) }
    }
    // SAFETY: the caller's promise, and the CPU has the feature.
    unsafe { if has_fma() { fused::<T>(program, panel) } else { all_columns::<T, false>(program, panel) } }
}

#[inline(always)]
unsafe fn all_columns<T: Scalar, const FUSED: bool>(program: &Program, panel: &Panel) {
    let mut first = 0;
    while first < panel.columns {
        // SAFETY: each arm takes no more columns than are left.
        first += unsafe {
            match (panel.columns - first).min(CHUNK_BYTES / size_of::<T>()) {
                96.. => chunk::<T, FUSED, 96>(program, panel, first),
                80.. => chunk::<T, FUSED, 80>(program, panel, first),
                64.. => chunk::<T, FUSED, 64>(program, panel, first),
                48.. => chunk::<T, FUSED, 48>(program, panel, first),
                40.. => chunk::<T, FUSED, 40>(program, panel, first),
                32.. => chunk::<T, FUSED, 32>(program, panel, first),
                24.. => chunk::<T, FUSED, 24>(program, panel, first),
                16.. => chunk::<T, FUSED, 16>(program, panel, first),
                8.. => chunk::<T, FUSED, 8>(program, panel, first),
                4.. => chunk::<T, FUSED, 4>(program, panel, first),
                2.. => chunk::<T, FUSED, 2>(program, panel, first),
                _ => chunk::<T, FUSED, 1>(program, panel, first),
            }
        };
    }
}

/// Computes `WIDTH` columns from `first` on, and returns `WIDTH`.
#[inline(always)]
unsafe fn chunk<T: Scalar, const FUSED: bool, const WIDTH: usize>(
    program: &Program,
    panel: &Panel,
    first: usize,
) -> usize {
    let (b, c) = (panel.places[0], panel.places[1]);
    let offset = first * size_of::<T>();
    let temporary = |sum: usize| panel.buffer.cast::<[T; WIDTH]>().wrapping_add(sum);
    for (index, sum) in program.sums().enumerate() {
        if program.is_idle(&sum) {
            continue;
        }
        let result =
            sum.row.map_or(temporary(index), |row| c.start.wrapping_add(row as usize * c.stride + offset).cast());
        let mut total = [T::default(); WIDTH];
        if program.reads_c(&sum) {
            // SAFETY: these columns of a row of C.
            let old = unsafe { &*result };
            (0..WIDTH).for_each(|lane| total[lane] = T::from_f64(program.beta) * old[lane]);
        }
        for term in sum.terms() {
            let row_of_b = || b.start.wrapping_add(term.source as usize * b.stride + offset).cast_const().cast();
            // SAFETY: these columns of a row of B, or a temporary that an earlier sum has written.
            let source: &[T; WIDTH] =
                unsafe { &*program.producer(term.source).map_or_else(row_of_b, |sum| temporary(sum).cast_const()) };
            let factor = T::from_f64(term.coefficient);
            for lane in 0..WIDTH {
                total[lane] =
                    if FUSED { factor.fused(source[lane], total[lane]) } else { factor * source[lane] + total[lane] };
            }
        }
        // SAFETY: these columns of a row of C, or this sum's place in the buffer.
        unsafe { result.write(total) };
    }
    WIDTH
}
