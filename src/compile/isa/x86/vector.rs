//! Chooses the opcode and the order of operands for each vector instruction.

use dynasmrt::{DynasmApi, dynasm};

use super::Encoder;
use super::encoding::{Decoration, Map, Memory, NO_REGISTER, Opcode, Prefix, Rm, Shape, Size, W};
use crate::base::scalar::Precision;
use crate::compile::ir::{Address, BinaryOp, Gpr, Operand, Span, Vreg};
use crate::math::program::Comparison;

/// An instruction that comes in ps, pd, ss and sd forms, as its opcode byte. Those on bits have only the first two.
#[derive(Clone, Copy)]
enum Family {
    Load = 0x10,
    Store = 0x11,
    Stream = 0x2B,
    Root = 0x51,
    And = 0x54,
    AndNot = 0x55,
    Or = 0x56,
    Add = 0x58,
    Mul = 0x59,
    Sub = 0x5C,
    Min = 0x5D,
    Div = 0x5E,
    Max = 0x5F,
    Compare = 0xC2,
}

/// Which operands of a fused multiply-add are multiplied and added, as the opcode byte of its `vfmadd` form.
#[derive(Clone, Copy)]
enum FmaOrder {
    /// `dst = dst·rm + vvvv`
    Form132 = 0x98,
    /// `dst = vvvv·dst + rm`
    Form213 = 0xA8,
    /// `dst = vvvv·rm + dst`
    Form231 = 0xB8,
}

const VMOVAPS_TO_REG: Opcode = Opcode(Prefix::None, Map::X0F, W::Never, 0x28);
const VMOVAPS_TO_RM: Opcode = Opcode(Prefix::None, Map::X0F, W::Never, 0x29);
const VXORPS: Opcode = Opcode(Prefix::None, Map::X0F, W::Never, 0x57);
const VMOVDDUP: Opcode = Opcode(Prefix::XF2, Map::X0F, W::InEvex, 0x12);
const VBROADCASTSS: Opcode = Opcode(Prefix::X66, Map::X0F38, W::Never, 0x18);
const VBROADCASTSD: Opcode = Opcode(Prefix::X66, Map::X0F38, W::InEvex, 0x19);
const KMOVW: Opcode = Opcode(Prefix::None, Map::X0F, W::Never, 0x92);
const K1: u8 = 1;
const K2: u8 = 2;

impl Family {
    fn opcode(self, precision: Precision, scalar: bool) -> Opcode {
        let (prefix, w) = match (precision, scalar) {
            (Precision::F32, false) => (Prefix::None, W::Never),
            (Precision::F64, false) => (Prefix::X66, W::InEvex),
            (Precision::F32, true) => (Prefix::XF3, W::Never),
            (Precision::F64, true) => (Prefix::XF2, W::InEvex),
        };
        Opcode(prefix, Map::X0F, w, self as u8)
    }
}

impl Encoder {
    pub(super) fn load(&mut self, span: Span, dst: u8, src: Memory) {
        self.transfer(Family::Load, span, Decoration::ZeroK1, dst, src);
    }

    pub(super) fn store(&mut self, span: Span, dst: Memory, src: u8, streaming: bool) {
        debug_assert!(!streaming || span.bytes >= 16 && !span.masked);
        self.transfer(if streaming { Family::Stream } else { Family::Store }, span, Decoration::MergeK1, src, dst);
    }

    fn transfer(&mut self, family: Family, span: Span, masking: Decoration, register: u8, memory: Memory) {
        debug_assert!(!span.masked || span.bytes >= 16);
        // Two f32 move as one f64.
        let precision = if span.bytes == 8 { Precision::F64 } else { self.precision };
        let decoration = if span.masked { masking } else { Decoration::None };
        let shape = Shape { decoration, ..Shape::plain(span.bytes) };
        self.vector(family.opcode(precision, span.bytes < 16), shape, register, NO_REGISTER, Rm::Memory(memory));
    }

