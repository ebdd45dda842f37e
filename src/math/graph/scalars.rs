//! Writes a graph out for one column: a scalar for each row of each node.
//!
//! Picking, concatenating and negating only rename scalars, and equal scalars become one. Then each scalar's uses are
//! counted, which shows the rows that no result needs, and the products that can join the sum that uses them.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Operation, Parts, Pointwise};
use crate::base::error::{Error, Result};
use crate::base::scalar::Precision;
use crate::math::program::{Function, Term, Value, whole};

pub(super) enum Source {
    Input,
    /// A row of an entry of [`Scalars::products`].
    Product(usize),
    Step(Function, SmallVec<Term, 3>),
}

pub(super) struct Scalar {
    pub source: Source,
    /// The rows of the node that it was made for, and its own row there.
    pub place: (u32, u32),
    /// How many needed scalars, products and results read it.
    pub uses: u32,
}

/// One matrix, applied to one value.
pub(super) struct Product {
    pub matrix: usize,
    pub sources: Vec<Term>,
    /// The scalars of its rows.
    pub rows: Range<usize>,
}

/// In every [`Term`] here, the source is an index into `all`. The inputs come first, and sources before their users.
pub(super) struct Scalars {
    pub all: Vec<Scalar>,
    pub inputs: usize,
    pub products: Vec<Product>,
    /// For each output of the program, a scalar or its negative.
    pub outputs: Vec<Term>,
    precision: Precision,
    /// Where new scalars are placed.
    place: (u32, u32),
    known: FxHashMap<SmallVec<u64, 8>, Value>,
}

fn negated(term: Term) -> Term {
    Term { coefficient: -term.coefficient, ..term }
}

fn positive(source: usize) -> Term {
    Term { source: source as Value, coefficient: 1.0 }
}

impl Scalars {
    pub fn new(graph: &Parts, precision: Precision) -> Result<Self> {
        let (all, products, outputs, known) = Default::default();
        let mut scalars = Self { all, inputs: 0, products, outputs, precision, place: (1, 0), known };
        // For each node, a scalar or its negative for each row.
        let mut values: Vec<Vec<Term>> = vec![Vec::new(); graph.nodes.len()];
        for input in graph.arguments.iter().chain(&graph.numbers) {
            values[input.node] = (0..graph.rows(input)).map(|_| scalars.add(Source::Input)).collect();
        }
        scalars.inputs = scalars.all.len();
        for (id, node) in graph.nodes.iter().enumerate() {
            values[id] = match &node.operation {
                Operation::Argument(_) | Operation::Number(_) => continue,
                Operation::Constants(numbers) => scalars.constants(numbers)?,
                Operation::Product(matrix, source) => scalars.product(graph, *matrix, &values[*source]),
                Operation::Pick(source, rows) => rows.iter().map(|&row| values[*source][row as usize]).collect(),
                Operation::Concatenate(sources) => {
                    sources.iter().flat_map(|&source| &values[source]).copied().collect()
                }
                Operation::Pointwise(operation, sources) => {
                    let sources: Vec<&[Term]> = sources.iter().map(|&source| &values[source][..]).collect();
                    scalars.pointwise_rows(*operation, &sources, node.rows)
                }
            };
        }
        scalars.outputs = graph.outputs().iter().flat_map(|result| &values[result.node]).copied().collect();
        scalars.count_uses(graph);
        scalars.join_products_with_sums();
        Ok(scalars)
    }

    fn add(&mut self, source: Source) -> Term {
        self.all.push(Scalar { source, place: self.place, uses: 0 });
        positive(self.all.len() - 1)
    }

    /// A step, or an equal one that exists.
    fn step(&mut self, function: Function, terms: &[Term]) -> Term {
        let mut key = SmallVec::from(function.as_words());
        key.extend(terms.iter().flat_map(|term| [term.source.into(), term.coefficient.to_bits()]));
        if let Some(&known) = self.known.get(&key) {
            return positive(known as usize);
        }
        let step = self.add(Source::Step(function, terms.into()));
        self.known.insert(key, step.source);
        step
    }

    fn constant(&mut self, value: f64) -> Term {
        self.step(Function::Constant(value), &[])
    }

    fn constants(&mut self, numbers: &[f64]) -> Result<Vec<Term>> {
        let mut terms = Vec::with_capacity(numbers.len());
        for &number in numbers {
            let rounded = self.precision.round(number);
            if number.is_finite() && !rounded.is_finite() {
                return Err(Error::InvalidGraph(format!(
                    "the constant {number:e} is too large for {}",
                    self.precision
                )));
            }
            terms.push(self.constant(rounded));
        }
        Ok(terms)
    }

    fn as_constant(&self, term: Term) -> Option<f64> {
        match self.all[term.source as usize].source {
            Source::Step(Function::Constant(value), _) => Some(term.coefficient * value),
            _ => None,
        }
    }

    fn product(&mut self, graph: &Parts, matrix: usize, sources: &[Term]) -> Vec<Term> {
        let (first, a) = (self.all.len(), graph.matrices[matrix].only_factor());
        let mut rows = Vec::with_capacity(a.rows());
        for row in 0..a.rows() {
            self.place = (a.rows() as u32, row as u32);
            rows.push(self.add(Source::Product(self.products.len())));
        }
        self.products.push(Product { matrix, sources: sources.to_vec(), rows: first..self.all.len() });
        for (term, entries) in rows.iter_mut().zip(a.outer_iterator()) {
            if entries.data().iter().all(|&value| value == 0.0) {
                *term = self.constant(0.0);
            }
        }
        rows
    }

