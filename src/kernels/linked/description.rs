//! The line of text that emitted source carries, and is found by.
//!
//! It holds a digest of the program, not of what the program was made from. So it covers A, the scalars, the type and
//! the summation, and a release that forms the sums in another way never takes an older kernel.

use std::fmt::Display;

use crate::math::program::Program;
use crate::matrix::signature::Signature;

/// Its number changes whenever the arguments of a [`LinkedEntry`](super::LinkedEntry) do.
pub(super) const PREFIX: &str = "fsspmdm-linked-1 ";

pub(crate) fn describe(what: impl Display) -> String {
    format!("{PREFIX}{what}")
}

/// `columns` is the N that the kernel is meant for, if there is one.
pub(crate) fn describe_program(program: &Program, signature: &Signature, columns: Option<usize>) -> String {
    let mut state = blake2b_simd::Params::new().hash_length(32).to_state();
    let mut add = |words: &[u64]| {
        for word in words {
            state.update(&word.to_le_bytes());
        }
    };
    add(&[signature.operands.len() as u64, (program.beta + 0.0).to_bits()]);
    for (index, operand) in signature.operands.iter().enumerate() {
        add(&[operand.role as u64, signature.kernel_rows(index) as u64]);
    }
    for (index, sum) in program.sums().enumerate() {
        add(&program.function(index).as_words());
        add(&[sum.row.map_or(u64::MAX, u64::from), sum.sources.len() as u64]);
        for term in sum.terms() {
            add(&[term.source.into(), term.coefficient.to_bits()]);
        }
    }
    let (kind, digest) = (if signature.is_graph() { "fused" } else { "fixed" }, state.finalize().to_hex());
    let Program { precision, outputs: m, inputs: k, .. } = program;
    let n = columns.map_or("any".into(), |n| n.to_string());
    describe(format_args!("{kind} {precision} m={m} n={n} k={k} {digest}"))
}
