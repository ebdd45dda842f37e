//! What results cannot show: the length of encodings, alignment, and the cost of a call.

use iced_x86::{Mnemonic, Register};

use super::{decode, decode_one, setups};
use crate::base::scalar::Precision;
use crate::base::target::Target;
use crate::compile::ir::{BinaryOp, Function, Gpr, Inst, Label, Operand, Vreg};
use crate::compile::isa::Abi;
use crate::compile::isa::tests::{Setup, span};

#[test]
fn the_shortest_form_is_chosen() {
    let load = |bytes, dst, offset| Inst::Load { span: span(bytes), dst: Vreg(dst), src: Gpr(0).at(offset) };
    let binary = |op| Inst::Binary { op, span: span(32), dst: Vreg(9), a: Vreg(1), b: Operand::Reg(Vreg(8)) };
    let cases = [
        (Target::Avx2, load(32, 15, 0), 4),
        (Target::Avx2, load(32, 15, -128), 5),
        (Target::Avx2, load(32, 15, 128), 8),
        (Target::Avx2, binary(BinaryOp::Add), 4),
        (Target::Avx2, binary(BinaryOp::Sub), 5),
        (Target::Avx2, Inst::Zero { dst: Vreg(15) }, 4),
        (Target::Avx512, load(64, 0, 127 * 64), 7),
        (Target::Avx512, load(64, 0, 8), 10),
        (Target::Avx512, load(32, 16, 32), 5),
        (Target::Avx512, load(32, 16, 128), 7),
        (Target::Avx2, Inst::Set { dst: Gpr(4), value: 0 }, 2),
        (Target::Avx2, Inst::Set { dst: Gpr(4), value: 1 }, 5),
        (Target::Avx2, Inst::Offset { dst: Gpr(0), src: Gpr(0).at(128) }, 4),
        (Target::Avx2, Inst::Scale { dst: Gpr(0), src: Gpr(1), factor: 40 }, 4),
    ];
    for (target, inst, bytes) in cases {
        let setup = Setup { target, abi: Abi::SystemV, precision: Precision::F64 };
        assert_eq!(decode_one(setup, inst)[0].len(), bytes, "{inst:?}");
    }
}

#[test]
fn a_small_kernel_pays_only_for_dirty_upper_halves() {
    for setup in setups().filter(|setup| setup.abi == Abi::SystemV) {
        for (dst, span) in setup.vregs().flat_map(|dst| setup.spans().map(move |span| (dst, span))) {
            let code = decode(&setup.encode(&[Inst::Load { span, dst, src: Gpr(0).at(0) }], 0));
            let dirty = span.bytes > 16 && (setup.target == Target::Avx2 || dst.0 >= 16);
            let epilogue: Vec<_> = code[1..].iter().map(|instruction| instruction.mnemonic()).collect();
            assert_eq!(epilogue, [Mnemonic::Vzeroupper, Mnemonic::Ret][usize::from(!dirty)..]);
        }
    }
}

#[test]
fn loops_are_aligned_where_that_is_cheap_and_jump_back_briefly() {
    for setup in setups() {
        for (before, inside) in (0..32).flat_map(|before| (40..44).map(move |inside| (before, inside))) {
            // A register copy takes three bytes, and so does the decrement.
            let copy = Inst::Offset { dst: Gpr(1), src: Gpr(2).at(0) };
            let mut body = vec![copy; before];
            body.push(Inst::Label(Label(0)));
            body.extend(vec![copy; inside]);
            body.push(Inst::Repeat { counter: Gpr(0), target: Label(0) });

            let code = decode(&setup.encode(&body, 0));
            let jump = code[code.len() - 2];
            let unaligned = code[0].ip() + 3 * before as u64;
            let head = if unaligned % 32 > 16 { unaligned.next_multiple_of(32) } else { unaligned };
            assert_eq!((jump.near_branch64(), jump.len()), (head, if inside <= 41 { 2 } else { 6 }));
            let mut padding = code.iter().filter(|instruction| (unaligned..head).contains(&instruction.ip()));
            assert!(padding.all(|instruction| instruction.mnemonic() == Mnemonic::Nop));
        }
    }
}

#[test]
fn every_page_of_a_large_frame_is_probed() {
    for setup in setups() {
        let code = decode(&setup.encode(&[], Function::MAX_FRAME_BYTES));
        let probes = code.windows(2).filter(|pair| {
            (pair[0].mnemonic(), pair[0].op0_register(), pair[1].memory_base())
                == (Mnemonic::Sub, Register::RSP, Register::RSP)
                && pair[0].immediate(1) == 4096
        });
        assert_eq!(probes.count() as u32, Function::MAX_FRAME_BYTES / 4096);
    }
}