    pub(super) fn transfer_upper(&mut self, span: Span, register: Vreg, at: Address, is_store: bool) {
        debug_assert!(span.bytes >= 16 && !span.masked);
        // vmovhps, vinsertf128 and vinsertf32x8. The opcode after each is its store.
        let (prefix, map, load) = match span.bytes {
            16 => (Prefix::None, Map::X0F, 0x16),
            32 => (Prefix::X66, Map::X0F3A, 0x18),
            _ => (Prefix::X66, Map::X0F3A, 0x1A),
        };
        let (register, memory) = (self.registers.vector(register), Rm::Memory(self.registers.memory(at)));
        let opcode = Opcode(prefix, map, W::Never, load + u8::from(is_store));
        let shape = Shape { memory_bytes: span.bytes / 2, ..Shape::plain(span.bytes) };
        self.vector(opcode, shape, register, if is_store { NO_REGISTER } else { register }, memory);
        if map == Map::X0F3A {
            self.code.push(1);
        }
    }

    pub(super) fn broadcast(&mut self, span: Span, dst: Vreg, src: Address) {
        let (dst, src) = (self.registers.vector(dst), self.registers.memory(src));
        let opcode = match (self.precision, span.bytes) {
            _ if self.is_scalar(span) => return self.load(span, dst, src),
            (Precision::F32, _) => VBROADCASTSS,
            (Precision::F64, 16) => VMOVDDUP,
            (Precision::F64, _) => VBROADCASTSD,
        };
        let shape = Shape { memory_bytes: self.element_bytes(), ..Shape::plain(span.bytes) };
        self.vector(opcode, shape, dst, NO_REGISTER, Rm::Memory(src));
    }

    pub(super) fn zero(&mut self, dst: Vreg) {
        // Any two equal sources make the zeroing idiom, and a low one keeps the prefix short.
        self.vector(VXORPS, Shape::plain(16), self.registers.vector(dst), 0, Rm::Register(0));
    }

    pub(super) fn binary(&mut self, op: BinaryOp, span: Span, dst: Vreg, a: Vreg, b: Operand) {
        let family = match op {
            BinaryOp::Add => Family::Add,
            BinaryOp::Sub => Family::Sub,
            BinaryOp::Mul => Family::Mul,
            BinaryOp::Div => Family::Div,
            BinaryOp::Min => Family::Min,
            BinaryOp::Max => Family::Max,
            BinaryOp::And => Family::And,
            BinaryOp::AndNot => Family::AndNot,
            BinaryOp::Or => Family::Or,
            BinaryOp::Compare(comparison) => return self.compare(comparison, span, dst, a, b),
        };
        let (vvvv, rm) = match (self.registers.vector(a), self.source(b)) {
            // Two-byte VEX reaches only registers 0 to 7 in r/m.
            (a @ ..8, Rm::Register(b @ 8..16)) if op.commutes() => (b, Rm::Register(a)),
            sources => sources,
        };
        let opcode = family.opcode(self.precision, self.is_scalar(span) && op.reads_memory());
        self.vector(opcode, self.arithmetic_shape(span, b), self.registers.vector(dst), vvvv, rm);
    }

    fn compare(&mut self, comparison: Comparison, span: Span, dst: Vreg, a: Vreg, b: Operand) {
        // The predicates that a quiet NaN raises no exception in.
        let predicate = match comparison {
            Comparison::Equal => 0x00,
            Comparison::NotEqual => 0x04,
            Comparison::Less => 0x11,
            Comparison::LessOrEqual => 0x12,
        };
        let (opcode, shape) = (Family::Compare.opcode(self.precision, self.is_scalar(span)), Shape::plain(span.bytes));
        let (dst, a, b) = (self.registers.vector(dst), self.registers.vector(a), self.source(b));
        if !self.has_evex {
            self.vector(opcode, shape, dst, a, b);
            return self.code.push(predicate);
        }
        // Under EVEX the result is a mask register, which vpmovm2d or vpmovm2q turns into a vector.
        let shape = Shape { needs_evex: true, ..shape };
        self.vector(opcode, shape, K2, a, b);
        self.code.push(predicate);
        let w = if self.precision == Precision::F64 { W::Always } else { W::Never };
        self.vector(Opcode(Prefix::XF3, Map::X0F38, w, 0x38), shape, dst, NO_REGISTER, Rm::Register(K2));
    }

