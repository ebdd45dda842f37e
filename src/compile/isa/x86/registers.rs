//! Which hardware register stands for each register of the IR.

use super::encoding::Memory;
use crate::compile::ir::{Address, Gpr, Vreg};
use crate::compile::isa::Abi;
use crate::compile::isa::usage::Usage;

const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
const RBX: u8 = 3;
pub(super) const RSP: u8 = 4;
pub(super) const RBP: u8 = 5;
const RSI: u8 = 6;
const RDI: u8 = 7;

/// Indexed by `Gpr`, with `Gpr::FRAME` last: arguments, then caller-saved registers, then the rest.
type Assignment = [u8; Gpr::COUNT as usize + 1];
const SYSTEM_V: Assignment = [RDI, RSI, RDX, RCX, RAX, 8, 9, 10, 11, RBX, 14, 15, 13, RBP];
const WINDOWS: Assignment = [RCX, RDX, 8, 9, RAX, 10, 11, RBX, RSI, RDI, 14, 15, 13, RBP];
/// r12 is left out of both, since as a base it costs a byte.
const SPARE: u8 = 12;
const ARGUMENTS: u8 = 4;

/// rbp points this far into the frame, so that negative one-byte displacements are of use too.
pub(super) const FRAME_BIAS: i32 = 128;

pub(super) struct Registers {
    abi: Abi,
    integers: Assignment,
    vector_flip: u8,
    /// The cheapest integer register that the function leaves alone.
    pub scratch: u8,
}

impl Registers {
    pub fn new(abi: Abi, has_evex: bool, usage: &Usage) -> Self {
        let integers = match abi {
            Abi::SystemV => SYSTEM_V,
            Abi::Windows => WINDOWS,
        };
        let unused = (ARGUMENTS..Gpr::COUNT).find(|&number| !usage.writes_gpr(Gpr(number)));
        let scratch = unused.map_or(SPARE, |number| integers[usize::from(number)]);
        // zmm16 to zmm31 come first: they need neither saving nor vzeroupper.
        Self { abi, integers, vector_flip: if has_evex { 16 } else { 0 }, scratch }
    }

    pub fn integer(&self, gpr: Gpr) -> u8 {
        self.integers[usize::from(gpr.0)]
    }

    pub fn vector(&self, vreg: Vreg) -> u8 {
        debug_assert!(vreg.0 < 16 + self.vector_flip);
        vreg.0 ^ self.vector_flip
    }

    pub fn memory(&self, address: Address) -> Memory {
        let bias = if address.base == Gpr::FRAME { FRAME_BIAS } else { 0 };
        Memory {
            base: self.integer(address.base),
            index: address.index.map(|index| self.integer(index)),
            displacement: address.offset - bias,
        }
    }

    pub fn must_save_integer(&self, register: u8) -> bool {
        matches!((self.abi, register), (_, RBX | RBP | 12..) | (Abi::Windows, RSI | RDI))
    }

    /// Whether the caller expects the low 16 bytes of `register` back.
    pub fn must_save_vector(&self, register: u8) -> bool {
        self.abi == Abi::Windows && (6..16).contains(&register)
    }
}
