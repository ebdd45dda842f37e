//! Everything that can go wrong, by cause.

use super::market_cause::Cause;
use super::scalar::Precision;
use super::target::Target;
use super::text_cause::TextCause;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. A refused `execute` leaves C untouched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An entry of A is NaN, infinite or too large for the handle's type.
    #[error("A[{row}, {column}] is {value:e}, which is not finite in {precision} (indices count from 0)")]
    NonFiniteEntry {
        /// The entry's row, from 0.
        row: usize,
        /// The entry's column, from 0.
        column: usize,
        /// The value given.
        value: f64,
        /// The type it has to fit.
        precision: Precision,
    },

    /// alpha, beta or an operator's scale is NaN or infinite.
    #[error("{name} is {value}, but must be finite")]
    NonFiniteScalar {
        /// `"alpha"`, `"beta"` or `"the scale"`.
        name: &'static str,
        /// The value given.
        value: f64,
    },

    /// alpha or beta is not zero, but would be in the handle's type.
    #[error("{name} is {value:e}, which is outside the range of {precision}: it rounds to zero")]
    VanishingScalar {
        /// `"alpha"` or `"beta"`.
        name: &'static str,
        /// The value given.
        value: f64,
        /// The type it has to fit.
        precision: Precision,
    },

    /// A, alpha or beta is complex, where only real numbers can be used.
    #[error("{what} is complex, but {needs}")]
    Complex {
        /// The matrix or scalar concerned.
        what: &'static str,
        /// Why it has to be real.
        needs: &'static str,
    },

    /// A stack or sum was asked for with nothing in it.
    #[error("a stack or sum needs at least one operator")]
    NoOperators,

    /// A slice ends before the matrix in it does.
    #[error("{what} needs {needed} elements, but the slice has {found}")]
    ShortSlice {
        /// The matrix concerned.
        what: &'static str,
        /// Elements from the first entry to the last.
        needed: usize,
        /// The slice's length.
        found: usize,
    },

    /// A slice is not a whole matrix of the shape that the other arguments imply.
    #[error("{what} has {found} elements, but must be a {}×{} matrix", shape.0, shape.1)]
    SliceLength {
        /// The matrix concerned.
        what: &'static str,
        /// The rows and columns needed.
        shape: (usize, usize),
        /// The slice's length.
        found: usize,
    },

    /// A call that cannot tell the handle about its layout was made on a handle for any layout.
    #[error("this call needs a handle with a fixed layout, not Layout::any")]
    NeedsFixedLayout,

    /// The operating system refused memory for generated code. Unless a plan is forced, the portable path runs.
    #[error("executable memory was refused: {0}")]
    ExecutableMemory(std::io::Error),

    /// A matrix has the wrong number of rows or columns.
    #[error("{what} is {}×{}, but must be {}×{}", found.0, found.1, expected.0, expected.1)]
    Shape {
        /// The matrix concerned.
        what: &'static str,
        /// The rows and columns needed.
        expected: (usize, usize),
        /// The rows and columns given.
        found: (usize, usize),
    },

    /// A leading dimension is so small that rows (or columns) would overlap.
    #[error("the leading dimension of {what} is {found}, but must be at least {least}")]
    LeadingDimension {
        /// The matrix concerned.
        what: &'static str,
        /// The length of one row (or column).
        least: usize,
        /// The leading dimension given.
        found: usize,
    },

    /// A view is not stored the way the handle was compiled for.
    #[error("{what} is {found}, but the handle was created for {expected}; Layout::any accepts every layout")]
    LayoutMismatch {
        /// The matrix concerned.
        what: &'static str,
        /// The handle's storage order and leading dimension.
        expected: String,
        /// The view's.
        found: String,
    },

    /// An entry lies outside its matrix.
    #[error("entry ({row}, {column}) is outside a {}×{} matrix (indices count from 0)", shape.0, shape.1)]
    EntryOutOfBounds {
        /// The entry's row, from 0.
        row: usize,
        /// The entry's column, from 0.
        column: usize,
        /// The matrix's rows and columns.
        shape: (usize, usize),
    },

    /// An iterator and its clone gave different entries.
    #[error("the entries changed between two readings")]
    UnsteadyEntries,

    /// A size is past one of the library's limits.
    #[error("{what} is {found}, above the limit of {limit}")]
    TooLarge {
        /// The size concerned.
        what: &'static str,
        /// The size given.
        found: u128,
        /// The largest allowed.
        limit: u128,
    },

    /// The system, or a control group, refused the memory for a large step. Small allocations are not checked.
    #[error("could not allocate {bytes} bytes for {what}")]
    OutOfMemory {
        /// What the memory was for.
        what: &'static str,
        /// The size of the request.
        bytes: usize,
    },

    /// A file or stream could not be opened, read or written.
    #[error("{name}: {cause}")]
    Io {
        /// The path, or the name given to the stream.
        name: String,
        /// What the system reported.
        cause: std::io::Error,
    },

    /// A Matrix Market file is malformed, ambiguous or too large.
    #[error("{name}, line {line}: {cause}")]
    Market {
        /// The path, or the name given to the stream.
        name: String,
        /// The line concerned, from 1.
        line: u64,
        /// What is wrong there.
        cause: Cause,
    },

    /// A wisdom file is damaged, or is another kind of file.
    #[error("{name}, line {line}: not valid wisdom: {cause}")]
    Wisdom {
        /// The path, or the name given to the stream.
        name: String,
        /// The line concerned, from 1.
        line: u64,
        /// What is wrong there.
        cause: String,
    },

    /// A wisdom file was written by a later release.
    #[error("{name} is wisdom of version {found}, from a newer release; this one reads up to version {supported}")]
    NewerWisdom {
        /// The path, or the name given to the stream.
        name: String,
        /// The file's version.
        found: u64,
        /// The latest version that this release reads.
        supported: u64,
    },

    /// The requested instruction set is not available here.
    #[error("this CPU or operating system does not support the {0} target")]
    UnsupportedTarget(Target),

    /// A named setting has a value that means nothing.
    #[error("{name} is {value:?}, but must be {expected}")]
    Setting {
        /// The option or environment variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// The values it may take.
        expected: &'static str,
    },

    /// A plan is malformed, or cannot run this product.
    #[error("invalid plan: {0}")]
    InvalidPlan(String),

    /// A user's [`MicroKernel`](crate::MicroKernel) is not well formed, is wrong, or does not suit the product.
    #[error("the micro-kernel {name:?} is refused: {why}")]
    MicroKernel {
        /// The name that it was given.
        name: String,
        /// What is the matter with it.
        why: String,
    },

    /// Another crate's view has steps between its entries that are neither row-major nor column-major.
    #[error("{what} has strides ({}, {}), but needs contiguous rows or columns in rising order", found.0, found.1)]
    Strides {
        /// The matrix concerned.
        what: &'static str,
        /// Elements from one row to the next, and from one column to the next.
        found: (isize, isize),
    },

    /// The registry cannot take or give an entry.
    #[error("the registry refuses: {0}")]
    Registry(&'static str),

    /// A graph has values whose shapes do not fit, or another mistake.
    #[error("invalid graph: {0}")]
    InvalidGraph(String),

    /// The text of a graph is malformed or too large, or states a graph with a mistake.
    #[error("{name}, line {line}: {cause}")]
    GraphText {
        /// The path, or the name given to the stream.
        name: String,
        /// The line concerned, from 1.
        line: u64,
        /// What is wrong there.
        cause: TextCause,
    },

    /// One argument or result of a fused kernel was refused.
    #[error("{name}: {cause}")]
    Parameter {
        /// Its name in the graph.
        name: String,
        /// What is wrong with it.
        cause: Box<Error>,
    },

    /// A call of a fused kernel has too few or too many arguments, numbers or results.
    #[error("the number of {what} is {found}, but the kernel takes {expected}")]
    ParameterCount {
        /// `"arguments"`, `"numbers"` or `"results"`.
        what: &'static str,
        /// How many the graph has.
        expected: usize,
        /// How many were given.
        found: usize,
    },

    /// The matrices of one call have different numbers of blocks.
    #[error("the number of blocks is {found}, but the last result has {expected}")]
    BlockCount {
        /// The blocks of the last result.
        expected: usize,
        /// The blocks given.
        found: usize,
    },

    /// The blocks of a batch run backwards, or are written and overlap.
    #[error("the blocks are {found} elements apart, but must rise in memory, and not overlap if they are written")]
    BlockStep {
        /// Elements from one block to the next.
        found: isize,
    },

    /// The kernel cannot be written as source text.
    #[error("cannot emit: {0}")]
    Emit(&'static str),

    /// New values were given to a handle that cannot take them.
    #[error("cannot replace A's values: {0}")]
    Update(&'static str),
}

/// Refuses a size above its limit.
pub(crate) fn within_limit(what: &'static str, found: usize, limit: usize) -> Result<()> {
    if found <= limit { Ok(()) } else { Err(Error::TooLarge { what, found: found as u128, limit: limit as u128 }) }
}
