//! Operators made of others, with no product ever formed.
//!
//! An operator is a chain of factors, and so is each result:
//!
//! - A⊗B is (A⊗I)(I⊗B) or (I⊗B)(A⊗I), and the Kronecker product of a chain with I is taken factor by factor.
//! - Stacks and sums run their operands' chains side by side, as block-diagonal factors. Shorter chains start with
//!   identities, which a program leaves out. Operands share the first factor's columns if they read the same B, and the
//!   last factor's rows if their results are added.
//!
//! All factors are laid out as blocks first, so that their sizes are checked before any memory is taken.

use std::sync::Arc;

use num_complex::Complex;

use super::Operator;
use super::factor::{Entry, Factor};
use crate::base::error::{Error, Result, within_limit};
use crate::base::scalar::Element;
use crate::system::room::{ensure_room, try_reserve, try_with_capacity};

const WHAT: &str = "a composed operator";

/// I⊗F⊗I, somewhere in a new factor.
#[derive(Clone, Copy)]
struct Block<'a> {
    factor: &'a Factor,
    /// The orders of the identities on the left and on the right.
    outer: usize,
    inner: usize,
    /// The row and column of its first entry.
    corner: (usize, usize),
}

impl<'a> Block<'a> {
    fn new(outer: usize, factor: &'a Factor, inner: usize) -> Self {
        Self { factor, outer, inner, corner: (0, 0) }
    }

    /// One of the factor's sizes, for the whole block.
    fn repeated(&self, size: usize) -> usize {
        size.saturating_mul(self.outer).saturating_mul(self.inner)
    }

    fn shape(&self) -> (usize, usize) {
        (self.repeated(self.factor.real.rows()), self.repeated(self.factor.real.cols()))
    }

    fn stored_entries(&self) -> usize {
        self.repeated(self.factor.real.nnz())
    }

    fn entries(self) -> impl Iterator<Item = Entry> + Clone {
        let Self { factor, inner, corner: (top, left), .. } = self;
        let (rows, columns) = factor.real.shape();
        let copies = if self.stored_entries() == 0 { 0 } else { self.outer };
        (0..copies).flat_map(move |copy| {
            factor.entries().flat_map(move |(row, column, value)| {
                let (row, column) = (top + (copy * rows + row) * inner, left + (copy * columns + column) * inner);
                (0..inner).map(move |step| (row + step, column + step, value))
            })
        })
    }
}

/// A new factor: the sum of its blocks.
#[derive(Default)]
struct Outline<'a> {
    shape: (usize, usize),
    blocks: Vec<Block<'a>>,
}

impl<'a> Outline<'a> {
    fn of(block: Block<'a>) -> Self {
        Self { shape: block.shape(), blocks: vec![block] }
    }

    /// Adds a block below and to the right of the others, unless it shares their rows or columns.
    fn push(&mut self, block: Block<'a>, shared: Shared) -> Result<()> {
        let corner = (if shared.rows { 0 } else { self.shape.0 }, if shared.columns { 0 } else { self.shape.1 });
        self.shape = (corner.0.saturating_add(block.shape().0), corner.1.saturating_add(block.shape().1));
        try_reserve(WHAT, &mut self.blocks, 1)?;
        self.blocks.push(Block { corner, ..block });
        Ok(())
    }
}

/// What the operands of a stack or sum have in common.
#[derive(Clone, Copy)]
struct Shared {
    rows: bool,
    columns: bool,
}

