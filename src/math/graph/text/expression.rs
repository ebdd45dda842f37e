//! Reads and evaluates one expression, with Python's precedence. Its stacks are on the heap, so it does not recurse.

use std::collections::HashMap;

use super::tokens::{Token, Tokens};
use super::values::{Evaluator, Value};
use crate::base::error::{Result, within_limit};
use crate::base::market_cause::excerpt;
use crate::base::text_cause::TextCause;
use crate::math::graph::Graph;

/// The most brackets and operators that may wait for their right side at once.
const MAX_DEPTH: usize = 1000;
/// Between that of `*` and that of `**`.
const NEGATION_PRECEDENCE: u8 = 4;

/// What each name stands for. An argument that has been updated stands for nothing.
pub(super) type Names<'g> = HashMap<String, Option<Value<'g>>>;

fn precedence(sign: &str) -> Option<u8> {
    match sign {
        "<" | "<=" | ">" | ">=" | "==" | "!=" => Some(1),
        "+" | "-" => Some(2),
        "*" | "/" | "@" => Some(3),
        "**" => Some(5),
        _ => None,
    }
}

enum Enclosed {
    Group,
    Tuple,
    Call(String),
    List,
    Index,
}

struct Bracket {
    holds: Enclosed,
    line: u64,
    /// The heights of the two stacks where it opened.
    values: usize,
    operators: usize,
}

impl Bracket {
    /// The signs that open it, separate its parts and close it.
    fn signs(&self) -> (char, &'static str, &'static str) {
        match self.holds {
            Enclosed::Group | Enclosed::Tuple | Enclosed::Call(_) => ('(', ",", ")"),
            Enclosed::List => ('[', ",", "]"),
            Enclosed::Index => ('[', ":", "]"),
        }
    }
}

/// An operator whose right side is still being read.
struct Waiting {
    sign: &'static str,
    precedence: u8,
    line: u64,
}

enum Next {
    Operand,
    Operator,
    Nothing,
}

struct Reader<'r, 'a, 'g> {
    tokens: &'r mut Tokens<'a>,
    evaluator: &'r Evaluator<'g>,
    names: &'r Names<'g>,
    values: Vec<Value<'g>>,
    operators: Vec<Waiting>,
    brackets: Vec<Bracket>,
}

/// Reads to the end of the statement.
pub(super) fn read<'g>(tokens: &mut Tokens<'_>, evaluator: &Evaluator<'g>, names: &Names<'g>) -> Result<Value<'g>> {
    let mut reader =
        Reader { tokens, evaluator, names, values: Vec::new(), operators: Vec::new(), brackets: Vec::new() };
    let mut next = Next::Operand;
    loop {
        next = match next {
            Next::Operand => reader.read_operand()?,
            Next::Operator => reader.read_operator()?,
            Next::Nothing => return Ok(reader.pop()),
        };
    }
}

pub(super) fn look_up<'g>(names: &Names<'g>, name: &str) -> Result<Value<'g>, TextCause> {
    match names.get(name) {
        Some(Some(value)) => Ok(value.clone()),
        Some(None) => Err(TextCause::UsedAfterUpdate(excerpt(name))),
        None => Err(TextCause::UnknownName(excerpt(name))),
    }
}

impl<'g> Reader<'_, '_, 'g> {
    /// Lines continue inside brackets.
    fn next_token(&mut self) -> Result<Token> {
        let depth = self.operators.len() + self.brackets.len();
        within_limit("the depth of an expression", depth, MAX_DEPTH).map_err(|cause| self.tokens.error(cause))?;
        loop {
            match (self.tokens.next()?, self.brackets.last()) {
                (Token::EndOfLine, Some(_)) => {}
                (Token::EndOfText, Some(bracket)) => {
                    return Err(self.tokens.error_at(bracket.line, TextCause::Unclosed(bracket.signs().0)));
                }
                (token, _) => return Ok(token),
            }
        }
    }

    fn read_operand(&mut self) -> Result<Next> {
        let (token, line) = (self.next_token()?, self.tokens.line());
        match token {
            Token::Number(number) => self.push(line, Ok(Value::Number(number))),
            Token::Quoted(text) => self.push(line, Ok(Value::Quoted(text.into()))),
            Token::Name(name) if self.tokens.take("(")? => Ok(self.open(Enclosed::Call(name))),
            Token::Name(name) => self.push(line, look_up(self.names, &name)),
            Token::Sign("(") => Ok(self.open(Enclosed::Group)),
            Token::Sign("[") => Ok(self.open(Enclosed::List)),
            Token::Sign("+") => Ok(Next::Operand),
            Token::Sign("-") => {
                self.operators.push(Waiting { sign: "-", precedence: NEGATION_PRECEDENCE, line });
                Ok(Next::Operand)
            }
            token => self.without_operand(token),
        }
    }

