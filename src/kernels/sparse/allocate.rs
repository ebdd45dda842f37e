//! Register allocation for one section on one strip, over loads, constants and spills together.
//!
//! The value whose next use is furthest away gives up its register. A load that served one instruction only is folded
//! into it afterwards. Constants that fit beside everything else are loaded once, before the loop.

use std::ops::Range;

use super::ops::{Home, Kind, NONE, Op};
use super::places::Places;
use super::sections::{Access, Section};
use crate::compile::ir::{Address, Gpr, Inst, Operand, Span, Vreg};
use crate::compile::isa::written_gpr;
use crate::compile::strips::Strip;

const NEVER: u32 = u32::MAX;
const NOWHERE: u8 = u8::MAX;

/// A section's code for one strip.
pub(super) struct Allocation {
    pub before_loop: Vec<Inst>,
    pub body: Vec<Inst>,
    pub frame_bytes: usize,
}

#[derive(Clone, Copy)]
struct State {
    register: u8,
    spill_slot: u32,
    next_use: u32,
}

#[derive(Clone, Copy)]
struct Occupant {
    value: usize,
    /// The load that brought it here and the one instruction that has read it since, as places in the body.
    single_use: Option<(usize, usize)>,
}

struct Allocator<'a, 'p> {
    section: &'a Section,
    places: &'a mut Places<'p>,
    spans: &'a [Span],
    /// Value `id` of vector `v` is at `id · width + v`; constants use vector 0 only.
    values: Vec<State>,
    occupants: [Option<Occupant>; 32],
    /// Bit masks of registers.
    free: u32,
    evictable: u32,
    free_slots: Vec<u32>,
    slots: u32,
    now: u32,
    body: Vec<Option<Inst>>,
}

pub(super) fn allocate(section: &Section, strip: &Strip, is_in_loop: bool, places: &mut Places<'_>) -> Allocation {
    let (width, all) = (strip.vectors.len(), (u64::MAX >> (64 - places.machine.registers)) as u32);
    let spans: Vec<Span> = strip.vectors.iter().map(|vector| vector.span).collect();
    let mut allocator = Allocator {
        section,
        places,
        spans: &spans,
        values: vec![State { register: NOWHERE, spill_slot: NEVER, next_use: NEVER }; section.homes.len() * width],
        occupants: [None; 32],
        free: all,
        evictable: all,
        free_slots: Vec::new(),
        slots: 0,
        now: 0,
        body: Vec::with_capacity(2 * width * section.ops.len()),
    };
    let next_uses = allocator.next_uses();
    let before_loop = if is_in_loop { allocator.pin_constants() } else { Vec::new() };
    for op in &section.ops {
        for vector in 0..width {
            allocator.run(op, vector, next_uses[allocator.now as usize]);
            allocator.now += 1;
        }
    }
    let frame_bytes = allocator.slots as usize * usize::from(allocator.widest().bytes);
    Allocation { before_loop, body: allocator.body.into_iter().flatten().collect(), frame_bytes }
}

impl Allocator<'_, '_> {
    #[inline]
    fn index(&self, id: usize, vector: usize) -> usize {
        id * self.spans.len() + if self.section.homes[id].is_constant() { 0 } else { vector }
    }

    fn widest(&self) -> Span {
        Span { bytes: self.spans.iter().map(|span| span.bytes).max().unwrap_or(16), masked: false }
    }

    /// For each instruction, when each of its sources, and last its result, is read next.
    fn next_uses(&mut self) -> Vec<[u32; 4]> {
        let width = self.spans.len();
        let mut next_uses = vec![[NEVER; 4]; self.section.ops.len() * width];
        for (position, op) in self.section.ops.iter().enumerate().rev() {
            for vector in (0..width).rev() {
                let now = position * width + vector;
                if op.result != NONE {
                    next_uses[now][3] = self.values[op.result as usize * width + vector].next_use;
                }
                for (slot, source) in op.sources().enumerate() {
                    next_uses[now][slot] = self.values[self.index(source, vector)].next_use;
                }
                for source in op.sources() {
                    let index = self.index(source, vector);
                    self.values[index].next_use = now as u32;
                }
            }
        }
        next_uses
    }

