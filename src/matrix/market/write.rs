//! Writes operators as coordinate files and dense matrices as array files.
//!
//! `{:?}` prints the shortest digits that read back as the same `f64`.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::compression::write_packed;
use super::{MAX_LINE_BYTES, io_error};
use crate::base::error::Result;
use crate::base::scalar::Scalar;
use crate::matrix::operator::Operator;
use crate::matrix::view::MatRef;
use crate::system::whole_file::{buffered, write_whole_file};

/// Writes a coordinate file, compressed if `path` ends in `.gz` or `.bz2`. Each line of `comments` becomes a comment.
///
/// A file holds one matrix, so a product made by [`Operator::then`] is refused.
pub fn write_operator(path: impl AsRef<Path>, a: &Operator, comments: &str) -> Result<()> {
    to_file(path.as_ref(), |output| coordinate(output, a, comments))
}

/// [`write_operator`] for a stream, which needs no buffering and is never compressed. Errors call it `name`.
pub fn write_operator_to(output: impl Write, name: &str, a: &Operator, comments: &str) -> Result<()> {
    buffered(output, |output| coordinate(output, a, comments)).map_err(|cause| io_error(name, cause))
}

/// Writes an array file, compressed if `path` ends in `.gz` or `.bz2`. Each line of `comments` becomes a comment.
///
/// An `f32` is written as the `f64` of the same value, so it reads back exactly in either type.
pub fn write_dense<T: Scalar>(path: impl AsRef<Path>, matrix: MatRef<'_, T>, comments: &str) -> Result<()> {
    to_file(path.as_ref(), |output| array(output, matrix, comments))
}

/// [`write_dense`] for a stream, which needs no buffering and is never compressed. Errors call it `name`.
pub fn write_dense_to<T: Scalar>(output: impl Write, name: &str, matrix: MatRef<'_, T>, comments: &str) -> Result<()> {
    buffered(output, |output| array(output, matrix, comments)).map_err(|cause| io_error(name, cause))
}

fn to_file(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_whole_file(path, |file| write_packed(path, file, content))
}

fn coordinate(output: &mut dyn Write, a: &Operator, comments: &str) -> io::Result<()> {
    let mut factors = a.factors();
    let (Some(matrix), None) = (factors.next(), factors.next()) else {
        return Err(io::Error::new(ErrorKind::InvalidInput, "a product of operators must be written factor by factor"));
    };
    header(output, "coordinate", comments)?;
    writeln!(output, "{} {} {}", matrix.rows(), matrix.cols(), matrix.nnz())?;
    for (value, (row, column)) in matrix {
        writeln!(output, "{} {} {value:?}", row + 1, column + 1)?;
    }
    Ok(())
}

fn array<T: Scalar>(output: &mut dyn Write, matrix: MatRef<'_, T>, comments: &str) -> io::Result<()> {
    let (rows, columns) = matrix.shape();
    header(output, "array", comments)?;
    writeln!(output, "{rows} {columns}")?;
    for column in 0..columns {
        for value in (0..rows).filter_map(|row| matrix.get(row, column)) {
            writeln!(output, "{:?}", Into::<f64>::into(value))?;
        }
    }
    Ok(())
}

fn header(output: &mut dyn Write, format: &str, comments: &str) -> io::Result<()> {
    const MOST_BYTES: usize = MAX_LINE_BYTES - "% ".len();
    if comments.len() > MOST_BYTES {
        return Err(io::Error::new(ErrorKind::InvalidInput, format!("the comments exceed {MOST_BYTES} bytes")));
    }
    writeln!(output, "%%MatrixMarket matrix {format} real general")?;
    for line in comments.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        writeln!(output, "% {line}")?;
    }
    Ok(())
}
