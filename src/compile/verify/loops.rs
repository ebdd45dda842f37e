//! The two kinds of control flow that kernels have: counted loops, and code that runs while enough columns are left.

use std::ops::Range;

use super::{Content, Linear, MASK, Registers, Verifier};
use crate::compile::ir::{Function, Inst, Label};

/// How far each register moves on every turn of a loop; `None` if it does anything else.
type Moves = Vec<Option<Linear>>;

pub(super) fn find_labels(function: &Function<'_>) -> Vec<(usize, usize)> {
    let mut labels = vec![(0, 0); function.labels as usize];
    for (at, inst) in function.body.iter().enumerate() {
        match *inst {
            Inst::Label(label) => labels[label.0 as usize].0 = at,
            Inst::Jump(target) | Inst::Repeat { target, .. } => labels[target.0 as usize].1 = at,
            _ => {}
        }
    }
    labels
}

/// The registers after so many turns. Only constant moves add up to something known.
fn after_turns(start: &Registers, moves: &Moves, turns: &Linear) -> Registers {
    let moved = |at: usize| Some(start[at].plus(moves[at].as_ref()?.as_constant()?, turns));
    (0..=MASK).map(|at| moved(at).unwrap_or_default()).collect()
}

impl Verifier<'_> {
    fn moves_since(&self, start: &Registers) -> Moves {
        (0..=MASK).map(|at| self.registers[at].since(&start[at]).filter(|_| start[at] != Content::Unknown)).collect()
    }

    /// Proves the body safe on every turn, and returns the moves. `enter` gives the registers on a turn, for some moves.
    fn induct(&mut self, body: Range<usize>, enter: impl Fn(&mut Self, &Moves) -> Option<Registers>) -> Option<Moves> {
        let (start, facts, fault) = (self.registers.clone(), self.contract.knowledge.facts.clone(), self.fault);
        let checks_access = std::mem::replace(&mut self.checks_access, false);
        self.run(body.clone());
        self.checks_access = checks_access;
        let mut moves = self.moves_since(&start);
        loop {
            let entered = enter(self, &moves)?;
            self.set_all(entered.clone());
            self.fault = fault;
            self.run(body.clone());
            self.contract.knowledge.facts.clone_from(&facts);
            let mut is_settled = true;
            for (guess, found) in moves.iter_mut().zip(self.moves_since(&entered)) {
                is_settled &= guess.take_if(|guess| Some(&*guess) != found.as_ref()).is_none();
            }
            if is_settled {
                return Some(moves);
            }
        }
    }

    /// `label: body; repeat counter, label`, which ends before `end`. Returns where it does.
    pub(super) fn counted_loop(&mut self, at: usize, label: Label, end: usize) -> Option<usize> {
        let close = self.labels[label.0 as usize].1;
        let &Inst::Repeat { counter, .. } = self.body[..end].get(close).filter(|_| close > at)? else { return None };
        let Content::Number(count) = self.get(counter).clone() else { return None };
        (self.contract.knowledge.least(&count) >= 1).then_some(())?;
        let (start, was_in_series) = (self.registers.clone(), self.is_in_series);
        let is_series = !was_in_series && self.contract.members.as_ref() == Some(&count);
        self.is_in_series |= is_series;

        let moves = self.induct(at + 1..close, |this, moves| {
            let knowledge = &mut this.contract.knowledge;
            let turn = knowledge.symbol(knowledge.most(&count) - 1);
            knowledge.facts.extend(count.as_constant().is_none().then(|| count.shifted(-1).plus(-1, &turn)));
            let mut entered = after_turns(&start, moves, &turn);
            // A pointer that moves on to the next of a series is the same pointer into a like region.
            for ((entered, start), moved) in entered.iter_mut().zip(&start).zip(moves) {
                if let &Content::Pointer { region, ref bytes, .. } = start
                    && is_series
                    && moved.is_some()
                    && *moved == this.contract.regions[region].step
                    && knowledge.least(bytes) >= 0
                {
                    *entered = start.clone();
                }
            }
            Some(entered)
        });
        self.is_in_series = was_in_series;
        let moves = moves.filter(|moves| moves[usize::from(counter.0)] == Some(Linear::default()))?;
        let mut finished = after_turns(&start, &moves, &count);
        finished[usize::from(counter.0)] = Content::Number(Linear::default());
        self.set_all(finished);
        Some(close + 1)
    }

    /// `if value < limit goto after; code; after:`, where the code may end in
    /// `top: body; if value < limit goto after; goto top`. Returns the place after it.
    pub(super) fn guarded(&mut self, at: usize, end: usize) -> Option<usize> {
        let Inst::JumpIfBelow { value, limit, target } = self.body[at] else { return None };
        let (after, limit) =
            (Some(self.labels[target.0 as usize].0).filter(|&after| at < after && after < end)?, i64::from(limit));
        let Content::Number(left) = self.get(value).clone() else { return None };
        // The comparison is unsigned.
        (self.contract.knowledge.least(&left) >= 0 && limit >= 0).then_some(())?;
        let top = match self.body[at + 1..after] {
            [.., test, Inst::Jump(top)] if test == self.body[at] => Some(self.labels[top.0 as usize].0),
            _ => None,
        };
        (top.is_none_or(|top| at < top && top < after)).then_some(())?;

        // What runs once may or may not have run, so whatever it changes is lost afterwards.
        let (skipped, facts) = (self.registers.clone(), self.contract.knowledge.facts.clone());
        self.contract.knowledge.facts.push(left.shifted(-limit));
        self.set_all(skipped.clone());
        self.run(at + 1..top.unwrap_or(after));
        let mut unchanged = self.moves_since(&skipped);
        for moved in &mut unchanged {
            moved.take_if(|moved| *moved != Linear::default());
        }
        let start = after_turns(&skipped, &unchanged, &Linear::default());
        self.contract.knowledge.facts.clone_from(&facts);
        self.set_all(start.clone());
        let Some(top) = top else { return Some(after + 1) };

        let most_turns = self.contract.knowledge.most(&left) / limit.max(1);
        let moves = self.induct(top + 1..after - 2, |this, moves| {
            (moves[usize::from(value.0)].as_ref()?.as_constant() == Some(-limit) && limit > 0).then_some(())?;
            let turn = this.contract.knowledge.symbol((most_turns - 1).max(0));
            this.contract.knowledge.facts.push(left.plus(-limit, &turn).shifted(-limit));
            Some(after_turns(&start, moves, &turn))
        })?;
        let turns = self.contract.knowledge.symbol(most_turns);
        let left = left.plus(-limit, &turns);
        // Only the newest facts are of use, and keeping them all would take quadratic time.
        self.contract.knowledge.facts = vec![Linear::of(limit as usize - 1).plus(-1, &left), left];
        self.set_all(after_turns(&start, &moves, &turns));
        Some(after + 1)
    }
}
