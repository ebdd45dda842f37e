//! `fsspmdm run`: one product, checked and timed.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fsspmdm::market::{self, AnyDense};
use fsspmdm::{Complex, Element, MatRef, Operator, Plan, Scalar};

use crate::check::Inputs;
use crate::files::{self, is_standard};
use crate::memory::{self, Room};
use crate::options::{self, DEFAULT_N, Product, Scaling, Search};
use crate::panel::Panel;
use crate::race::{handle_runner, race};
use crate::status::Status;
use crate::terminal::{Terminal, to_standard_output};
use crate::units;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  fsspmdm run A.mtx --n 1000
  fsspmdm run A.mtx --b B.mtx --out C.mtx
  fsspmdm run A.mtx --b B.mtx --alpha 1+2i --out C.mtx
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
    matrix: AnyDense,
}

pub fn run<T: Scalar>(options: &Options) -> Result<Status> {
    let scaling = options.product.scaling::<T>(if options.c.is_some() { 1.0 } else { 0.0 })?;
    ensure!(
        !files::is_graph(&options.a),
        "{} is a fused kernel; `fsspmdm tune` checks and times those",
        files::name(&options.a)
    );
    options.check_paths()?;
    let terminal = Terminal::new(options.out.as_deref().is_some_and(files::is_standard_output)).with_progress(4)?;

    terminal.step(0, "reading");
    let a = files::read(&options.a, market::read_operator_from)?.matrix;
    let (m, k) = a.shape();
    let given_b = Given::read(options.b.as_deref(), "B", k, (m, k))?;
    let given_c = Given::read(options.c.as_deref(), "C", m, (m, k))?;
    if options.product.is_complex(&a) || given_b.iter().chain(&given_c).any(Given::is_complex) {
        multiply::<Complex<T>>(options, &terminal, &a, scaling, [given_b, given_c])
    } else {
        multiply::<T>(options, &terminal, &a, scaling.converted(), [given_b, given_c])
    }
}

/// All that follows the reading, which has settled the element type.
fn multiply<T: Element>(
    options: &Options,
    terminal: &Terminal,
    a: &Operator,
    scaling: Scaling<T>,
    [given_b, given_c]: [Option<Given>; 2],
) -> Result<Status> {
    let (m, k) = a.shape();
    let n = agreed_columns(options.n, given_b.iter().chain(&given_c))?;
    let rows_read = if scaling.beta == T::default() { 0 } else { m };
    let bytes = memory::for_create(a) + Panel::<T>::bytes(k + m + rows_read, n);
    Room::now().claim(bytes, &format!("a {m}×{k} operator with N = {n}"))?;

    terminal.step(1, "creating the kernel");
    fsspmdm::calibrate_clock();
    let mut builder = options.product.builder(a, n, scaling).effort(options.search.effort);
    if let Some(plan) = options.plan {
        builder = builder.plan(plan);
    }
    let handle = builder.create().context(files::name(&options.a))?;

    terminal.step(2, "multiplying and checking");
    let is_random = given_b.is_none();
    let (source_of_b, b) = match given_b {
        Some(given) => (given.name.clone(), given.into_panel()?),
        None => ("random".into(), Panel::random(k, n, 1)?),
    };
    let (source_of_c, old_c) = match given_c {
        _ if rows_read == 0 => ("not read".into(), Panel::zeros(0, n)?),
        Some(given) => (given.name.clone(), given.into_panel()?),
        None if is_random => ("random".into(), Panel::random(m, n, 2)?),
        None => ("zeros (--c reads it from a file)".into(), Panel::zeros(m, n)?),
    };
    let mut c = Panel::zeros(m, n)?;
    c[..old_c.len()].copy_from_slice(&old_c);
    handle.execute(&b[..], &mut c[..])?;
    let verdict = Inputs { a, scaling, n, b: &b, c: &old_c, is_random, is_plain: options.product.plain }.check(&c);
    if verdict.holds()
        && let Some(path) = &options.out
    {
        write(path, MatRef::new(&c, m, n)?)?;
    }

    terminal.step(3, "timing");
    let report = handle.report().clone();
    let seconds = race(&[handle_runner(handle)], &b, &mut c)?[0];
    terminal.end_progress();
    terminal.say(format_args!(
        "{report}\n\n\
         Inputs: {scaling}; B: {source_of_b}; C: {source_of_c}\n\
         Winner: {}\n\
         Speed:  {} GFLOP/s, {} a call\n\
         Error:  {verdict}\n\
         Check:  {}",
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
        let inputs = [Some(self.a.as_path()), self.b.as_deref(), self.c.as_deref()];
        let from_standard_input = inputs.iter().flatten().filter(|path| is_standard(path)).count();
        ensure!(from_standard_input <= 1, "only one of A, B and C can come from standard input");
        let Some(out) = &self.out else { return Ok(()) };
        // The result may replace C's file, but not the other two.
        let [a, b, _] = inputs;
        files::check_output("--out", out, [a, b].into_iter().flatten().filter(|path| !is_standard(path)))
    }
}

impl Given {
    fn read(path: Option<&Path>, role: &str, rows: usize, (m, k): (usize, usize)) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let given = Self { name: files::name(path), matrix: files::read(path, market::read_any_dense_from)?.matrix };
        let (name, (found, columns)) = (&given.name, given.shape());
        ensure!(found == rows, "{name} is {found}×{columns}, but A is {m}×{k}, so {role} must have {rows} rows");
        Ok(Some(given))
    }

    fn is_complex(&self) -> bool {
        matches!(self.matrix, AnyDense::Complex(_))
    }

    fn shape(&self) -> (usize, usize) {
        match &self.matrix {
            AnyDense::Real(matrix) => matrix.shape,
            AnyDense::Complex(matrix) => matrix.shape,
        }
    }

    fn into_panel<T: Element>(self) -> Result<Panel<T>> {
        let (rows, columns) = self.shape();
        let mut panel = Panel::<T>::zeros(rows, columns)?;
        for (at, entry) in panel.iter_mut().enumerate() {
            let wanted = match &self.matrix {
                AnyDense::Real(matrix) => matrix.values[at].into(),
                AnyDense::Complex(matrix) => matrix.values[at],
            };
            *entry = T::from_complex(wanted);
            for (value, rounded) in [(wanted.re, entry.to_complex().re), (wanted.im, entry.to_complex().im)] {
                if value.is_finite() && !rounded.is_finite() {
                    let (row, column, precision) = (at / columns + 1, at % columns + 1, T::Real::PRECISION);
                    bail!("{}: {value:e} in row {row}, column {column} is too large for {precision}", self.name);
                }
            }
        }
        Ok(panel)
    }
}

fn agreed_columns<'a>(asked: Option<usize>, given: impl Iterator<Item = &'a Given>) -> Result<usize> {
    let mut claims = Vec::new();
    if let Some(n) = asked {
        claims.push((n, format!("--n is {n}")));
    }
    for given in given {
        let (name, (_, columns)) = (&given.name, given.shape());
        claims.push((columns, format!("{name} has {columns} columns")));
    }
    let Some((n, first_claim)) = claims.first() else { return Ok(DEFAULT_N) };
    for (columns, claim) in &claims {
        ensure!(columns == n, "{first_claim}, but {claim}");
    }
    Ok(*n)
}

fn write<T: Element>(path: &Path, c: MatRef<'_, T>) -> Result<()> {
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
