//! A product's tiles as a table.
//!
//! A temporary gives its row of the buffer back after its last use, so that the buffer stays in the first-level cache.

use super::loops;
use super::tiles::{Shape, Tile, folded, group};
use crate::base::error::Result;
use crate::base::scalar::Scalar;
use crate::kernels::levels::WHAT;
use crate::math::program::{NewValues, Program};
use crate::system::room::{ensure_room, try_filled, try_reserve, try_with_capacity};

/// Marks the rows of the buffer in a tile that reads B too.
pub(super) const IN_BUFFER: u32 = 1 << 31;
/// Stands for the second row of a source that is not folded, in a tile whose others are.
pub(super) const ALONE: u32 = u32::MAX;
/// A tile takes its sums from a stretch of this many, which bounds the memory for finding them.
const WINDOW: usize = 4096;

/// Neighbouring tiles of one shape.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub tiles: u32,
    pub shape: Shape,
    /// That of its [loop](super::loops::loops).
    pub number: usize,
    /// Where it starts in the table.
    pub first_row: usize,
    pub first_coefficient: usize,
}

pub(super) struct Table<T> {
    pub passes: Vec<Pass>,
    /// For each tile, its sources and then its destinations. A pair has its other source and two rows of C instead of one.
    pub rows: Vec<u32>,
    /// For each term of each tile, one for each sum, after that of a folded source. Then come the four of each pair.
    pub coefficients: Vec<T>,
    pub buffer_rows: usize,
    /// For a variable program, the term that each coefficient belongs to.
    terms: Vec<u32>,
}

impl<T: Scalar> Table<T> {
    pub fn new(program: &Program, most_sums: usize) -> Result<Self> {
        let terms = program.coefficients().len();
        let mut new = Self {
            passes: Vec::new(),
            rows: try_with_capacity(WHAT, terms + program.len())?,
            coefficients: try_with_capacity(WHAT, terms)?,
            buffer_rows: 0,
            terms: try_with_capacity(WHAT, if program.variable { terms } else { 0 })?,
        };
        let mut buffer = Buffer::new(program)?;
        for first in (0..program.len()).step_by(WINDOW) {
            ensure_room(WHAT, 256 * WINDOW.min(program.len()))?;
            for tile in group(program, first..program.len().min(first + WINDOW), most_sums, &buffer.uses_left) {
                new.add(program, &tile, &mut buffer)?;
            }
        }
        new.buffer_rows = buffer.rows as usize;
        Ok(new)
    }

    fn add(&mut self, program: &Program, tile: &Tile, buffer: &mut Buffer) -> Result<()> {
        let (sources, shape) = (program.sum(tile.sums[0] as usize).sources, tile.shape);
        let mark = if shape.sources.is_none() { IN_BUFFER } else { 0 };
        match self.passes.last_mut() {
            Some(pass) if pass.shape == shape => pass.tiles += 1,
            _ => {
                try_reserve(WHAT, &mut self.passes, 1)?;
                let (number, first_row, first_coefficient) =
                    (loops::number_of(shape, program.beta != 0.0), self.rows.len(), self.coefficients.len());
                self.passes.push(Pass { tiles: 1, shape, number, first_row, first_coefficient });
            }
        }
        for position in 0..sources.len() {
            let source = sources[if tile.is_reversed { 1 - position } else { position }];
            match program.producer(source) {
                Some(producer) if shape.folds_sources => {
                    let (first, factor, second) = folded(program, producer).expect("only such sums are folded");
                    self.rows.extend([first, second]);
                    self.coefficients.push(T::from_f64(factor));
                }
                Some(producer) => self.rows.push(buffer.read(producer, shape.sums.into()) | mark),
                None if shape.folds_sources => {
                    self.rows.extend([source, ALONE]);
                    self.coefficients.push(T::default());
                }
                None => self.rows.push(source),
            }
            if shape.is_butterfly {
                continue;
            }
            for &index in &tile.sums {
                let sum = program.sum(index as usize);
                self.coefficients.push(T::from_f64(sum.coefficients[position]));
                if program.variable {
                    self.terms.push((sum.first_term + position) as u32);
                }
            }
        }
        for pair in &tile.pairs {
            self.rows.push(buffer.read(pair.other, 2));
            for index in pair.sums {
                let sum = program.sum(index as usize);
                self.rows.extend(sum.row);
                let first = usize::from(program.producer(sum.sources[0]) == Some(pair.other));
                self.coefficients.extend([first, 1 - first].map(|term| T::from_f64(sum.coefficients[term])));
            }
        }
        if shape.ends_in_pairs {
            return Ok(());
        }
        // A tile has read all its sources before it writes, so it may take their rows.
        for &index in &tile.sums {
            self.rows.push(match program.sum(index as usize).row {
                Some(row) => row,
                None => buffer.write(index as usize),
            });
        }
        Ok(())
    }

    pub fn update(&mut self, values: NewValues<'_>) {
        for (coefficient, &term) in self.coefficients.iter_mut().zip(&self.terms) {
            *coefficient = T::from_f64(values.coefficient(term as usize));
        }
    }
}

/// Hands out the rows of the buffer.
struct Buffer {
    rows: u32,
    free: Vec<u32>,
    /// For each sum, its row and the uses that are still to come. They are empty if there are no temporaries.
    row_of: Vec<u32>,
    uses_left: Vec<u32>,
}

impl Buffer {
    fn new(program: &Program) -> Result<Self> {
        let sums = if program.temporaries() == 0 { 0 } else { program.len() };
        let mut uses_left = try_filled(WHAT, 0, sums)?;
        for sum in program.sums().take(sums) {
            for producer in sum.sources.iter().filter_map(|&source| program.producer(source)) {
                uses_left[producer] += 1;
            }
        }
        Ok(Self { rows: 0, free: try_with_capacity(WHAT, sums)?, row_of: try_filled(WHAT, 0, sums)?, uses_left })
    }

    fn read(&mut self, sum: usize, uses: u32) -> u32 {
        self.uses_left[sum] -= uses;
        if self.uses_left[sum] == 0 {
            self.free.push(self.row_of[sum]);
        }
        self.row_of[sum]
    }

    fn write(&mut self, sum: usize) -> u32 {
        if self.free.is_empty() {
            self.free.push(self.rows);
            self.rows += 1;
        }
        self.row_of[sum] = self.free.pop().unwrap_or_default();
        self.row_of[sum]
    }
}
