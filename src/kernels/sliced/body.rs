//! The loops that walk a sliced table. The compiler turns their arrays of lanes into vectors.

use std::ops::Range;

use super::layout::{Pass, Shape, Table};
use super::slices::Sources;
use crate::base::error::Result;
use crate::base::scalar::{Precision, Scalar};
use crate::base::target::has_fma;
use crate::compile::mapped::Mapped;
use crate::compile::panel::Panel;
use crate::compile::staging::{Staging, Stride};
use crate::kernels::job::Job;
use crate::kernels::levels::Levels;
use crate::kernels::plan::Plan;
use crate::kernels::strategy::Body;
use crate::math::program::{NewValues, Start};

/// Its buffer has one column of the levels' buffer, and then room to make a column of B contiguous.
pub(super) struct SlicedBody {
    table: Table,
    precision: Precision,
    beta: f64,
    /// The rows of B that may be read.
    inputs: usize,
    copies_b: bool,
    buffer_rows: usize,
    may_be_strided: bool,
}

impl SlicedBody {
    pub fn new(job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Self> {
        let (program, levels) = (job.program, Levels::new(job.program)?);
        Ok(Self {
            table: Table::new(job, plan, &levels)?,
            precision: program.precision,
            beta: program.beta,
            inputs: if program.reads_inputs() { program.inputs } else { 0 },
            copies_b: levels.copied_rows > 0,
            buffer_rows: levels.buffer_rows,
            may_be_strided: staging.stride(0) != Stride::Fixed(program.precision.bytes()),
        })
    }

    unsafe fn run_as<T: Scalar>(&self, panel: &Panel, passes: &[Pass]) {
        let (b, c, buffer) = (panel.places[0], panel.places[1], panel.buffer.cast::<T>());
        for column in 0..panel.columns {
            let mut b_column = b.start.cast::<T>().wrapping_add(column).cast_const();
            // SAFETY: the caller's promise. The table names only rows of B, C and the buffer.
            unsafe {
                if self.copies_b || b.stride != size_of::<T>() {
                    let copy = buffer.wrapping_add(if self.copies_b { 0 } else { self.buffer_rows });
                    (0..self.inputs).for_each(|row| copy.add(row).write(b_column.byte_add(row * b.stride).read()));
                    b_column = copy;
                }
                for pass in passes {
                    let (destination, stride) = if pass.shape.writes_c {
                        (c.start.cast::<T>().add(column), c.stride)
                    } else {
                        (buffer, size_of::<T>())
                    };
                    let sources = if pass.shape.reads_b { b_column } else { buffer };
                    let walk =
                        Walk { table: &self.table, pass, sources, destination, stride, beta: T::from_f64(self.beta) };
                    walk.by_shape();
                }
            }
        }
    }
}

impl Body for SlicedBody {
    fn buffer_bytes(&self) -> usize {
        (self.buffer_rows + if self.may_be_strided { self.inputs } else { 0 }) * self.precision.bytes()
    }

    fn blocks(&self) -> usize {
        if self.buffer_rows == 0 { self.table.blocks.len() } else { 1 }
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.table.values.update(values);
    }

    unsafe fn run(&self, _: &Mapped, panel: &Panel, blocks: Range<usize>) {
        let passes = match &self.table.blocks[..] {
            _ if self.buffer_rows > 0 => &self.table.passes[..],
            _ if blocks.is_empty() => &[],
            all => &self.table.passes[all[blocks.start].start..all[blocks.end - 1].end],
        };
        // SAFETY: the caller's promise, and the type is the program's.
        unsafe {
            match self.precision {
                Precision::F32 => self.run_as::<f32>(panel, passes),
                Precision::F64 => self.run_as::<f64>(panel, passes),
            }
        }
    }
}

/// One pass on one column. Its methods need the pointers to be valid for the rows that the pass names, and with `FUSED`
/// the CPU to have FMA.
#[derive(Clone, Copy)]
struct Walk<'t, T> {
    table: &'t Table,
    pass: &'t Pass,
    sources: *const T,
    destination: *mut T,
    /// Bytes between the rows of the destination.
    stride: usize,
    beta: T,
}

// `Sources`, as a constant parameter.
const DIAGONAL: u8 = Sources::Diagonal as u8;
const SHARED: u8 = Sources::Shared as u8;
const NEAR: u8 = Sources::Near as u8;
const FAR: u8 = Sources::Far as u8;

