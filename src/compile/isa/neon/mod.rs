//! AArch64 with NEON.

mod address;
mod frame;
mod integer;
mod jump;
mod memory;
mod registers;
mod vector;

use dynasmrt::aarch64::Aarch64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler, dynasm};

use crate::base::scalar::Precision;
use crate::compile::ir::{Function, Inst, Machine};
use address::Anchors;
use frame::Frame;
use memory::Access;

pub(super) const MACHINE: Machine = Machine {
    registers: 32,
    vector_bytes: 16,
    masks: false,
    memory_operands: false,
    broadcast_operands: false,
    lane_operands: true,
    flexible_fma: false,
};

struct Encoder {
    code: VecAssembler<Aarch64Relocation>,
    labels: Vec<DynamicLabel>,
    anchors: Anchors,
    precision: Precision,
    /// Whether a conditional branch is sure to reach every label.
    is_compact: bool,
}

pub(super) fn encode(function: &Function) -> Vec<u8> {
    let frame = Frame::of(function);
    let mut code = VecAssembler::new(0);
    code.reserve_ops(5 * function.body.len() + 64);
    let labels = Vec::from_fn(function.labels as usize, |_| code.new_dynamic_label());
    let is_compact = jump::is_compact(function);

    let mut encoder = Encoder { code, labels, anchors: Anchors::default(), precision: function.precision, is_compact };
    encoder.enter(&frame);
    let mut body = function.body.iter().peekable();
    while let Some(inst) = body.next() {
        if body.next_if(|next| encoder.try_pair(inst, next)).is_none() {
            encoder.instruction(inst);
        }
    }
    encoder.leave(&frame);
    encoder.code.finalize().expect("every label that is jumped to is placed once")
}

impl Encoder {
    fn instruction(&mut self, inst: &Inst) {
        match *inst {
            Inst::Load { span, dst, src } => self.access(Access::load(span), registers::vector(dst), src),
            Inst::Broadcast { span, dst, src } => self.broadcast(span, dst, src),
            // Only pairs have a streaming form.
            Inst::Store { span, dst, src, .. } => self.access(Access::store(span), registers::vector(src), dst),
            Inst::LoadUpper { dst, src, .. } => {
                let base = self.exact_base(src);
                dynasm!(self.code; .arch aarch64; ld1 {V(registers::vector(dst)).D * 1}[1], [X(base)]);
            }
            Inst::StoreUpper { dst, src, .. } => {
                let base = self.exact_base(dst);
                dynasm!(self.code; .arch aarch64; st1 {V(registers::vector(src)).D * 1}[1], [X(base)]);
            }
            Inst::Zero { dst } => dynasm!(self.code; .arch aarch64; movi V(registers::vector(dst)).D2, 0),
            Inst::Binary { op, span, dst, a, b } => self.binary(op, span, dst, a, b),
            Inst::Root { span, dst, src } => self.root(span, dst, src),
            Inst::Fma { span, dst, a, b, c, negate_product, negate_addend } => {
                debug_assert!(!negate_addend, "NEON cannot negate the addend");
                self.fma(span, dst, a, [b, c], negate_product);
            }
            Inst::Prefetch { hint, at } => self.prefetch(hint, at),
            Inst::SetMask { .. } => unreachable!("NEON has no masks"),
            Inst::Set { dst, value } => self.set(dst.0, value),
            Inst::Offset { dst, src } => self.offset(dst.0, src),
            Inst::Scale { dst, src, factor } => self.scale(dst.0, src.0, factor),
            Inst::Multiply { dst, src } => dynasm!(self.code; .arch aarch64; mul X(dst.0), X(dst.0), X(src.0)),
            Inst::LoadIndex { dst, src } => self.access(Access::LOAD_U32, dst.0, src),
            Inst::LoadWord { dst, src } => self.access(Access::LOAD_U64, dst.0, src),
            Inst::Label(label) => {
                self.anchors = Anchors::default();
                self.code.dynamic_label(self.label(label));
            }
            Inst::Jump(target) => dynasm!(self.code; .arch aarch64; b =>self.label(target)),
            Inst::JumpIfBelow { value, limit, target } => self.jump_if_below(value, limit, target),
            Inst::Repeat { counter, target } => self.repeat(counter, target),
        }
        if let Some(gpr) = super::usage::written_gpr(inst) {
            self.anchors.forget(gpr);
        }
    }
}
