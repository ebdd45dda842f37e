//! A program under construction: recipes are written out into it as sums.
//!
//! Unlike in a [`Program`], a sum stays open: each piece of a block, and its remainder, add terms to the same node.
//! Nodes are therefore ordered only at the end, by when they were finished, and those that nothing needs are dropped.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::search::{Form, Recipe};
use crate::math::program::{Program, Structure, Term, Value};

#[derive(Default)]
pub(super) struct Node {
    pub terms: SmallVec<Term, 2>,
    /// When its last term was added. Sorting by this puts every sum after its sources.
    pub finished: usize,
}

/// Values are numbered as in a [`Program`]. The first nodes are the rows of C, in order.
pub(super) struct Circuit<'p> {
    pub plain: &'p Program,
    pub nodes: Vec<Node>,
    pub structure: Structure,
    clock: usize,
    /// Short sums that exist already, with their first coefficient made positive.
    known: FxHashMap<SmallVec<(Value, u64), 2>, Term>,
}

/// What a stage's row amounts to: a value or its negative, or nothing.
pub(super) type Wire = Option<Term>;

impl<'p> Circuit<'p> {
    pub fn new(plain: &'p Program) -> Self {
        let nodes = Vec::from_fn(plain.outputs, |_| Node::default());
        Self { plain, nodes, structure: Structure::default(), clock: 0, known: FxHashMap::default() }
    }

    pub fn value(&self, node: usize) -> Value {
        (self.plain.inputs + node) as Value
    }

    pub fn starts_from_c(&self, node: usize) -> bool {
        node < self.plain.outputs && self.plain.beta != 0.0
    }

    /// The nodes that a node's terms read.
    pub fn producers(&self, node: usize) -> impl Iterator<Item = usize> {
        self.nodes[node].terms.iter().filter_map(|term| self.plain.producer(term.source))
    }

    /// Adds the recipe's rows to the nodes in `targets`.
    pub fn add(&mut self, recipe: &Recipe, inputs: &[Wire], targets: &[usize]) {
        match &recipe.form {
            Form::Plain(block) => {
                for (row, &target) in block.rows().zip(targets) {
                    let terms = row.iter().filter(|entry| entry.value != 0.0).filter_map(|entry| {
                        inputs[entry.column as usize]
                            .map(|input| Term { coefficient: entry.value * input.coefficient, ..input })
                    });
                    self.extend(target, terms);
                }
            }
            Form::Pieces(pieces) => {
                for piece in pieces {
                    let inputs: Vec<_> = piece.columns.iter().map(|&column| inputs[column as usize]).collect();
                    let targets: Vec<_> = piece.rows.iter().map(|&row| targets[row as usize]).collect();
                    self.add(&piece.content, &inputs, &targets);
                }
            }
            Form::Stages { stages, remainder, found } => {
                self.structure += *found;
                let (last, mut wires) = (stages.len() - 1, inputs.to_vec());
                for stage in &stages[..last] {
                    wires = self.apply(stage, &wires);
                }
                self.add(&stages[last], &wires, targets);
                self.add(remainder, inputs, targets);
            }
        }
    }

    /// Computes the recipe's rows as temporaries.
    pub fn apply(&mut self, recipe: &Recipe, inputs: &[Wire]) -> Vec<Wire> {
        let targets: Vec<_> = (self.nodes.len()..).take(recipe.rows).collect();
        self.nodes.resize_with(self.nodes.len() + recipe.rows, Node::default);
        self.add(recipe, inputs, &targets);
        targets.into_iter().map(|node| self.close(node)).collect()
    }

    /// Appends terms to a sum, in the order in which their sources come to exist.
    pub fn extend(&mut self, node: usize, terms: impl Iterator<Item = Term>) {
        let mut all = std::mem::take(&mut self.nodes[node].terms);
        let before = all.len();
        all.extend(terms);
        all[before..]
            .sort_by_key(|term| (self.plain.producer(term.source).map(|node| self.nodes[node].finished), term.source));
        // A sum that starts with ±1 saves an operation.
        if before == 0
            && !self.starts_from_c(node)
            && let Some(unit) = all.iter().position(Term::is_unit)
        {
            all[..=unit].rotate_right(1);
        }
        if all.len() > before {
            self.clock += 1;
            self.nodes[node].finished = self.clock;
        }
        self.nodes[node].terms = all;
    }

    /// What a finished temporary amounts to. A copy is its source, and a short sum that exists already is shared.
    fn close(&mut self, node: usize) -> Wire {
        let own = Term { source: self.value(node), coefficient: 1.0 };
        match &self.nodes[node].terms[..] {
            [] => None,
            [only] if only.is_unit() => Some(*only),
            terms @ ([_] | [_, _]) => {
                let sign = terms[0].coefficient.signum();
                let key = terms.iter().map(|term| (term.source, (sign * term.coefficient).to_bits())).collect();
                let first = *self.known.entry(key).or_insert(Term { coefficient: sign, ..own });
                Some(Term { coefficient: sign * first.coefficient, ..first })
            }
            _ => Some(own),
        }
    }

    /// Moves the terms of a row of C into a temporary, which the row then adds to beta·C.
    pub fn sum_first(&mut self, row: usize) {
        let (temporary, terms) = (self.nodes.len(), std::mem::take(&mut self.nodes[row].terms));
        self.nodes.push(Node::default());
        self.extend(temporary, terms.into_iter());
        self.extend(row, [Term { source: self.value(temporary), coefficient: 1.0 }].into_iter());
    }

    /// Replaces rows of C by their sums in the plain program.
    pub fn make_plain(&mut self, rows: &[usize]) {
        let (plain, first) = (self.plain, self.nodes.len());
        let is_replaced = rows.iter().copied().collect::<rustc_hash::FxHashSet<_>>();
        self.nodes.resize_with(first + plain.temporaries(), Node::default);
        for (index, sum) in plain.sums().enumerate() {
            let node = sum.row.map_or(first + index, |row| row as usize);
            if sum.row.is_none() || is_replaced.contains(&node) {
                let moved = |term: Term| Term {
                    source: plain.producer(term.source).map_or(term.source, |sum| self.value(first + sum)),
                    ..term
                };
                let terms = sum.terms().map(moved).collect();
                self.clock += 1;
                self.nodes[node] = Node { terms, finished: self.clock };
            }
        }
        self.structure.rejected_rows += rows.len();
    }

    /// The nodes that the rows of C need, each after its sources.
    pub fn live_nodes(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&node| self.nodes[node].finished);
        let mut is_live = Vec::from_fn(self.nodes.len(), |node| node < self.plain.outputs);
        for &node in order.iter().rev() {
            if is_live[node] {
                for producer in self.producers(node) {
                    is_live[producer] = true;
                }
            }
        }
        order.retain(|&node| is_live[node]);
        order
    }

    pub fn program(&self) -> Program {
        let (mut program, mut values) = (self.plain.emptied(), vec![0; self.nodes.len()]);
        for node in self.live_nodes() {
            let terms = self.nodes[node].terms.iter().map(|term| Term {
                source: self.plain.producer(term.source).map_or(term.source, |source| values[source]),
                coefficient: self.plain.precision.round(term.coefficient),
            });
            let row = if node < self.plain.outputs { Some(node as u32) } else { None };
            values[node] = program.push(row, terms);
        }
        program
    }
}
