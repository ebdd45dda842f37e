use iced_x86::{EncodingKind, Instruction, Mnemonic, OpKind, Register};

use super::{Location, addresses, decode_one, expected_location, location, setups, vector_register};
use crate::base::scalar::Precision;
use crate::base::target::Target;
use crate::compile::ir::{BinaryOp, Inst, Operand, Span};
use crate::compile::isa::tests::Setup;
use crate::math::program::Comparison;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Register(Register),
    Memory { at: Location, bytes: usize, broadcast: bool },
}

fn operands(instruction: &Instruction) -> Vec<Value> {
    let positions = (0..instruction.op_count()).filter(|&at| instruction.op_kind(at) != OpKind::Immediate8);
    positions.map(|position| operand(instruction, position)).collect()
}

fn operand(instruction: &Instruction, position: u32) -> Value {
    match instruction.op_kind(position) {
        OpKind::Register => Value::Register(instruction.op_register(position)),
        _ => Value::Memory {
            at: location(instruction),
            bytes: instruction.memory_size().size(),
            broadcast: instruction.is_broadcast(),
        },
    }
}

fn expected(setup: Setup, span: Span, operand: Operand) -> Value {
    let memory = |at, bytes: u8| Value::Memory {
        at: expected_location(setup, at),
        bytes: bytes.into(),
        broadcast: bytes < span.bytes,
    };
    match operand {
        Operand::Reg(vreg) => Value::Register(vector_register(setup, vreg, span.bytes)),
        Operand::Memory(at) => memory(at, span.bytes),
        Operand::Splat(at) => memory(at, setup.element_bytes()),
        Operand::Lane(..) => unreachable!(),
    }
}

fn name(instruction: &Instruction) -> String {
    format!("{:?}", instruction.mnemonic())
}

fn suffix(setup: Setup, span: Span) -> String {
    let width = if span.bytes == setup.element_bytes() { 's' } else { 'p' };
    format!("{width}{}", if setup.precision == Precision::F32 { 's' } else { 'd' })
}

fn unordered(a: Value, b: Value) -> [Value; 2] {
    [a.min(b), a.max(b)]
}

fn spans_with_masked(setup: Setup) -> impl Iterator<Item = Span> {
    let masked = setup.spans().filter(move |span| setup.machine().masks && span.bytes >= 16);
    setup.spans().chain(masked.map(|span| Span { masked: true, ..span }))
}

/// Decodes `inst`, and checks that it keeps to its target and its mask.
fn checked(setup: Setup, inst: Inst) -> Vec<Instruction> {
    let masking = match inst {
        Inst::Load { span, .. } if span.masked => (Register::K1, true),
        Inst::Store { span, .. } if span.masked => (Register::K1, false),
        _ => (Register::None, false),
    };
    let instructions = decode_one(setup, inst);
    for instruction in &instructions {
        assert!(setup.target == Target::Avx512 || instruction.encoding() == EncodingKind::VEX, "{inst:?}");
        assert_eq!((instruction.op_mask(), instruction.zeroing_masking()), masking, "{inst:?}");
    }
    instructions
}

fn check_move(setup: Setup, inst: Inst, mnemonic: &str, operands: [Value; 2]) {
    let [instruction] = checked(setup, inst)[..] else { panic!("{inst:?} is not one instruction") };
    let decoded = [0, 1].map(|position| operand(&instruction, position));
    assert_eq!((&*name(&instruction), decoded), (mnemonic, operands), "{setup:?} {inst:?}");
}

fn move_name(setup: Setup, span: Span) -> String {
    match span.bytes {
        4 => "Vmovss".into(),
        8 => "Vmovsd".into(),
        _ => format!("Vmovu{}", suffix(setup, span)),
    }
}

#[test]
fn moves_decode_to_their_operands() {
    for setup in setups() {
        let vregs: Vec<_> = setup.vregs().collect();
        for span in spans_with_masked(setup) {
            for (at, &vreg) in addresses().into_iter().zip(vregs.iter().cycle()) {
                let [register, memory] = [Operand::Reg(vreg), Operand::Memory(at)].map(|x| expected(setup, span, x));
                let plain = move_name(setup, span);
                let store = |streaming| Inst::Store { span, dst: at, src: vreg, streaming };
                check_move(setup, Inst::Load { span, dst: vreg, src: at }, &plain, [register, memory]);
                check_move(setup, store(false), &plain, [memory, register]);
                if span.bytes >= 16 && !span.masked {
                    check_move(setup, store(true), &format!("Vmovnt{}", suffix(setup, span)), [memory, register]);
                }

                let element = Value::Memory {
                    at: expected_location(setup, at),
                    bytes: setup.precision.bytes(),
                    broadcast: false,
                };
                let mnemonic = match (setup.precision, span.bytes) {
                    (Precision::F32, 4) | (Precision::F64, 8) => &plain,
                    (Precision::F32, _) => "Vbroadcastss",
                    (Precision::F64, 16) => "Vmovddup",
                    (Precision::F64, _) => "Vbroadcastsd",
                };
                check_move(setup, Inst::Broadcast { span, dst: vreg, src: at }, mnemonic, [register, element]);
            }
        }
    }
}

