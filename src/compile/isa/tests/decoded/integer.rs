use iced_x86::{Mnemonic, Register};

use super::{addresses, decode_one, expected_location, integer_register, location, setups};
use crate::compile::ir::{Gpr, Hint, Inst};
use crate::compile::isa::tests::gprs;

#[test]
fn integer_loads_decode_to_their_operands() {
    for setup in setups() {
        for (src, dst) in addresses().into_iter().flat_map(|src| gprs().map(move |dst| (src, dst))) {
            for (inst, bytes) in [(Inst::LoadIndex { dst, src }, 4), (Inst::LoadWord { dst, src }, 8)] {
                let [load] = decode_one(setup, inst)[..] else { panic!("{inst:?} is not one instruction") };
                assert_eq!((load.mnemonic(), load.memory_size().size()), (Mnemonic::Mov, bytes));
                assert_eq!(load.op0_register().number(), integer_register(setup, dst).number());
                assert_eq!(location(&load), expected_location(setup, src));
            }
        }
    }
}

#[test]
fn prefetches_decode_to_their_hint() {
    let hints =
        [(Hint::Read, Mnemonic::Prefetcht0), (Hint::Write, Mnemonic::Prefetchw), (Hint::Later, Mnemonic::Prefetcht1)];
    for setup in setups() {
        for (at, (hint, mnemonic)) in addresses().into_iter().flat_map(|at| hints.map(|hint| (at, hint))) {
            let [prefetch] = decode_one(setup, Inst::Prefetch { hint, at })[..] else { panic!("not one instruction") };
            assert_eq!((prefetch.mnemonic(), location(&prefetch)), (mnemonic, expected_location(setup, at)));
        }
    }
}

#[test]
fn the_mask_is_built_in_a_register_that_holds_no_argument() {
    for setup in setups().filter(|setup| setup.machine().masks) {
        let kmov = *decode_one(setup, Inst::SetMask { lanes: Gpr(3) }).last().unwrap();
        let expected = (Mnemonic::Kmovw, Register::K1, Register::EAX);
        assert_eq!((kmov.mnemonic(), kmov.op0_register(), kmov.op1_register()), expected);
    }
}
