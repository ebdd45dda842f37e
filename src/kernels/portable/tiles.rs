//! A product's program as a table of tiles: a few sums with the same sources, which share their loads.
//!
//! A tile runs where its first sum stands in the program, since all that its sums need exists by then. A temporary
//! gives its row of the buffer back after its last use, so that the buffer stays in the first-level cache.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::error::Result;
use crate::base::scalar::Scalar;
use crate::kernels::levels::WHAT;
use crate::math::program::{NewValues, Program, Value};
use crate::system::room::{ensure_room, try_filled, try_reserve, try_with_capacity};

/// Marks a row of the buffer. Without it, a source is a row of B and a destination a row of C.
pub(super) const IN_BUFFER: u32 = 1 << 31;
/// A tile takes its sums from a stretch of this many, which bounds the memory for finding them.
const WINDOW: usize = 4096;

/// Neighbouring tiles of one shape.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub tiles: u32,
    pub sums: u32,
    pub terms: u32,
}

pub(super) struct Tiles<T> {
    pub passes: Vec<Pass>,
    /// For each tile, its sources and then its destinations.
    pub rows: Vec<u32>,
    /// For each term of each tile, one for each sum.
    pub coefficients: Vec<T>,
    pub buffer_rows: usize,
    /// For a variable program, the term that each coefficient belongs to.
    terms: Vec<u32>,
}

/// The indices of a tile's sums.
type Tile = SmallVec<[u32; 4]>;

impl<T: Scalar> Tiles<T> {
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
            ensure_room(WHAT, 128 * WINDOW.min(program.len()))?;
            for tile in group(program, first..program.len().min(first + WINDOW), most_sums) {
                new.add(program, &tile, &mut buffer)?;
            }
        }
        new.buffer_rows = buffer.rows as usize;
        Ok(new)
    }

    fn add(&mut self, program: &Program, tile: &Tile, buffer: &mut Buffer) -> Result<()> {
        let sources = program.sum(tile[0] as usize).sources;
        let (sums, terms) = (tile.len() as u32, sources.len() as u32);
        match self.passes.last_mut() {
            Some(pass) if (pass.sums, pass.terms) == (sums, terms) => pass.tiles += 1,
            _ => {
                try_reserve(WHAT, &mut self.passes, 1)?;
                self.passes.push(Pass { tiles: 1, sums, terms });
            }
        }
        for (position, &source) in sources.iter().enumerate() {
            self.rows.push(match program.producer(source) {
                Some(producer) => buffer.read(producer, sums),
                None => source,
            });
            for &index in tile {
                let sum = program.sum(index as usize);
                self.coefficients.push(T::from_f64(sum.coefficients[position]));
                if program.variable {
                    self.terms.push((sum.first_term + position) as u32);
                }
            }
        }
        // A tile has read all its sources before it writes, so it may take their rows.
        for &index in tile {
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

fn group(program: &Program, sums: std::ops::Range<usize>, most_sums: usize) -> Vec<Tile> {
    let mut tiles: Vec<Tile> = Vec::new();
    let mut latest: FxHashMap<&[Value], usize> = FxHashMap::default();
    for index in sums {
        let sum = program.sum(index);
        if program.is_idle(&sum) {
            continue;
        }
        let tile = latest.entry(sum.sources).or_insert(tiles.len());
        if tiles.get(*tile).is_none_or(|tile| tile.len() == most_sums) {
            *tile = tiles.len();
            tiles.push(Tile::new());
        }
        tiles[*tile].push(index as u32);
    }
    tiles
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
        self.row_of[sum] | IN_BUFFER
    }

    fn write(&mut self, sum: usize) -> u32 {
        if self.free.is_empty() {
            self.free.push(self.rows);
            self.rows += 1;
        }
        self.row_of[sum] = self.free.pop().unwrap_or_default();
        self.row_of[sum] | IN_BUFFER
    }
}
