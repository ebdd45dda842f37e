//! Tries the rewrites on a block and on its parts, and keeps the cheapest recipe.
//!
//! A rewrite either cuts a block into pieces that add up to it, or splits it into stages that multiply to it. Each
//! piece or stage is a block again, and is searched in the same way. Three things end the recursion: the [`Scope`]
//! narrows, blocks that were seen before are looked up, and all work is paid for from one [`Budget`].

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::block::{Block, Budget, Split, Tolerance};
use super::cut::{self, FEWEST_ENTRIES, Piece};
use super::{Caution, PieceOrder, automorphism, dependent, directions, factor, pairs, subset, symmetry};
use crate::base::scalar::Precision;
use crate::math::program::{ADDITION_COST, Structure};

/// One way to apply a block.
pub(super) struct Recipe {
    pub cost: f64,
    pub rows: usize,
    pub form: Form,
}

pub(super) enum Form {
    Plain(Block),
    Pieces(Vec<Piece<Rc<Recipe>>>),
    /// The product of the stages, plus the remainder. `found` counts this rewrite alone.
    Stages {
        stages: Vec<Rc<Recipe>>,
        remainder: Rc<Recipe>,
        found: Structure,
    },
}

/// Which rewrites are still worth trying, which keeps the search from branching without end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Everything,
    /// Inside a symmetry.
    Symmetries,
    /// After shared sums.
    Pairs,
    Nothing,
}

#[derive(Clone, Copy)]
struct Context {
    /// See [`Block::cost`].
    starting_share: f64,
    scope: Scope,
    depth: usize,
}

const DEEPEST: usize = 12;
/// A block with this many entries is not tried in other ways if it is a Kronecker product.
const LARGE: usize = 4096;

pub(super) struct Search {
    precision: Precision,
    caution: Caution,
    order: PieceOrder,
    budget: Budget,
    /// Operators repeat their blocks.
    known: FxHashMap<(Block, Scope, u64), Rc<Recipe>>,
}

/// The cheapest recipe so far.
struct Best {
    cost: f64,
    form: Option<Form>,
}

impl Best {
    fn offer(&mut self, (cost, form): (f64, Form)) {
        if cost < self.cost {
            *self = Self { cost, form: Some(form) };
        }
    }
}

impl Search {
    pub fn new(precision: Precision, caution: Caution, order: PieceOrder, budget: Budget) -> Self {
        Self { precision, caution, order, budget, known: FxHashMap::default() }
    }

    /// `starts_sums` is false if the rows are added to C.
    pub fn run(&mut self, block: Block, starts_sums: bool) -> Rc<Recipe> {
        let starting_share = if starts_sums { 1.0 } else { 0.0 };
        self.recipe(block, Context { starting_share, scope: Scope::Everything, depth: 0 })
    }

    fn recipe(&mut self, block: Block, context: Context) -> Rc<Recipe> {
        let (rows, entries) = (block.height(), block.entries.len());
        let mut best = Best { cost: block.cost(context.starting_share), form: None };
        let is_open = context.scope != Scope::Nothing && context.depth < DEEPEST && entries >= FEWEST_ENTRIES;
        if !is_open || self.budget.spend(3 * entries + 100).is_none() {
            return Rc::new(Recipe { cost: best.cost, rows, form: Form::Plain(block) });
        }
        if let Some(pieces) = cut::components(&block) {
            let (cost, form) = self.pieces(pieces, context);
            return Rc::new(Recipe { cost, rows, form });
        }
        let key = (block, context.scope, context.starting_share.to_bits());
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        self.try_rewrites(&key.0, Context { depth: context.depth + 1, ..context }, &mut best);
        let form = best.form.unwrap_or_else(|| Form::Plain(key.0.clone()));
        let recipe = Rc::new(Recipe { cost: best.cost, rows, form });
        self.known.insert(key, recipe.clone());
        recipe
    }

