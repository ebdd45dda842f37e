//! `fsspmdm run`: one product, checked and timed.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fsspmdm::market::{self, Dense};
use fsspmdm::{Builder, MatRef, Plan, Scalar};

use crate::check::Inputs;
use crate::files::{self, is_standard};
use crate::memory::{self, Room};
use crate::options::{self, DEFAULT_N, Product, Search};
use crate::panel::Panel;
use crate::race::{handle_runner, race};
use crate::terminal::{Terminal, to_standard_output};
use crate::{Status, units};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  fsspmdm run A.mtx --n 1000
  fsspmdm run A.mtx --b B.mtx --out C.mtx
  fsspmdm run A.mtx --b B.mtx --c C.mtx --alpha -1 --out -")]
pub struct Options {
    /// The operator: a Matrix Market file, compressed or not, or - for standard input
    #[arg(value_name = "A.mtx")]
    a: PathBuf,
    /// The columns of B and C [default: as in their files, or 40]
    #[arg(short, long, value_parser = options::columns)]
    n: Option<usize>,
    /// Read B from a file [default: random values]
    #[arg(long, value_name = "B.mtx")]
    b: Option<PathBuf>,
    /// Read what C holds at the start, and make 1 the default beta [default: zeros with --b, otherwise random]
    #[arg(long, value_name = "C.mtx")]
    c: Option<PathBuf>,
    /// Write the result to a file, or with - to standard output
    #[arg(short, long, value_name = "C.mtx")]
    out: Option<PathBuf>,
    #[command(flatten)]
    search: Search,
    /// Run this plan and try no other, as in "sparse mr=4 nr=2"
    #[arg(long, conflicts_with = "effort")]
    plan: Option<Plan>,
    #[command(flatten)]
    pub product: Product,
}

/// B or C as its file has it.
struct Given {
    name: String,
    matrix: Dense,
}

pub fn run<T: Scalar>(options: &Options) -> Result<Status> {
    let scaling = options.product.scaling::<T>(if options.c.is_some() { 1.0 } else { 0.0 })?;
    options.check_paths()?;
    let terminal = Terminal::new(options.out.as_deref().is_some_and(files::is_standard_output)).with_progress(4)?;

    terminal.step(0, "reading");
    let a = files::read(&options.a, market::read_operator_from)?.matrix;
    let (m, k) = a.shape();
    let given_b = options.b.as_deref().map(|path| Given::read(path, "B", k, (m, k))).transpose()?;
    let given_c = options.c.as_deref().map(|path| Given::read(path, "C", m, (m, k))).transpose()?;
    let n = agreed_columns(options.n, given_b.iter().chain(&given_c))?;
    let rows_read = if scaling.beta == T::default() { 0 } else { m };
    let bytes = memory::for_create(&a) + Panel::<T>::bytes(k + m + rows_read, n);
    Room::now().claim(bytes, &format!("a {m}×{k} operator with N = {n}"))?;

    terminal.step(1, "creating the kernel");
    fsspmdm::calibrate_clock();
    let builder = options.product.builder(&a, n, scaling).effort(options.search.effort);
    let handle = options.plan.into_iter().fold(builder, Builder::plan).create().context(files::name(&options.a))?;

    terminal.step(2, "multiplying and checking");
    let is_random = given_b.is_none();
    let source_of_b = given_b.as_ref().map_or("random", |given| &given.name).to_owned();
    let b = given_b.map_or_else(|| Panel::random(k, n, 1), Given::into_panel)?;
    let (source_of_c, old_c) = match given_c {
        _ if rows_read == 0 => ("not read".into(), Panel::zeros(0, n)?),
        Some(given) => (given.name.clone(), given.into_panel()?),
        None if is_random => ("random".into(), Panel::random(m, n, 2)?),
        None => ("zeros (--c reads it from a file)".into(), Panel::zeros(m, n)?),
    };
    let mut c = Panel::zeros(m, n)?;
    c[..old_c.len()].copy_from_slice(&old_c);
    handle.execute(&b[..], &mut c[..])?;
    let verdict = Inputs { a: &a, scaling, n, b: &b, c: &old_c, is_random, is_plain: options.product.plain }.check(&c);
    if let Some(path) = options.out.as_deref().filter(|_| verdict.holds()) {
        write(path, MatRef::new(&c, m, n)?)?;
    }

    terminal.step(3, "timing");
    let report = handle.report().clone();
    let seconds = race(&[handle_runner(handle)], &b, &mut c)?[0];
    terminal.end_progress();
    terminal.say(format_args!(
        "{report}\n\n\
         Inputs: alpha = {:?}, beta = {:?}; B: {source_of_b}; C: {source_of_c}\n\
         Winner: {}\n\
         Speed:  {} GFLOP/s, {} a call\n\
         Error:  {verdict}\n\
         Check:  {}",
        scaling.alpha,
        scaling.beta,
        report.plan,
        units::rounded(report.gflops(seconds)),
        units::time(seconds),
        if verdict.holds() { "passed" } else { "FAILED" },
    ))?;
    if !verdict.holds() {
        terminal.complain("the result is outside its error bound, so nothing was written");
        return Ok(Status::WrongResult);
    }
    Ok(Status::Done)
}

