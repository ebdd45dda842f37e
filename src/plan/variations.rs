//! Variations on the fastest plan so far, along one axis at a time, the most rewarding first.

use super::{Kernel, Packing, Plan, Prefetch, Space};

impl Space<'_> {
    pub const AXES: usize = 6;

    /// How often to go through the axes. They interact most where B and C come from far away.
    pub fn passes(&self) -> usize {
        if self.is_wide() { 2 } else { 1 }
    }

    /// Valid plans that differ from `plan` along one axis.
    pub fn variations(&self, plan: Plan, axis: usize) -> Vec<Plan> {
        let mut plans =
            if plan.kernel == Kernel::Sparse { self.vary_sparse(plan, axis) } else { self.vary_looped(plan, axis) };
        plans.retain(|plan| {
            plan.validate(self.machine.as_ref()).is_ok()
                && (plan.kernel != Kernel::Sparse || self.program.is_unrollable(plan.nr))
                && self.only.is_none_or(|(_, nr)| nr.is_none_or(|nr| nr == plan.nr))
        });
        plans
    }

    /// Half-length vectors help where a row leaves most of the last one empty, where masks are slow, and on cores that
    /// split long vectors.
    pub(super) fn narrower(&self, plan: Plan) -> Option<Plan> {
        let machine = self.machine.filter(|machine| machine.vector_bytes == 64)?;
        let mut plan = Plan { bits: 256, ..plan };
        if plan.kernel != Kernel::Sparse && plan.nr >= self.vectors() {
            // One walk through the table still covers the whole row.
            plan.nr = 2 * plan.nr + 1;
            plan.mr = plan.mr.min(plan.most_rows(&machine));
        }
        Some(plan)
    }

    fn vary_sparse(&self, plan: Plan, axis: usize) -> Vec<Plan> {
        let work = self.operations.total() + self.rows();
        let is_streamed = self.is_wide() && self.is_in_place();
        let is_cached = self.cached_vectors() >= self.vectors();
        match axis {
            0 => {
                let sizes: &[usize] = match () {
                    _ if is_streamed => &[0, 40, 200, 1500 / plan.nr],
                    _ if is_cached => &[0, 1500 / plan.nr],
                    _ => &[0, 200 / plan.nr, 700],
                };
                let sizes = sizes.iter().filter(|&&section| plan.nr < self.vectors() && 3 * section < 2 * work);
                sizes.map(|&section| Plan { section, ..plan }).collect()
            }
            1 => {
                let most = ((self.registers() - 4) / plan.nr).max(1);
                [most.div_ceil(6), most.div_ceil(3), most].map(|mr| Plan { mr, ..plan }).into()
            }
            2 if !is_cached && self.is_in_place() && plan.nr < self.vectors() => {
                let prefetch = if plan.prefetch == Prefetch::None { Prefetch::Ahead } else { Prefetch::None };
                vec![Plan { prefetch, ..plan }]
            }
            3 if self.is_wide() || !self.is_in_place() => {
                let widths =
                    if self.is_in_place() && plan.packing == Packing::None { [16, 64, 1024] } else { [2, 8, 32] };
                widths.map(|vectors| Plan { nc: self.panel(vectors, plan.nr), ..plan }).into()
            }
            4 if is_streamed || self.registers() > 16 && plan.nr > 1 => {
                let widths: &[usize] = match plan.nr {
                    _ if !is_streamed => &[1, 2, 3, 4],
                    ..4 => &[1, 2, 4],
                    _ => &[2, 4, 6, 8],
                };
                let widths = widths.iter().copied().filter(|&nr| nr <= self.vectors());
                let section = |nr| if plan.section >= 300 { self.sparse(nr).section } else { plan.section };
                widths.map(|nr| Plan { nr, mr: self.sparse(nr).mr, section: section(nr), ..plan }).collect()
            }
            5 => {
                let has_additions = 3 * self.operations.additions > 2 * self.operations.products;
                let fused_additions = if plan.fused_additions < 15 { plan.fused_additions + 20 } else { 0 };
                self.narrower(plan)
                    .into_iter()
                    .chain(has_additions.then_some(Plan { fused_additions, ..plan }))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn vary_looped(&self, plan: Plan, axis: usize) -> Vec<Plan> {
        match axis {
            0 => {
                let widths: &[usize] = if plan.kernel == Kernel::Dense { &[2, 3, 4, 6] } else { &[2, 4, 12] };
                widths.iter().map(|&most| self.looped(plan.kernel, self.even_width(most))).collect()
            }
            1 if self.can_pack(plan.nr) => {
                vec![Plan { packing: if plan.packing == Packing::B { Packing::None } else { Packing::B }, ..plan }]
            }
            2 if plan.kc > 0 => [0, plan.kc * 3 / 2, plan.kc * 4]
                .map(|kc| Plan { kc: if kc < self.program.inputs { kc } else { 0 }, ..plan })
                .into(),
            3 => {
                let rows = if plan.kernel == Kernel::Dense {
                    [plan.mr - 1, plan.mr * 2 / 3]
                } else {
                    [plan.mr / 2, plan.mr * 2]
                };
                rows.map(|mr| Plan { mr, ..plan }).into()
            }
            4 => {
                let blocks = [64, 1024].into_iter().filter(|_| plan.mc > 0).map(|mc| Plan { mc, ..plan });
                blocks
                    .chain(
                        (plan.packing == Packing::None)
                            .then_some(Plan { nc: self.panel(8 * plan.nr, plan.nr), ..plan }),
                    )
                    .collect()
            }
            5 if self.vectors() <= 4 => Vec::from_iter(self.narrower(plan)),
            _ => Vec::new(),
        }
    }
}
