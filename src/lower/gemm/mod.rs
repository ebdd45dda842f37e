//! The GEMM generator: a tile of C held in registers, and the updates that every looped kernel is made of.

use super::{Emitter, Strip};
use crate::ir::{Address, BinaryOp, Inst, Operand, Span, Vreg};

/// What a tile's sums start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    Zero,
    /// What the destination holds.
    Stored,
    /// That, times beta.
    Scaled,
}

/// `rows` × `strip` sums in the first registers; the operands use those after them.
pub(crate) struct Tile<'s> {
    pub rows: usize,
    pub strip: &'s Strip,
}

fn shifted(address: Address, bytes: i32) -> Address {
    Address { offset: address.offset + bytes, ..address }
}

impl Tile<'_> {
    fn sum(&self, row: usize, vector: usize) -> Vreg {
        Vreg((row * self.strip.spans.len() + vector) as u8)
    }

    fn spare(&self, index: usize) -> Vreg {
        self.sum(self.rows, index)
    }

    fn widest(&self) -> Span {
        Span { bytes: self.strip.spans.iter().map(|span| span.bytes).max().unwrap_or(16), masked: false }
    }

    fn accumulate(&self, out: &mut Emitter<'_>, (row, vector): (usize, usize), a: Vreg, b: Operand) {
        let (span, dst) = (self.strip.spans[vector], self.sum(row, vector));
        out.push(Inst::Fma { span, dst, a, b, c: Operand::Reg(dst), negate_product: false, negate_addend: false });
    }

    /// Starts every sum. `c` gives a row's address, and may emit code to find it.
    pub fn begin(
        &self,
        out: &mut Emitter<'_>,
        start: Start,
        beta: Address,
        mut c: impl FnMut(&mut Emitter<'_>, usize) -> Address,
    ) {
        if start == Start::Scaled {
            out.push(Inst::Broadcast { span: self.widest(), dst: self.spare(0), src: beta });
        }
        for row in 0..self.rows {
            let stored = (start != Start::Zero).then(|| c(out, row));
            for (vector, (span, offset)) in self.strip.vectors().enumerate() {
                let dst = self.sum(row, vector);
                out.push(stored.map_or(Inst::Zero { dst }, |at| Inst::Load { span, dst, src: shifted(at, offset) }));
                if start == Start::Scaled {
                    out.push(Inst::Binary { op: BinaryOp::Mul, span, dst, a: dst, b: Operand::Reg(self.spare(0)) });
                }
            }
        }
    }

    /// Adds a column of A times the row of B at `b` to the whole tile. The column's entries are `a_step` bytes apart.
    /// Uses one spare register for each vector, and one more.
    pub fn update_all(&self, out: &mut Emitter<'_>, a: Address, a_step: i32, b: Address) {
        let width = self.strip.spans.len();
        for (vector, (span, offset)) in self.strip.vectors().enumerate() {
            out.push(Inst::Load { span, dst: self.spare(vector), src: shifted(b, offset) });
        }
        let lanes = usize::from(out.machine.vector_bytes) / out.precision.bytes();
        let by_lane = out.machine.lane_operands && a_step as usize == out.precision.bytes();
        let factor = self.spare(width);
        for row in 0..self.rows {
            let entry = shifted(a, row as i32 * a_step);
            let operand = if by_lane && row / lanes < self.rows / lanes {
                if row % lanes == 0 {
                    let span = Span { bytes: out.machine.vector_bytes, masked: false };
                    out.push(Inst::Load { span, dst: factor, src: entry });
                }
                Operand::Lane(factor, (row % lanes) as u8)
            } else if width == 1 && out.machine.broadcast_operands {
                Operand::Splat(entry)
            } else {
                out.push(Inst::Broadcast { span: self.widest(), dst: factor, src: entry });
                Operand::Reg(factor)
            };
            (0..width).for_each(|vector| self.accumulate(out, (row, vector), self.spare(vector), operand));
        }
    }

    /// Adds the entry of A at `a` times the row of B at `b` to one row. Uses two spare registers.
    pub fn update_row(&self, out: &mut Emitter<'_>, row: usize, a: Address, b: Address) {
        let (factor, loaded) = (self.spare(0), self.spare(1));
        out.push(Inst::Broadcast { span: self.widest(), dst: factor, src: a });
        for (vector, (span, offset)) in self.strip.vectors().enumerate() {
            let src = shifted(b, offset);
            let operand = if out.machine.folds(span, out.precision) {
                Operand::Memory(src)
            } else {
                out.push(Inst::Load { span, dst: loaded, src });
                Operand::Reg(loaded)
            };
            self.accumulate(out, (row, vector), factor, operand);
        }
    }

    /// Stores every sum. `c` is as in [`begin`](Self::begin).
    pub fn end(&self, out: &mut Emitter<'_>, streaming: bool, mut c: impl FnMut(&mut Emitter<'_>, usize) -> Address) {
        for row in 0..self.rows {
            let at = c(out, row);
            for (vector, (span, offset)) in self.strip.vectors().enumerate() {
                let streaming = streaming && span.can_stream();
                out.push(Inst::Store { span, dst: shifted(at, offset), src: self.sum(row, vector), streaming });
            }
        }
    }
}
