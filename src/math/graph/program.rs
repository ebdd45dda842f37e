//! Orders a graph's scalars into a program of stages.
//!
//! Products run as early as their sources allow, and get the odd levels. The pointwise steps between them run as late
//! as their users allow, on the even levels, and there row by row: all that one row of the next product's source needs
//! is one stage. Like rows then give like stages, which a kernel can loop over.
//!
//! Each product goes through the algebra and the accuracy check on its own, with only the rows that are needed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::scalars::{Product, Scalar, Scalars, Source};
use super::{Graph, Parts};
use crate::base::error::{Error, Result, within_limit};
use crate::base::scalar::Precision;
use crate::math::algebra::{self, PieceOrder, Rewritten};
use crate::math::program::{Function, Operations, Program, Scaling, Structure, Summation, Term, Value};
use crate::matrix::operator::Operator;
use crate::system::room::ensure_room;

/// A graph's program, and what reports say about it.
pub(crate) struct GraphProgram {
    pub program: Program,
    pub structure: Structure,
    /// The largest of any product.
    pub error_bound: f64,
    /// With no structure used.
    pub plain_operations: Operations,
    /// Those of the matrices, for each time that one is applied.
    pub entries: usize,
}

/// When a step runs: its level, and then the rows of its node and its row there.
type Moment = (u32, (u32, u32));

/// A matrix's needed rows, as a program of their own.
struct Found {
    program: Arc<Program>,
    structure: Structure,
    error_bound: f64,
    plain_operations: Operations,
}

pub(crate) fn program(graph: &Graph, precision: Precision, summation: Summation) -> Result<GraphProgram> {
    graph.check()?;
    let graph = &*graph.parts();
    if graph.results.is_empty() {
        return Err(Error::InvalidGraph("it has no result".into()));
    }
    ensure_room("a graph's program", 256 * graph.size)?;
    let mut scalars = Scalars::new(graph, precision)?;
    let outputs = give_outputs_own_steps(&mut scalars);
    let product_levels = product_levels(&scalars, graph);
    let moments = moments(&scalars, graph, &product_levels);
    let mut steps = Vec::new();
    for (index, scalar) in scalars.all.iter().enumerate() {
        if scalar.uses > 0 && matches!(scalar.source, Source::Step(..)) {
            steps.push(index);
        }
    }
    steps.sort_by_key(|&index| moments[index]);
    let mut products: Vec<usize> = (0..scalars.products.len()).collect();
    products.sort_by_key(|&product| product_levels[product]);

    let mut writer = Writer::new(graph, &scalars, outputs, precision, summation);
    let mut products = products.into_iter().peekable();
    for stage in steps.chunk_by(|&a, &b| moments[a] == moments[b]) {
        let level = moments[stage[0]].0;
        while let Some(product) = products.next_if(|&product| product_levels[product] < level) {
            writer.product(&scalars.products[product], product_levels[product])?;
        }
        writer.pointwise(stage, level);
    }
    for product in products {
        writer.product(&scalars.products[product], product_levels[product])?;
    }
    writer.finish()
}

/// A program never reads an output again, so a value that is needed elsewhere too is copied. Returns the output, if
/// any, that each scalar is.
fn give_outputs_own_steps(scalars: &mut Scalars) -> Vec<Option<u32>> {
    let mut outputs = vec![None; scalars.all.len()];
    for (output, term) in (0..).zip(scalars.outputs.clone()) {
        let scalar = &scalars.all[term.source as usize];
        let is_computed = !matches!(scalar.source, Source::Input | Source::Step(Function::Constant(_), _));
        if is_computed && scalar.uses == 1 && term.coefficient == 1.0 {
            outputs[term.source as usize] = Some(output);
        } else {
            let place = if is_computed { scalar.place } else { (u32::MAX, output) };
            scalars.all.push(Scalar { source: Source::Step(Function::Sum, [term].into()), place, uses: 1 });
            outputs.push(Some(output));
        }
    }
    outputs
}

/// For each product, the first odd level after those of the products that it depends on.
fn product_levels(scalars: &Scalars, graph: &Parts) -> Vec<u32> {
    let mut levels = vec![1; scalars.products.len()];
    // The first even level on which each scalar can be used.
    let mut ready = vec![0; scalars.all.len()];
    for (index, scalar) in scalars.all.iter().enumerate() {
        let latest = |terms: &[Term]| terms.iter().map(|term| ready[term.source as usize]).max().unwrap_or(0);
        ready[index] = match &scalar.source {
            Source::Input => 0,
            Source::Step(_, terms) => latest(terms),
            &Source::Product(product) => {
                if scalars.products[product].rows.start == index {
                    levels[product] = latest(&scalars.needed_sources(graph, &scalars.products[product])) + 1;
                }
                levels[product] + 1
            }
        };
    }
    levels
}

/// For each step, the moment of its first user if that is on its own level, and otherwise a moment of its own.
fn moments(scalars: &Scalars, graph: &Parts, product_levels: &[u32]) -> Vec<Moment> {
    let last_level = product_levels.iter().max().map_or(0, |level| level + 1);
    let mut moments: Vec<Moment> = vec![(u32::MAX, (0, 0)); scalars.all.len()];
    for (product, &level) in scalars.products.iter().zip(product_levels) {
        for term in scalars.needed_sources(graph, product) {
            let source = term.source as usize;
            moments[source] = moments[source].min((level - 1, scalars.all[source].place));
        }
    }
    for (index, scalar) in scalars.all.iter().enumerate().rev() {
        let Scalar { source: Source::Step(function, terms), uses: 1.., place } = scalar else { continue };
        if matches!(function, Function::Constant(_)) {
            moments[index] = (0, (0, 0));
        } else if moments[index].0 == u32::MAX {
            // Only an output has no user.
            moments[index] = (last_level, *place);
        }
        for term in terms {
            moments[term.source as usize] = moments[term.source as usize].min(moments[index]);
        }
    }
    moments
}

