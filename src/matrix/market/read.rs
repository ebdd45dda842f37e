//! Reads a whole file as an operator or as a dense matrix.

use std::fs::File;
use std::io::Read;
use std::ops::Add;
use std::path::Path;

use num_complex::Complex;

use super::entries::{self, Entry, NonFinite, is_positive_zero};
use super::header::{Format, Header, Values};
use super::lines::Lines;
use super::numbers::Numbers;
use super::{Cause, io_error};
use crate::base::error::{Result, within_limit};
use crate::base::scalar::Element;
use crate::matrix::operator::Operator;
use crate::matrix::view::MatRef;
use crate::system::room::try_filled;

/// The memory that a shape may claim with no entries behind it, and what each entry adds to that.
const ALLOWED_BYTES: u64 = 1 << 27;
const ALLOWED_BYTES_PER_ENTRY: u64 = 1 << 12;

/// What a Matrix Market file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Document<M> {
    /// The matrix.
    pub matrix: M,
    /// The titles and comments above the size line, one to a line, without their `%` and without blank ones.
    pub comments: String,
}

/// An owned row-major matrix with no gaps.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense<T = f64> {
    /// The numbers of rows and columns.
    pub shape: (usize, usize),
    /// The entries, row by row.
    pub values: Vec<T>,
}

impl<T> Dense<T> {
    /// The matrix as a view.
    pub fn view(&self) -> Result<MatRef<'_, T>> {
        MatRef::new(&self.values, self.shape.0, self.shape.1)
    }
}

/// A dense matrix of the kind that its file declares.
#[derive(Clone, Debug, PartialEq)]
pub enum AnyDense {
    /// From real, integer or pattern values.
    Real(Dense),
    /// From complex values.
    Complex(Dense<Complex<f64>>),
}

impl Operator {
    /// The matrix in a Matrix Market file, which may be compressed. The [`market`](crate::market) module also reads
    /// streams and comments.
    pub fn from_matrix_market(path: impl AsRef<Path>) -> Result<Self> {
        Ok(read_operator(path)?.matrix)
    }
}

/// Reads a real or complex operator from a file. Repeated positions are summed, and every value must be finite.
pub fn read_operator(path: impl AsRef<Path>) -> Result<Document<Operator>> {
    let (file, name) = open(path.as_ref())?;
    read_operator_from(file, &name)
}

/// [`read_operator`] for a stream, which needs no buffering. Errors call it `name`.
pub fn read_operator_from(mut input: impl Read, name: &str) -> Result<Document<Operator>> {
    let reader = Reader::new(&mut input, name)?;
    if reader.is_complex() {
        reader.finish(NonFinite::Refused, to_operator::<Complex<f64>>)
    } else {
        reader.finish(NonFinite::Refused, to_operator::<f64>)
    }
}

/// Reads a real dense matrix from a file of either format. NaN and infinite values are kept.
pub fn read_dense(path: impl AsRef<Path>) -> Result<Document<Dense>> {
    let (file, name) = open(path.as_ref())?;
    read_dense_from(file, &name)
}

/// [`read_dense`] for a stream, which needs no buffering. Errors call it `name`.
pub fn read_dense_from(mut input: impl Read, name: &str) -> Result<Document<Dense>> {
    let reader = Reader::new(&mut input, name)?;
    if reader.is_complex() {
        return Err(reader.lines.error_at(reader.header.banner_line, Cause::UnsupportedValues("complex".into())));
    }
    reader.finish(NonFinite::Allowed, to_dense)
}

/// Like [`read_dense`], for a file that may be real or complex.
pub fn read_any_dense(path: impl AsRef<Path>) -> Result<Document<AnyDense>> {
    let (file, name) = open(path.as_ref())?;
    read_any_dense_from(file, &name)
}

/// [`read_any_dense`] for a stream, which needs no buffering. Errors call it `name`.
pub fn read_any_dense_from(mut input: impl Read, name: &str) -> Result<Document<AnyDense>> {
    let reader = Reader::new(&mut input, name)?;
    if reader.is_complex() {
        reader.finish(NonFinite::Allowed, |header, entries| to_dense(header, entries).map(AnyDense::Complex))
    } else {
        reader.finish(NonFinite::Allowed, |header, entries| to_dense(header, entries).map(AnyDense::Real))
    }
}

pub(crate) fn open(path: &Path) -> Result<(File, String)> {
    let name = path.display().to_string();
    Ok((File::open(path).map_err(|cause| io_error(&name, cause))?, name))
}

/// A file that has been read up to its entries.
struct Reader<'a> {
    lines: Lines<'a>,
    numbers: Numbers,
    header: Header,
}

impl<'a> Reader<'a> {
    fn new(input: &'a mut dyn Read, name: &'a str) -> Result<Self> {
        let (mut lines, mut numbers) = (Lines::new(input, name)?, Numbers::default());
        let header = Header::read(&mut lines, &mut numbers)?;
        Ok(Self { lines, numbers, header })
    }

    fn is_complex(&self) -> bool {
        self.header.banner.values == Values::Complex
    }

    fn finish<T: Element, M>(
        self,
        non_finite: NonFinite,
        build: fn(&Header, Vec<Entry<T>>) -> Result<M, Cause>,
    ) -> Result<Document<M>> {
        let Self { mut lines, mut numbers, header } = self;
        let entries = entries::read(&mut lines, &header, &mut numbers, non_finite)?;
        if let Some((line, cause)) = numbers.ambiguity() {
            return Err(lines.error_at(line, cause));
        }
        let matrix = build(&header, entries).map_err(|cause| lines.error_at(header.size_line, cause))?;
        Ok(Document { matrix, comments: header.comments })
    }
}

fn to_operator<T: Element>(header: &Header, mut entries: Vec<Entry<T>>) -> Result<Operator, Cause> {
    in_proportion(header, header.shape.0.max(header.shape.1) as u64 * size_of::<u32>() as u64)?;
    if header.banner.format == Format::Array {
        entries.retain(|entry| entry.2 != T::default());
    }
    let entries = entries.iter().map(|&(row, column, value)| (row as usize, column as usize, value));
    Ok(Operator::from_entries(header.shape, entries)?)
}

fn to_dense<T: Element + Add<Output = T>>(header: &Header, entries: Vec<Entry<T>>) -> Result<Dense<T>, Cause> {
    let (rows, columns) = header.shape;
    let count = rows.saturating_mul(columns);
    within_limit("the number of entries in a dense matrix", count, Operator::MAX_ENTRIES)?;
    in_proportion(header, count as u64 * size_of::<T>() as u64)?;
    let mut values = try_filled("a dense matrix", T::default(), count)?;
    for (row, column, value) in entries {
        let sum = &mut values[row as usize * columns + column as usize];
        // Adding to the initial zero would lose the sign of -0.0.
        *sum = if is_positive_zero(sum.to_complex()) { value } else { *sum + value };
    }
    Ok(Dense { shape: header.shape, values })
}

/// Keeps a file of a few bytes from claiming gigabytes by its shape alone.
fn in_proportion(&Header { shape, entries, .. }: &Header, bytes: u64) -> Result<(), Cause> {
    let allowed = ALLOWED_BYTES + ALLOWED_BYTES_PER_ENTRY * entries as u64;
    if bytes <= allowed { Ok(()) } else { Err(Cause::OutOfProportion { shape, entries, bytes }) }
}