impl Options {
    fn check_paths(&self) -> Result<()> {
        let kept = [Some(&self.a), self.b.as_ref()].into_iter().flatten().map(PathBuf::as_path);
        let from_input = kept.clone().chain(self.c.as_deref()).filter(|path| is_standard(path)).count();
        ensure!(from_input <= 1, "only one of A, B and C can come from standard input");
        self.out.iter().try_for_each(|out| files::check_output("--out", out, kept.clone().filter(|p| !is_standard(p))))
    }
}

impl Given {
    fn read(path: &Path, role: &str, rows: usize, (m, k): (usize, usize)) -> Result<Self> {
        let (name, matrix) = (files::name(path), files::read(path, market::read_dense_from)?.matrix);
        let (found, columns) = matrix.shape;
        ensure!(found == rows, "{name} is {found}×{columns}, but A is {m}×{k}, so {role} must have {rows} rows");
        Ok(Self { name, matrix })
    }

    fn into_panel<T: Scalar>(self) -> Result<Panel<T>> {
        let (rows, columns) = self.matrix.shape;
        let mut panel = Panel::zeros(rows, columns)?;
        for (at, (entry, value)) in panel.iter_mut().zip(self.matrix.values).enumerate() {
            *entry = T::from_f64(value);
            if value.is_finite() && !f64::is_finite((*entry).into()) {
                let (row, column) = (at / columns + 1, at % columns + 1);
                bail!("{}: {value:e} in row {row}, column {column} is too large for {}", self.name, T::PRECISION);
            }
        }
        Ok(panel)
    }
}

fn agreed_columns<'a>(asked: Option<usize>, given: impl Iterator<Item = &'a Given>) -> Result<usize> {
    let of_files =
        given.map(|Given { name, matrix }| (matrix.shape.1, format!("{name} has {} columns", matrix.shape.1)));
    let mut claims = asked.map(|n| (n, format!("--n is {n}"))).into_iter().chain(of_files);
    let Some((n, first)) = claims.next() else { return Ok(DEFAULT_N) };
    match claims.find(|claim| claim.0 != n) {
        Some((_, other)) => bail!("{first}, but {other}"),
        None => Ok(n),
    }
}

fn write<T: Scalar>(path: &Path, c: MatRef<'_, T>) -> Result<()> {
    if !is_standard(path) {
        return Ok(market::write_dense(path, c, "")?);
    }
    to_standard_output(|output| {
        market::write_dense_to(output, "standard output", c, "").map_err(|error| match error {
            fsspmdm::Error::Io { cause, .. } => cause,
            other => io::Error::other(other),
        })
    })
}
