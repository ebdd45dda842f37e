//! Groups a product's sums into tiles: a few sums with the same sources, which share their loads.
//!
//! A tile can run where its first sum stands in the program, since all that its sums need exists by then. Neighbouring
//! tiles are then sorted, so that those of one shape follow each other.
//!
//! Most of the time goes into storing temporaries and loading them again. Symmetries make many short sums, so three of
//! their patterns get loops of their own: butterflies, folded sources and [pairs](Pair).

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::math::program::{Program, Value};

/// Sorting more tiles together would keep too many temporaries waiting.
const SORTED_TILES: usize = 36;

/// Storing a temporary costs as much as computing it again for so many tiles.
const MOST_RECOMPUTED: usize = 2;

/// Where a row is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// Whether each temporary among its sources is a row of B plus a multiple of another, which is computed as it is needed and never stored.
    pub folds_sources: bool,
    /// Whether each sum goes on into a [`Pair`], and is never stored.
    pub ends_in_pairs: bool,
    pub sums: u8,
    pub terms: u32,
}

/// Two rows of C that are sums of the same two temporaries. The first is used nowhere else, so it stays in registers.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub sums: [u32; 2],
    /// The sums that compute the two temporaries.
    pub own: usize,
    pub other: usize,
}

pub(super) struct Tile {
    pub sums: SmallVec<u32, 4>,
    /// One for each sum, or none.
    pub pairs: Vec<Pair>,
    /// Whether a butterfly takes its first source from its second.
    pub is_reversed: bool,
    pub shape: Shape,
    /// It is deeper than any tile of its group that it needs.
    depth: u32,
}

/// The tiles of some sums, in an order in which they can run. `uses` tells how often each of their temporaries is used.
pub(super) fn group(program: &Program, sums: Range<usize>, most_sums: usize, uses: &[u32]) -> Vec<Tile> {
    let (pairs, is_in_pair) = find_pairs(program, &sums, uses);
    // Each with its position among the sums.
    let mut tiles: Vec<(usize, Tile)> = Vec::new();
    let mut depths = Vec::with_capacity(sums.len());
    // The tile that the next sum with these sources, this home and this ending may join.
    let mut latest: FxHashMap<(&[Value], Home, bool), usize> = FxHashMap::default();
    for position in sums.clone() {
        let mut depth = 0;
        for producer in program.sum(position).sources.iter().filter_map(|&source| program.producer(source)) {
            if producer >= sums.start {
                depth = depth.max(depths[producer - sums.start] + 1);
            }
        }
        depths.push(depth);
        let pair = pairs.get(&position).copied();
        // A pair is added once, where its second row stands.
        let waits_for_its_pair = is_in_pair[position - sums.start] && pair.is_none();
        if waits_for_its_pair || program.is_idle(&program.sum(position)) {
            continue;
        }
        let index = pair.map_or(position, |pair| pair.own);
        let (sources, shape) = (program.sum(index).sources, Shape::of(program, index, pair.is_some()));
        let open = latest.entry((sources, shape.destinations, shape.ends_in_pairs)).or_insert(tiles.len());
        if tiles.get(*open).is_none_or(|(_, tile)| tile.sums.len() == most_sums) {
            *open = tiles.len();
            tiles.push((position, Tile { sums: SmallVec::new(), pairs: Vec::new(), is_reversed: false, shape, depth }));
        }
        let (tile_position, tile) = &mut tiles[*open];
        tile.sums.push(index as u32);
        tile.shape.sums += 1;
        if let Some(pair) = pair {
            // Nothing waits for rows of C, so the tile can wait for its last pair.
            tile.pairs.push(pair);
            (*tile_position, tile.depth) = (position, tile.depth.max(depth));
        }
    }
    tiles.sort_by_key(|(position, _)| *position);
    let mut tiles: Vec<Tile> = tiles.into_iter().map(|(_, tile)| tile).collect();
    fold_sources(program, &sums, uses, &mut tiles);
    for tile in &mut tiles {
        tile.find_butterfly(program);
    }
    // Nothing waits for rows of C, so those of one shape can all come together at the end.
    let level = |tile: &Tile| if tile.shape.destinations == Home::C { u32::MAX } else { tile.depth };
    for some in tiles.chunks_mut(SORTED_TILES) {
        some.sort_by_key(|tile| (level(tile), tile.shape));
    }
    tiles
}

