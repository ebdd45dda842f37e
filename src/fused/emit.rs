//! A fused kernel as source text.

use super::FusedBuilder;
use crate::base::error::Result;
use crate::base::scalar::Scalar;
use crate::emit::{self, Options, Parameter, Subject};
use crate::system::float_mode::with_default_float_mode;

impl<T: Scalar> FusedBuilder<'_, T> {
    /// The kernel as [source text](crate::emit) that gives the bits of a handle with this summation.
    ///
    /// The function works on one row-major block. It takes the columns, and then the arguments, numbers and results
    /// in the order of [`Graph::parameters`](super::Graph::parameters), each matrix as a pointer and a stride.
    pub fn emit(&self, options: &Options) -> Result<String> {
        options.check()?;
        self.graph.check()?;
        let (signature, all, mut parameters) = (&self.signature()?, self.graph.parameters(), Vec::new());
        let mut add = |name: &str, operand: usize, row: u32| {
            let role = signature.operands[operand].role;
            parameters.push(Parameter::of_graph(parameters.len(), name, role, operand, row));
        };
        for argument in &all.arguments {
            add(&argument.name, argument.operand, 0);
        }
        for (row, number) in (0..).zip(&all.numbers) {
            add(number, all.numbers_operand.unwrap_or_default(), row);
        }
        for result in &all.results {
            add(&result.name, result.operand, 0);
        }
        with_default_float_mode(|| {
            let (program, summary) = (&self.program()?.program, "a fused kernel.".into());
            emit::print(&Subject { program, signature, parameters, summary }, options)
        })
    }
}
