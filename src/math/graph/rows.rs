//! The values of a graph, and the operations on them that are methods.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use super::{Graph, NodeId, Operation, Pointwise};
use crate::math::program::Comparison;
use crate::matrix::operator::Operator;

/// A value in a [`Graph`]: a matrix with a fixed number of rows.
///
/// `+`, `-`, `*` and `/` work entry by entry, with other values and with numbers. A value with one row serves every row
/// of the other. `&a * x` is the matrix product with an [`Operator`].
#[derive(Clone, Copy)]
pub struct Rows<'g> {
    graph: &'g Graph,
    pub(crate) node: NodeId,
    rows: usize,
}

/// A [`Rows`] or an `f64`.
pub trait IntoRows<'g> {
    /// This, as a value of `graph`.
    fn into_rows(self, graph: &'g Graph) -> Rows<'g>;
}

impl<'g> IntoRows<'g> for f64 {
    fn into_rows(self, graph: &'g Graph) -> Rows<'g> {
        graph.constants(&[self])
    }
}

impl<'g> IntoRows<'g> for Rows<'g> {
    fn into_rows(self, graph: &'g Graph) -> Self {
        if !std::ptr::eq(self.graph, graph) {
            graph.refuse("a value belongs to another graph".into());
        }
        Self { graph, ..self }
    }
}

/// A test of each entry, from [`Rows::lt`] and its kin.
#[derive(Clone, Copy, Debug)]
pub struct Condition<'g> {
    comparison: Comparison,
    sides: [Rows<'g>; 2],
}

impl<'g> Condition<'g> {
    /// `yes` where the test holds, and `no` elsewhere, as NumPy's `where`. A NaN in the side not taken does no harm.
    pub fn choose(self, yes: impl IntoRows<'g>, no: impl IntoRows<'g>) -> Rows<'g> {
        let [left, right] = self.sides;
        let graph = left.graph;
        pointwise(Pointwise::Choose(self.comparison), &[left, right, yes.into_rows(graph), no.into_rows(graph)])
    }
}

/// The sources belong to one graph.
fn pointwise<'g>(operation: Pointwise, sources: &[Rows<'g>]) -> Rows<'g> {
    let graph = sources[0].graph;
    let mut rows = 1;
    for source in sources {
        if rows == 1 {
            rows = source.rows;
        } else if source.rows != rows && source.rows != 1 {
            graph.refuse(format!("values with {rows} and {} rows cannot be combined entry by entry", source.rows));
        }
    }
    graph.add(rows, 0, || Operation::Pointwise(operation, sources.iter().map(|source| source.node).collect()))
}

impl<'g> Rows<'g> {
    /// The largest size of a power.
    pub const MAX_POWER: i32 = 64;

    pub(super) fn new(graph: &'g Graph, node: NodeId, rows: usize) -> Self {
        Self { graph, node, rows }
    }

