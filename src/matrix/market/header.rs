//! Everything up to the size line: titles, the banner, comments and the size.

use super::fields::{self, Columns};
use super::lines::Lines;
use super::numbers::Numbers;
use crate::base::error::{Error, Result, within_limit};
use crate::base::market_cause::{Cause, excerpt};
use crate::matrix::operator::Operator;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Object {
    Matrix,
    /// A matrix of one column, whose column index is left out.
    Vector,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Values {
    Real,
    Complex,
    Integer,
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

#[derive(Clone, Copy)]
pub(super) struct Banner {
    pub object: Object,
    pub format: Format,
    pub values: Values,
    pub symmetry: Symmetry,
}

pub(super) struct Header {
    pub banner: Banner,
    pub shape: (usize, usize),
    /// The number of lines of data that follow.
    pub entries: usize,
    pub banner_line: u64,
    pub size_line: u64,
    pub comments: String,
}

impl Header {
    pub fn read(lines: &mut Lines, numbers: &mut Numbers) -> Result<Self> {
        let mut comments = String::new();
        let banner = read_banner(lines, &mut comments)?;
        let banner_line = lines.number();
        while lines.advance()? {
            let line = String::from_utf8_lossy(lines.current());
            let Some(comment) = fields::comment(&line) else {
                let size_line = lines.number();
                let size = banner.parse_size(&line, |field| numbers.count(field, size_line));
                let (shape, entries) = size.map_err(|cause| lines.error(cause))?;
                lines.count_as_data();
                return Ok(Self { banner, shape, entries, banner_line, size_line, comments });
            };
            keep(comment, &mut comments).map_err(|cause| lines.error(cause))?;
            lines.count_as_skipped()?;
        }
        Err(lines.error(Cause::NoSize))
    }
}

/// Whatever stands above the banner is a title, and counts as a comment.
fn read_banner(lines: &mut Lines, comments: &mut String) -> Result<Banner> {
    while lines.advance()? {
        let line = String::from_utf8_lossy(lines.current());
        if let Some(banner) = Banner::parse(&line) {
            return banner.map_err(|cause| lines.error(cause));
        }
        keep(fields::comment(&line).unwrap_or(line.trim()), comments).map_err(|cause| lines.error(cause))?;
        if lines.count_as_skipped().is_err() {
            break;
        }
    }
    Err(lines.error_at(1, if lines.number() == 0 { Cause::Empty } else { Cause::NoBanner }))
}

fn keep(comment: &str, comments: &mut String) -> Result<()> {
    if !comment.is_empty() {
        let bytes = comments.len() + comment.len() + 1;
        comments.try_reserve(comment.len() + 1).map_err(|_| Error::OutOfMemory { what: "comments", bytes })?;
        comments.push_str(if comments.is_empty() { "" } else { "\n" });
        comments.push_str(comment);
    }
    Ok(())
}

impl Banner {
    /// `None` if the line is not meant as a banner.
    fn parse(line: &str) -> Option<Result<Self, Cause>> {
        const KEYWORD: &str = "matrixmarket";
        let line = line.trim_start_matches(fields::is_padding);
        let (keyword, rest) = line.trim_start_matches(['%', ' ']).split_at_checked(KEYWORD.len())?;
        if !keyword.eq_ignore_ascii_case(KEYWORD) {
            return None;
        }
        let rest = rest.split(['%', '#']).next()?.to_lowercase();
        let words = rest.split(fields::is_padding).filter(|word| !word.is_empty());
        // A title may start with the format's name too.
        let is_meant = line.starts_with("%%") || matches!(words.clone().nth(1), Some("coordinate" | "array"));
        if is_meant { Some(Self::from_words(words)) } else { None }
    }

    fn from_words<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Self, Cause> {
        let mut next = || words.next().unwrap_or("");
        let unknown = |word, expected| Err(Cause::Banner { found: excerpt(word), expected });
        let object = match next() {
            "matrix" => Object::Matrix,
            "vector" => Object::Vector,
            word => return unknown(word, "matrix or vector"),
        };
        let format = match next() {
            "coordinate" => Format::Coordinate,
            "array" => Format::Array,
            word => return unknown(word, "coordinate or array"),
        };
        let values = match next() {
            "real" | "double" | "float" => Values::Real,
            "integer" | "unsigned-integer" => Values::Integer,
            "pattern" if format == Format::Coordinate => Values::Pattern,
            "complex" => Values::Complex,
            word @ "string" => return Err(Cause::UnsupportedValues(word.to_owned())),
            word => return unknown(word, "real, double, complex, integer or, in a coordinate file, pattern"),
        };
        let symmetry = match next() {
            "general" => Symmetry::General,
            "hermitian" if values == Values::Complex => Symmetry::Hermitian,
            "symmetric" | "hermitian" => Symmetry::Symmetric,
            "skew-symmetric" | "skew_symmetric" | "skew" => Symmetry::Skew,
            word => return unknown(word, "general, symmetric, skew-symmetric or hermitian"),
        };
        Ok(Self { object, format, values, symmetry })
    }

    /// The shape, and the number of entries listed.
    fn parse_size(
        self,
        line: &str,
        parse_count: impl FnMut(&str) -> Result<usize, Cause>,
    ) -> Result<((usize, usize), usize), Cause> {
        let (count, description) = match (self.object, self.format) {
            (Object::Matrix, Format::Coordinate) => (3, "the numbers of rows, columns and entries"),
            (Object::Matrix, Format::Array) => (2, "the numbers of rows and columns"),
            (Object::Vector, Format::Coordinate) => (2, "the length and the number of entries"),
            (Object::Vector, Format::Array) => (1, "the length"),
        };
        let fields = fields::split(line, Columns { count, description })?;
        let sizes = fields.into_iter().map(parse_count).collect::<Result<Vec<_>, _>>()?;
        let (rows, columns) = (sizes[0], if self.object == Object::Matrix { sizes[1] } else { 1 });
        within_limit("the number of rows", rows, Operator::MAX_DIMENSION)?;
        within_limit("the number of columns", columns, Operator::MAX_DIMENSION)?;
        if self.symmetry != Symmetry::General && rows != columns {
            return Err(Cause::NotSquare(rows, columns));
        }
        let entries = match (self.format, self.symmetry) {
            (Format::Coordinate, _) => sizes[count - 1],
            (Format::Array, Symmetry::General) => rows.saturating_mul(columns),
            (Format::Array, Symmetry::Symmetric | Symmetry::Hermitian) => rows.saturating_mul(rows + 1) / 2,
            (Format::Array, Symmetry::Skew) => rows.saturating_mul(rows.saturating_sub(1)) / 2,
        };
        within_limit("the number of entries", entries, Operator::MAX_ENTRIES)?;
        Ok(((rows, columns), entries))
    }

    /// The number of indices on a line of data.
    pub fn indices(self) -> usize {
        match (self.format, self.object) {
            (Format::Array, _) => 0,
            (Format::Coordinate, Object::Vector) => 1,
            (Format::Coordinate, Object::Matrix) => 2,
        }
    }

    /// What a line of data holds.
    pub fn columns(self) -> Columns {
        if self.values == Values::Complex {
            let description = match self.indices() {
                0 => "a real and an imaginary part to a line, column by column",
                1 => "an index, a real part and an imaginary part",
                _ => "a row, a column, a real part and an imaginary part",
            };
            return Columns { count: self.indices() + 2, description };
        }
        let has_value = self.values != Values::Pattern;
        let description = match (self.indices(), has_value) {
            (0, _) => "one value to a line, column by column",
            (1, false) => "an index",
            (1, true) => "an index and a value",
            (_, false) => "a row and a column",
            (_, true) => "a row, a column and a value",
        };
        Columns { count: self.indices() + usize::from(has_value), description }
    }
}
