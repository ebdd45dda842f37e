//! The lines of data after the size line.

use num_complex::Complex;
use smallvec::SmallVec;

use super::fields::{self, Columns};
use super::header::{Banner, Format, Header, Symmetry, Values};
use super::lines::Lines;
use super::numbers::Numbers;
use crate::base::error::{Error, Result};
use crate::base::market_cause::{Cause, excerpt};
use crate::base::scalar::Element;

/// A row and a column, from 0, and a value.
pub(super) type Entry<T> = (u32, u32, T);

/// A line of data as written: a row and a column from 1, and a value. Fields that the format leaves out are 1.
type Record = ([usize; 2], Complex<f64>);

/// The share of its real part that the imaginary part of a Hermitian matrix's diagonal entry may have from rounding.
const DIAGONAL_NOISE: f64 = 1e-6;

/// Whether NaN and infinity are values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NonFinite {
    Allowed,
    Refused,
}

/// Every entry of the matrix, mirror images included. Positions may repeat.
pub(super) fn read<T: Element>(
    lines: &mut Lines,
    header: &Header,
    numbers: &mut Numbers,
    non_finite: NonFinite,
) -> Result<Vec<Entry<T>>> {
    let (banner, declared) = (header.banner, header.entries);
    let mut collector = Collector::new(header);
    let mut found = 0;
    while lines.advance()? {
        let record = match parse_plain(lines.current(), lines.number(), banner, numbers) {
            Some(record) => Ok(record),
            None => {
                let line = String::from_utf8_lossy(lines.current());
                if fields::comment(&line).is_some() {
                    lines.count_as_skipped()?;
                    continue;
                }
                parse_any(&line, lines.number(), banner, numbers, non_finite)
            }
        };
        if found == declared {
            return Err(lines.error(Cause::TooManyEntries(declared)));
        }
        record.and_then(|record| collector.add(record)).map_err(|cause| lines.error(cause))?;
        lines.count_as_data();
        found += 1;
    }
    if found < declared {
        return Err(lines.error(Cause::TooFewEntries { declared, found }));
    }
    Ok(collector.entries)
}

/// The fast path, for a line as the format defines it.
#[inline]
fn parse_plain(line: &[u8], number: u64, banner: Banner, numbers: &mut Numbers) -> Option<Record> {
    const MOST_DIGITS: usize = 9;
    let mut rest = line.trim_ascii();
    let mut position = [1, 1];
    for index in &mut position[..banner.indices()] {
        let mut digits = 0;
        *index = 0;
        while digits < MOST_DIGITS
            && let Some(digit @ b'0'..=b'9') = rest.get(digits)
        {
            *index = *index * 10 + usize::from(digit - b'0');
            digits += 1;
        }
        if digits == 0 || rest.get(digits).is_some_and(|next| !next.is_ascii_whitespace()) {
            return None;
        }
        rest = rest[digits..].trim_ascii_start();
    }
    match banner.values {
        Values::Pattern if matches!(rest, b"" | b"1") => Some((position, Complex::ONE)),
        Values::Pattern => None,
        Values::Complex => {
            let (real, imaginary) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace)?);
            let real = numbers.plain_value(real, number)?;
            Some((position, Complex::new(real, numbers.plain_value(imaginary.trim_ascii_start(), number)?)))
        }
        _ => Some((position, numbers.plain_value(rest, number)?.into())),
    }
}

#[cold]
fn parse_any(
    line: &str,
    number: u64,
    banner: Banner,
    numbers: &mut Numbers,
    non_finite: NonFinite,
) -> Result<Record, Cause> {
    let opened = if banner.values == Values::Complex { without_brackets(line) } else { None };
    let fields = split(opened.as_deref().unwrap_or(line), banner)?;
    let (mut position, mut parts) = ([1, 1], [1.0, 0.0]);
    for (index, field) in position.iter_mut().zip(&fields[..banner.indices()]) {
        *index = numbers.count(field, number)?;
    }
    for (part, field) in parts.iter_mut().zip(&fields[banner.indices()..]) {
        let value = numbers.value(field, number)?;
        if banner.values == Values::Pattern && value != 1.0 {
            return Err(Cause::ValueInPattern(excerpt(field)));
        }
        if non_finite == NonFinite::Refused && !value.is_finite() {
            return Err(Cause::NotFinite(excerpt(field)));
        }
        *part = value;
    }
    Ok((position, Complex::new(parts[0], parts[1])))
}

