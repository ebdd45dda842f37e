//! Numbers as programs and people spell them.

use crate::base::market_cause::{Cause, excerpt};

/// Parses the numbers of one file. `1,234` alone could mean two things, so it stands only if another number proves
/// that the file uses decimal commas; and that proof casts the same doubt on `1.234`.
#[derive(Default)]
pub(crate) struct Numbers {
    has_decimal_comma: bool,
    doubtful_comma: Option<(u64, String)>,
    doubtful_point: Option<(u64, String)>,
}

impl Numbers {
    /// A finite number in the standard spelling: the fast path.
    #[inline]
    pub fn plain_value(&mut self, text: &[u8], line: u64) -> Option<f64> {
        let value = fast_float2::parse::<f64, _>(text).ok().filter(|value| value.is_finite())?;
        if self.doubtful_point.is_none() && may_mark_thousands(text, b'.') {
            self.doubtful_point = Some((line, String::from_utf8_lossy(text).into_owned()));
        }
        Some(value)
    }

    /// A number in any spelling. It is NaN or infinite only if it says so in words.
    pub fn value(&mut self, text: &str, line: u64) -> Result<f64, Cause> {
        if let Some(value) = self.plain_value(text.as_bytes(), line) {
            return Ok(value);
        }
        let not_a_number = || Cause::NotANumber(excerpt(text));
        let mut spelling = text.replace(['−', '–'], "-").replace(['D', 'd'], "e");
        restore_exponent_letter(&mut spelling);
        if let Some(value) = self.plain_value(spelling.as_bytes(), line) {
            return Ok(value);
        }
        if may_mark_thousands(spelling.as_bytes(), b',') {
            self.doubtful_comma.get_or_insert_with(|| (line, text.to_owned()));
            spelling = spelling.replace(',', ".");
        } else if spelling.contains([',', '.', '\'', '’']) {
            spelling = self.with_standard_marks(&spelling).ok_or_else(not_a_number)?;
        }
        let value: f64 = fast_float2::parse(&spelling).map_err(|_| not_a_number())?;
        let overflows = !value.is_finite() && text.contains(|character: char| character.is_ascii_digit());
        if overflows { Err(Cause::NotFinite(excerpt(text))) } else { Ok(value) }
    }

    /// A size or an index. Programs that keep everything in one float array write these as `3.0e+00`.
    pub fn count(&mut self, text: &str, line: u64) -> Result<usize, Cause> {
        let value = self.value(text, line)?;
        if value >= 0.0 && value.fract() == 0.0 { Ok(value as usize) } else { Err(Cause::NotACount(excerpt(text))) }
    }

    /// The first number, with its line, whose meaning the file has left open.
    pub fn ambiguity(&self) -> Option<(u64, Cause)> {
        let doubt = if self.has_decimal_comma { &self.doubtful_point } else { &self.doubtful_comma };
        doubt.as_ref().map(|(line, text)| (*line, Cause::AmbiguousNumber(text.clone())))
    }

    /// Rewrites `1,5`, `1.234,5`, `1,234.5` or `1'234` with a decimal point and no thousands separators.
    fn with_standard_marks(&mut self, text: &str) -> Option<String> {
        let decimal_mark = text.rfind([',', '.']).filter(|&at| !text[..at].contains(&text[at..=at]));
        let (whole, fraction) = text.split_at(decimal_mark.unwrap_or(text.len()));
        let digits = whole.trim_start_matches(['+', '-']);
        let mut groups = digits.split([',', '.', '\'', '’']);
        let first = groups.next()?;
        let is_grouped = first.len() < digits.len();
        if is_grouped && !(is_leading_group(first.as_bytes()) && groups.all(|group| group.len() == 3)) {
            return None;
        }
        if fraction.starts_with(',') {
            // A comma with nothing before it may be an empty cell's.
            if digits.is_empty() {
                return None;
            }
            self.has_decimal_comma = true;
        }
        Some(whole.replace([',', '.', '\'', '’'], "") + &fraction.replace(',', "."))
    }
}

/// Whether `text` has the form of `12,345`.
#[inline]
fn may_mark_thousands(text: &[u8], mark: u8) -> bool {
    match text {
        [b'+' | b'-', first @ .., found, a, b, c] | [first @ .., found, a, b, c] => {
            *found == mark && is_leading_group(first) && [a, b, c].iter().all(|digit| digit.is_ascii_digit())
        }
        _ => false,
    }
}

fn is_leading_group(digits: &[u8]) -> bool {
    matches!(digits, [b'1'..=b'9', rest @ ..] if rest.len() < 3 && rest.iter().all(u8::is_ascii_digit))
}

/// Fortran drops the letter to make room for a three-digit exponent: `0.15-100`.
fn restore_exponent_letter(text: &mut String) {
    if let [.., b'0'..=b'9', b'+' | b'-', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = text.as_bytes()
        && text.contains('.')
    {
        text.insert(text.len() - 4, 'e');
    }
}
