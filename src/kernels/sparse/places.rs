//! Where a sparse kernel finds things: its integer registers, and the addresses of rows and constants.

use super::select::Matrix;
use crate::base::scalar::Precision;
use crate::compile::ir::{Address, Gpr, Hint, Inst, Machine, Span, Vreg};
use crate::compile::panel::Geometry;
use crate::compile::staging::Stride;
use crate::compile::strips::{Columns, Strip};
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::matrix::signature::Signature;
use crate::system::caches::LINE;

pub(super) const CONSTANTS: Gpr = Gpr(0);
/// The current column of each operand.
pub(super) const POINTERS: [Gpr; 2] = [Gpr(1), Gpr(2)];
pub(super) const PANEL: Gpr = Gpr(3);
pub(super) const COUNTER: Gpr = Gpr(4);
pub(super) const CARRIED: Gpr = Gpr(5);
/// The next panel of each operand.
pub(super) const NEXT: [Gpr; 2] = [Gpr(6), Gpr(7)];
/// A kernel with strides in registers does not prefetch the next panel.
pub(super) const STRIDES: [Gpr; 2] = NEXT;
const FIRST_ROW_OFFSET: u8 = 8;
const ROW_OFFSETS: usize = (Gpr::COUNT - FIRST_ROW_OFFSET) as usize;

/// Far enough to cover a miss in the second-level cache, near enough to stay in the first.
const AHEAD: i32 = 128;
/// In rows no longer than this, there is too little ahead to look that far.
const SHORT_ROW: usize = 512;

pub(super) struct Places<'a> {
    pub machine: Machine,
    pub precision: Precision,
    plan: &'a Plan,
    signature: &'a Signature,
    geometry: &'a Geometry,
    /// Copies of each constant in a row, which make it a whole vector in memory.
    pub replicas: usize,
    /// Bytes between the carried values of one vector and those of the next.
    pub carried_step: usize,
    vector_offsets: Vec<i32>,
    /// The rows whose offsets are in registers, the most recently used last.
    offsets: Vec<(Matrix, u32, Gpr)>,
    prefetched: rustc_hash::FxHashSet<(Matrix, u32, i32)>,
}

impl<'a> Places<'a> {
    pub fn new(
        machine: Machine,
        precision: Precision,
        plan: &'a Plan,
        signature: &'a Signature,
        geometry: &'a Geometry,
        replicas: usize,
        carried_step: usize,
    ) -> Self {
        let (vector_offsets, offsets, prefetched) = Default::default();
        Self {
            machine,
            precision,
            plan,
            signature,
            geometry,
            replicas,
            carried_step,
            vector_offsets,
            offsets,
            prefetched,
        }
    }

    /// Starts on the straight-line code of one strip.
    pub fn begin(&mut self, strip: &Strip) {
        self.vector_offsets = strip.vectors.iter().map(|vector| vector.offset).collect();
        self.offsets.clear();
        self.prefetched.clear();
    }

    /// The integer registers that this kernel has no other use for.
    pub fn spare_registers(&self) -> Vec<Gpr> {
        let mut spare = Vec::from_iter((self.carried_step == 0).then_some(CARRIED));
        if !self.geometry.strides.contains(&Stride::Any) {
            spare.extend(NEXT.into_iter().filter(|_| self.plan.prefetch != Prefetch::NextPanel));
            spare.extend((FIRST_ROW_OFFSET..Gpr::COUNT).map(Gpr));
        }
        spare
    }

    pub fn streams(&self, matrix: Matrix) -> bool {
        self.is_output(matrix) && self.plan.stores == Stores::NonTemporal
    }

    fn is_output(&self, matrix: Matrix) -> bool {
        matches!(matrix, Matrix::Operand(operand) if self.signature.operands[usize::from(operand)].role.has_outputs())
    }

    pub fn load_constant(&self, index: u32, span: Span, dst: Vreg) -> Inst {
        let src = CONSTANTS.at((index as usize * self.replicas * self.precision.bytes()) as i32);
        match (self.machine.lane_operands, self.replicas) {
            (true, _) => Inst::Load { span: Span { bytes: self.machine.vector_bytes, masked: false }, dst, src },
            (false, 1) => Inst::Broadcast { span, dst, src },
            (false, _) => Inst::Load { span, dst, src },
        }
    }

    /// The address of one vector of a row. Any instructions that it takes are added to `body`.
    pub fn row(
        &mut self,
        matrix: Matrix,
        row: u32,
        vector: usize,
        is_store: bool,
        body: &mut Vec<Option<Inst>>,
    ) -> Address {
        let (base, stride, stride_register) = match matrix {
            Matrix::Operand(operand) => {
                let operand = usize::from(operand);
                (POINTERS[operand], self.geometry.strides[operand], STRIDES[operand])
            }
            Matrix::Carried => {
                let offset = vector * self.carried_step + row as usize * self.plan.vector_bytes(&self.machine);
                return CARRIED.at(offset as i32);
            }
        };
        let offset = self.vector_offsets[vector];
        let address = match stride {
            Stride::Fixed(bytes) => base.at((row as usize * bytes) as i32 + offset),
            Stride::Any if row == 0 => base.at(offset),
            Stride::Any => Address { offset, ..base.indexed(self.row_offset(matrix, row, stride_register, body)) },
        };
        if let Some(ahead) = self.distance_ahead(row)
            && !(is_store && self.streams(matrix))
            && self.prefetched.insert((matrix, row, offset / LINE as i32))
        {
            let hint = if self.is_output(matrix) { Hint::Write } else { Hint::Read };
            body.push(Some(Inst::Prefetch { hint, at: Address { offset: address.offset + ahead, ..address } }));
        }
        address
    }

    /// How far ahead a row is prefetched, if it is.
    fn distance_ahead(&self, row: u32) -> Option<i32> {
        let strip_bytes = self.vector_offsets.len() * self.plan.vector_bytes(&self.machine);
        let is_short =
            matches!(self.geometry.columns, Columns::Fixed(columns) if columns * self.precision.bytes() <= SHORT_ROW);
        match self.plan.prefetch {
            // All rows would reach a new line on the same turn. Fetching half of them a turn early evens that out.
            Prefetch::Ahead if is_short => (strip_bytes >= LINE || row.is_multiple_of(2)).then_some(strip_bytes as i32),
            Prefetch::Ahead => Some(AHEAD.max(strip_bytes as i32)),
            _ => None,
        }
    }

    fn row_offset(&mut self, matrix: Matrix, row: u32, stride: Gpr, body: &mut Vec<Option<Inst>>) -> Gpr {
        let register = match self.offsets.iter().position(|known| (known.0, known.1) == (matrix, row)) {
            Some(known) => self.offsets.remove(known).2,
            None => {
                let unused = Gpr(FIRST_ROW_OFFSET + self.offsets.len() as u8);
                let dst = if self.offsets.len() < ROW_OFFSETS { unused } else { self.offsets.remove(0).2 };
                body.push(Some(Inst::Scale { dst, src: stride, factor: row as i32 }));
                dst
            }
        };
        self.offsets.push((matrix, row, register));
        register
    }
}
