//! An order of the rows in which neighbours read the same rows of B, so that those are still in the cache.
//!
//! It plays a cache of a given size through. Each sum has a count of its sources that are in it, and the next sum is the
//! one with the largest share there. Only sums whose count has just risen are looked at, which keeps the work local.

use std::collections::VecDeque;
use std::ops::Range;

use crate::base::error::Result;
use crate::kernels::levels::WHAT;
use crate::math::program::Program;
use crate::system::room::{try_filled, try_with_capacity};

/// Of a source that many sums read, only so many are told that it has come or gone.
const MOST_READERS: usize = 48;
/// The sums that are compared for the next place.
const MOST_CANDIDATES: usize = 64;

/// For each row of B, some of the sums that read it, counted from the first.
struct Readers {
    starts: Vec<u32>,
    sums: Vec<u32>,
}

impl Readers {
    fn new(program: &Program, sums: &Range<usize>) -> Result<Self> {
        let mut starts = try_filled(WHAT, 0u32, program.inputs + 1)?;
        for index in sums.clone() {
            for &source in program.sum(index).sources {
                starts[source as usize] += 1;
            }
        }
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        let mut readers = try_filled(WHAT, 0, total as usize)?;
        for index in sums.clone().rev() {
            for &source in program.sum(index).sources {
                starts[source as usize] -= 1;
                readers[starts[source as usize] as usize] = (index - sums.start) as u32;
            }
        }
        Ok(Self { starts, sums: readers })
    }

    fn of(&self, source: u32) -> &[u32] {
        let all = &self.sums[self.starts[source as usize] as usize..self.starts[source as usize + 1] as usize];
        &all[..all.len().min(MOST_READERS)]
    }
}

/// The sums of a program without temporaries, in a good order for a cache of `cached_rows` rows of B.
pub(super) fn order(program: &Program, sums: Range<usize>, cached_rows: usize) -> Result<Vec<usize>> {
    let readers = Readers::new(program, &sums)?;
    let mut order = try_with_capacity(WHAT, sums.len())?;
    let (mut is_placed, mut hits) = (try_filled(WHAT, false, sums.len())?, try_filled(WHAT, 0u32, sums.len())?);
    let (mut is_cached, mut cache) = (try_filled(WHAT, false, program.inputs)?, VecDeque::new());
    let (mut candidates, mut first_unplaced) = (VecDeque::<u32>::new(), 0);
    // What one hit adds to a sum's share. It is 0 once the sum is placed, so that it is not chosen again.
    let mut weights = try_with_capacity(WHAT, sums.len())?;
    weights.extend(sums.clone().map(|index| 1.0 / (1 + program.sum(index).sources.len()) as f32));
    while order.len() < sums.len() {
        while is_placed[first_unplaced] {
            first_unplaced += 1;
        }
        let (mut next, mut best) = (first_unplaced, 0.0);
        for &sum in &candidates {
            let share = hits[sum as usize] as f32 * weights[sum as usize];
            if share > best {
                (next, best) = (sum as usize, share);
            }
        }
        (is_placed[next], weights[next]) = (true, 0.0);
        order.push(sums.start + next);
        for &source in program.sum(sums.start + next).sources {
            if std::mem::replace(&mut is_cached[source as usize], true) {
                continue;
            }
            cache.push_back(source);
            for &reader in readers.of(source) {
                hits[reader as usize] += 1;
                if !is_placed[reader as usize] && hits[reader as usize] > 1 {
                    candidates.push_back(reader);
                }
            }
            if cache.len() > cached_rows
                && let Some(oldest) = cache.pop_front()
            {
                is_cached[oldest as usize] = false;
                for &reader in readers.of(oldest) {
                    hits[reader as usize] -= 1;
                }
            }
            candidates.drain(..candidates.len().saturating_sub(MOST_CANDIDATES));
        }
    }
    Ok(order)
}
