//! Prologue and epilogue. From rsp upwards the stack holds saved vectors, the aligned frame and saved integers.

use dynasmrt::{DynasmApi, dynasm};
use smallvec::SmallVec;

use super::Encoder;
use super::encoding::Memory;
use super::integer::Alu;
use super::registers::{FRAME_BIAS, RBP, RSP, Registers};
use super::unwind::Step;
use crate::compile::ir::Span;
use crate::compile::isa::usage::Usage;
use crate::compile::isa::{FRAME_ALIGNMENT, PAGE_BYTES};

const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
/// Where indirect calls are tracked, they may land only on this. To other CPUs it is a no-op.
const ENDBR64: [u8; 4] = [0xF3, 0x0F, 0x1E, 0xFA];
const XMM: Span = Span { bytes: 16, masked: false };

pub(super) struct Frame {
    saved_integers: SmallVec<u8, 16>,
    saved_vectors: SmallVec<u8, 16>,
    local_bytes: u32,
    /// Dirty upper halves of registers 0 to 15 slow down the caller's SSE code.
    dirties_upper_halves: bool,
}

impl Frame {
    pub fn new(local_bytes: u32, registers: &Registers, usage: &Usage) -> Self {
        let integers = usage.written_gprs().map(|gpr| registers.integer(gpr));
        let integers = integers.chain(usage.sets_mask.then_some(registers.scratch));
        let integers = integers.chain((local_bytes > 0).then_some(RBP));
        let vectors = usage.written_vregs().map(|vreg| registers.vector(vreg));
        Self {
            saved_integers: integers.filter(|&register| registers.must_save_integer(register)).collect(),
            saved_vectors: vectors.filter(|&register| registers.must_save_vector(register)).collect(),
            local_bytes,
            dirties_upper_halves: usage.wide_vregs().any(|vreg| registers.vector(vreg) < 16),
        }
    }

    fn vector_slots(&self) -> impl Iterator<Item = (u8, Memory)> {
        self.saved_vectors.iter().copied().zip((0..).step_by(XMM.bytes.into()).map(Memory::on_stack))
    }

    fn vector_bytes(&self) -> u32 {
        u32::from(XMM.bytes) * self.saved_vectors.len() as u32
    }

    /// How far rsp moves after the pushes.
    fn stack_bytes(&self) -> u32 {
        let locals = if self.local_bytes > 0 { self.local_bytes + FRAME_ALIGNMENT } else { 0 };
        // The return address is a push too. Windows' unwinder expects saved vectors to be aligned.
        let is_misaligned = !self.saved_vectors.is_empty() && self.saved_integers.len().is_multiple_of(2);
        self.vector_bytes() + locals.next_multiple_of(16) + if is_misaligned { 8 } else { 0 }
    }
}

impl Encoder {
    pub(super) fn enter(&mut self, frame: &Frame) {
        self.code.extend(&ENDBR64);
        for &register in &frame.saved_integers {
            self.register_in_opcode(PUSH, register);
            self.note(Step::Push(register));
        }
        self.grow_stack(frame.stack_bytes());
        for (register, slot) in frame.vector_slots() {
            self.store(XMM, slot, register, false);
            self.note(Step::SaveVector { register, offset: slot.displacement as u32 });
        }
        if frame.local_bytes > 0 {
            self.offset(RBP, Memory::on_stack((frame.vector_bytes() + FRAME_ALIGNMENT - 1) as i32 + FRAME_BIAS));
            self.with_immediate(Alu::And, RBP, -(FRAME_ALIGNMENT as i32));
        }
    }

    pub(super) fn leave(&mut self, frame: &Frame) {
        if frame.dirties_upper_halves {
            dynasm!(self.code; .arch x64; vzeroupper);
        }
        for (register, slot) in frame.vector_slots() {
            self.load(XMM, register, slot);
        }
        self.offset(RSP, Memory::on_stack(frame.stack_bytes() as i32));
        for &register in frame.saved_integers.iter().rev() {
            self.register_in_opcode(POP, register);
        }
        dynasm!(self.code; .arch x64; ret);
    }

    /// Touches each page in turn, so that no guard page is stepped over.
    fn grow_stack(&mut self, bytes: u32) {
        for _ in 0..bytes / PAGE_BYTES {
            self.with_immediate(Alu::Sub, RSP, PAGE_BYTES as i32);
            self.note(Step::Allocate(PAGE_BYTES));
            dynasm!(self.code; .arch x64; test [rsp], esp);
        }
        let rest = bytes % PAGE_BYTES;
        if rest > 0 {
            self.offset(RSP, Memory::on_stack(-(rest as i32)));
            self.note(Step::Allocate(rest));
        }
    }

    /// Records what the latest instruction did to the stack.
    fn note(&mut self, step: Step) {
        self.prologue.push((self.code.offset().0, step));
    }
}
