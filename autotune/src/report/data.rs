//! The reports for programs and spreadsheets, with the same names for the same figures.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::case::{Case, Entrant};
use super::findings::{Findings, Spread, Subject};
use super::fused::{FusedCase, FusedSubject};

type Column = (&'static str, fn(&Subject, &Case) -> Value);

const COLUMNS: &[Column] = &[
    ("name", |subject, _| json!(subject.name)),
    ("path", |subject, _| json!(subject.path)),
    ("m", |_, case| json!(case.report.shape.0)),
    ("k", |_, case| json!(case.report.shape.1)),
    ("entries", |_, case| json!(case.report.entries)),
    ("n", |_, case| json!(case.report.n)),
    ("precision", |_, case| json!(case.report.element())),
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
    ("blocks", |_, _| json!(1)),
    ("column_seconds", |_, case| json!(case.seconds() / case.report.n as f64)),
    ("comments", |subject, _| json!(subject.comments)),
];

pub fn json(findings: &Findings, output: &mut dyn Write) -> io::Result<()> {
    let mut results = Vec::new();
    for (subject, case) in findings.cases() {
        let mut result = Map::new();
        for (name, figure) in COLUMNS {
            result.insert(name.to_string(), figure(subject, case));
        }
        result.insert("kernels".into(), case.entrants.iter().map(entrant_json).collect());
        results.push(result);
    }
    let mut problems = Vec::new();
    for problem in &findings.problems {
        problems.push(json!({"path": problem.path, "problem": problem.message}));
    }
    let setup = &findings.setup;
    let document = json!({
        "version": setup.version,
        "machine": {"cpu": setup.cpu, "system": setup.system, "peak_gflops": findings.peak().map(|peak| 1e-9 * peak)},
        "options": {
            "alpha": setup.alpha.0.re, "alpha_imaginary": setup.alpha.0.im,
            "beta": setup.beta.0.re, "beta_imaginary": setup.beta.0.im,
            "effort": setup.effort, "against": setup.rival,
        },
        "summary": {
            "speedup": findings.speedups().map(spread_json),
            "against_ratio": findings.rival_ratios().map(spread_json),
        },
        "results": results,
        "fused": findings.fused_cases().map(fused_json).collect::<Value>(),
        "problems": problems,
    });
    writeln!(output, "{document:#}")
}

fn fused_json((subject, case): (&FusedSubject, &FusedCase)) -> Value {
    let report = &case.report;
    json!({
        "name": subject.name,
        "path": subject.path,
        "m": report.shape.0,
        "k": report.shape.1,
        "entries": report.entries,
        "n": report.n,
        "blocks": case.blocks,
        "precision": report.precision.to_string(),
        "target": report.target.to_string(),
        "plan": report.plan.to_string(),
        "seconds": case.seconds(),
        "column_seconds": case.column_seconds(),
        "structure": report.structure.to_string(),
        "products": report.operations.products,
        "additions": report.operations.additions,
        "create_seconds": case.create_seconds(),
        "from_wisdom": report.from_wisdom,
        "passed": case.passed(),
        "kernels": case.entrants.iter().map(entrant_json).collect::<Value>(),
    })
}

fn entrant_json(Entrant { role, label, seconds }: &Entrant) -> Value {
    json!({"role": role.name(), "label": label, "seconds": seconds.as_ref().ok(), "problem": seconds.as_ref().err()})
}

fn spread_json(Spread { count, geometric_mean, worst: (worst, _), best }: Spread) -> Value {
    json!({"count": count, "geometric_mean": geometric_mean, "worst": worst, "best": best})
}

/// The last column holds the problem of a file that has no figures.
pub fn csv(findings: &Findings, output: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for (name, _) in COLUMNS {
        table.write_field(name)?;
    }
    table.write_record(["problem"])?;
    for (subject, case) in findings.cases() {
        for (_, figure) in COLUMNS {
            table.write_field(cell(figure(subject, case)))?;
        }
        table.write_record([""])?;
    }
    for figures in findings.fused_cases().map(fused_json) {
        for (name, _) in COLUMNS {
            table.write_field(cell(figures[name].clone()))?;
        }
        table.write_record([""])?;
    }
    for problem in &findings.problems {
        for (name, _) in COLUMNS {
            let value = if matches!(*name, "name" | "path") { json!(problem.path) } else { Value::Null };
            table.write_field(cell(value))?;
        }
        table.write_record([cell(json!(problem.message))])?;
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
