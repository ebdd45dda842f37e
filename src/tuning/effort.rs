//! How hard create looks for the fastest plan.

use std::str::FromStr;

use crate::base::error::{Error, Result};

/// How hard create looks for the fastest plan. Results are the same bits at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Effort {
    /// Times nothing, and compiles the plan that is likely to be fastest.
    Estimate,
    /// Times the main candidates, and varies the fastest for up to 60 ms; longer for a fused kernel or a product
    /// that comes from memory.
    /// A large sparse A that is applied to one vector is not timed, since one kind of kernel is all but sure to win.
    #[default]
    Measure,
    /// Times more carefully, and varies the fastest for up to 2 s.
    Patient,
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "estimate" => Ok(Self::Estimate),
            "measure" => Ok(Self::Measure),
            "patient" => Ok(Self::Patient),
            _ => {
                Err(Error::Setting { name: "the effort", value: text.into(), expected: "estimate, measure or patient" })
            }
        }
    }
}
