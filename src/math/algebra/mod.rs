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
mod factor;
mod pairs;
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
const MOST_ENTRIES: usize = 1 << 20;
/// A sparse operator with more entries is searched only if the probe finds most of them related.
const ALWAYS_SEARCHED: usize = 4000;

/// A checked program whose cost is within this factor of what the search proposed needs no second attempt.
const TOLERATED_LOSS: f64 = 1.08;
/// How often a program is checked, and in how many of those rounds a row may be mended before it is made plain.
const ROUNDS: usize = 4;
const MENDING_ROUNDS: usize = 2;

/// How much cancellation the search may introduce. More of it gives cheaper programs, but more rows fail the check.
#[derive(Clone, Copy, PartialEq)]
enum Cancellation {
    /// As much as the accuracy contract is likely to bear, with dependent rows.
    Much,
    /// A wide margin, and no dependent rows.
    Little,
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
        && is_worthwhile(&best.program, &plain)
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
    let least_per_row = if plain.is_unrollable(1) { 1 } else { 15 };
    if plain.outputs == 0 || entries <= least_per_row * plain.len() || entries.max(plain.values()) > MOST_ENTRIES {
        return Ok(false);
    }
    let is_sparse = entries < plain.inputs.saturating_mul(plain.outputs) / 4;
    if entries > ALWAYS_SEARCHED && is_sparse && factor_rows.len() == 1 {
        // A table has to shrink by more than straight code does.
        let least_share = if plain.is_unrollable(1) { 0.5 } else { 0.75 };
        return Ok(probe::related_share(plain, 0..factor_rows[0])? >= least_share);
    }
    Ok(true)
}

/// Searches again with less cancellation if the check took much of the first attempt's gain away.
fn best_attempt(plain: &Program, factor_rows: &[usize], order: PieceOrder) -> Result<Option<Rewritten>> {
    let Some((first, proposed_cost)) = attempt(plain, factor_rows, order, Cancellation::Much)? else { return Ok(None) };
    if cost(&first.program) > TOLERATED_LOSS * proposed_cost
        && let Some((second, _)) = attempt(plain, factor_rows, order, Cancellation::Little)?
        && cost(&second.program) < cost(&first.program)
    {
        return Ok(Some(second));
    }
    Ok(Some(first))
}

/// The most terms in any of these sums.
fn longest_sum(program: &Program, sums: Range<usize>) -> usize {
    sums.map(|index| program.sum(index).sources.len()).max().unwrap_or(0)
}

fn cost(program: &Program) -> f64 {
    program.operations().cost()
}

fn is_worthwhile(program: &Program, plain: &Program) -> bool {
    // In a table every term is a multiply-add, and every value is stored and loaded.
    let in_table = |program: &Program| (program.coefficients().len() + 4 * program.values()) as f64;
    // With two entries to a row, most of the time goes to storing C.
    let share = if plain.coefficients().len() <= 2 * plain.len() { 0.6 } else { 0.9 };
    if program.is_unrollable(1) {
        cost(program) < share * cost(plain)
    } else {
        in_table(program) < 0.7 * in_table(plain)
    }
}

/// A checked program, and what it cost before rows were mended or made plain.
fn attempt(
    plain: &Program,
    factor_rows: &[usize],
    order: PieceOrder,
    cancellation: Cancellation,
) -> Result<Option<(Rewritten, f64)>> {
    let entries = plain.coefficients().len();
    let budget = Budget((1200 * entries + 100_000).min(12_000_000 + 16 * entries));
    // Going on without the search would change the result's bits, so a lack of memory is an error.
    ensure_room("the search for structure", 8 * budget.0 + 512 * (entries + plain.values()))?;
    let mut circuit = search(plain, factor_rows, order, cancellation, budget);
    simplify::simplify(&mut circuit);
    let mut program = circuit.program();
    if !is_worthwhile(&program, plain) {
        return Ok(None);
    }
    let Some(checker) = Checker::new(plain)? else { return Ok(None) };
    let proposed_cost = cost(&program);
    for round in 0..ROUNDS {
        program.keep_in_range(checker.range_limit)?;
        program = program.with_partial_sums()?;
        let (mut error_bound, mut failed, mut all_hold) = (0.0f64, Vec::new(), true);
        let Some(verdicts) = checker.check(&program)? else { break };
        for (row, verdict) in verdicts.into_iter().enumerate() {
            all_hold &= matches!(verdict, Verdict::Holds(_));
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
            return Ok(Some((Rewritten { program, structure: circuit.structure, error_bound }, proposed_cost)));
        }
        circuit.make_plain(&failed);
        program = circuit.program();
    }
    Ok(None)
}

/// How many times an entry's size the absolute values of the paths through it may add up to, in each factor.
fn room_to_amplify(plain: &Program, factors: usize, cancellation: Cancellation) -> f64 {
    let margin = match cancellation {
        Cancellation::Much => 1.0,
        Cancellation::Little => 2.5,
    };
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
    cancellation: Cancellation,
    budget: Budget,
) -> Circuit<'p> {
    let allows_dependent_rows = cancellation == Cancellation::Much;
    let mut search = Search::new(plain.precision, allows_dependent_rows, order, budget);
    let room = room_to_amplify(plain, factor_rows.len(), cancellation);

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
