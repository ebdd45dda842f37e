//! Turns scheduled terms into vector operations on numbered values.
//!
//! Signs travel with values: where a value is wanted negated, that is noted beside it, and a later operation takes the
//! sign in for free. So constants are shared up to sign, and almost nothing is negated on its own.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::ops::{Home, Id, Kind, Matrix, NONE, Op, Selection};
use super::schedule::Schedule;
use crate::compile::ir::{BinaryOp, Machine};
use crate::math::program::{Comparison, Function, Program, Value};
use crate::matrix::signature::{Row, Signature};

/// Only a recent result is used again, since an old one would have to be spilled.
const REUSE_DISTANCE: usize = 32;

#[derive(Clone, Copy)]
struct Signed {
    id: Id,
    negated: bool,
}

impl Signed {
    const UNSTARTED: Self = Self::positive(NONE);

    const fn positive(id: Id) -> Self {
        Self { id, negated: false }
    }
}

struct Selector<'a> {
    program: &'a Program,
    signature: &'a Signature,
    machine: &'a Machine,
    out: Selection,
    /// For each sum, its total so far, and how many terms that has.
    totals: Vec<(Signed, usize)>,
    /// By their bits, and whether they are factors.
    shared_constants: FxHashMap<(u64, bool), Id>,
    /// The latest operation for each hash of the sources.
    recent: Vec<usize>,
    /// Results from before this operation are not used again, so that like segments stay alike.
    segment_start: usize,
}

/// `fused_percent` of the additions become multiply-adds by one, which give the same bits on other pipes.
pub(super) fn select(
    program: &Program,
    signature: &Signature,
    schedule: &Schedule,
    machine: &Machine,
    fused_percent: usize,
) -> Selection {
    let mut homes = Vec::with_capacity(program.inputs + 2 * schedule.steps.len());
    homes.extend((0..program.inputs as u32).map(|input| Home::of(signature.input(input))));
    let ops = Vec::with_capacity(schedule.steps.len() + program.outputs);
    let mut selector = Selector {
        program,
        signature,
        machine,
        out: Selection { ops, homes, constants: Vec::new(), segment_ends: Vec::new() },
        totals: vec![(Signed::UNSTARTED, 0); program.len()],
        shared_constants: FxHashMap::default(),
        recent: vec![0; 251],
        segment_start: 0,
    };
    for segment in schedule.segments() {
        for &sum in segment {
            selector.step(sum as usize);
        }
        if selector.out.ops.len() > selector.segment_start {
            selector.segment_start = selector.out.ops.len();
            selector.out.segment_ends.push(selector.segment_start);
        }
    }
    if fused_percent > 0 {
        selector.fuse_additions(fused_percent);
    }
    selector.out
}

