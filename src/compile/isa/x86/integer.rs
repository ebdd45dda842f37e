//! Integer instructions and prefetches. No flags are live between instructions of the IR.

use dynasmrt::{DynasmApi, dynasm};

use super::Encoder;
use super::encoding::{Memory, Rm, Size};
use crate::compile::ir::{Address, Gpr, Hint};

const ADD: [u8; 1] = [0x03];
const XOR: [u8; 1] = [0x33];
const MOV: [u8; 1] = [0x8B];
const LEA: [u8; 1] = [0x8D];

/// An operation with an immediate, as its opcode extension.
#[derive(Clone, Copy)]
pub(super) enum Alu {
    Add = 0,
    And = 4,
    Sub = 5,
    Cmp = 7,
}

impl Encoder {
    pub(super) fn set(&mut self, dst: u8, value: i64) {
        if value == 0 {
            self.legacy(Size::Dword, &XOR, dst, Rm::Register(dst));
        } else if let Ok(value) = u32::try_from(value) {
            self.register_in_opcode(0xB8, dst);
            self.code.push_u32(value);
        } else if let Ok(value) = i32::try_from(value) {
            dynasm!(self.code; .arch x64; mov Rq(dst), DWORD value);
        } else {
            dynasm!(self.code; .arch x64; mov Rq(dst), QWORD value);
        }
    }

    pub(super) fn offset(&mut self, dst: u8, src: Memory) {
        match (src.index, src.displacement) {
            (None, 0) if src.base == dst => {}
            (None, 0) => self.legacy(Size::Qword, &MOV, dst, Rm::Register(src.base)),
            (None, 128) if src.base == dst => self.with_immediate(Alu::Sub, dst, -128),
            (None, value) if src.base == dst => self.with_immediate(Alu::Add, dst, value),
            (Some(index), 0) if src.base == dst => self.legacy(Size::Qword, &ADD, dst, Rm::Register(index)),
            _ => self.legacy(Size::Qword, &LEA, dst, Rm::Memory(src)),
        }
    }

    pub(super) fn scale(&mut self, dst: Gpr, src: Gpr, factor: i32) {
        let (dst, src) = (self.registers.integer(dst), self.registers.integer(src));
        match factor {
            1 | 2 => self.offset(dst, Memory { base: src, index: (factor == 2).then_some(src), displacement: 0 }),
            4.. if dst == src && factor.count_ones() == 1 => {
                dynasm!(self.code; .arch x64; shl Rq(dst), factor.ilog2() as i8);
            }
            _ => self.immediate_form(0x69, dst, src, factor),
        }
    }

    pub(super) fn multiply(&mut self, dst: Gpr, src: Gpr) {
        dynasm!(self.code; .arch x64; imul Rq(self.registers.integer(dst)), Rq(self.registers.integer(src)));
    }

    pub(super) fn load_integer(&mut self, size: Size, dst: Gpr, src: Address) {
        self.legacy(size, &MOV, self.registers.integer(dst), Rm::Memory(self.registers.memory(src)));
    }

    pub(super) fn prefetch(&mut self, hint: Hint, at: Address) {
        let (opcode, extension) = match hint {
            Hint::Read => (0x18, 1),
            Hint::Later => (0x18, 2),
            // Haswell, the one AVX2 core that does not advertise prefetchw, runs it as a no-op.
            Hint::Write => (0x0D, 1),
        };
        self.legacy(Size::Dword, &[0x0F, opcode], extension, Rm::Memory(self.registers.memory(at)));
    }

    pub(super) fn with_immediate(&mut self, op: Alu, register: u8, value: i32) {
        self.immediate_form(0x81, op as u8, register, value);
    }

    /// `opcode` takes four bytes of immediate; with bit 1 set it takes one.
    fn immediate_form(&mut self, opcode: u8, reg: u8, rm: u8, value: i32) {
        if let Ok(value) = i8::try_from(value) {
            self.legacy(Size::Qword, &[opcode | 2], reg, Rm::Register(rm));
            self.code.push_i8(value);
        } else {
            self.legacy(Size::Qword, &[opcode], reg, Rm::Register(rm));
            self.code.push_i32(value);
        }
    }

    pub(super) fn register_in_opcode(&mut self, opcode: u8, register: u8) {
        if register >= 8 {
            self.code.push(0x41);
        }
        self.code.push(opcode | register & 7);
    }
}
