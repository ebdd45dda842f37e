//! Windows' function tables, against the instructions that they describe.

use iced_x86::{Instruction, Mnemonic, Register};

use super::{decode, setups};
use crate::base::scalar::Precision;
use crate::base::target::Target;
use crate::compile::ir::{Function, Gpr, Inst, Vreg};
use crate::compile::isa::tests::gprs;
use crate::compile::isa::{Abi, append_function_table, encode};

/// The code, and its `UNWIND_INFO` as found through the table.
fn with_unwind_info(body: &[Inst], frame_bytes: u32, target: Target) -> (Vec<Instruction>, Vec<u8>) {
    let function = Function { precision: Precision::F64, body, labels: 0, frame_bytes };
    let mut image = [vec![0; 64], encode(&function, target, Abi::Windows)].concat();
    let place = 64..image.len();
    let table = append_function_table(&mut image, &[function], std::slice::from_ref(&place), target);
    let words = image[table.clone()].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) as usize);
    let [start, end, info] = words.collect::<Vec<_>>()[..] else { panic!("one function has one entry") };
    assert_eq!((start..end, info % 4, table.start % 4), (place.clone(), 0, 0));
    (decode(&image[place]), image[info..table.start].to_vec())
}

#[test]
fn known_prologues_have_known_bytes() {
    assert_eq!(with_unwind_info(&[], 0, Target::Avx2).1, [1, 0, 0, 0]);
    // endbr64; push rbx; sub rsp, 16; vmovups [rsp], xmm6
    let body = [Inst::Set { dst: Gpr(7), value: 1 }, Inst::Zero { dst: Vreg(6) }];
    assert_eq!(with_unwind_info(&body, 0, Target::Avx2).1, [1, 14, 4, 0, 14, 0x68, 0, 0, 9, 0x12, 5, 0x30]);
}

#[test]
fn every_change_to_the_stack_is_described() {
    for setup in setups().filter(|setup| setup.abi == Abi::Windows) {
        for frame_bytes in [0, 64, 128, 4032, 4096, 8256, Function::MAX_FRAME_BYTES] {
            for spared in 0..10 {
                let mut body: Vec<_> = gprs().skip(spared + 3).map(|dst| Inst::Set { dst, value: 1 }).collect();
                body.extend(setup.machine().masks.then_some(Inst::SetMask { lanes: Gpr(0) }));
                body.extend(setup.vregs().skip(2 * spared).map(|dst| Inst::Zero { dst }));
                let (code, info) = with_unwind_info(&body, frame_bytes, setup.target);

                let (mut slots, mut depth) = (Vec::new(), 8);
                for instruction in &code {
                    let (end, register) = (instruction.next_ip() as u8, instruction.op0_register());
                    let described = match instruction.mnemonic() {
                        Mnemonic::Push => {
                            depth += 8;
                            vec![end, (register.number() as u8) << 4]
                        }
                        Mnemonic::Add | Mnemonic::Sub if register == Register::RSP => {
                            let amount = instruction.immediate(1) as i64;
                            let bytes = if instruction.mnemonic() == Mnemonic::Sub { amount } else { -amount };
                            depth += bytes.max(0);
                            match bytes / 8 {
                                ..=0 => continue,
                                words @ ..=16 => vec![end, (words as u8 - 1) << 4 | 2],
                                words => vec![end, 1, words as u8, (words >> 8) as u8],
                            }
                        }
                        _ if instruction.memory_base() == Register::RSP && instruction.op1_register().is_xmm() => {
                            assert_eq!(depth % 16, 0, "Windows may restore vectors with aligned loads");
                            let slot = instruction.memory_displacement32() / 16;
                            vec![end, (instruction.op1_register().number() as u8) << 4 | 8, slot as u8, 0]
                        }
                        _ => continue,
                    };
                    slots.splice(..0, described);
                }
                assert_eq!(info[..4], [1, slots.first().copied().unwrap_or(0), (slots.len() / 2) as u8, 0]);
                assert_eq!(info[4..4 + slots.len()], slots);
            }
        }
    }
}
