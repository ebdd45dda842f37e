//! A program as statements on a few variables, in the order of a sparse kernel's steps. No language is known here.
//!
//! Each statement first defines a value of its own. Values then share variables, as they would registers. An input that
//! has not been used for a while is loaded again, since a compiler would otherwise copy it to the stack.

use smallvec::SmallVec;

use crate::kernels::plan::{Kernel, Plan};
use crate::kernels::steps_in_order;
use crate::math::program::{Function, Program, Value};
use crate::matrix::signature::{Role, Row, Signature};

/// Sums that advance together. That many hide the latency of a multiply-add, and still fit 16 registers.
const BUNDLED_SUMS: usize = 10;
/// A graph's pointwise rows that are taken through several stages together.
const BLOCKED_ROWS: usize = 16;
/// The statements for which a loaded row is kept without being used.
const KEPT_FOR: usize = 48;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Load(Row),
    Store(Row),
    Negate,
    Add,
    Subtract,
    /// The coefficient times the source.
    Scale(f64),
    /// The coefficient times the first source, plus the second, rounded once.
    Accumulate(f64),
    /// Any but a sum.
    Pointwise(Function),
}

pub(super) struct Statement {
    pub operation: Operation,
    /// A store has none.
    pub result: usize,
    pub sources: SmallVec<usize, 4>,
}

/// The statements for one column or vector, and the number of variables that they use.
pub(super) fn statements(program: &Program, signature: &Signature) -> (Vec<Statement>, usize) {
    let mut writer = Writer {
        program,
        signature,
        statements: Vec::new(),
        last_uses: Vec::new(),
        values: vec![None; program.values()],
        terms_taken: vec![0; program.len()],
        uses_left: vec![0; program.values()],
    };
    for &source in program.sums().flat_map(|sum| sum.sources) {
        writer.uses_left[source as usize] += 1;
    }
    let plan = Plan { mr: BUNDLED_SUMS, mc: BLOCKED_ROWS, ..Plan::new(Kernel::Sparse) };
    for sum in steps_in_order(program, signature, &plan) {
        writer.step(sum as usize);
    }
    let variables = share_variables(&mut writer.statements, &writer.last_uses);
    (writer.statements, variables)
}

/// Here a value is known by the position of the statement that defines it.
struct Writer<'a> {
    program: &'a Program,
    signature: &'a Signature,
    statements: Vec<Statement>,
    last_uses: Vec<usize>,
    /// Each input's latest load, and then each sum's total so far.
    values: Vec<Option<usize>>,
    terms_taken: Vec<usize>,
    uses_left: Vec<u32>,
}

impl Writer<'_> {
    fn push(&mut self, operation: Operation, sources: &[usize]) -> usize {
        let result = self.statements.len();
        for &source in sources {
            self.last_uses[source] = result;
        }
        self.last_uses.push(result);
        self.statements.push(Statement { operation, result, sources: sources.into() });
        result
    }

    fn zero(&mut self) -> usize {
        self.push(Operation::Pointwise(Function::Constant(0.0)), &[])
    }

    fn step(&mut self, index: usize) {
        let program = self.program;
        let (sum, function, position) = (program.sum(index), program.function(index), self.terms_taken[index]);
        if program.is_idle(&sum) {
            return;
        }
        let mut total = self.values[program.inputs + index];
        if function == Function::Sum {
            if let Some(output) = sum.row
                && position == 0
                && program.reads_c(&sum)
            {
                let old = self.push(Operation::Load(self.signature.output(output)), &[]);
                total = Some(self.take_in(None, program.beta, old));
            }
            if let Some(&source) = sum.sources.get(position) {
                let source = self.read(source);
                total = Some(self.take_in(total, sum.coefficients[position], source));
            }
            self.terms_taken[index] += 1;
        } else {
            let mut terms = SmallVec::<usize, 4>::new();
            for term in sum.terms() {
                let source = self.read(term.source);
                terms.push(self.take_in(None, term.coefficient, source));
            }
            total = Some(self.push(Operation::Pointwise(function), &terms));
            self.terms_taken[index] = terms.len();
        }
        let total = total.unwrap_or_else(|| self.zero());
        self.values[program.inputs + index] = Some(total);
        if let Some(output) = sum.row
            && self.terms_taken[index] >= sum.sources.len()
        {
            self.store(self.signature.output(output), total);
        }
    }

    /// `total + coefficient·source`, rounded once.
    fn take_in(&mut self, total: Option<usize>, coefficient: f64, source: usize) -> usize {
        match (total, coefficient) {
            (None, 1.0) => source,
            (None, -1.0) => self.push(Operation::Negate, &[source]),
            (None, _) => self.push(Operation::Scale(coefficient), &[source]),
            (Some(total), 1.0) => self.push(Operation::Add, &[total, source]),
            (Some(total), -1.0) => self.push(Operation::Subtract, &[total, source]),
            (Some(total), _) => self.push(Operation::Accumulate(coefficient), &[source, total]),
        }
    }

    fn read(&mut self, source: Value) -> usize {
        self.uses_left[source as usize] -= 1;
        match self.values[source as usize] {
            _ if self.program.producer(source).is_none() => self.load(source),
            Some(total) => total,
            // An empty row of an earlier factor.
            None => self.zero(),
        }
    }

    fn load(&mut self, input: Value) -> usize {
        let row = self.signature.input(input);
        let may_be_replaced = self.signature.operands[row.operand].role == Role::Update;
        let value = match self.values[input as usize] {
            Some(value) if may_be_replaced || self.statements.len() - self.last_uses[value] <= KEPT_FOR => value,
            _ => self.push(Operation::Load(row), &[]),
        };
        self.values[input as usize] = Some(value);
        value
    }

    fn store(&mut self, row: Row, value: usize) {
        let (earlier, operand) = (&self.signature.operands[..row.operand], self.signature.operands[row.operand]);
        if operand.role == Role::Update {
            // Later steps must see what the row held.
            let read = earlier.iter().filter(|operand| operand.role.has_inputs());
            let input = read.map(|operand| operand.storage.rows).sum::<usize>() + row.row as usize;
            if self.uses_left[input] > 0 {
                self.load(input as Value);
            }
        }
        self.push(Operation::Store(row), &[value]);
    }
}

/// Gives each value a variable that is free from its statement to its last use. Returns how many that takes.
fn share_variables(statements: &mut [Statement], last_uses: &[usize]) -> usize {
    let (mut count, mut free) = (0, Vec::new());
    for position in 0..statements.len() {
        let values = statements[position].sources.clone();
        let variables: SmallVec<usize, 4> = values.iter().map(|&value| statements[value].result).collect();
        for (index, &value) in values.iter().enumerate() {
            if last_uses[value] == position && !values[..index].contains(&value) {
                free.push(variables[index]);
            }
        }
        let statement = &mut statements[position];
        statement.sources = variables;
        if !matches!(statement.operation, Operation::Store(_)) {
            statement.result = free.pop().unwrap_or(count);
            count = count.max(statement.result + 1);
        }
    }
    count
}
