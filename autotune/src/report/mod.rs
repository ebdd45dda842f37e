//! What `tune` found, and the forms that it is written in.

mod case;
mod charts;
mod data;
mod page;
mod pattern;
mod text;

use std::io::{self, Write};
use std::path::Path;

use fsspmdm::market::Document;
use fsspmdm::{Effort, Operator, Precision, Scalar};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::files;
use crate::options::Scaling;
use crate::terminal::printable;
pub use case::{Case, Entrant, Role};
pub use data::{csv, json};
pub use page::html;
use pattern::Pattern;
pub use text::{Table, closing_lines};

pub type Writer = fn(&Findings, &mut dyn Write) -> io::Result<()>;

/// Reports quote this many characters of a file's comments.
const MOST_COMMENT: usize = 2000;

/// No text in here has control characters, other than the line breaks in comments.
pub struct Findings {
    pub setup: Setup,
    pub subjects: Vec<Subject>,
    pub problems: Vec<Problem>,
}

/// The machine, and the options that hold for every operator.
pub struct Setup {
    version: &'static str,
    cpu: String,
    system: String,
    precision: Precision,
    alpha: f64,
    beta: f64,
    effort: String,
    rival: Option<String>,
}

/// One operator, with a case for each N.
pub struct Subject {
    name: String,
    pub path: String,
    comments: String,
    pattern: Pattern,
    pub cases: Vec<Case>,
}

/// Why a file, or one N of it, has no figures.
pub struct Problem {
    pub path: String,
    /// It names the file itself.
    pub message: String,
}

/// One ratio over all the cases that have it.
struct Spread {
    count: usize,
    geometric_mean: f64,
    /// With the case's name.
    worst: (f64, String),
    best: f64,
}

impl Findings {
    pub fn cases(&self) -> impl Iterator<Item = (&Subject, &Case)> + Clone {
        self.subjects.iter().flat_map(|subject| subject.cases.iter().map(move |case| (subject, case)))
    }

    fn spread(&self, ratio: fn(&Case) -> Option<f64>) -> Option<Spread> {
        let ratios: Vec<_> = self.cases().filter_map(|(subject, case)| Some((ratio(case)?, subject, case))).collect();
        let (worst, subject, case) = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Spread {
            count: ratios.len(),
            geometric_mean: (ratios.iter().map(|ratio| ratio.0.ln()).sum::<f64>() / ratios.len() as f64).exp(),
            worst: (*worst, format!("{}, N = {}", subject.name, case.report.n)),
            best: ratios.iter().map(|ratio| ratio.0).fold(0.0, f64::max),
        })
    }

    fn speedups(&self) -> Option<Spread> {
        self.spread(Case::speedup)
    }

    fn rival_ratios(&self) -> Option<Spread> {
        self.spread(Case::rival_ratio)
    }

    /// The highest FMA peak in any race, in operations a second.
    fn peak(&self) -> Option<f64> {
        self.cases().filter_map(|(_, case)| case.peak).reduce(f64::max)
    }
}

impl Setup {
    pub fn new<T: Scalar>(scaling: Scaling<T>, effort: Effort, rival: Option<String>) -> Self {
        let machine = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let brand = machine.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        Self {
            version: env!("CARGO_PKG_VERSION"),
            cpu: printable(brand.unwrap_or("unknown CPU")),
            system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            precision: T::PRECISION,
            alpha: scaling.alpha.into(),
            beta: scaling.beta.into(),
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
        let comments = lines.join("\n") + characters.next().map_or("", |_| "…");
        let pattern = Pattern::new(&file.matrix);
        Self { name: name.into(), path: files::name(path), comments, pattern, cases: Vec::new() }
    }
}