    // This and the rewrites are kept out of line, so that each level of the search takes stack only for what it tries.
    #[inline(never)]
    fn try_rewrites(&mut self, block: &Block, context: Context, best: &mut Best) {
        let (plain, density) = (best.cost, block.density());
        let tolerance = Tolerance::new(block, self.precision, self.caution);
        if context.scope == Scope::Everything {
            let is_large = block.entries.len() >= LARGE && density > 0.25;
            if is_large && self.try_whole_factoring(block, context, &tolerance, best) {
                return;
            }
            let sides = [block, &block.transposed()];
            self.try_repeats(sides, context, &tolerance, best);
            if density < 0.8 {
                self.try_cuts(sides, context, best);
            }
            let may_be_gradient = density > 0.7 && block.entries.len() >= 256 && !tolerance.is_whole;
            // The other rewrites leave at least a quarter of a gradient.
            if may_be_gradient && self.try_directions(sides, context, &tolerance, best) && best.cost < 0.27 * plain {
                return;
            }
            if density > 0.7 && block.entries.len() >= 512 {
                self.try_subsets(sides, context, &tolerance, best);
            }
            if density > 0.25 && block.entries.len() >= 16 {
                self.try_factors(sides, context, &tolerance, best);
            }
        }
        // Symmetry does not beat pieces of a sparse block, nor a large Kronecker product's factors.
        let is_settled = best.cost < plain * if density < 0.3 { 0.9 } else { 0.1 };
        if context.scope != Scope::Pairs && !is_settled {
            self.try_symmetries(block, context, &tolerance, best);
        }
        if best.cost > 0.85 * plain {
            self.try_last_resorts(block, context, &tolerance, best);
        }
        // In a 2×2 block a repeat saves one addition, which is less than its longer-lived values cost in spills.
        if context.scope == Scope::Symmetries && block.entries.len() > 4 {
            self.try_repeats([block, &block.transposed()], context, &tolerance, best);
        }
    }

    #[inline(never)]
    fn try_repeats(&mut self, sides: [&Block; 2], context: Context, tolerance: &Tolerance, best: &mut Best) {
        if let Some(split) = self.cheapest_factoring(sides, context, tolerance, |side, _| vec![vec![0; side.columns]])
            && split.cost(context.starting_share) < 0.95 * sides[0].cost(context.starting_share)
        {
            best.offer(self.stages(split, context, None, Structure { repeats: 1, ..Structure::default() }));
        }
    }

    #[inline(never)]
    fn try_factors(&mut self, sides: [&Block; 2], context: Context, tolerance: &Tolerance, best: &mut Best) {
        let groupings = |side: &Block, budget: &mut Budget| factor::groupings(side, tolerance, budget);
        if let Some(split) = self.cheapest_factoring(sides, context, tolerance, groupings)
            && split.cost(context.starting_share) < 0.85 * sides[0].cost(context.starting_share)
        {
            best.offer(self.stages(split, context, None, Structure { factorisations: 1, ..Structure::default() }));
        }
    }

    /// Whether the block has factors that leave little. Nothing else comes close then, and the work stays linear.
    #[inline(never)]
    fn try_whole_factoring(&mut self, block: &Block, context: Context, tolerance: &Tolerance, best: &mut Best) -> bool {
        for grouping in factor::groupings(block, tolerance, &mut self.budget) {
            if let Some(split) = factor::split(block, &grouping, tolerance, &mut self.budget)
                && split.remainder.entries.len() <= block.entries.len() / 100
                && split.cost(context.starting_share) < 0.25 * best.cost
            {
                best.offer(self.stages(split, context, None, Structure { factorisations: 1, ..Structure::default() }));
                return true;
            }
        }
        false
    }

