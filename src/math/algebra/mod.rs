//! Finds structure in A, and with it a cheaper program. `docs/algebra.md` explains the method.
//!
//! 1. `search` tries the rewrites on each factor of A and on its blocks, and returns the cheapest recipe.
//! 2. `circuit` writes the recipes out as sums, and `simplify` tidies those.
//! 3. The search only proposes. Its program is multiplied out and checked, and rows that fail are mended or stay plain.

mod automorphism;
mod block;
mod circuit;
mod cut;
mod dependent;
mod directions;
mod factor;
mod pairs;
mod printed;
mod probe;
mod search;
mod simplify;
mod subset;
mod symmetry;

use std::ops::Range;

use crate::base::error::Result;
use crate::math::program::{Checker, Program, Structure, Term, Value, Verdict, amplification_limit};
use crate::system::room::ensure_room;
use block::{Block, Budget, Entry};
use circuit::Circuit;
use search::Search;

/// Larger operators stay plain, which bounds the search's memory.
const MOST_ENTRIES: usize = 1 << 25;
/// Past this many entries only Kronecker products repay the search, and they have long rows.
const MANY_ENTRIES: usize = 1 << 20;
/// A sparse operator with more entries is searched only if the probe finds most of them related.
const ALWAYS_SEARCHED: usize = 4000;

/// A checked program whose cost is within this factor of what the search proposed needs no second attempt.
const TOLERATED_LOSS: f64 = 1.08;
/// How often a program is checked, and in how many of those rounds a row may be mended before it is made plain.
const ROUNDS: usize = 4;
const MENDING_ROUNDS: usize = 2;

/// What the search is wary of. Without caution it finds the cheapest programs, but the check may take their gain away.
#[derive(Clone, Copy, PartialEq)]
enum Caution {
    None,
    /// Leaves a wide margin for cancellation, and does without the rewrites that cancel most. Fewer rows then fail.
    Cancellation,
    /// Takes values for equal only if they are so to the last few bits. Fewer entries then need corrections.
    Noise,
}

/// A checked program, and what the check has done to it.
struct Attempt {
    found: Rewritten,
    /// Before rows were mended or made plain.
    proposed_cost: f64,
    has_mended_rows: bool,
}

/// The order of the pieces that a block is cut into, and so of the terms that they add to one row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PieceOrder {
    /// Pieces with columns in common come close together, so that straight code finds their values in registers.
    Local,
    /// As their rows are numbered, so that like pieces follow each other, and a kernel can loop over them.
    AsNumbered,
}

pub(crate) struct Rewritten {
    pub program: Program,
    pub structure: Structure,
    /// The factor on ε·(|alpha·A|·|B| + |beta·C|) that bounds the error.
    pub error_bound: f64,
}

impl Rewritten {
    /// `factor_rows` is the number of rows in each of A's factors.
    pub fn unchanged(plain: Program, factor_rows: &[usize]) -> Self {
        let (mut longest_path, mut first_sum) = (0, 0);
        for &rows in factor_rows {
            longest_path += longest_sum(&plain, first_sum..plain.len().min(first_sum + rows));
            first_sum += rows;
        }
        let error_bound = (longest_path + factor_rows.len() + 2) as f64 / 2.0;
        Self { program: plain, structure: Structure::default(), error_bound }
    }
}

/// The cheapest program found that keeps the accuracy contract. It depends on `plain` alone.
pub(crate) fn rewrite(plain: Program, factor_rows: &[usize], order: PieceOrder) -> Result<Rewritten> {
    if is_worth_searching(&plain, factor_rows)?
        && let Some(best) = best_attempt(&plain, factor_rows, order)?
        && is_worthwhile(&best.program, &best.structure, &plain)
    {
        return Ok(best);
    }
    let in_range = in_range(plain, factor_rows)?;
    Ok(Rewritten { program: in_range.program.with_partial_sums()?, ..in_range })
}

/// The plain program, with the values between its factors scaled wherever they could leave the type's range.
pub(crate) fn in_range(mut plain: Program, factor_rows: &[usize]) -> Result<Rewritten> {
    if plain.temporaries() > 0 {
        plain.keep_in_range(plain.range_limit()?)?;
    }
    Ok(Rewritten::unchanged(plain, factor_rows))
}

