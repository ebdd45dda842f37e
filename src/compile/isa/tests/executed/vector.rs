use super::{address_of, run, setups};
use crate::base::scalar::Precision;
use crate::compile::ir::{Address, BinaryOp, Gpr, Hint, Inst, Operand, Span, Vreg};
use crate::compile::isa::tests::{Setup, gprs, offsets};

const INPUT: Gpr = Gpr(0);
const OUTPUT: Gpr = Gpr(1);
const UNTOUCHED: u8 = 0xEE;

/// The bytes of some elements.
fn pack(setup: Setup, values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    match setup.precision {
        Precision::F32 => values.into_iter().flat_map(|value| (value as f32).to_ne_bytes()).collect(),
        Precision::F64 => values.into_iter().flat_map(f64::to_ne_bytes).collect(),
    }
}

fn store(span: Span, dst: Address, src: Vreg) -> Inst {
    Inst::Store { span, dst, src, streaming: false }
}

/// Runs `body` from 256 distinct bytes to an aligned output of 256, and returns that output.
fn transform(setup: Setup, body: &[Inst], argument: usize) -> Vec<u8> {
    #[repr(align(64))]
    struct Aligned([u8; 256]);
    let (mut input, mut output) = (counting(0..256), Aligned([UNTOUCHED; 256]));
    // SAFETY: every body in this file stays within the two buffers.
    unsafe { run(setup, body, 0, [address_of(&mut input), address_of(&mut output.0), argument, 0]) };
    output.0.to_vec()
}

fn counting(range: std::ops::Range<usize>) -> Vec<u8> {
    range.map(|byte| byte as u8).collect()
}

fn padded(mut bytes: Vec<u8>, len: usize, filler: u8) -> Vec<u8> {
    bytes.resize(len, filler);
    bytes
}

/// One lane of the result. Register `n` holds row `n` of `rows`, and memory holds the last row.
fn evaluate(setup: Setup, inst: Inst, rows: &[Vec<f64>], lane: usize) -> f64 {
    let value = |operand| match operand {
        Operand::Reg(vreg) => rows[usize::from(vreg.0)][lane],
        Operand::Lane(vreg, lane) => rows[usize::from(vreg.0)][usize::from(lane)],
        Operand::Memory(_) => rows[rows.len() - 1][lane],
        Operand::Splat(_) => rows[rows.len() - 1][0],
    };
    let signed = |value: f64, negate| if negate { -value } else { value };
    match inst {
        Inst::Binary { op: BinaryOp::Add, a, b, .. } => value(Operand::Reg(a)) + value(b),
        Inst::Binary { op: BinaryOp::Sub, a, b, .. } => value(Operand::Reg(a)) - value(b),
        Inst::Binary { op: BinaryOp::Mul, a, b, .. } => value(Operand::Reg(a)) * value(b),
        Inst::Fma { a, b, c, negate_product, negate_addend, .. } => {
            let (a, b, c) = (signed(value(Operand::Reg(a)), negate_product), value(b), signed(value(c), negate_addend));
            match setup.precision {
                Precision::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
                Precision::F64 => a.mul_add(b, c),
            }
        }
        _ => unreachable!(),
    }
}

#[test]
fn arithmetic_matches_rust_bit_for_bit() {
    let mut rng = fastrand::Rng::with_seed(2);
    for setup in setups() {
        let (full, registers) = (setup.full(), setup.machine().registers);
        let mut random_row = |_| (0..16).map(|_| setup.precision.round(rng.f64() - 0.5)).collect();
        let rows: Vec<Vec<f64>> = (0..=registers).map(&mut random_row).collect();
        let mut input = pack(setup, rows.concat());
        let row = |number: u8| INPUT.at(i32::from(number) * 16 * i32::from(setup.element_bytes()));

        for span in setup.spans().flat_map(|span| [span; 40]) {
            let (vregs, bytes) = (setup.random_vregs(&mut rng), usize::from(span.bytes));
            let insts = setup.arithmetic(span, vregs, row(registers));
            let mut body = Vec::new();
            for (number, &inst) in insts.iter().enumerate() {
                body.extend(vregs.map(|dst| Inst::Load { span: full, dst, src: row(dst.0) }));
                body.extend([inst, store(span, OUTPUT.at((number * bytes) as i32), vregs[0])]);
            }
            let mut output = vec![0_u8; insts.len() * bytes];
            // SAFETY: the body reads rows of the input, and writes one span of the output for each instruction.
            unsafe { run(setup, &body, 0, [address_of(&mut input), address_of(&mut output), 0, 0]) };
            for (inst, result) in insts.into_iter().zip(output.chunks(bytes)) {
                let lanes = 0..bytes / setup.precision.bytes();
                assert_eq!(result, pack(setup, lanes.map(|l| evaluate(setup, inst, &rows, l))), "{setup:?} {inst:?}");
            }
        }
    }
}

