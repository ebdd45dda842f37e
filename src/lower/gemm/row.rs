//! The vectors that make up one row of a tile, and how each moves to and from memory.

use super::shifted;
use crate::ir::{Address, Inst, Machine, Operand, Span, Vreg};
use crate::lower::{Emitter, Strip};

/// Some columns of a row, in one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vector {
    pub span: Span,
    /// Bytes from the start of the row.
    pub offset: i32,
    /// Bytes that the two halves share in memory, so that the vector fits a row shorter than itself.
    pub shared: i32,
}

/// Vectors side by side.
pub(crate) trait Row {
    fn width(&self) -> usize;
    fn parts(&self) -> impl Iterator<Item = Vector>;
}

impl Row for Strip {
    fn width(&self) -> usize {
        self.spans.len()
    }

    fn parts(&self) -> impl Iterator<Item = Vector> {
        self.vectors().map(|(span, offset)| Vector { span, offset, shared: 0 })
    }
}

impl Row for [Vector] {
    fn width(&self) -> usize {
        self.len()
    }

    fn parts(&self) -> impl Iterator<Item = Vector> {
        self.iter().copied()
    }
}

/// The fewest vectors that cover `bytes` and nothing beyond. A ragged end overlaps what precedes it.
pub(super) fn cover(bytes: usize, machine: &Machine) -> Vec<Vector> {
    let full = usize::from(machine.vector_bytes);
    let vector = |size: usize, masked, offset: usize, shared: usize| Vector {
        span: Span { bytes: size as u8, masked },
        offset: offset as i32,
        shared: shared as i32,
    };
    let mut vectors: Vec<_> = (0..bytes / full).map(|index| vector(full, false, index * full, 0)).collect();
    let (tail, size) = (bytes % full, (bytes % full).next_power_of_two());
    vectors.extend((tail > 0).then(|| match bytes.checked_sub(size) {
        Some(offset) => vector(size, false, offset, 0),
        None if machine.masks => vector(size, true, 0, 0),
        None => vector(size, false, 0, size - tail),
    }));
    vectors
}

impl Vector {
    /// The span and address of a plain move, and the address of the upper half if that moves apart.
    fn places(self, row: Address) -> (Span, Address, Option<Address>) {
        let (at, half) = (shifted(row, self.offset), Span { bytes: self.span.bytes / 2, masked: false });
        match self.shared {
            0 => (self.span, at, None),
            shared => (half, at, Some(shifted(at, i32::from(half.bytes) - shared))),
        }
    }

    pub(super) fn load(self, out: &mut Emitter<'_>, dst: Vreg, row: Address) {
        let (span, src, upper) = self.places(row);
        out.push(Inst::Load { span, dst, src });
        upper.into_iter().for_each(|src| out.push(Inst::LoadUpper { span: self.span, dst, src }));
    }

    pub(super) fn store(self, out: &mut Emitter<'_>, row: Address, src: Vreg, streaming: bool) {
        let (span, dst, upper) = self.places(row);
        out.push(Inst::Store { span, dst, src, streaming: streaming && span.can_stream() });
        upper.into_iter().for_each(|dst| out.push(Inst::StoreUpper { span: self.span, dst, src }));
    }

    /// The vector as a source of arithmetic: in memory if the machine allows, or else loaded into `spare`.
    pub(super) fn operand(self, out: &mut Emitter<'_>, spare: Vreg, row: Address) -> Operand {
        if self.shared == 0 && out.machine.folds(self.span, out.precision) {
            return Operand::Memory(shifted(row, self.offset));
        }
        self.load(out, spare, row);
        Operand::Reg(spare)
    }
}
