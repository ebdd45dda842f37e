//! Where a sparse kernel finds things: its integer registers, and the addresses of rows and constants.
//!
//! The registers follow from the signature. A product's B and C each keep a pointer that moves along the columns. A
//! graph may have more operands than there are registers, so it fetches their pointers from the panel as it needs
//! them. Those, the offsets of rows with unknown strides, and shifts all take turns in the registers that are left.

use rustc_hash::FxHashSet;

use super::ops::{Home, Matrix};
use super::sections::Access;
use super::shifts::Shifts;
use crate::base::scalar::Precision;
use crate::compile::core::Core;
use crate::compile::ir::{Address, Gpr, Hint, Inst, Machine, Span, Vreg};
use crate::compile::panel::{Geometry, Word};
use crate::compile::staging::{Staging, Stride};
use crate::compile::strips::{Columns, Strip};
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::matrix::signature::{Role, Signature};
use crate::system::caches::LINE;

pub(super) const CONSTANTS: Gpr = Gpr(0);
pub(super) const PANEL: Gpr = Gpr(3);
/// Counts strips, or the columns that are left.
pub(super) const COUNTER: Gpr = Gpr(4);
pub(super) const CARRIED: Gpr = Gpr(5);

/// In a product: the current column of B and C.
pub(super) const POINTERS: [Gpr; 2] = [Gpr(1), Gpr(2)];
/// Their next panels.
pub(super) const NEXT: [Gpr; 2] = [Gpr(6), Gpr(7)];
/// A kernel with strides in registers does not prefetch the next panel.
pub(super) const STRIDES: [Gpr; 2] = NEXT;

/// In a graph: the bytes from the start of the panel to the current column.
pub(super) const COLUMN: Gpr = Gpr(1);
/// The current turn's entry of the first shift.
pub(super) const SHIFTS: Gpr = Gpr(2);
pub(super) const TURNS: Gpr = Gpr(6);

/// Far enough to cover a miss in the second-level cache, near enough to stay in the first.
const AHEAD: i32 = 128;
/// In rows no longer than this, there is too little ahead to look that far.
const SHORT_ROW: usize = 512;

/// What a register is borrowed for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loan {
    /// The bytes to a row of an operand whose stride comes with the call.
    RowOffset(usize, u32),
    /// A pointer of the panel, at the current column.
    Pointer(Word),
    /// This turn's entry of a shift.
    Shift(usize),
}

/// What stays the same throughout a function.
pub(super) struct Setting<'a> {
    pub core: Core,
    pub precision: Precision,
    pub plan: &'a Plan,
    pub signature: &'a Signature,
    pub staging: &'a Staging,
    pub geometry: &'a Geometry,
    /// Copies of each constant in a row, which make it a whole vector in memory.
    pub replicas: usize,
    /// Bytes between the carried values of one vector and those of the next.
    pub carried_step: usize,
    /// In a graph, the stride of each operand's next panel, if that is prefetched.
    pub next_strides: Vec<Option<usize>>,
    /// Whether the next panel is fetched into the first-level cache.
    pub is_next_near: bool,
    /// Whether each access also prefetches its own row a little further on.
    pub prefetches_along_rows: bool,
    /// Without this, there is only one strip, and a graph needs no [`COLUMN`].
    pub has_column_loops: bool,
}

