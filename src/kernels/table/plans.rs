//! The looped and dense plans that are worth timing.

use crate::compile::ir::Machine;
use crate::kernels::plan::{Kernel, Packing, Plan, Prefetch, Stores};
use crate::kernels::space::Space;
use crate::kernels::strategy::Axis;
use crate::math::program::{Program, Value};
use crate::system::caches::LINE;

/// The largest `mr` for which a micro-kernel fits the registers.
pub(super) fn most_rows(plan: &Plan, machine: &Machine) -> usize {
    let registers = usize::from(machine.registers);
    if plan.kernel != Kernel::Dense {
        return (registers - 2) / plan.nr;
    }
    // A dense tile holds a row of B while a column of A passes by, or the other way round.
    let (holding_b, holding_a) = (registers.saturating_sub(plan.nr + 1) / plan.nr, (registers - 1) / (plan.nr + 1));
    holding_b.max(holding_a)
}

/// At most `most` vectors, unless B is beyond the core's caches and one strip can have each row of it fetched only once.
pub(super) fn looped_width(space: &Space<'_>, most: usize) -> usize {
    /// What 16 registers have room for.
    const WIDEST: usize = 14;
    let is_far =
        space.program.inputs.saturating_mul(space.vectors()) > space.caches().far_bytes() / space.vector_bytes();
    if is_far && space.vectors() <= WIDEST { space.vectors() } else { space.even_width(most) }
}

pub(super) fn usual(space: &Space<'_>, kernel: Kernel, nr: usize) -> Plan {
    let program = space.program;
    let mut plan = Plan { nr, nc: space.panel(nr, nr), stores: space.usable_stores(), ..Plan::new(kernel) };
    let wanted_rows = if kernel == Kernel::Dense { 12 } else { 8usize.div_ceil(nr).min(4) };
    plan.mr = space.machine().map_or(1, |machine| most_rows(&plan, &machine)).min(wanted_rows);
    // Blocks of B pay if a row has several terms in each.
    let cached_rows = space.caches().near_bytes() / (nr * space.vector_bytes());
    let blocks = program.inputs.div_ceil(cached_rows);
    if blocks > 1 && program.temporaries() == 0 && space.terms() >= 4 * blocks * program.len() {
        plan.kc = program.inputs.div_ceil(blocks);
    }
    // A copy of a strip of B is cheap beside its many uses, and needs no blocks to stay in the second-level cache.
    let (least_uses, least_strips) = if kernel == Kernel::Dense { (64, 4) } else { (32, 2) };
    if can_pack(space, nr) && space.terms() >= least_uses * program.inputs && space.vectors() >= least_strips * nr {
        plan.packing = Packing::B;
        if kernel == Kernel::Dense && blocks <= 8 {
            plan.kc = 0;
        }
    }
    plan.mc = if program.outputs > 384 { 256 } else { 0 };
    if space.comes_from_memory() && plan.packing == Packing::None && plan.kc == 0 {
        return for_memory(space, plan);
    }
    plan
}

/// The plan, changed for a call that [comes from memory](Space::comes_from_memory).
fn for_memory(space: &Space<'_>, mut plan: Plan) -> Plan {
    let is_banded = band(space.program) < space.program.inputs / 2;
    plan.prefetch = if is_banded { Prefetch::NextPanel } else { Prefetch::Ahead };
    if plan.kernel == Kernel::Looped && has_long_strips(space, &plan) {
        plan.mr = 1;
    } else if plan.kernel == Kernel::Looped && plan.nr == 2 {
        // More loads in flight hide more of memory's latency.
        plan.mr = 6;
    }
    if plan.kernel == Kernel::Dense && plan.mc > 0 && space.vectors() * space.vector_bytes() > 2 * LINE {
        // Sorting more rows than this would scatter their sources beyond the first-level cache.
        plan.mc = 48;
    }
    // A large C would crowd A and B out of the cache, and need not be read into it first.
    let c_row_bytes = space.signature.columns().saturating_mul(space.column_bytes());
    let is_c_large = c_row_bytes.saturating_mul(space.program.outputs) > space.caches().last / 8;
    if c_row_bytes >= LINE && is_c_large {
        plan.stores = Space { stores: Stores::NonTemporal, ..*space }.usable_stores();
    }
    plan
}