    pub(super) fn graph(self) -> &'g Graph {
        self.graph
    }

    pub(super) fn unary(self, operation: Pointwise) -> Self {
        pointwise(operation, &[self])
    }

    pub(super) fn binary(self, operation: Pointwise, other: impl IntoRows<'g>) -> Self {
        pointwise(operation, &[self, other.into_rows(self.graph)])
    }

    /// `a`·`self`. Each factor of `a` is a stage of its own.
    pub(super) fn times(self, a: &Operator) -> Self {
        let (graph, (rows, columns)) = (self.graph, a.shape());
        if columns != self.rows {
            graph.refuse(format!("a {rows}×{columns} matrix cannot multiply a value with {} rows", self.rows));
        }
        if a.is_complex() {
            graph.refuse(format!("a {rows}×{columns} matrix is complex, but a fused kernel takes only real ones"));
        }
        let mut value = self;
        for factor in a.each_factor() {
            let (source, rows, entries) = (value, factor.shape().0, factor.stored_entries());
            let product = || Operation::Product(graph.matrix_index(factor.clone()), source.node);
            value = graph.add(rows, entries + source.rows, product);
            if a.factors().len() > 1 && !graph.is_faulty() {
                value = value.with_copies_picked(&factor, source);
            }
        }
        value
    }

    /// `self` is `factor`·`source`. Its rows that only copy a row of `source`, as the padding of a composed operator
    /// does, are picked from there instead, which costs nothing.
    fn with_copies_picked(self, factor: &Operator, source: Self) -> Self {
        let mut picked: Vec<usize> = (0..self.rows).collect();
        for (row, entries) in picked.iter_mut().zip(factor.only_factor().outer_iterator()) {
            if let (&[column], &[1.0]) = (entries.indices(), entries.data()) {
                *row = self.rows + column as usize;
            }
        }
        if picked.iter().all(|&row| row < self.rows) {
            self
        } else {
            self.graph.concatenate([self, source]).pick(&picked)
        }
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// Some rows that follow each other. Like [`pick`](Self::pick), it costs nothing.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.rows,
        };
        if start > end || end > self.rows {
            self.graph.refuse(format!("the rows {start}..{end} are not among the {} of a value", self.rows));
        }
        let picked = || Operation::Pick(self.node, (start as u32..end as u32).collect());
        self.graph.add(end.saturating_sub(start), 0, picked)
    }

    /// One row.
    pub fn row(self, row: usize) -> Self {
        self.pick(&[row])
    }

    /// These rows, in this order. A row may be taken more than once.
    pub fn pick(self, rows: &[usize]) -> Self {
        if let Some(row) = rows.iter().find(|&&row| row >= self.rows) {
            self.graph.refuse(format!("row {row} is not among the {} of a value (rows count from 0)", self.rows));
        }
        self.graph.add(rows.len(), 0, || Operation::Pick(self.node, rows.iter().map(|&row| row as u32).collect()))
    }

    /// The rows in `N` equal parts, such as the components of a vector field.
    pub fn split<const N: usize>(self) -> [Self; N] {
        if !self.rows.is_multiple_of(N) {
            self.graph.refuse(format!("{} rows cannot be split into {N} equal parts", self.rows));
        }
        std::array::from_fn(|part| self.slice(part * (self.rows / N)..(part + 1) * (self.rows / N)))
    }

    /// The absolute value of each entry.
    pub fn abs(self) -> Self {
        self.unary(Pointwise::Absolute)
    }

    /// The square root of each entry.
    pub fn sqrt(self) -> Self {
        self.unary(Pointwise::Root)
    }

    /// Each entry to a whole power from -64 to 64, by multiplication.
    pub fn powi(self, power: i32) -> Self {
        match power {
            _ if !(-Self::MAX_POWER..=Self::MAX_POWER).contains(&power) => {
                self.graph.refuse(format!("the power {power} is not from -{0} to {0}", Self::MAX_POWER));
                self
            }
            ..0 => 1.0 / self.powi(-power),
            0 => self.graph.add(self.rows, 0, || Operation::Constants(vec![1.0; self.rows])),
            1 => self,
            _ if power % 2 == 0 => (self * self).powi(power / 2),
            _ => self.powi(power - 1) * self,
        }
    }

    /// The smaller of like entries; NaN if either is, as in NumPy.
    pub fn minimum(self, other: impl IntoRows<'g>) -> Self {
        self.binary(Pointwise::Minimum, other)
    }

    /// The larger of like entries; NaN if either is, as in NumPy.
    pub fn maximum(self, other: impl IntoRows<'g>) -> Self {
        self.binary(Pointwise::Maximum, other)
    }

    /// Where an entry is less than the other's.
    pub fn lt(self, other: impl IntoRows<'g>) -> Condition<'g> {
        self.compared(Comparison::Less, other)
    }

    /// Where an entry is at most the other's.
    pub fn le(self, other: impl IntoRows<'g>) -> Condition<'g> {
        self.compared(Comparison::LessOrEqual, other)
    }

    /// Where an entry is greater than the other's.
    pub fn gt(self, other: impl IntoRows<'g>) -> Condition<'g> {
        other.into_rows(self.graph).lt(self)
    }

    /// Where an entry is at least the other's.
    pub fn ge(self, other: impl IntoRows<'g>) -> Condition<'g> {
        other.into_rows(self.graph).le(self)
    }

    /// Where an entry equals the other's.
    pub fn eq(self, other: impl IntoRows<'g>) -> Condition<'g> {
        self.compared(Comparison::Equal, other)
    }

    /// Where an entry differs from the other's, or either is NaN.
    pub fn ne(self, other: impl IntoRows<'g>) -> Condition<'g> {
        self.compared(Comparison::NotEqual, other)
    }

    fn compared(self, comparison: Comparison, other: impl IntoRows<'g>) -> Condition<'g> {
        Condition { comparison, sides: [self, other.into_rows(self.graph)] }
    }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rows({})", self.rows)
    }
}
