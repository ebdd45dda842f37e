//! The packed copy of A that a user's micro-kernel reads, and the loops around that kernel.

use std::ops::Range;

use super::tiles::TileKernel;
use crate::base::error::Result;
use crate::base::scalar::{Precision, Scalar};
use crate::compile::constants::Constants;
use crate::compile::mapped::Mapped;
use crate::compile::panel::Panel;
use crate::kernels::job::Job;
use crate::kernels::levels::{Levels, WHAT};
use crate::kernels::plan::Plan;
use crate::kernels::strategy::Body;
use crate::math::program::{NewValues, Start};
use crate::matrix::strided::Strided;
use crate::system::room::{ensure_room, try_reserve};

/// Rows are grouped this many at a time, which bounds the memory that takes.
const LARGEST_BLOCK: usize = 4096;

/// Sums with the same sources.
struct Group {
    /// Rows of B, or else of the temporaries.
    sources: Vec<u32>,
    reads_b: bool,
    /// Rows of C, or else of the temporaries.
    destinations: Vec<u32>,
    writes_c: bool,
    start: Start,
    /// Its coefficients are packed by blocks of steps, then by tiles, then by steps.
    first_value: usize,
}

/// Its buffer is one strip wide. It holds the temporaries, then a group's sums, and then a block of its sources.
pub(super) struct CustomBody {
    kernel: TileKernel,
    groups: Vec<Group>,
    values: Constants,
    beta: f64,
    steps_in_block: usize,
    copied_rows: usize,
    temporary_rows: usize,
    sum_rows: usize,
}

impl CustomBody {
    pub fn new(job: &Job<'_>, plan: &Plan, kernel: TileKernel) -> Result<Self> {
        let (program, levels) = (job.program, Levels::new(job.program)?);
        let size = |wanted: usize| if wanted == 0 { LARGEST_BLOCK } else { wanted.min(LARGEST_BLOCK) };
        let (most_rows, steps_in_block) = (size(plan.mc).next_multiple_of(kernel.rows), size(plan.kc));
        let mut members = Vec::new();
        levels.in_blocks(job.sums.clone(), LARGEST_BLOCK, |block| {
            ensure_room(WHAT, 128 * block.len())?;
            try_reserve(WHAT, &mut members, block.len())?;
            let mut sums: Vec<usize> =
                block.iter().copied().filter(|&sum| !program.is_idle(&program.sum(sum))).collect();
            sums.sort_by_key(|&sum| program.sum(sum).sources);
            for alike in sums.chunk_by(|&a, &b| program.sum(a).sources == program.sum(b).sources) {
                members.extend(alike.chunks(most_rows).map(<[usize]>::to_vec));
            }
            Ok(())
        })?;

        let padded_terms =
            |sums: &Vec<usize>| sums.len().next_multiple_of(kernel.rows) * program.sum(sums[0]).sources.len();
        let terms = members.iter().map(padded_terms).sum();
        let (mut groups, mut values) =
            (Vec::new(), Constants::with_capacity(program.precision, terms, program.variable)?);
        ensure_room(WHAT, 4 * terms + 256 * members.len())?;
        for sums in &members {
            let first = program.sum(sums[0]);
            groups.push(Group {
                sources: first.sources.iter().map(|&source| levels.source_row(source)).collect(),
                reads_b: levels.reads_b(&first),
                destinations: sums.iter().map(|&sum| levels.destination_row(sum)).collect(),
                writes_c: first.row.is_some(),
                start: program.start(&first),
                first_value: values.len(),
            });
            for first_step in (0..first.sources.len()).step_by(steps_in_block) {
                for tile in sums.chunks(kernel.rows) {
                    for step in first_step..first.sources.len().min(first_step + steps_in_block) {
                        // The last row fills a short tile up, and its copies are never stored.
                        for row in 0..kernel.rows {
                            let sum = program.sum(tile[row.min(tile.len() - 1)]);
                            values.push(sum.coefficients[step], Some(sum.first_term + step));
                        }
                    }
                }
            }
        }
        let sum_rows = members.iter().map(Vec::len).max().unwrap_or(0).next_multiple_of(kernel.rows);
        let (copied_rows, temporary_rows) = (levels.copied_rows, levels.buffer_rows);
        Ok(Self { kernel, groups, values, beta: program.beta, steps_in_block, copied_rows, temporary_rows, sum_rows })
    }