/// Fortran and C++ print a complex number as `(1.5,2)`. This is the line with that as two fields, if it has one.
fn without_brackets(line: &str) -> Option<String> {
    let (before, rest) = line.split_once('(')?;
    let (pair, after) = rest.split_once(')')?;
    let (real, imaginary) = pair.split_once(',').filter(|(_, imaginary)| !imaginary.contains(','))?;
    Some(format!("{before} {real} {imaginary} {after}"))
}

/// Some programs write each entry's 1 into a pattern file too.
fn split(line: &str, banner: Banner) -> Result<SmallVec<&str, 4>, Cause> {
    let columns = banner.columns();
    match fields::split(line, columns) {
        Err(Cause::FieldCount { found, .. }) if banner.values == Values::Pattern && found == columns.count + 1 => {
            fields::split(line, Columns { count: found, ..columns })
        }
        outcome => outcome,
    }
}

/// Checks records against the header and places them.
struct Collector<'a, T> {
    header: &'a Header,
    entries: Vec<Entry<T>>,
    next_in_array: (usize, usize),
    lists_lower_triangle: Option<bool>,
}

impl<'a, T: Element> Collector<'a, T> {
    fn new(header: &'a Header) -> Self {
        let next_in_array = (first_listed_row(header.banner.symmetry, 0), 0);
        Self { header, entries: Vec::new(), next_in_array, lists_lower_triangle: None }
    }

    #[inline]
    fn add(&mut self, ([row, column], value): Record) -> Result<(), Cause> {
        let Header { banner, shape, .. } = *self.header;
        if banner.values == Values::Integer && value.re.fract() != 0.0 {
            return Err(Cause::NotAnInteger(value.re));
        }
        let (row, column) = match banner.format {
            Format::Coordinate => (from_zero("row", row, shape.0)?, from_zero("column", column, shape.1)?),
            Format::Array => self.step_through_array(),
        };
        // An array's zeros are not entries, but -0.0 has to read back as itself.
        if banner.format == Format::Array && is_positive_zero(value) {
            return Ok(());
        }
        self.push(row, column, value)?;
        match banner.symmetry {
            Symmetry::General => Ok(()),
            Symmetry::Skew if row == column && value != Complex::ZERO => Err(Cause::SkewDiagonal),
            Symmetry::Hermitian if row == column && value.im.abs() > DIAGONAL_NOISE * value.re.abs() => {
                Err(Cause::HermitianDiagonal)
            }
            _ if row == column => Ok(()),
            _ if *self.lists_lower_triangle.get_or_insert(row > column) != (row > column) => Err(Cause::BothTriangles),
            Symmetry::Symmetric => self.push(column, row, value),
            Symmetry::Skew => self.push(column, row, -value),
            Symmetry::Hermitian => self.push(column, row, value.conj()),
        }
    }

    fn step_through_array(&mut self) -> (usize, usize) {
        let (row, column) = self.next_in_array;
        self.next_in_array = if row + 1 < self.header.shape.0 {
            (row + 1, column)
        } else {
            (first_listed_row(self.header.banner.symmetry, column + 1), column + 1)
        };
        (row, column)
    }

    /// Memory follows the entries really present, not the number declared.
    #[inline]
    fn push(&mut self, row: usize, column: usize, value: Complex<f64>) -> Result<(), Cause> {
        if self.entries.try_reserve(1).is_err() {
            let bytes = size_of_val(&self.entries[..]).saturating_mul(2);
            return Err(Error::OutOfMemory { what: "the file's entries", bytes }.into());
        }
        self.entries.push((row as u32, column as u32, T::from_complex(value)));
        Ok(())
    }
}

/// Whether both parts are zero, and neither is -0.0.
pub(super) fn is_positive_zero(value: Complex<f64>) -> bool {
    value.re.to_bits() | value.im.to_bits() == 0
}

fn first_listed_row(symmetry: Symmetry, column: usize) -> usize {
    match symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric | Symmetry::Hermitian => column,
        Symmetry::Skew => column + 1,
    }
}

#[inline]
fn from_zero(axis: &'static str, index: usize, size: usize) -> Result<usize, Cause> {
    if (1..=size).contains(&index) { Ok(index - 1) } else { Err(Cause::Index { axis, index, size }) }
}
