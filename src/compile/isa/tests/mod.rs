//! Every form is checked twice: by an independent decoder on any host, and by running it where the CPU can.

mod decoded;
mod executed;

use super::{Abi, encode, machine};
use crate::base::scalar::Precision;
use crate::base::target::Target;
use crate::compile::ir::{Address, BinaryOp, Function, Gpr, Inst, Machine, Operand, Span, Vreg};
use crate::math::program::Comparison;

const BINARY_OPS: [BinaryOp; 13] = [
    BinaryOp::Add,
    BinaryOp::Sub,
    BinaryOp::Mul,
    BinaryOp::Div,
    BinaryOp::Min,
    BinaryOp::Max,
    BinaryOp::Compare(Comparison::Less),
    BinaryOp::Compare(Comparison::LessOrEqual),
    BinaryOp::Compare(Comparison::Equal),
    BinaryOp::Compare(Comparison::NotEqual),
    BinaryOp::And,
    BinaryOp::AndNot,
    BinaryOp::Or,
];

/// Everything besides the IR that an encoding depends on.
#[derive(Clone, Copy, Debug)]
struct Setup {
    target: Target,
    abi: Abi,
    precision: Precision,
}

impl Setup {
    fn all() -> impl Iterator<Item = Self> {
        let x86 = [Target::Avx2, Target::Avx512].map(|target| [(target, Abi::SystemV), (target, Abi::Windows)]);
        let conventions = x86.into_iter().flatten().chain([(Target::Neon, Abi::HOST)]);
        conventions
            .flat_map(|(target, abi)| [Precision::F32, Precision::F64].map(|precision| Self { target, abi, precision }))
    }

    fn machine(self) -> Machine {
        machine(self.target).unwrap()
    }

    fn encode(self, body: &[Inst], frame_bytes: u32) -> Vec<u8> {
        let labels = body.iter().filter(|inst| matches!(inst, Inst::Label(_))).count() as u32;
        encode(&Function { precision: self.precision, body, labels, frame_bytes }, self.target, self.abi)
    }

    fn element_bytes(self) -> u8 {
        self.precision.bytes() as u8
    }

    fn full(self) -> Span {
        span(self.machine().vector_bytes)
    }

    /// Every unmasked span.
    fn spans(self) -> impl Iterator<Item = Span> {
        (self.element_bytes().ilog2()..=self.full().bytes.ilog2()).map(|shift| span(1 << shift))
    }

    fn vregs(self) -> impl Iterator<Item = Vreg> {
        (0..self.machine().registers).map(Vreg)
    }

    fn allows_memory(self, span: Span) -> bool {
        self.machine().memory_operands && !span.masked && (span.bytes >= 16 || span.bytes == self.element_bytes())
    }

    /// Every arithmetic instruction that the machine allows on these operands, with `at` for the one in memory.
    fn arithmetic(self, span: Span, [dst, a, b, c]: [Vreg; 4], at: Address) -> Vec<Inst> {
        let machine = self.machine();
        let memory = self.allows_memory(span).then_some(Operand::Memory(at));
        let lanes = if machine.lane_operands { machine.vector_bytes / self.element_bytes() } else { 0 };
        let factors = [Some(Operand::Reg(b)), memory, machine.broadcast_operands.then_some(Operand::Splat(at))];
        let factors: Vec<_> = factors.into_iter().flatten().chain((0..lanes).map(|l| Operand::Lane(b, l))).collect();

        let mut insts = vec![Inst::Root { span, dst, src: a }];
        for op in BINARY_OPS {
            let allowed = factors.iter().filter(|b| match b {
                Operand::Reg(_) => true,
                Operand::Memory(_) | Operand::Splat(_) => op.reads_memory(),
                Operand::Lane(..) => op == BinaryOp::Mul,
            });
            insts.extend(allowed.map(|&b| Inst::Binary { op, span, dst, a, b }));
        }
        if !machine.flexible_fma && dst != c && (dst == a || dst == b) {
            return insts;
        }
        for (b, c) in factors.iter().map(|&b| (b, Operand::Reg(c))).chain(memory.map(|c| (Operand::Reg(b), c))) {
            let signs = [(false, false), (true, false), (false, true), (true, true)];
            for &(negate_product, negate_addend) in &signs[..if machine.flexible_fma { 4 } else { 2 }] {
                insts.push(Inst::Fma { span, dst, a, b, c, negate_product, negate_addend });
            }
        }
        insts
    }

    /// Four registers, often with repeats among them.
    fn random_vregs(self, rng: &mut fastrand::Rng) -> [Vreg; 4] {
        let pool = [(); 4].map(|()| Vreg(rng.u8(..self.machine().registers)));
        [(); 4].map(|()| pool[rng.usize(..4)])
    }
}

fn span(bytes: u8) -> Span {
    Span { bytes, masked: false }
}

fn gprs() -> impl Iterator<Item = Gpr> {
    (0..Gpr::COUNT).map(Gpr)
}

/// Both sides of every limit on an offset, on every target.
fn offsets() -> impl Iterator<Item = i32> {
    let limits = [0, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536, 1 << 24, 0x1234_5670];
    let near = limits.into_iter().flat_map(|limit| [-64, -16, -4, -1, 0, 8].map(|step| limit + step));
    near.flat_map(|offset| [offset, -offset])
}
