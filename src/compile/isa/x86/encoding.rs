//! The bytes of one instruction: REX, VEX or EVEX prefix, opcode, ModRM, SIB and displacement, at their shortest.

use dynasmrt::DynasmApi;

use super::Encoder;
use super::registers::{RBP, RSP};

/// An address in hardware register numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Memory {
    pub base: u8,
    pub index: Option<u8>,
    pub displacement: i32,
}

impl Memory {
    pub fn on_stack(displacement: i32) -> Self {
        Self { base: RSP, index: None, displacement }
    }

    /// The displacement as one byte that counts units of `1 << shift` bytes, if it has that form.
    fn short_displacement(self, shift: u32) -> Option<i8> {
        let units = self.displacement >> shift;
        i8::try_from(units).ok().filter(|_| units << shift == self.displacement)
    }
}

/// The operand in the r/m field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rm {
    Register(u8),
    Memory(Memory),
}

impl Rm {
    /// The X and B prefix bits, as bits 1 and 0.
    fn extension(self) -> u8 {
        match self {
            Self::Register(register) => register >> 3,
            Self::Memory(memory) => (memory.index.unwrap_or(0) >> 3) << 1 | memory.base >> 3,
        }
    }
}

/// The size of an integer operation, as the REX.W bit.
#[derive(Clone, Copy)]
pub(super) enum Size {
    Dword = 0,
    Qword = 8,
}

/// The legacy prefix that a vector opcode implies.
#[derive(Clone, Copy)]
pub(super) enum Prefix {
    None = 0,
    X66 = 1,
    XF3 = 2,
    XF2 = 3,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Map {
    X0F = 1,
    X0F38 = 2,
    X0F3A = 3,
}

/// Under which prefixes an opcode sets the W bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum W {
    Never,
    InEvex,
    Always,
}

#[derive(Clone, Copy)]
pub(super) struct Opcode(pub Prefix, pub Map, pub W, pub u8);

/// What only EVEX can express, as the z, b and aaa bits of its last byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Decoration {
    None = 0,
    MergeK1 = 0x01,
    ZeroK1 = 0x81,
    Broadcast = 0x10,
}

/// How much of its registers and of memory a vector instruction covers.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// Anything up to 16 means xmm.
    pub register_bytes: u8,
    /// EVEX counts short displacements in this unit.
    pub memory_bytes: u8,
    pub decoration: Decoration,
    /// The instruction has no VEX form that means the same.
    pub needs_evex: bool,
}

impl Shape {
    pub fn plain(bytes: u8) -> Self {
        Self { register_bytes: bytes, memory_bytes: bytes, decoration: Decoration::None, needs_evex: false }
    }
}

/// What the vvvv field holds in an instruction that does not use it.
pub(super) const NO_REGISTER: u8 = 0;

impl Encoder {
    /// An instruction without a vector prefix. `reg` is a register or an extension of the opcode.
    pub(super) fn legacy(&mut self, size: Size, opcode: &[u8], reg: u8, rm: Rm) {
        let rex = size as u8 | (reg >> 3) << 2 | rm.extension();
        if rex != 0 {
            self.code.push(0x40 | rex);
        }
        self.code.extend(opcode);
        self.modrm(reg, rm, 0);
    }

    /// A vector instruction, under VEX unless EVEX is needed or shorter.
    #[inline(always)]
    pub(super) fn vector(&mut self, opcode: Opcode, shape: Shape, reg: u8, vvvv: u8, rm: Rm) {
        let Opcode(prefix, map, w, byte) = opcode;
        let shift = shape.memory_bytes.trailing_zeros();
        let length = shape.register_bytes >> 5;
        let rxb = (reg >> 3 & 1) << 2 | rm.extension();
        let source_and_prefix = (!vvvv & 15) << 3 | prefix as u8;

        let needs_evex = shape.needs_evex
            || length > 1
            || shape.decoration != Decoration::None
            || (reg | vvvv) >= 16
            || matches!(rm, Rm::Register(16..));
        let compresses =
            |memory: Memory| memory.short_displacement(0).is_none() && memory.short_displacement(shift).is_some();
        if needs_evex || self.has_evex && matches!(rm, Rm::Memory(memory) if compresses(memory)) {
            debug_assert!(self.has_evex, "the instruction needs AVX-512");
            self.code.push_u32(u32::from_le_bytes([
                0x62,
                !rxb << 5 | !reg & 16 | map as u8,
                u8::from(w != W::Never) << 7 | source_and_prefix | 4,
                shape.decoration as u8 | length << 5 | (!vvvv & 16) >> 1,
            ]));
            self.code.push(byte);
            return self.modrm(reg, rm, shift);
        }

        let last = source_and_prefix | length << 2;
        if map == Map::X0F && w != W::Always && rm.extension() == 0 {
            self.code.push_u16(u16::from_le_bytes([0xC5, (!rxb & 4) << 5 | last]));
            self.code.push(byte);
        } else {
            let w = u8::from(w == W::Always) << 7;
            self.code.push_u32(u32::from_le_bytes([0xC4, !rxb << 5 | map as u8, w | last, byte]));
        }
        self.modrm(reg, rm, 0);
    }

    #[inline(always)]
    fn modrm(&mut self, reg: u8, rm: Rm, shift: u32) {
        let reg = (reg & 7) << 3;
        let memory = match rm {
            Rm::Register(register) => return self.code.push(0xC0 | reg | register & 7),
            Rm::Memory(memory) => memory,
        };
        // Without a displacement, the number of rbp or r13 would mean "no base".
        if memory.displacement == 0 && memory.base & 7 != RBP {
            self.base_and_index(reg, memory);
        } else if let Some(short) = memory.short_displacement(shift) {
            self.base_and_index(0x40 | reg, memory);
            self.code.push_i8(short);
        } else {
            self.base_and_index(0x80 | reg, memory);
            self.code.push_i32(memory.displacement);
        }
    }

    #[inline(always)]
    fn base_and_index(&mut self, mode_and_reg: u8, memory: Memory) {
        // The number of rsp means "a SIB byte follows" as a base, and "none" as an index.
        let base = memory.base & 7;
        if memory.index.is_none() && base != RSP {
            self.code.push(mode_and_reg | base);
        } else {
            let sib = (memory.index.unwrap_or(RSP) & 7) << 3 | base;
            self.code.push_u16(u16::from_le_bytes([mode_and_reg | RSP, sib]));
        }
    }
}