    /// For a gradient, or a divergence, which is the transpose of one. Returns whether the block is either.
    #[inline(never)]
    fn try_directions(
        &mut self,
        [block, transposed]: [&Block; 2],
        context: Context,
        tolerance: &Tolerance,
        best: &mut Best,
    ) -> bool {
        let (rows, columns) = block.shape();
        let is_tall = rows > columns;
        if rows.max(columns) < 2 * rows.min(columns) || self.caution == Caution::Cancellation {
            return false;
        }
        let Some(split) = directions::split(if is_tall { block } else { transposed }, tolerance, &mut self.budget)
        else {
            return false;
        };
        // The rows that are left lack entries because of a symmetry, which those that lack the same ones have in common.
        let left = cut::by_exact_pattern(&split.remainder);
        let adding = Context { starting_share: 0.0, ..context };
        let (cost, form) = if is_tall { self.pieces(left, adding) } else { self.pieces_by_column(left, rows, adding) };
        let remainder = Rc::new(Recipe { cost, rows, form });

        let stages = if is_tall { split.stages } else { split.transposed().stages };
        let found = Structure { direction_changes: 1, ..Structure::default() };
        let (stages_cost, stages) =
            self.each_stage(stages, Context { scope: Scope::Symmetries, ..context }, Some(usize::from(!is_tall)));
        best.offer((stages_cost + cost, Form::Stages { stages, remainder, found }));
        true
    }

    #[inline(never)]
    fn try_cuts(&mut self, [block, transposed]: [&Block; 2], context: Context, best: &mut Best) {
        if let Some(pieces) = cut::by_row_pattern(block, transposed, self.order, &mut self.budget) {
            best.offer(self.pieces(pieces, context));
        }
        if let Some(pieces) = cut::by_row_pattern(transposed, block, self.order, &mut self.budget) {
            best.offer(self.pieces_by_column(pieces, block.height(), context));
        }
    }

    /// Only the longer side is cut, so that the pieces come out squarer.
    #[inline(never)]
    fn try_subsets(
        &mut self,
        [block, transposed]: [&Block; 2],
        context: Context,
        tolerance: &Tolerance,
        best: &mut Best,
    ) {
        let (rows, columns) = block.shape();
        if rows >= 2 * columns
            && let Some(pieces) = subset::cut(block, tolerance, &mut self.budget)
        {
            best.offer(self.pieces(pieces, context));
        } else if columns >= 2 * rows
            && let Some(pieces) = subset::cut(transposed, tolerance, &mut self.budget)
        {
            best.offer(self.pieces_by_column(pieces, rows, context));
        }
    }

    /// For pieces of the transpose of a block with so many rows.
    fn pieces_by_column(&mut self, pieces: Vec<Piece<Block>>, rows: usize, context: Context) -> (f64, Form) {
        let parts = pieces.iter().map(|piece| piece.columns.len()).sum::<usize>();
        // Sixteenths, so that equal pieces of different blocks are recognised.
        let starting_share = (16.0 * context.starting_share * rows as f64 / parts as f64).round() / 16.0;
        self.pieces(pieces.into_iter().map(Piece::transposed).collect(), Context { starting_share, ..context })
    }

    /// The best split by any grouping of the columns, or of the rows.
    #[inline(never)]
    fn cheapest_factoring(
        &mut self,
        sides: [&Block; 2],
        context: Context,
        tolerance: &Tolerance,
        groupings: impl Fn(&Block, &mut Budget) -> Vec<factor::Grouping>,
    ) -> Option<Split> {
        let (mut cheapest, mut least_cost) = (None, f64::INFINITY);
        for (block, is_transposed) in sides.into_iter().zip([false, true]) {
            for grouping in groupings(block, &mut self.budget) {
                let Some(split) = factor::split(block, &grouping, tolerance, &mut self.budget) else { continue };
                let split = if is_transposed { split.transposed() } else { split };
                let cost = split.cost(context.starting_share);
                if cost < least_cost {
                    (cheapest, least_cost) = (Some(split), cost);
                }
            }
        }
        cheapest
    }

