//! Labels, loop alignment and jumps.

use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};

use super::Encoder;
use crate::compile::ir::Label;

const LOOP_ALIGNMENT: usize = 32;
const MAX_PADDING: usize = 15;
/// How far back a two-byte jump reaches from its own first byte.
const SHORT_REACH: usize = 126;

/// The recommended no-op of each length from 1 to 8.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0F, 0x1F, 0x00],
    &[0x0F, 0x1F, 0x40, 0x00],
    &[0x0F, 0x1F, 0x44, 0x00, 0x00],
    &[0x66, 0x0F, 0x1F, 0x44, 0x00, 0x00],
    &[0x0F, 0x1F, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0F, 0x1F, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Always,
    Below,
    NotZero,
}

impl Encoder {
    pub(super) fn place(&mut self, label: Label) {
        let mut padding = self.code.offset().0.wrapping_neg() % LOOP_ALIGNMENT;
        if self.usage.is_loop_head(label) && padding <= MAX_PADDING {
            while padding > 0 {
                let nop = NOPS[padding.min(NOPS.len()) - 1];
                self.code.extend(nop);
                padding -= nop.len();
            }
        }
        self.code.dynamic_label(self.labels[label.0 as usize]);
    }

    /// Forward jumps are always long: their distance is unknown in a single pass.
    pub(super) fn jump(&mut self, condition: Condition, target: Label) {
        let target = self.labels[target.0 as usize];
        let here = self.code.offset().0;
        let short = self.code.labels().resolve_dynamic(target).is_ok_and(|placed| here - placed.0 <= SHORT_REACH);
        match (condition, short) {
            (Condition::Always, true) => dynasm!(self.code; .arch x64; jmp BYTE =>target),
            (Condition::Always, false) => dynasm!(self.code; .arch x64; jmp =>target),
            (Condition::Below, true) => dynasm!(self.code; .arch x64; jb BYTE =>target),
            (Condition::Below, false) => dynasm!(self.code; .arch x64; jb =>target),
            (Condition::NotZero, true) => dynasm!(self.code; .arch x64; jnz BYTE =>target),
            (Condition::NotZero, false) => dynasm!(self.code; .arch x64; jnz =>target),
        }
    }
}
