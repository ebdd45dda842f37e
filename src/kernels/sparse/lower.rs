//! Lowers a program to one function: its sections, each inside loops over the columns.

use bumpalo::Bump;

use super::allocate::{Allocation, allocate};
use super::body::Needs;
use super::places::{CARRIED, COUNTER, NEXT, PANEL, POINTERS, Places, STRIDES};
use super::prefetch::{NextPanel, Share};
use super::sections::{Section, sections};
use super::{rebase, schedule, select};
use crate::base::error::{Error, Result};
use crate::compile::constants::Constants;
use crate::compile::emitter::Emitter;
use crate::compile::ir::{Function, Gpr, Inst};
use crate::compile::panel::{Geometry, Word};
use crate::compile::staging::{Staging, Stride};
use crate::compile::strips::{Columns, Strip};
use crate::compile::verify::{Linear, Region};
use crate::kernels::job::Job;
use crate::kernels::plan::Plan;
use crate::system::room::ensure_room;

/// Displacements are 32 bits wide; this leaves room for columns and prefetches on top of a row's offset.
const LARGEST_OFFSET: usize = 1 << 29;
/// Whole-vector constants save an instruction each, which pays until they crowd the second-level cache.
const MOST_REPLICATED: usize = 2048;

pub(super) fn lower<'a>(
    arena: &'a Bump,
    job: &Job<'_>,
    plan: &Plan,
    staging: &Staging,
    columns: Columns,
) -> Result<(Function<'a>, Needs)> {
    let (program, signature, core) = (job.program, job.signature, job.core()?);
    if !program.is_unrollable(plan.nr) {
        return Err(Error::InvalidPlan("A has too many entries for a sparse kernel of this width".into()));
    }
    let mut geometry = Geometry { columns, strides: Vec::new() };
    for (index, operand) in signature.operands.iter().enumerate() {
        geometry.strides.push(match staging.stride(index) {
            Stride::Fixed(bytes) if bytes.saturating_mul(operand.storage.rows) > LARGEST_OFFSET => Stride::Any,
            stride => stride,
        });
    }
    let (machine, precision, vector_bytes) = (core.machine, program.precision, plan.vector_bytes(&core.machine));
    let strips = job.vectors(plan)?.strips(columns, plan.nr);
    let operations =
        (program.coefficients().len() + program.len()) * strips.iter().map(|strip| strip.vectors.len()).sum::<usize>();
    ensure_room("generating code", 768 * operations + 64 * program.inputs)?;
    let mut selection = select::select(program, signature, &schedule::schedule(program, plan.mr), &machine);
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
    let buffer_bytes = carried_step * (columns.most() * precision.bytes() / vector_bytes + 2 * plan.nr + 3);
    if buffer_bytes > LARGEST_OFFSET {
        return Err(Error::InvalidPlan("its sections pass too many values on for panels this wide".into()));
    }

    let mut driver = Driver {
        out: Emitter::new(arena, machine, precision, 3 * plan.nr * selection.ops.len() + 64),
        places: Places::new(machine, precision, plan, signature, &geometry, replicas, carried_step),
        strips,
        next_panel: NextPanel::new(program, plan, &geometry, core.caches),
        frame_bytes: 0,
        reads_panel: false,
    };
    driver.run(&sections, &geometry);
    if driver.frame_bytes > Function::MAX_FRAME_BYTES as usize {
        return Err(Error::InvalidPlan("it would spill more than the stack limit allows; use sections".into()));
    }
    let contract = geometry.contract(signature, precision, Region::flat(Linear::of(constants.bytes())), buffer_bytes);
    let function = driver.out.finish(driver.frame_bytes as u32, contract)?;
    Ok((function, Needs { constants, buffer_bytes, reads_panel: driver.reads_panel }))
}

/// Emits the loops around the sections.
struct Driver<'a, 'p> {
    out: Emitter<'a>,
    places: Places<'p>,
    strips: Vec<Strip>,
    next_panel: Option<NextPanel>,
    frame_bytes: usize,
    reads_panel: bool,
}

impl Driver<'_, '_> {
    fn argument(&mut self, dst: Gpr, word: Word) {
        self.reads_panel = true;
        self.out.push(Inst::LoadWord { dst, src: PANEL.at(word.offset() as i32) });
    }

    fn add(&mut self, register: Gpr, amount: isize) {
        if amount != 0 {
            self.out.push(Inst::Offset { dst: register, src: register.at(amount as i32) });
        }
    }

    fn run(&mut self, sections: &[Section], geometry: &Geometry) {
        for (operand, &stride) in geometry.strides.iter().enumerate() {
            if stride == Stride::Any {
                self.argument(STRIDES[operand], Word::Stride(operand));
            }
            if self.next_panel.is_some() {
                self.argument(NEXT[operand], Word::Next(operand));
            }
        }
        let total = sections.iter().map(|section| section.ops.len()).sum();
        let mut done = 0;
        for section in sections {
            if self.places.carried_step > 0 {
                self.argument(CARRIED, Word::Buffer);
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
            (turns, left) = strip.turns(left);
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
            POINTERS.into_iter().for_each(|pointer| self.add(pointer, -(moved as isize)));
        }
    }

    fn open_loops(&mut self, section: &Section) {
        self.argument(POINTERS[0], Word::Start(0));
        self.argument(POINTERS[1], Word::Start(1));
        self.argument(COUNTER, Word::Columns);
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
        POINTERS.into_iter().for_each(|pointer| self.add(pointer, bytes as isize));
        self.add(CARRIED, (strip.vectors.len() * self.places.carried_step) as isize);
        bytes
    }
}