    fn pointwise_rows(&mut self, operation: Pointwise, sources: &[&[Term]], rows: usize) -> Vec<Term> {
        let mut results = Vec::with_capacity(rows);
        for row in 0..rows {
            self.place = (rows as u32, row as u32);
            // A source with one row serves every row.
            let terms: SmallVec<Term, 4> = sources.iter().map(|source| source[row.min(source.len() - 1)]).collect();
            results.push(self.pointwise(operation, &terms));
        }
        results
    }

    fn pointwise(&mut self, operation: Pointwise, terms: &[Term]) -> Term {
        match operation {
            Pointwise::Negate => negated(terms[0]),
            Pointwise::Add => self.sum(terms[0], terms[1]),
            Pointwise::Subtract => self.sum(terms[0], negated(terms[1])),
            Pointwise::Multiply => self.multiply(terms[0], terms[1]),
            Pointwise::Divide => self.divide(terms[0], terms[1]),
            Pointwise::Absolute => self.step(Function::Absolute, terms),
            Pointwise::Root => self.step(Function::Root, terms),
            Pointwise::Minimum => self.step(Function::Minimum, terms),
            Pointwise::Maximum => self.step(Function::Maximum, terms),
            Pointwise::Choose(comparison) => self.step(Function::Choice(comparison), terms),
        }
    }

    fn sum(&mut self, a: Term, b: Term) -> Term {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(0.0), _) => b,
            (_, Some(0.0)) => a,
            _ => self.step(Function::Sum, &[a, b]),
        }
    }

    fn multiply(&mut self, a: Term, b: Term) -> Term {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(factor), _) => self.scale(b, factor),
            (_, Some(factor)) => self.scale(a, factor),
            _ => self.step(Function::Product, &[a, b]),
        }
    }

    fn scale(&mut self, term: Term, factor: f64) -> Term {
        let scaled = Term { coefficient: term.coefficient * factor, ..term };
        if scaled.is_unit() { scaled } else { self.step(Function::Sum, &[scaled]) }
    }

    fn divide(&mut self, a: Term, b: Term) -> Term {
        let constant = self.as_constant(b);
        if let Some(divisor) = constant
            && (1e-30..1e30).contains(&divisor.abs())
            && whole::unit(divisor) == divisor.abs()
        {
            return self.scale(a, 1.0 / divisor);
        }
        if constant.is_some() || (b.source as usize) < self.inputs {
            return self.step(Function::Quotient, &[a, b]);
        }
        // Plans may differ in the sign of a zero, which a division would turn into that of an infinity.
        let zero = self.constant(0.0);
        let unsigned_zero = self.step(Function::Sum, &[zero, b]);
        self.step(Function::Quotient, &[a, unsigned_zero])
    }

    /// The sources of a product that its needed rows read.
    pub fn needed_sources(&self, graph: &Parts, product: &Product) -> Vec<Term> {
        let mut is_needed = vec![false; product.sources.len()];
        let a = graph.matrices[product.matrix].only_factor();
        for (scalar, entries) in self.all[product.rows.clone()].iter().zip(a.outer_iterator()) {
            for (column, &value) in entries.iter() {
                is_needed[column] |= scalar.uses > 0 && value != 0.0;
            }
        }
        product.sources.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed).map(|(&source, _)| source).collect()
    }

    fn count_uses(&mut self, graph: &Parts) {
        for output in &self.outputs {
            self.all[output.source as usize].uses += 1;
        }
        for index in (0..self.all.len()).rev() {
            let read: SmallVec<Term, 3> = match &self.all[index].source {
                Source::Step(_, terms) if self.all[index].uses > 0 => terms.clone(),
                // By its first row, all users of a product have been seen.
                &Source::Product(product) if self.products[product].rows.start == index => {
                    self.needed_sources(graph, &self.products[product]).into()
                }
                _ => continue,
            };
            for term in read {
                self.all[term.source as usize].uses += 1;
            }
        }
    }

    /// Makes one multiply-add of each product that only one addition uses. This fixes the bits for every plan.
    fn join_products_with_sums(&mut self) {
        for index in 0..self.all.len() {
            let Scalar { source: Source::Step(Function::Sum, terms), uses: 1.., .. } = &self.all[index] else {
                continue;
            };
            let &[first, second] = &terms[..] else { continue };
            for (product, addend) in [(second, first), (first, second)] {
                if let Some(joined) = self.joined(product, addend) {
                    self.all[index].source = joined;
                    self.all[product.source as usize].uses = 0;
                    break;
                }
            }
        }
    }

    /// `product + addend` as one step, if `product` is one and has no other use.
    fn joined(&self, product: Term, addend: Term) -> Option<Source> {
        let Scalar { source: Source::Step(function, factors), uses: 1, .. } = &self.all[product.source as usize] else {
            return None;
        };
        let signed = |factor: Term| Term { coefficient: factor.coefficient * product.coefficient, ..factor };
        match (function, &factors[..]) {
            (Function::Sum, &[scaled]) => Some(Source::Step(Function::Sum, [addend, signed(scaled)][..].into())),
            (Function::Product, &[a, b]) => Some(Source::Step(Function::MultiplyAdd, [signed(a), b, addend].into())),
            _ => None,
        }
    }
}