    /// Gives the registers that nothing else ever needs to the most used constants.
    fn pin_constants(&mut self) -> Vec<Inst> {
        let Section { ops, homes, .. } = self.section;
        let mut uses = vec![0u32; homes.len()];
        for source in ops.iter().flat_map(Op::sources) {
            uses[source] += 1;
        }
        let is_constant = |id: usize| homes[id].is_constant();
        let (mut left, mut live, mut peak) = (uses.clone(), 0, 0);
        for op in ops {
            for source in op.sources().filter(|&source| !is_constant(source)) {
                live += usize::from(left[source] == uses[source] && homes[source] != Home::Computed);
                left[source] -= 1;
                live -= usize::from(left[source] == 0);
            }
            live += usize::from(op.result != NONE && uses[op.result as usize] > 0);
            peak = peak.max(live);
        }

        let mut constants: Vec<usize> = (0..homes.len()).filter(|&id| is_constant(id)).collect();
        let spare = usize::from(self.places.machine.registers).saturating_sub((peak * self.spans.len() + 2).max(4));
        if constants.len() > spare {
            constants.sort_by_key(|&id| std::cmp::Reverse(uses[id]));
            constants.truncate(spare.saturating_sub(1));
        }
        for id in constants {
            let register = self.load(id, 0, 0);
            self.occupants[usize::from(register.0)] = None;
            self.evictable &= !(1 << register.0);
        }
        self.body.drain(..).flatten().collect()
    }

    fn spill_address(&self, slot: u32) -> Address {
        Gpr::FRAME.at(slot as i32 * i32::from(self.widest().bytes))
    }

    fn take_register(&mut self, locked: u32) -> Vreg {
        if self.free == 0 {
            let victim = self.furthest(self.evictable & !locked);
            self.spill(victim);
            self.vacate(victim);
        }
        let register = self.free.trailing_zeros();
        self.free &= !(1 << register);
        Vreg(register as u8)
    }

    fn needs_store(&self, value: usize) -> bool {
        self.values[value].spill_slot == NEVER && self.section.homes[value / self.spans.len()] == Home::Computed
    }

    fn furthest(&self, mut candidates: u32) -> Vreg {
        let mut best = (0, 0);
        while candidates != 0 {
            let register = candidates.trailing_zeros();
            candidates &= candidates - 1;
            if let Some(Occupant { value, .. }) = self.occupants[register as usize] {
                // Dropping a value costs a load; spilling it costs a store as well.
                let distance = u64::from(self.values[value].next_use - self.now) + 1;
                best = best.max((if self.needs_store(value) { distance } else { 3 * distance }, register));
            }
        }
        Vreg(best.1 as u8)
    }

    fn spill(&mut self, src: Vreg) {
        let Some(Occupant { value, .. }) = self.occupants[usize::from(src.0)] else { return };
        if self.needs_store(value) {
            let slot = self.free_slots.pop().unwrap_or(self.slots);
            self.slots = self.slots.max(slot + 1);
            self.values[value].spill_slot = slot;
            let span = Span { masked: false, ..self.spans[value % self.spans.len()] };
            self.body.push(Some(Inst::Store { span, dst: self.spill_address(slot), src, streaming: false }));
        }
    }

    fn vacate(&mut self, register: Vreg) {
        let Some(Occupant { value, single_use }) = self.occupants[usize::from(register.0)].take() else { return };
        self.values[value].register = NOWHERE;
        self.free |= 1 << register.0;
        if let Some((load, user)) = single_use
            && let Some((load_inst, user_inst)) = self.body[load].zip(self.body[user])
            && self.keeps_address(load_inst, load..user)
            && let Some(folded) = self.folded(load_inst, user_inst)
        {
            (self.body[load], self.body[user]) = (None, Some(folded));
        }
    }

    /// Whether the registers of a load's address are left alone in this part of the body.
    fn keeps_address(&self, load: Inst, part: Range<usize>) -> bool {
        let Inst::Load { src, .. } = load else { return true };
        let mut written = self.body[part].iter().flatten().filter_map(written_gpr);
        written.all(|register| register != src.base && Some(register) != src.index)
    }

    /// `user` with a memory operand in place of the register that `load` fills, if there is such an instruction.
    fn folded(&self, load: Inst, mut user: Inst) -> Option<Inst> {
        let (commutes, span, a, b, is_needed_anyway) = match &mut user {
            Inst::Binary { op, span, a, b, .. } if op.reads_memory() => (op.commutes(), *span, a, b, None),
            Inst::Fma { span, dst, a, b, c, .. } => (true, *span, a, b, Some((*dst, *c))),
            _ => return None,
        };
        let folds = |span| self.places.machine.folds(span, self.places.precision);
        let (loaded, memory) = match load {
            Inst::Load { span: loaded_span, dst, src } if folds(loaded_span) && folds(span) => {
                (dst, Operand::Memory(src))
            }
            Inst::Broadcast { dst, src, .. } if self.places.machine.broadcast_operands => (dst, Operand::Splat(src)),
            _ => return None,
        };
        let Operand::Reg(other) = *b else { return None };
        if other == *a || is_needed_anyway.is_some_and(|(dst, c)| dst == loaded || c == Operand::Reg(loaded)) {
            return None;
        }
        if *a == loaded && commutes {
            *a = other;
        } else if other != loaded {
            return None;
        }
        *b = memory;
        Some(user)
    }

