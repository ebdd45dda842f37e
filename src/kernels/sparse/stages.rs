//! Schedules a graph's program: stage by stage, and then, if the plan says so, a block of rows at a time.
//!
//! Whole stages pass more values to each other than the first-level cache holds. So the widest pointwise level is cut
//! into blocks of `mc` rows. Each block runs just after the segments that it needs, and is followed by all that it has
//! made ready. On a cube, that finishes one plane through several stages before the next begins. That needs the
//! rows numbered plane by plane, so each segment runs as soon as it is ready instead if that keeps values waiting less.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::pieces::pieces;
use super::schedule::{self, Schedule, Step};
use crate::kernels::plan::Plan;
use crate::math::program::{Function, Program};

pub(super) fn schedule(program: &Program, plan: &Plan) -> Schedule {
    let (mut schedule, mut levels) = (Schedule::default(), Vec::new());
    let mut of_products = FxHashMap::default();
    for (stage, sums) in program.stages() {
        if let Some(product) = &stage.product {
            let own: &Schedule = of_products
                .entry(Arc::as_ptr(product))
                .or_insert_with(|| schedule::in_pieces(product, plan.mr, &pieces(product)));
            for segment in own.segments() {
                schedule.steps.extend(segment.iter().map(|step| step + sums.start as Step));
                schedule.end_segment();
                levels.push(stage.level);
            }
        } else {
            for sum in sums {
                let steps = if program.function(sum) == Function::Sum { program.sum(sum).sources.len() } else { 1 };
                schedule.steps.extend(std::iter::repeat_n(sum as Step, steps));
            }
            schedule.end_segment();
            levels.push(stage.level);
        }
    }
    if plan.mc == 0 { schedule } else { in_blocks(program, &schedule, &levels, plan.mc) }
}

/// The pointwise level with the most rows, and how many it has.
pub(super) fn widest_level(program: &Program) -> (u32, usize) {
    let pointwise = program.stages().filter(|(stage, _)| stage.product.is_none());
    let levels: Vec<u32> = pointwise.map(|(stage, _)| stage.level).collect();
    let widest = levels.chunk_by(|a, b| a == b).max_by_key(|rows| rows.len());
    widest.map_or((0, 0), |rows| (rows[0], rows.len()))
}

/// `levels` has each segment's level.
fn in_blocks(program: &Program, by_stage: &Schedule, levels: &[u32], block_rows: usize) -> Schedule {
    let segments: Vec<&[Step]> = by_stage.segments().collect();
    let needs = needs(program, &segments);
    let mut users = vec![Vec::new(); segments.len()];
    for (segment, needs) in needs.iter().enumerate() {
        for &needed in needs {
            users[needed].push(segment);
        }
    }
    let graph = Dependencies { levels, needs: &needs, users: &users };
    let (level, _) = widest_level(program);
    let eager = graph.eager_order();
    let as_numbered: Vec<usize> = (0..segments.len()).filter(|&segment| levels[segment] == level).collect();
    let in_blocks = graph.order_around(as_numbered.chunks(block_rows), &eager, level);
    let is_eager_better = graph.waiting(&eager, &segments) < graph.waiting(&in_blocks, &segments);
    let order = if is_eager_better { eager } else { in_blocks };

    let mut schedule = Schedule::default();
    for segment in order {
        schedule.steps.extend(segments[segment]);
        schedule.end_segment();
    }
    schedule
}

/// Which segments must come before which. Each needs only earlier ones.
struct Dependencies<'a> {
    levels: &'a [u32],
    needs: &'a [Vec<usize>],
    users: &'a [Vec<usize>],
}

/// An order in the making.
struct Progress {
    order: Vec<usize>,
    is_placed: Vec<bool>,
    /// For each segment, how many of those that it needs are not placed yet.
    missing: Vec<usize>,
    /// By level, and then the earliest first.
    ready: BinaryHeap<(u32, Reverse<usize>)>,
}

