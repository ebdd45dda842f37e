use super::{INPUT, OUTPUT, address_of, run, setups, store};
use crate::base::scalar::Precision;
use crate::compile::ir::{BinaryOp, Gpr, Inst, Operand, Span, Vreg};
use crate::compile::isa::tests::Setup;
use crate::math::program::Comparison;

/// The elements of the widest register.
type Row = [f64; 16];

/// The bytes of some elements.
fn pack(setup: Setup, values: &[f64]) -> Vec<u8> {
    match setup.precision {
        Precision::F32 => values.iter().flat_map(|&value| (value as f32).to_ne_bytes()).collect(),
        Precision::F64 => values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
    }
}

fn is_nan(setup: Setup, element: &[u8]) -> bool {
    match setup.precision {
        Precision::F32 => f32::from_ne_bytes(element.try_into().unwrap()).is_nan(),
        Precision::F64 => f64::from_ne_bytes(element.try_into().unwrap()).is_nan(),
    }
}

/// Whether `found` may be this lane of the result. Register `n` holds row `n` of `rows`, and memory holds the last row.
fn is_right(setup: Setup, inst: Inst, rows: &[Row], lane: usize, found: &[u8]) -> bool {
    let value = |operand| match operand {
        Operand::Reg(vreg) => rows[usize::from(vreg.0)][lane],
        Operand::Lane(vreg, lane) => rows[usize::from(vreg.0)][usize::from(lane)],
        Operand::Memory(_) => rows[rows.len() - 1][lane],
        Operand::Splat(_) => rows[rows.len() - 1][0],
    };
    let is = |number: f64| if number.is_nan() { is_nan(setup, found) } else { found == pack(setup, &[number]) };
    let signed = |value: f64, negate| if negate { -value } else { value };
    match inst {
        Inst::Binary { op, a, b, .. } => {
            let (a, b) = (value(Operand::Reg(a)), value(b));
            let is_bitwise = |combine: fn((u8, u8)) -> u8| {
                pack(setup, &[a]).into_iter().zip(pack(setup, &[b])).map(combine).eq(found.iter().copied())
            };
            match op {
                BinaryOp::Add => is(a + b),
                BinaryOp::Sub => is(a - b),
                BinaryOp::Mul => is(a * b),
                BinaryOp::Div => is(a / b),
                BinaryOp::Min | BinaryOp::Max if b.is_nan() => is(b),
                // Targets differ on these, and on which of two zeros is the less.
                BinaryOp::Min | BinaryOp::Max if a.is_nan() || a == b => is(a) || is(b),
                BinaryOp::Min => is(a.min(b)),
                BinaryOp::Max => is(a.max(b)),
                BinaryOp::Compare(test) => found.iter().all(|&byte| byte == if holds(test, a, b) { 0xFF } else { 0 }),
                BinaryOp::And => is_bitwise(|(a, b)| a & b),
                BinaryOp::AndNot => is_bitwise(|(a, b)| !a & b),
                BinaryOp::Or => is_bitwise(|(a, b)| a | b),
            }
        }
        Inst::Root { src, .. } => is(value(Operand::Reg(src)).sqrt()),
        Inst::Fma { a, b, c, negate_product, negate_addend, .. } => {
            let (a, b, c) = (signed(value(Operand::Reg(a)), negate_product), value(b), signed(value(c), negate_addend));
            match setup.precision {
                Precision::F32 => is((a as f32).mul_add(b as f32, c as f32).into()),
                Precision::F64 => is(a.mul_add(b, c)),
            }
        }
        _ => unreachable!(),
    }
}

fn holds(comparison: Comparison, a: f64, b: f64) -> bool {
    match comparison {
        Comparison::Less => a < b,
        Comparison::LessOrEqual => a <= b,
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
    }
}

/// Runs every arithmetic instruction on these registers. There is a row for each register, and one for memory.
fn check_arithmetic(setup: Setup, span: Span, vregs: [Vreg; 4], rows: &[Row]) {
    let row = |number: u8| INPUT.at(i32::from(number) * 16 * i32::from(setup.element_bytes()));
    let (insts, bytes) = (setup.arithmetic(span, vregs, row(setup.machine().registers)), usize::from(span.bytes));
    let mut body = Vec::new();
    for (number, &inst) in insts.iter().enumerate() {
        body.extend(vregs.map(|dst| Inst::Load { span: setup.full(), dst, src: row(dst.0) }));
        body.extend([inst, store(span, OUTPUT.at((number * bytes) as i32), vregs[0])]);
    }
    let (mut input, mut output) = (pack(setup, rows.as_flattened()), vec![0_u8; insts.len() * bytes]);
    // SAFETY: the body reads rows of the input, and writes one span of the output for each instruction.
    unsafe { run(setup, &body, 0, [address_of(&mut input), address_of(&mut output), 0, 0]) };
    for (inst, result) in insts.into_iter().zip(output.chunks(bytes)) {
        for (lane, found) in result.chunks(setup.precision.bytes()).enumerate() {
            assert!(is_right(setup, inst, rows, lane, found), "{setup:?} {inst:?}: lane {lane} is {found:02x?}");
        }
    }
}

#[test]
fn arithmetic_matches_rust_bit_for_bit() {
    let mut rng = fastrand::Rng::with_seed(2);
    for setup in setups() {
        let mut random_row = |_| [(); 16].map(|()| setup.precision.round(rng.f64() - 0.5));
        let rows: Vec<Row> = (0..=setup.machine().registers).map(&mut random_row).collect();
        for span in setup.spans().flat_map(|span| [span; 40]) {
            check_arithmetic(setup, span, setup.random_vregs(&mut rng), &rows);
        }
    }
}

#[test]
fn every_pair_of_special_values_matches_rust() {
    for setup in setups() {
        let subnormal = if setup.precision == Precision::F32 { f32::from_bits(3).into() } else { f64::from_bits(3) };
        let special = [f64::NAN, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, subnormal, 1.0, -1.5];
        let rotated = |first: usize| -> Row { std::array::from_fn(|lane| special[(first + lane) % special.len()]) };
        let [dst, a, b, c] = [0, 1, 2, 3].map(Vreg);
        for span in setup.spans() {
            // Each lane meets every pair, as `a` and as `b` in a register or in memory.
            for pair in 0..special.len().pow(2) {
                let mut rows = vec![rotated(pair % special.len()); usize::from(setup.machine().registers) + 1];
                rows[usize::from(a.0)] = rotated(pair / special.len());
                check_arithmetic(setup, span, [dst, a, b, c], &rows);
            }
        }
    }
}

#[test]
fn a_comparison_leaves_the_mask_alone() {
    for setup in setups().filter(|setup| setup.machine().masks) {
        let (span, dst) = (Span { masked: true, ..setup.full() }, Vreg(0));
        let body = [
            Inst::SetMask { lanes: Gpr(2) },
            Inst::Zero { dst },
            Inst::Binary { op: BinaryOp::Compare(Comparison::Equal), span, dst, a: dst, b: Operand::Reg(dst) },
            store(span, OUTPUT.at(0), dst),
        ];
        let (mut output, mut expected) = ([0_u8; 64], [0_u8; 64]);
        // SAFETY: the body writes at most one vector.
        unsafe { run(setup, &body, 0, [0, address_of(&mut output), 3, 0]) };
        expected[..3 * setup.precision.bytes()].fill(0xFF);
        assert_eq!(output, expected, "{setup:?}");
    }
}
