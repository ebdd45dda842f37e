//! The operands of a kernel. Its arguments, its registers, its contract and the checks on a call all follow from them.
//!
//! A program numbers its inputs and its outputs from 0. The rows of the operands that are read, one operand after
//! another, are its inputs, and those of the operands that are written are its outputs. In C = A·B, the operands are
//! B and then C.

use super::preparation::Preparation;
use super::storage::{Order, Storage};
use crate::base::error::{Error, Result};
use crate::base::scalar::{Format, Precision};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    /// It is read only as beta·C.
    Output,
    /// Its rows are inputs, and then outputs.
    Update,
    /// Each row is one input number, which serves every column.
    Numbers,
}

impl Role {
    pub fn has_inputs(self) -> bool {
        self != Self::Output
    }

    pub fn has_outputs(self) -> bool {
        matches!(self, Self::Output | Self::Update)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub role: Role,
    pub storage: Storage,
}

/// One row of one operand, as a kernel sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub operand: usize,
    pub row: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Signature {
    /// At least one. All have the same number of columns.
    pub operands: Vec<Operand>,
    /// Otherwise the columns, order and strides are only typical, and each call brings its own.
    pub is_fixed: bool,
    /// Whether calls of other widths than the typical one should be fast too.
    pub favours_all_widths: bool,
    pub format: Format,
    pub preparation: Preparation,
    /// For a graph, the blocks in a typical call. `None` for C = A·B.
    pub graph_blocks: Option<usize>,
}

impl Signature {
    pub fn is_graph(&self) -> bool {
        self.graph_blocks.is_some()
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.operands[0].storage.columns
    }

    /// For a signature that admits any layout, the same with another typical N.
    pub fn with_typical_columns(&self, columns: usize) -> Self {
        let mut signature = self.clone();
        for Operand { storage, .. } in &mut signature.operands {
            (storage.columns, storage.leading) = (columns, columns);
        }
        signature
    }

    /// The format that kernels of this precision work in.
    pub fn computed_as(&self, precision: Precision) -> Format {
        Format { precision, ..self.format }
    }

    /// The rows of an operand as a kernel sees it.
    #[inline]
    pub fn kernel_rows(&self, operand: usize) -> usize {
        self.operands[operand].storage.rows * self.preparation.of(operand).rows_for_each()
    }

    /// Where a program's input is.
    #[inline]
    pub fn input(&self, input: u32) -> Row {
        self.find(input, Role::has_inputs)
    }

    /// Where a program's output goes.
    #[inline]
    pub fn output(&self, output: u32) -> Row {
        self.find(output, Role::has_outputs)
    }

    #[inline]
    fn find(&self, mut row: u32, counts: impl Fn(Role) -> bool) -> Row {
        for (operand, Operand { role, .. }) in self.operands.iter().enumerate() {
            if counts(*role) {
                let rows = self.kernel_rows(operand);
                if (row as usize) < rows {
                    return Row { operand, row };
                }
                row -= rows as u32;
            }
        }
        unreachable!("a program has as many inputs and outputs as its signature has rows")
    }

    /// The storage of one operand of a call with `n` columns, if the handle can take it. `what` names it in errors.
    #[inline]
    pub fn admit<T>(&self, operand: usize, what: &'static str, n: usize, given: Given) -> Result<Storage> {
        let own = &self.operands[operand].storage;
        let expected = (own.rows, n);
        match given {
            Given::Slice(len) if self.is_fixed => own.fits_in(what, len).map(|()| *own),
            Given::Slice(len) if Some(len) == own.rows.checked_mul(n) => {
                Storage::new::<T>(what, expected, Order::RowMajor, n)
            }
            Given::Slice(found) => Err(Error::SliceLength { what, shape: expected, found }),
            Given::View(view) if (view.rows, view.columns) != expected => {
                Err(Error::Shape { what, expected, found: (view.rows, view.columns) })
            }
            Given::View(view) if self.is_fixed && view.steps() != own.steps() && view.extent() > 0 => {
                Err(Error::LayoutMismatch { what, expected: own.to_string(), found: view.to_string() })
            }
            Given::View(view) => Ok(view),
        }
    }
}

/// What a caller has passed for an operand.
#[derive(Clone, Copy)]
pub(crate) enum Given {
    Slice(usize),
    View(Storage),
}

impl Given {
    /// Whether it is just this matrix, which has no gaps.
    #[inline]
    pub fn is_exactly(self, storage: &Storage) -> bool {
        match self {
            Self::Slice(len) => len == storage.extent(),
            Self::View(view) => view == *storage,
        }
    }
}
