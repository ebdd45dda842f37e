//! Turns a program and a plan into kernel IR, the same way for every instruction set.

mod constants;
pub(crate) mod gemm;
mod job;
pub(crate) mod looped;
pub(crate) mod sparse;
mod strips;
pub(crate) mod table;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use crate::error::Result;
use crate::ir::{Function, Inst, Label, Machine};
use crate::scalar::Precision;
use crate::verify::{Contract, verify};
pub(crate) use constants::{CacheLine, Constants, LINE};
pub(crate) use job::{Job, WIDE_BYTES, packed_stride};
pub(crate) use strips::{Columns, Strip, strips};

/// Collects one function's instructions in an arena.
pub(crate) struct Emitter<'a> {
    pub machine: Machine,
    pub precision: Precision,
    body: ArenaVec<'a, Inst>,
    labels: u32,
}

impl<'a> Emitter<'a> {
    pub fn new(arena: &'a Bump, machine: Machine, precision: Precision, expected_instructions: usize) -> Self {
        Self { machine, precision, body: ArenaVec::with_capacity_in(expected_instructions, arena), labels: 0 }
    }

    #[inline]
    pub fn push(&mut self, inst: Inst) {
        self.body.push(inst);
    }

    /// A label to be placed later.
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// A label at the next instruction.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.push(Inst::Label(label));
        label
    }

    /// The function, if it can be proved to keep its contract.
    pub fn finish(self, frame_bytes: u32, contract: Contract) -> Result<Function<'a>> {
        let function =
            Function { precision: self.precision, body: self.body.into_bump_slice(), labels: self.labels, frame_bytes };
        verify(&function, contract).map(|()| function)
    }
}