impl<T: Scalar> Walk<'_, T> {
    unsafe fn by_shape(&self) {
        macro_rules! loops {
            ($($sources:ident: $($lanes:literal)*;)*) => {
                match (self.pass.shape.sources as u8, self.pass.shape.lanes) {
                    $($(($sources, $lanes) => self.by_values::<$sources, $lanes>(),)*)*
                    _ => unreachable!("no slice has such a shape"),
                }
            };
        }
        // SAFETY: the caller's promise.
        unsafe {
            loops! { DIAGONAL: 32 16 8 4 2; SHARED: 16 8 6 4 3; NEAR: 8 4 1; FAR: 8 4 1; }
        }
    }

    unsafe fn by_values<const SOURCES: u8, const LANES: usize>(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            match (has_fma(), self.pass.shape.shares_values) {
                (true, true) => self.with_fma::<SOURCES, LANES, true>(),
                (true, false) => self.with_fma::<SOURCES, LANES, false>(),
                (false, true) => self.slices::<false, SOURCES, LANES, true>(),
                (false, false) => self.slices::<false, SOURCES, LANES, false>(),
            }
        }
    }

    #[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "fma"))]
    unsafe fn with_fma<const SOURCES: u8, const LANES: usize, const SHARES_VALUES: bool>(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.slices::<true, SOURCES, LANES, SHARES_VALUES>() }
    }

    #[inline(always)]
    unsafe fn slices<const FUSED: bool, const SOURCES: u8, const LANES: usize, const SHARES_VALUES: bool>(self) {
        let Self { table, pass, sources, destination, stride, beta } = self;
        let (Shape { start, .. }, steps) = (pass.shape, pass.shape.steps as usize);
        let factor_of_old = if start == Start::Stored { T::from_f64(1.0) } else { beta };
        let has_adjacent_rows = SOURCES == DIAGONAL || SOURCES == SHARED;
        // SAFETY: the caller's promise, and the table is read as `layout` wrote it.
        unsafe {
            let mut words = table.words.as_ptr().add(pass.first_word);
            let mut offsets = table.offsets.as_ptr().add(pass.first_offset);
            let mut values = table.values.as_ptr().cast::<T>().add(pass.first_value);
            let diagonals = advance(&mut words, if SOURCES == DIAGONAL { steps } else { 0 });
            for _ in 0..pass.slices {
                let rows = advance(&mut words, if has_adjacent_rows { 1 } else { LANES });
                let first_row = *rows;
                let result = |lane: usize| {
                    let row = if has_adjacent_rows { first_row as usize + lane } else { *rows.add(lane) as usize };
                    destination.byte_add(row * stride)
                };
                let mut sums = [T::default(); LANES];
                if start != Start::Zero {
                    for (lane, sum) in sums.iter_mut().enumerate() {
                        *sum = factor_of_old * *result(lane);
                    }
                }
                let lowest = if SOURCES == NEAR { sources.add(*advance(&mut words, 1) as usize) } else { sources };
                for step in 0..steps {
                    let terms: [T; LANES] = match SOURCES {
                        DIAGONAL => *sources.add(first_row.wrapping_add(*diagonals.add(step)) as usize).cast(),
                        SHARED => [*sources.add(*advance(&mut words, 1) as usize); LANES],
                        NEAR => gather(lowest, advance(&mut offsets, LANES)),
                        _ => gather(sources, advance(&mut words, LANES)),
                    };
                    let factors: [T; LANES] =
                        if SHARES_VALUES { [*values.add(step); LANES] } else { *advance(&mut values, LANES).cast() };
                    for lane in 0..LANES {
                        let (factor, term, sum) = (factors[lane], terms[lane], sums[lane]);
                        sums[lane] = if FUSED { factor.fused(term, sum) } else { factor * term + sum };
                    }
                }
                if has_adjacent_rows && stride == size_of::<T>() {
                    result(0).cast::<[T; LANES]>().write(sums);
                } else {
                    // The compiler forms vectors only for sums that are stored side by side, as these are on their way.
                    let sums = if LANES > 1 { std::hint::black_box(sums) } else { sums };
                    for (lane, &sum) in sums.iter().enumerate() {
                        result(lane).write(sum);
                    }
                }
            }
        }
    }
}

/// Moves a pointer on, and returns where it was.
#[inline(always)]
fn advance<T>(pointer: &mut *const T, count: usize) -> *const T {
    std::mem::replace(pointer, pointer.wrapping_add(count))
}

#[inline(always)]
unsafe fn gather<T: Scalar, Index: Copy + Into<u32>, const LANES: usize>(
    first: *const T,
    indices: *const Index,
) -> [T; LANES] {
    let mut lanes = [T::default(); LANES];
    for (lane, value) in lanes.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *value = unsafe { *first.add((*indices.add(lane)).into() as usize) };
    }
    lanes
}
