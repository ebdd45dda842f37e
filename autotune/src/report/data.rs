//! The reports for programs and spreadsheets, with the same names for the same figures.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::{Case, Entrant, Findings, Spread, Subject};

type Column = (&'static str, fn(&Subject, &Case) -> Value);

const COLUMNS: &[Column] = &[
    ("name", |subject, _| json!(subject.name)),
    ("path", |subject, _| json!(subject.path)),
    ("m", |_, case| json!(case.report.shape.0)),
    ("k", |_, case| json!(case.report.shape.1)),
    ("entries", |_, case| json!(case.report.entries)),
    ("n", |_, case| json!(case.report.n)),
    ("precision", |_, case| json!(case.report.precision.to_string())),
    ("target", |_, case| json!(case.report.target.to_string())),
    ("plan", |_, case| json!(case.report.plan.to_string())),
    ("seconds", |_, case| json!(case.seconds())),
    ("gflops", |_, case| json!(case.gflops())),
    ("baseline", |_, case| json!(case.baseline().map(|baseline| baseline.0))),
    ("baseline_seconds", |_, case| json!(case.baseline().map(|baseline| baseline.1))),
    ("speedup", |_, case| json!(case.speedup())),
    ("structure", |_, case| json!(case.report.structure.to_string())),
    ("plain_products", |_, case| json!(case.report.plain_operations.products)),
    ("plain_additions", |_, case| json!(case.report.plain_operations.additions)),
    ("products", |_, case| json!(case.report.operations.products)),
    ("additions", |_, case| json!(case.report.operations.additions)),
    ("executed_gflops", |_, case| json!(1e-9 * case.executed())),
    ("peak_gflops", |_, case| json!(case.peak.map(|peak| 1e-9 * peak))),
    ("peak_share", |_, case| json!(case.peak_share())),
    ("bandwidth_gb_per_second", |_, case| json!(1e-9 * case.bandwidth)),
    ("bandwidth_share", |_, case| json!(case.bandwidth_share())),
    ("create_seconds", |_, case| json!(case.create_seconds())),
    ("from_wisdom", |_, case| json!(case.report.from_wisdom)),
    ("portable_seconds", |_, case| json!(case.portable_seconds())),
    ("repaying_calls", |_, case| json!(case.repaying_calls().map(|calls| calls as u64))),
    ("error_eps", |_, case| json!(case.verdict.by_entry.error)),
    ("error_bound_eps", |_, case| json!(case.report.error_bound)),
    ("passed", |_, case| json!(case.verdict.holds())),
    ("against_seconds", |_, case| json!(case.rival_seconds())),
    ("against_ratio", |_, case| json!(case.rival_ratio())),
    ("against_create_seconds", |_, case| json!(case.rival_create_seconds)),
    ("against_problem", |_, case| json!(case.rival_problem())),
    ("comments", |subject, _| json!(subject.comments)),
];

pub fn json(findings: &Findings, output: &mut dyn Write) -> io::Result<()> {
    let kernel = |Entrant { role, label, seconds }: &Entrant| json!({"role": role.name(), "label": label, "seconds": seconds.as_ref().ok(), "problem": seconds.as_ref().err()});
    let result = |(subject, case): (&Subject, &Case)| {
        let figures = COLUMNS.iter().map(|(name, value)| (name.to_string(), value(subject, case)));
        figures.chain([("kernels".into(), case.entrants.iter().map(kernel).collect())]).collect::<Map<_, _>>()
    };
    let spread = |Spread { count, geometric_mean, worst, best }| json!({"count": count, "geometric_mean": geometric_mean, "worst": worst.0, "best": best});
    let (setup, problems) = (&findings.setup, findings.problems.iter());
    let document = json!({
        "version": setup.version,
        "machine": {"cpu": setup.cpu, "system": setup.system, "peak_gflops": findings.peak().map(|peak| 1e-9 * peak)},
        "options": {"alpha": setup.alpha, "beta": setup.beta, "effort": setup.effort, "against": setup.rival},
        "summary": {"speedup": findings.speedups().map(spread), "against_ratio": findings.rival_ratios().map(spread)},
        "results": Vec::from_iter(findings.cases().map(result)),
        "problems": Vec::from_iter(problems.map(|problem| json!({"path": problem.path, "problem": problem.message}))),
    });
    writeln!(output, "{document:#}")
}

pub fn csv(findings: &Findings, output: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    table.write_record(COLUMNS.iter().map(|column| column.0).chain(["problem"]))?;
    for (subject, case) in findings.cases() {
        table.write_record(COLUMNS.iter().map(|column| column.1(subject, case)).chain([Value::Null]).map(cell))?;
    }
    for problem in &findings.problems {
        let known = COLUMNS.iter().map(|column| json!(matches!(column.0, "name" | "path").then_some(&problem.path)));
        table.write_record(known.chain([json!(problem.message)]).map(cell))?;
    }
    output.write_all(&table.into_inner().map_err(|error| error.into_error())?)
}

/// Text that a spreadsheet would take for a formula gets a leading apostrophe. So does text after a semicolon,
/// where spreadsheets in many languages start a new cell whatever the quotes say.
fn cell(value: Value) -> String {
    let as_text = |part: &str| {
        let is_formula =
            part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.replace('\n', " ").split(';').map(as_text).collect::<Vec<_>>().join(";"),
        other => other.to_string(),
    }
}
