//! Prints a graph with a statement for each node, so that reading it makes the same nodes in the same order.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use crate::math::graph::{Graph, NodeId, Operation, Parts, Pointwise};
use crate::math::program::Comparison;

/// Lists are wrapped, since lines have a limit.
const ITEMS_IN_A_LINE: usize = 8;

/// The graph's text, with its matrices in it. A graph with a mistake prints that mistake, which does not parse.
impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Err(mistake) = self.check() {
            return writeln!(f, "{mistake}");
        }
        let graph = &*self.parts();
        let printer = Printer { graph, taken: graph.names().collect() };
        printer.matrices(f)?;
        for node in 0..graph.nodes.len() {
            printer.node(f, node)?;
        }
        printer.results(f)
    }
}

struct Printer<'a> {
    graph: &'a Parts,
    taken: HashSet<&'a str>,
}

impl Printer<'_> {
    fn unused_name(&self, letter: char, index: usize) -> String {
        let mut name = format!("{letter}{index}");
        while self.taken.contains(name.as_str()) {
            name.push('_');
        }
        name
    }

    fn name(&self, node: NodeId) -> String {
        match self.graph.nodes[node].operation {
            Operation::Argument(index) => self.graph.arguments[index].name.clone(),
            Operation::Number(index) => self.graph.numbers[index].name.clone(),
            _ => self.unused_name('t', node),
        }
    }

    fn matrices(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, a) in self.graph.matrices.iter().enumerate() {
            let (rows, columns) = a.shape();
            write!(f, "matrix {} = sparse({rows}, {columns}, ", self.unused_name('A', index))?;
            list(f, a.only_factor().iter().map(|(value, (row, column))| format!("[{row}, {column}, {value:?}]")))?;
            writeln!(f, ")")?;
        }
        Ok(())
    }

    fn node(&self, f: &mut Formatter<'_>, id: NodeId) -> fmt::Result {
        let (name, node) = (self.name(id), &self.graph.nodes[id]);
        match &node.operation {
            Operation::Argument(_) => write!(f, "argument {name} {}", node.rows)?,
            Operation::Number(_) => write!(f, "number {name}")?,
            Operation::Constants(values) => {
                // A bare list would become a node at each of its uses.
                write!(f, "{name} = constants(")?;
                list(f, values.iter().map(|&value| number(value)))?;
                write!(f, ")")?;
            }
            Operation::Product(matrix, source) => {
                write!(f, "{name} = {} @ {}", self.unused_name('A', *matrix), self.name(*source))?;
            }
            Operation::Pointwise(operation, sources) => {
                let sources: Vec<_> = sources.iter().map(|&source| self.name(source)).collect();
                write!(f, "{name} = {}", pointwise(*operation, &sources))?;
            }
            Operation::Pick(source, rows) => {
                write!(f, "{name} = {}[", self.name(*source))?;
                match rows[..] {
                    [first, .., last] if rows.iter().copied().eq(first..=last) => write!(f, "{first}:{}", last + 1)?,
                    _ => list(f, rows.iter())?,
                }
                write!(f, "]")?;
            }
            Operation::Concatenate(sources) => {
                write!(f, "{name} = concatenate(")?;
                list(f, sources.iter().map(|&source| self.name(source)))?;
                write!(f, ")")?;
            }
        }
        writeln!(f)
    }

    fn results(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // An argument cannot be named below its update, so it gets a second name above them all.
        let mut values = Vec::new();
        for (index, result) in self.graph.results.iter().enumerate() {
            let mut value = self.name(result.node);
            if let Operation::Argument(argument) = self.graph.nodes[result.node].operation
                && self.graph.is_updated(argument)
            {
                let old = self.unused_name('r', index);
                writeln!(f, "{old} = {value}")?;
                value = old;
            }
            values.push(value);
        }
        for (result, value) in self.graph.results.iter().zip(values) {
            let keyword = if result.updates.is_some() { "update" } else { "result" };
            writeln!(f, "{keyword} {} = {value}", result.name)?;
        }
        Ok(())
    }
}

fn pointwise(operation: Pointwise, sources: &[String]) -> String {
    match operation {
        Pointwise::Negate => format!("-{}", sources[0]),
        Pointwise::Absolute => format!("abs({})", sources[0]),
        Pointwise::Root => format!("sqrt({})", sources[0]),
        Pointwise::Add => sources.join(" + "),
        Pointwise::Subtract => sources.join(" - "),
        Pointwise::Multiply => sources.join(" * "),
        Pointwise::Divide => sources.join(" / "),
        Pointwise::Minimum => format!("minimum({})", sources.join(", ")),
        Pointwise::Maximum => format!("maximum({})", sources.join(", ")),
        Pointwise::Choose(comparison) => {
            let sign = match comparison {
                Comparison::Less => "<",
                Comparison::LessOrEqual => "<=",
                Comparison::Equal => "==",
                Comparison::NotEqual => "!=",
            };
            format!("where({} {sign} {}, {}, {})", sources[0], sources[1], sources[2], sources[3])
        }
    }
}

/// `{:?}` prints the shortest digits that read back as the same `f64`.
fn number(value: f64) -> String {
    if value.is_finite() { format!("{value:?}") } else { format!("float(\"{value}\")") }
}

fn list(f: &mut Formatter<'_>, items: impl Iterator<Item: Display>) -> fmt::Result {
    write!(f, "[")?;
    for (index, item) in items.enumerate() {
        match index {
            0 => write!(f, "{item}")?,
            _ if index % ITEMS_IN_A_LINE == 0 => write!(f, ",\n    {item}")?,
            _ => write!(f, ", {item}")?,
        }
    }
    write!(f, "]")
}
