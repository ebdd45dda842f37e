//! Writes operators as coordinate files and dense matrices as array files.
//!
//! `{:?}` prints the shortest digits that read back as the same `f64`.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use num_complex::Complex;

use super::compression::write_packed;
use super::{MAX_LINE_BYTES, io_error};
use crate::base::error::Result;
use crate::base::scalar::Element;
use crate::matrix::operator::Operator;
use crate::matrix::view::MatRef;
use crate::system::whole_file::{buffered, write_whole_file};

/// Writes a coordinate file, compressed if `path` ends in `.gz` or `.bz2`. Each line of `comments` becomes a comment.
///
/// A file holds one matrix, so a product made by [`Operator::then`] or [`Operator::kron`] is refused.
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
pub fn write_dense<T: Element>(path: impl AsRef<Path>, matrix: MatRef<'_, T>, comments: &str) -> Result<()> {
    to_file(path.as_ref(), |output| array(output, matrix, comments))
}

/// [`write_dense`] for a stream, which needs no buffering and is never compressed. Errors call it `name`.
pub fn write_dense_to<T: Element>(output: impl Write, name: &str, matrix: MatRef<'_, T>, comments: &str) -> Result<()> {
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
    header(output, "coordinate", a.is_complex(), comments)?;
    writeln!(output, "{} {} {}", matrix.rows(), matrix.cols(), matrix.nnz())?;
    for (row, column, value) in a.entries() {
        write!(output, "{} {} ", row + 1, column + 1)?;
        end_line(output, value, a.is_complex())?;
    }
    Ok(())
}

fn array<T: Element>(output: &mut dyn Write, matrix: MatRef<'_, T>, comments: &str) -> io::Result<()> {
    let (rows, columns) = matrix.shape();
    header(output, "array", T::IS_COMPLEX, comments)?;
    writeln!(output, "{rows} {columns}")?;
    for column in 0..columns {
        for value in (0..rows).filter_map(|row| matrix.get(row, column)) {
            end_line(output, value.to_complex(), T::IS_COMPLEX)?;
        }
    }
    Ok(())
}

fn end_line(output: &mut dyn Write, Complex { re, im }: Complex<f64>, is_complex: bool) -> io::Result<()> {
    if is_complex { writeln!(output, "{re:?} {im:?}") } else { writeln!(output, "{re:?}") }
}

fn header(output: &mut dyn Write, format: &str, is_complex: bool, comments: &str) -> io::Result<()> {
    const MOST_BYTES: usize = MAX_LINE_BYTES - "% ".len();
    if comments.len() > MOST_BYTES {
        return Err(io::Error::new(ErrorKind::InvalidInput, format!("the comments exceed {MOST_BYTES} bytes")));
    }
    writeln!(output, "%%MatrixMarket matrix {format} {} general", if is_complex { "complex" } else { "real" })?;
    for line in comments.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        writeln!(output, "% {line}")?;
    }
    Ok(())
}