impl Setting<'_> {
    /// The bytes between the rows of a matrix, if the code knows them.
    pub fn stride(&self, matrix: Matrix) -> Stride {
        match matrix {
            Matrix::Operand(operand) => self.geometry.strides[usize::from(operand)],
            Matrix::Next(operand) | Matrix::Ahead(operand) => {
                Stride::Fixed(self.next_strides[usize::from(operand)].unwrap_or(0))
            }
            Matrix::Carried => Stride::Fixed(self.plan.vector_bytes(&self.core.machine)),
        }
    }

    fn role(&self, matrix: Matrix) -> Option<Role> {
        match matrix {
            Matrix::Operand(operand) | Matrix::Next(operand) | Matrix::Ahead(operand) => {
                Some(self.signature.operands[usize::from(operand)].role)
            }
            Matrix::Carried => None,
        }
    }

    /// The registers that a section with so many turns may borrow.
    fn free_registers(&self, turns: usize) -> Vec<Gpr> {
        let mut reserved = vec![CONSTANTS, PANEL];
        if self.carried_step > 0 {
            reserved.push(CARRIED);
        }
        if !self.signature.is_graph() {
            reserved.extend([COUNTER, POINTERS[0], POINTERS[1]]);
            if self.plan.prefetch == Prefetch::NextPanel || self.geometry.strides.contains(&Stride::Any) {
                reserved.extend(NEXT);
            }
        } else if self.has_column_loops {
            reserved.extend([COUNTER, COLUMN]);
        }
        if turns > 1 {
            reserved.extend([SHIFTS, TURNS]);
        }
        (0..Gpr::COUNT).map(Gpr).filter(|register| !reserved.contains(register)).collect()
    }
}

/// The addresses for one section on one strip, which is straight-line code.
pub(super) struct Places<'a> {
    pub machine: Machine,
    pub precision: Precision,
    setting: &'a Setting<'a>,
    strip: &'a Strip,
    shifts: &'a Shifts,
    turns: usize,
    free: Vec<Gpr>,
    /// The most recently used last.
    loans: Vec<(Loan, Gpr)>,
    prefetched: FxHashSet<(Matrix, u32, i32)>,
}

impl<'a> Places<'a> {
    pub fn new(setting: &'a Setting<'a>, strip: &'a Strip, shifts: &'a Shifts, turns: usize) -> Self {
        let (machine, precision, free) = (setting.core.machine, setting.precision, setting.free_registers(turns));
        Self {
            machine,
            precision,
            setting,
            strip,
            shifts,
            turns,
            free,
            loans: Vec::new(),
            prefetched: FxHashSet::default(),
        }
    }

    /// The integer registers that the code so far has had no use for.
    pub fn spare_registers(&self) -> &[Gpr] {
        &self.free[self.loans.len()..]
    }

    pub fn streams(&self, matrix: Matrix) -> bool {
        let Matrix::Operand(operand) = matrix else { return false };
        let Setting { plan, staging, .. } = self.setting;
        // A packed output is streamed as it is copied out.
        self.setting.role(matrix) == Some(Role::Output)
            && plan.stores == Stores::NonTemporal
            && !staging.is_packed(operand.into())
    }

    pub fn load_constant(&self, home: Home, span: Span, dst: Vreg) -> Inst {
        let (Home::Factor(index) | Home::Number(index)) = home else { unreachable!("it is not a constant") };
        let src = CONSTANTS.at((index as usize * self.setting.replicas * self.precision.bytes()) as i32);
        if self.machine.lane_operands && matches!(home, Home::Factor(_)) {
            Inst::Load { span: Span { bytes: self.machine.vector_bytes, masked: false }, dst, src }
        } else if self.setting.replicas == 1 {
            Inst::Broadcast { span, dst, src }
        } else {
            Inst::Load { span, dst, src }
        }
    }

