//! A product's program as a table of tiles: a few sums with the same sources, which share their loads.
//!
//! A tile can run where its first sum stands in the program, since all that its sums need exists by then. Neighbouring
//! tiles are then sorted so that those of one shape follow each other. A temporary gives
//! its row of the buffer back after its last use, so that the buffer stays in the first-level cache.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::error::Result;
use crate::base::scalar::Scalar;
use crate::kernels::levels::WHAT;
use crate::math::program::{NewValues, Program, Value};
use crate::system::room::{ensure_room, try_filled, try_reserve, try_with_capacity};

/// Marks the rows of the buffer in a tile that reads B too.
pub(super) const IN_BUFFER: u32 = 1 << 31;
/// A tile takes its sums from a stretch of this many, which bounds the memory for finding them.
const WINDOW: usize = 4096;

/// Sorting more tiles together would keep too many temporaries waiting.
const SORTED_TILES: usize = 48;
const MOST_SUMS_OF_BOTH: usize = 2;

/// Where a row is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Home {
    B,
    Buffer,
    C,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    /// `None` if some are in B and some in the buffer.
    pub sources: Option<Home>,
    pub destinations: Home,
    /// The sum and then the difference of two sources, which symmetries make many of. It has no coefficients.
    pub is_butterfly: bool,
    pub sums: u8,
    pub terms: u32,
}

/// Neighbouring tiles of one shape.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub tiles: u32,
    pub shape: Shape,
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

struct Tile {
    sums: SmallVec<[u32; 4]>,
    /// Whether a butterfly takes its first source from its second.
    is_reversed: bool,
    shape: Shape,
    /// It is deeper than any tile of its window that it needs.
    depth: u32,
}

impl Tile {
    fn find_butterfly(&mut self, program: &Program) {
        let &[first, second] = &self.sums[..] else { return };
        if program.variable || self.shape.sources.is_none() || program.reads_c(&program.sum(first as usize)) {
            return;
        }
        for sums in [[first, second], [second, first]] {
            let [sum, difference] = sums.map(|index| program.sum(index as usize).coefficients);
            if sum == [1.0, 1.0] && (difference == [1.0, -1.0] || difference == [-1.0, 1.0]) {
                (self.sums, self.is_reversed) = (sums[..].into(), difference[0] < 0.0);
                self.shape.is_butterfly = true;
            }
        }
    }
}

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
            ensure_room(WHAT, 256 * WINDOW.min(program.len()))?;
            for tile in group(program, first..program.len().min(first + WINDOW), most_sums) {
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
                self.passes.push(Pass { tiles: 1, shape });
            }
        }
        for position in 0..sources.len() {
            let source = sources[if tile.is_reversed { 1 - position } else { position }];
            self.rows.push(match program.producer(source) {
                Some(producer) => buffer.read(producer, shape.sums.into()) | mark,
                None => source,
            });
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

/// The tiles of some sums, in an order in which they can run.
fn group(program: &Program, sums: Range<usize>, most_sums: usize) -> Vec<Tile> {
    let (mut tiles, mut depths): (Vec<Tile>, _) = (Vec::new(), Vec::with_capacity(sums.len()));
    let mut latest: FxHashMap<(&[Value], bool), usize> = FxHashMap::default();
    for index in sums.clone() {
        let sum = program.sum(index);
        let (mut depth, mut from_buffer) = (0, 0);
        for producer in sum.sources.iter().filter_map(|&source| program.producer(source)) {
            from_buffer += 1;
            if producer >= sums.start {
                depth = depth.max(depths[producer - sums.start] + 1);
            }
        }
        depths.push(depth);
        if program.is_idle(&sum) {
            continue;
        }
        let (sources, most_sums) = match from_buffer {
            0 => (Some(Home::B), most_sums),
            all if all == sum.sources.len() => (Some(Home::Buffer), most_sums),
            _ => (None, MOST_SUMS_OF_BOTH),
        };
        let writes_c = sum.row.is_some();
        let tile = latest.entry((sum.sources, writes_c)).or_insert(tiles.len());
        if tiles.get(*tile).is_none_or(|tile| tile.sums.len() == most_sums) {
            *tile = tiles.len();
            let destinations = if writes_c { Home::C } else { Home::Buffer };
            let shape = Shape { sources, destinations, is_butterfly: false, sums: 0, terms: sum.sources.len() as u32 };
            tiles.push(Tile { sums: SmallVec::new(), is_reversed: false, shape, depth });
        }
        tiles[*tile].sums.push(index as u32);
        tiles[*tile].shape.sums += 1;
    }
    for tile in &mut tiles {
        tile.find_butterfly(program);
    }
    for some in tiles.chunks_mut(SORTED_TILES) {
        some.sort_by_key(|tile| (tile.depth, tile.shape));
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