fn stored_entries(chain: &[Outline<'_>]) -> usize {
    chain.iter().flat_map(|outline| &outline.blocks).map(Block::stored_entries).fold(0, usize::saturating_add)
}

fn check_limits(chain: &[Outline<'_>]) -> Result<()> {
    let mut all_rows = 0;
    for &Outline { shape: (rows, columns), .. } in chain {
        within_limit("the number of rows in a factor", rows, Operator::MAX_DIMENSION)?;
        within_limit("the number of columns in a factor", columns, Operator::MAX_DIMENSION)?;
        all_rows += rows;
        within_limit("the number of rows in all factors", all_rows, Operator::MAX_ROWS_IN_FACTORS)?;
    }
    within_limit("the number of entries in all factors", stored_entries(chain), Operator::MAX_ENTRIES)
}

fn build(chain: &[Outline<'_>]) -> Result<Operator> {
    check_limits(chain)?;
    ensure_room(WHAT, stored_entries(chain).saturating_mul(size_of::<u32>() + size_of::<f64>()))?;
    let mut factors = try_with_capacity(WHAT, chain.len())?;
    for Outline { shape, blocks } in chain {
        let is_complex = blocks.iter().any(|block| block.factor.is_complex());
        factors.push(Arc::new(Factor::new(*shape, blocks.iter().flat_map(|block| block.entries()), is_complex)?));
    }
    Ok(Operator { factors })
}

/// The 1×1 matrix whose repeats are identities.
fn one() -> Result<Factor> {
    Factor::new((1, 1), std::iter::once((0, 0, Complex::ONE)), false)
}

impl Operator {
    /// The identity with `order` rows and columns.
    pub fn identity(order: usize) -> Result<Self> {
        build(&[Outline::of(Block::new(1, &one()?, order))])
    }

    /// The Kronecker product `self`⊗`other`, as in NumPy: `other` acts on the index that runs fastest.
    /// It is applied one operand at a time, in the order that takes fewer products.
    ///
    /// ```
    /// use fsspmdm::{MatRef, Operator};
    ///
    /// let j = Operator::from_dense(MatRef::new(&[0.3; 80], 10, 8)?)?;
    /// let cube = j.kron(&j)?.kron(&j)?;
    /// assert_eq!((cube.shape(), cube.stored_entries()), ((1000, 512), 19_520));
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn kron(&self, other: &Self) -> Result<Self> {
        let ((rows, columns), (other_rows, other_columns)) = (self.shape(), other.shape());
        let chains: [Vec<_>; 2] = [
            other.between_identities(columns, 1).chain(self.between_identities(1, other_rows)).collect(),
            self.between_identities(1, other_columns).chain(other.between_identities(rows, 1)).collect(),
        ];
        // Every factor before a complex one is applied twice, so on a tie the complex operand goes first.
        let costs = chains.each_ref().map(|chain| (check_limits(chain).is_err(), stored_entries(chain)));
        let is_self_first = costs[1] < costs[0] || costs[1] == costs[0] && self.is_complex();
        match &chains[usize::from(is_self_first)][..] {
            [] => Self::identity(rows.saturating_mul(other_rows)),
            chain => build(chain),
        }
    }

    /// The chain of I⊗`self`⊗I, for identities of these orders.
    fn between_identities(&self, outer: usize, inner: usize) -> impl Iterator<Item = Outline<'_>> {
        let needed = self.factors.iter().filter(|factor| !factor.is_identity());
        needed.map(move |factor| Outline::of(Block::new(outer, factor, inner)))
    }

    /// The operators one above the other. They must have the same number of columns.
    ///
    /// ```
    /// use fsspmdm::Operator;
    ///
    /// let (d, i) = (Operator::from_entries((2, 2), [(0, 1, 1.0), (1, 0, -1.0)])?, Operator::identity(2)?);
    /// let gradient = Operator::vstack([&i.kron(&d)?, &d.kron(&i)?])?;
    /// assert_eq!((gradient.shape(), gradient.factors().len()), ((8, 4), 1));
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn vstack<'a>(operators: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        Self::side_by_side(operators, Shared { rows: false, columns: true })
    }

    /// The operators from left to right. They must have the same number of rows.
    pub fn hstack<'a>(operators: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        Self::side_by_side(operators, Shared { rows: true, columns: false })
    }

    /// The operators along the diagonal, with zeros elsewhere.
    pub fn block_diagonal<'a>(operators: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        Self::side_by_side(operators, Shared { rows: false, columns: false })
    }

    /// The sum of operators of one shape. If each has one factor, so has the sum, whose entries are added in `f64`.
    ///
    /// ```
    /// use fsspmdm::Operator;
    ///
    /// let a = Operator::from_entries((2, 2), [(0, 0, 5.0), (0, 1, 1.0)])?;
    /// let shifted = Operator::sum([&a, &Operator::identity(2)?.scaled(-2.0)?])?;
    /// assert_eq!(shifted, Operator::from_entries((2, 2), [(0, 0, 3.0), (0, 1, 1.0), (1, 1, -2.0)])?);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn sum<'a>(operators: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        Self::side_by_side(operators, Shared { rows: true, columns: true })
    }

    fn side_by_side<'a>(operators: impl IntoIterator<Item = &'a Self>, shared: Shared) -> Result<Self> {
        let mut operands = Vec::new();
        for operator in operators {
            try_reserve(WHAT, &mut operands, 1)?;
            operands.push(operator);
        }
        let first = operands.first().ok_or(Error::NoOperators)?.shape();
        let depth = operands.iter().map(|operand| operand.factors.len()).max().unwrap_or(1);
        let one = one()?;
        let mut chain = try_with_capacity(WHAT, depth)?;
        chain.resize_with(depth, Outline::default);
        for operand in operands {
            let found = operand.shape();
            let expected =
                (if shared.rows { first.0 } else { found.0 }, if shared.columns { first.1 } else { found.1 });
            if found != expected {
                return Err(Error::Shape { what: "an operator of the stack or sum", expected, found });
            }
            let padding = std::iter::repeat_n(Block::new(1, &one, found.1), depth - operand.factors.len());
            let blocks = padding.chain(operand.factors.iter().map(|factor| Block::new(1, factor, 1)));
            for (level, block) in blocks.enumerate() {
                let shared = Shared { rows: shared.rows && level + 1 == depth, columns: shared.columns && level == 0 };
                chain[level].push(block, shared)?;
            }
        }
        build(&chain)
    }

    /// `scale` times the operator, which is complex if `scale`'s type is. The entries of one factor are multiplied
    /// in `f64`.
    pub fn scaled<T: Element>(&self, scale: T) -> Result<Self> {
        let scale = scale.to_complex();
        for value in [scale.re, scale.im] {
            if !value.is_finite() {
                return Err(Error::NonFiniteScalar { name: "the scale", value });
            }
        }
        // A copy that is scaled is no longer free, and a real factor that turns complex costs twice as much.
        let added_work = |factor: &Factor| {
            let copies = factor.real.data().iter().filter(|value| value.abs() == 1.0).count();
            if T::IS_COMPLEX && !factor.is_complex() { copies + factor.real.nnz() } else { copies }
        };
        let index = (0..self.factors.len()).min_by_key(|&index| added_work(&self.factors[index])).unwrap_or(0);
        let old = &self.factors[index];
        let entries = old.entries().map(|(row, column, value)| (row, column, scale * value));
        let mut factors = self.factors.clone();
        factors[index] = Arc::new(Factor::new(old.real.shape(), entries, T::IS_COMPLEX || old.is_complex())?);
        Ok(Self { factors })
    }
}
