//! What the algebra search found, as text, so that a create from wisdom need not search again.
//!
//! The text is `BUILD plain`, or `BUILD BOUND COUNTS;COEFFICIENTS;SUM;SUM...`. A sum is its row of C, or `t` for a
//! temporary, and then its terms: `[-]SOURCE[*INDEX]`, where the index is that of a coefficient other than one.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::math::algebra::Rewritten;
use crate::math::program::{Checker, Program, Structure, Term, Verdict};

/// Another build's search may find other sums, and so give other bits.
const BUILD: &str = concat!("build=", env!("SOURCE_FINGERPRINT"), " ");
/// Larger programs would crowd the file, and are searched for each time.
const MOST_TERMS: usize = 1 << 18;

/// Tells whether the search has changed a program.
pub(super) fn fingerprint(program: &Program) -> u64 {
    let mut hasher = DefaultHasher::new();
    for sum in program.sums() {
        (sum.row, sum.sources).hash(&mut hasher);
        for coefficient in sum.coefficients {
            coefficient.to_bits().hash(&mut hasher);
        }
    }
    hasher.finish()
}

fn counts(structure: &mut Structure) -> impl Iterator<Item = &mut usize> {
    let Structure {
        twofold_symmetries: a,
        threefold_symmetries: b,
        factorisations: c,
        repeats: d,
        dependencies: e,
        shared_sums: f,
        direction_changes: g,
        rejected_rows: h,
    } = structure;
    [a, b, c, d, e, f, g, h].into_iter()
}

/// `plain` is the [`fingerprint`] of the program that the search started from.
pub(super) fn write(found: &Rewritten, plain: u64) -> Option<String> {
    if fingerprint(&found.program) == plain {
        return Some(format!("{BUILD}plain"));
    }
    if found.program.coefficients().len() + found.program.len() > MOST_TERMS {
        return None;
    }
    let (mut indices, mut coefficients, mut sums) = (FxHashMap::default(), Vec::new(), String::new());
    for sum in found.program.sums() {
        sums += &sum.row.map_or(";t".into(), |row| format!(";{row}"));
        for term in sum.terms() {
            write!(sums, " {}{}", if term.coefficient.is_sign_negative() { "-" } else { "" }, term.source).ok()?;
            if !term.is_unit() {
                let index = indices.entry(term.coefficient.abs().to_bits()).or_insert_with(|| {
                    coefficients.push(format!("{:e}", term.coefficient.abs()));
                    coefficients.len() - 1
                });
                write!(sums, "*{index}").ok()?;
            }
        }
    }
    let counts: String = counts(&mut { found.structure }).map(|count| format!(" {count}")).collect();
    Some(format!("{BUILD}{}{counts};{}{sums}", found.error_bound, coefficients.join(" ")))
}

/// Whether this build's search has found nothing better than the plain program.
pub(super) fn is_plain(text: &str) -> bool {
    text.strip_prefix(BUILD) == Some("plain")
}

/// The program in the text, if this build wrote it and it keeps the accuracy contract.
pub(super) fn read(text: &str, plain: &Program) -> Option<Rewritten> {
    parse(text.strip_prefix(BUILD)?, plain).filter(|found| holds(&found.program, plain))
}

fn holds(program: &Program, plain: &Program) -> bool {
    let Ok(Some(checker)) = Checker::new(plain) else { return false };
    let Ok(Some(verdicts)) = checker.check(program) else { return false };
    verdicts.iter().all(|verdict| matches!(verdict, Verdict::Holds(_)))
}

/// Kernels are memory-safe only for a well-formed program, so every rule of [`Program`] is checked here.
fn parse(text: &str, plain: &Program) -> Option<Rewritten> {
    let mut parts = text.split(';').map(str::split_ascii_whitespace);
    let (mut summary, mut structure) = (parts.next()?, Structure::default());
    let error_bound = summary.next()?.parse().ok()?;
    for count in counts(&mut structure) {
        *count = summary.next()?.parse().ok()?;
    }
    let coefficient = |word: &str| word.parse().ok().filter(|&v: &f64| v.is_finite() && plain.precision.round(v) == v);
    let coefficients: Vec<f64> = parts.next()?.map(coefficient).collect::<Option<_>>()?;

    let (mut program, mut terms) = (plain.emptied(), Vec::new());
    let (mut is_source, mut is_written) = (vec![true; plain.inputs], vec![false; plain.outputs]);
    for mut words in parts {
        let row: Option<u32> = match words.next()? {
            "t" => None,
            number => Some(number.parse().ok()?),
        };
        if let Some(row) = row {
            if *is_written.get(row as usize)? {
                return None;
            }
            is_written[row as usize] = true;
        }
        for word in words {
            let term = parse_term(word, &coefficients)?;
            if !*is_source.get(term.source as usize)? {
                return None;
            }
            terms.push(term);
        }
        program.push(row, terms.drain(..));
        is_source.push(row.is_none());
    }
    let is_whole = !is_written.contains(&false) && program.coefficients().len() + program.len() <= MOST_TERMS;
    if is_whole { Some(Rewritten { program, structure, error_bound }) } else { None }
}

fn parse_term(word: &str, coefficients: &[f64]) -> Option<Term> {
    let (sign, word) = word.strip_prefix('-').map_or((1.0, word), |word| (-1.0, word));
    let (source, size) = match word.bytes().position(|letter| letter == b'*') {
        Some(star) => (&word[..star], *coefficients.get(word[star + 1..].parse::<usize>().ok()?)?),
        None => (word, 1.0),
    };
    Some(Term { source: source.parse().ok()?, coefficient: sign * size })
}
