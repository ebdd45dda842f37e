//! `fsspmdm tune`: many operators, each raced against its alternatives, and the reports on them.

mod ceilings;
mod fused;
mod measure;
mod python;
mod rival;
mod sources;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Scalar, market};

use crate::files::{self, is_standard};
use crate::options::{self, DEFAULT_N, Product, Search};
use crate::report::{self, Findings, FusedSubject, Problem, Setup, Subject, Table};
use crate::status::Status;
use crate::terminal::{Terminal, printable, to_standard_output};
use measure::Bench;
use rival::Rival;
use sources::Source;

#[derive(clap::Args)]
#[command(after_help = "A file that cannot be read or tuned is reported, and the rest go on.
A report named - goes to standard output.

Examples:
  fsspmdm tune operators/ --html report.html
  fsspmdm tune A.mtx --n 40,4800 --f32 --csv times.csv --wisdom solver.wisdom
  fsspmdm tune operators/ --against libxsmm.so
  fsspmdm tune kernel.graph --n 8,32 --blocks 1000")]
pub struct Options {
    /// Matrix Market files, fused kernels (*.graph), folders to search for *.mtx, *.mtx.gz and *.mtx.bz2, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The columns of B and C; each is tuned on its own
    #[arg(short, long, value_name = "N,N,...", value_delimiter = ',', default_values_t = [DEFAULT_N])]
    #[arg(value_parser = options::columns)]
    n: Vec<usize>,
    /// The blocks of N columns in a call of a fused kernel [default: as many as make 4 MB]
    #[arg(long, value_name = "B", value_parser = options::columns)]
    blocks: Option<usize>,
    /// Also time a shared library that has LIBXSMM's fsspmdm interface
    #[arg(long, value_name = "LIB")]
    against: Option<PathBuf>,
    #[command(flatten)]
    search: Search,
    /// Write one page, with charts, that works offline
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Write every figure as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    json: Option<PathBuf>,
    /// Write a row for each operator and N
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    csv: Option<PathBuf>,
    /// Reuse the choices in this file, if it exists, and add the new ones to it
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    wisdom: Option<PathBuf>,
    /// Also add to the wisdom what Python's operators look up, with n=N and without n
    #[arg(long, requires = "wisdom", help_heading = "Output")]
    python: bool,
    #[command(flatten)]
    pub product: Product,
}

pub fn tune<T: Scalar>(options: &Options) -> Result<Status> {
    let scaling = options.product.scaling::<T>(0.0)?;
    if let Some(target) = options.product.target
        && !target.is_supported()
    {
        return Err(fsspmdm::Error::UnsupportedTarget(target).into());
    }
    let (sources, problems) = sources::find(&options.paths);
    options.check_outputs(&sources)?;
    let wisdom = match &options.wisdom {
        Some(path) if path.exists() => Some(Wisdom::load(path)?),
        Some(_) => Some(Wisdom::new()),
        None => None,
    };
    let rival = options.against.as_deref().map(Rival::load).transpose()?;
    let effort = options.search.effort;
    let bench = Bench { product: &options.product, scaling, effort, rival: rival.as_ref(), wisdom: wisdom.as_ref() };
    let setup = Setup::new(scaling, effort, rival.as_ref().map(|rival| rival.name.clone()));
    fsspmdm::calibrate_clock();
    let mut widths = options.n.clone();
    widths.sort_unstable();
    widths.dedup();

    let is_diverted = options.reports().any(|(_, path, _)| files::is_standard_output(path));
    let terminal = Terminal::new(is_diverted).with_progress(sources.len() * widths.len())?;
    let table = Table::new(sources.iter().map(|source| &*source.name), rival.is_some());
    for problem in &problems {
        terminal.complain(&problem.message);
    }
    let mut findings = Findings { setup, subjects: Vec::new(), fused: Vec::new(), problems };
    let mut rows = 0;
    for (index, Source { path, name }) in sources.iter().enumerate() {
        let mut give_up = |error: anyhow::Error| {
            let problem = Problem { path: files::name(path), message: printable(format_args!("{error:#}")) };
            terminal.complain(&problem.message);
            findings.problems.push(problem);
        };
        terminal.step(index * widths.len(), name);
        if files::is_graph(path) {
            let mut subject = FusedSubject { name: name.clone(), path: files::name(path), cases: Vec::new() };
            let graph = match files::read_graph(path) {
                Ok(graph) => graph,
                Err(error) => {
                    give_up(error);
                    continue;
                }
            };
            for (done, &n) in (index * widths.len()..).zip(&widths) {
                terminal.step(done, format_args!("{name}, N = {n}"));
                match bench.measure_fused(&graph, n, options.blocks) {
                    Ok(case) => {
                        terminal.say(report::fused_lines(name, &case))?;
                        subject.cases.push(case);
                    }
                    Err(error) => give_up(error.context(subject.path.clone())),
                }
            }
            if !subject.cases.is_empty() {
                findings.fused.push(subject);
            }
            continue;
        }
        let file = match files::read(path, market::read_operator_from) {
            Ok(file) => file,
            Err(error) => {
                give_up(error);
                continue;
            }
        };
        let mut subject = Subject::new(name, path, &file);
        for (done, &n) in (index * widths.len()..).zip(&widths) {
            terminal.step(done, format_args!("{name}, N = {n}"));
            let case = match bench.measure(&file.matrix, n) {
                Ok(case) => case,
                Err(error) => {
                    give_up(error.context(subject.path.clone()));
                    continue;
                }
            };
            if rows == 0 {
                terminal.say(table.heading())?;
            }
            terminal.say(table.row(name, &case))?;
            rows += 1;
            subject.cases.push(case);
        }
        if !subject.cases.is_empty() {
            if options.python
                && let Err(error) = bench.prepare_for_python(&file.matrix, &widths)
            {
                give_up(error.context(subject.path.clone()));
            }
            findings.subjects.push(subject);
        }
    }
    terminal.end_progress();
    if rows == 0 && findings.fused.is_empty() {
        if options.reports().next().is_some() {
            terminal.complain("no report was written, since no input could be tuned");
        }
        return Ok(Status::Refused);
    }
    terminal.say(report::closing_lines(&findings))?;
    Ok(options.finish(&findings, wisdom.as_ref(), &terminal))
}