    /// # Safety
    /// As for [`Body::run`], and `T` is the program's type.
    unsafe fn run_as<T: Scalar>(&self, panel: &Panel) {
        let across = size_of::<T>();
        let temporaries = Strided { start: panel.buffer, down: self.kernel.columns * across, across };
        for first in (0..panel.columns).step_by(self.kernel.columns) {
            let columns = self.kernel.columns.min(panel.columns - first);
            let [b, c] = [0, 1].map(|operand| {
                Strided { start: panel.places[operand].start, down: panel.places[operand].stride, across }.at(0, first)
            });
            // SAFETY: these columns are in B and C, and the groups name only rows of those and of the temporaries.
            unsafe {
                for row in 0..self.copied_rows {
                    row_of::<T>(temporaries, row, columns).copy_from_slice(read_row(b, row, columns));
                }
                for group in &self.groups {
                    let sources = if group.reads_b { b } else { temporaries };
                    let destination = if group.writes_c { c } else { temporaries };
                    self.run_group::<T>(group, sources, destination, temporaries.at(self.temporary_rows, 0), columns);
                }
            }
        }
    }

    /// # Safety
    /// The matrices have the group's rows and so many columns, and `sums` has room for its sums and a block of sources.
    unsafe fn run_group<T: Scalar>(
        &self,
        group: &Group,
        sources: Strided,
        destination: Strided,
        sums: Strided,
        columns: usize,
    ) {
        let (width, rows) = (self.kernel.columns, group.destinations.len().next_multiple_of(self.kernel.rows));
        let (packed, beta) = (sums.at(self.sum_rows, 0), T::from_f64(self.beta));
        // SAFETY: the caller's promise. No two of the slices that are alive together share a row.
        unsafe {
            row_of::<T>(sums, 0, rows * width).fill(T::default());
            if group.start != Start::Zero {
                for (index, &row) in group.destinations.iter().enumerate() {
                    let old = read_row::<T>(destination, row as usize, columns);
                    for (sum, &old) in row_of::<T>(sums, index, columns).iter_mut().zip(old) {
                        *sum = if group.start == Start::Scaled { beta * old } else { old };
                    }
                }
            }
            let mut values = self.values.as_ptr().cast::<T>().wrapping_add(group.first_value);
            for block in group.sources.chunks(self.steps_in_block) {
                for (step, &row) in block.iter().enumerate() {
                    let (used, unused) = row_of::<T>(packed, step, width).split_at_mut(columns);
                    used.copy_from_slice(read_row(sources, row as usize, columns));
                    unused.fill(T::default());
                }
                self.kernel.run_down(rows, block.len(), values.cast(), packed.start, sums);
                values = values.wrapping_add(rows * block.len());
            }
            for (index, &row) in group.destinations.iter().enumerate() {
                // C may not be initialised yet, so no slice is made of it.
                destination
                    .at(row as usize, 0)
                    .start
                    .cast::<T>()
                    .copy_from_nonoverlapping(sums.at(index, 0).start.cast(), columns);
            }
        }
    }
}

unsafe fn read_row<'a, T>(matrix: Strided, row: usize, columns: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(matrix.at(row, 0).start.cast(), columns) }
}

unsafe fn row_of<'a, T>(matrix: Strided, row: usize, columns: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(matrix.at(row, 0).start.cast(), columns) }
}

impl Body for CustomBody {
    fn buffer_bytes(&self) -> usize {
        (self.temporary_rows + self.sum_rows + self.steps_in_block)
            * self.kernel.columns
            * self.kernel.precision.bytes()
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.values.update(values);
    }

    unsafe fn run(&self, _: &Mapped, panel: &Panel, _: Range<usize>) {
        // SAFETY: the caller's promise, and the kernel's type is the program's.
        unsafe {
            match self.kernel.precision {
                Precision::F32 => self.run_as::<f32>(panel),
                Precision::F64 => self.run_as::<f64>(panel),
            }
        }
    }
}
