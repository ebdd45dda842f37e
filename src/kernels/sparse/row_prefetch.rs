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
use super::spread::spread;
use crate::compile::staging::LARGEST_OFFSET;
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::matrix::signature::{Operand, Role, Signature};
use crate::matrix::storage::{Order, Storage};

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

/// The rows of one operand in the order in which they are prefetched, and how far that has got.
struct Queue {
    matrix: Matrix,
    stream: Stream,
    block_rows: usize,
    /// The rows that the block before has prefetched already.
    lead: usize,
    issued: usize,
}

impl Queue {
    /// `all_rows` is the number of rows in the streams of all operands.
    fn new(operand: u8, mut stream: Stream, storage: &Storage, is_ahead: bool, all_rows: usize) -> Self {
        if storage.order == Order::ColumnMajor {
            stream.rows = (0..storage.rows as u32).collect();
        } else if !is_ahead {
            stream.rows.sort_unstable();
        }
        let rows = stream.rows.len();
        let (matrix, lead) = if is_ahead {
            (Matrix::Ahead(operand), (LEAD * rows).div_ceil(all_rows).max(LEAD / 8).min(rows))
        } else {
            (Matrix::Next(operand), 0)
        };
        Self { matrix, stream, block_rows: storage.rows, lead, issued: lead }
    }

    fn is_ahead(&self) -> bool {
        matches!(self.matrix, Matrix::Ahead(_))
    }

    /// Past its end, `ahead` goes on in the following block, and `next-panel` repeats its last row.
    fn row(&self, position: usize) -> u32 {
        let rows = &self.stream.rows;
        if self.is_ahead() {
            rows[position % rows.len()] + (position / rows.len() * self.block_rows) as u32
        } else {
            rows[position.min(rows.len() - 1)]
        }
    }

    /// The rows that are due by the end of a section, which is after `done` of `total` operations.
    fn due(&self, section: usize, done: usize, total: usize) -> usize {
        let mut wanted = self.lead + self.stream.rows.len() * done / total;
        if self.is_ahead() {
            // The first-level cache cannot even out more than this.
            let touched = self.stream.touched[section];
            wanted = wanted.clamp(touched + self.lead / 2, touched + 2 * self.lead);
        }
        wanted.saturating_sub(self.issued)
    }

    /// Gives each turn of a section so many rows. Their prefetches are added to `ranked`, each with its place in a turn.
    fn issue(&mut self, each_turn: usize, section: &mut Section, ranked: &mut Vec<(usize, Op)>) {
        for slot in 0..each_turn {
            let first = self.issued + slot;
            let access = Access { matrix: self.matrix, row: self.row(first), is_store: false };
            if section.turns > 1 {
                let rows = (0..section.turns).map(|turn| self.row(first + turn * each_turn)).collect();
                section.rows.push((access, rows));
            }
            // Rows that are needed soon keep their order. Others go by operand, which needs fewer registers.
            let rank = if self.is_ahead() { (slot << 16) / each_turn } else { 0 };
            ranked.push((rank, Op::new(Kind::Prefetch(self.matrix, access.row), NONE, [NONE; 3])));
        }
        self.issued += each_turn * section.turns;
    }
}

/// Adds the prefetches of the plan, which is for `ahead` or `next-panel`.
pub(super) fn add(sections: &mut [Section], signature: &Signature, strides: &[Option<usize>], plan: &Plan) {
    let streams = streams(sections, signature, strides, plan.stores);
    let all_rows: usize = streams.iter().map(|stream| stream.rows.len()).sum();
    let mut queues = Vec::new();
    for (operand, stream) in streams.into_iter().enumerate() {
        if !stream.rows.is_empty() {
            let storage = &signature.operands[operand].storage;
            queues.push(Queue::new(operand as u8, stream, storage, plan.prefetch == Prefetch::Ahead, all_rows));
        }
    }

    let work = |section: &Section| section.ops.len() * section.turns;
    let (total, mut done) = (sections.iter().map(work).sum(), 0);
    for (index, section) in sections.iter_mut().enumerate() {
        done += work(section);
        let mut ranked = Vec::new();
        for queue in &mut queues {
            let (due, turns) = (queue.due(index, done, total), section.turns);
            let each_turn = if done == total { due.div_ceil(turns) } else { (due + turns / 2) / turns };
            queue.issue(each_turn, section, &mut ranked);
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        let prefetches: Vec<Op> = ranked.into_iter().map(|(_, op)| op).collect();
        let ops = std::mem::take(&mut section.ops);
        spread(&prefetches, &ops, |op| section.ops.push(op));
    }
}
