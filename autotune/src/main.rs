//! The `fsspmdm` command: runs, tunes and explains products with Matrix Market files.

mod check;
mod disassemble;
mod explain;
mod files;
mod memory;
mod options;
mod panel;
mod race;
mod report;
mod run;
mod terminal;
mod tune;
mod units;

use std::process::ExitCode;

use clap::Parser;

use options::Command;
use terminal::Terminal;

/// How the command ended; of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    Refused = 1,
    Usage = 2,
    WrongResult = 3,
}

fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Run(options)) if options.product.f32 => run::run::<f32>(&options),
        Ok(Command::Run(options)) => run::run::<f64>(&options),
        Ok(Command::Tune(options)) if options.product.f32 => tune::tune::<f32>(&options),
        Ok(Command::Tune(options)) => tune::tune::<f64>(&options),
        Ok(Command::Explain(options)) if options.product.f32 => explain::explain::<f32>(&options),
        Ok(Command::Explain(options)) => explain::explain::<f64>(&options),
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
