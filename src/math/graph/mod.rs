//! Graphs: fixed matrices with pointwise operations between them, as users state a fused kernel.
//!
//! A graph is a list of nodes, each a matrix with a fixed number of rows. Columns never mix, so `scalars` can write the
//! graph out for one column, and `program` then orders that into the same kind of program as a single product has.

mod digest;
mod operators;
mod program;
mod rows;
mod scalars;
mod text;

use std::cell::{Ref, RefCell};

use smallvec::SmallVec;

use crate::base::error::{Error, Result};
use crate::math::program::Comparison;
use crate::matrix::operator::Operator;
pub(crate) use program::{GraphProgram, program};
pub use rows::{Condition, IntoRows, Rows};

/// An index into [`Parts::nodes`].
pub(crate) type NodeId = usize;

/// An operation on like entries of its sources. A source with one row serves every row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pointwise {
    Negate,
    Absolute,
    Root,
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
    /// The third source where the comparison of the first two holds, and otherwise the fourth.
    Choose(Comparison),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operation {
    /// An index into [`Parts::arguments`].
    Argument(usize),
    /// An index into [`Parts::numbers`].
    Number(usize),
    /// A value for each row.
    Constants(Vec<f64>),
    /// An index into [`Parts::matrices`], and what it multiplies.
    Product(usize, NodeId),
    Pointwise(Pointwise, SmallVec<NodeId, 4>),
    /// These rows of a node.
    Pick(NodeId, Vec<u32>),
    Concatenate(Vec<NodeId>),
}

/// Its sources come before it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub rows: usize,
    pub operation: Operation,
}

/// An argument, a number or a result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Named {
    pub name: String,
    pub node: NodeId,
    /// For a result that replaces an argument, an index into [`Parts::arguments`].
    pub updates: Option<usize>,
}

/// The first mistake that was made in building a graph.
#[derive(Clone, Debug, PartialEq)]
enum Fault {
    Invalid(String),
    TooLarge { what: &'static str, found: usize, limit: usize },
}

/// What a [`Graph`] holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Parts {
    pub nodes: Vec<Node>,
    /// Each has one factor, and no two are equal.
    pub matrices: Vec<Operator>,
    pub arguments: Vec<Named>,
    pub numbers: Vec<Named>,
    pub results: Vec<Named>,
    /// The rows of all nodes, and the entries of their matrices.
    size: usize,
    fault: Option<Fault>,
}

/// A kernel of fixed matrices and pointwise operations, to be compiled as a [`Fused`](crate::fused::Fused) handle.
///
/// Every value in it is a matrix with a fixed number of rows, and a column for each element of a mesh or each sample.
/// Building never fails on the spot: the first mistake is kept, and [`check`](Self::check) and create return it.
///
/// ```
/// use fsspmdm::Operator;
/// use fsspmdm::fused::Graph;
///
/// let b = Operator::from_entries((3, 2), [(0, 0, 1.0), (1, 0, 0.5), (1, 1, 0.5), (2, 1, 1.0)])?;
/// let graph = Graph::new();
/// let (u, weights) = (graph.argument("u", 2), graph.argument("weights", 3));
/// graph.result("w", &b.transposed()? * (weights * (&b * u)));
/// graph.check()?;
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    parts: RefCell<Parts>,
}

impl Graph {
    /// The most arguments and results together. An argument that is updated counts once.
    pub const MAX_MATRICES: usize = 31;
    /// The most numbers that a call may bring.
    pub const MAX_NUMBERS: usize = 256;
    /// The most for the rows of all values together, plus a matrix's entries for each time that it is applied.
    pub const MAX_SIZE: usize = 1 << 21;
    /// The most operations for one column, after the structure in the matrices has been used.
    pub const MAX_OPERATIONS: usize = 1 << 18;

