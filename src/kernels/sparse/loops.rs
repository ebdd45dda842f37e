//! Emits the loops around each section: over the strips of a panel, and within that over the turns of a repeat.

use super::allocate::{Allocation, allocate};
use super::places::{
    CARRIED, COLUMN, CONSTANTS, COUNTER, NEXT, PANEL, POINTERS, Places, SHIFTS, STRIDES, Setting, TURNS,
};
use super::prefetch::{NextPanel, Share};
use super::rebase::rebase;
use super::sections::Section;
use super::shifts::Shifts;
use super::spread::spread;
use crate::compile::emitter::Emitter;
use crate::compile::ir::{Gpr, Inst};
use crate::compile::panel::Word;
use crate::compile::staging::Stride;
use crate::compile::strips::{Columns, Strip};

/// A section's shifts, and the byte of the constants at which they start.
pub(super) struct Table {
    pub shifts: Shifts,
    pub start: usize,
}

pub(super) struct Loops<'a, 's> {
    pub out: Emitter<'a>,
    pub frame_bytes: usize,
    /// Whether the loops read the panel.
    pub reads_panel: bool,
    setting: &'s Setting<'s>,
    strips: &'s [Strip],
    next_panel: Option<NextPanel>,
}

impl<'a, 's> Loops<'a, 's> {
    pub fn new(out: Emitter<'a>, setting: &'s Setting<'s>, strips: &'s [Strip], next_panel: Option<NextPanel>) -> Self {
        Self { out, frame_bytes: 0, reads_panel: false, setting, strips, next_panel }
    }

    fn read(&mut self, dst: Gpr, word: Word) {
        self.reads_panel = true;
        self.out.push(Inst::LoadWord { dst, src: PANEL.at(word.offset() as i32) });
    }

    fn add(&mut self, register: Gpr, amount: isize) {
        if amount != 0 {
            self.out.push(Inst::Offset { dst: register, src: register.at(amount as i32) });
        }
    }

    /// The registers that move along the columns.
    fn column_registers(&self) -> &'static [Gpr] {
        match (self.setting.signature.is_graph(), self.setting.has_column_loops) {
            (false, _) => &POINTERS,
            (true, true) => &[COLUMN],
            (true, false) => &[],
        }
    }

    pub fn run(&mut self, sections: &[Section], tables: &[Table]) {
        let geometry = self.setting.geometry;
        for (operand, &stride) in geometry.strides.iter().enumerate().take(POINTERS.len()) {
            if stride == Stride::Any {
                self.read(STRIDES[operand], Word::Stride(operand));
            }
            if self.next_panel.is_some() {
                self.read(NEXT[operand], Word::Next(operand));
            }
        }
        let (total, mut done) = (sections.iter().map(|section| section.ops.len()).sum(), 0);
        for (section, table) in sections.iter().zip(tables) {
            if self.setting.carried_step > 0 {
                self.read(CARRIED, Word::Buffer);
            }
            if self.column_registers() == [COLUMN] {
                self.out.push(Inst::Set { dst: COLUMN, value: 0 });
            }
            match geometry.columns {
                Columns::Fixed(columns) => self.fixed_strips(section, table, columns, (done, total)),
                Columns::UpTo(_) => self.open_strips(section, table),
            }
            done += section.ops.len();
        }
    }

    /// `done` of `total` operations come before this section.
    fn fixed_strips(&mut self, section: &Section, table: &Table, columns: usize, (done, total): (usize, usize)) {
        let (mut left, mut moved) = (columns, 0);
        for (index, strip) in self.strips.iter().enumerate() {
            if strip.is_masked() {
                self.out.push(Inst::Set { dst: COUNTER, value: (left - strip.whole_columns) as i64 });
                self.out.push(Inst::SetMask { lanes: COUNTER });
            }
            let count;
            (count, left) = strip.fits(left);
            let share = match &self.next_panel {
                Some(next_panel) if index == 0 => next_panel.share(done..done + section.ops.len(), total, count),
                _ => Share::default(),
            };
            let code = self.allocate(section, table, strip, count > 1);
            if count > 1 {
                self.out.push(Inst::Set { dst: COUNTER, value: count as i64 });
                let target = self.out.here();
                self.turns(section, table, code, &share);
                moved += count * self.advance(strip);
                self.out.push(Inst::Repeat { counter: COUNTER, target });
            } else {
                self.turns(section, table, code, &share);
                if left > 0 {
                    moved += self.advance(strip);
                }
            }
            self.out.extend(share.after_loop);
        }
        if done + section.ops.len() < total && !self.setting.signature.is_graph() {
            for pointer in POINTERS {
                self.add(pointer, -(moved as isize));
            }
        }
    }

    /// Each strip runs while enough columns are left for it.
    fn open_strips(&mut self, section: &Section, table: &Table) {
        if !self.setting.signature.is_graph() {
            self.read(POINTERS[0], Word::Start(0));
            self.read(POINTERS[1], Word::Start(1));
        }
        self.read(COUNTER, Word::Columns);
        for strip in self.strips {
            let (after, limit) = (self.out.label(), strip.least_columns as i32);
            let leave_unless_it_fits = Inst::JumpIfBelow { value: COUNTER, limit, target: after };
            self.out.push(leave_unless_it_fits);
            if strip.is_masked() {
                self.out.push(Inst::SetMask { lanes: COUNTER });
                let code = self.allocate(section, table, strip, false);
                self.turns(section, table, code, &Share::default());
            } else {
                let code = self.allocate(section, table, strip, true);
                let top = self.out.here();
                self.turns(section, table, code, &Share::default());
                self.advance(strip);
                self.add(COUNTER, -(limit as isize));
                self.out.extend([leave_unless_it_fits, Inst::Jump(top)]);
            }
            self.out.push(Inst::Label(after));
        }
    }

    /// Emits what comes before a strip's loops, and returns the code of one turn.
    fn allocate(&mut self, section: &Section, table: &Table, strip: &Strip, is_in_loop: bool) -> Vec<Inst> {
        let mut places = Places::new(self.setting, strip, &table.shifts, section.turns);
        let Allocation { before_loop, body, frame_bytes } =
            allocate(section, strip, is_in_loop || section.turns > 1, &mut places);
        self.frame_bytes = self.frame_bytes.max(frame_bytes);
        self.out.extend(before_loop);
        rebase(body, places.spare_registers(), &self.out.machine, self.out.precision)
    }

    /// Emits every turn of a section on one strip, with the share's prefetches spread over the code.
    fn turns(&mut self, section: &Section, table: &Table, code: Vec<Inst>, share: &Share) {
        let mut top = None;
        if section.turns > 1 {
            self.out.push(Inst::Offset { dst: SHIFTS, src: CONSTANTS.at(table.start as i32) });
            self.out.push(Inst::Set { dst: TURNS, value: section.turns as i64 });
            top = Some(self.out.here());
        }
        spread(&share.prefetches, &code, |inst| self.out.push(inst));
        if let Some(target) = top {
            self.add(SHIFTS, size_of::<u32>() as isize);
            self.out.push(Inst::Repeat { counter: TURNS, target });
        }
        self.out.extend(share.after_each_strip.iter().copied());
    }

    /// Moves past one strip, and returns its bytes.
    fn advance(&mut self, strip: &Strip) -> usize {
        let bytes = strip.whole_columns * self.out.precision.bytes();
        for &register in self.column_registers() {
            self.add(register, bytes as isize);
        }
        self.add(CARRIED, (strip.vectors.len() * self.setting.carried_step) as isize);
        bytes
    }
}
