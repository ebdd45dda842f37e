//! Collects a function's instructions. The only way to a finished function leads through the proof of bounds.

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::ir::{Function, Inst, Label, Machine};
use super::verify::{Contract, verify};
use crate::base::error::Result;
use crate::base::scalar::Precision;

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

    pub fn extend(&mut self, insts: impl IntoIterator<Item = Inst>) {
        self.body.extend(insts);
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
