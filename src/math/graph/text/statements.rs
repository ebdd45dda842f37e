//! Reads the statements of a text into a graph.
//!
//! A keyword is one only where a name follows it, so no word is reserved.

use std::path::Path;
use std::rc::Rc;

use super::expression::{self, Names, look_up};
use super::tokens::{Token, Tokens};
use super::values::{Evaluator, Value};
use crate::base::error::{Error, Result, within_limit};
use crate::base::market_cause::excerpt;
use crate::base::text_cause::TextCause;
use crate::math::graph::Graph;
use crate::matrix::operator::Operator;

const STATEMENTS: &str = "`argument NAME ROWS`, `number NAME`, `matrix NAME = ...`, `NAME = ...`, \
    `result NAME = ...` or `update NAME = ...`";

enum Statement<'g> {
    Argument(Value<'g>),
    Number,
    Matrix(Value<'g>),
    Definition(Value<'g>),
    Result(Value<'g>),
    Update(Value<'g>),
}

struct Reader<'a, 'g> {
    tokens: Tokens<'a>,
    folder: Option<&'a Path>,
    evaluator: Evaluator<'g>,
    names: Names<'g>,
}

pub(super) fn read<'a>(
    graph: &Graph,
    tokens: Tokens<'a>,
    folder: Option<&'a Path>,
    matrices: &[(&str, &Operator)],
) -> Result<()> {
    let mut reader = Reader { tokens, folder, evaluator: Evaluator::new(graph), names: Names::new() };
    for &(name, matrix) in matrices {
        if reader.names.insert(name.into(), Some(Value::Matrix(Rc::new(matrix.clone())))).is_some() {
            return Err(Error::InvalidGraph(format!("two matrices are supplied under the name {name:?}")));
        }
    }
    loop {
        match reader.tokens.next()? {
            Token::EndOfText if graph.parts().results.is_empty() => {
                return Err(reader.tokens.unexpected("`result NAME = ...` or `update NAME = ...`", &Token::EndOfText));
            }
            Token::EndOfText => return Ok(()),
            Token::Name(word) => {
                let line = reader.tokens.line();
                let (name, statement) = reader.statement(word)?;
                reader.carry_out(name, statement).map_err(|cause| reader.tokens.error_at(line, cause))?;
            }
            token if token.ends_statement() => {}
            token => return Err(reader.tokens.unexpected(STATEMENTS, &token)),
        }
    }
}

impl<'g> Reader<'_, 'g> {
    /// The statement that starts with `word`, and the name that it is about.
    fn statement(&mut self, word: String) -> Result<(String, Statement<'g>)> {
        let name = match self.tokens.next()? {
            Token::Sign("=") => return Ok((word, Statement::Definition(self.expression()?))),
            Token::Name(name) => name,
            _ => return Err(self.tokens.unexpected(STATEMENTS, &Token::Name(word))),
        };
        let statement = match word.to_ascii_lowercase().as_str() {
            "argument" => Statement::Argument(self.expression()?),
            "number" => match self.tokens.next()? {
                token if token.ends_statement() => Statement::Number,
                token => return Err(self.tokens.unexpected("the end of the line", &token)),
            },
            "matrix" => Statement::Matrix(self.right_side()?),
            "result" => Statement::Result(self.right_side()?),
            "update" => Statement::Update(self.right_side()?),
            _ => return Err(self.tokens.unexpected(STATEMENTS, &Token::Name(word))),
        };
        Ok((name, statement))
    }

    fn right_side(&mut self) -> Result<Value<'g>> {
        match self.tokens.next()? {
            Token::Sign("=") => self.expression(),
            token => Err(self.tokens.unexpected("`=`", &token)),
        }
    }

    fn expression(&mut self) -> Result<Value<'g>> {
        expression::read(&mut self.tokens, &self.evaluator, &self.names)
    }

    fn carry_out(&mut self, name: String, statement: Statement<'g>) -> Result<(), TextCause> {
        let (evaluator, graph) = (&self.evaluator, self.evaluator.graph);
        if self.names.contains_key(&name) && !matches!(statement, Statement::Update(_)) {
            return Err(TextCause::NameTaken(excerpt(&name)));
        }
        let meaning = match statement {
            Statement::Argument(rows) => Some(Value::Rows(graph.argument(&name, rows.count()?))),
            Statement::Number => Some(Value::Rows(graph.number(&name))),
            Statement::Matrix(Value::Quoted(file)) => {
                let Some(folder) = self.folder else {
                    return Err(TextCause::unexpected("a matrix's entries", "a file, which this text may not open"));
                };
                Some(Value::Matrix(evaluator.matrix_in_file(&folder.join(&*file))?))
            }
            Statement::Matrix(value) => Some(Value::Matrix(evaluator.matrix(&value)?)),
            Statement::Definition(file @ Value::Quoted(_)) => {
                return Err(TextCause::unexpected("`matrix` before the name of a file's matrix", file));
            }
            Statement::Definition(value) => Some(value),
            Statement::Result(value) => {
                let rows = evaluator.rows(&value)?;
                graph.result(&name, rows);
                Some(Value::Rows(rows))
            }
            Statement::Update(value) => {
                let argument = evaluator.rows(&look_up(&self.names, &name)?)?;
                // Under a second name, the argument could still be used below.
                if graph.parts().arguments.iter().all(|known| known.name != name) {
                    return Err(TextCause::unexpected("an argument to update", Token::Name(name)));
                }
                graph.update(argument, evaluator.rows(&value)?);
                None
            }
        };
        graph.check()?;
        self.names.insert(name, meaning);
        Ok(within_limit("the number of names", self.names.len(), 2 * Graph::MAX_SIZE)?)
    }
}