impl Dependencies<'_> {
    fn start(&self) -> Progress {
        let missing = self.needs.iter().map(Vec::len).collect();
        Progress { order: Vec::new(), is_placed: vec![false; self.needs.len()], missing, ready: BinaryHeap::new() }
    }

    fn place(&self, segment: usize, progress: &mut Progress) {
        if progress.is_placed[segment] {
            return;
        }
        progress.is_placed[segment] = true;
        progress.order.push(segment);
        for &user in &self.users[segment] {
            progress.missing[user] -= 1;
            if progress.missing[user] == 0 {
                progress.ready.push((self.levels[user], Reverse(user)));
            }
        }
    }

    /// Places all that has become ready from this level on, the furthest on first.
    fn follow(&self, least_level: u32, progress: &mut Progress) {
        while let Some((level, Reverse(segment))) = progress.ready.pop() {
            if level >= least_level {
                self.place(segment, progress);
            }
        }
    }

    /// Every segment as soon as it is ready.
    fn eager_order(&self) -> Vec<usize> {
        let mut progress = self.start();
        for segment in 0..self.needs.len() {
            self.place(segment, &mut progress);
            self.follow(0, &mut progress);
        }
        progress.order
    }

    /// The blocks of one level in turn, each after what it needs, in the `eager` order, and before what it makes ready.
    fn order_around<'b>(&self, blocks: impl Iterator<Item = &'b [usize]>, eager: &[usize], level: u32) -> Vec<usize> {
        let mut ranks = vec![0; eager.len()];
        for (rank, &segment) in eager.iter().enumerate() {
            ranks[segment] = rank;
        }
        let (mut progress, mut is_wanted) = (self.start(), vec![false; eager.len()]);
        for block in blocks {
            let (mut wanted, mut waiting) = (Vec::new(), block.to_vec());
            while let Some(segment) = waiting.pop() {
                if !is_wanted[segment] {
                    is_wanted[segment] = true;
                    wanted.push(segment);
                    waiting.extend(&self.needs[segment]);
                }
            }
            // The block and the level before it go stage by stage, so that like segments follow each other.
            wanted.sort_by_key(
                |&segment| if self.levels[segment] + 1 >= level { eager.len() + segment } else { ranks[segment] },
            );
            for segment in wanted {
                self.place(segment, &mut progress);
            }
            self.follow(level + 1, &mut progress);
        }
        for &segment in eager {
            self.place(segment, &mut progress);
        }
        progress.order
    }

    /// Grows with how long values wait for their users. Each doubling of a wait counts the same.
    fn waiting(&self, order: &[usize], segments: &[&[Step]]) -> usize {
        let (mut ends, mut now, mut doublings) = (vec![0; segments.len()], 0, 0);
        for &segment in order {
            for &needed in &self.needs[segment] {
                doublings += (now - ends[needed] + 64usize).ilog2() as usize;
            }
            now += segments[segment].len();
            ends[segment] = now;
        }
        doublings
    }
}

/// For each segment, those that finish its sources or begin its sums.
fn needs(program: &Program, segments: &[&[Step]]) -> Vec<Vec<usize>> {
    // For each sum, the last segment that has worked on it, and how many steps it has had.
    let mut progress: Vec<(Option<usize>, usize)> = vec![(None, 0); program.len()];
    let mut all = Vec::with_capacity(segments.len());
    for (segment, steps) in segments.iter().enumerate() {
        let mut needed = Vec::new();
        for sum in steps.iter().map(|&step| step as usize) {
            let ((earlier, taken), mut sources) = (progress[sum], program.sum(sum).sources);
            if program.function(sum) == Function::Sum {
                sources = sources.get(taken..=taken).unwrap_or_default();
            }
            needed.extend(earlier);
            needed.extend(sources.iter().filter_map(|&source| progress[program.producer(source)?].0));
            progress[sum] = (Some(segment), taken + 1);
        }
        needed.sort_unstable();
        needed.dedup();
        needed.retain(|&other| other != segment);
        all.push(needed);
    }
    all
}
