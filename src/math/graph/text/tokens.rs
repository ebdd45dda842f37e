//! Splits a text into names, numbers and signs, one at a time.

use std::fmt;
use std::io::Read;

use crate::base::error::{Error, Result, within_limit};
use crate::base::market_cause::{Cause, MAX_LINE_BYTES, excerpt};
use crate::base::text_cause::TextCause;
use crate::math::graph::{continues_name, starts_name};
use crate::matrix::market::{Lines, Numbers, is_blank};

/// Room for the largest graph, as it prints.
const MAX_TEXT_BYTES: usize = 1 << 27;

/// Longer ones come first.
const SIGNS: [&str; 21] =
    ["**", "<=", ">=", "==", "!=", "+", "-", "*", "/", "@", "<", ">", "=", "(", ")", "[", "]", ",", ":", ";", "."];
/// Word processors put in the curly ones.
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Name(String),
    Number(f64),
    Quoted(String),
    Sign(&'static str),
    EndOfLine,
    EndOfText,
}

impl Token {
    pub fn ends_statement(&self) -> bool {
        matches!(self, Self::EndOfLine | Self::EndOfText | Self::Sign(";"))
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "`{}`", excerpt(name)),
            Self::Number(number) => write!(f, "the number {number:?}"),
            Self::Quoted(text) => write!(f, "{:?}", excerpt(text)),
            Self::Sign(sign) => write!(f, "`{sign}`"),
            Self::EndOfLine => f.write_str("the end of the line"),
            Self::EndOfText => f.write_str("the end of the text"),
        }
    }
}

pub(super) struct Tokens<'a> {
    lines: Lines<'a>,
    name: &'a str,
    line: String,
    /// Where the rest of the line starts; `None` once its end has been given out.
    position: Option<usize>,
    bytes: usize,
    put_back: Option<Token>,
}

impl<'a> Tokens<'a> {
    pub fn new(input: &'a mut dyn Read, name: &'a str) -> Result<Self> {
        Ok(Self {
            lines: Lines::new(input, name)?,
            name,
            line: String::new(),
            position: None,
            bytes: 0,
            put_back: None,
        })
    }

    /// The line of the latest token.
    pub fn line(&self) -> u64 {
        self.lines.number().max(1)
    }

    pub fn error(&self, cause: impl Into<TextCause>) -> Error {
        self.error_at(self.line(), cause)
    }

    pub fn error_at(&self, line: u64, cause: impl Into<TextCause>) -> Error {
        Error::GraphText { name: self.name.into(), line, cause: cause.into() }
    }

    pub fn unexpected(&self, expected: impl Into<String>, found: &Token) -> Error {
        self.error(TextCause::unexpected(expected, found))
    }

    /// Makes `token` the next one again.
    pub fn put_back(&mut self, token: Token) {
        self.put_back = Some(token);
    }

    /// Takes the next token if it is this sign.
    pub fn take(&mut self, sign: &'static str) -> Result<bool> {
        let token = self.next()?;
        let is_there = token == Token::Sign(sign);
        if !is_there {
            self.put_back(token);
        }
        Ok(is_there)
    }

    pub fn next(&mut self) -> Result<Token> {
        if let Some(token) = self.put_back.take() {
            return Ok(token);
        }
        if self.position.is_none() && !self.start_line()? {
            return Ok(Token::EndOfText);
        }
        let rest = self.line[self.position.take().unwrap_or(0)..].trim_start_matches(is_blank);
        if rest.is_empty() || rest.starts_with('#') {
            return Ok(Token::EndOfLine);
        }
        let (token, after) = first_token(rest).map_err(|cause| self.error(cause))?;
        self.position = Some(self.line.len() - after.len());
        Ok(token)
    }

    fn start_line(&mut self) -> Result<bool> {
        match self.lines.advance() {
            Ok(true) => {}
            Err(Error::Market { line, cause: Cause::LongLine, .. }) => {
                let expected = format!("a line of at most {MAX_LINE_BYTES} bytes");
                return Err(self.error_at(line, TextCause::unexpected(expected, "a longer one")));
            }
            other => return other,
        }
        self.bytes += self.lines.current().len() + 1;
        within_limit("the length of the text, in bytes", self.bytes, MAX_TEXT_BYTES)
            .map_err(|cause| self.error(cause))?;
        self.line.clear();
        self.line.push_str(&String::from_utf8_lossy(self.lines.current()));
        Ok(true)
    }
}

/// The token that `text` starts with, and what follows it.
fn first_token(text: &str) -> Result<(Token, &str), TextCause> {
    if matches!(text.as_bytes(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) {
        return number(text);
    }
    if text.starts_with(starts_name) {
        let after = text.trim_start_matches(continues_name);
        return Ok((Token::Name(text[..text.len() - after.len()].into()), after));
    }
    for sign in SIGNS {
        if let Some(after) = text.strip_prefix(sign) {
            return Ok((Token::Sign(sign), after));
        }
    }
    if let Some(after) = text.strip_prefix(['−', '–']) {
        return Ok((Token::Sign("-"), after));
    }
    for (opening, closing) in QUOTES {
        if let Some(inside) = text.strip_prefix(opening) {
            let (quoted, after) = inside.split_once(closing).ok_or(TextCause::Unclosed(opening))?;
            return Ok((Token::Quoted(quoted.into()), after));
        }
    }
    Err(TextCause::unexpected("a name, a number, one of + - * / @ ** or a # comment", format!("{:?}", excerpt(text))))
}

/// A comma or a sign in the middle means something else here than in a matrix file, so this decides where it ends.
fn number(text: &str) -> Result<(Token, &str), TextCause> {
    let mut after = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    if let Some(exponent) = after.strip_prefix(['e', 'E', 'd', 'D']) {
        after = exponent.strip_prefix(['+', '-', '−', '–']).unwrap_or(exponent);
        after = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
    }
    let digits = &text[..text.len() - after.len()];
    let rest = after.trim_start_matches(continues_name);
    // Fortran's kinds are passed over, as in `0.5_dp`. But `0.5_8` is 0.58 in Python.
    let is_whole_word =
        rest.len() == after.len() || matches!(after.as_bytes(), [b'_', kind, ..] if kind.is_ascii_alphabetic());
    match Numbers::default().value(digits, 0) {
        Ok(value) if is_whole_word && digits.matches('.').count() <= 1 => Ok((Token::Number(value), rest)),
        _ => {
            let found = format!("{:?}", excerpt(&text[..text.len() - rest.len()]));
            Err(TextCause::unexpected("a number in the range of f64, such as 1234.5 or 1.5e-3", found))
        }
    }
}
