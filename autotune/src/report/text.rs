//! The report on the terminal: a row for each case as it finishes, then the means.

use super::case::{Case, Entrant, Role};
use super::findings::{Findings, Spread};
use super::fused::FusedCase;
use crate::units::{ratio, rounded, time};

pub struct Table {
    name_width: usize,
    has_rival: bool,
}

impl Table {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>, has_rival: bool) -> Self {
        Self { name_width: names.map(|name| name.chars().count()).max().unwrap_or(0).clamp(8, 64), has_rival }
    }

    pub fn heading(&self) -> String {
        self.line(["Operator", "M×K", "N", "A call", "GFLOP/s", "vs plain", "Create", "vs LIB", "Plan"])
    }

    pub fn row(&self, name: &str, case: &Case) -> String {
        let (m, k) = case.report.shape;
        let failure = if case.verdict.holds() { "" } else { "  WRONG RESULT" };
        let note = case.rival_problem().map_or(String::new(), |why| format!("  (LIB: {why})"));
        self.line([
            name,
            &format!("{m}×{k}"),
            &case.report.n.to_string(),
            &time(case.seconds()),
            &rounded(case.gflops()),
            &ratio(case.speedup()),
            &time(case.create_seconds()),
            &ratio(case.rival_ratio()),
            &format!("{}{failure}{note}", case.report.plan),
        ])
    }

    fn line(&self, [name, shape, n, call, gflops, speedup, create, rival, plan]: [&str; 9]) -> String {
        let (width, rival) = (self.name_width, if self.has_rival { format!(" {rival:>7}") } else { String::new() });
        format!("{name:width$} {shape:>10} {n:>5} {call:>8} {gflops:>8} {speedup:>8} {create:>8}{rival}  {plan}")
    }
}

/// A fused kernel's figures, and each candidate's time for a column.
pub fn fused_lines(name: &str, case: &FusedCase) -> String {
    let mut lines = format!(
        "{name}, N = {}, {} block(s): {} a column, created in {}; {}{}\n",
        case.report.n,
        case.blocks,
        time(case.column_seconds()),
        time(case.create_seconds()),
        if case.passed() { "" } else { "WRONG RESULT: " },
        case.verdict(),
    );
    for Entrant { role, label, seconds } in &case.entrants {
        let note = if *role == Role::Kept { " (kept)" } else { "" };
        lines += &match seconds {
            Ok(seconds) => format!("{:>10}  {label}{note}\n", time(case.for_a_column(seconds))),
            Err(why) => format!("{:>10}  {label}: {why}\n", "not built"),
        };
    }
    lines
}

pub fn closing_lines(findings: &Findings) -> String {
    let cases = findings.cases().count();
    let compared = |baseline: &str, spread: Option<Spread>| match spread {
        Some(Spread { count, geometric_mean, worst: (worst, worst_name), best }) => {
            let [mean, worst, best] = [geometric_mean, worst, best].map(|value| ratio(Some(value)));
            format!(
                "Against {baseline}: geometric mean {mean} over {count} of {cases}, best {best}, worst {worst} ({worst_name})\n"
            )
        }
        None => format!("Against {baseline}: it ran none of the {cases}\n"),
    };
    let passed = findings.cases().filter(|(_, case)| case.verdict.holds()).count();
    let mut lines = String::new();
    if cases > 0 {
        lines += &format!("\nResults within their error bounds: {passed} of {cases}\n");
        lines += &compared("the fastest plain kernel", findings.speedups());
        if let Some(name) = &findings.setup.rival {
            lines += &compared(name, findings.rival_ratios());
        }
    }
    if !findings.problems.is_empty() {
        lines += &format!("Not tuned, for the errors above: {}\n", findings.problems.len());
    }
    lines
}
