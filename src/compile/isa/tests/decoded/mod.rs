//! x86 code, read back with iced-x86.

mod integer;
mod layout;
mod unwind;
mod vector;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, Register};

use super::{Setup, gprs, offsets};
use crate::base::target::Target;
use crate::compile::ir::{Address, Gpr, Inst, Vreg};
use crate::compile::isa::Abi;

/// Base, index and displacement.
type Location = (Register, Register, i32);

fn setups() -> impl Iterator<Item = Setup> {
    Setup::all().filter(|setup| setup.target != Target::Neon)
}

/// The instructions after the `endbr64` that every function must start with.
fn decode(code: &[u8]) -> Vec<Instruction> {
    let instructions: Vec<_> = Decoder::new(64, code, DecoderOptions::NONE).into_iter().collect();
    assert!(!instructions.iter().any(Instruction::is_invalid), "{code:02x?}");
    assert_eq!(instructions[0].mnemonic(), Mnemonic::Endbr64);
    instructions[1..].to_vec()
}

/// The instructions for `inst` alone, without prologue and epilogue.
fn decode_one(setup: Setup, inst: Inst) -> Vec<Instruction> {
    let mut instructions = decode(&setup.encode(&[inst], 0));
    instructions.retain(|instruction| {
        !matches!(instruction.mnemonic(), Mnemonic::Push | Mnemonic::Pop | Mnemonic::Vzeroupper | Mnemonic::Ret)
            && instruction.op0_register() != Register::RSP
            && instruction.memory_base() != Register::RSP
    });
    instructions
}

fn integer_register(setup: Setup, gpr: Gpr) -> Register {
    use Register::{R8, R9, R10, R11, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI};
    let registers = match setup.abi {
        Abi::SystemV => [RDI, RSI, RDX, RCX, RAX, R8, R9, R10, R11, RBX, R14, R15, R13, RBP],
        Abi::Windows => [RCX, RDX, R8, R9, RAX, R10, R11, RBX, RSI, RDI, R14, R15, R13, RBP],
    };
    registers[usize::from(gpr.0)]
}

fn vector_register(setup: Setup, vreg: Vreg, bytes: u8) -> Register {
    let first = match bytes {
        64 => Register::ZMM0,
        32 => Register::YMM0,
        _ => Register::XMM0,
    };
    first + u32::from(if setup.target == Target::Avx512 { (vreg.0 + 16) % 32 } else { vreg.0 })
}

fn expected_location(setup: Setup, address: Address) -> Location {
    let index = address.index.map_or(Register::None, |index| integer_register(setup, index));
    let bias = if address.base == Gpr::FRAME { 128 } else { 0 };
    (integer_register(setup, address.base), index, address.offset - bias)
}

fn location(instruction: &Instruction) -> Location {
    assert_eq!(instruction.memory_index_scale(), 1);
    (instruction.memory_base(), instruction.memory_index(), instruction.memory_displacement32() as i32)
}

/// Every pair of base and index, and every class of displacement.
fn addresses() -> Vec<Address> {
    let indices = || gprs().map(Some).chain([None]);
    let pairs = gprs().chain([Gpr::FRAME]).flat_map(|base| indices().map(move |index| (base, index)));
    let offsets: Vec<_> = offsets().collect();
    let pairs = pairs.zip(offsets.iter().cycle()).map(|((base, index), &offset)| Address { base, index, offset });
    pairs.chain(gprs().map(|base| base.at(0))).chain([Gpr::FRAME.at(128)]).collect()
}