    /// A list may be empty or end in a comma, and a slice may leave out its parts.
    fn without_operand(&mut self, token: Token) -> Result<Next> {
        if let Some(bracket) = self.brackets.last()
            && bracket.operators == self.operators.len()
        {
            match (&bracket.holds, &token) {
                (Enclosed::Index, Token::Sign(":" | "]")) => {
                    self.tokens.put_back(token);
                    return self.push(self.tokens.line(), Ok(Value::Omitted));
                }
                (Enclosed::List, Token::Sign("]")) | (Enclosed::Tuple | Enclosed::Call(_), Token::Sign(")")) => {
                    return self.close();
                }
                _ => {}
            }
        }
        Err(self.tokens.unexpected("a name, a number or an opening bracket", &token))
    }

    fn read_operator(&mut self) -> Result<Next> {
        let (token, line) = (self.next_token()?, self.tokens.line());
        if let Token::Sign(sign) = token
            && let Some(precedence) = precedence(sign)
        {
            // Powers group from the right, and nothing binds more tightly.
            if sign != "**" {
                self.apply_operators(precedence)?;
            }
            self.operators.push(Waiting { sign, precedence, line });
            return Ok(Next::Operand);
        }
        match token {
            Token::Sign("[") => Ok(self.open(Enclosed::Index)),
            Token::Sign(".") => match self.next_token()? {
                Token::Name(name) if name.eq_ignore_ascii_case("T") => {
                    let matrix = self.pop();
                    self.push(line, self.evaluator.transposed(&matrix))
                }
                other => Err(self.tokens.unexpected("`T` after the point", &other)),
            },
            token => self.end_part(&token),
        }
    }

    /// `token` must end the statement, or one part of what the innermost bracket holds.
    fn end_part(&mut self, token: &Token) -> Result<Next> {
        let Some(bracket) = self.brackets.last_mut() else {
            if !token.ends_statement() {
                return Err(self.tokens.unexpected("an operator or the end of the line", token));
            }
            self.apply_operators(0)?;
            return Ok(Next::Nothing);
        };
        let (opening, separator, closing) = bracket.signs();
        if *token == Token::Sign(closing) {
            return self.close();
        }
        if *token != Token::Sign(separator) {
            let expected =
                format!("an operator, `{separator}` or `{closing}` for the `{opening}` of line {}", bracket.line);
            return Err(self.tokens.unexpected(expected, token));
        }
        if let Enclosed::Group = bracket.holds {
            bracket.holds = Enclosed::Tuple;
        }
        self.apply_operators(0)?;
        Ok(Next::Operand)
    }

    fn open(&mut self, holds: Enclosed) -> Next {
        let (line, values, operators) = (self.tokens.line(), self.values.len(), self.operators.len());
        self.brackets.push(Bracket { holds, line, values, operators });
        Next::Operand
    }

    fn close(&mut self) -> Result<Next> {
        self.apply_operators(0)?;
        let bracket = self.brackets.pop().expect("only an open bracket is closed");
        let parts = self.values.split_off(bracket.values);
        let value = match bracket.holds {
            Enclosed::Group => Ok(parts[0].clone()),
            Enclosed::Tuple => self.evaluator.tuple(&parts),
            Enclosed::Call(function) => self.evaluator.call(&function, &parts),
            Enclosed::List => self.evaluator.list(&parts),
            Enclosed::Index => self.evaluator.indexed(&self.pop(), &parts),
        };
        self.push(bracket.line, value)
    }

    /// Applies the operators inside the innermost bracket that bind at least so tightly.
    fn apply_operators(&mut self, least_precedence: u8) -> Result<()> {
        let outside = self.brackets.last().map_or(0, |bracket| bracket.operators);
        while self.operators.len() > outside
            && let Some(operator) = self.operators.pop_if(|operator| operator.precedence >= least_precedence)
        {
            let right = self.pop();
            let value = if operator.precedence == NEGATION_PRECEDENCE {
                self.evaluator.negated(&right)
            } else {
                self.evaluator.binary(operator.sign, &self.pop(), &right)
            };
            self.push(operator.line, value)?;
        }
        Ok(())
    }

    /// Takes the outcome of an operation on `line`, which may have left the graph with a mistake.
    fn push(&mut self, line: u64, outcome: Result<Value<'g>, TextCause>) -> Result<Next> {
        let push = || {
            self.values.push(outcome?);
            self.evaluator.graph.check()?;
            Ok(within_limit("the length of a list", self.values.len(), Graph::MAX_SIZE + MAX_DEPTH)?)
        };
        let pushed: Result<(), TextCause> = push();
        pushed.map_err(|cause| self.tokens.error_at(line, cause))?;
        Ok(Next::Operator)
    }

    fn pop(&mut self) -> Value<'g> {
        self.values.pop().expect("operands and operators alternate")
    }
}