#[test]
fn upper_half_moves_decode_to_their_operands() {
    for setup in setups() {
        let vregs: Vec<_> = setup.vregs().collect();
        for span in setup.spans().filter(|span| span.bytes >= 16) {
            for (at, &vreg) in addresses().into_iter().zip(vregs.iter().cycle()) {
                let register = expected(setup, span, Operand::Reg(vreg));
                let half = expected(setup, Span { bytes: span.bytes / 2, ..span }, Operand::Memory(at));
                for (inst, stem, wanted) in [
                    (Inst::LoadUpper { span, dst: vreg, src: at }, "Vinsertf", &[register, register, half][..]),
                    (Inst::StoreUpper { span, dst: at, src: vreg }, "Vextractf", &[half, register]),
                ] {
                    let [instruction] = checked(setup, inst)[..] else { panic!("{inst:?} is not one instruction") };
                    assert_eq!(operands(&instruction), wanted, "{setup:?} {inst:?}");
                    match span.bytes {
                        16 => assert_eq!(instruction.mnemonic(), Mnemonic::Vmovhps),
                        _ => assert!(name(&instruction).starts_with(stem) && instruction.immediate8() == 1, "{inst:?}"),
                    }
                }
            }
        }
    }
}

#[test]
fn zeroing_is_an_xor_of_equal_sources() {
    for setup in setups() {
        for dst in setup.vregs() {
            let [xor] = checked(setup, Inst::Zero { dst })[..] else { panic!("not one instruction") };
            assert_eq!((xor.mnemonic(), xor.op0_register()), (Mnemonic::Vxorps, vector_register(setup, dst, 16)));
            assert_eq!(xor.op1_register(), xor.op2_register());
        }
    }
}

fn check_binary(setup: Setup, inst: Inst, instructions: &[Instruction]) {
    let Inst::Binary { op, span, dst, a, b } = inst else { unreachable!() };
    let [dst, a, b] = [Operand::Reg(dst), Operand::Reg(a), b].map(|x| expected(setup, span, x));
    // Operations on bits have no scalar form.
    let (any, packed) = (suffix(setup, span), suffix(setup, setup.full()));
    let mnemonic = match op {
        BinaryOp::Compare(_) => format!("Vcmp{any}"),
        BinaryOp::And => format!("Vand{packed}"),
        BinaryOp::AndNot => format!("Vandn{packed}"),
        BinaryOp::Or => format!("Vor{packed}"),
        _ => format!("V{}{any}", format!("{op:?}").to_lowercase()),
    };
    let mut wanted = vec![(mnemonic, vec![dst, a, b])];
    if let BinaryOp::Compare(comparison) = op {
        assert_eq!(instructions[0].immediate8(), quiet_predicate(comparison), "{setup:?} {inst:?}");
        if setup.target == Target::Avx512 {
            // k1 must go on holding the mask of the span.
            let mask = Value::Register(Register::K2);
            let widen = if setup.precision == Precision::F32 { "Vpmovm2d" } else { "Vpmovm2q" };
            wanted[0].1[0] = mask;
            wanted.push((widen.into(), vec![dst, mask]));
        }
    }
    let mut decoded: Vec<_> = instructions.iter().map(|found| (name(found), operands(found))).collect();
    if matches!(op, BinaryOp::Add | BinaryOp::Mul) && decoded[0].1[1] != a {
        decoded[0].1.swap(1, 2);
    }
    assert_eq!(decoded, wanted, "{setup:?} {inst:?}");
}

/// EQ_OQ, NEQ_UQ, LT_OQ and LE_OQ in Intel's table.
fn quiet_predicate(comparison: Comparison) -> u8 {
    match comparison {
        Comparison::Equal => 0,
        Comparison::NotEqual => 4,
        Comparison::Less => 17,
        Comparison::LessOrEqual => 18,
    }
}

fn check_arithmetic(setup: Setup, inst: Inst) {
    let instructions = checked(setup, inst);
    let (last, before) = instructions.split_last().unwrap();
    match inst {
        Inst::Binary { .. } => check_binary(setup, inst, &instructions),
        Inst::Root { span, dst, src } => {
            let [dst, src] = [dst, src].map(|vreg| expected(setup, span, Operand::Reg(vreg)));
            let wanted = if span.bytes == setup.element_bytes() { vec![dst, src, src] } else { vec![dst, src] };
            let mnemonic = format!("Vsqrt{}", suffix(setup, span));
            assert_eq!((before.len(), name(last), operands(last)), (0, mnemonic, wanted), "{setup:?} {inst:?}");
        }
        Inst::Fma { span, dst, a, b, c, negate_product, negate_addend } => {
            let [first, second, third] = [0, 1, 2].map(|position| operand(last, position));
            let [dst, a, b, c] = [Operand::Reg(dst), Operand::Reg(a), b, c].map(|x| expected(setup, span, x));
            assert_eq!((first, before.len()), (dst, usize::from(![a, b, c].contains(&dst))), "{setup:?} {inst:?}");
            let incoming = before.first().map_or(dst, |copy| {
                assert!(name(copy) == "Vmovaps" || name(copy) == move_name(setup, span), "{setup:?} {inst:?}");
                assert_eq!(operand(copy, 0), dst);
                operand(copy, 1)
            });

            let stem =
                format!("Vf{}m{}", ["", "n"][usize::from(negate_product)], ["add", "sub"][usize::from(negate_addend)]);
            let name = name(last);
            let order = name.strip_prefix(&stem).and_then(|rest| rest.strip_suffix(&suffix(setup, span)));
            // The three digits name the two factors and the addend.
            let digits = order.unwrap_or_else(|| panic!("{name} for {inst:?}")).as_bytes();
            let [x, y, z] = [0, 1, 2].map(|at| [incoming, second, third][usize::from(digits[at] - b'1')]);
            assert_eq!((unordered(x, y), z), (unordered(a, b), c), "{setup:?} {inst:?}");
        }
        _ => unreachable!(),
    }
}

#[test]
fn arithmetic_decodes_to_its_operands() {
    let mut rng = fastrand::Rng::with_seed(1);
    for setup in setups() {
        for span in spans_with_masked(setup) {
            for at in addresses() {
                for inst in setup.arithmetic(span, setup.random_vregs(&mut rng), at) {
                    check_arithmetic(setup, inst);
                }
            }
        }
    }
}
