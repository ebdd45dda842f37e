//! Spreads the prefetches for a product's next panel evenly over the work on this one.

use std::ops::Range;

use super::places::NEXT;
use crate::compile::ir::{Gpr, Hint, Inst};
use crate::compile::panel::Geometry;
use crate::compile::staging::Stride;
use crate::compile::strips::Columns;
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::math::program::Program;
use crate::system::caches::{Caches, LINE};

/// One matrix to prefetch.
struct Stream {
    pointer: Gpr,
    hint: Hint,
    rows: usize,
    stride: usize,
}

pub(super) struct NextPanel {
    streams: Vec<Stream>,
    row_bytes: usize,
}

/// One loop's share of the prefetches.
#[derive(Default)]
pub(super) struct Share {
    /// To be spread over the loop's body.
    pub prefetches: Vec<Inst>,
    pub after_each_strip: Vec<Inst>,
    pub after_loop: Vec<Inst>,
}

impl NextPanel {
    /// `None` unless the plan prefetches the next panel, and the geometry is all fixed.
    pub fn new(program: &Program, plan: &Plan, geometry: &Geometry, caches: Caches) -> Option<Self> {
        let (Prefetch::NextPanel, Columns::Fixed(columns), &[Stride::Fixed(b_stride), Stride::Fixed(c_stride)]) =
            (plan.prefetch, geometry.columns, &geometry.strides[..])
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
            let hint = hint(b_rows + c_rows, Hint::Write);
            streams.push(Stream { pointer: NEXT[1], hint, rows: c_rows, stride: c_stride });
        }
        Some(Self { streams, row_bytes })
    }

    /// For a loop over so many `strips` that does the operations `work` out of `total`.
    pub fn share(&self, work: Range<usize>, total: usize, strips: usize) -> Share {
        let (mut share, mut placed) = (Share::default(), Vec::new());
        for stream in &self.streams {
            let part = |items: usize| work.start * items / total..work.end * items / total;
            let (offsets, step) = self.offsets(stream, part, strips);
            let Stream { pointer, hint, .. } = *stream;
            for (index, &offset) in offsets.iter().enumerate() {
                let share_of_the_way = (index << 20) / offsets.len();
                placed.push((share_of_the_way, Inst::Prefetch { hint, at: pointer.at(offset as i32) }));
            }
            if strips > 1 {
                share.after_each_strip.push(Inst::Offset { dst: pointer, src: pointer.at(step as i32) });
                share.after_loop.push(Inst::Offset { dst: pointer, src: pointer.at(-((step * strips) as i32)) });
            }
        }
        placed.sort_by_key(|entry| entry.0);
        share.prefetches = placed.into_iter().map(|entry| entry.1).collect();
        share
    }

    /// The lines to prefetch during the first strip, and how far they move for each further one. `part` gives this
    /// loop's share of so many things.
    fn offsets(&self, stream: &Stream, part: impl Fn(usize) -> Range<usize>, strips: usize) -> (Vec<usize>, usize) {
        let has_no_gaps = stream.stride < self.row_bytes + LINE;
        if has_no_gaps {
            let lines = part((stream.rows * stream.stride).div_ceil(LINE));
            let each = lines.len().div_ceil(strips);
            return (lines.take(each).map(|line| line * LINE).collect(), each * LINE);
        }
        // Whole rows during each strip if there are enough of them; otherwise a part of every row.
        let (rows, lines) = (part(stream.rows), self.row_bytes.div_ceil(LINE));
        let (rows_each, lines_each, step) = if rows.len() >= strips {
            (rows.len().div_ceil(strips), lines, rows.len().div_ceil(strips) * stream.stride)
        } else {
            (rows.len(), lines.div_ceil(strips), lines.div_ceil(strips) * LINE)
        };
        let mut offsets = Vec::new();
        for row in rows.take(rows_each) {
            offsets.extend((0..lines_each).map(|line| row * stream.stride + line * LINE));
        }
        (offsets, step)
    }
}
