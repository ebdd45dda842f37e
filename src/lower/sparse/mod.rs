//! Sparse kernels: one instruction for each operation of the program, inside loops over the columns.

mod allocate;
mod call;
mod places;
mod prefetch;
mod rebase;
mod schedule;
mod sections;
mod select;

use std::mem::offset_of;

use bumpalo::Bump;

use super::{Columns, Constants, Emitter, Strip, strips};
use crate::error::{Error, Result};
use crate::ir::{Function, Gpr, Inst, Machine};
use crate::plan::Plan;
use crate::program::Program;
use crate::room::ensure_room;
use allocate::{Allocation, allocate};
pub(crate) use call::{Args, Geometry, Stride};
use places::{ARGS, B, B_STRIDE, C, C_STRIDE, CARRIED, COUNTER, NEXT_B, NEXT_C, Places};
use prefetch::{NextPanel, Share};
use sections::{Section, sections};

pub(crate) struct Lowered<'a> {
    pub function: Function<'a>,
    pub constants: Constants,
    pub buffer_bytes: usize,
    /// Without this the fourth argument is not read.
    pub reads_args: bool,
}

/// Displacements are 32 bits wide; this leaves room for columns and prefetches on top of a row's offset.
const LARGEST_OFFSET: usize = 1 << 29;
/// Whole-vector constants save an instruction each, which pays until they crowd the second-level cache.
const MOST_REPLICATED: usize = 2048;

pub(crate) fn lower<'a>(
    arena: &'a Bump,
    program: &Program,
    plan: &Plan,
    machine: Machine,
    mut geometry: Geometry,
) -> Result<Lowered<'a>> {
    if !program.is_unrollable(plan.nr) {
        return Err(Error::InvalidPlan("A has too many entries for a sparse kernel of this width".into()));
    }
    for (stride, rows) in [(&mut geometry.b_stride, program.inputs), (&mut geometry.c_stride, program.outputs)] {
        if matches!(*stride, Stride::Fixed(bytes) if bytes.saturating_mul(rows) > LARGEST_OFFSET) {
            *stride = Stride::Any;
        }
    }
    let (precision, vector_bytes) = (program.precision, plan.vector_bytes(&machine));
    let strips = strips(geometry.columns, plan, &machine, precision);
    let operations =
        (program.coefficients().len() + program.len()) * strips.iter().map(|strip| strip.spans.len()).sum::<usize>();
    ensure_room("generating code", 768 * operations + 64 * program.inputs)?;
    let mut selection = select::select(program, &schedule::schedule(program, plan.mr), &machine);
    if plan.fused_additions > 0 {
        selection.fuse_additions(plan.fused_additions, &machine);
    }

    let folds_constants = machine.memory_operands && !machine.broadcast_operands && plan.nr == 1;
    let replicas = if folds_constants && selection.constants.len() <= MOST_REPLICATED {
        vector_bytes / precision.bytes()
    } else {
        1
    };
    let mut constants = Constants::with_capacity(precision, replicas * selection.constants.len(), program.variable)?;
    for &(value, term) in &selection.constants {
        (0..replicas).for_each(|_| constants.push(value, term));
    }

    let per_register = if machine.lane_operands { usize::from(machine.vector_bytes) / precision.bytes() } else { 1 };
    let (sections, carried_rows) = sections(&selection, plan.section, per_register as u32);
    // An odd number of rows keeps neighbouring vectors in different cache sets.
    let carried_step = if carried_rows == 0 { 0 } else { (carried_rows as usize | 1) * vector_bytes };
    let (Columns::Fixed(most_columns) | Columns::UpTo(most_columns)) = geometry.columns;
    let buffer_bytes = carried_step * (most_columns * precision.bytes() / vector_bytes + 2 * plan.nr + 3);
    if buffer_bytes > LARGEST_OFFSET {
        return Err(Error::InvalidPlan("its sections pass too many values on for panels this wide".into()));
    }

    let mut driver = Driver {
        out: Emitter::new(arena, machine, precision, 3 * plan.nr * selection.ops.len() + 64),
        places: Places::new(machine, precision, plan, &geometry, replicas, carried_step),
        strips,
        next_panel: NextPanel::new(program, plan, &geometry),
        frame_bytes: 0,
        reads_args: false,
    };
    driver.run(&sections, &geometry);
    if driver.frame_bytes > Function::MAX_FRAME_BYTES as usize {
        return Err(Error::InvalidPlan("it would spill more than the stack limit allows; use sections".into()));
    }
    let contract = call::contract(program, &geometry, [constants.bytes(), buffer_bytes]);
    let function = driver.out.finish(driver.frame_bytes as u32, contract)?;
    Ok(Lowered { function, constants, buffer_bytes, reads_args: driver.reads_args })
}

/// Emits the loops around the sections.
struct Driver<'a, 'p> {
    out: Emitter<'a>,
    places: Places<'p>,
    strips: Vec<Strip>,
    next_panel: Option<NextPanel>,
    frame_bytes: usize,
    reads_args: bool,
}

