//! `fsspmdm explain`: what would be built, for any target, without running it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fsspmdm::fused::Parameter;
use fsspmdm::{Builder, Complex, Element, Explanation, Plan, Report, Scalar, market};

use crate::disassemble::disassemble;
use crate::files;
use crate::memory::{self, Room};
use crate::options::{self, DEFAULT_N, Product};
use crate::status::Status;
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(after_help = "Nothing is timed, so the plan is the estimated one, and any target works on any machine.
To see the code of a plan that `run` or `tune` kept, pass it to --plan.

Examples:
  fsspmdm explain A.mtx
  fsspmdm explain A.mtx --target neon --asm
  fsspmdm explain kernel.graph --n 8")]
pub struct Options {
    /// The operator: a Matrix Market file, compressed or not, or - for standard input. Or a fused kernel: *.graph
    #[arg(value_name = "A.mtx")]
    a: PathBuf,
    /// The columns of B and C
    #[arg(short, long, default_value_t = DEFAULT_N, value_parser = options::columns)]
    n: usize,
    /// Explain this plan, as in "sparse mr=4 nr=2"
    #[arg(long)]
    plan: Option<Plan>,
    /// Print the kernel's intermediate form
    #[arg(long)]
    ir: bool,
    /// Print the kernel's machine code
    #[arg(long)]
    asm: bool,
    #[command(flatten)]
    pub product: Product,
}

pub fn explain<T: Scalar>(options: &Options) -> Result<Status> {
    let terminal = Terminal::new(false).with_progress(2)?;
    terminal.step(0, "reading");
    let (subject, Explanation { report, ir, code, instructions, .. }) = if files::is_graph(&options.a) {
        of_graph::<T>(options, &terminal)?
    } else {
        of_operator::<T>(options, &terminal)?
    };
    terminal.end_progress();

    let Report { n, target, structure, plan, .. } = report;
    let scale = if report.is_fused { "|A|·|x|, for each product A·x" } else { "|alpha·A|·|B| + |beta·C|" };
    terminal.say(format_args!(
        "{subject}; N = {n}, {}, {target}\n\
         Structure:   {structure}\n\
         Plain:       {} for each column\n\
         Executed:    {} for each column\n\
         Error bound: {:.0} ε of {scale}\n\
         Plan:        {plan}",
        report.element(),
        report.plain_operations,
        report.operations,
        report.error_bound.ceil(),
    ))?;
    if !plan.kernel.generates_code() {
        terminal.say(format_args!("Code:        none is generated; the {} kernel is compiled Rust", plan.kernel))?;
        return Ok(Status::Done);
    }
    terminal.say(format_args!("Code:        {} bytes, {instructions}", code.len()))?;
    if options.ir {
        terminal.say(format_args!("\nIntermediate form:\n{ir}"))?;
    }
    if options.asm {
        terminal.say(format_args!("\nMachine code:\n{}", disassemble(&code, target)))?;
    }
    Ok(Status::Done)
}

/// The opening of the text, and the explanation.
fn of_operator<T: Scalar>(options: &Options, terminal: &Terminal) -> Result<(String, Explanation)> {
    let scaling = options.product.scaling::<T>(0.0)?;
    let a = files::read(&options.a, market::read_operator_from)?.matrix;
    Room::now().claim(memory::for_create(&a), "this operator")?;

    terminal.step(1, "generating code");
    let explanation = if options.product.is_complex(&a) {
        with_plan::<Complex<T>>(options, options.product.builder(&a, options.n, scaling))?
    } else {
        with_plan::<T>(options, options.product.builder(&a, options.n, scaling.converted()))?
    };
    let Report { shape: (m, k), entries, .. } = explanation.report;
    Ok((format!("Operator:    {m}×{k} with {entries} entries"), explanation))
}

fn with_plan<T: Element>(options: &Options, mut builder: Builder<'_, T>) -> Result<Explanation> {
    if let Some(plan) = options.plan {
        builder = builder.plan(plan);
    }
    builder.explain().context(files::name(&options.a))
}

fn of_graph<T: Scalar>(options: &Options, terminal: &Terminal) -> Result<(String, Explanation)> {
    let graph = files::read_graph(&options.a)?;
    Room::now().claim(memory::FOR_FUSED_CREATE, "this kernel")?;

    terminal.step(1, "generating code");
    let mut builder = options.product.fused_builder::<T>(&graph, options.n)?;
    if let Some(plan) = options.plan {
        builder = builder.plan(plan);
    }
    let explanation = builder.explain().context(files::name(&options.a))?;
    let parameters = graph.parameters();
    let subject = format!(
        "Arguments:   {}\nNumbers:     {}\nResults:     {}\nProducts:    {} entries",
        listed(parameters.arguments.iter().map(described).collect()),
        listed(parameters.numbers),
        listed(parameters.results.iter().map(described).collect()),
        explanation.report.entries,
    );
    Ok((subject, explanation))
}

fn described(Parameter { name, rows, is_updated, .. }: &Parameter) -> String {
    format!("{name} ({rows} row{}{})", if *rows == 1 { "" } else { "s" }, if *is_updated { ", updated" } else { "" })
}

fn listed(items: Vec<String>) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
