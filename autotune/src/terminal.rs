//! Everything that the user sees: text with no control characters in it, and a progress bar.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Terminal {
    /// Standard output carries a file, so that text goes to standard error.
    is_diverted: bool,
    bar: ProgressBar,
}

impl Terminal {
    pub fn new(is_diverted: bool) -> Self {
        Self { is_diverted, bar: ProgressBar::hidden() }
    }

    /// Adds a bar, which is drawn only if standard error is a terminal.
    pub fn with_progress(self, steps: usize) -> Result<Self> {
        let style = ProgressStyle::with_template("[{bar:24}] {pos}/{len} {wide_msg}")?.progress_chars("=> ");
        let bar = ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { bar, ..self })
    }

    /// Shows that `done` steps are over, and what comes next.
    pub fn step(&self, done: usize, next: impl Display) {
        self.bar.set_position(done as u64);
        self.bar.set_message(printable(next));
    }

    pub fn end_progress(&self) {
        self.bar.finish_and_clear();
    }

    /// Prints any number of lines.
    pub fn say(&self, text: impl Display) -> Result<()> {
        let lines: String = text.to_string().lines().map(|line| printable(line) + "\n").collect();
        let print = |output: &mut dyn Write| output.write_all(lines.as_bytes());
        self.bar.suspend(|| {
            if self.is_diverted {
                unless_closed(print(&mut io::stderr())).context("standard error")
            } else {
                to_standard_output(print)
            }
        })
    }

    /// Prints one line on standard error.
    pub fn complain(&self, problem: impl Display) {
        // There is nowhere left to report a failure.
        self.bar.suspend(|| _ = writeln!(io::stderr(), "error: {}", printable(problem)));
    }
}

pub fn to_standard_output(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    unless_closed(content(&mut output).and_then(|()| output.flush())).context("standard output")
}

/// A reader that has seen enough, as `head` does, is no reason to fail or to leave files unwritten.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// One line, with control characters and changes of writing direction spelt out as in Rust.
pub fn printable(text: impl Display) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
