//! The one printer: it writes statements and parameters in a dialect, and fills its template with them.

use super::dialect::{Dialect, List};
use super::parameter::Parameter;
use super::statements::{Operation, Statement, statements};
use super::text::{comment, fill, literal};
use super::{MAX_SIZE, Options};
use crate::base::error::{Result, within_limit};
use crate::base::scalar::Precision;
use crate::kernels::linked::describe_program;
use crate::math::program::{Comparison, Function, Program};
use crate::matrix::signature::{Role, Row, Signature};
use crate::system::room::ensure_room;

/// What is to be printed.
pub(crate) struct Subject<'a> {
    pub program: &'a Program,
    /// Only the roles and rows of its operands count.
    pub signature: &'a Signature,
    pub parameters: Vec<Parameter>,
    /// The first line of the comment at the top.
    pub summary: String,
}

/// The options have been checked.
pub(crate) fn print(subject: &Subject<'_>, options: &Options) -> Result<String> {
    let Subject { program, signature, .. } = *subject;
    let size = program.coefficients().len() + program.values();
    within_limit("the number of operations, rows and columns to emit", size, MAX_SIZE)?;
    ensure_room("the source text", 1024 * size)?;

    let printer = Printer { subject, options, dialect: options.language.dialect(), precision: program.precision };
    let lists: Vec<_> = printer.dialect.lists.iter().map(|list| (list.blank, printer.list(list))).collect();
    let is_usual = match options.columns {
        Some(_) => printer.list(&List { blank: "", forms: [IS_USUAL, IS_USUAL, ""], separator: " && " }),
        None => "0 == 0".into(),
    };
    let (body, description) = (printer.body(), describe_program(program, signature, options.columns));
    let mut values = vec![("kernel", &*options.name), ("body", &body), ("description", &description)];
    values.push(("strides are usual", &is_usual));
    // A graph could divide by zeros in the lanes past a row's end, and so trap in a program that asks for that.
    values.push(("spare lanes", if signature.is_graph() { "*p" } else { "0" }));
    values.extend(lists.iter().map(|(blank, text)| (*blank, text.as_str())));
    Ok(heading(options, &printer.contents()) + &printer.fill(printer.dialect.template, &values))
}

const IS_USUAL: &str = "${ld} == ${usual ld}";

/// The comment at the top.
pub(super) fn heading(options: &Options, contents: &str) -> String {
    let (name, version) = (&options.name, env!("CARGO_PKG_VERSION"));
    let mut heading = comment(&format!("{name}: {contents}\nWritten by fsspmdm {version}."));
    if !options.comment.is_empty() {
        heading += &comment(&format!("\n{}", options.comment));
    }
    heading
}

/// The blanks that depend only on the type.
pub(super) fn type_blanks(precision: Precision, dialect: &Dialect) -> [(&'static str, &'static str); 7] {
    let by_type = |forms: [&'static str; 2]| forms[precision as usize];
    [
        ("T", by_type(dialect.types)),
        ("bits", by_type(["32", "64"])),
        ("f", by_type(["f", ""])),
        ("d", by_type(["", "d"])),
        ("f or d", by_type(["f", "d"])),
        ("ps or pd", by_type(["ps", "pd"])),
        ("lanes in 128 bits", by_type(["4", "2"])),
    ]
}

struct Printer<'a> {
    subject: &'a Subject<'a>,
    options: &'a Options,
    dialect: &'a Dialect,
    precision: Precision,
}

