//! The forms in which `tune` writes what it found.

mod case;
mod charts;
mod data;
mod findings;
mod fused;
mod notes;
mod page;
mod pattern;
mod plan_words;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, Write};

pub use case::{Case, Entrant, Role};
pub use data::{csv, json};
pub use findings::{Findings, Problem, Setup, Subject};
pub use fused::{FusedCase, FusedSubject};
pub use page::html;
pub use text::{Table, closing_lines, fused_lines};

pub type Writer = fn(&Findings, &mut dyn Write) -> io::Result<()>;
