//! Puts text into source: users' names and comments, numbers, and the blanks of templates.

use super::dialect::Dialect;
use crate::base::error::{Error, Result};
use crate::base::scalar::Precision;

const LONGEST_NAME: usize = 200;

/// Whether any language takes this as the end of an identifier, after an underscore. C++ reserves double underscores.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !name.contains("__")
        && name.len() <= LONGEST_NAME
}

pub(super) fn check_name(name: &str, dialect: &Dialect) -> Result<()> {
    // As in `sqrtf` and `float4`.
    let stems = [name, name.strip_suffix('f').unwrap_or(name), name.trim_end_matches(|last: char| last.is_numeric())];
    let is_reserved = dialect.reserved.iter().flat_map(|words| words.split_whitespace()).any(|word| match word {
        _ if word.ends_with('*') => name.starts_with(word.trim_end_matches('*')),
        _ if word.ends_with('+') => stems.contains(&word.trim_end_matches('+')),
        _ => name == word,
    });
    let expected = if !is_plain_name(name) {
        "an ASCII letter and then letters, digits or single underscores, at most 200 in all"
    } else if is_reserved {
        "a word that the language and its library do not use"
    } else {
        return Ok(());
    };
    Err(Error::Setting { name: "the kernel's name", value: name.into(), expected })
}

/// Lines of `//` comment, which every dialect has. Nothing in the text can end them or carry them on.
pub(super) fn comment(text: &str) -> String {
    let mut comment = String::new();
    for line in text.lines() {
        let mut shown = String::from("// ");
        for character in line.chars() {
            if character == '?' && shown.ends_with('?') {
                // Two would start a trigraph.
                shown.push_str(" ?");
            } else if character.is_ascii_graphic() {
                shown.push(character);
            } else {
                // That spells out control characters, line separators and changes of writing direction.
                shown.extend(character.escape_debug());
            }
        }
        // In C, a backslash at the end would join the next line to this one.
        let shown = shown.trim_end();
        comment.extend([shown, if shown.ends_with('\\') { " //\n" } else { "\n" }]);
    }
    comment
}

/// The shortest decimal that reads back as exactly this number.
pub(super) fn literal(value: f64, precision: Precision, dialect: &Dialect) -> String {
    let finite = |value: f64| match precision {
        Precision::F32 => format!("{:?}{}", value as f32, dialect.f32_suffix),
        Precision::F64 => format!("{value:?}"),
    };
    let value = precision.round(value);
    if value.is_finite() {
        return finite(value);
    }
    format!("({} / {})", finite(if value.is_nan() { 0.0 } else { value.signum() }), finite(0.0))
}

/// Replaces each `${blank}` by its value. Values are not searched for blanks in turn.
pub(super) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split("${");
    let mut text = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (blank, rest) = piece.split_once('}').expect("a template closes its blanks");
        let (_, value) = values.iter().find(|known| known.0 == blank).expect("a template has only known blanks");
        text.extend([value, rest]);
    }
    text
}