impl Driver<'_, '_> {
    fn argument(&mut self, dst: Gpr, offset: usize) {
        self.reads_args = true;
        self.out.push(Inst::LoadWord { dst, src: ARGS.at(offset as i32) });
    }

    fn add(&mut self, register: Gpr, amount: isize) {
        if amount != 0 {
            self.out.push(Inst::Offset { dst: register, src: register.at(amount as i32) });
        }
    }

    fn run(&mut self, sections: &[Section], geometry: &Geometry) {
        if geometry.b_stride == Stride::Any {
            self.argument(B_STRIDE, offset_of!(Args, b_stride));
        }
        if geometry.c_stride == Stride::Any {
            self.argument(C_STRIDE, offset_of!(Args, c_stride));
        }
        if self.next_panel.is_some() {
            self.argument(NEXT_B, offset_of!(Args, next_b));
            self.argument(NEXT_C, offset_of!(Args, next_c));
        }
        let total = sections.iter().map(|section| section.ops.len()).sum();
        let mut done = 0;
        for section in sections {
            if self.places.carried_step > 0 {
                self.argument(CARRIED, offset_of!(Args, buffer));
            }
            match geometry.columns {
                Columns::Fixed(columns) => self.fixed_loops(section, columns, done, total),
                Columns::UpTo(_) => self.open_loops(section),
            }
            done += section.ops.len();
        }
    }

    /// `done` of `total` operations come before this section.
    fn fixed_loops(&mut self, section: &Section, columns: usize, done: usize, total: usize) {
        let (mut left, mut moved) = (columns, 0);
        for (index, strip) in self.strips.clone().iter().enumerate() {
            if strip.is_masked() {
                self.out.push(Inst::Set { dst: COUNTER, value: (left - strip.whole_columns) as i64 });
                self.out.push(Inst::SetMask { lanes: COUNTER });
            }
            let turns;
            (turns, left) = strip.repeats(left);
            let next_panel = self.next_panel.as_ref().filter(|_| index == 0);
            let share =
                next_panel.map(|next| next.share(done..done + section.ops.len(), total, turns)).unwrap_or_default();
            let code = self.allocate(section, strip, turns > 1);
            let top = (turns > 1).then(|| {
                self.out.push(Inst::Set { dst: COUNTER, value: turns as i64 });
                self.out.here()
            });
            self.body(code, &share);
            if turns > 1 || left > 0 {
                moved += turns * self.advance(strip);
            }
            if let Some(target) = top {
                self.out.push(Inst::Repeat { counter: COUNTER, target });
            }
            share.after_loop.iter().for_each(|&inst| self.out.push(inst));
        }
        if done + section.ops.len() < total {
            [B, C].into_iter().for_each(|pointer| self.add(pointer, -(moved as isize)));
        }
    }

    fn open_loops(&mut self, section: &Section) {
        self.argument(B, offset_of!(Args, b));
        self.argument(C, offset_of!(Args, c));
        self.argument(COUNTER, offset_of!(Args, columns));
        for strip in &self.strips.clone() {
            let (after, limit) = (self.out.label(), strip.least_columns as i32);
            self.out.push(Inst::JumpIfBelow { value: COUNTER, limit, target: after });
            if strip.is_masked() {
                self.out.push(Inst::SetMask { lanes: COUNTER });
            }
            let code = self.allocate(section, strip, !strip.is_masked());
            let top = (!strip.is_masked()).then(|| self.out.here());
            self.body(code, &Share::default());
            if let Some(top) = top {
                self.advance(strip);
                self.add(COUNTER, -(limit as isize));
                self.out.push(Inst::JumpIfBelow { value: COUNTER, limit, target: after });
                self.out.push(Inst::Jump(top));
            }
            self.out.push(Inst::Label(after));
        }
    }

    /// Emits what comes before a strip's loop, and returns its body.
    fn allocate(&mut self, section: &Section, strip: &Strip, repeats: bool) -> Vec<Inst> {
        self.places.begin(strip);
        let Allocation { before_loop, body, frame_bytes } = allocate(section, strip, repeats, &mut self.places);
        self.frame_bytes = self.frame_bytes.max(frame_bytes);
        before_loop.into_iter().for_each(|inst| self.out.push(inst));
        rebase::rebase(
            body.into_iter().flatten().collect(),
            &self.places.spare_registers(),
            &self.out.machine,
            self.out.precision,
        )
    }

    fn body(&mut self, code: Vec<Inst>, share: &Share) {
        let (length, mut issued) = (code.len(), 0);
        for (position, inst) in code.into_iter().enumerate() {
            while issued * length < (position + 1) * share.prefetches.len() {
                self.out.push(share.prefetches[issued]);
                issued += 1;
            }
            self.out.push(inst);
        }
        share.after_each_turn.iter().for_each(|&inst| self.out.push(inst));
    }

    /// Moves past one strip, and returns its bytes.
    fn advance(&mut self, strip: &Strip) -> usize {
        let bytes = strip.whole_columns * self.out.precision.bytes();
        [B, C].into_iter().for_each(|pointer| self.add(pointer, bytes as isize));
        self.add(CARRIED, (strip.spans.len() * self.places.carried_step) as isize);
        bytes
    }
}
