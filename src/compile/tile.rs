//! A tile of C held in registers, and the updates that GEMMs and table kernels are made of.
//!
//! A tile is some rows of one strip. It begins from zero or from C, takes one step for each term, and is stored. A step
//! multiplies one entry of A for each row by a row of B, so a tile of r rows and v vectors does r·v multiply-adds for
//! only r + v loads.

use std::ops::Range;

use super::emitter::Emitter;
use super::ir::{Address, BinaryOp, Inst, Operand, Span, Vreg};
use super::vector::Vector;
use crate::math::program::Start;

/// `rows` × `strip` sums in the first registers; the operands use those after them.
pub(crate) struct Tile<'s> {
    pub rows: usize,
    pub strip: &'s [Vector],
}

impl Tile<'_> {
    fn sum(&self, row: usize, vector: usize) -> Vreg {
        Vreg((row * self.strip.len() + vector) as u8)
    }

    fn spare(&self, index: usize) -> Vreg {
        self.sum(self.rows, index)
    }

    fn widest(&self) -> Span {
        Span { bytes: self.strip.iter().map(|vector| vector.span.bytes).max().unwrap_or(16), masked: false }
    }

    fn accumulate(out: &mut Emitter<'_>, span: Span, dst: Vreg, a: Vreg, b: Operand) {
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
            let stored = if start == Start::Zero { None } else { Some(c(out, row)) };
            for (index, vector) in self.strip.iter().enumerate() {
                let (span, dst) = (vector.span, self.sum(row, index));
                match stored {
                    Some(at) => vector.load(out, dst, at),
                    None => out.push(Inst::Zero { dst }),
                }
                if start == Start::Scaled {
                    out.push(Inst::Binary { op: BinaryOp::Mul, span, dst, a: dst, b: Operand::Reg(self.spare(0)) });
                }
            }
        }
    }

    /// Adds a column of A times the row of B at `b` to the whole tile. The column's entries are `a_step` bytes apart.
    /// Uses one spare register for each vector, or failing that for each row, and one more.
    pub fn update_all(&self, out: &mut Emitter<'_>, a: Address, a_step: i32, b: Address) {
        self.update_rows(out, 0..self.rows, a, a_step, b);
    }

    /// As [`update_all`](Self::update_all), for some of the rows.
    pub fn update_rows(&self, out: &mut Emitter<'_>, rows: Range<usize>, a: Address, a_step: i32, b: Address) {
        let width = self.strip.len();
        if self.spare(width).0 >= out.machine.registers {
            return self.update_by_vector(out, rows, a, a_step, b);
        }
        for (index, vector) in self.strip.iter().enumerate() {
            vector.load(out, self.spare(index), b);
        }
        let lanes = usize::from(out.machine.vector_bytes) / out.precision.bytes();
        let by_lane = out.machine.lane_operands && a_step as usize == out.precision.bytes();
        let factor = self.spare(width);
        for row in rows.clone() {
            let entry = a.shifted(row as i32 * a_step);
            let operand = if by_lane && rows.start == 0 && row / lanes < rows.end / lanes {
                if row % lanes == 0 {
                    let span = Span { bytes: out.machine.vector_bytes, masked: false };
                    out.push(Inst::Load { span, dst: factor, src: entry });
                }
                Operand::Lane(factor, (row % lanes) as u8)
            } else if out.machine.lane_operands {
                let span = Span { bytes: out.precision.bytes() as u8, masked: false };
                out.push(Inst::Load { span, dst: factor, src: entry });
                Operand::Lane(factor, 0)
            } else if width == 1 && out.machine.broadcast_operands {
                Operand::Splat(entry)
            } else {
                out.push(Inst::Broadcast { span: self.widest(), dst: factor, src: entry });
                Operand::Reg(factor)
            };
            for (index, vector) in self.strip.iter().enumerate() {
                Self::accumulate(out, vector.span, self.sum(row, index), self.spare(index), operand);
            }
        }
    }

    /// As [`update_rows`](Self::update_rows), with the column of A held in registers while the row of B passes by.
    fn update_by_vector(&self, out: &mut Emitter<'_>, rows: Range<usize>, a: Address, a_step: i32, b: Address) {
        for row in rows.clone() {
            let src = a.shifted(row as i32 * a_step);
            out.push(Inst::Broadcast { span: self.widest(), dst: self.spare(row), src });
        }
        let loaded = self.spare(self.rows);
        for (index, vector) in self.strip.iter().enumerate() {
            vector.load(out, loaded, b);
            for row in rows.clone() {
                Self::accumulate(out, vector.span, self.sum(row, index), self.spare(row), Operand::Reg(loaded));
            }
        }
    }

    /// Adds the entry of A at `a` times the row of B at `b` to one row. Uses two spare registers.
    pub fn update_row(&self, out: &mut Emitter<'_>, row: usize, a: Address, b: Address) {
        out.push(Inst::Broadcast { span: self.widest(), dst: self.spare(0), src: a });
        self.update_row_alike(out, row, b);
    }

    /// As [`update_row`](Self::update_row), with the entry of A that its last call had.
    pub fn update_row_alike(&self, out: &mut Emitter<'_>, row: usize, b: Address) {
        let (factor, loaded) = (self.spare(0), self.spare(1));
        for (index, vector) in self.strip.iter().enumerate() {
            let operand = vector.operand(out, loaded, b);
            Self::accumulate(out, vector.span, self.sum(row, index), factor, operand);
        }
    }

    /// Stores every sum. `c` is as in [`begin`](Self::begin).
    pub fn end(&self, out: &mut Emitter<'_>, streaming: bool, mut c: impl FnMut(&mut Emitter<'_>, usize) -> Address) {
        for row in 0..self.rows {
            let at = c(out, row);
            for (index, vector) in self.strip.iter().enumerate() {
                vector.store(out, at, self.sum(row, index), streaming);
            }
        }
    }

    /// Stores alpha · sum + beta · C, where `old` says how C enters and no `alpha` means 1. Rows of C are `c_step`
    /// bytes apart. Uses three spare registers.
    pub fn end_scaled(
        &self,
        out: &mut Emitter<'_>,
        alpha: Option<Address>,
        (old, beta): (Start, Address),
        c: Address,
        c_step: i32,
    ) {
        let [loaded, alphas, betas] = [0, 1, 2].map(|index| self.spare(index));
        if let Some(alpha) = alpha {
            out.push(Inst::Broadcast { span: self.widest(), dst: alphas, src: alpha });
        }
        if old == Start::Scaled {
            out.push(Inst::Broadcast { span: self.widest(), dst: betas, src: beta });
        }
        // Vectors may overlap, and a load waits long for a masked store that reaches over it. So all loads come first.
        for row in 0..self.rows {
            let at = c.shifted(row as i32 * c_step);
            for (index, vector) in self.strip.iter().enumerate() {
                let (span, dst) = (vector.span, self.sum(row, index));
                if alpha.is_some() {
                    out.push(Inst::Binary { op: BinaryOp::Mul, span, dst, a: dst, b: Operand::Reg(alphas) });
                }
                if old == Start::Zero {
                    continue;
                }
                let stored = vector.operand(out, loaded, at);
                if old == Start::Scaled {
                    Self::accumulate(out, span, dst, betas, stored);
                } else {
                    out.push(Inst::Binary { op: BinaryOp::Add, span, dst, a: dst, b: stored });
                }
            }
        }
        self.end(out, false, |_, row| c.shifted(row as i32 * c_step));
    }
}
