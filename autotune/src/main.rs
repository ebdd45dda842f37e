//! The `fsspmdm` command: runs, tunes, explains and emits products with Matrix Market files.

mod check;
mod disassemble;
mod emit;
mod explain;
mod files;
mod memory;
mod options;
mod panel;
mod race;
mod report;
mod run;
mod status;
mod terminal;
mod tune;
mod units;

use std::process::ExitCode;

use clap::Parser;

use status::Status;
use terminal::Terminal;

/// Fast products C = alpha·A·B + beta·C with a fixed, usually sparse A from a Matrix Market file.
#[derive(Parser)]
#[command(
    name = "fsspmdm",
    version,
    after_help = "Start with: fsspmdm run A.mtx\n\n\
        Exit codes: 0 done; 1 a file or job was refused; 2 a mistake in the command line; 3 a result failed its check."
)]
enum Command {
    /// Multiply, check the result, and print the candidate kernels, the speed and the error
    Run(run::Options),
    /// Tune operators, compare them with plain kernels or another library, and write reports
    Tune(tune::Options),
    /// Show the structure found in A, the operation counts, the error bound, the plan and the code
    Explain(explain::Options),
    /// Write a kernel as source text in C, Rust, CUDA or OpenCL
    Emit(emit::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Run(options)) if options.product.f32 => run::run::<f32>(&options),
        Ok(Command::Run(options)) => run::run::<f64>(&options),
        Ok(Command::Tune(options)) if options.product.f32 => tune::tune::<f32>(&options),
        Ok(Command::Tune(options)) => tune::tune::<f64>(&options),
        Ok(Command::Explain(options)) if options.product.f32 => explain::explain::<f32>(&options),
        Ok(Command::Explain(options)) => explain::explain::<f64>(&options),
        Ok(Command::Emit(options)) if options.product.f32 => emit::emit::<f32>(&options),
        Ok(Command::Emit(options)) => emit::emit::<f64>(&options),
        Err(help) => {
            let status = if help.use_stderr() { Status::Usage } else { Status::Done };
            Terminal::new(help.use_stderr()).say(help).map(|()| status)
        }
    };
    let status = outcome.unwrap_or_else(|error| {
        Terminal::new(true).complain(format_args!("{error:#}"));
        Status::Refused
    });
    ExitCode::from(status as u8)
}