    fn load(&mut self, id: usize, vector: usize, locked: u32) -> Vreg {
        let (value, dst) = (self.index(id, vector), self.take_register(locked));
        let span = self.spans[vector];
        let load = match self.section.homes[id] {
            home @ (Home::Factor(_) | Home::Number(_)) => self.places.load_constant(home, self.widest(), dst),
            Home::Row(matrix, row) => Inst::Load {
                span,
                dst,
                src: self.places.row(Access { matrix, row, is_store: false }, vector, &mut self.body),
            },
            Home::Computed => {
                let src = self.spill_address(self.values[value].spill_slot);
                Inst::Load { span: Span { masked: false, ..span }, dst, src }
            }
        };
        self.occupants[usize::from(dst.0)] = Some(Occupant { value, single_use: Some((self.body.len(), usize::MAX)) });
        self.values[value].register = dst.0;
        self.body.push(Some(load));
        dst
    }

    fn run(&mut self, op: &Op, vector: usize, next_uses: [u32; 4]) {
        if let Kind::Prefetch(matrix, row) = op.kind {
            return self.places.prefetch(matrix, row, vector, &mut self.body);
        }
        let resident = op.sources().map(|source| self.values[self.index(source, vector)].register);
        let mut locked =
            resident.filter(|&register| register != NOWHERE).fold(0, |mask, register| mask | 1 << register);
        let mut registers = [Vreg(NOWHERE); 3];
        for (slot, source) in op.sources().enumerate() {
            registers[slot] = match self.values[self.index(source, vector)].register {
                NOWHERE => self.load(source, vector, locked),
                register => Vreg(register),
            };
            locked |= 1 << registers[slot].0;
        }

        let [a, b, c] = registers;
        let dies = |slot: usize| {
            next_uses[slot] == NEVER && op.sources[slot] != NONE && self.evictable >> registers[slot].0 & 1 == 1
        };
        let reusable: &[usize] = match op.kind {
            Kind::Fma { .. } if self.places.machine.flexible_fma => &[2, 0],
            Kind::Fma { .. } => &[2],
            _ => &[0, 1],
        };
        let reused = reusable.iter().find(|&&slot| dies(slot)).map(|&slot| registers[slot]);
        let dst = if op.result == NONE { a } else { reused.unwrap_or_else(|| self.take_register(locked)) };

        let span = self.spans[vector];
        let has_factor = matches!(self.section.homes.get(op.sources[1] as usize), Some(Home::Factor(_)));
        let b =
            if has_factor && self.places.machine.lane_operands { Operand::Lane(b, op.lane) } else { Operand::Reg(b) };
        let inst = match op.kind {
            // Its source is not used again, and so hands over its register.
            Kind::Hold | Kind::Prefetch(..) => {
                self.body.push(None);
                return self.retire(op, vector, next_uses, dst);
            }
            Kind::Root => Inst::Root { span, dst, src: a },
            Kind::Zero => Inst::Zero { dst },
            Kind::Binary(op) => Inst::Binary { op, span, dst, a, b },
            Kind::Fma { negate_product, negate_addend } => {
                Inst::Fma { span, dst, a, b, c: Operand::Reg(c), negate_product, negate_addend }
            }
            Kind::Store(matrix, row) => {
                let dst = self.places.row(Access { matrix, row, is_store: true }, vector, &mut self.body);
                Inst::Store { span, dst, src: a, streaming: self.places.streams(matrix) && span.can_stream() }
            }
        };
        self.body.push(Some(inst));
        self.retire(op, vector, next_uses, dst);
    }

    /// Notes the uses that the last instruction made, and where its result is.
    fn retire(&mut self, op: &Op, vector: usize, next_uses: [u32; 4], dst: Vreg) {
        for (slot, source) in op.sources().enumerate() {
            let value = self.index(source, vector);
            self.values[value].next_use = next_uses[slot];
            let State { register, spill_slot, .. } = self.values[value];
            let Some(Some(occupant)) = self.occupants.get_mut(usize::from(register)) else { continue };
            occupant.single_use = match occupant.single_use {
                Some((load, usize::MAX)) => Some((load, self.body.len() - 1)),
                _ => None,
            };
            if next_uses[slot] == NEVER {
                if spill_slot != NEVER {
                    self.free_slots.push(spill_slot);
                }
                self.vacate(Vreg(register));
            }
        }
        if op.result == NONE {
            return;
        }
        self.free |= 1 << dst.0;
        if next_uses[3] != NEVER {
            let value = self.index(op.result as usize, vector);
            self.free &= !(1 << dst.0);
            self.values[value] = State { register: dst.0, spill_slot: NEVER, next_use: next_uses[3] };
            self.occupants[usize::from(dst.0)] = Some(Occupant { value, single_use: None });
        }
    }
}
