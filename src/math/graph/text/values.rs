//! What an expression can stand for, and the meaning of each operator and function.

use std::cell::Cell;
use std::fmt;
use std::path::Path;
use std::rc::Rc;

use crate::base::error::{Error, within_limit};
use crate::base::market_cause::excerpt;
use crate::base::text_cause::TextCause;
use crate::math::graph::{Condition, Graph, IntoRows, Rows};
use crate::matrix::operator::Operator;

type Result<T> = std::result::Result<T, TextCause>;

/// The most rows, columns and entries of all the matrices that a text makes, whether or not it applies them.
const MAX_MATRIX_SIZE: usize = 4 * Graph::MAX_SIZE;

/// A name copies one of these in constant time. None holds another, so dropping one does not recurse.
#[derive(Clone)]
pub(super) enum Value<'g> {
    /// Arithmetic between these is done at once in `f64`, as Python does it.
    Number(f64),
    Numbers(Rc<[f64]>),
    Table(Rc<[Rc<[f64]>]>),
    Quoted(Rc<str>),
    Matrix(Rc<Operator>),
    Rows(Rows<'g>),
    List(Rc<[Rows<'g>]>),
    Condition(Condition<'g>),
    /// A part of a slice that is left out.
    Omitted,
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "the number {number:?}"),
            Self::Numbers(numbers) => write!(f, "a list of {} number(s)", numbers.len()),
            Self::Table(_) => f.write_str("a list of lists"),
            Self::Quoted(text) => write!(f, "{:?}", excerpt(text)),
            Self::Matrix(a) => write!(f, "a {}×{} matrix", a.shape().0, a.shape().1),
            Self::Rows(value) => write!(f, "a value with {} row(s)", value.rows()),
            Self::List(_) => f.write_str("values with commas between them"),
            Self::Condition(_) => f.write_str("a comparison, which only `where` takes"),
            Self::Omitted => f.write_str("nothing"),
        }
    }
}

impl Value<'_> {
    /// Numbers past the range of `isize` become its ends, which every limit refuses.
    fn whole(&self, expected: &str) -> Result<isize> {
        match *self {
            Self::Number(number) if number.fract() == 0.0 => Ok(number as isize),
            _ => Err(TextCause::unexpected(expected, self)),
        }
    }

    pub fn count(&self) -> Result<usize> {
        const EXPECTED: &str = "a whole number that is not negative";
        usize::try_from(self.whole(EXPECTED)?).map_err(|_| TextCause::unexpected(EXPECTED, self))
    }

    /// A row among so many. A negative one counts from the end.
    fn row_among(&self, rows: usize) -> Result<usize> {
        let index = self.whole("a whole number as an index")?;
        let row = if index < 0 { rows.checked_add_signed(index) } else { Some(index as usize) };
        row.ok_or_else(|| TextCause::unexpected(format!("an index of at least -{rows}"), self))
    }
}

/// Carries out operations on a graph.
pub(super) struct Evaluator<'g> {
    pub graph: &'g Graph,
    matrix_size: Cell<usize>,
}

