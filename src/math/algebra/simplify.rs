//! Removes operations from a circuit by moving factors and terms between neighbouring sums.
//!
//! The search prices each stage alone, so savings remain where stages meet. With t = 2x + 3y, u = z + t costs three
//! operations, and u = z + 2x + 3y two. With t = 2x + 6y, u = z + 5t costs three, and t = x + 3y, u = z + 10t two.

use smallvec::SmallVec;

use super::circuit::Circuit;
use crate::math::program::{Operations, Term, whole};

pub(super) fn simplify(circuit: &mut Circuit<'_>) {
    merge_single_uses(circuit);
    move_factors(circuit);
}

fn users(circuit: &Circuit<'_>, order: &[usize]) -> Vec<SmallVec<usize, 2>> {
    let mut users = vec![SmallVec::new(); circuit.nodes.len()];
    for &node in order {
        for producer in circuit.producers(node) {
            users[producer].push(node);
        }
    }
    users
}

/// A temporary that one sum merely adds in becomes part of that sum.
fn merge_single_uses(circuit: &mut Circuit<'_>) {
    let order = circuit.live_nodes();
    let users = users(circuit, &order);
    for node in order {
        let mut merged = SmallVec::new();
        for (position, term) in std::mem::take(&mut circuit.nodes[node].terms).into_iter().enumerate() {
            // Nothing is saved where the addition is free, or where the temporary's own first term is.
            let is_free = position == 0 && !circuit.starts_from_c(node);
            if !is_free
                && term.is_unit()
                && let Some(source) = circuit.plain.producer(term.source)
                && users[source].len() == 1
                && !circuit.nodes[source].terms[0].is_unit()
            {
                for inner in &circuit.nodes[source].terms {
                    merged.push(Term { coefficient: inner.coefficient * term.coefficient, ..*inner });
                }
            } else {
                merged.push(term);
            }
        }
        circuit.nodes[node].terms = merged;
    }
}

/// Divides a short temporary by its first coefficient, which saves a product, and has its users multiply instead.
/// Their additions become multiply-adds, so this is done freely only while additions outnumber products.
fn move_factors(circuit: &mut Circuit<'_>) {
    let order = circuit.live_nodes();
    let users = users(circuit, &order);
    let Operations { products, additions } = circuit.program().operations();
    let mut surplus = additions as isize - products as isize;
    for node in order.into_iter().filter(|&node| node >= circuit.plain.outputs) {
        let (terms, value) = (&circuit.nodes[node].terms, circuit.value(node));
        if terms.len() > 3 || terms.iter().any(Term::is_unit) {
            continue;
        }
        let (factor, is_single) = (terms[0].coefficient, terms.len() == 1);
        let is_whole_over = |divisor: f64| {
            whole::is_whole(terms.iter().map(|term| term.coefficient / divisor), circuit.plain.precision)
        };
        if is_whole_over(1.0) && !is_whole_over(factor) {
            continue;
        }
        let (mut additions_lost, mut can_move) = (0, true);
        for &user in &users[node] {
            let terms = &circuit.nodes[user].terms;
            let adds_it = |term: &Term| term.source == value && term.is_unit();
            additions_lost += terms.iter().filter(|term| adds_it(term)).count() as isize;
            can_move &= !adds_it(&terms[0]) || circuit.starts_from_c(user) || terms.get(1).is_some_and(Term::is_unit);
        }
        let pays = match additions_lost {
            0 => is_single,
            1 => true,
            2 => is_single || surplus > 0,
            _ => false,
        };
        if !can_move || !pays {
            continue;
        }
        surplus -= 2 * additions_lost - 1;
        for term in &mut circuit.nodes[node].terms {
            term.coefficient /= factor;
        }
        let source = if is_single { circuit.nodes[node].terms[0].source } else { value };
        for &user in users[node].iter() {
            let keeps_order = circuit.starts_from_c(user);
            let terms = &mut circuit.nodes[user].terms;
            if !keeps_order && terms[0].source == value && terms[0].is_unit() {
                terms.swap(0, 1);
            }
            for term in terms.iter_mut().filter(|term| term.source == value) {
                *term = Term { source, coefficient: term.coefficient * factor };
            }
        }
    }
}
