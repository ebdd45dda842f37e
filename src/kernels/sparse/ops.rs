//! Vector operations on numbered values: what a sparse kernel is between selection and register allocation.

use crate::compile::ir::BinaryOp;
use crate::matrix::signature::Row;

/// The number of a value.
pub(super) type Id = u32;
pub(super) const NONE: Id = Id::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Matrix {
    /// An index into the signature.
    Operand(u8),
    /// That operand's next panel, which is only prefetched.
    Next(u8),
    /// That operand, with the rows of the block that follows it in memory below its own. It is only prefetched.
    Ahead(u8),
    /// Values that pass from one section to a later one.
    Carried,
}

/// Where a value can be read from before any operation has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Home {
    Row(Matrix, u32),
    /// An index into the kernel's constants. It is only ever a factor, so it may share a register with others.
    Factor(u32),
    /// The same, for a constant that is a value in its own right, and fills a register.
    Number(u32),
    /// Nowhere: an operation computes it.
    Computed,
}

impl Home {
    pub fn of(Row { operand, row }: Row) -> Self {
        Self::Row(Matrix::Operand(operand as u8), row)
    }

    /// The same, whichever row it is in.
    pub fn without_row(self) -> Self {
        if let Self::Row(matrix, _) = self { Self::Row(matrix, 0) } else { self }
    }

    /// Whether it is the same in every column.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Factor(_) | Self::Number(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Zero,
    /// On sources 0 and 1. A [`Home::Factor`] is source 1.
    Binary(BinaryOp),
    /// ± source 0 · source 1 ± source 2.
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    Root,
    /// Source 0 as a computed value, which outlives the row that it came from.
    Hold,
    Store(Matrix, u32),
    Prefetch(Matrix, u32),
}

impl Kind {
    /// The same, whichever row it is for.
    pub fn without_row(self) -> Self {
        match self {
            Self::Store(matrix, _) => Self::Store(matrix, 0),
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Op {
    pub kind: Kind,
    pub result: Id,
    pub sources: [Id; 3],
    /// The factor's lane, where a register holds several.
    pub lane: u8,
}

impl Op {
    pub fn new(kind: Kind, result: Id, sources: [Id; 3]) -> Self {
        Self { kind, result, sources, lane: 0 }
    }

    pub fn store(matrix: Matrix, row: u32, value: Id) -> Self {
        Self::new(Kind::Store(matrix, row), NONE, [value, NONE, NONE])
    }

    #[inline]
    pub fn sources(&self) -> impl Iterator<Item = usize> + use<> {
        self.sources.into_iter().take_while(|&source| source != NONE).map(|source| source as usize)
    }
}

/// All the operations for one column.
pub(super) struct Selection {
    pub ops: Vec<Op>,
    pub homes: Vec<Home>,
    /// In order of first use, each with the term that it belongs to if it may be replaced.
    pub constants: Vec<(f64, Option<usize>)>,
    /// Where each segment's operations end.
    pub segment_ends: Vec<usize>,
}

impl Selection {
    pub fn add_value(&mut self, home: Home) -> Id {
        self.homes.push(home);
        self.homes.len() as Id - 1
    }

    /// For each value, the last operation that reads it.
    pub fn last_uses(&self) -> Vec<u32> {
        let mut last_uses = vec![0; self.homes.len()];
        for (position, op) in self.ops.iter().enumerate() {
            for source in op.sources() {
                last_uses[source] = position as u32;
            }
        }
        last_uses
    }
}
