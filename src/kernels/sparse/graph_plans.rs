//! The sparse plans that are worth timing for a graph.

use super::stages::widest_level;
use crate::kernels::plan::{Kernel, Packing, Plan, Prefetch, Stores};
use crate::kernels::space::Space;
use crate::kernels::strategy::Axis;

/// Long enough for a loop's own instructions not to matter.
const USUAL_TURN: usize = 64;

/// A panel with fewer operations than this spends a noticeable share of its time on being called.
const LEAST_PANEL_WORK: usize = 4096;

/// The vectors in a panel, if two such panels are to fit the first-level cache.
fn fitting_vectors(space: &Space<'_>) -> usize {
    space.caches().near_bytes() / (space.rows() * space.vector_bytes())
}

/// Narrow panels are fast only while all code stays decoded, which a trial cannot promise for the caller's calls. So they
/// are left out where wide ones cost no room.
fn fewest_vectors(space: &Space<'_>) -> usize {
    if fitting_vectors(space) >= 16 { 16 } else { 1 }
}

/// The vectors in a panel that is worth its call.
fn usual_vectors(space: &Space<'_>) -> usize {
    let worthwhile = (LEAST_PANEL_WORK / (space.terms() + space.rows())).min(fitting_vectors(space));
    worthwhile.max(space.vectors_in_line()).max(fewest_vectors(space))
}

pub(super) fn usual(space: &Space<'_>, nr: usize) -> Plan {
    let plan =
        Plan { mr: ((space.registers() - 6) / nr).clamp(1, 12), nr, repeat: USUAL_TURN, ..Plan::new(Kernel::Sparse) };
    if !space.signature.is_fixed {
        // Copies read each row of the user's in runs of a few cache lines. These sections cannot spill too much.
        let bytes = (usual_vectors(space) * space.vector_bytes()).next_multiple_of(256);
        return Plan { nc: bytes / space.column_bytes(), section: 600, ..plan };
    }
    let bytes = space.typical_bytes();
    Plan {
        nc: space.panel(usual_vectors(space).max(nr), nr),
        section: 1000 / nr,
        prefetch: if bytes > space.caches().second / 2 { Prefetch::NextPanel } else { Prefetch::None },
        // Some cores keep more of these requests in flight, though the first level cannot hold what they bring.
        cache: usize::from(bytes > space.caches().last),
        // Results that cannot stay in the cache need not be read into it first.
        stores: if bytes > 2 * space.caches().last { space.usable_stores() } else { Stores::Cached },
        ..plan
    }
}

pub(super) fn seeds(space: &Space<'_>) -> Vec<Plan> {
    let single = usual(space, 1);
    let mut plans =
        vec![single, Plan { repeat: 0, ..single }, Plan { nc: space.panel(fewest_vectors(space).max(8), 1), ..single }];
    if space.vectors() > 1 {
        plans.push(usual(space, 2));
    }
    plans.push(Plan { stores: Stores::Cached, ..single });
    if space.has_colliding_rows() {
        plans.push(Plan { packing: Packing::B, nc: space.panel(4, 1), ..single });
    }
    plans
}

pub(super) const AXES: &[Axis] =
    &[vary_blocks, vary_turns, vary_panel, vary_rows, vary_prefetch, vary_width, vary_section];

/// Blocks that divide the rows evenly come out alike.
fn vary_blocks(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let (_, rows) = widest_level(space.program);
    let mut plans = vec![Plan { mc: 0, ..plan }];
    for wanted in [6, 16, 40] {
        let divisors = (wanted / 2..=2 * wanted).filter(|&mc| mc < rows && rows.is_multiple_of(mc));
        if let Some(mc) = divisors.min_by_key(|mc| mc.abs_diff(wanted)) {
            plans.push(Plan { mc, ..plan });
        }
    }
    plans
}

fn vary_turns(_: &Space<'_>, plan: Plan) -> Vec<Plan> {
    [0, USUAL_TURN / 3, USUAL_TURN, 3 * USUAL_TURN].map(|repeat| Plan { repeat, ..plan }).into()
}

fn vary_panel(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let widest = 4 * usual_vectors(space).max(4);
    [1, 2, 4, 8, 16, widest]
        .map(|vectors| Plan { nc: space.panel(vectors.max(fewest_vectors(space)), plan.nr), ..plan })
        .into()
}

fn vary_rows(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let most = ((space.registers() - 4) / plan.nr).max(1);
    [most.div_ceil(6), most.div_ceil(3), most].map(|mr| Plan { mr, ..plan }).into()
}

fn vary_prefetch(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let mut plans = Vec::from([1, 2].map(|cache| Plan { prefetch: Prefetch::NextPanel, cache, ..plan }));
    plans.push(Plan { prefetch: Prefetch::None, cache: 0, ..plan });
    if space.is_in_place() {
        plans.push(Plan { prefetch: Prefetch::Ahead, cache: 0, ..plan });
    }
    plans
}

fn vary_width(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let mut plans = Vec::new();
    for nr in [1, 2, 4].into_iter().filter(|&nr| nr <= space.vectors()) {
        let usual = usual(space, nr);
        plans.push(Plan { nr, mr: usual.mr, section: usual.section, nc: plan.nc.max(usual.nc), ..plan });
    }
    plans
}

fn vary_section(_: &Space<'_>, plan: Plan) -> Vec<Plan> {
    [300, 1000, 3000].map(|section| Plan { section: section / plan.nr, ..plan }).into()
}
