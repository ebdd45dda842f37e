//! Cuts the operations into sections, each of which loops over the columns on its own.
//!
//! A core decodes far fewer instructions than it can run. A section that fits its cache of decoded instructions is
//! decoded once for a panel, not once for each vector. It also walks fewer rows of B and C at a time.

use super::select::{Home, Id, Matrix, NONE, Op, Selection};

/// Operations with values numbered from 0 again.
#[derive(Default)]
pub(super) struct Section {
    pub ops: Vec<Op>,
    pub homes: Vec<Home>,
}

/// The sections, and the rows of [`Matrix::Carried`] that they need.
/// Each `constants_per_register` constants in a row become one value.
pub(super) fn sections(selection: &Selection, size: usize, constants_per_register: u32) -> (Vec<Section>, u32) {
    let Selection { ops, homes, .. } = selection;
    let last_uses = selection.last_uses();
    let mut homes = homes.clone();
    let mut local_ids = vec![NONE; homes.len() + selection.constants.len()];
    let (mut sections, mut free_rows, mut carried_rows) = (Vec::new(), Vec::new(), 0);

    let mut start = 0;
    for end in cuts(selection, &last_uses, size) {
        let mut section = Section { ops: Vec::with_capacity(end - start), homes: Vec::new() };
        let (mut numbered, mut released) = (Vec::new(), Vec::new());
        for mut op in ops[start..end].iter().copied() {
            let result = op.result;
            for id in op.sources.iter_mut().chain([&mut op.result]).filter(|id| **id != NONE) {
                let (mut key, mut home) = (*id as usize, homes[*id as usize]);
                if let Home::Constant(index) = home {
                    op.lane = (index % constants_per_register) as u8;
                    let first = index - u32::from(op.lane);
                    (key, home) = (homes.len() + first as usize, Home::Constant(first));
                }
                if local_ids[key] == NONE {
                    local_ids[key] = section.homes.len() as Id;
                    section.homes.push(home);
                    numbered.push(key);
                    if let Home::Row(Matrix::Carried, row) = home {
                        released.extend(((last_uses[key] as usize) < end).then_some(row));
                    }
                }
                *id = local_ids[key];
            }
            section.ops.push(op);
            if result != NONE && last_uses[result as usize] as usize >= end {
                let row = free_rows.pop().unwrap_or(carried_rows);
                carried_rows = carried_rows.max(row + 1);
                homes[result as usize] = Home::Row(Matrix::Carried, row);
                section.ops.push(Op::store(Matrix::Carried, row, op.result));
            }
        }
        numbered.into_iter().for_each(|key| local_ids[key] = NONE);
        free_rows.append(&mut released);
        sections.push(section);
        start = end;
    }
    (sections, carried_rows)
}

/// The end of each section: near `size` operations on, where the fewest values would have to be read again.
fn cuts(selection: &Selection, last_uses: &[u32], size: usize) -> Vec<usize> {
    let count = selection.ops.len();
    let size = if size == 0 { count } else { size.min(count) };
    // Cutting through a computed value costs a store and a load; through a row of B, only a load.
    let mut changes = vec![0i32; count + 1];
    let mut seen = vec![false; selection.homes.len()];
    for (position, op) in selection.ops.iter().enumerate() {
        for value in op.sources().chain((op.result != NONE).then_some(op.result as usize)) {
            let weight = match selection.homes[value] {
                Home::Computed => 8,
                Home::Row(..) => 1,
                Home::Constant(_) => 0,
            };
            if !std::mem::replace(&mut seen[value], true) && last_uses[value] as usize > position {
                changes[position + 1] += weight;
                changes[last_uses[value] as usize + 1] -= weight;
            }
        }
    }
    let crossing: Vec<i32> =
        changes.iter().scan(0, |live, change| Some(*live + change).inspect(|now| *live = *now)).collect();

    let mut ends = Vec::new();
    let mut start = 0;
    while start < count {
        let latest = start + size + size / 2;
        let cheapest = || (start + size / 2..latest).min_by_key(|&end| (crossing[end], end.abs_diff(start + size)));
        start = if latest >= count { count } else { cheapest().unwrap_or(count) };
        ends.push(start);
    }
    ends
}