impl Options {
    fn reports(&self) -> impl Iterator<Item = (&'static str, &Path, report::Writer)> {
        let all: [(_, _, report::Writer); 3] = [
            ("--html", &self.html, report::html),
            ("--json", &self.json, report::json),
            ("--csv", &self.csv, report::csv),
        ];
        all.into_iter().filter_map(|(option, path, writer)| Some((option, path.as_deref()?, writer)))
    }

    fn check_outputs(&self, sources: &[Source]) -> Result<()> {
        ensure!(
            !self.wisdom.as_deref().is_some_and(files::is_standard_output),
            "--wisdom needs a file, since it is read as well"
        );
        let inputs = sources.iter().map(|source| &*source.path).filter(|path| !is_standard(path));
        let mut taken: Vec<&Path> = inputs.chain(self.against.as_deref()).collect();
        let reports = self.reports().map(|(option, path, _)| (option, path));
        for (option, path) in reports.chain(self.wisdom.as_deref().map(|path| ("--wisdom", path))) {
            // As in `--html *.mtx`, where the shell hands over a matrix as the report's name.
            let shown = path.display();
            ensure!(!sources::is_matrix(path), "{option} needs a name for its file, but {shown} names a matrix");
            ensure!(!files::is_graph(path), "{option} needs a name for its file, but {shown} names a fused kernel");
            files::check_output(option, path, taken.iter().copied())?;
            taken.push(path);
        }
        Ok(())
    }

    /// Writes every output that can be written, whatever becomes of the others.
    fn finish(&self, findings: &Findings, wisdom: Option<&Wisdom>, terminal: &Terminal) -> Status {
        let mut outcomes = Vec::new();
        if let (Some(path), Some(wisdom)) = (&self.wisdom, wisdom) {
            outcomes.push(save_wisdom(wisdom, path, terminal));
        }
        for (_, path, writer) in self.reports() {
            outcomes.push(write_report(findings, writer, path, terminal));
        }
        let mut status = if findings.problems.is_empty() { Status::Done } else { Status::Refused };
        for outcome in outcomes {
            if let Err(error) = outcome {
                terminal.complain(format_args!("{error:#}"));
                status = Status::Refused;
            }
        }
        for (subject, case) in findings.cases().filter(|(_, case)| !case.verdict.holds()) {
            terminal.complain(format_args!("{}, N = {}: wrong result: {}", subject.path, case.report.n, case.verdict));
            status = Status::WrongResult;
        }
        for (subject, case) in findings.fused_cases().filter(|(_, case)| !case.passed()) {
            terminal.complain(format_args!(
                "{}, N = {}: wrong result: {}",
                subject.path,
                case.report.n,
                case.verdict()
            ));
            status = Status::WrongResult;
        }
        status
    }
}

fn save_wisdom(wisdom: &Wisdom, path: &Path, terminal: &Terminal) -> Result<()> {
    wisdom.save(path)?;
    terminal.say(format_args!("Wrote {} (plans: {})", files::name(path), wisdom.len()))
}

fn write_report(findings: &Findings, writer: report::Writer, path: &Path, terminal: &Terminal) -> Result<()> {
    if is_standard(path) {
        return to_standard_output(|output| writer(findings, output));
    }
    market::write_whole_file(path, |output| writer(findings, output))?;
    terminal.say(format_args!("Wrote {}", files::name(path)))
}
