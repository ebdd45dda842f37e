//! A graph as text, printed and read. `docs/graph-text.md` describes the language.
//!
//! Reading goes from `tokens` through `statements` and `expression` to `values`, which calls the graph's public methods.

mod expression;
mod print;
mod statements;
mod tokens;
mod values;

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use super::Graph;
use crate::base::error::{Error, Result};
use crate::matrix::market;
use crate::matrix::operator::Operator;

impl Graph {
    /// Reads a graph's text from a file. Matrix files that it names are looked for from that file's folder, and it
    /// may use each of `matrices` by its name.
    pub fn from_file(path: impl AsRef<Path>, matrices: &[(&str, &Operator)]) -> Result<Self> {
        let path = path.as_ref();
        let (file, name) = market::open(path)?;
        Self::read(file, &name, path.parent(), matrices)
    }

    /// [`from_file`](Self::from_file) for a stream, which errors call `name`. With no `folder`, it opens no files.
    ///
    /// ```
    /// use fsspmdm::Operator;
    /// use fsspmdm::fused::Graph;
    ///
    /// let b = Operator::from_entries((1, 2), [(0, 0, 0.5), (0, 1, 0.5)])?;
    /// let text = "argument u 2 \n argument weights 1 \n result w = B.T @ (weights * (B @ u))";
    /// let graph = Graph::read(text.as_bytes(), "the mass matrix", None, &[("B", &b)])?;
    /// assert_eq!(graph.to_string().parse::<Graph>()?, graph);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn read(
        mut input: impl Read,
        name: &str,
        folder: Option<&Path>,
        matrices: &[(&str, &Operator)],
    ) -> Result<Self> {
        let graph = Self::new();
        statements::read(&graph, tokens::Tokens::new(&mut input, name)?, folder, matrices)?;
        Ok(graph)
    }
}

/// Reads a text that names no files, such as a graph prints.
impl FromStr for Graph {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::read(text.as_bytes(), "the text", None, &[])
    }
}
