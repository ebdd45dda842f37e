//! A graph as plain numbers, for the keys of wisdom. Users' files hold those keys, so these numbers never change.

use super::{Operation, Parts, Pointwise};
use crate::math::program::Comparison;

impl Parts {
    /// Everything but the names and the matrices' entries.
    pub fn as_words(&self) -> Vec<u64> {
        let mut words = Vec::new();
        for node in &self.nodes {
            let ids = |ids: &[usize]| ids.iter().map(|&id| id as u64).collect();
            let (tag, details): (u64, Vec<u64>) = match &node.operation {
                Operation::Argument(_) => (0, Vec::new()),
                Operation::Number(_) => (1, Vec::new()),
                Operation::Constants(values) => (2, values.iter().map(|value| value.to_bits()).collect()),
                Operation::Product(matrix, source) => (3, ids(&[*matrix, *source])),
                Operation::Pick(source, rows) => {
                    (4, rows.iter().map(|&row| row.into()).chain([*source as u64]).collect())
                }
                Operation::Concatenate(sources) => (5, ids(sources)),
                Operation::Pointwise(operation, sources) => (tag(*operation), ids(sources)),
            };
            words.extend([tag, node.rows as u64, details.len() as u64]);
            words.extend(details);
        }
        for result in &self.results {
            words.extend([result.node as u64, result.updates.map_or(0, |argument| argument as u64 + 1)]);
        }
        words
    }
}

fn tag(operation: Pointwise) -> u64 {
    match operation {
        Pointwise::Negate => 100,
        Pointwise::Absolute => 101,
        Pointwise::Root => 102,
        Pointwise::Add => 103,
        Pointwise::Subtract => 104,
        Pointwise::Multiply => 105,
        Pointwise::Divide => 106,
        Pointwise::Minimum => 107,
        Pointwise::Maximum => 108,
        Pointwise::Choose(Comparison::Less) => 109,
        Pointwise::Choose(Comparison::LessOrEqual) => 110,
        Pointwise::Choose(Comparison::Equal) => 111,
        Pointwise::Choose(Comparison::NotEqual) => 112,
    }
}
