//! Conditional branches over any distance.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, dynasm};

use super::Encoder;
use super::registers::SCRATCH;
use crate::compile::ir::{Function, Gpr, Label};

const CONDITIONAL_REACH: usize = 1 << 20;
/// The longest encoding of one instruction of the IR: an indexed access with a 32-bit offset.
const MAX_INSTRUCTION_BYTES: usize = 20;

pub(super) fn is_compact(function: &Function) -> bool {
    function.body.len() * MAX_INSTRUCTION_BYTES < CONDITIONAL_REACH
}

impl Encoder {
    pub(super) fn label(&self, label: Label) -> DynamicLabel {
        self.labels[label.0 as usize]
    }

    pub(super) fn jump_if_below(&mut self, value: Gpr, limit: i32, target: Label) {
        if let Ok(limit @ ..4096) = u32::try_from(limit) {
            dynasm!(self.code; .arch aarch64; cmp XSP(value.0), limit);
        } else {
            self.set(SCRATCH, limit.into());
            dynasm!(self.code; .arch aarch64; cmp X(value.0), X(SCRATCH));
        }
        let target = self.label(target);
        if self.reaches(target) {
            dynasm!(self.code; .arch aarch64; b.lo =>target);
        } else {
            dynasm!(self.code; .arch aarch64; b.hs >skip; b =>target; skip:);
        }
    }

    pub(super) fn repeat(&mut self, counter: Gpr, target: Label) {
        self.add_immediate(counter.0, counter.0, -1);
        let target = self.label(target);
        if self.reaches(target) {
            dynasm!(self.code; .arch aarch64; cbnz X(counter.0), =>target);
        } else {
            dynasm!(self.code; .arch aarch64; cbz X(counter.0), >skip; b =>target; skip:);
        }
    }

    fn reaches(&self, target: DynamicLabel) -> bool {
        let here = self.code.offset().0;
        self.is_compact
            || self.code.labels().resolve_dynamic(target).is_ok_and(|placed| here - placed.0 < CONDITIONAL_REACH)
    }
}
