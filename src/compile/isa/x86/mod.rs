//! x86-64 with AVX2 or AVX-512.

mod encoding;
mod frame;
mod integer;
mod jump;
mod registers;
mod unwind;
mod vector;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, VecAssembler, dynasm};
use smallvec::SmallVec;

use super::Abi;
use super::usage::Usage;
use crate::base::scalar::Precision;
use crate::compile::ir::{Function, Inst, Machine};
use frame::Frame;
use jump::Condition;
use registers::Registers;

pub(super) const AVX2: Machine = Machine {
    registers: 16,
    vector_bytes: 32,
    masks: false,
    memory_operands: true,
    broadcast_operands: false,
    lane_operands: false,
    flexible_fma: true,
};

pub(super) const AVX512: Machine =
    Machine { registers: 32, vector_bytes: 64, masks: true, broadcast_operands: true, ..AVX2 };

struct Encoder {
    code: VecAssembler<X64Relocation>,
    labels: Vec<DynamicLabel>,
    usage: Usage,
    registers: Registers,
    precision: Precision,
    has_evex: bool,
    prologue: SmallVec<(usize, unwind::Step), 8>,
}

pub(super) fn encode(function: &Function, has_evex: bool, abi: Abi) -> Vec<u8> {
    let (mut encoder, frame) = Encoder::with_prologue(function, has_evex, abi);
    encoder.code.reserve_ops(8 * function.body.len() + 64);
    for inst in function.body {
        encoder.instruction(inst);
    }
    encoder.leave(&frame);
    encoder.code.finalize().expect("every label that is jumped to is placed once")
}

#[cfg(any(all(windows, target_arch = "x86_64"), test))]
pub(super) fn unwind_info(function: &Function, has_evex: bool) -> Vec<u8> {
    unwind::info(&Encoder::with_prologue(function, has_evex, Abi::Windows).0.prologue)
}

impl Encoder {
    fn with_prologue(function: &Function, has_evex: bool, abi: Abi) -> (Self, Frame) {
        let usage = Usage::of(function);
        let registers = Registers::new(abi, has_evex, &usage);
        let frame = Frame::new(function.frame_bytes, &registers, &usage);
        let mut code = VecAssembler::new(0);
        let labels = Vec::from_fn(function.labels as usize, |_| code.new_dynamic_label());
        let (precision, prologue) = (function.precision, SmallVec::new());
        let mut encoder = Self { code, labels, usage, registers, precision, has_evex, prologue };
        encoder.enter(&frame);
        (encoder, frame)
    }

    fn instruction(&mut self, inst: &Inst) {
        match *inst {
            Inst::Load { span, dst, src } => self.load(span, self.registers.vector(dst), self.registers.memory(src)),
            Inst::Broadcast { span, dst, src } => self.broadcast(span, dst, src),
            Inst::Store { span, dst, src, streaming } => {
                self.store(span, self.registers.memory(dst), self.registers.vector(src), streaming);
            }
            Inst::LoadUpper { span, dst, src } => self.transfer_upper(span, dst, src, false),
            Inst::StoreUpper { span, dst, src } => self.transfer_upper(span, src, dst, true),
            Inst::Zero { dst } => self.zero(dst),
            Inst::Binary { op, span, dst, a, b } => self.binary(op, span, dst, a, b),
            Inst::Root { span, dst, src } => self.root(span, dst, src),
            Inst::Fma { span, dst, a, b, c, negate_product, negate_addend } => {
                self.fma(span, dst, a, [b, c], negate_product, negate_addend);
            }
            Inst::Prefetch { hint, at } => self.prefetch(hint, at),
            Inst::SetMask { lanes } => self.set_mask(lanes),
            Inst::Set { dst, value } => self.set(self.registers.integer(dst), value),
            Inst::Offset { dst, src } => self.offset(self.registers.integer(dst), self.registers.memory(src)),
            Inst::Scale { dst, src, factor } => self.scale(dst, src, factor),
            Inst::Multiply { dst, src } => self.multiply(dst, src),
            Inst::LoadIndex { dst, src } => self.load_integer(encoding::Size::Dword, dst, src),
            Inst::LoadWord { dst, src } => self.load_integer(encoding::Size::Qword, dst, src),
            Inst::Label(label) => self.place(label),
            Inst::Jump(target) => self.jump(Condition::Always, target),
            Inst::JumpIfBelow { value, limit, target } => {
                self.with_immediate(integer::Alu::Cmp, self.registers.integer(value), limit);
                self.jump(Condition::Below, target);
            }
            Inst::Repeat { counter, target } => {
                dynasm!(self.code; .arch x64; dec Rq(self.registers.integer(counter)));
                self.jump(Condition::NotZero, target);
            }
        }
    }
}
