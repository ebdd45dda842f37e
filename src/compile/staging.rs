//! How a call's operands reach a kernel: in which panels, and whether in place or through a packed copy.
//!
//! This is decided once for each plan. The proof of bounds takes its strides from the decision and the call makes its
//! copies by it, so the two cannot disagree.

use super::strips::Columns;
use crate::base::scalar::{Format, Precision};
use crate::matrix::preparation::{Change, Preparation};
use crate::matrix::signature::{Role, Signature};
use crate::matrix::strided::Strided;

/// Displacements are 32 bits wide; this leaves room for columns and prefetches on top of a row's offset.
pub(crate) const LARGEST_OFFSET: usize = 1 << 29;

/// Bytes from one row to the next, as a kernel knows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stride {
    Fixed(usize),
    /// Given with each call.
    Any,
}

/// How one operand reaches the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    InPlace {
        stride: usize,
    },
    Packed,
    /// The call decides, and tells the kernel the stride.
    PerCall {
        is_always_packed: bool,
    },
}

/// The panels that a kernel is called on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Panels {
    /// The columns of a whole one.
    pub columns: usize,
    /// Whether the kernel takes any number of columns up to that.
    pub are_open: bool,
    /// Panels of at most this many columns have code of their own; 0 if none do. Unless panels are open, it is the
    /// exact width of the last one.
    pub narrow_columns: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Staging {
    pub panels: Panels,
    /// The elements in the user's memory.
    pub stored: Format,
    /// The elements that the kernel works on.
    pub computed: Format,
    routes: Vec<Route>,
}

/// Whether a kernel can work on a matrix where it lies.
#[inline]
fn works_in_place(across: usize, panel_columns: usize, stored: Format, computed: Format) -> bool {
    (across == stored.bytes() || panel_columns == 1) && stored == computed
}

impl Staging {
    /// `packs_inputs` asks for copies even of those inputs that need none.
    pub fn new(signature: &Signature, precision: Precision, panels: Panels, packs_inputs: bool) -> Self {
        let (stored, computed) = (signature.format, signature.computed_as(precision));
        let mut routes = Vec::with_capacity(signature.operands.len());
        for (index, operand) in signature.operands.iter().enumerate() {
            let is_prepared = signature.preparation.of(index) != Change::NONE;
            let is_always_packed = is_prepared || packs_inputs && !operand.role.has_outputs();
            let matrix = Strided::new(std::ptr::null(), &operand.storage, stored.bytes());
            // A graph's code has too many operands to keep their strides in registers.
            let is_out_of_reach =
                !signature.is_fixed || matrix.down.saturating_mul(operand.storage.rows) > LARGEST_OFFSET;
            routes.push(if signature.is_graph() && (is_out_of_reach || operand.role == Role::Numbers) {
                Route::Packed
            } else if !signature.is_fixed {
                Route::PerCall { is_always_packed }
            } else if !is_always_packed && works_in_place(matrix.across, panels.columns, stored, computed) {
                Route::InPlace { stride: matrix.down }
            } else {
                Route::Packed
            });
        }
        Self { panels, stored, computed, routes }
    }

    /// Whether no operand of the signature's own layout needs a copy, however wide the panels are.
    pub fn is_needless(signature: &Signature, precision: Precision) -> bool {
        let (stored, computed) = (signature.format, signature.computed_as(precision));
        let mut steps = signature.operands.iter().map(|operand| operand.storage.steps().1);
        signature.preparation == Preparation::NONE
            && steps.all(|across| works_in_place(across * stored.bytes(), usize::MAX, stored, computed))
    }

    /// What the kernel's code is made for in a whole panel, with a column for each part of a complex number.
    pub fn columns(&self) -> Columns {
        self.as_compiled(self.panels.columns)
    }

    /// The same for a narrow panel, if those have code of their own.
    pub fn narrow_columns(&self) -> Option<Columns> {
        if self.panels.narrow_columns == 0 { None } else { Some(self.as_compiled(self.panels.narrow_columns)) }
    }

    fn as_compiled(&self, columns: usize) -> Columns {
        let columns = columns * self.stored.parts;
        if self.panels.are_open { Columns::UpTo(columns) } else { Columns::Fixed(columns) }
    }

    /// The stride that the kernel's code may assume.
    pub fn stride(&self, operand: usize) -> Stride {
        match self.routes[operand] {
            Route::InPlace { stride } => Stride::Fixed(stride),
            Route::Packed => Stride::Fixed(self.packed_stride(self.panels.columns)),
            Route::PerCall { .. } => Stride::Any,
        }
    }

    /// The stride of the copy that a call with so many columns must make of `matrix`; `None` if it makes none.
    #[inline]
    pub fn copy_stride(&self, operand: usize, matrix: Strided, call_columns: usize) -> Option<usize> {
        match self.routes[operand] {
            Route::InPlace { .. } => None,
            Route::Packed => Some(self.packed_stride(self.panels.columns)),
            Route::PerCall { is_always_packed: false }
                if works_in_place(matrix.across, self.panels.columns, self.stored, self.computed) =>
            {
                None
            }
            Route::PerCall { .. } => Some(self.packed_stride(self.panels.columns.min(call_columns))),
        }
    }

    /// Whether every call copies this operand.
    pub fn is_packed(&self, operand: usize) -> bool {
        self.routes[operand] == Route::Packed
    }

    /// Whether every call leaves every operand where it lies.
    pub fn is_all_in_place(&self) -> bool {
        self.routes.iter().all(|route| matches!(route, Route::InPlace { .. }))
    }

    /// Long rows get an odd number of cache lines, which spreads them over the cache's sets.
    #[inline]
    fn packed_stride(&self, columns: usize) -> usize {
        match columns * self.computed.bytes() {
            row_bytes @ 0..=64 => row_bytes.next_power_of_two(),
            row_bytes @ 65..=512 => row_bytes.next_multiple_of(64),
            row_bytes => (row_bytes.div_ceil(64) | 1) * 64,
        }
    }
}
