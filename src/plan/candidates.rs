//! The plans that are worth timing first, each with block sizes that suit the product.

use rustc_hash::FxHashSet;

use super::{Kernel, Packing, Plan, Prefetch, Stores};
use crate::ir::Machine;
use crate::layout::Operands;
use crate::program::{Operations, Program};
use crate::view::Storage;

/// What fits every core's first-level data cache with room to spare.
pub(crate) const CACHED_BYTES: usize = 24 << 10;

/// Bypassing the cache for less than this saves less time than the fence after it takes.
const FENCE_BYTES: usize = 8 << 10;

/// The plans for one product on one machine.
pub(crate) struct Space<'a> {
    pub program: &'a Program,
    pub operations: Operations,
    pub operands: Operands,
    /// `None` on the portable target.
    pub machine: Option<Machine>,
    pub stores: Stores,
    /// The only kernel, and perhaps the only width, that may be kept.
    pub only: Option<(Kernel, Option<usize>)>,
}

impl Space<'_> {
    fn column_bytes(&self) -> usize {
        self.operands.computed_as(self.program.precision).bytes()
    }

    /// Columns in a vector.
    pub(super) fn lanes(&self) -> usize {
        self.machine.map_or(16, |machine| machine.vector_bytes.into()) / self.column_bytes()
    }

    pub(super) fn registers(&self) -> usize {
        self.machine.map_or(16, |machine| machine.registers.into())
    }

    /// Vectors in a row of B.
    pub(super) fn vectors(&self) -> usize {
        self.operands.columns().div_ceil(self.lanes()).max(1)
    }

    pub(super) fn rows(&self) -> usize {
        (self.program.inputs + self.program.outputs).max(1)
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.operands.are_in_place(self.program.precision)
    }

    /// Whether B and C are too large for the first-level cache by their width alone.
    pub(super) fn is_wide(&self) -> bool {
        self.vectors() > 16
    }

    /// Whether the rows of B or C fall into so few sets of the first-level cache that they evict each other.
    pub(super) fn has_colliding_rows(&self) -> bool {
        let collides = |storage: &Storage| {
            let stride = storage.steps().0 * self.column_bytes();
            storage.rows > 4 && stride.is_multiple_of(1024) || storage.rows > 64 && stride.is_multiple_of(512)
        };
        self.is_in_place() && (collides(&self.operands.b) || collides(&self.operands.c))
    }

    /// A panel of about this many vectors, in whole strips; or all of a fixed N that is not much more.
    pub(super) fn panel(&self, vectors: usize, nr: usize) -> usize {
        let (strips, strip, n) = (vectors.div_ceil(nr), nr * self.lanes(), self.operands.columns().max(1));
        // Panels that divide N leave no narrower one that needs code of its own.
        let mut near = (strips - strips / 4..=strips).rev().map(|strips| strips * strip);
        match self.operands.is_fixed {
            true if n <= strips * strip * 3 / 2 => n,
            true => near.find(|&columns| n.is_multiple_of(columns)).unwrap_or(strips * strip),
            false => strips * strip,
        }
        .min(Plan::MAX_NC)
    }

    /// The vectors in a panel whose copy stays in the cache.
    pub(super) fn cached_vectors(&self) -> usize {
        (CACHED_BYTES / (self.rows() * self.lanes() * self.column_bytes())).clamp(1, 32)
    }

    pub fn portable(&self) -> Plan {
        Plan { nc: if self.is_in_place() { 768 } else { 48 }, ..Plan::new(Kernel::Portable) }
    }

    fn stores(&self) -> Stores {
        let is_aligned =
            self.is_in_place() && (self.operands.c.steps().0.is_multiple_of(self.lanes()) || self.operands.c.rows == 1);
        let is_large = self.operands.c.rows.saturating_mul(self.operands.columns()).saturating_mul(self.column_bytes())
            >= FENCE_BYTES;
        if is_aligned && is_large && self.program.beta == 0.0 { self.stores } else { Stores::Cached }
    }

    pub(super) fn sparse(&self, nr: usize) -> Plan {
        let Operations { products, additions } = self.operations;
        let work = (products + additions + self.rows()) * nr;
        Plan {
            nc: self.panel(if self.is_in_place() { 64 } else { self.cached_vectors().max(2) }, nr),
            section: if work > 4000 && nr < self.vectors() || work > 20_000 { 1500 / nr } else { 0 },
            mr: ((self.registers() - 6) / nr).clamp(1, 12),
            nr,
            fused_additions: (50 * additions.saturating_sub(products)).checked_div(additions).unwrap_or(0),
            stores: self.stores(),
            ..Plan::new(Kernel::Sparse)
        }
    }

    /// Whether a looped or dense kernel has the choice of packing B.
    pub(super) fn can_pack(&self, nr: usize) -> bool {
        self.program.temporaries() == 0 && self.is_in_place() && self.vectors() > nr && self.rereads_b()
    }

    /// Packing copies every row of B, which cannot pay unless rows are read more than once.
    fn rereads_b(&self) -> bool {
        self.program.coefficients().len() > self.program.inputs
    }

    /// Sparse plans for B and C that come from beyond the first-level cache, where few rows at a time run fastest.
    fn far_reaching(&self) -> Vec<Plan> {
        let (usual, mut plans) = (self.sparse(self.vectors_in_line()), Vec::new());
        if self.is_wide() && self.is_in_place() {
            plans.push(Plan { section: 200, prefetch: Prefetch::Ahead, ..usual });
            plans.push(Plan { section: 16, nc: self.panel(1024, usual.nr), ..usual });
        }
        if self.has_colliding_rows() {
            plans.extend(self.rereads_b().then_some(Plan {
                packing: Packing::B,
                nc: self.panel(16, usual.nr),
                ..usual
            }));
            // A store that misses the cache is ten times slower unless its neighbours are spread over several sets.
            let (widest, half) = (self.sparse(self.even_width(8)), self.sparse(self.even_width(4)));
            plans.push(Plan { mr: 1, section: if self.registers() > 16 { 0 } else { 100 }, ..widest });
            plans.push(Plan { section: 0, ..half });
            plans.push(Plan { section: 40, nc: self.panel(8 * usual.nr, half.nr), ..half });
        }
        plans
    }

    fn vectors_in_line(&self) -> usize {
        (64 / (self.lanes() * self.column_bytes())).min(self.vectors())
    }

    pub(super) fn looped(&self, kernel: Kernel, nr: usize) -> Plan {
        let mut plan = Plan { nr, nc: self.panel(nr, nr), stores: self.stores(), ..Plan::new(kernel) };
        let most_rows = self.machine.map_or(1, |machine| plan.most_rows(&machine));
        plan.mr = most_rows.min(if kernel == Kernel::Dense { 12 } else { 8usize.div_ceil(nr).min(4) });
        // Blocks of B pay if a row has several terms in each.
        let kc = CACHED_BYTES / (nr * self.lanes() * self.column_bytes());
        let blocks = self.program.inputs.div_ceil(kc);
        if blocks > 1
            && self.program.temporaries() == 0
            && self.program.coefficients().len() >= 4 * blocks * self.program.len()
        {
            plan.kc = self.program.inputs.div_ceil(blocks);
        }
        // A copy of a strip of B is cheap beside its many uses, and needs no blocks to stay in the second-level cache.
        if self.can_pack(nr)
            && self.program.coefficients().len() >= 64 * self.program.inputs
            && self.vectors() >= 4 * nr
        {
            plan.packing = Packing::B;
            plan.kc = if kernel == Kernel::Dense && blocks <= 8 { 0 } else { plan.kc };
        }
        plan.mc = if self.program.outputs > 384 { 256 } else { 0 };
        plan
    }

    /// The width up to `most` that covers a row with the fewest, and most even, strips.
    pub(super) fn even_width(&self, most: usize) -> usize {
        self.vectors().div_ceil(self.vectors().div_ceil(most))
    }

    fn seed(&self, kernel: Kernel, nr: Option<usize>) -> Plan {
        match kernel {
            Kernel::Sparse => self.sparse(nr.unwrap_or(1)),
            Kernel::Looped => self.looped(kernel, nr.unwrap_or(self.even_width(8))),
            Kernel::Dense => {
                self.looped(kernel, nr.unwrap_or(self.even_width(if self.registers() > 16 { 5 } else { 3 })))
            }
            Kernel::Portable => self.portable(),
        }
    }

    /// The plans to start from, the likeliest first, and those that are left out, with the reason.
    pub fn seeds(&self) -> (Vec<Plan>, Vec<(Plan, &'static str)>) {
        if self.machine.is_none() || matches!(self.only, Some((Kernel::Portable, _))) {
            return (vec![self.portable()], Vec::new());
        }
        let terms = self.program.coefficients().len();
        let cells = self.program.inputs as f64 * self.program.outputs as f64;
        let (dense, looped) = (self.seed(Kernel::Dense, None), self.seed(Kernel::Looped, None));
        let mut plans = vec![self.sparse(1), self.sparse(2)];
        // Wider strips take long to compile, and spill unless there are many registers or few operations.
        let may_be_wide = terms < 200 || self.registers() > 16 && (self.program.temporaries() == 0 || self.is_wide());
        plans.extend(may_be_wide.then(|| self.sparse(self.even_width(5).max(2))));
        // A masked store reaches over the next rows of C, and reading those then waits for it.
        plans.extend(self.narrower(plans[0]).filter(|_| self.program.beta != 0.0 && self.vectors() == 1));
        // Single columns need no transposing, which is most of the work when there are few.
        let are_few_turned = self.operands.is_fixed && !self.is_in_place() && self.operands.columns() <= 4;
        plans.extend([plans[0], looped].map(|plan| Plan { nc: 1, ..plan }).into_iter().filter(|_| are_few_turned));
        plans.extend(self.far_reaching());
        plans.push(looped);
        if terms > 8000 && self.can_pack(looped.nr.min(4)) {
            plans.push(Plan { packing: Packing::B, kc: 0, ..self.looped(Kernel::Looped, self.even_width(4)) });
            // A few rows at a time along their whole length, where B is too tall for any strip of it to stay cached.
            let along_rows = Plan { nc: self.panel(256, looped.nr), mc: 16, kc: 0, packing: Packing::None, ..looped };
            plans.extend((self.program.inputs > 2000 && self.is_wide()).then_some(along_rows));
        }
        let is_dense = terms as f64 > 0.9 * cells && terms > 1000 && self.program.temporaries() == 0;
        plans.insert(if is_dense { 0 } else { plans.len() }, dense);
        plans.extend(self.only.map(|(kernel, nr)| self.seed(kernel, nr)));
        let mut seen = FxHashSet::default();
        plans.retain(|&plan| seen.insert(plan));

        let (mut seeds, mut left_out) = (Vec::new(), Vec::new());
        for plan in plans {
            let is_excluded =
                self.only.is_some_and(|(kernel, nr)| plan.kernel != kernel || nr.is_some_and(|nr| nr != plan.nr));
            match plan.kernel {
                Kernel::Sparse if !self.program.is_unrollable(plan.nr) => {
                    left_out.push((plan, "its code would be too large"))
                }
                _ if is_excluded => left_out.push((plan, "another kernel was asked for")),
                Kernel::Dense if self.only.is_none() && cells > 1e6 && cells > 200.0 * terms as f64 => {
                    left_out.push((plan, "a dense A would be over 200 times its entries"));
                }
                _ => seeds.push(plan),
            }
        }
        if seeds.is_empty() {
            left_out.retain(|known| known.0 != looped);
            seeds.push(looped);
        }
        (seeds, left_out)
    }

    /// A twin of the kept plan that prefetches the next call's B and C, if calls may come one panel at a time.
    pub fn streaming(&self, plan: Plan) -> Option<Plan> {
        let row_bytes = self.operands.columns().saturating_mul(self.column_bytes());
        let is_one_panel = self.operands.is_fixed && self.is_in_place() && self.operands.columns() <= plan.nc;
        let is_worthwhile = (4096..1 << 19).contains(&self.rows().saturating_mul(row_bytes));
        (plan.kernel == Kernel::Sparse && plan.packing == Packing::None && is_one_panel && is_worthwhile)
            .then_some(Plan { prefetch: Prefetch::NextPanel, ..plan })
    }
}
