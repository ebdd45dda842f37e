//! The HTML report. The template escapes everything but the charts.

use std::io::{self, Write};

use askama::Template;
use indicatif::{HumanBytes, HumanCount};

use super::case::{Case, Role};
use super::findings::Findings;
use super::{charts, notes, pattern, plan_words};
use crate::units::{ratio, rounded, time};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    findings: &'a Findings,
}

pub fn html(findings: &Findings, output: &mut dyn Write) -> io::Result<()> {
    output.write_all(Page { findings }.render().map_err(io::Error::other)?.as_bytes())
}

/// The ways that the templates show a number, or a dash if there is none.
trait Shown {
    fn number(&self) -> Option<f64>;

    fn shown(&self, show: fn(f64) -> String) -> String {
        self.number().map_or("–".into(), show)
    }

    fn time(&self) -> String {
        self.shown(time)
    }

    fn rounded(&self) -> String {
        self.shown(rounded)
    }

    fn giga(&self) -> String {
        self.shown(|value| rounded(1e-9 * value))
    }

    fn times(&self) -> String {
        ratio(self.number())
    }

    fn percent(&self) -> String {
        self.shown(|share| format!("{}%", (100.0 * share).round() as i64))
    }

    fn bytes(&self) -> String {
        self.shown(|bytes| HumanBytes(bytes as u64).to_string().replace(' ', "\u{a0}"))
    }

    fn grouped(&self) -> String {
        self.shown(|count| HumanCount(count as u64).to_string())
    }

    /// What a table cell is sorted by.
    fn key(&self) -> String {
        self.number().map_or(String::new(), |value| format!("{value:.5e}"))
    }
}

impl Shown for f64 {
    fn number(&self) -> Option<f64> {
        Some(*self)
    }
}

impl Shown for usize {
    fn number(&self) -> Option<f64> {
        Some(*self as f64)
    }
}

impl<T: Shown> Shown for Option<T> {
    fn number(&self) -> Option<f64> {
        self.as_ref()?.number()
    }
}

impl Page<'_> {
    /// The plain kernels and the portable one look the same.
    fn legend(&self, case: &Case) -> Vec<(String, &str)> {
        let colour = |role| {
            let plotters::style::RGBColor(red, green, blue) = charts::colour(role);
            format!("#{red:02x}{green:02x}{blue:02x}")
        };
        let mut legend =
            vec![(colour(Role::Kept), "kept"), (colour(Role::Candidate), "candidates"), (colour(Role::Plain), "plain")];
        if let (Some(name), Some(_)) = (&self.findings.setup.rival, case.rival_seconds()) {
            legend.push((colour(Role::Rival), name));
        }
        legend
    }

    fn first(&self) -> Option<&Case> {
        Some(self.findings.cases().next()?.1)
    }

    fn failures(&self) -> usize {
        let fused = self.findings.fused_cases().filter(|(_, case)| !case.passed()).count();
        fused + self.findings.cases().filter(|(_, case)| !case.verdict.holds()).count()
    }

    fn largest_error(&self) -> f64 {
        self.findings.cases().map(|(_, case)| case.verdict.by_entry.error).fold(0.0, f64::max)
    }

    fn create_seconds(&self) -> f64 {
        self.findings.cases().map(|(_, case)| case.create_seconds()).sum()
    }
}