impl<'g> Evaluator<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self { graph, matrix_size: Cell::new(0) }
    }

    pub fn rows(&self, value: &Value<'g>) -> Result<Rows<'g>> {
        let rows = match value {
            Value::Rows(rows) => *rows,
            Value::Number(number) => number.into_rows(self.graph),
            Value::Numbers(numbers) => self.graph.constants(numbers),
            Value::Matrix(_) | Value::Table(_) => self.column(value)?,
            _ => return Err(TextCause::unexpected("a value with rows", value)),
        };
        self.graph.check()?;
        Ok(rows)
    }

    /// A matrix of one column, as constants.
    fn column(&self, value: &Value<'g>) -> Result<Rows<'g>> {
        let a = self.matrix(value)?;
        if a.shape().1 != 1 || a.factors().len() != 1 {
            let found = format!("{value}; to scale or negate a product, write it as in `2 * (A @ x)`");
            return Err(TextCause::unexpected("a value with rows", found));
        }
        within_limit("the number of rows in a column", a.shape().0, Graph::MAX_SIZE)?;
        let mut column = vec![0.0; a.shape().0];
        for (&entry, (row, _)) in a.only_factor() {
            column[row as usize] = entry;
        }
        Ok(self.graph.constants(&column))
    }

    pub fn matrix(&self, value: &Value<'g>) -> Result<Rc<Operator>> {
        let rows = match value {
            Value::Matrix(a) => return Ok(a.clone()),
            Value::Table(rows) => rows,
            _ => return Err(TextCause::unexpected("a matrix", value)),
        };
        let (columns, mut entries) = (rows[0].len(), Vec::new());
        self.count_matrix(rows.len().saturating_mul(columns + 1))?;
        for (row, numbers) in rows.iter().enumerate() {
            if numbers.len() != columns {
                let found = format!("{} in row {row} (rows count from 0)", numbers.len());
                return Err(TextCause::unexpected(format!("{columns} number(s) in each row"), found));
            }
            for (column, &number) in numbers.iter().enumerate() {
                if number != 0.0 {
                    entries.push((row, column, number));
                }
            }
        }
        Ok(Rc::new(Operator::from_entries((rows.len(), columns), entries.iter().copied())?))
    }

    pub fn matrix_in_file(&self, path: &Path) -> Result<Rc<Operator>> {
        let a = Operator::from_matrix_market(path)?;
        if a.is_complex() {
            return Err(Error::Complex { what: "the matrix", needs: "a fused kernel takes only real ones" }.into());
        }
        self.counted(a)
    }

    /// Keeps a short text from asking for endless work on matrices that the graph never sees.
    fn count_matrix(&self, size: usize) -> Result<()> {
        self.matrix_size.set(self.matrix_size.get().saturating_add(size));
        Ok(within_limit("the size of a text's matrices, in rows and entries", self.matrix_size.get(), MAX_MATRIX_SIZE)?)
    }

    fn counted(&self, a: Operator) -> Result<Rc<Operator>> {
        for factor in a.factors() {
            self.count_matrix(1 + factor.rows() + factor.cols() + factor.nnz())?;
        }
        Ok(Rc::new(a))
    }

    pub fn transposed(&self, value: &Value<'g>) -> Result<Value<'g>> {
        Ok(Value::Matrix(self.counted(self.matrix(value)?.transposed()?)?))
    }

    pub fn negated(&self, value: &Value<'g>) -> Result<Value<'g>> {
        match value {
            Value::Number(number) => Ok(Value::Number(-number)),
            _ => Ok(Value::Rows(-self.rows(value)?)),
        }
    }

    pub fn binary(&self, sign: &str, left: &Value<'g>, right: &Value<'g>) -> Result<Value<'g>> {
        let value = match (sign, left, right) {
            ("+", Value::Number(a), Value::Number(b)) => Value::Number(a + b),
            ("-", Value::Number(a), Value::Number(b)) => Value::Number(a - b),
            ("*", Value::Number(a), Value::Number(b)) => Value::Number(a * b),
            ("/", Value::Number(a), Value::Number(b)) => Value::Number(a / b),
            ("**", Value::Number(a), Value::Number(b)) if b.fract() == 0.0 => Value::Number(a.powf(*b)),
            ("**", ..) => {
                let power = right.whole("a whole number as the power (for a root, use sqrt)")?;
                Value::Rows(self.rows(left)?.powi(power.clamp(i32::MIN as isize, i32::MAX as isize) as i32))
            }
            ("@", _, Value::Matrix(_) | Value::Table(_)) => {
                Value::Matrix(self.counted(self.matrix(right)?.then(&*self.matrix(left)?)?)?)
            }
            ("@", ..) => Value::Rows(&*self.matrix(left)? * self.rows(right)?),
            _ => pointwise(sign, self.rows(left)?, self.rows(right)?),
        };
        Ok(value)
    }

    /// What `[a, b, ...]` stands for.
    pub fn list(&self, items: &[Value<'g>]) -> Result<Value<'g>> {
        let (mut numbers, mut table) = (Vec::new(), Vec::new());
        for item in items {
            match item {
                Value::Number(number) => numbers.push(*number),
                Value::Numbers(row) => table.push(row.clone()),
                _ => break,
            }
        }
        if numbers.len() == items.len() {
            Ok(Value::Numbers(numbers.into()))
        } else if table.len() == items.len() {
            Ok(Value::Table(table.into()))
        } else {
            self.tuple(items)
        }
    }

    /// What `(a, b, ...)` stands for. It is never a column, so `(0,5) * x` with a decimal comma is refused.
    pub fn tuple(&self, items: &[Value<'g>]) -> Result<Value<'g>> {
        Ok(Value::List(items.iter().map(|item| self.rows(item)).collect::<Result<_>>()?))
    }

    /// `value[parts]`, where colons stand between the parts.
    pub fn indexed(&self, value: &Value<'g>, parts: &[Value<'g>]) -> Result<Value<'g>> {
        if let Value::Matrix(_) | Value::Table(_) = value {
            return Err(TextCause::unexpected("a value with rows to index, as in `(A @ x)[0]`", value));
        }
        let value = self.rows(value)?;
        let picked = match parts {
            [Value::Numbers(indices)] => {
                let rows = indices.iter().map(|&index| Value::Number(index).row_among(value.rows()));
                value.pick(&rows.collect::<Result<Vec<_>>>()?)
            }
            [index] => value.row(index.row_among(value.rows())?),
            [start, end] | [start, end, Value::Omitted] => sliced(value, start, end)?,
            [start, end, step] => {
                let Ok(step @ 1..) = step.count() else {
                    return Err(TextCause::unexpected(
                        "a step of 1 or more (or list the rows, as in x[[2, 1, 0]])",
                        step,
                    ));
                };
                let range = sliced(value, start, end)?;
                self.graph.check()?;
                range.pick(&(0..range.rows()).step_by(step).collect::<Vec<_>>())
            }
            _ => return Err(TextCause::unexpected("start:end or start:end:step", "more colons")),
        };
        Ok(Value::Rows(picked))
    }

    pub fn call(&self, function: &str, arguments: &[Value<'g>]) -> Result<Value<'g>> {
        let rows = match (function.to_ascii_lowercase().as_str(), arguments) {
            ("abs", [Value::Number(number)]) => return Ok(Value::Number(number.abs())),
            ("sqrt", [Value::Number(number)]) => return Ok(Value::Number(number.sqrt())),
            ("float", [text]) => return non_finite(text),
            ("sparse", [rows, columns, entries]) => return self.sparse((rows.count()?, columns.count()?), entries),
            ("constants", [Value::Numbers(numbers)]) => self.graph.constants(numbers),
            ("abs", [x]) => self.rows(x)?.abs(),
            ("sqrt", [x]) => self.rows(x)?.sqrt(),
            ("minimum", [x, y]) => self.rows(x)?.minimum(self.rows(y)?),
            ("maximum", [x, y]) => self.rows(x)?.maximum(self.rows(y)?),
            ("where", [Value::Condition(test), yes, no]) => test.choose(self.rows(yes)?, self.rows(no)?),
            ("where", [test, _, _]) => return Err(TextCause::unexpected("a comparison such as a < b", test)),
            ("concatenate", [parts]) => self.concatenated(parts)?,
            _ => {
                let expected = "abs(x), sqrt(x), minimum(x, y), maximum(x, y), where(a < b, x, y), \
                    concatenate([x, y, ...]), constants([1, 2, ...]), float(\"inf\") or sparse(rows, columns, entries)";
                let found = format!("`{}` with {} argument(s)", excerpt(function), arguments.len());
                return Err(TextCause::unexpected(expected, found));
            }
        };
        Ok(Value::Rows(rows))
    }

    fn concatenated(&self, parts: &Value<'g>) -> Result<Rows<'g>> {
        match parts {
            Value::List(parts) => Ok(self.graph.concatenate(parts.iter().copied())),
            Value::Numbers(parts) => Ok(self.graph.concatenate(parts.iter().map(|part| part.into_rows(self.graph)))),
            Value::Table(parts) => Ok(self.graph.concatenate(parts.iter().map(|part| self.graph.constants(part)))),
            _ => Err(TextCause::unexpected("a list such as [x, y]", parts)),
        }
    }

    fn sparse(&self, shape: (usize, usize), listed: &Value<'g>) -> Result<Value<'g>> {
        const EXPECTED: &str = "entries such as [[row, column, value], ...]";
        let table: &[Rc<[f64]>] = match listed {
            Value::Table(table) => table,
            Value::Numbers(numbers) if numbers.is_empty() => &[],
            _ => return Err(TextCause::unexpected(EXPECTED, listed)),
        };
        self.count_matrix(shape.0.saturating_add(shape.1).saturating_add(table.len()))?;
        let mut entries = Vec::new();
        for entry in table {
            let [row, column, value] = **entry else {
                return Err(TextCause::unexpected(EXPECTED, Value::Numbers(entry.clone())));
            };
            entries.push((Value::Number(row).count()?, Value::Number(column).count()?, value));
        }
        Ok(Value::Matrix(Rc::new(Operator::from_entries(shape, entries.iter().copied())?)))
    }
}

fn pointwise<'g>(sign: &str, left: Rows<'g>, right: Rows<'g>) -> Value<'g> {
    match sign {
        "+" => Value::Rows(left + right),
        "-" => Value::Rows(left - right),
        "*" => Value::Rows(left * right),
        "/" => Value::Rows(left / right),
        "<" => Value::Condition(left.lt(right)),
        "<=" => Value::Condition(left.le(right)),
        ">" => Value::Condition(left.gt(right)),
        ">=" => Value::Condition(left.ge(right)),
        "==" => Value::Condition(left.eq(right)),
        _ => Value::Condition(left.ne(right)),
    }
}

fn sliced<'g>(value: Rows<'g>, start: &Value<'g>, end: &Value<'g>) -> Result<Rows<'g>> {
    let start = if let Value::Omitted = start { 0 } else { start.row_among(value.rows())? };
    let end = if let Value::Omitted = end { value.rows() } else { end.row_among(value.rows())? };
    Ok(value.slice(start..end))
}

/// `inf` and `nan` are names that a graph may use, so these numbers are spelt as in Python.
fn non_finite<'g>(text: &Value<'g>) -> Result<Value<'g>> {
    if let Value::Quoted(word) = text {
        for (spelling, number) in [("inf", f64::INFINITY), ("-inf", f64::NEG_INFINITY), ("nan", f64::NAN)] {
            if word.eq_ignore_ascii_case(spelling) {
                return Ok(Value::Number(number));
            }
        }
    }
    Err(TextCause::unexpected("\"inf\", \"-inf\" or \"nan\"", text))
}