    pub(super) fn root(&mut self, span: Span, dst: Vreg, src: Vreg) {
        let (dst, src, is_scalar) = (self.registers.vector(dst), self.registers.vector(src), self.is_scalar(span));
        // The scalar form takes its other lanes from a second source.
        let other_lanes = if is_scalar { src } else { NO_REGISTER };
        self.vector(
            Family::Root.opcode(self.precision, is_scalar),
            Shape::plain(span.bytes),
            dst,
            other_lanes,
            Rm::Register(src),
        );
    }

    pub(super) fn fma(
        &mut self,
        span: Span,
        dst: Vreg,
        a: Vreg,
        [b, c]: [Operand; 2],
        negate_product: bool,
        negate_addend: bool,
    ) {
        let (order, vvvv, last) = match (b, c) {
            (_, Operand::Reg(c)) if c == dst => (FmaOrder::Form231, a, b),
            (Operand::Reg(b), _) if a == dst => (FmaOrder::Form213, b, c),
            (Operand::Reg(b), _) if b == dst => (FmaOrder::Form213, a, c),
            (_, Operand::Reg(c)) if a == dst => (FmaOrder::Form132, c, b),
            _ => {
                self.copy(span, dst, c);
                (FmaOrder::Form231, a, b)
            }
        };
        let variant = u8::from(negate_product) << 2 | u8::from(negate_addend) << 1 | u8::from(self.is_scalar(span));
        let w = if self.precision == Precision::F64 { W::Always } else { W::Never };
        let opcode = Opcode(Prefix::X66, Map::X0F38, w, order as u8 | variant);
        let (dst, vvvv) = (self.registers.vector(dst), self.registers.vector(vvvv));
        self.vector(opcode, self.arithmetic_shape(span, last), dst, vvvv, self.source(last));
    }

    /// k1 = 2^lanes − 1.
    pub(super) fn set_mask(&mut self, lanes: Gpr) {
        const BTS: [u8; 2] = [0x0F, 0xAB];
        let scratch = self.registers.scratch;
        self.set(scratch, 0);
        self.legacy(Size::Dword, &BTS, self.registers.integer(lanes), Rm::Register(scratch));
        dynasm!(self.code; .arch x64; dec Rq(scratch));
        self.vector(KMOVW, Shape::plain(16), K1, NO_REGISTER, Rm::Register(scratch));
    }

    fn copy(&mut self, span: Span, dst: Vreg, src: Operand) {
        let (dst, shape) = (self.registers.vector(dst), Shape::plain(span.bytes));
        match self.source(src) {
            Rm::Memory(src) => self.load(span, dst, src),
            Rm::Register(src @ 8..16) => self.vector(VMOVAPS_TO_RM, shape, src, NO_REGISTER, Rm::Register(dst)),
            src => self.vector(VMOVAPS_TO_REG, shape, dst, NO_REGISTER, src),
        }
    }

    #[inline(always)]
    fn source(&self, operand: Operand) -> Rm {
        match operand {
            Operand::Reg(register) => Rm::Register(self.registers.vector(register)),
            Operand::Memory(address) | Operand::Splat(address) => Rm::Memory(self.registers.memory(address)),
            Operand::Lane(..) => unreachable!("x86 has no lane operands"),
        }
    }

    #[inline(always)]
    fn arithmetic_shape(&self, span: Span, last: Operand) -> Shape {
        debug_assert!(
            !matches!(last, Operand::Memory(_)) || !span.masked && (span.bytes >= 16 || self.is_scalar(span)),
            "the memory operand would read past its span"
        );
        let plain = Shape::plain(span.bytes);
        match last {
            Operand::Splat(_) if !self.is_scalar(span) => {
                Shape { memory_bytes: self.element_bytes(), decoration: Decoration::Broadcast, ..plain }
            }
            _ => plain,
        }
    }

    fn element_bytes(&self) -> u8 {
        self.precision.bytes() as u8
    }

    fn is_scalar(&self, span: Span) -> bool {
        span.bytes == self.element_bytes()
    }
}