impl Printer<'_> {
    /// `values` come before the type's.
    fn fill(&self, template: &str, values: &[(&str, &str)]) -> String {
        fill(template, &[values, &type_blanks(self.precision, self.dialect)].concat())
    }

    fn rows(&self, parameter: &Parameter) -> usize {
        self.subject.signature.operands[parameter.operand].storage.rows
    }

    fn contents(&self) -> String {
        let mut text = format!("{}\n\n", self.subject.summary);
        text += "Each matrix has n columns and is row-major, with the given elements from one row to the next.\n";
        text += "One that is written overlaps no other.\n";
        for parameter in &self.subject.parameters {
            let (Parameter { name, label, .. }, rows) = (parameter, self.rows(parameter));
            text += &match parameter.role {
                Role::Numbers => format!("  {name}: the number {label}\n"),
                _ => format!("  {name}: {label}, {rows} x n\n"),
            };
        }
        text + &format!("Each column takes {}.\n", self.subject.program.operations())
    }

    fn list(&self, list: &List) -> String {
        let mut items = Vec::new();
        for parameter in &self.subject.parameters {
            let form = match parameter.role {
                Role::Input => list.forms[0],
                Role::Output | Role::Update => list.forms[1],
                Role::Numbers => list.forms[2],
            };
            if !form.is_empty() {
                items.push(self.with_parameter(form, parameter, parameter.row, ""));
            }
        }
        items.join(list.separator)
    }

    fn with_parameter(&self, form: &str, parameter: &Parameter, row: u32, variable: &str) -> String {
        let usual_stride = self.options.columns.map_or(parameter.stride.clone(), |n| n.to_string());
        let values = [
            ("name", parameter.name.as_str()),
            ("ld", &parameter.stride),
            ("usual ld", &usual_stride),
            ("operand", &parameter.operand.to_string()),
            ("rows", &self.rows(parameter).to_string()),
            ("row", &row.to_string()),
            ("a", variable),
        ];
        self.fill(form, &values)
    }

    fn body(&self) -> String {
        let (statements, variables) = statements(self.subject.program, self.subject.signature);
        let Dialect { indent, declaration, variable, .. } = *self.dialect;
        let variables: Vec<_> = (0..variables).map(|index| self.form(variable, &[&name_of(index)])).collect();
        let mut lines = Vec::new();
        for some in variables.chunks(12) {
            lines.push(format!("{indent}{}", self.fill(declaration, &[("variables", &some.join(", "))])));
        }
        for statement in &statements {
            lines.push(match statement.operation {
                Operation::Store(_) => format!("{indent}{};", self.expression(statement)),
                _ => format!("{indent}{} = {};", name_of(statement.result), self.expression(statement)),
            });
        }
        lines.join("\n")
    }

    /// With the operands as `a` to `d`.
    fn form(&self, form: &str, operands: &[&str]) -> String {
        self.form_with(form, ("k", ""), operands)
    }

    fn form_with(&self, form: &str, other: (&str, &str), operands: &[&str]) -> String {
        let values: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(operands.iter().copied()).chain([other]).collect();
        self.fill(form, &values)
    }

    fn with_number(&self, form: &str, number: f64, operands: &[&str]) -> String {
        self.form_with(form, ("k", &literal(number, self.precision, self.dialect)), operands)
    }

    fn expression(&self, statement: &Statement) -> String {
        let names: Vec<String> = statement.sources.iter().copied().map(name_of).collect();
        let (operands, dialect) = (&Vec::from_iter(names.iter().map(String::as_str)), self.dialect);
        match statement.operation {
            Operation::Load(row) => self.access(dialect.load, row, ""),
            Operation::Store(row) => self.access(dialect.store, row, operands[0]),
            Operation::Negate => self.form(dialect.negate, operands),
            Operation::Add => self.form(dialect.add, operands),
            Operation::Subtract => self.form(dialect.subtract, operands),
            Operation::Scale(coefficient) => self.with_number(dialect.scale, coefficient, operands),
            Operation::Accumulate(coefficient) => self.with_number(dialect.accumulate, coefficient, operands),
            Operation::Pointwise(function) => self.pointwise(function, operands),
        }
    }

    fn access(&self, form: &str, Row { operand, row }: Row, variable: &str) -> String {
        let has_row = |it: &&Parameter| it.operand == operand && (it.role != Role::Numbers || it.row == row);
        let parameter = self.subject.parameters.iter().find(has_row).expect("every row belongs to a parameter");
        if parameter.role == Role::Numbers {
            return self.fill(self.dialect.number, &[("k", &parameter.name)]);
        }
        self.with_parameter(form, parameter, row, variable)
    }

    /// The languages' own minimum and maximum drop a NaN, so those are written as choices.
    fn pointwise(&self, function: Function, operands: &[&str]) -> String {
        let dialect = self.dialect;
        let choose = |test, operands: [&str; 4]| self.form_with(dialect.choose, ("test", test), &operands);
        match (function, operands) {
            (Function::Constant(value), _) => self.with_number(dialect.number, value, &[]),
            (Function::Product, _) => self.form(dialect.multiply, operands),
            (Function::MultiplyAdd, _) => self.form(dialect.multiply_add, operands),
            (Function::Quotient, _) => self.form(dialect.divide, operands),
            (Function::Root, _) => self.form(dialect.root, operands),
            (Function::Absolute, &[a]) => {
                let zero = &self.with_number(dialect.number, 0.0, &[]);
                choose("<=", [a, zero, &self.form(dialect.subtract, &[zero, a]), a])
            }
            (Function::Minimum, &[a, b]) => choose("!=", [a, a, a, &choose("<", [a, b, a, b])]),
            (Function::Maximum, &[a, b]) => choose("!=", [a, a, a, &choose(">", [a, b, a, b])]),
            (Function::Choice(comparison), &[a, b, c, d]) => choose(symbol(comparison), [a, b, c, d]),
            _ => unreachable!("a sum takes in its terms one by one, and other functions have all of theirs"),
        }
    }
}

fn name_of(variable: usize) -> String {
    format!("v{variable}")
}

fn symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Equal => "==",
        Comparison::NotEqual => "!=",
    }
}
