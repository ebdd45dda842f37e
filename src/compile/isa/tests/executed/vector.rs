use super::{INPUT, OUTPUT, address_of, run, setups, store};
use crate::compile::ir::{Address, Gpr, Hint, Inst, Span, Vreg};
use crate::compile::isa::tests::{Setup, gprs, offsets};

const UNTOUCHED: u8 = 0xEE;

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
