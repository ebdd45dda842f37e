//! Which hardware register stands for each register of the IR.
//!
//! `Gpr(n)` is `xn`, up to x13 for the frame. Nothing above x17 is touched, so no integer register needs saving and
//! x18 stays with the platform.

use std::ops::Range;

use crate::compile::ir::Vreg;

/// Hold addresses that an instruction cannot reach from its own base.
pub(super) const ANCHORS: [u8; 3] = [14, 15, 16];
/// Holds a value for the length of one instruction of the IR.
pub(super) const SCRATCH: u8 = 17;
/// The caller expects the low 8 bytes of these vector registers back.
pub(super) const CALLEE_SAVED: Range<u8> = 8..16;

/// Puts the callee-saved registers last.
pub(super) fn vector(vreg: Vreg) -> u8 {
    debug_assert!(vreg.0 < 32);
    (vreg.0 + CALLEE_SAVED.end) % 32
}
