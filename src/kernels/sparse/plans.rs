//! The sparse plans that are worth timing.

use crate::kernels::plan::{Kernel, Packing, Plan, Prefetch};
use crate::kernels::space::Space;
use crate::kernels::strategy::Axis;
use crate::math::program::Operations;

/// The operations, over all vectors of a strip, that stay in every core's cache of decoded instructions.
const DECODED: usize = 1500;
/// More terms than this outgrow every core's first-level cache of instructions.
const LONG_CODE: usize = 8000;

pub(super) fn usual(space: &Space<'_>, nr: usize) -> Plan {
    let Operations { products, additions } = space.operations;
    let work = (products + additions + space.rows()) * nr;
    // Sections pay if each runs more than once, and they bound the spills of a very long kernel.
    let has_sections = work > 4000 && nr < space.vectors() || work > 20_000;
    Plan {
        nc: space.panel(if space.is_in_place() { 64 } else { space.cached_vectors().max(2) }, nr),
        section: if has_sections { DECODED / nr } else { 0 },
        mr: ((space.registers() - 6) / nr).clamp(1, 12),
        nr,
        fused_additions: (50 * additions.saturating_sub(products)).checked_div(additions).unwrap_or(0),
        stores: space.usable_stores(),
        ..Plan::new(Kernel::Sparse)
    }
}

pub(super) fn seeds(space: &Space<'_>) -> Vec<Plan> {
    let single = usual(space, 1);
    if is_bound_by_decoding(space) {
        return vec![single];
    }
    let mut plans = vec![single, usual(space, 2)];
    plans.extend(sharing_loads(space));
    // Sections and full registers pay only together, so varying one at a time seldom gets here.
    if space.program.temporaries() == 0 && space.vectors() >= 8 && space.terms() > DECODED / 2 {
        plans.push(Plan { section: DECODED / 2, mr: (space.registers() - 4) / 2, ..usual(space, 2) });
    }
    // Wider strips take long to compile, and spill unless there are many registers or few operations.
    if space.terms() < 200 || space.likes_wide_strips() && (space.program.temporaries() == 0 || space.is_wide()) {
        plans.push(usual(space, space.even_width(5).max(2)));
    }
    // A masked store reaches over the next rows of C, and reading those then waits for it.
    if space.program.beta != 0.0 && space.vectors() == 1 {
        plans.extend(space.with_half_vectors(single));
    }
    if space.has_few_columns_to_transpose() {
        plans.push(Plan { nc: 1, ..single });
    }

    // Where B and C come from beyond the first-level cache, few rows at a time run fastest.
    let by_line = usual(space, space.vectors_in_line());
    if is_streamed(space) {
        // The values that sections pass on take a whole panel's width each, and may not stay in the cache.
        if space.program.temporaries() > 0 && space.operations.total() < LONG_CODE {
            plans.push(Plan { section: 0, ..single });
        }
        plans.push(Plan { section: 200, prefetch: Prefetch::Ahead, ..by_line });
        plans.push(Plan { section: 16, nc: space.panel(1024, by_line.nr), ..by_line });
    }
    if space.has_colliding_rows() {
        if space.rereads_inputs() {
            plans.push(Plan { packing: Packing::B, nc: space.panel(16, by_line.nr), ..by_line });
        }
        // A store that misses the cache is ten times slower unless its neighbours are spread over several sets.
        let (widest, half) = (usual(space, space.even_width(8)), usual(space, space.even_width(4)));
        plans.push(Plan { mr: 1, section: space.core.map_or(0, |core| core.colliding_section), ..widest });
        if space.program.temporaries() == 0 && space.terms() > DECODED {
            plans.push(Plan { section: 200, mr: (space.registers() - 4) / half.nr, ..half });
        } else {
            plans.push(Plan { section: 0, ..half });
        }
        plans.push(Plan { section: 40, nc: space.panel(8 * by_line.nr, half.nr), ..half });
    }
    plans
}

/// For a large A without structure, such as a pruned layer: as many rows as there are registers share each load from B.
pub(super) fn sharing_loads(space: &Space<'_>) -> Option<Plan> {
    let (program, mr) = (space.program, space.registers() - 4);
    // With 16 registers too few rows meet to beat a looped kernel.
    if space.registers() <= 16 {
        return None;
    }
    let rows_meet = space.terms().saturating_mul(mr) >= program.inputs.saturating_mul(program.outputs);
    let is_suitable = rows_meet && program.temporaries() == 0 && space.terms() > LONG_CODE;
    if is_suitable && space.vectors() >= 8 && space.is_in_place() {
        Some(Plan { packing: Packing::B, nc: space.panel(8, 1), section: DECODED, mr, ..usual(space, 1) })
    } else {
        None
    }
}

