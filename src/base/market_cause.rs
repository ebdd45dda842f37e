//! Why a file is refused.

use crate::base::error::Error;

/// The most bytes in one line.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// The most bytes of titles, comments and blank lines before the size line, or between two entries.
pub const MAX_COMMENT_BYTES: usize = 1 << 24;

/// What is wrong with a Matrix Market file. [`Error::Market`] adds the file and the line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// There are no bytes at all.
    #[error("the file is empty")]
    Empty,

    /// No line says what kind of matrix follows.
    #[error(
        "found no banner such as \"%%MatrixMarket matrix coordinate real general\" \
         (the text must be UTF-8, or UTF-16 with a byte-order mark)"
    )]
    NoBanner,

    /// A word of the banner is unknown or missing.
    #[error("the banner has {found:?} where it needs {expected}")]
    Banner {
        /// The word; empty if the banner ends early.
        found: String,
        /// The words allowed there.
        expected: &'static str,
    },

    /// The values are strings, or are complex where a real dense matrix was asked for.
    #[error("{0} values are not supported here")]
    UnsupportedValues(String),

    /// The file ends before its size line.
    #[error("the file ends before the line that gives the matrix's size")]
    NoSize,

    /// A line has too few or too many fields.
    #[error("expected {expected}, but found {found} field(s) in {text:?}")]
    FieldCount {
        /// What the line should hold.
        expected: &'static str,
        /// The number of fields in it.
        found: usize,
        /// The start of the line.
        text: String,
    },

    /// A field is not a number.
    #[error("{0:?} is not a number; write it like -1234.5 or 1.5e-3")]
    NotANumber(String),

    /// A size or index is fractional or negative.
    #[error("{0:?} is a size or an index, so it must be a whole number and not negative")]
    NotACount(String),

    /// A value is fractional although the banner says `integer`.
    #[error("{0} is not an integer; change \"integer\" in the banner to \"real\"")]
    NotAnInteger(f64),

    /// A value other than 1 follows a position although the banner says `pattern`.
    #[error("a pattern's entries are all 1, so {0:?} is ambiguous; remove the values, or say \"real\" in the banner")]
    ValueInPattern(String),

    /// A value overflows `f64`, or an operator's value is NaN or infinite.
    #[error("{0:?} is not a finite f64")]
    NotFinite(String),

    /// A comma or point may mark either decimals or thousands.
    #[error("the mark in {0:?} may separate decimals or thousands; use decimal points and no thousands separators")]
    AmbiguousNumber(String),

    /// An index is 0 or past the matrix's size.
    #[error("{axis} {index} is outside 1 to {size} (indices count from 1)")]
    Index {
        /// `"row"` or `"column"`.
        axis: &'static str,
        /// The index given.
        index: usize,
        /// The number of rows or columns.
        size: usize,
    },

    /// The banner claims a symmetry that the rows and columns given cannot have.
    #[error("a symmetric or skew-symmetric matrix must be square, but this one is {0}×{1}")]
    NotSquare(usize, usize),

    /// A symmetric file lists both triangles, so mirroring might count entries twice.
    #[error("entries lie on both sides of the diagonal; list one triangle only, or say \"general\" in the banner")]
    BothTriangles,

    /// A skew-symmetric matrix has a non-zero on its diagonal.
    #[error("the diagonal of a skew-symmetric matrix must be zero")]
    SkewDiagonal,

    /// A Hermitian matrix has more than a rounding error in an imaginary part on its diagonal.
    #[error("the diagonal of a Hermitian matrix must be real")]
    HermitianDiagonal,

    /// The file ends early.
    #[error("the file ends after {found} of the {declared} entries that its size line declares")]
    TooFewEntries {
        /// The number that the size line implies.
        declared: usize,
        /// The number present.
        found: usize,
    },

    /// The file goes on after its last entry.
    #[error("the file has more than the {0} entries that its size line declares")]
    TooManyEntries(usize),

    /// A line is longer than [`MAX_LINE_BYTES`].
    #[error("the line is longer than the limit of {MAX_LINE_BYTES} bytes")]
    LongLine,

    /// A run of comments and blank lines is longer than [`MAX_COMMENT_BYTES`].
    #[error("comments and blank lines run on past the limit of {MAX_COMMENT_BYTES} bytes")]
    LongComments,

    /// The size line asks for far more memory than the entries justify.
    #[error("a {}×{} matrix would take {bytes} bytes, out of all proportion to its {entries} entries", shape.0, shape.1)]
    OutOfProportion {
        /// The rows and columns declared.
        shape: (usize, usize),
        /// The number of entries in the file.
        entries: usize,
        /// The memory that the shape alone would take.
        bytes: u64,
    },

    /// The matrix is past a limit of the library, or memory for it was refused.
    #[error("{0}")]
    Matrix(Box<Error>),
}

impl From<Error> for Cause {
    fn from(error: Error) -> Self {
        Self::Matrix(Box::new(error))
    }
}

/// As much of `text` as belongs in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const MOST_CHARACTERS: usize = 60;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
