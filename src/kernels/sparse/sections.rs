//! Cuts the operations into sections, each of which loops over the columns on its own.
//!
//! A core decodes far fewer instructions than it can run. A section that fits its cache of decoded instructions is
//! decoded once for a panel, not once for each vector. It also walks fewer rows of B and C at a time. Values that a
//! later section needs are stored in rows of [`Matrix::Carried`].
//!
//! Each turn of a repeat is cut out as a section too. Those that come out equal, but for their rows, are joined.

use std::ops::Range;

use super::carried::{self, Event};
use super::ops::{Home, Id, Kind, Matrix, NONE, Op, Selection};
use super::repeats::Repeat;

/// One row that a section reads, writes or prefetches, by its number on the first turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub matrix: Matrix,
    pub row: u32,
    pub is_store: bool,
}

/// Operations with values numbered from 0 again.
pub(super) struct Section {
    pub ops: Vec<Op>,
    pub homes: Vec<Home>,
    /// How often it runs on each strip.
    pub turns: usize,
    /// If that is more than once: each access, with its row on every turn.
    pub rows: Vec<(Access, Vec<u32>)>,
}

impl Section {
    fn accesses(&self) -> Vec<Access> {
        let mut accesses = Vec::new();
        for home in &self.homes {
            if let &Home::Row(matrix, row) = home {
                accesses.push(Access { matrix, row, is_store: false });
            }
        }
        for op in &self.ops {
            if let Kind::Store(matrix, row) = op.kind {
                accesses.push(Access { matrix, row, is_store: true });
            }
        }
        accesses
    }

    /// Each access, with its row on every turn.
    pub fn rows_on_each_turn(&self) -> Vec<(Access, Vec<u32>)> {
        if self.turns > 1 {
            return self.rows.clone();
        }
        self.accesses().into_iter().map(|access| (access, vec![access.row])).collect()
    }

    fn is_like(&self, other: &Self) -> bool {
        let op = |op: &Op| Op { kind: op.kind.without_row(), ..*op };
        let home = |home: &Home| home.without_row();
        self.ops.iter().map(op).eq(other.ops.iter().map(op))
            && self.homes.iter().map(home).eq(other.homes.iter().map(home))
    }

    /// Runs a section that is like this one as one more turn.
    fn add_turn(&mut self, next: &Self) {
        if self.turns == 1 {
            self.rows = self.rows_on_each_turn();
        }
        for ((_, rows), access) in self.rows.iter_mut().zip(next.accesses()) {
            rows.push(access.row);
        }
        self.turns += 1;
    }
}

/// The sections, and the rows of [`Matrix::Carried`] that they need. Outside the repeats, each has about `size`
/// operations. Each `factors_per_register` factors in a row become one value.
pub(super) fn sections(
    selection: &Selection,
    size: usize,
    repeats: &[Repeat],
    factors_per_register: u32,
) -> (Vec<Section>, u32) {
    let last_uses = selection.last_uses();
    let crossing = crossing(selection, &last_uses);
    let mut cutter = Cutter {
        selection,
        factors_per_register,
        homes: selection.homes.clone(),
        local_ids: vec![NONE; selection.homes.len() + selection.constants.len()],
        last_uses,
        rows: carried::Rows::default(),
    };
    let (mut sections, mut start) = (Vec::new(), 0);
    let none_at_the_end = Repeat { start: selection.ops.len(), length: 0, turns: 0 };
    for repeat in repeats.iter().chain([&none_at_the_end]) {
        while start < repeat.start {
            let end = end_of_section(&crossing, start..repeat.start, size);
            sections.push(cutter.straight(start..end));
            start = end;
        }
        sections.append(&mut cutter.repeated(repeat));
        start += repeat.length * repeat.turns;
    }
    (sections, cutter.rows.count)
}

struct Cutter<'a> {
    selection: &'a Selection,
    factors_per_register: u32,
    last_uses: Vec<u32>,
    /// As in the selection, but a value that an earlier section has stored has a row.
    homes: Vec<Home>,
    /// Scratch space: each value's number in the current section, and after the values each register of factors'.
    local_ids: Vec<Id>,
    rows: carried::Rows,
}