/// How far to the right of the diagonal nearly all rows end, by a sample.
pub(super) fn band(program: &Program) -> usize {
    const SAMPLED_ROWS: usize = 512;
    let reach = |row: usize| program.sum(row).sources.last().map_or(0, |&last| (last as usize).saturating_sub(row));
    let mut reaches: Vec<usize> = (0..program.len()).step_by(program.len() / SAMPLED_ROWS + 1).map(reach).collect();
    reaches.sort_unstable();
    // A few rows may reach much further, as at a periodic boundary.
    reaches.get(reaches.len() * 19 / 20).copied().unwrap_or(0)
}

/// Whether one row has enough sums in flight.
fn has_long_strips(space: &Space<'_>, plan: &Plan) -> bool {
    plan.nr * space.vector_bytes() > 2 * LINE
}

/// Whether many rows have the same sources as their neighbours, as with several unknowns at each node of a mesh.
pub(super) fn has_dense_blocks(space: &Space<'_>) -> bool {
    many_rows_follow(space, |before, sources| before == sources)
}

/// Whether many rows read the rows of B after those that their neighbours read, as in a stencil.
fn has_diagonals(space: &Space<'_>) -> bool {
    many_rows_follow(space, |before, sources| before.iter().map(|source| source + 1).eq(sources.iter().copied()))
}

/// Whether, in a sample, a third of the rows follow the one before by this rule on their sources.
fn many_rows_follow(space: &Space<'_>, follows: fn(&[Value], &[Value]) -> bool) -> bool {
    const RUNS: usize = 64;
    const RUN: usize = 12;
    let (program, mut alike) = (space.program, 0);
    for run in 0..RUNS {
        let first = run * program.len() / RUNS;
        for row in first + 1..program.len().min(first + RUN) {
            let sources = program.sum(row).sources;
            if sources.len() > 1 && follows(program.sum(row - 1).sources, sources) {
                alike += 1;
            }
        }
    }
    3 * alike >= RUNS * RUN
}

/// The plan with its rows in an order that reuses B from the first-level cache, if their own order may not.
fn reordered(space: &Space<'_>, plan: Plan) -> Option<Plan> {
    let program = space.program;
    let reuse = space.caches().first / 4 * 3 / (plan.nr * space.vector_bytes());
    let rows_fit = space.terms() < reuse * program.len() / 2 && program.inputs > reuse;
    let is_suitable = rows_fit && program.temporaries() == 0 && space.terms() > 3 * program.inputs;
    if is_suitable && has_long_strips(space, &plan) && !has_diagonals(space) && !has_dense_blocks(space) {
        let prefetch = if plan.prefetch == Prefetch::None { Prefetch::None } else { Prefetch::Ahead };
        Some(Plan { reuse, mr: 1, kc: 0, prefetch, packing: Packing::None, ..plan })
    } else {
        None
    }
}

/// The seeds that a looped kernel has beside its usual one.
pub(super) fn more_looped_seeds(space: &Space<'_>, looped: Plan) -> Vec<Plan> {
    let mut plans = Vec::new();
    if space.has_few_columns_to_transpose() {
        plans.push(Plan { nc: 1, ..looped });
    }
    if space.terms() > 2000 {
        plans.extend(reordered(space, usual(space, Kernel::Looped, looped_width(space, space.registers() / 2))));
    }
    if space.terms() > 8000 && can_pack(space, looped.nr.min(4)) {
        plans.push(Plan { packing: Packing::B, kc: 0, ..usual(space, Kernel::Looped, space.even_width(4)) });
        // A few rows at a time along their whole length, where B is too tall for any strip of it to stay cached.
        if space.program.inputs > 2000 && space.is_wide() {
            plans.push(Plan { nc: space.panel(256, looped.nr), mc: 16, kc: 0, packing: Packing::None, ..looped });
        }
    }
    plans
}

