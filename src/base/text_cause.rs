//! Why the text of a graph is refused.

use crate::base::error::Error;

/// What is wrong with the text of a graph. [`Error::GraphText`] adds the file and the line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextCause {
    /// A word, a sign or a value cannot stand where it does.
    #[error("expected {expected}, but found {found}")]
    Unexpected {
        /// What may stand there.
        expected: String,
        /// What does.
        found: String,
    },

    /// A bracket or a quotation mark is opened and never closed.
    #[error("this {0} is never closed")]
    Unclosed(char),

    /// A name has no meaning yet.
    #[error("{0} is neither defined above nor a matrix that was supplied")]
    UnknownName(String),

    /// A name already has a meaning.
    #[error("the name {0} is used twice; to replace an argument's values, write `update {0} = ...`")]
    NameTaken(String),

    /// An argument is used below its update.
    #[error("{0} is updated above, so it could mean its old or its new value; name the one that you mean first")]
    UsedAfterUpdate(String),

    /// The graph refuses a statement, a limit is passed, or a matrix cannot be read or built.
    #[error("{0}")]
    Refused(Box<Error>),
}

impl TextCause {
    pub(crate) fn unexpected(expected: impl Into<String>, found: impl ToString) -> Self {
        Self::Unexpected { expected: expected.into(), found: found.to_string() }
    }
}

impl From<Error> for TextCause {
    fn from(error: Error) -> Self {
        Self::Refused(Box::new(error))
    }
}