#[test]
fn moves_cover_exactly_their_span() {
    for setup in setups() {
        let (full, element) = (setup.full(), setup.precision.bytes());
        for (span, dst) in setup.spans().flat_map(|span| setup.vregs().map(move |dst| (span, dst))) {
            let (bytes, src) = (usize::from(span.bytes), INPUT.at(3));
            let check = |inst, stored, expected| {
                let body = [Inst::Load { span: full, dst, src: INPUT.at(100) }, inst, store(stored, OUTPUT.at(0), dst)];
                assert_eq!(transform(setup, &body, 0), padded(expected, 256, UNTOUCHED), "{setup:?} {inst:?}");
            };
            check(Inst::Load { span, dst, src }, full, padded(counting(3..3 + bytes), full.bytes.into(), 0));
            check(Inst::Broadcast { span, dst, src }, span, counting(3..3 + element).repeat(bytes / element));
            check(Inst::Zero { dst }, full, vec![0; full.bytes.into()]);
        }
    }
}

#[test]
fn upper_half_moves_leave_the_lower_half_alone() {
    for setup in setups() {
        for span in setup.spans().filter(|span| span.bytes >= 16) {
            for (dst, offset) in setup.vregs().zip([0, 3, 128, 160].into_iter().cycle()) {
                let body = [
                    Inst::Load { span, dst, src: INPUT.at(50) },
                    Inst::LoadUpper { span, dst, src: INPUT.at(offset as i32) },
                    store(span, OUTPUT.at(0), dst),
                    Inst::StoreUpper { span, dst: OUTPUT.at(132), src: dst },
                ];
                let [lower, upper] = [50, offset].map(|first| counting(first..first + usize::from(span.bytes / 2)));
                let expected = [padded([lower, upper.clone()].concat(), 132, UNTOUCHED), upper].concat();
                assert_eq!(transform(setup, &body, 0), padded(expected, 256, UNTOUCHED), "{setup:?} {body:?}");
            }
        }
    }
}

#[test]
fn masked_moves_cover_the_first_lanes() {
    for setup in setups().filter(|setup| setup.machine().masks) {
        for whole in setup.spans().filter(|span| span.bytes >= 16) {
            let (span, dst) = (Span { masked: true, ..whole }, Vreg(0));
            for lanes in 0..usize::from(span.bytes / setup.element_bytes()) {
                // With every integer register taken, the mask needs a spare one.
                let taken = gprs().skip(4).take(lanes * 3).map(|dst| Inst::Offset { dst, src: INPUT.at(0) });
                let mut body: Vec<_> = taken.collect();
                body.extend([
                    Inst::SetMask { lanes: Gpr(2) },
                    Inst::Load { span: whole, dst, src: INPUT.at(0) },
                    store(span, OUTPUT.at(0), dst),
                    Inst::Load { span, dst, src: INPUT.at(0) },
                    store(whole, OUTPUT.at(128), dst),
                ]);
                let covered = counting(0..lanes * setup.precision.bytes());
                let expected = [padded(covered.clone(), 128, UNTOUCHED), padded(covered, span.bytes.into(), 0)];
                assert_eq!(transform(setup, &body, lanes), padded(expected.concat(), 256, UNTOUCHED));
            }
        }
    }
}

#[test]
fn neighbouring_moves_work_at_any_offset() {
    const INDEX: usize = 1000;
    for setup in setups() {
        for span in setup.spans() {
            for (case, offset) in offsets().enumerate() {
                let (bytes, index) = (i32::from(span.bytes), (case % 3 == 0).then_some(Gpr(2)));
                let at = |base, slot: i32| Address { base, index, offset: offset + slot * bytes };
                let back = -offset - index.map_or(0, |_| INDEX as i32);
                let mut body = [INPUT, OUTPUT].map(|dst| Inst::Offset { dst, src: dst.at(back) }).to_vec();
                let (slots, streaming) = ([0, 1, 3, 2], bytes >= 16 && case % 5 < 2);
                let vreg = |slot: i32| Vreg(slot as u8);
                body.extend(
                    [Hint::Read, Hint::Write, Hint::Later].map(|hint| Inst::Prefetch { hint, at: at(INPUT, 9) }),
                );
                body.extend(slots.map(|slot| Inst::Load { span, dst: vreg(slot), src: at(INPUT, slot) }));
                body.extend(slots.map(|slot| Inst::Store { span, dst: at(OUTPUT, slot), src: vreg(slot), streaming }));
                let expected = padded(counting(0..4 * bytes as usize), 256, UNTOUCHED);
                assert_eq!(transform(setup, &body, INDEX), expected, "{setup:?} {body:?}");
            }
        }
    }
}

#[test]
fn the_later_of_two_loads_into_one_register_wins() {
    for setup in setups() {
        let (span, dst) = (setup.full(), Vreg(0));
        let load = |offset| Inst::Load { span, dst, src: INPUT.at(offset) };
        let output = transform(setup, &[load(span.bytes.into()), load(0), store(span, OUTPUT.at(0), dst)], 0);
        assert_eq!(output, padded(counting(0..span.bytes.into()), 256, UNTOUCHED));
    }
}