impl Selector<'_> {
    fn step(&mut self, index: usize) {
        let (sum, function) = (self.program.sum(index), self.program.function(index));
        if self.program.is_idle(&sum) {
            return;
        }
        let (mut total, position) = self.totals[index];
        let is_last = function != Function::Sum || position + 1 >= sum.sources.len();
        if function != Function::Sum {
            let mut terms = SmallVec::<Signed, 4>::new();
            for term in sum.terms() {
                let source = self.value_of(term.source);
                terms.push(Signed { negated: source.negated != (term.coefficient < 0.0), ..source });
            }
            total = self.pointwise(function, &terms);
        } else {
            if let Some(output) = sum.row
                && position == 0
                && self.program.reads_c(&sum)
            {
                let old = Signed::positive(self.out.add_value(Home::of(self.signature.output(output))));
                total = self.take_in(total, old, self.program.beta, None, is_last);
            }
            if let Some(&source) = sum.sources.get(position) {
                let term = if self.program.variable { Some(sum.first_term + position) } else { None };
                let source = self.value_of(source);
                total = self.take_in(total, source, sum.coefficients[position], term, is_last);
            }
            if total.id == NONE {
                total.id = self.emit(Kind::Zero, [NONE; 3]);
            }
        }
        if let Some(output) = sum.row
            && is_last
        {
            let (Row { operand, row }, value) = (self.signature.output(output), self.with_its_sign(total));
            self.out.ops.push(Op::store(Matrix::Operand(operand as u8), row, value));
        }
        self.totals[index] = (total, position + 1);
    }

    fn value_of(&mut self, source: Value) -> Signed {
        match self.program.producer(source).map(|sum| self.totals[sum].0) {
            None => Signed::positive(source),
            // An empty row of an earlier factor.
            Some(Signed { id: NONE, .. }) => Signed::positive(self.emit(Kind::Zero, [NONE; 3])),
            Some(total) => total,
        }
    }

    /// The value itself, for an operation that cannot take a sign in.
    fn with_its_sign(&mut self, value: Signed) -> Id {
        if !value.negated {
            return value.id;
        }
        let minus_one = self.factor(-1.0, None);
        self.binary(BinaryOp::Mul, value.id, minus_one)
    }

    /// The coefficient of a `term` that may be replaced is not shared.
    fn factor(&mut self, value: f64, term: Option<usize>) -> Id {
        self.constant(value, term, true)
    }

    fn number(&mut self, value: f64) -> Id {
        self.constant(value, None, false)
    }

    fn constant(&mut self, value: f64, term: Option<usize>, is_factor: bool) -> Id {
        let new = self.out.homes.len() as Id;
        let id = if term.is_some() {
            new
        } else {
            *self.shared_constants.entry((value.to_bits(), is_factor)).or_insert(new)
        };
        if id == new {
            let index = self.out.constants.len() as u32;
            self.out.add_value(if is_factor { Home::Factor(index) } else { Home::Number(index) });
            self.out.constants.push((value, term));
        }
        id
    }

    fn binary(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        self.emit(Kind::Binary(op), [a, b, NONE])
    }

    fn emit(&mut self, kind: Kind, sources: [Id; 3]) -> Id {
        // Rows often begin alike.
        let slot = FxBuildHasher.hash_one(sources) as usize % self.recent.len();
        let (earlier, now) = (self.recent[slot], self.out.ops.len());
        if (self.segment_start..now).contains(&earlier) && now - earlier <= REUSE_DISTANCE {
            let op = self.out.ops[earlier];
            if op.kind == kind && op.sources == sources {
                return op.result;
            }
        }
        // Which hashes collide differs from one segment to the next. A graph's equal steps are shared already.
        if !self.signature.is_graph() {
            self.recent[slot] = now;
        }
        let result = self.out.add_value(Home::Computed);
        self.out.ops.push(Op::new(kind, result, sources));
        result
    }

    /// `total + coefficient·source`. The coefficient of a `term` that may be replaced is taken as it stands.
    fn take_in(
        &mut self,
        total: Signed,
        source: Signed,
        coefficient: f64,
        term: Option<usize>,
        is_last: bool,
    ) -> Signed {
        let (size, negative) = match term {
            Some(_) => (coefficient, source.negated),
            None => (coefficient.abs(), source.negated != coefficient.is_sign_negative()),
        };
        let (is_unit, is_first) = (size == 1.0 && term.is_none(), total.id == NONE);
        let signed_source = Signed { id: source.id, negated: negative };
        if is_first && is_unit {
            return signed_source;
        }
        if is_first {
            // A later multiply-add may be able to mend the sign for free.
            let negated = negative && (term.is_some() || self.machine.flexible_fma && !is_last);
            let factor = self.factor(if negative != negated { -size } else { size }, term);
            return Signed { id: self.binary(BinaryOp::Mul, source.id, factor), negated };
        }
        if is_unit && total.negated != negative {
            let [plus, minus] = if negative { [total.id, source.id] } else { [source.id, total.id] };
            return Signed::positive(self.binary(BinaryOp::Sub, plus, minus));
        }
        // An addition would leave a negated total, which is no good at the end if a multiply-add can avoid it.
        if is_unit && !(negative && is_last && self.machine.flexible_fma) {
            return Signed { id: self.binary(BinaryOp::Add, total.id, source.id), negated: negative };
        }
        let factor = self.factor(size, term);
        self.multiply_add(signed_source, factor, total)
    }

    fn multiply_add(&mut self, a: Signed, b: Id, addend: Signed) -> Signed {
        let negated = addend.negated && !self.machine.flexible_fma;
        let kind = Kind::Fma { negate_product: a.negated != negated, negate_addend: addend.negated != negated };
        Signed { id: self.emit(kind, [a.id, b, addend.id]), negated }
    }

    fn pointwise(&mut self, function: Function, terms: &[Signed]) -> Signed {
        let signs_differ = || terms[0].negated != terms[1].negated;
        let id = match function {
            Function::Sum => unreachable!("a sum takes in its terms one by one"),
            Function::Constant(value) => self.number(value),
            Function::Product | Function::Quotient => {
                let op = if function == Function::Product { BinaryOp::Mul } else { BinaryOp::Div };
                return Signed { id: self.binary(op, terms[0].id, terms[1].id), negated: signs_differ() };
            }
            Function::MultiplyAdd => {
                return self.multiply_add(Signed { negated: signs_differ(), ..terms[0] }, terms[1].id, terms[2]);
            }
            Function::Root => {
                let square = self.with_its_sign(terms[0]);
                self.emit(Kind::Root, [square, NONE, NONE])
            }
            Function::Absolute => {
                let sign_bit = self.number(-0.0);
                self.binary(BinaryOp::AndNot, sign_bit, terms[0].id)
            }
            Function::Minimum => self.extreme(BinaryOp::Min, terms),
            Function::Maximum => self.extreme(BinaryOp::Max, terms),
            Function::Choice(comparison) => {
                let [left, right, yes, no] = [0, 1, 2, 3].map(|term| self.with_its_sign(terms[term]));
                let holds = self.binary(BinaryOp::Compare(comparison), left, right);
                let (yes, no) = (self.binary(BinaryOp::And, holds, yes), self.binary(BinaryOp::AndNot, holds, no));
                self.binary(BinaryOp::Or, yes, no)
            }
        };
        Signed::positive(id)
    }

    /// The instruction passes a NaN on only from its second source.
    fn extreme(&mut self, op: BinaryOp, terms: &[Signed]) -> Id {
        let [a, b] = [0, 1].map(|term| self.with_its_sign(terms[term]));
        for (first, second) in [(a, b), (b, a)] {
            if let Home::Number(index) = self.out.homes[first as usize]
                && !self.out.constants[index as usize].0.is_nan()
            {
                return self.binary(op, first, second);
            }
        }
        // All ones, which a comparison gives where it holds, is a NaN.
        let (extreme, is_nan) = (self.binary(op, a, b), self.binary(BinaryOp::Compare(Comparison::NotEqual), a, a));
        self.binary(BinaryOp::Or, extreme, is_nan)
    }

    fn fuse_additions(&mut self, percent: usize) {
        let last_uses = self.out.last_uses();
        let mut credit = 0;
        for position in 0..self.out.ops.len() {
            let Op { kind: Kind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), sources: [a, b, _], .. } =
                self.out.ops[position]
            else {
                continue;
            };
            credit += percent;
            // A multiply-add overwrites a source, so one of them has to be finished with.
            let dies = |value: Id| last_uses[value as usize] == position as u32;
            if credit >= 100 && (dies(a) || dies(b) && self.machine.flexible_fma) {
                credit = (credit - 100).min(300);
                self.out.ops[position].sources = [b, self.factor(1.0, None), a];
                self.out.ops[position].kind = Kind::Fma { negate_product: op == BinaryOp::Sub, negate_addend: false };
            }
        }
    }
}