    #[inline(never)]
    fn try_symmetries(&mut self, block: &Block, context: Context, tolerance: &Tolerance, best: &mut Best) {
        let Some(group) = automorphism::symmetries(block, tolerance, &mut self.budget) else { return };
        let (plain, inner) = (block.cost(context.starting_share), Context { scope: Scope::Symmetries, ..context });
        for symmetry in symmetry::most_promising(&group) {
            // Thirds are not exact.
            if symmetry.fold == 3 && tolerance.is_whole {
                continue;
            }
            if self.budget.spend(6 * block.entries.len()).is_none() {
                continue;
            }
            let Some(split) = symmetry::split(block, &symmetry, tolerance) else { continue };
            let (found, limit) = if symmetry.fold == 2 {
                (Structure { twofold_symmetries: 1, ..Structure::default() }, 1.1)
            } else {
                // A rotation pays mostly through the reflection that follows it.
                (Structure { threefold_symmetries: 1, ..Structure::default() }, 1.25)
            };
            if split.remainder.entries.len() < block.entries.len() && split.cost(context.starting_share) < limit * plain
            {
                best.offer(self.stages(split, inner, Some(symmetry.fold - 1), found));
            }
        }
    }

    #[inline(never)]
    fn try_last_resorts(&mut self, block: &Block, context: Context, tolerance: &Tolerance, best: &mut Best) {
        let (rows, columns) = block.shape();
        let is_eliminable = block.density() > 0.5 && (3..=128).contains(&rows.min(columns));
        if self.caution != Caution::Cancellation
            && context.scope != Scope::Pairs
            && is_eliminable
            && let Some(by_rows) = dependent::split(block, tolerance, &mut self.budget)
        {
            let by_columns = dependent::split(&block.transposed(), tolerance, &mut self.budget).map(Split::transposed);
            for split in [by_rows].into_iter().chain(by_columns) {
                let found = Structure { dependencies: 1, ..Structure::default() };
                // The basis keeps what structure the block had, and the combinations may have some of their own.
                let scope = if context.scope == Scope::Everything { Scope::Everything } else { Scope::Nothing };
                best.offer(self.stages(split, Context { scope, ..context }, None, found));
            }
        }
        if context.scope != Scope::Symmetries
            && block.entries.len() <= 4096
            && let Some(split) = pairs::split(block, tolerance, &mut self.budget)
            && split.cost(context.starting_share) < 0.98 * block.cost(context.starting_share)
        {
            let found = Structure { shared_sums: split.stages[0].height() - columns, ..Structure::default() };
            let (cost, form) = self.stages(split, Context { scope: Scope::Pairs, ..context }, Some(1), found);
            best.offer((cost + found.shared_sums as f64 * pairs::spill_cost(columns), form));
        }
    }

    fn pieces(&mut self, pieces: Vec<Piece<Block>>, context: Context) -> (f64, Form) {
        let mut solved = Vec::with_capacity(pieces.len());
        for Piece { rows, columns, content } in pieces {
            solved.push(Piece { rows, columns, content: self.recipe(content, context) });
        }
        (solved.iter().map(|piece| piece.content.cost).sum(), Form::Pieces(solved))
    }

    /// Searches the remainder and every stage, or only the stage `only`.
    fn stages(&mut self, split: Split, context: Context, only: Option<usize>, found: Structure) -> (f64, Form) {
        let (cost, stages) = self.each_stage(split.stages, context, only);
        let remainder = self.recipe(split.remainder, Context { starting_share: 0.0, ..context });
        (cost + remainder.cost, Form::Stages { stages, remainder, found })
    }

    fn each_stage(&mut self, stages: Vec<Block>, context: Context, only: Option<usize>) -> (f64, Vec<Rc<Recipe>>) {
        let last = stages.len() - 1;
        // A row of the last stage that passes one value on is merged with that value's sum.
        let copies = stages[last].rows().filter(|row| matches!(row, [only] if only.value.abs() == 1.0)).count();
        let merged = if only.is_some_and(|core| core < last) {
            copies as f64 * ADDITION_COST * (1.0 - context.starting_share)
        } else {
            0.0
        };
        let mut recipes = Vec::with_capacity(stages.len());
        for (index, stage) in stages.into_iter().enumerate() {
            let scope = if only.is_none_or(|only| only == index) { context.scope } else { Scope::Nothing };
            let starting_share = if index == last { context.starting_share } else { 1.0 };
            recipes.push(self.recipe(stage, Context { starting_share, scope, ..context }));
        }
        (recipes.iter().map(|recipe| recipe.cost).sum::<f64>() - merged, recipes)
    }
}