impl Cutter<'_> {
    /// Where the values are computed that are needed after these operations.
    fn leaving(&self, range: &Range<usize>) -> Vec<usize> {
        let leaves = |&position: &usize| {
            let result = self.selection.ops[position].result;
            result != NONE && self.last_uses[result as usize] as usize >= range.end
        };
        range.clone().filter(leaves).collect()
    }

    /// The carried rows that these operations read for the last time.
    fn last_reads(&self, range: &Range<usize>) -> Vec<Event> {
        let mut reads = Vec::new();
        for position in range.clone() {
            let op = self.selection.ops[position];
            for (slot, source) in op.sources().enumerate() {
                if let Home::Row(Matrix::Carried, row) = self.homes[source]
                    && self.last_uses[source] as usize == position
                    && !op.sources[..slot].contains(&(source as Id))
                {
                    reads.push(Event { position, row });
                }
            }
        }
        reads
    }

    fn straight(&mut self, range: Range<usize>) -> Section {
        let (leaving, reads) = (self.leaving(&range), self.last_reads(&range));
        let stores: Vec<Event> = leaving.iter().map(|&position| Event { position, row: self.rows.take(1) }).collect();
        self.cut(range, &leaving, &stores, &reads)
    }

    fn repeated(&mut self, repeat: &Repeat) -> Vec<Section> {
        let turn = |turn: usize| repeat.start + turn * repeat.length..repeat.start + (turn + 1) * repeat.length;
        let (mut sections, mut run) = (Vec::<Section>::new(), None);
        for index in 0..repeat.turns {
            let (leaving, mut reads) = (self.leaving(&turn(index)), self.last_reads(&turn(index)));
            let in_place = if run.is_none() { carried::in_place(&leaving, &mut reads) } else { None };
            let stores = in_place.unwrap_or_else(|| {
                let run = run.get_or_insert_with(|| {
                    let length = (index..repeat.turns).map(|later| self.leaving(&turn(later)).len()).sum();
                    self.rows.take(length)..
                });
                leaving.iter().zip(run).map(|(&position, row)| Event { position, row }).collect()
            });
            let next = self.cut(turn(index), &leaving, &stores, &reads);
            match sections.last_mut() {
                Some(last) if last.is_like(&next) => last.add_turn(&next),
                _ => sections.push(next),
            }
        }
        sections
    }

    /// The section of these operations. It makes the `stores` of the values that are computed at the positions
    /// `leaving`, and frees the rows that it `reads`.
    fn cut(&mut self, range: Range<usize>, leaving: &[usize], stores: &[Event], reads: &[Event]) -> Section {
        let mut section =
            Section { ops: Vec::with_capacity(range.len()), homes: Vec::new(), turns: 1, rows: Vec::new() };
        let values = leaving.iter().map(|&position| self.selection.ops[position].result as usize);
        let mut stores: Vec<(usize, Event)> = values.zip(stores.iter().copied()).collect();
        stores.sort_by_key(|(_, store)| store.position);
        let (mut numbered, mut waiting) = (Vec::new(), stores.iter().peekable());
        for position in range {
            let mut op = self.selection.ops[position];
            for id in op.sources.iter_mut().chain([&mut op.result]).filter(|id| **id != NONE) {
                let (mut key, mut home) = (*id as usize, self.homes[*id as usize]);
                if let Home::Factor(index) = home {
                    op.lane = (index % self.factors_per_register) as u8;
                    let first = index - u32::from(op.lane);
                    (key, home) = (self.homes.len() + first as usize, Home::Factor(first));
                }
                if self.local_ids[key] == NONE {
                    self.local_ids[key] = section.homes.len() as Id;
                    section.homes.push(home);
                    numbered.push(key);
                }
                *id = self.local_ids[key];
            }
            section.ops.push(op);
            while let Some(&(value, store)) = waiting.next_if(|(_, store)| store.position == position) {
                section.ops.push(Op::store(Matrix::Carried, store.row, self.local_ids[value]));
                self.homes[value] = Home::Row(Matrix::Carried, store.row);
            }
        }
        for key in numbered {
            self.local_ids[key] = NONE;
        }
        for read in reads {
            self.rows.release(read.row);
        }
        section
    }
}

/// What a cut before each operation would cost: a computed value takes a store and a load, a row only a load.
fn crossing(selection: &Selection, last_uses: &[u32]) -> Vec<i32> {
    let mut costs = vec![0i32; selection.ops.len() + 1];
    let mut is_seen = vec![false; selection.homes.len()];
    for (position, op) in selection.ops.iter().enumerate() {
        for value in op.sources.into_iter().chain([op.result]).filter(|&id| id != NONE).map(|id| id as usize) {
            let cost = match selection.homes[value] {
                Home::Computed => 8,
                Home::Row(..) => 1,
                Home::Factor(_) | Home::Number(_) => 0,
            };
            if !is_seen[value] && last_uses[value] as usize > position {
                costs[position + 1] += cost;
                costs[last_uses[value] as usize + 1] -= cost;
            }
            is_seen[value] = true;
        }
    }
    for position in 1..costs.len() {
        costs[position] += costs[position - 1];
    }
    costs
}

/// Where the first section of the operations in `range` ends: near `size` of them on, where a cut costs least.
fn end_of_section(crossing: &[i32], range: Range<usize>, size: usize) -> usize {
    if size == 0 || size.saturating_add(size / 2) >= range.len() {
        return range.end;
    }
    let near = range.start + size / 2..range.start + size + size / 2;
    near.min_by_key(|&end| (crossing[end], end.abs_diff(range.start + size))).unwrap_or(range.end)
}
