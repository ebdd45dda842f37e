//! The choice between a rewritten program and the plain one.

use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::system::settings;

/// How the sums in A·B are formed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Summation {
    /// With as few operations as A's structure and the accuracy contract allow.
    #[default]
    Fast,
    /// Each row in column order, with no rewriting.
    Plain,
}

impl Summation {
    /// The one that was asked for, or else `FSSPMDM_SUMMATION`, or else the default.
    pub(crate) fn chosen(asked_for: Option<Self>) -> Result<Self> {
        match asked_for {
            Some(summation) => Ok(summation),
            None => Ok(settings::read("FSSPMDM_SUMMATION")?.unwrap_or_default()),
        }
    }
}

impl FromStr for Summation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "fast" => Ok(Self::Fast),
            "plain" => Ok(Self::Plain),
            _ => Err(Error::Setting { name: "the summation", value: text.into(), expected: "fast or plain" }),
        }
    }
}
