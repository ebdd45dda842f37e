//! Keeps the old rows of an updated operand for as long as they are needed.
//!
//! An input is normally read from its row whenever it is wanted. If a result is stored over that row first, the input
//! is held as a computed value instead, from just before the store.

use rustc_hash::FxHashMap;

use super::ops::{Home, Id, Kind, NONE, Op, Selection};

/// The first `inputs` values are the program's inputs.
pub(super) fn hold_overwritten_inputs(selection: &mut Selection, inputs: usize) {
    let last_uses = selection.last_uses();
    let input_at: FxHashMap<Home, Id> = selection.homes[..inputs].iter().copied().zip(0..).collect();
    let mut renamed: Vec<Id> = (0..inputs as Id).collect();
    let old_ops = std::mem::take(&mut selection.ops);
    let mut ends = std::mem::take(&mut selection.segment_ends).into_iter().peekable();
    for (position, mut op) in old_ops.into_iter().enumerate() {
        if let Kind::Store(matrix, row) = op.kind
            && let Some(&input) = input_at.get(&Home::Row(matrix, row))
            && last_uses[input as usize] as usize > position
        {
            renamed[input as usize] = selection.add_value(Home::Computed);
            selection.ops.push(Op::new(Kind::Hold, renamed[input as usize], [input, NONE, NONE]));
        }
        for source in &mut op.sources {
            *source = renamed.get(*source as usize).copied().unwrap_or(*source);
        }
        selection.ops.push(op);
        if ends.next_if_eq(&(position + 1)).is_some() {
            selection.segment_ends.push(selection.ops.len());
        }
    }
}
