//! Prologue and epilogue. From sp upwards the stack holds the aligned frame, then saved vector registers.

use dynasmrt::{DynasmApi, dynasm};
use smallvec::SmallVec;

use super::Encoder;
use super::registers::{self, CALLEE_SAVED, SCRATCH};
use crate::compile::ir::{Function, Gpr};
use crate::compile::isa::usage::Usage;
use crate::compile::isa::{FRAME_ALIGNMENT, PAGE_BYTES};

const SP: u8 = 31;
const STACK_ALIGNMENT: u32 = 16;
/// The most that rounding sp up to the frame's alignment skips.
const SLACK: u32 = FRAME_ALIGNMENT - STACK_ALIGNMENT;

pub(super) struct Frame {
    saved_vectors: SmallVec<u8, 8>,
    stack_bytes: u32,
}

impl Frame {
    pub fn of(function: &Function) -> Self {
        let usage = Usage::of(function);
        let written = usage.written_vregs().map(registers::vector);
        let locals = if function.frame_bytes > 0 { function.frame_bytes + SLACK } else { 0 };
        Self {
            saved_vectors: written.filter(|register| CALLEE_SAVED.contains(register)).collect(),
            stack_bytes: locals.next_multiple_of(STACK_ALIGNMENT),
        }
    }
}

impl Encoder {
    pub(super) fn enter(&mut self, frame: &Frame) {
        for registers in frame.saved_vectors.chunks(2) {
            match *registers {
                [first, second] => dynasm!(self.code; .arch aarch64; stp D(first), D(second), [sp, -16]!),
                _ => dynasm!(self.code; .arch aarch64; str D(registers[0]), [sp, -16]!),
            }
        }
        if frame.stack_bytes > 0 {
            self.grow_stack(frame.stack_bytes);
            self.add_immediate(SCRATCH, SP, SLACK as i32);
            dynasm!(self.code; .arch aarch64; and XSP(Gpr::FRAME.0), X(SCRATCH), !u64::from(FRAME_ALIGNMENT - 1));
        }
    }

    pub(super) fn leave(&mut self, frame: &Frame) {
        self.add_immediate(SP, SP, frame.stack_bytes as i32);
        for registers in frame.saved_vectors.chunks(2).rev() {
            match *registers {
                [first, second] => dynasm!(self.code; .arch aarch64; ldp D(first), D(second), [sp], 16),
                _ => dynasm!(self.code; .arch aarch64; ldr D(registers[0]), [sp], 16),
            }
        }
        dynasm!(self.code; .arch aarch64; ret);
    }

    /// Touches each page in turn, so that no guard page is stepped over.
    fn grow_stack(&mut self, bytes: u32) {
        for _ in 0..bytes / PAGE_BYTES {
            self.add_immediate(SP, SP, -(PAGE_BYTES as i32));
            dynasm!(self.code; .arch aarch64; str xzr, [sp]);
        }
        self.add_immediate(SP, SP, -((bytes % PAGE_BYTES) as i32));
    }
}
