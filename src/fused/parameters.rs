//! What a call of a graph's kernel passes, and which operand of the kernel each of those is.

use crate::math::graph::Graph;
use crate::matrix::signature::Role;

/// A matrix that a call passes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the graph.
    pub name: String,
    /// Its number of rows.
    pub rows: usize,
    /// Whether it is an argument that a result replaces.
    pub is_updated: bool,
    /// Its place in the kernel's signature.
    pub(super) operand: usize,
}

/// All that a call passes, in the order in which it does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameters {
    /// The arguments that are only read.
    pub arguments: Vec<Parameter>,
    /// The names of the numbers.
    pub numbers: Vec<String>,
    /// The results, and the arguments that are updated.
    pub results: Vec<Parameter>,
    /// The kernel's operands are the graph's arguments, then its numbers if it has any, then its other results.
    pub(super) numbers_operand: Option<usize>,
}

impl Graph {
    /// What a call of this graph's kernel passes. It is empty if the graph has a mistake.
    pub fn parameters(&self) -> Parameters {
        let (graph, mut parameters) = (self.parts(), Parameters::default());
        if self.check().is_err() {
            return parameters;
        }
        for (operand, argument) in graph.arguments.iter().enumerate() {
            if !graph.is_updated(operand) {
                let (name, rows) = (argument.name.clone(), graph.rows(argument));
                parameters.arguments.push(Parameter { name, rows, is_updated: false, operand });
            }
        }
        let mut operands = graph.arguments.len()..;
        if !graph.numbers.is_empty() {
            parameters.numbers = graph.numbers.iter().map(|number| number.name.clone()).collect();
            parameters.numbers_operand = operands.next();
        }
        for result in &graph.results {
            let operand = result.updates.or_else(|| operands.next()).unwrap_or_default();
            let (name, rows) = (result.name.clone(), graph.rows(result));
            parameters.results.push(Parameter { name, rows, is_updated: result.updates.is_some(), operand });
        }
        parameters
    }
}

impl Parameters {
    /// Each operand's name, role and rows, in the kernel's order.
    pub(super) fn operands(&self) -> Vec<(&str, Role, usize)> {
        let count = self.arguments.len() + self.results.len() + usize::from(self.numbers_operand.is_some());
        let mut operands = vec![("", Role::Numbers, self.numbers.len()); count];
        for argument in &self.arguments {
            operands[argument.operand] = (&argument.name, Role::Input, argument.rows);
        }
        for result in &self.results {
            let role = if result.is_updated { Role::Update } else { Role::Output };
            operands[result.operand] = (&result.name, role, result.rows);
        }
        operands
    }
}
