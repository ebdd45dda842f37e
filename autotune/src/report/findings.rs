//! What `tune` found, which every report is written from.

use std::path::Path;

use fsspmdm::market::Document;
use fsspmdm::{Complex, Effort, Element, Operator, Precision, Scalar};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::case::Case;
use super::fused::{FusedCase, FusedSubject};
use super::pattern::Pattern;
use crate::files;
use crate::options::Scaling;
use crate::terminal::printable;

/// Reports quote this many characters of a file's comments.
const MOST_COMMENT: usize = 2000;

/// No text in here has control characters, other than the line breaks in comments.
pub struct Findings {
    pub setup: Setup,
    pub subjects: Vec<Subject>,
    pub fused: Vec<FusedSubject>,
    pub problems: Vec<Problem>,
}

/// The machine, and the options that hold for every operator.
pub struct Setup {
    pub(super) version: &'static str,
    pub(super) cpu: String,
    pub(super) system: String,
    pub(super) precision: Precision,
    pub(super) alpha: Number,
    pub(super) beta: Number,
    pub(super) effort: String,
    pub(super) rival: Option<String>,
}

/// alpha or beta. It shows an imaginary part only if it has one.
pub(super) struct Number(pub Complex<f64>);

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.im == 0.0 { write!(f, "{}", self.0.re) } else { write!(f, "{}", self.0) }
    }
}

/// One operator, with a case for each N.
pub struct Subject {
    pub(super) name: String,
    pub path: String,
    pub(super) comments: String,
    pub(super) pattern: Pattern,
    pub cases: Vec<Case>,
}

/// Why a file, or one N of it, has no figures.
pub struct Problem {
    pub path: String,
    /// It names the file itself.
    pub message: String,
}

/// One ratio over all the cases that have it.
pub(super) struct Spread {
    pub(super) count: usize,
    pub(super) geometric_mean: f64,
    /// With the case's name.
    pub(super) worst: (f64, String),
    pub(super) best: f64,
}

impl Findings {
    pub fn cases(&self) -> impl Iterator<Item = (&Subject, &Case)> + Clone {
        self.subjects.iter().flat_map(|subject| subject.cases.iter().map(move |case| (subject, case)))
    }

    pub fn fused_cases(&self) -> impl Iterator<Item = (&FusedSubject, &FusedCase)> {
        self.fused.iter().flat_map(|subject| subject.cases.iter().map(move |case| (subject, case)))
    }

    fn spread(&self, ratio: fn(&Case) -> Option<f64>) -> Option<Spread> {
        let (mut count, mut sum_of_logarithms, mut best) = (0, 0.0, 0.0f64);
        let mut worst: Option<(f64, String)> = None;
        for (subject, case) in self.cases() {
            let Some(ratio) = ratio(case) else { continue };
            count += 1;
            sum_of_logarithms += ratio.ln();
            best = best.max(ratio);
            if worst.as_ref().is_none_or(|(least, _)| ratio < *least) {
                worst = Some((ratio, format!("{}, N = {}", subject.name, case.report.n)));
            }
        }
        Some(Spread { count, worst: worst?, best, geometric_mean: (sum_of_logarithms / count as f64).exp() })
    }

    pub(super) fn speedups(&self) -> Option<Spread> {
        self.spread(Case::speedup)
    }

    pub(super) fn rival_ratios(&self) -> Option<Spread> {
        self.spread(Case::rival_ratio)
    }

    /// The highest FMA peak in any race, in operations a second.
    pub(super) fn peak(&self) -> Option<f64> {
        self.cases().filter_map(|(_, case)| case.peak).reduce(f64::max)
    }
}

impl Setup {
    pub fn new<T: Element>(scaling: Scaling<T>, effort: Effort, rival: Option<String>) -> Self {
        let machine = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let cpu = machine.as_ref().ok().and_then(|machine| machine.cpus().first());
        let brand = cpu.map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        Self {
            version: env!("CARGO_PKG_VERSION"),
            cpu: printable(brand.unwrap_or("unknown CPU")),
            system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            precision: T::Real::PRECISION,
            alpha: Number(scaling.alpha.to_complex()),
            beta: Number(scaling.beta.to_complex()),
            effort: format!("{effort:?}").to_lowercase(),
            rival,
        }
    }
}

impl Subject {
    pub fn new(name: &str, path: &Path, file: &Document<Operator>) -> Self {
        let mut characters = file.comments.chars();
        let start: String = characters.by_ref().take(MOST_COMMENT).collect();
        let lines: Vec<_> = start.lines().map(|line| printable(line.replace('\t', " "))).collect();
        let mut comments = lines.join("\n");
        if characters.next().is_some() {
            comments.push('…');
        }
        let pattern = Pattern::new(&file.matrix);
        Self { name: name.into(), path: files::name(path), comments, pattern, cases: Vec::new() }
    }
}