    /// A graph with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a matrix that each call brings. Names are for messages and the text form, and are spelt as in Rust.
    pub fn argument(&self, name: &str, rows: usize) -> Rows<'_> {
        self.declare(name, rows);
        let index = self.parts().arguments.len();
        let value = self.add(rows, 0, || Operation::Argument(index));
        self.parts.borrow_mut().arguments.push(Named { name: name.into(), node: value.node, updates: None });
        self.check_counts();
        value
    }

    /// Adds a number that each call brings, such as a time step. It acts as one row, with that number in every column.
    pub fn number(&self, name: &str) -> Rows<'_> {
        self.declare(name, 1);
        let index = self.parts().numbers.len();
        let value = self.add(1, 0, || Operation::Number(index));
        self.parts.borrow_mut().numbers.push(Named { name: name.into(), node: value.node, updates: None });
        self.check_counts();
        value
    }

    /// A fixed number for each row, which is the same in every column.
    pub fn constants(&self, values: &[f64]) -> Rows<'_> {
        self.add(values.len(), 0, || Operation::Constants(values.to_vec()))
    }

    /// The rows of all the parts, one part below another.
    pub fn concatenate<'g>(&'g self, parts: impl IntoIterator<Item = Rows<'g>>) -> Rows<'g> {
        let (mut nodes, mut rows) = (Vec::new(), 0usize);
        for part in parts {
            nodes.push(part.into_rows(self).node);
            rows = rows.saturating_add(part.rows());
        }
        self.add(rows, nodes.len(), || Operation::Concatenate(nodes))
    }

    /// Makes a value one of the kernel's results, which a call writes to a matrix of its own.
    pub fn result<'g>(&'g self, name: &str, value: Rows<'g>) {
        self.declare(name, value.rows());
        let node = value.into_rows(self).node;
        self.parts.borrow_mut().results.push(Named { name: name.into(), node, updates: None });
        self.check_counts();
    }

    /// Makes a value a result that replaces `argument` where it lies, as in `q += dt * f`. A call passes that matrix
    /// once, among its results. Every use of the argument sees its old entries.
    pub fn update<'g>(&'g self, argument: Rows<'g>, value: Rows<'g>) {
        let (old, node) = (argument.into_rows(self).node, value.into_rows(self).node);
        let found = self.parts().arguments.iter().position(|named| named.node == old);
        let Some(index) = found else { return self.refuse("only a whole argument can be updated".into()) };
        let name = self.parts().arguments[index].name.clone();
        if self.parts().is_updated(index) {
            return self.refuse(format!("{name} is updated twice"));
        }
        if argument.rows() != value.rows() {
            return self.refuse(format!("{name} has {} rows, but its new value has {}", argument.rows(), value.rows()));
        }
        self.parts.borrow_mut().results.push(Named { name, node, updates: Some(index) });
    }

    /// The first mistake that has been made in building the graph, if any.
    pub fn check(&self) -> Result<()> {
        match self.parts().fault {
            None => Ok(()),
            Some(Fault::Invalid(ref cause)) => Err(Error::InvalidGraph(cause.clone())),
            Some(Fault::TooLarge { what, found, limit }) => {
                Err(Error::TooLarge { what, found: found as u128, limit: limit as u128 })
            }
        }
    }

    pub(crate) fn parts(&self) -> Ref<'_, Parts> {
        self.parts.borrow()
    }

    fn refuse(&self, cause: String) {
        self.parts.borrow_mut().fault.get_or_insert(Fault::Invalid(cause));
    }

    fn limit(&self, what: &'static str, found: usize, limit: usize) {
        if found > limit {
            self.parts.borrow_mut().fault.get_or_insert(Fault::TooLarge { what, found, limit });
        }
    }

    fn is_faulty(&self) -> bool {
        self.parts().fault.is_some()
    }

    /// Checks the name and the rows of a new argument, number or result.
    fn declare(&self, name: &str, rows: usize) {
        if self.is_faulty() {
            return;
        }
        let is_word = name.starts_with(starts_name) && name.chars().all(continues_name);
        let is_taken = self.parts().names().any(|known| known == name);
        if !is_word {
            self.refuse(format!("{name:?} is not a name: use letters, digits and _, and start with no digit"));
        } else if is_taken {
            self.refuse(format!("the name {name} is used twice"));
        } else if rows == 0 {
            self.refuse(format!("{name} has no rows"));
        }
    }

    fn check_counts(&self) {
        let (matrices, numbers) = {
            let parts = self.parts();
            let own_results =
                parts.results.iter().take(2 * Self::MAX_MATRICES + 1).filter(|result| result.updates.is_none());
            (parts.arguments.len() + own_results.count(), parts.numbers.len())
        };
        self.limit("the number of a graph's arguments and results", matrices, Self::MAX_MATRICES);
        self.limit("the number of a graph's numbers", numbers, Self::MAX_NUMBERS);
    }

    /// Adds a node that takes `work` beside its rows. A faulty graph no longer grows, but its values keep their shapes.
    fn add(&self, rows: usize, work: usize, operation: impl FnOnce() -> Operation) -> Rows<'_> {
        let size = self.parts().size.saturating_add(rows.max(1)).saturating_add(work);
        self.limit("the size of a graph, in rows and entries", size, Self::MAX_SIZE);
        if self.is_faulty() {
            return Rows::new(self, 0, rows);
        }
        let node = Node { rows, operation: operation() };
        let mut parts = self.parts.borrow_mut();
        parts.size = size;
        parts.nodes.push(node);
        Rows::new(self, parts.nodes.len() - 1, rows)
    }

    /// The index of a matrix of one factor, which is added unless the graph has it.
    fn matrix_index(&self, matrix: Operator) -> usize {
        let matrices = &mut self.parts.borrow_mut().matrices;
        // Only recent ones are compared, which keeps a graph of very many matrices from taking quadratic time.
        let recent = matrices.len().saturating_sub(64)..matrices.len();
        recent.rev().find(|&index| matrices[index] == matrix).unwrap_or_else(|| {
            matrices.push(matrix);
            matrices.len() - 1
        })
    }
}

fn starts_name(letter: char) -> bool {
    continues_name(letter) && !letter.is_numeric()
}

fn continues_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl Parts {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().chain(&self.numbers).chain(&self.results).map(|named| named.name.as_str())
    }

    pub fn rows(&self, named: &Named) -> usize {
        self.nodes[named.node].rows
    }

    pub fn is_updated(&self, argument: usize) -> bool {
        self.results.iter().any(|result| result.updates == Some(argument))
    }

    /// The results as a program's outputs follow each other: the updates in the order of their arguments, and then
    /// the others.
    pub fn outputs(&self) -> Vec<&Named> {
        let mut outputs: Vec<_> = self.results.iter().collect();
        outputs.sort_by_key(|result| result.updates.unwrap_or(usize::MAX));
        outputs
    }
}