/// A twin of the kept plan that prefetches the next call's B and C, if calls may come one panel at a time.
pub(super) fn streaming(space: &Space<'_>, plan: Plan) -> Option<Plan> {
    let n = space.signature.columns();
    let is_one_panel = space.signature.is_fixed && space.is_in_place() && n <= plan.nc;
    let bytes = space.rows().saturating_mul(n.saturating_mul(space.column_bytes()));
    if plan.packing == Packing::None && is_one_panel && (4096..1 << 19).contains(&bytes) && !is_bound_by_decoding(space)
    {
        Some(Plan { prefetch: Prefetch::NextPanel, ..plan })
    } else {
        None
    }
}

pub(super) fn axes(space: &Space<'_>) -> &'static [Axis] {
    if is_bound_by_decoding(space) {
        return &[];
    }
    &[vary_section, vary_rows, vary_prefetch, vary_panel, vary_width, vary_instructions]
}

/// Whether long code runs once in a call. All plans then take about as long as fetching it, and each is slow to compile.
fn is_bound_by_decoding(space: &Space<'_>) -> bool {
    space.vectors() == 1 && space.terms() > LONG_CODE && space.is_in_place() && !space.signature.is_graph()
}

fn is_streamed(space: &Space<'_>) -> bool {
    space.is_wide() && space.is_in_place()
}

fn is_cached(space: &Space<'_>) -> bool {
    space.cached_vectors() >= space.vectors()
}

fn vary_section(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    if plan.nr >= space.vectors() {
        return Vec::new();
    }
    let mut sizes = if is_streamed(space) {
        vec![0, 40, 200, DECODED / plan.nr]
    } else if is_cached(space) {
        vec![0, DECODED / plan.nr]
    } else {
        vec![0, 200 / plan.nr, 700]
    };
    // A larger section would be the only one.
    sizes.retain(|&section| 3 * section < 2 * (space.operations.total() + space.rows()));
    sizes.into_iter().map(|section| Plan { section, ..plan }).collect()
}

fn vary_rows(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let most = ((space.registers() - 4) / plan.nr).max(1);
    [most.div_ceil(6), most.div_ceil(3), most].map(|mr| Plan { mr, ..plan }).into()
}

fn vary_prefetch(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    if is_cached(space) || !space.is_in_place() || plan.nr >= space.vectors() {
        return Vec::new();
    }
    let prefetch = if plan.prefetch == Prefetch::None { Prefetch::Ahead } else { Prefetch::None };
    vec![Plan { prefetch, ..plan }]
}

fn vary_panel(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    if !space.is_wide() && space.is_in_place() {
        return Vec::new();
    }
    let is_copied = !space.is_in_place() || plan.packing != Packing::None;
    let widths = if is_copied { [2, 8, 32] } else { [16, 64, 1024] };
    widths.map(|vectors| Plan { nc: space.panel(vectors, plan.nr), ..plan }).into()
}

fn vary_width(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let widths: &[usize] = if is_streamed(space) {
        if plan.nr < 4 { &[1, 2, 4] } else { &[2, 4, 6, 8] }
    } else if space.likes_wide_strips() && plan.nr > 1 {
        &[1, 2, 3, 4]
    } else {
        &[]
    };
    let mut plans = Vec::new();
    for &nr in widths {
        if nr <= space.vectors() {
            let usual = usual(space, nr);
            // Short sections were chosen for the rows that they walk, and long ones for their code.
            let section = if plan.section >= 300 { usual.section } else { plan.section };
            plans.push(Plan { nr, mr: usual.mr, section, ..plan });
        }
    }
    plans
}

fn vary_instructions(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    let mut plans = Vec::from_iter(space.with_half_vectors(plan));
    if 3 * space.operations.additions > 2 * space.operations.products {
        let fused_additions = if plan.fused_additions < 15 { plan.fused_additions + 20 } else { 0 };
        plans.push(Plan { fused_additions, ..plan });
    }
    plans
}