/// The pairs, each under the position of its second row, and whether each sum is a pair's row or its own temporary.
fn find_pairs(program: &Program, sums: &Range<usize>, uses: &[u32]) -> (FxHashMap<usize, Pair>, Vec<bool>) {
    let (mut pairs, mut is_in_pair, mut first_rows) =
        (FxHashMap::default(), vec![false; sums.len()], FxHashMap::default());
    for index in sums.clone() {
        let sum = program.sum(index);
        let &[a, b] = sum.sources else { continue };
        let (Some(a), Some(b)) = (program.producer(a), program.producer(b)) else { continue };
        if sum.row.is_none() || program.reads_c(&sum) || program.variable {
            continue;
        }
        let Some(first) = first_rows.insert((a, b), index) else { continue };
        let is_private = |temporary: usize| sums.contains(&temporary) && uses[temporary] == 2;
        // The order of two terms matters, unless neither is scaled.
        let may_swap = sum.terms().chain(program.sum(first).terms()).all(|term| term.is_unit());
        let (own, other) = if is_private(a) {
            (a, b)
        } else if is_private(b) && may_swap {
            (b, a)
        } else {
            continue;
        };
        pairs.insert(index, Pair { sums: [first as u32, index as u32], own, other });
        for member in [first, index, own] {
            is_in_pair[member - sums.start] = true;
        }
    }
    (pairs, is_in_pair)
}

/// Finds the tiles that can fold their sources, and takes those sources out of the other tiles.
fn fold_sources(program: &Program, sums: &Range<usize>, uses: &[u32], tiles: &mut Vec<Tile>) {
    if program.variable || program.temporaries() == 0 {
        return;
    }
    let producers =
        |tile: &Tile| program.sum(tile.sums[0] as usize).sources.iter().filter_map(|&source| program.producer(source));
    // For each temporary, the tiles that read it, and the sums in those.
    let mut readers = vec![(0, 0); sums.len()];
    for tile in tiles.iter() {
        for index in producers(tile).filter(|index| sums.contains(index)) {
            readers[index - sums.start].0 += 1;
            readers[index - sums.start].1 += tile.sums.len();
        }
    }
    let may_fold = |(index, &(tiles, reads)): (usize, &(usize, usize))| {
        (1..=MOST_RECOMPUTED).contains(&tiles) && reads == uses[index] as usize && folded(program, index).is_some()
    };
    let mut is_folded: Vec<bool> = sums.clone().zip(&readers).map(may_fold).collect();
    // A tile folds all its temporaries or none, and one that is stored for some tile is folded by no other.
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for tile in tiles.iter() {
            if !producers(tile).all(|index| sums.contains(&index) && is_folded[index - sums.start]) {
                for index in producers(tile).filter(|index| sums.contains(index)) {
                    has_changed |= std::mem::take(&mut is_folded[index - sums.start]);
                }
            }
        }
    }
    for tile in tiles.iter_mut() {
        if producers(tile).any(|index| sums.contains(&index) && is_folded[index - sums.start]) {
            (tile.shape.sources, tile.shape.folds_sources) = (Some(Home::B), true);
        }
    }
    for tile in tiles.iter_mut() {
        tile.sums.retain(|index| !is_folded[*index as usize - sums.start]);
        tile.shape.sums = tile.sums.len() as u8;
    }
    tiles.retain(|tile| !tile.sums.is_empty());
}

/// A sum as one row of B plus a multiple of another, rounded once, if it is that.
pub(super) fn folded(program: &Program, index: usize) -> Option<(Value, f64, Value)> {
    let sum = program.sum(index);
    match (sum.sources, sum.coefficients) {
        _ if sum.sources.iter().any(|&source| program.producer(source).is_some()) => None,
        (&[a, b], &[1.0, factor]) | (&[b, a], &[factor @ -1.0, 1.0]) => Some((a, factor, b)),
        _ => None,
    }
}

impl Shape {
    /// For a tile that will take this sum.
    fn of(program: &Program, index: usize, ends_in_pairs: bool) -> Self {
        let sum = program.sum(index);
        let sources = match sum.sources.iter().filter_map(|&source| program.producer(source)).count() {
            0 => Some(Home::B),
            all if all == sum.sources.len() => Some(Home::Buffer),
            _ => None,
        };
        let destinations = if sum.row.is_some() || ends_in_pairs { Home::C } else { Home::Buffer };
        Self {
            sources,
            destinations,
            is_butterfly: false,
            folds_sources: false,
            ends_in_pairs,
            sums: 0,
            terms: sum.sources.len() as u32,
        }
    }
}

impl Tile {
    fn find_butterfly(&mut self, program: &Program) {
        let &[first, second] = &self.sums[..] else { return };
        let reads_c = program.reads_c(&program.sum(first as usize));
        if program.variable
            || reads_c
            || self.shape.sources.is_none()
            || self.shape.ends_in_pairs
            || self.shape.folds_sources
        {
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
