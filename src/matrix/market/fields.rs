//! Splits a line into fields, however it was typed or exported.

use smallvec::SmallVec;

use crate::base::market_cause::{Cause, excerpt};

/// These look like comments, but stand where a number should.
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?"];

/// What one line of numbers holds.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub count: usize,
    pub description: &'static str,
}

/// White space, and what editors leave behind unseen: byte-order marks, zero-width spaces, DOS's end of file.
pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}' | '\u{1a}')
}

/// Separates fields and is never part of a number.
fn is_separator(character: char) -> bool {
    is_blank(character) || matches!(character, ';' | '|')
}

/// Carries no meaning at the edge of a field, or between words.
pub(super) fn is_padding(character: char) -> bool {
    is_separator(character) || matches!(character, ',' | '"' | '\'')
}

/// The text of a comment line, which is empty for a blank one; `None` for a line of data.
pub(super) fn comment(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(is_padding);
    let is_marked = line.starts_with(['%', '#']) && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error));
    let is_code_fence = line.starts_with("```");
    if line.is_empty() || is_marked || is_code_fence {
        Some(line.trim_start_matches(['%', '#', '`']).trim())
    } else {
        None
    }
}

/// The fields of a line of data. A comma separates them only where nothing else does; elsewhere it is left in its
/// number.
pub(super) fn split(line: &str, columns: Columns) -> Result<SmallVec<&str, 4>, Cause> {
    let data = without_trailing_comment(line).trim_end_matches(is_padding);
    let words = data.split(is_separator).filter(|word| !word.chars().all(is_padding));
    let fields = match words.clone().count() {
        1 if columns.count > 1 => exactly(columns, split_at_commas(data.trim_start_matches([',', ' ']))),
        _ => exactly(columns, words),
    };
    fields.map_err(|found| Cause::FieldCount { expected: columns.description, found, text: excerpt(line.trim()) })
}

/// The unquoted fields if there is the right number of them, or else their number.
fn exactly<'a>(columns: Columns, mut fields: impl Iterator<Item = &'a str>) -> Result<SmallVec<&'a str, 4>, usize> {
    let unquoted =
        |field: &'a str| field.trim_end_matches(is_padding).trim_start_matches(|c| c != ',' && is_padding(c));
    let wanted: SmallVec<_, _> = fields.by_ref().take(columns.count).map(unquoted).collect();
    let found = wanted.len() + fields.count();
    if found == columns.count { Ok(wanted) } else { Err(found) }
}

fn split_at_commas(data: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    data.split(move |character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    })
}

/// A comment needs a separator before it and text after it, so that `50%` and `50 %` do not read as 50.
fn without_trailing_comment(line: &str) -> &str {
    match line.split_once(['%', '#']) {
        Some((data, remark)) if data.ends_with(is_separator) && !remark.chars().all(is_padding) => data,
        _ => line,
    }
}