/// A tile wastes most lanes on a single column, and on a few it has only its rows in flight.
pub(super) fn companion(space: &Space<'_>, kept: &Plan) -> Option<Kernel> {
    match space.signature.columns() {
        _ if space.terms() <= 8000 => None,
        1 => Some(Kernel::Sliced),
        2..=4 if kept.mr < 3 && kept.nr > 1 => Some(Kernel::Looped),
        _ => None,
    }
}

fn can_pack(space: &Space<'_>, nr: usize) -> bool {
    // A copy that leaves the core's own caches is no nearer than short rows are where they lie.
    let is_nearer = space.is_wide() || space.program.inputs * nr * space.vector_bytes() <= 4 * space.caches().second;
    is_nearer
        && space.program.temporaries() == 0
        && space.is_in_place()
        && space.vectors() > nr
        && space.rereads_inputs()
}

pub(super) fn axes(space: &Space<'_>) -> &'static [Axis] {
    if space.comes_from_memory() && space.terms() < 64 * space.program.inputs {
        return &[vary_prefetch, vary_stores];
    }
    &[vary_prefetch, vary_width, vary_packing, vary_depth, vary_rows, vary_blocks, vary_vectors]
}

fn vary_prefetch(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let is_far = space.program.inputs * (plan.nr * space.vector_bytes()).max(LINE) > space.caches().second;
    if !is_far {
        return Vec::new();
    }
    let mut plans = vec![Plan { prefetch: Prefetch::Ahead, ..plan }];
    // A dense tile has loads to spare, so prefetching costs it little even where a sample shows no gain.
    if plan.kernel != Kernel::Dense || !space.comes_from_memory() {
        plans.push(Plan { prefetch: Prefetch::None, ..plan });
    }
    if plan.reuse == 0 && plan.mc > 0 && plan.packing == Packing::None && !space.is_wide() {
        plans.push(Plan { prefetch: Prefetch::NextPanel, ..plan });
    }
    plans
}

/// Non-temporal stores that the user has not asked for have to earn their place.
fn vary_stores(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    vec![Plan { stores: space.usable_stores(), ..plan }]
}

fn vary_width(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let widths: &[usize] = if plan.kernel == Kernel::Dense { &[2, 3, 4, 6] } else { &[2, 4, 12] };
    widths.iter().map(|&most| usual(space, plan.kernel, space.even_width(most))).collect()
}

fn vary_packing(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    if !can_pack(space, plan.nr) {
        return Vec::new();
    }
    vec![Plan { packing: if plan.packing == Packing::B { Packing::None } else { Packing::B }, ..plan }]
}

fn vary_depth(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    if plan.kc == 0 {
        return Vec::new();
    }
    let with_depth = |kc| Plan { kc: if kc < space.program.inputs { kc } else { 0 }, ..plan };
    [0, plan.kc * 3 / 2, plan.kc * 4].map(with_depth).into()
}

fn vary_rows(_: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let rows = if plan.kernel == Kernel::Dense { [plan.mr - 1, plan.mr * 2 / 3] } else { [plan.mr / 2, plan.mr * 2] };
    rows.map(|mr| Plan { mr, ..plan }).into()
}

fn vary_blocks(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let mut plans = Vec::new();
    if plan.mc > 0 {
        plans.extend([64, 1024, 4096].map(|mc| Plan { mc, ..plan }));
    }
    if plan.packing == Packing::None {
        plans.push(Plan { nc: space.panel(8 * plan.nr, plan.nr), ..plan });
    }
    plans
}

fn vary_vectors(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    if space.vectors() > 4 {
        return Vec::new();
    }
    let (Some(mut plan), Some(machine)) = (space.with_half_vectors(plan), space.machine()) else { return Vec::new() };
    if plan.nr >= space.vectors() {
        // One walk through the table still covers the whole row.
        plan.nr = 2 * plan.nr + 1;
        plan.mr = plan.mr.min(most_rows(&plan, &machine));
    }
    vec![plan]
}
