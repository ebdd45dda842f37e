//! Integer arithmetic with constants of any size.

use dynasmrt::{DynasmApi, dynasm};

use super::Encoder;
use super::registers::SCRATCH;
use crate::compile::ir::Address;

/// Two additions, of 12 bits each, reach this far.
const IMMEDIATE_LIMIT: u32 = 1 << 24;

impl Encoder {
    pub(super) fn set(&mut self, dst: u8, value: i64) {
        let piece = |shift: u32| u32::from((value >> shift) as u16);
        let background = if value < 0 { 0xFFFF } else { 0 };
        let mut shifts = [0, 16, 32, 48].into_iter().filter(|&shift| piece(shift) != background);
        let first = shifts.next().unwrap_or(0);
        if value < 0 {
            dynasm!(self.code; .arch aarch64; movn X(dst), piece(first) ^ background, LSL first);
        } else {
            dynasm!(self.code; .arch aarch64; movz X(dst), piece(first), LSL first);
        }
        for shift in shifts {
            dynasm!(self.code; .arch aarch64; movk X(dst), piece(shift), LSL shift);
        }
    }

    /// `dst` may be any of the address's registers, or the scratch register.
    pub(super) fn offset(&mut self, dst: u8, src: Address) {
        let (mut sum, mut immediate) = (src.base.0, src.offset);
        if immediate.unsigned_abs() >= IMMEDIATE_LIMIT {
            let partial = if src.index.is_some() { SCRATCH } else { dst };
            self.set(SCRATCH, immediate.into());
            dynasm!(self.code; .arch aarch64; add X(partial), X(sum), X(SCRATCH));
            (sum, immediate) = (partial, 0);
        }
        if let Some(index) = src.index {
            dynasm!(self.code; .arch aarch64; add X(dst), X(sum), X(index.0));
            sum = dst;
        }
        if immediate != 0 {
            self.add_immediate(dst, sum, immediate);
        } else if sum != dst {
            dynasm!(self.code; .arch aarch64; mov X(dst), X(sum));
        }
    }

    /// Emits nothing for a `value` of zero. Register 31 is sp.
    pub(super) fn add_immediate(&mut self, dst: u8, mut src: u8, value: i32) {
        for shift in [12, 0] {
            match value.unsigned_abs() >> shift & 0xFFF {
                0 => continue,
                piece if value < 0 => dynasm!(self.code; .arch aarch64; sub XSP(dst), XSP(src), piece, LSL shift),
                piece => dynasm!(self.code; .arch aarch64; add XSP(dst), XSP(src), piece, LSL shift),
            }
            src = dst;
        }
    }

    pub(super) fn scale(&mut self, dst: u8, src: u8, factor: i32) {
        if factor > 0 && factor.count_ones() == 1 {
            dynasm!(self.code; .arch aarch64; orr X(dst), xzr, X(src), LSL factor.ilog2());
        } else {
            self.set(SCRATCH, factor.into());
            dynasm!(self.code; .arch aarch64; mul X(dst), X(src), X(SCRATCH));
        }
    }
}