/// Appends stages to the program.
struct Writer<'a> {
    graph: &'a Parts,
    scalars: &'a Scalars,
    outputs: Vec<Option<u32>>,
    summation: Summation,
    /// Each scalar's value in the program, once it has one.
    values: Vec<Value>,
    /// By matrix and needed rows. Solvers apply one matrix to several fields.
    found: FxHashMap<(usize, Vec<usize>), Found>,
    /// The operations of the products, with their structure used and without.
    in_products: [Operations; 2],
    result: GraphProgram,
}

impl<'a> Writer<'a> {
    fn new(
        graph: &'a Parts,
        scalars: &'a Scalars,
        outputs: Vec<Option<u32>>,
        precision: Precision,
        summation: Summation,
    ) -> Self {
        let result = GraphProgram {
            program: Program::empty(precision, scalars.inputs, scalars.outputs.len()),
            structure: Structure::default(),
            error_bound: 0.0,
            plain_operations: Operations::default(),
            entries: 0,
        };
        let (values, (found, in_products)) = ((0..scalars.all.len() as Value).collect(), Default::default());
        Self { graph, scalars, outputs, summation, values, found, in_products, result }
    }

    fn pointwise(&mut self, steps: &[usize], level: u32) {
        self.result.program.begin_stage(level, None);
        for &index in steps {
            if let Source::Step(function, terms) = &self.scalars.all[index].source {
                let terms = terms.iter().map(|&term| Term { source: self.values[term.source as usize], ..term });
                self.values[index] = self.result.program.push_step(*function, self.outputs[index], terms);
            }
        }
    }

    fn product(&mut self, product: &Product, level: u32) -> Result<()> {
        let is_needed = |row: &usize| self.scalars.all[product.rows.start + row].uses > 0;
        let key = (product.matrix, (0..product.rows.len()).filter(is_needed).collect::<Vec<_>>());
        let (a, rows) = (&self.graph.matrices[product.matrix], &key.1);
        if rows.is_empty() {
            return Ok(());
        }
        if !self.found.contains_key(&key) {
            self.found.insert(key.clone(), search(a, rows, self.result.program.precision, self.summation)?);
        }
        let (found, program) = (&self.found[&key], &mut self.result.program);
        let first_value = program.values() as Value;
        program.begin_stage(level, Some(found.program.clone()));
        for sum in found.program.sums() {
            let terms = sum.terms().map(|term| match found.program.producer(term.source) {
                Some(producer) => Term { source: first_value + producer as Value, ..term },
                None => {
                    let Term { source, coefficient: sign } = product.sources[term.source as usize];
                    Term { source: self.values[source as usize], coefficient: sign * term.coefficient }
                }
            });
            let scalar = sum.row.map(|row| product.rows.start + rows[row as usize]);
            let value = program.push_step(Function::Sum, scalar.and_then(|scalar| self.outputs[scalar]), terms);
            if let Some(scalar) = scalar {
                self.values[scalar] = value;
            }
        }
        self.result.structure += found.structure;
        self.result.error_bound = self.result.error_bound.max(found.error_bound);
        self.result.entries += a.stored_entries();
        self.in_products[0] += found.program.operations();
        self.in_products[1] += found.plain_operations;
        check_size(self.in_products[0])
    }

    fn finish(mut self) -> Result<GraphProgram> {
        let (all, [rewritten, plain]) = (self.result.program.operations(), self.in_products);
        check_size(all)?;
        self.result.plain_operations.products = all.products + plain.products - rewritten.products;
        self.result.plain_operations.additions = all.additions + plain.additions - rewritten.additions;
        Ok(self.result)
    }
}

fn check_size(operations: Operations) -> Result<()> {
    within_limit("a graph's number of operations for each column", operations.total(), Graph::MAX_OPERATIONS)
}

/// The program for some rows of `a`.
fn search(a: &Operator, rows: &[usize], precision: Precision, summation: Summation) -> Result<Found> {
    let matrix = a.only_factor();
    a.check_range(precision, matrix.data().iter().copied())?;
    let entries = rows.iter().enumerate().flat_map(|(new_row, &row)| {
        let entry = move |at: usize| (new_row, matrix.indices()[at] as usize, matrix.data()[at]);
        matrix.indptr().outer_inds_sz(row).map(entry)
    });
    let needed = Operator::from_entries((rows.len(), matrix.cols()), entries)?;
    let plain = Program::plain(&needed, Scaling::new(precision, 1.0, 0.0)?, false)?;
    let plain_operations = plain.operations();
    let Rewritten { program, structure, error_bound } = match summation {
        Summation::Plain => Rewritten::unchanged(plain, &[rows.len()]),
        _ => algebra::rewrite(plain, &[rows.len()], PieceOrder::AsNumbered)?,
    };
    Ok(Found { program: Arc::new(program), structure, error_bound, plain_operations })
}