fn is_worth_searching(plain: &Program, factor_rows: &[usize]) -> Result<bool> {
    let entries = plain.coefficients().len();
    // A large, very sparse A runs from a table, where its time goes to memory and not to products.
    let least_per_row = match entries.max(plain.values()) {
        _ if plain.is_unrollable(1) => 1,
        ..=MANY_ENTRIES => 15,
        _ => 127,
    };
    if plain.outputs == 0 || entries <= least_per_row * plain.len() || entries.max(plain.values()) > MOST_ENTRIES {
        return Ok(false);
    }
    let is_sparse = entries < plain.inputs.saturating_mul(plain.outputs) / 4;
    if entries > MANY_ENTRIES || entries > ALWAYS_SEARCHED && is_sparse && factor_rows.len() == 1 {
        // A table has to shrink by more than straight code does.
        let least_share = if plain.is_unrollable(1) { 0.5 } else { 0.75 };
        return Ok(probe::related_share(plain, largest_factor(plain, factor_rows))? >= least_share);
    }
    Ok(true)
}

/// The sums of the factor with the most entries.
fn largest_factor(plain: &Program, factor_rows: &[usize]) -> Range<usize> {
    let (mut largest, mut first_sum) = (0..0, 0);
    for &rows in factor_rows {
        let sums = first_sum..first_sum + rows;
        if plain.terms_in(&sums) > plain.terms_in(&largest) {
            largest = sums;
        }
        first_sum += rows;
    }
    largest
}

/// Searches again with more caution if the check took much of the first attempt's gain away.
fn best_attempt(plain: &Program, factor_rows: &[usize], order: PieceOrder) -> Result<Option<Rewritten>> {
    let Some(first) = attempt(plain, factor_rows, order, Caution::None)? else { return Ok(None) };
    let has_failed_rows = first.found.structure.rejected_rows > 0;
    let mut best = first.found;
    for (caution, may_help) in
        [(Caution::Cancellation, has_failed_rows), (Caution::Noise, first.has_mended_rows || has_failed_rows)]
    {
        if may_help
            && cost(&best.program) > TOLERATED_LOSS * first.proposed_cost
            && let Some(next) = attempt(plain, factor_rows, order, caution)?
            && cost(&next.found.program) < cost(&best.program)
        {
            best = next.found;
        }
    }
    Ok(Some(best))
}

/// The most terms in any of these sums.
fn longest_sum(program: &Program, sums: Range<usize>) -> usize {
    sums.map(|index| program.sum(index).sources.len()).max().unwrap_or(0)
}

fn cost(program: &Program) -> f64 {
    program.operations().cost()
}

fn is_worthwhile(program: &Program, structure: &Structure, plain: &Program) -> bool {
    // In a table every term is a multiply-add, and every value is stored and loaded.
    let in_table = |program: &Program| (program.coefficients().len() + 4 * program.values()) as f64;
    // With two entries to a row, most of the time goes to storing C.
    let share = if plain.coefficients().len() <= 2 * plain.len() { 0.6 } else { 0.9 };
    if program.is_unrollable(1) {
        let spills = structure.shared_sums as f64 * pairs::spill_cost(plain.inputs);
        cost(program) + spills < share * cost(plain)
    } else {
        in_table(program) < 0.7 * in_table(plain)
    }
}

