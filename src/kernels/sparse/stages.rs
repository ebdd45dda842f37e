//! Schedules a graph's program: stage by stage, and then, if the plan says so, a block of rows at a time.
//!
//! Whole stages pass more values to each other than the first-level cache holds. So the widest pointwise level is cut
//! into blocks of `mc` rows. Each block runs just after the segments that it needs, and is followed by all that it has
//! made ready. On a cube, that finishes one plane through several stages before the next begins. The rows are taken
//! as they are numbered or as they become ready, whichever keeps values waiting less.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::pieces::pieces;
use super::schedule::{self, Schedule, Step};
use crate::kernels::plan::Plan;
use crate::math::program::{Function, Program};

/// More blocks would only cost time here.
const MOST_BLOCKS: usize = 128;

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
    let (level, _) = widest_level(program);
    let as_numbered: Vec<usize> = (0..segments.len()).filter(|&segment| levels[segment] == level).collect();
    let mut as_ready = as_numbered.clone();
    as_ready.sort_by_key(|&segment| needs[segment].iter().filter(|&&needed| levels[needed] < level).max());
    let orders = [as_numbered, as_ready].map(|rows| order(&rows, block_rows, levels, &needs));

    let mut schedule = Schedule::default();
    for segment in orders.into_iter().min_by_key(|order| distant_uses(order, &segments, &needs)).unwrap_or_default() {
        schedule.steps.extend(segments[segment]);
        schedule.end_segment();
    }
    schedule
}

/// All segments, around blocks of `rows`, which are the segments of one level.
fn order(rows: &[usize], block_rows: usize, levels: &[u32], needs: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; levels.len()]);
    for block in rows.chunks(block_rows.max(rows.len().div_ceil(MOST_BLOCKS))) {
        let (first, mut waiting) = (order.len(), block.to_vec());
        while let Some(segment) = waiting.pop() {
            if !is_placed[segment] {
                is_placed[segment] = true;
                order.push(segment);
                waiting.extend(&needs[segment]);
            }
        }
        // A segment needs only earlier ones.
        order[first..].sort_unstable();
        for segment in 0..levels.len() {
            let is_later = levels[segment] > levels[block[0]];
            if is_later && !is_placed[segment] && needs[segment].iter().all(|&needed| is_placed[needed]) {
                is_placed[segment] = true;
                order.push(segment);
            }
        }
    }
    order.extend((0..levels.len()).filter(|&segment| !is_placed[segment]));
    order
}

/// How long, in steps and all together, segments wait for those that need them.
fn distant_uses(order: &[usize], segments: &[&[Step]], needs: &[Vec<usize>]) -> usize {
    let (mut ends, mut now, mut waited) = (vec![0; segments.len()], 0, 0);
    for &segment in order {
        waited += needs[segment].iter().map(|&needed| now - ends[needed]).sum::<usize>();
        now += segments[segment].len();
        ends[segment] = now;
    }
    waited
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
