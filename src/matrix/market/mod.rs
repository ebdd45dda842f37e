//! Matrix Market files, read and written.
//!
//! Coordinate and array files of real, complex, integer or pattern values are read, with any symmetry, plain or compressed.
//! Written values read back exactly, and a written file appears whole or not at all.
//!
//! ```
//! use fsspmdm::market;
//!
//! let text = "%%MatrixMarket matrix coordinate real symmetric\n% A mass matrix\n2 2 2\n1 1 4\n2 1 0.5\n";
//! let file = market::read_operator_from(text.as_bytes(), "the example")?;
//! assert_eq!((file.matrix.stored_entries(), file.comments.as_str()), (3, "A mass matrix"));
//!
//! let mut copy = Vec::new();
//! market::write_operator_to(&mut copy, "the copy", &file.matrix, &file.comments)?;
//! assert_eq!(market::read_dense_from(&copy[..], "the copy")?.matrix.values, [4.0, 0.5, 0.5, 0.0]);
//! # Ok::<(), fsspmdm::Error>(())
//! ```

mod compression;
mod entries;
mod fields;
mod header;
mod lines;
mod numbers;
mod read;
mod write;

pub use crate::base::market_cause::{Cause, MAX_COMMENT_BYTES, MAX_LINE_BYTES};
pub use read::{
    AnyDense, Dense, Document, read_any_dense, read_any_dense_from, read_dense, read_dense_from, read_operator,
    read_operator_from,
};
pub use write::{write_dense, write_dense_to, write_operator, write_operator_to};

pub use crate::system::whole_file::write_whole_file;

// The text of a graph is read through these too.
pub(crate) use {fields::is_blank, lines::Lines, numbers::Numbers, read::open};

use crate::base::error::Error;

fn io_error(name: impl ToString, cause: std::io::Error) -> Error {
    Error::Io { name: name.to_string(), cause }
}
