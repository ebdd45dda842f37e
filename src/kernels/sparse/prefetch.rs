//! Spreads the prefetches for the next panel evenly over the work on this one.

use std::ops::Range;

use super::places::NEXT;
use crate::compile::ir::{Gpr, Hint, Inst};
use crate::compile::panel::Geometry;
use crate::compile::staging::Stride;
use crate::compile::strips::Columns;
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::math::program::Program;
use crate::system::caches::{Caches, LINE};

struct Stream {
    pointer: Gpr,
    hint: Hint,
    rows: usize,
    stride: usize,
}

/// The matrices to prefetch, if any.
pub(super) struct NextPanel {
    streams: Vec<Stream>,
    row_bytes: usize,
}

/// One loop's share of the prefetches.
#[derive(Default)]
pub(super) struct Share {
    /// To be spread over the loop's body.
    pub prefetches: Vec<Inst>,
    pub after_each_turn: Vec<Inst>,
    pub after_loop: Vec<Inst>,
}

impl NextPanel {
    pub fn new(program: &Program, plan: &Plan, geometry: &Geometry, caches: Caches) -> Option<Self> {
        let (Prefetch::NextPanel, Columns::Fixed(columns), Stride::Fixed(b_stride), Stride::Fixed(c_stride)) =
            (plan.prefetch, geometry.columns, geometry.strides[0], geometry.strides[1])
        else {
            return None;
        };
        let row_bytes = columns * program.precision.bytes();
        // Two panels at a time have to fit the first-level cache, or the nearer hint evicts what is in use.
        let hint = |rows: usize, near| if rows * row_bytes <= caches.near_bytes() { near } else { Hint::Later };
        let (b_rows, c_rows) = (program.inputs, program.outputs);
        let mut streams =
            vec![Stream { pointer: NEXT[0], hint: hint(b_rows, Hint::Read), rows: b_rows, stride: b_stride }];
        if plan.stores == Stores::Cached || program.beta != 0.0 {
            streams.push(Stream {
                pointer: NEXT[1],
                hint: hint(b_rows + c_rows, Hint::Write),
                rows: c_rows,
                stride: c_stride,
            });
        }
        Some(Self { streams, row_bytes })
    }

    /// For a loop of `turns` that does the operations `work` out of `total`.
    pub fn share(&self, work: Range<usize>, total: usize, turns: usize) -> Share {
        let mut share = Share::default();
        let mut lists = Vec::new();
        for &Stream { pointer, hint, rows, stride } in &self.streams {
            let part = |items: usize| work.start * items / total..work.end * items / total;
            let (offsets, step): (Vec<usize>, usize) = if stride < self.row_bytes + LINE {
                let lines = part((rows * stride).div_ceil(LINE));
                let each = lines.len().div_ceil(turns);
                (lines.take(each).map(|line| line * LINE).collect(), each * LINE)
            } else {
                let (rows, lines) = (part(rows), self.row_bytes.div_ceil(LINE));
                // Whole rows on each turn if there are enough of them; otherwise a part of every row.
                let (rows_each, lines_each) = if rows.len() >= turns {
                    (rows.len().div_ceil(turns), lines)
                } else {
                    (rows.len(), lines.div_ceil(turns))
                };
                let step = if rows.len() >= turns { rows_each * stride } else { lines_each * LINE };
                (
                    rows.take(rows_each)
                        .flat_map(|row| (0..lines_each).map(move |line| row * stride + line * LINE))
                        .collect(),
                    step,
                )
            };
            let count = offsets.len();
            lists.extend(offsets.into_iter().enumerate().map(|(index, offset)| {
                ((index << 20) / count, Inst::Prefetch { hint, at: pointer.at(offset as i32) })
            }));
            if turns > 1 {
                share.after_each_turn.push(Inst::Offset { dst: pointer, src: pointer.at(step as i32) });
                share.after_loop.push(Inst::Offset { dst: pointer, src: pointer.at(-((step * turns) as i32)) });
            }
        }
        lists.sort_by_key(|entry| entry.0);
        share.prefetches = lists.into_iter().map(|entry| entry.1).collect();
        share
    }
}
