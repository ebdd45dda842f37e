//! Kernels that lowering makes are proved whenever one is compiled. These show that wrong ones are not.

use super::*;
use crate::base::scalar::Precision;
use crate::compile::ir::{Label, Vreg};

const SPAN: Span = Span { bytes: 32, masked: false };
const MATRIX: Gpr = Gpr(0);
const LEFT: Gpr = Gpr(1);
const STRIDE: Gpr = Gpr(2);
const SCRATCH: Gpr = Gpr(4);

/// Three rows of f64 to read: eight columns with rows 100 bytes apart, or up to 50 columns with any stride.
fn is_proved(is_fixed: bool, body: &[Inst]) -> bool {
    let mut contract = Contract::default();
    let columns = if is_fixed { Linear::of(8) } else { contract.number(0, Some(50)) };
    let row_bytes = Linear::default().plus(8, &columns);
    let matrix = contract.add(Region { rows: 3, row_bytes, stride: is_fixed.then_some(100), ..Region::default() });
    contract.arguments =
        [Content::start_of(matrix), Content::Number(columns), Content::RowOffset(matrix, 1), Content::Unknown];
    verify(&Function { precision: Precision::F64, body, labels: 2, frame_bytes: 64 }, contract).is_ok()
}

fn load(src: Address) -> Inst {
    Inst::Load { span: SPAN, dst: Vreg(0), src }
}

fn add(dst: Gpr, amount: i32) -> Inst {
    Inst::Offset { dst, src: dst.at(amount) }
}

#[test]
fn rows_have_ends_and_gaps() {
    for (offset, is_inside) in [(0, true), (32, true), (33, false), (-1, false), (96, false), (232, true), (300, false)]
    {
        assert_eq!(is_proved(true, &[load(MATRIX.at(offset))]), is_inside, "{offset}");
    }
    assert!(!is_proved(true, &[load(Gpr(3).at(0))]) && !is_proved(true, &[load(MATRIX.indexed(LEFT))]));
}

#[test]
fn only_writable_memory_is_written() {
    let store = |dst| is_proved(true, &[Inst::Store { span: SPAN, dst, src: Vreg(0), streaming: false }]);
    assert!(store(Gpr::FRAME.at(32)) && !store(Gpr::FRAME.at(33)) && !store(MATRIX.at(0)));
}

#[test]
fn counted_loops_are_checked_on_every_turn() {
    let walk = |turns, step, inside: Inst, after: i32| {
        let (start, repeat) =
            (Inst::Set { dst: SCRATCH, value: turns }, Inst::Repeat { counter: SCRATCH, target: Label(0) });
        is_proved(
            true,
            &[
                start,
                Inst::Label(Label(0)),
                load(MATRIX.at(0)),
                add(MATRIX, step),
                inside,
                repeat,
                load(MATRIX.at(after)),
            ],
        )
    };
    let nothing = Inst::Zero { dst: Vreg(0) };
    assert!(walk(2, 32, nothing, -32) && walk(3, 100, nothing, -100));
    assert!(!walk(3, 32, nothing, -96) && !walk(4, 100, nothing, -400) && !walk(2, -32, nothing, 64));
    assert!(!walk(2, 32, nothing, 0) && !walk(0, 32, nothing, 0) && !walk(2, 32, add(SCRATCH, 1), -32));
}

#[test]
fn open_loops_stay_within_the_columns_that_are_left() {
    let walk = |limit: i32, step, row, tail: Span| {
        let test = Inst::JumpIfBelow { value: LEFT, limit, target: Label(1) };
        let body = [Inst::Scale { dst: SCRATCH, src: STRIDE, factor: row }, load(MATRIX.indexed(SCRATCH))];
        let close = [add(MATRIX, step), add(LEFT, -limit), test, Inst::Jump(Label(0)), Inst::Label(Label(1))];
        let tail = [Inst::SetMask { lanes: LEFT }, Inst::Load { span: tail, dst: Vreg(0), src: MATRIX.at(0) }];
        is_proved(false, &[&[test, Inst::Label(Label(0))][..], &body, &close, &tail].concat())
    };
    let masked = Span { masked: true, ..SPAN };
    assert!(walk(4, 32, 2, masked));
    assert!(!walk(3, 24, 2, masked) && !walk(4, 40, 2, masked) && !walk(4, 32, 3, masked) && !walk(4, 32, 2, SPAN));
}

#[test]
fn stray_jumps_are_refused() {
    assert!(!is_proved(true, &[Inst::Jump(Label(0)), Inst::Label(Label(0))]));
    assert!(!is_proved(true, &[Inst::Label(Label(0)), Inst::Jump(Label(0))]));
}
