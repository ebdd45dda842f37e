//! Finds the stretches of operations that repeat, with other rows each time, so that they can become loops.
//!
//! Straight code that outgrows the cache of decoded instructions runs at half the speed. But solvers apply one matrix
//! to several fields, one small matrix to every line of a cube, and one formula to every node. So each segment gets a
//! hash of its shape, and from each segment on, the period that saves the most code is taken. The hashes only propose:
//! `sections` compares the turns themselves before it joins them.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::ops::{NONE, Op, Selection};

/// In segments.
const LONGEST_PERIOD: usize = 256;
/// A loop that saves fewer operations is not worth the values that it sends through memory.
const LEAST_SAVING: usize = 96;

/// `turns` stretches of `length` operations each, from `start` on.
#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub start: usize,
    pub length: usize,
    pub turns: usize,
}

/// The repeats, in order. A turn has about `shortest` operations or more, and at most `longest`.
pub(super) fn find(selection: &Selection, shortest: usize, longest: usize) -> Vec<Repeat> {
    let bounds = [&[0], &selection.segment_ends[..]].concat();
    let shapes: Vec<u64> = bounds.windows(2).map(|ends| shape(selection, &selection.ops[ends[0]..ends[1]])).collect();
    let (mut repeats, mut first) = (Vec::new(), 0);
    while first < shapes.len() {
        let length_of = |segments: usize| bounds[first + segments] - bounds[first];
        let (mut best, mut best_saving) = (None, LEAST_SAVING - 1);
        for period in 1..=LONGEST_PERIOD.min((shapes.len() - first) / 2) {
            if length_of(period) > longest {
                break;
            }
            let matching = shapes[first..].iter().zip(&shapes[first + period..]).take_while(|(a, b)| a == b).count();
            let (length, count) = (length_of(period), 1 + matching / period);
            let joined = periods_in_a_turn(count, shortest.div_ceil(length));
            let saving = (count / joined).saturating_sub(1) * joined * length;
            if saving > best_saving {
                (best, best_saving) = (Some((period * joined, count / joined)), saving);
            }
        }
        match best {
            Some((segments, turns)) => {
                repeats.push(Repeat { start: bounds[first], length: length_of(segments), turns });
                first += segments * turns;
            }
            None => first += 1,
        }
    }
    repeats
}

/// About `wanted` of `count` periods, and if possible a number that leaves none over.
fn periods_in_a_turn(count: usize, wanted: usize) -> usize {
    let mut near = (wanted..=wanted + wanted / 2).chain((wanted.div_ceil(2)..wanted).rev());
    near.find(|&periods| count.is_multiple_of(periods) && count > periods).unwrap_or(wanted)
}

/// The same for segments that differ only in the rows and the outside values that they work on.
fn shape(selection: &Selection, ops: &[Op]) -> u64 {
    let (mut hasher, mut numbers) = (FxHasher::default(), FxHashMap::default());
    ops.len().hash(&mut hasher);
    for op in ops {
        op.kind.without_row().hash(&mut hasher);
        for id in op.sources.into_iter().chain([op.result]).filter(|&id| id != NONE) {
            let next = numbers.len();
            numbers.entry(id).or_insert(next).hash(&mut hasher);
            selection.homes[id as usize].without_row().hash(&mut hasher);
        }
    }
    hasher.finish()
}
