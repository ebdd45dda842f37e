//! Floating-point arithmetic.

use dynasmrt::{DynasmApi, dynasm};

use super::Encoder;
use super::registers::vector;
use crate::base::scalar::Precision::{F32, F64};
use crate::compile::ir::{BinaryOp, Operand, Span, Vreg};
use crate::math::program::Comparison;

/// `op d, n, m` on a span of several lanes.
macro_rules! packed {
    ($this:ident, $span:ident, $op:ident $d:ident, $n:ident, $m:ident) => {
        match ($this.precision, $span.bytes) {
            (F32, 8) => dynasm!($this.code; .arch aarch64; $op V($d).S2, V($n).S2, V($m).S2),
            (F32, _) => dynasm!($this.code; .arch aarch64; $op V($d).S4, V($n).S4, V($m).S4),
            (F64, _) => dynasm!($this.code; .arch aarch64; $op V($d).D2, V($n).D2, V($m).D2),
        }
    };
}

/// `op d, n, m` on any span.
macro_rules! lanewise {
    ($this:ident, $span:ident, $op:ident $d:ident, $n:ident, $m:ident) => {
        match ($this.precision, $span.bytes) {
            (F32, 4) => dynasm!($this.code; .arch aarch64; $op S($d), S($n), S($m)),
            (F64, 8) => dynasm!($this.code; .arch aarch64; $op D($d), D($n), D($m)),
            _ => packed!($this, $span, $op $d, $n, $m),
        }
    };
}

/// `op d, n, m[lane]` on any span.
macro_rules! by_element {
    ($this:ident, $span:ident, $op:ident $d:ident, $n:ident, $m:ident[$lane:ident]) => {
        match ($this.precision, $span.bytes) {
            (F32, 4) => dynasm!($this.code; .arch aarch64; $op S($d), S($n), V($m).S[$lane]),
            (F32, 8) => dynasm!($this.code; .arch aarch64; $op V($d).S2, V($n).S2, V($m).S[$lane]),
            (F32, _) => dynasm!($this.code; .arch aarch64; $op V($d).S4, V($n).S4, V($m).S[$lane]),
            (F64, 8) => dynasm!($this.code; .arch aarch64; $op D($d), D($n), V($m).D[$lane]),
            (F64, _) => dynasm!($this.code; .arch aarch64; $op V($d).D2, V($n).D2, V($m).D[$lane]),
        }
    };
}

impl Encoder {
    pub(super) fn binary(&mut self, op: BinaryOp, span: Span, dst: Vreg, a: Vreg, b: Operand) {
        let (dst, a, (b, lane)) = (vector(dst), vector(a), source(b));
        match (op, lane) {
            (BinaryOp::Add, None) => lanewise!(self, span, fadd dst, a, b),
            (BinaryOp::Sub, None) => lanewise!(self, span, fsub dst, a, b),
            (BinaryOp::Mul, None) => lanewise!(self, span, fmul dst, a, b),
            (BinaryOp::Div, None) => lanewise!(self, span, fdiv dst, a, b),
            (BinaryOp::Min, None) => lanewise!(self, span, fmin dst, a, b),
            (BinaryOp::Max, None) => lanewise!(self, span, fmax dst, a, b),
            (BinaryOp::Compare(Comparison::Less), None) => lanewise!(self, span, fcmgt dst, b, a),
            (BinaryOp::Compare(Comparison::LessOrEqual), None) => lanewise!(self, span, fcmge dst, b, a),
            (BinaryOp::Compare(Comparison::Equal), None) => lanewise!(self, span, fcmeq dst, a, b),
            (BinaryOp::Compare(Comparison::NotEqual), None) => {
                lanewise!(self, span, fcmeq dst, a, b);
                dynasm!(self.code; .arch aarch64; mvn V(dst).B16, V(dst).B16);
            }
            (BinaryOp::And, None) => dynasm!(self.code; .arch aarch64; and V(dst).B16, V(a).B16, V(b).B16),
            (BinaryOp::AndNot, None) => dynasm!(self.code; .arch aarch64; bic V(dst).B16, V(b).B16, V(a).B16),
            (BinaryOp::Or, None) => dynasm!(self.code; .arch aarch64; orr V(dst).B16, V(a).B16, V(b).B16),
            (BinaryOp::Mul, Some(lane)) => by_element!(self, span, fmul dst, a, b[lane]),
            (_, Some(_)) => unreachable!("only a factor can be a lane"),
        }
    }

    pub(super) fn root(&mut self, span: Span, dst: Vreg, src: Vreg) {
        let (dst, src) = (vector(dst), vector(src));
        match (self.precision, span.bytes) {
            (F32, 4) => dynasm!(self.code; .arch aarch64; fsqrt S(dst), S(src)),
            (F32, 8) => dynasm!(self.code; .arch aarch64; fsqrt V(dst).S2, V(src).S2),
            (F32, _) => dynasm!(self.code; .arch aarch64; fsqrt V(dst).S4, V(src).S4),
            (F64, 8) => dynasm!(self.code; .arch aarch64; fsqrt D(dst), D(src)),
            (F64, _) => dynasm!(self.code; .arch aarch64; fsqrt V(dst).D2, V(src).D2),
        }
    }

    pub(super) fn fma(&mut self, span: Span, dst: Vreg, a: Vreg, [b, c]: [Operand; 2], negate_product: bool) {
        let (dst, a, (b, lane), (c, _)) = (vector(dst), vector(a), source(b), source(c));
        if dst != c {
            debug_assert!(dst != a && dst != b, "copying the addend would overwrite a factor");
            dynasm!(self.code; .arch aarch64; mov V(dst).B16, V(c).B16);
        }
        // Scalar fmla and fmls exist only by element.
        match (negate_product, lane.or(self.is_scalar(span).then_some(0))) {
            (false, None) => packed!(self, span, fmla dst, a, b),
            (true, None) => packed!(self, span, fmls dst, a, b),
            (false, Some(lane)) => by_element!(self, span, fmla dst, a, b[lane]),
            (true, Some(lane)) => by_element!(self, span, fmls dst, a, b[lane]),
        }
    }

    pub(super) fn is_scalar(&self, span: Span) -> bool {
        usize::from(span.bytes) == self.precision.bytes()
    }
}

/// The hardware register of an operand, and its lane if it names one.
fn source(operand: Operand) -> (u8, Option<u32>) {
    match operand {
        Operand::Reg(register) => (vector(register), None),
        Operand::Lane(register, lane) => (vector(register), Some(lane.into())),
        Operand::Memory(_) | Operand::Splat(_) => unreachable!("NEON has no memory operands"),
    }
}
