//! One vector of a row, and how it moves to and from memory.

use super::emitter::Emitter;
use super::ir::{Address, Inst, Operand, Span, Vreg};

/// Some columns of a row, in one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vector {
    pub span: Span,
    /// Bytes from the start of the row.
    pub offset: i32,
    /// Bytes that the two halves share in memory, so that the vector fits a row shorter than itself.
    pub shared: i32,
}

impl Vector {
    pub fn new(bytes: usize, offset: usize) -> Self {
        Self { span: Span { bytes: bytes as u8, masked: false }, offset: offset as i32, shared: 0 }
    }

    pub fn masked(bytes: usize, offset: usize) -> Self {
        Self { span: Span { bytes: bytes as u8, masked: true }, ..Self::new(bytes, offset) }
    }

    /// The span and address of a plain move, and the address of the upper half if that moves apart.
    fn places(self, row: Address) -> (Span, Address, Option<Address>) {
        let (at, half) = (row.shifted(self.offset), Span { bytes: self.span.bytes / 2, masked: false });
        match self.shared {
            0 => (self.span, at, None),
            shared => (half, at, Some(at.shifted(i32::from(half.bytes) - shared))),
        }
    }

    pub(super) fn load(self, out: &mut Emitter<'_>, dst: Vreg, row: Address) {
        let (span, src, upper) = self.places(row);
        out.push(Inst::Load { span, dst, src });
        if let Some(src) = upper {
            out.push(Inst::LoadUpper { span: self.span, dst, src });
        }
    }

    pub(super) fn store(self, out: &mut Emitter<'_>, row: Address, src: Vreg, streaming: bool) {
        let (span, dst, upper) = self.places(row);
        out.push(Inst::Store { span, dst, src, streaming: streaming && span.can_stream() });
        if let Some(dst) = upper {
            out.push(Inst::StoreUpper { span: self.span, dst, src });
        }
    }

    /// The vector as a source of arithmetic: in memory if the machine allows, or else loaded into `spare`.
    pub(super) fn operand(self, out: &mut Emitter<'_>, spare: Vreg, row: Address) -> Operand {
        if self.shared == 0 && out.machine.folds(self.span, out.precision) {
            return Operand::Memory(row.shifted(self.offset));
        }
        self.load(out, spare, row);
        Operand::Reg(spare)
    }
}