    /// The address of one vector of a row. Any instructions that it takes are added to `body`.
    pub fn row(&mut self, access: Access, vector: usize, body: &mut Vec<Option<Inst>>) -> Address {
        let (offset, (shift, row)) = (self.strip.vectors[vector].offset, self.shifts.locate(access));
        let mut address = match access.matrix {
            Matrix::Carried => CARRIED.at((vector * self.setting.carried_step) as i32),
            Matrix::Operand(operand) if !self.setting.signature.is_graph() => POINTERS[usize::from(operand)].at(offset),
            Matrix::Operand(operand) | Matrix::Ahead(operand) => {
                self.borrow(Loan::Pointer(Word::Start(operand.into())), body).at(offset)
            }
            Matrix::Next(operand) => self.borrow(Loan::Pointer(Word::Next(operand.into())), body).at(offset),
        };
        match (self.setting.stride(access.matrix), access.matrix) {
            (Stride::Fixed(bytes), _) => address.offset += (row as usize * bytes) as i32,
            (Stride::Any, Matrix::Operand(operand)) if row > 0 => {
                address.index = Some(self.borrow(Loan::RowOffset(operand.into(), row), body));
            }
            (Stride::Any, _) => {}
        }
        if let Some(shift) = shift {
            address.index = Some(self.borrow(Loan::Shift(shift), body));
        }
        if let Some(ahead) = self.distance_ahead(access)
            && self.prefetched.insert((access.matrix, access.row, offset / LINE as i32))
        {
            body.push(Some(Inst::Prefetch { hint: self.near_hint(access.matrix), at: address.shifted(ahead) }));
        }
        address
    }

    /// Prefetches a row of the next panel, once for each cache line that the strip covers.
    pub fn prefetch(&mut self, matrix: Matrix, row: u32, vector: usize, body: &mut Vec<Option<Inst>>) {
        if (self.strip.vectors[vector].offset as usize).is_multiple_of(LINE) {
            let at = self.row(Access { matrix, row, is_store: false }, vector, body);
            let hint = if self.setting.is_next_near || matches!(matrix, Matrix::Ahead(_)) {
                self.near_hint(matrix)
            } else {
                Hint::Later
            };
            body.push(Some(Inst::Prefetch { hint, at }));
        }
    }

    fn near_hint(&self, matrix: Matrix) -> Hint {
        if self.setting.role(matrix).is_some_and(Role::has_outputs) { Hint::Write } else { Hint::Read }
    }

    /// How far ahead a row is prefetched as it is used, if it is.
    fn distance_ahead(&self, Access { matrix, row, is_store }: Access) -> Option<i32> {
        let Setting { plan, geometry, .. } = self.setting;
        if !self.setting.prefetches_along_rows || matrix == Matrix::Carried || is_store && self.streams(matrix) {
            return None;
        }
        let strip_bytes = self.strip.vectors.len() * plan.vector_bytes(&self.machine);
        let is_short =
            matches!(geometry.columns, Columns::Fixed(columns) if columns * self.precision.bytes() <= SHORT_ROW);
        if !is_short {
            Some(AHEAD.max(strip_bytes as i32))
        } else if strip_bytes >= LINE || row.is_multiple_of(2) {
            // All rows would reach a new line on the same strip. Fetching half of them a strip early evens that out.
            Some(strip_bytes as i32)
        } else {
            None
        }
    }

    /// A register that holds what `loan` names. If none does, the one that was used longest ago is filled.
    fn borrow(&mut self, loan: Loan, body: &mut Vec<Option<Inst>>) -> Gpr {
        if let Some(known) = self.loans.iter().position(|known| known.0 == loan) {
            self.loans[known..].rotate_left(1);
            return self.loans[self.loans.len() - 1].1;
        }
        let dst = if self.loans.len() < self.free.len() { self.free[self.loans.len()] } else { self.loans.remove(0).1 };
        self.loans.push((loan, dst));
        body.push(Some(match loan {
            Loan::RowOffset(operand, row) => Inst::Scale { dst, src: STRIDES[operand], factor: row as i32 },
            Loan::Pointer(word) => Inst::LoadWord { dst, src: PANEL.at(word.offset() as i32) },
            Loan::Shift(shift) => {
                Inst::LoadIndex { dst, src: SHIFTS.at((shift * self.turns * size_of::<u32>()) as i32) }
            }
        }));
        if matches!(loan, Loan::Pointer(_)) && self.setting.has_column_loops {
            body.push(Some(Inst::Offset { dst, src: dst.indexed(COLUMN) }));
        }
        dst
    }
}
