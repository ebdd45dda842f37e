use super::{address_of, run, setups};
use crate::base::scalar::Precision;
use crate::compile::ir::{Address, Gpr, Inst, Label, Vreg};
use crate::compile::isa::tests::{Setup, gprs, offsets, span};

fn integer_setups() -> impl Iterator<Item = Setup> {
    setups().filter(|setup| setup.precision == Precision::F64)
}

fn add(dst: Gpr, value: i32) -> Inst {
    Inst::Offset { dst, src: dst.at(value) }
}

/// Asserts that `body` leaves `expected` in `result`. The IR cannot store integers, so this branches on the value.
fn check(setup: Setup, body: &[Inst], result: Gpr, expected: i64) {
    let spare = gprs().find(|&gpr| gpr != result).unwrap();
    let equal = Label(body.iter().filter(|inst| matches!(inst, Inst::Label(_))).count() as u32);
    let end = Label(equal.0 + 1);
    let mut differs = [1_u64];
    let verdict = [
        Inst::Set { dst: spare, value: expected.wrapping_neg() },
        Inst::Offset { dst: spare, src: Address { base: spare, index: Some(result), offset: 0 } },
        Inst::JumpIfBelow { value: spare, limit: 1, target: equal },
        Inst::Jump(end),
        Inst::Label(equal),
        Inst::Set { dst: spare, value: address_of(&mut differs) as i64 },
        Inst::Zero { dst: Vreg(0) },
        Inst::Store { span: span(8), dst: spare.at(0), src: Vreg(0), streaming: false },
        Inst::Label(end),
    ];
    // SAFETY: bodies only read tables of their own, and the verdict writes `differs`.
    unsafe { run(setup, &[body, &verdict].concat(), 0, [0; 4]) };
    assert_eq!(differs, [0], "{setup:?} {:?}", &body[..body.len().min(8)]);
}

#[test]
fn the_check_notices_a_wrong_value() {
    for setup in integer_setups() {
        let wrong = || check(setup, &[Inst::Set { dst: Gpr(0), value: 1 << 40 }], Gpr(0), 0);
        assert!(std::panic::catch_unwind(wrong).is_err());
    }
}

#[test]
fn constants_equal_their_copies_in_memory() {
    let values = [0, 1, -1, 0xFFFF_0000, 1 << 31, -(1 << 31), 1 << 32, -0x1_0000_0001, 0x1234_0000_9ABC_DEF0, i64::MIN];
    for setup in integer_setups() {
        for (dst, value) in gprs().flat_map(|dst| values.map(|value| (dst, value))) {
            let mut table = [0, value];
            let point = Inst::Set { dst, value: address_of(&mut table) as i64 };
            check(setup, &[point, Inst::LoadWord { dst, src: dst.at(8) }], dst, value);
            check(setup, &[point, Inst::LoadIndex { dst, src: dst.at(8) }], dst, value & 0xFFFF_FFFF);
        }
    }
}

#[test]
fn integer_arithmetic_matches_rust() {
    let mut rng = fastrand::Rng::with_seed(3);
    for setup in integer_setups() {
        for constant in offsets().chain([0, 1, 2, 4, 128, i32::MIN, i32::MAX].repeat(8)) {
            let values: Vec<i64> = gprs().map(|_| rng.i64(..)).collect();
            let value = |gpr: Gpr| values[usize::from(gpr.0)];
            let pool = [(); 3].map(|()| Gpr(rng.u8(..Gpr::COUNT)));
            let [dst, src, index] = [(); 3].map(|()| pool[rng.usize(..3)]);
            let sum = value(src).wrapping_add(constant.into());
            let indexed = Address { index: Some(index), ..src.at(constant) };
            for (inst, expected) in [
                (Inst::Offset { dst, src: src.at(constant) }, sum),
                (Inst::Offset { dst, src: indexed }, sum.wrapping_add(value(index))),
                (Inst::Scale { dst, src, factor: constant }, value(src).wrapping_mul(constant.into())),
                (Inst::Multiply { dst, src }, value(dst).wrapping_mul(value(src))),
            ] {
                let inputs = pool.map(|dst| Inst::Set { dst, value: value(dst) });
                check(setup, &[&inputs[..], &[inst]].concat(), dst, expected);
            }
        }
    }
}

#[test]
fn comparisons_are_unsigned() {
    for setup in integer_setups() {
        for (limit, gpr) in [1, 127, 128, 4095, 4096, i32::MAX].into_iter().zip(gprs().step_by(2)) {
            for value in [i64::from(limit) - 1, limit.into(), 1 << 32, -1] {
                let skip = Inst::JumpIfBelow { value: gpr, limit, target: Label(0) };
                let body = [Inst::Set { dst: gpr, value }, skip, add(gpr, 1), Inst::Label(Label(0))];
                check(setup, &body, gpr, value + i64::from(value as u64 >= limit as u64));
            }
        }
    }
}

#[test]
fn branches_reach_over_any_distance() {
    let (sum, counter, head, end) = (Gpr(4), Gpr(12), Label(0), Label(1));
    for setup in integer_setups() {
        // The longest takes over a megabyte on every target.
        for length in [1, 100, 160_000] {
            let work = vec![add(sum, 0x1001); length];
            let start = [Inst::Set { dst: sum, value: 0 }, Inst::Set { dst: counter, value: 3 }, Inst::Label(head)];
            let looped = [&start[..], &work, &[Inst::Repeat { counter, target: head }]].concat();
            check(setup, &looped, sum, 3 * 0x1001 * length as i64);

            let leave = [add(counter, -1), Inst::JumpIfBelow { value: counter, limit: 1, target: end }];
            let looped = [&start[..], &leave, &work, &[Inst::Jump(head), Inst::Label(end)]].concat();
            check(setup, &looped, sum, 2 * 0x1001 * length as i64);
        }
    }
}

#[test]
fn far_addresses_follow_their_registers() {
    const FAR: i32 = 100_000;
    let (base, index, dst, counter) = (Gpr(0), Gpr(1), Gpr(2), Gpr(3));
    let load = Inst::LoadWord { dst, src: Address { base, index: Some(index), offset: FAR } };
    let mut table = [10_i64, 11, 12];
    let origin = Inst::Set { dst: base, value: address_of(&mut table) as i64 - i64::from(FAR) };
    let start = [origin, Inst::Set { dst: index, value: 0 }, Inst::Set { dst: counter, value: 3 }, load];
    let looped = [Inst::Label(Label(0)), load, add(base, 8), Inst::Repeat { counter, target: Label(0) }];
    for setup in integer_setups() {
        for (rest, expected) in [(&[add(base, 8), load][..], 11), (&[add(index, 16), load], 12), (&looped, 12)] {
            check(setup, &[&start, rest].concat(), dst, expected);
        }
    }
}