fn attempt(plain: &Program, factor_rows: &[usize], order: PieceOrder, caution: Caution) -> Result<Option<Attempt>> {
    let entries = plain.coefficients().len();
    let budget = Budget((1200 * entries + 100_000).min(12_000_000 + 48 * entries));
    // Going on without the search would change the result's bits, so a lack of memory is an error.
    ensure_room("the search for structure", 4 * budget.0 + 256 * entries + 512 * plain.values())?;
    let mut circuit = search(plain, factor_rows, order, caution, budget);
    simplify::simplify(&mut circuit);
    let mut program = circuit.program();
    if !is_worthwhile(&program, &circuit.structure, plain) {
        return Ok(None);
    }
    let Some(checker) = Checker::new(plain)? else { return Ok(None) };
    let (proposed_cost, mut has_mended_rows) = (cost(&program), false);
    for round in 0..ROUNDS {
        program.keep_in_range(checker.range_limit)?;
        program = program.with_partial_sums()?;
        let (mut error_bound, mut failed, mut all_hold) = (0.0f64, Vec::new(), true);
        let Some(verdicts) = checker.check(&program)? else { break };
        for (row, verdict) in verdicts.into_iter().enumerate() {
            all_hold &= matches!(verdict, Verdict::Holds(_));
            has_mended_rows |= matches!(verdict, Verdict::Mend(_));
            match verdict {
                Verdict::Holds(bound) => error_bound = error_bound.max(bound),
                Verdict::Mend(corrections) if round < MENDING_ROUNDS => circuit.nodes[row].terms.extend(corrections),
                Verdict::SumFirst if round < MENDING_ROUNDS => circuit.sum_first(row),
                _ => failed.push(row),
            }
        }
        if all_hold {
            // beta·C is rounded once for each term of its row, and once more.
            let longest = longest_sum(&program, 0..program.len());
            let error_bound = error_bound.max((longest + 1) as f64 / 2.0);
            let found = Rewritten { program, structure: circuit.structure, error_bound };
            return Ok(Some(Attempt { found, proposed_cost, has_mended_rows }));
        }
        circuit.make_plain(&failed);
        program = circuit.program();
    }
    Ok(None)
}

/// How many times an entry's size the absolute values of the paths through it may add up to, in each factor.
fn room_to_amplify(plain: &Program, factors: usize, caution: Caution) -> f64 {
    let margin = if caution == Caution::Cancellation { 2.5 } else { 1.0 };
    // Half the roundings on a path, each worth ε/2, multiply the amplification; the factors multiply theirs.
    let roundings = (3.0 + longest_sum(plain, 0..plain.len()) as f64 / 20.0) * margin;
    let mut room = amplification_limit(plain.precision) / roundings;
    for _ in 1..factors.min(8) {
        room = room.sqrt();
    }
    room
}

/// Searches each factor of A, and joins the results.
fn search<'p>(
    plain: &'p Program,
    factor_rows: &[usize],
    order: PieceOrder,
    caution: Caution,
    budget: Budget,
) -> Circuit<'p> {
    let mut search = Search::new(plain.precision, caution, order, budget);
    let room = room_to_amplify(plain, factor_rows.len(), caution);

    let is_printed = printed::is_printed(plain.coefficients());
    let mut circuit = Circuit::new(plain);
    let mut wires: Vec<_> = (0..plain.inputs as Value).map(|source| Some(Term { source, coefficient: 1.0 })).collect();
    let (mut sums, mut first_source) = (plain.sums(), 0);
    // A scaling by alpha that could not be folded in is one more factor.
    for &rows in factor_rows.iter().chain([&plain.outputs]) {
        let mut block = Block::new(wires.len());
        for sum in sums.by_ref().take(rows) {
            let entry = |Term { source, coefficient }| Entry {
                column: source - first_source,
                value: coefficient,
                cap: room * f64::abs(coefficient),
            };
            block.push_row(sum.terms().map(entry));
        }
        if is_printed {
            printed::unify(&mut block);
        }
        first_source += wires.len() as Value;
        if sums.len() == 0 {
            let rows_of_c: Vec<usize> = (0..rows).collect();
            circuit.add(&search.run(block, plain.beta == 0.0), &wires, &rows_of_c);
            break;
        }
        wires = circuit.apply(&search.run(block, true), &wires);
    }
    circuit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::scalar::Precision;
    use crate::math::program::Scaling;
    use crate::matrix::operator::Operator;
    use crate::matrix::view::MatRef;

    #[test]
    fn a_large_chain_is_searched_only_if_its_rows_are_related() -> Result<()> {
        let (order, mut random) = (1030, fastrand::Rng::with_seed(1));
        let unrelated: Vec<f64> = (0..order * order).map(|_| 1.0 + random.f64()).collect();
        let related = unrelated[..order].repeat(order);
        for (values, is_searched) in [(unrelated, false), (related, true)] {
            let dense = Operator::from_dense(MatRef::new(&values, order, order)?)?;
            let chain = Operator::identity(order)?.scaled(0.3)?.then(&dense)?;
            let plain = Program::plain(&chain, Scaling::new(Precision::F64, 1.0, 0.0)?, false)?;
            assert_eq!(is_worth_searching(&plain, &[order, order])?, is_searched);
        }
        Ok(())
    }
}
