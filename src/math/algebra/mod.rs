//! Finds structure in A, and with it a cheaper program. `docs/algebra.md` explains the method.
//!
//! The search only proposes. Whatever it returns is multiplied out and checked, and rows that fail stay plain.

mod automorphism;
mod block;
mod circuit;
mod cut;
mod dependent;
mod factor;
mod pairs;
mod search;
mod simplify;
mod subset;
mod symmetry;

use crate::base::error::Result;

use crate::math::program::{Checker, Program, Structure, Term, Value, Verdict, amplification_limit};
use crate::system::room::ensure_room;
use block::{Block, Budget, Entry};
use circuit::Circuit;
use search::Search;

/// Larger operators stay plain, which bounds the search's memory.
const MOST_ENTRIES: usize = 1 << 20;

pub(crate) struct Rewritten {
    pub program: Program,
    pub structure: Structure,
    /// The factor on ε·(|alpha·A|·|B| + |beta·C|) that bounds the error.
    pub error_bound: f64,
}

impl Rewritten {
    /// `factor_rows` is the number of rows in each of A's factors.
    pub fn unchanged(plain: Program, factor_rows: &[usize]) -> Self {
        let mut sums = plain.sums().map(|sum| sum.sources.len());
        let longest_path: usize = factor_rows.iter().map(|&rows| sums.by_ref().take(rows).max().unwrap_or(0)).sum();
        let error_bound = (longest_path + factor_rows.len() + 2) as f64 / 2.0;
        drop(sums);
        Self { program: plain, structure: Structure::default(), error_bound }
    }
}

/// The cheapest program found that keeps the accuracy contract. It depends on `plain` alone.
pub(crate) fn rewrite(plain: Program, factor_rows: &[usize]) -> Result<Rewritten> {
    let entries = plain.coefficients().len();
    // A large, very sparse A runs from a table, where its time goes to memory and not to products.
    let is_hopeless = plain.outputs == 0 || entries <= plain.len() * if plain.is_unrollable(1) { 1 } else { 15 };
    let mut best: Option<Rewritten> = None;
    if !is_hopeless && entries.max(plain.values()) <= MOST_ENTRIES {
        for is_bold in [true, false] {
            let Some((attempt, hoped_for)) = attempt(&plain, factor_rows, is_bold)? else { break };
            let is_as_hoped = cost(&attempt.program) <= 1.08 * hoped_for;
            best = best.into_iter().chain([attempt]).min_by(|a, b| cost(&a.program).total_cmp(&cost(&b.program)));
            if is_as_hoped {
                break;
            }
        }
    }
    if let Some(best) = best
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
fn attempt(plain: &Program, factor_rows: &[usize], is_bold: bool) -> Result<Option<(Rewritten, f64)>> {
    let budget =
        Budget((1200 * plain.coefficients().len() + 100_000).min(12_000_000 + 16 * plain.coefficients().len()));
    // Going on without the search would change the result's bits, so a lack of memory is an error.
    ensure_room("the search for structure", 8 * budget.0 + 512 * (plain.coefficients().len() + plain.values()))?;
    let mut circuit = search(plain, factor_rows, is_bold, budget);
    simplify::simplify(&mut circuit);
    let mut program = circuit.program();
    let checker = if is_worthwhile(&program, plain) { Checker::new(plain)? } else { None };
    let (hoped_for, Some(checker)) = (cost(&program), checker) else { return Ok(None) };
    for round in 0..4 {
        program.keep_in_range(checker.range_limit)?;
        program = program.with_partial_sums()?;
        let (mut error_bound, mut failed, mut is_final) = (0.0f64, Vec::new(), true);
        let Some(verdicts) = checker.check(&program)? else { break };
        for (row, verdict) in verdicts.into_iter().enumerate() {
            is_final &= matches!(verdict, Verdict::Holds(_));
            match verdict {
                Verdict::Holds(bound) => error_bound = error_bound.max(bound),
                Verdict::Mend(corrections) if round < 2 => circuit.nodes[row].terms.extend(corrections),
                Verdict::SumFirst if round < 2 => circuit.sum_first(row),
                _ => failed.push(row),
            }
        }
        if is_final {
            // beta·C is rounded once for each term of its row, and once more.
            let longest = program.sums().map(|sum| sum.sources.len()).max().unwrap_or(0);
            let error_bound = error_bound.max((longest + 1) as f64 / 2.0);
            return Ok(Some((Rewritten { program, structure: circuit.structure, error_bound }, hoped_for)));
        }
        circuit.make_plain(&failed);
        program = circuit.program();
    }
    Ok(None)
}

/// Searches each factor of A, and joins the results.
fn search<'p>(plain: &'p Program, factor_rows: &[usize], is_bold: bool, budget: Budget) -> Circuit<'p> {
    let mut search = Search::new(plain.precision, is_bold, budget);
    let longest = plain.sums().map(|sum| sum.sources.len()).max().unwrap_or(0);
    // Half the roundings on a path, each worth ε/2, multiply the amplification; the factors multiply theirs.
    let roundings = (3.0 + longest as f64 / 20.0) * if is_bold { 1.0 } else { 2.5 };
    let mut room = amplification_limit(plain.precision) / roundings;
    (1..factor_rows.len().min(8)).for_each(|_| room = room.sqrt());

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
            circuit.add(&search.run(block, plain.beta == 0.0), &wires, &(0..rows).collect::<Vec<_>>());
            break;
        }
        wires = circuit.apply(&search.run(block, true), &wires);
    }
    circuit
}
