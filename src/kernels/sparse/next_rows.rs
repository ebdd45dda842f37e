//! Spreads the prefetches of a graph's next panel evenly over its sections.
//!
//! Each is an operation like any other, on a row of [`Matrix::Next`], so in a repeated section it moves on from turn to
//! turn as the other accesses do. Rows that the kernel never touches are left out.

use super::ops::{Home, Kind, Matrix, NONE, Op, Selection};
use super::sections::{Access, Section};
use crate::compile::staging::LARGEST_OFFSET;
use crate::matrix::signature::{Operand, Role, Signature};
use crate::matrix::storage::Order;

/// For each operand, the bytes between the rows of its next panel in the user's memory, if that is worth prefetching.
///
/// The columns of a column-major panel follow each other, so it is taken for rows that cover the same bytes.
pub(super) fn strides(signature: &Signature, panel_columns: usize) -> Vec<Option<usize>> {
    let element = signature.format.bytes();
    let stride = |Operand { role, storage }: &Operand| {
        let stride = match storage.order {
            _ if *role == Role::Numbers || !signature.is_fixed || !signature.is_graph() => return None,
            Order::RowMajor => storage.steps().0 * element,
            Order::ColumnMajor if storage.leading > 2 * storage.rows => return None,
            Order::ColumnMajor => (storage.leading * panel_columns * element).div_ceil(storage.rows),
        };
        if stride.saturating_mul(storage.rows) <= LARGEST_OFFSET { Some(stride) } else { None }
    };
    signature.operands.iter().map(stride).collect()
}

/// For each operand, its rows to prefetch. Rows that are only written are left out unless they go through the cache.
pub(super) fn wanted(
    selection: &Selection,
    signature: &Signature,
    strides: &[Option<usize>],
    caches_stores: bool,
) -> Vec<Vec<u32>> {
    let mut wanted = vec![Vec::new(); strides.len()];
    for op in &selection.ops {
        for source in op.sources() {
            if let Home::Row(Matrix::Operand(operand), row) = selection.homes[source] {
                wanted[usize::from(operand)].push(row);
            }
        }
        if let Kind::Store(Matrix::Operand(operand), row) = op.kind
            && caches_stores
        {
            wanted[usize::from(operand)].push(row);
        }
    }
    for ((rows, stride), operand) in wanted.iter_mut().zip(strides).zip(&signature.operands) {
        rows.sort_unstable();
        rows.dedup();
        if stride.is_none() {
            rows.clear();
        } else if operand.storage.order == Order::ColumnMajor && !rows.is_empty() {
            *rows = (0..operand.storage.rows as u32).collect();
        }
    }
    wanted
}

/// Gives each section its share of each operand's `wanted` rows.
pub(super) fn spread(sections: &mut [Section], wanted: &[Vec<u32>]) {
    let work = |section: &Section| section.ops.len() * section.turns;
    let total: usize = sections.iter().map(work).sum();
    let (mut done, mut issued) = (0, vec![0; wanted.len()]);
    for section in sections {
        done += work(section);
        let mut prefetches = Vec::new();
        for ((operand, rows), issued) in (0..).zip(wanted).zip(&mut issued) {
            let due = (rows.len() * done / total).saturating_sub(*issued);
            let each_turn =
                if done == total { due.div_ceil(section.turns) } else { (due + section.turns / 2) / section.turns };
            for slot in 0..each_turn {
                let row = |turn: usize| rows[(*issued + turn * each_turn + slot).min(rows.len() - 1)];
                let access = Access { matrix: Matrix::Next(operand), row: row(0), is_store: false };
                if section.turns > 1 {
                    section.rows.push((access, (0..section.turns).map(row).collect()));
                }
                prefetches.push(Op::new(Kind::Prefetch(access.matrix, access.row), NONE, [NONE; 3]));
            }
            *issued += each_turn * section.turns;
        }
        // One operand after another, so that few pointers are needed at a time.
        let (ops, mut placed) = (std::mem::take(&mut section.ops), 0);
        for (position, &op) in ops.iter().enumerate() {
            while placed * ops.len() < (position + 1) * prefetches.len() {
                section.ops.push(prefetches[placed]);
                placed += 1;
            }
            section.ops.push(op);
        }
    }
}
