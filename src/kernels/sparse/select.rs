//! Turns scheduled terms into vector operations on numbered values. Signs travel with values, so that constants
//! are shared up to sign and nothing is negated on its own.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::schedule::Step;
use crate::compile::ir::{BinaryOp, Machine};
use crate::math::program::Program;
use crate::matrix::signature::{Row, Signature};

pub(super) type Id = u32;
pub(super) const NONE: Id = Id::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Matrix {
    /// An index into the signature.
    Operand(u8),
    /// Values that pass from one section to a later one.
    Carried,
}

/// Where a value can be read from before any operation has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Row(Matrix, u32),
    /// An index into [`Selection::constants`].
    Constant(u32),
    /// Nowhere: an operation computes it.
    Computed,
}

impl Home {
    fn of(Row { operand, row }: Row) -> Self {
        Self::Row(Matrix::Operand(operand as u8), row)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Zero,
    /// On sources 0 and 1. A constant is source 1.
    Binary(BinaryOp),
    /// ± source 0 · the constant in source 1 ± source 2.
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    Store(Matrix, u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Op {
    pub kind: Kind,
    pub result: Id,
    pub sources: [Id; 3],
    /// The constant's lane, where a register holds several.
    pub lane: u8,
}

impl Op {
    pub fn store(matrix: Matrix, row: u32, value: Id) -> Self {
        Self { kind: Kind::Store(matrix, row), result: NONE, sources: [value, NONE, NONE], lane: 0 }
    }

    #[inline]
    pub fn sources(&self) -> impl Iterator<Item = usize> + use<> {
        self.sources.into_iter().take_while(|&source| source != NONE).map(|source| source as usize)
    }
}

pub(super) struct Selection {
    pub ops: Vec<Op>,
    pub homes: Vec<Home>,
    /// In order of first use, each with the term that it belongs to if it may be replaced.
    pub constants: Vec<(f64, Option<usize>)>,
    shared_constants: FxHashMap<u64, Id>,
    /// The latest operation for each hash of the sources.
    recent: [usize; 251],
}

const REUSE_DISTANCE: usize = 32;

#[derive(Clone, Copy)]
struct Signed {
    id: Id,
    negated: bool,
}

const UNSTARTED: Signed = Signed { id: NONE, negated: false };

pub(super) fn select(program: &Program, signature: &Signature, steps: &[Step], machine: &Machine) -> Selection {
    let mut homes = Vec::with_capacity(program.inputs + 2 * steps.len());
    homes.extend((0..program.inputs as u32).map(|row| Home::of(signature.input(row))));
    let ops = Vec::with_capacity(steps.len() + program.outputs);
    let mut out =
        Selection { ops, homes, constants: Vec::new(), shared_constants: FxHashMap::default(), recent: [0; 251] };
    let mut totals = vec![UNSTARTED; program.len()];
    let mut taken = vec![0; program.len()];

    for index in steps.iter().map(|&step| step as usize) {
        let (sum, position) = (program.sum(index), taken[index]);
        if program.is_idle(&sum) {
            continue;
        }
        taken[index] += 1;
        let is_last = taken[index] >= sum.sources.len();
        let mut total = totals[index];
        if let Some(row) = sum.row.filter(|_| position == 0 && program.beta != 0.0) {
            let old = Signed { id: out.value(Home::of(signature.output(row))), negated: false };
            total = out.take_in(total, old, program.beta, None, is_last, machine);
        }
        if let Some(&source) = sum.sources.get(position) {
            let mut source = program.producer(source).map_or(Signed { id: source, negated: false }, |sum| totals[sum]);
            if source.id == NONE {
                // An empty row of an earlier factor.
                source.id = out.emit(Kind::Zero, [NONE; 3]);
            }
            let term = program.variable.then_some(sum.first_term + position);
            total = out.take_in(total, source, sum.coefficients[position], term, is_last, machine);
        }
        if total.id == NONE {
            total.id = out.emit(Kind::Zero, [NONE; 3]);
        }
        if let Some(row) = sum.row.filter(|_| is_last) {
            if total.negated {
                let minus_one = out.constant(-1.0, None);
                total.id = out.emit(Kind::Binary(BinaryOp::Mul), [total.id, minus_one, NONE]);
            }
            let Row { operand, row } = signature.output(row);
            out.ops.push(Op::store(Matrix::Operand(operand as u8), row, total.id));
        }
        totals[index] = total;
    }
    out
}

impl Selection {
    fn value(&mut self, home: Home) -> Id {
        self.homes.push(home);
        self.homes.len() as Id - 1
    }

    fn constant(&mut self, value: f64, term: Option<usize>) -> Id {
        let fresh = self.homes.len() as Id;
        let id = if term.is_some() { fresh } else { *self.shared_constants.entry(value.to_bits()).or_insert(fresh) };
        if id == fresh {
            self.value(Home::Constant(self.constants.len() as u32));
            self.constants.push((value, term));
        }
        id
    }

    fn emit(&mut self, kind: Kind, sources: [Id; 3]) -> Id {
        // Rows often begin alike. Only a recent result is reused, since an old one would have to be spilled.
        let slot = FxBuildHasher.hash_one(sources) as usize % self.recent.len();
        let earlier = self.ops.get(self.recent[slot]).filter(|_| self.ops.len() - self.recent[slot] <= REUSE_DISTANCE);
        if let Some(op) = earlier.filter(|op| op.kind == kind && op.sources == sources) {
            return op.result;
        }
        self.recent[slot] = self.ops.len();
        let result = self.value(Home::Computed);
        self.ops.push(Op { kind, result, sources, lane: 0 });
        result
    }

    /// `total + coefficient·source`. The coefficient of a replaceable `term` is taken as it stands.
    fn take_in(
        &mut self,
        total: Signed,
        source: Signed,
        coefficient: f64,
        term: Option<usize>,
        is_last: bool,
        machine: &Machine,
    ) -> Signed {
        let (size, negative) = match term {
            Some(_) => (coefficient, source.negated),
            None => (coefficient.abs(), source.negated != coefficient.is_sign_negative()),
        };
        let is_unit = size == 1.0 && term.is_none();
        let (kind, sources, negated) = match (total.id, is_unit) {
            (NONE, true) => return Signed { id: source.id, negated: negative },
            (NONE, false) => {
                // A later multiply-add may be able to mend the sign for free.
                let negated = negative && (term.is_some() || machine.flexible_fma && !is_last);
                let factor = self.constant(if negative != negated { -size } else { size }, term);
                (Kind::Binary(BinaryOp::Mul), [source.id, factor, NONE], negated)
            }
            (_, true) if total.negated != negative => {
                let [plus, minus] = if negative { [total.id, source.id] } else { [source.id, total.id] };
                (Kind::Binary(BinaryOp::Sub), [plus, minus, NONE], false)
            }
            (_, true) if !(negative && is_last && machine.flexible_fma) => {
                (Kind::Binary(BinaryOp::Add), [total.id, source.id, NONE], negative)
            }
            _ => {
                let negated = total.negated && !machine.flexible_fma;
                let kind = Kind::Fma { negate_product: negative != negated, negate_addend: total.negated != negated };
                (kind, [source.id, self.constant(size, term), total.id], negated)
            }
        };
        Signed { id: self.emit(kind, sources), negated }
    }

    /// For each value, the last operation that reads it.
    pub fn last_uses(&self) -> Vec<u32> {
        let mut last_uses = vec![0; self.homes.len()];
        for (position, op) in self.ops.iter().enumerate() {
            op.sources().for_each(|source| last_uses[source] = position as u32);
        }
        last_uses
    }

    /// Rewrites a percentage of the additions as multiply-adds by one, which give the same bits on other pipes.
    pub fn fuse_additions(&mut self, percent: usize, machine: &Machine) {
        let last_uses = self.last_uses();
        let mut credit = 0;
        for position in 0..self.ops.len() {
            let Op { kind: Kind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), sources: [a, b, _], .. } =
                self.ops[position]
            else {
                continue;
            };
            credit += percent;
            // A multiply-add overwrites a source, so one of them has to be finished with.
            let dies = |value: Id| last_uses[value as usize] == position as u32;
            if credit >= 100 && (dies(a) || dies(b) && machine.flexible_fma) {
                credit = (credit - 100).min(300);
                self.ops[position].sources = [b, self.constant(1.0, None), a];
                self.ops[position].kind = Kind::Fma { negate_product: op == BinaryOp::Sub, negate_addend: false };
            }
        }
    }
}
