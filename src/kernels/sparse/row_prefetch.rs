//! Prefetches a graph's operands, spread evenly over its sections so that memory works while the core computes.
//!
//! Each prefetch is an operation like any other, so in a repeated section it moves on from turn to turn as the other
//! accesses do. Rows that the kernel never touches are left out. There are two ways:
//!
//! - `next-panel` fetches the whole next panel in address order, into the cache that the plan names.
//! - `ahead`, for blocks that are one strip wide, fetches rows in the order in which they are needed, a little before
//!   that, into the first-level cache. It runs on into the block that follows in memory.

use super::ops::{Kind, Matrix, NONE, Op};
use super::sections::{Access, Section};
use crate::compile::staging::LARGEST_OFFSET;
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::matrix::signature::{Operand, Role, Signature};
use crate::matrix::storage::Order;

/// The rows of all operands that `ahead` is ahead by: enough to cover the latency of memory at its full speed.
const LEAD: usize = 128;

/// For each operand, the bytes between the rows of its next panel in the user's memory, if that is worth prefetching.
///
/// The columns of a column-major panel follow each other, so it is taken for rows that cover the same bytes.
pub(super) fn strides(signature: &Signature, panel_columns: usize) -> Vec<Option<usize>> {
    let element = signature.format.bytes();
    let stride = |Operand { role, storage }: &Operand| {
        let stride = match storage.order {
            _ if *role == Role::Numbers || !signature.is_fixed || !signature.is_graph() => return None,
            Order::RowMajor => storage.leading.saturating_mul(element),
            Order::ColumnMajor if !storage.has_close_columns() => return None,
            Order::ColumnMajor => (storage.leading * panel_columns * element).div_ceil(storage.rows),
        };
        if stride.saturating_mul(storage.rows) <= LARGEST_OFFSET { Some(stride) } else { None }
    };
    signature.operands.iter().map(stride).collect()
}

/// One operand's prefetches.
#[derive(Default)]
struct Stream {
    /// In the order in which they are first touched.
    rows: Vec<u32>,
    /// How many of those the sections have touched, up to and including each.
    touched: Vec<usize>,
}

fn streams(sections: &[Section], signature: &Signature, strides: &[Option<usize>], stores: Stores) -> Vec<Stream> {
    let mut streams: Vec<Stream> = strides.iter().map(|_| Stream::default()).collect();
    let mut is_touched: Vec<Vec<bool>> =
        signature.operands.iter().map(|operand| vec![false; operand.storage.rows]).collect();
    for section in sections {
        let accesses = section.rows_on_each_turn();
        for turn in 0..section.turns {
            for (access, rows) in &accesses {
                let Matrix::Operand(operand) = access.matrix else { continue };
                let (operand, row) = (usize::from(operand), rows[turn]);
                let is_cached = stores == Stores::Cached || signature.operands[operand].role != Role::Output;
                if strides[operand].is_some() && is_cached && !is_touched[operand][row as usize] {
                    is_touched[operand][row as usize] = true;
                    streams[operand].rows.push(row);
                }
            }
        }
        for stream in &mut streams {
            stream.touched.push(stream.rows.len());
        }
    }
    streams
}

/// Adds the prefetches of the plan, which is for `ahead` or `next-panel`.
pub(super) fn add(sections: &mut [Section], signature: &Signature, strides: &[Option<usize>], plan: &Plan) {
    let mut streams = streams(sections, signature, strides, plan.stores);
    let is_ahead = plan.prefetch == Prefetch::Ahead;
    let all_rows: usize = streams.iter().map(|stream| stream.rows.len()).sum();
    let work = |section: &Section| section.ops.len() * section.turns;
    let total: usize = sections.iter().map(work).sum();
    let mut prefetches = vec![Vec::new(); sections.len()];
    for ((operand, Stream { rows, touched }), Operand { storage, .. }) in
        (0..).zip(&mut streams).zip(&signature.operands)
    {
        if rows.is_empty() {
            continue;
        }
        if storage.order == Order::ColumnMajor {
            *rows = (0..storage.rows as u32).collect();
        } else if !is_ahead {
            rows.sort_unstable();
        }
        let lead = if is_ahead { (LEAD * rows.len()).div_ceil(all_rows).max(LEAD / 8).min(rows.len()) } else { 0 };
        // Past its end, the list goes on in the following block.
        let row = |at: usize| match is_ahead {
            true => rows[at % rows.len()] + (at / rows.len() * storage.rows) as u32,
            false => rows[at.min(rows.len() - 1)],
        };
        let (mut done, mut issued) = (0, lead);
        for ((section, touched), prefetches) in sections.iter_mut().zip(&*touched).zip(&mut prefetches) {
            done += work(section);
            let mut wanted = lead + rows.len() * done / total;
            if is_ahead {
                // The first-level cache cannot even out more than this.
                wanted = wanted.clamp(touched + lead / 2, touched + 2 * lead);
            }
            let due = wanted.saturating_sub(issued);
            let each_turn =
                if done == total { due.div_ceil(section.turns) } else { (due + section.turns / 2) / section.turns };
            let matrix = if is_ahead { Matrix::Ahead(operand) } else { Matrix::Next(operand) };
            for slot in 0..each_turn {
                let access = Access { matrix, row: row(issued + slot), is_store: false };
                if section.turns > 1 {
                    section
                        .rows
                        .push((access, (0..section.turns).map(|turn| row(issued + turn * each_turn + slot)).collect()));
                }
                // Rows that are needed soon keep their order. Others go by operand, which needs fewer registers.
                let rank = if is_ahead { (slot << 16) / each_turn } else { 0 };
                prefetches.push((rank, Op::new(Kind::Prefetch(matrix, access.row), NONE, [NONE; 3])));
            }
            issued += each_turn * section.turns;
        }
    }
    for (section, mut prefetches) in sections.iter_mut().zip(prefetches) {
        prefetches.sort_by_key(|prefetch| prefetch.0);
        let (ops, mut placed) = (std::mem::take(&mut section.ops), 0);
        for (position, &op) in ops.iter().enumerate() {
            while placed * ops.len() < (position + 1) * prefetches.len() {
                section.ops.push(prefetches[placed].1);
                placed += 1;
            }
            section.ops.push(op);
        }
    }
}
